//! Writes a draft's parts where its offsets say.

use object::elf;

use super::parts::CubinDraft;
use crate::{Fault, Result};

/// Appends numbers of any width, least significant byte first.
pub(super) fn push_fields(out: &mut Vec<u8>, fields: &[(u64, usize)]) {
    fields.iter().for_each(|&(value, size)| out.extend_from_slice(&value.to_le_bytes()[..size]));
}

impl CubinDraft {
    pub(super) fn bytes_in_place(&self) -> Result<Vec<u8>> {
        if self.header.file_size > Self::MAX_SIZE {
            return Err(Fault::over_limit("a cubin that is edited takes at most 1 GiB"));
        }
        let mut file = vec![0; self.header.file_size as usize];
        let mut put = |offset: u64, bytes: &[u8], what: &str| {
            let place = usize::try_from(offset).ok().and_then(|offset| file.get_mut(offset..)?.get_mut(..bytes.len()));
            match place {
                Some(place) => place.copy_from_slice(bytes),
                None if bytes.is_empty() => {}
                None => return Err(Fault::damaged(format_args!("{what} at {offset:#x} lies outside the cubin"))),
            }
            Ok(())
        };
        // Mercury copies come last in the table, and must not hide a change to the bytes that they share.
        self.sections.iter().rev().try_for_each(|section| put(section.offset, section.bytes(), "a section"))?;
        put(0, &self.file_header(), "the header")?;
        put(self.header.sections_offset, &self.section_table(), "the table of sections")?;
        put(self.header.segments_offset, &self.segment_table(), "the table of segments")?;
        self.strays.iter().try_for_each(|(offset, bytes)| put(*offset, bytes, "a stray byte"))?;
        Ok(file)
    }

    /// From this many on, the first section's header holds the count.
    fn has_too_many_sections(&self) -> bool {
        self.sections.len() >= elf::SHN_LORESERVE.into()
    }

    fn file_header(&self) -> Vec<u8> {
        let (header, word) = (&self.header, self.word_size());
        let [header_size, section_size, segment_size] = self.header_sizes();
        let mut out = [&elf::ELFMAG[..], &[word as u8 / 4, 1, 1, header.os_abi, header.abi_version], &[0; 7]].concat();
        let fields = [
            (header.kind.into(), 2),
            (elf::EM_CUDA.0.into(), 2),
            (header.version.into(), 4),
            (0, word),
            (header.segments_offset, word),
            (header.sections_offset, word),
            (header.flags.into(), 4),
            (header_size, 2),
            (if self.segments.is_empty() { 0 } else { segment_size }, 2),
            (self.segments.len() as u64, 2),
            (section_size, 2),
            (if self.has_too_many_sections() { 0 } else { self.sections.len() as u64 }, 2),
            (header.names_section.into(), 2),
        ];
        push_fields(&mut out, &fields);
        out
    }

    fn section_table(&self) -> Vec<u8> {
        let (mut out, word) = (Vec::new(), self.word_size());
        for (index, section) in self.sections.iter().enumerate() {
            let size = match index {
                0 if self.has_too_many_sections() => self.sections.len() as u64,
                _ => section.size,
            };
            let fields = [
                (section.name_offset.into(), 4),
                (section.kind.into(), 4),
                (section.flags, word),
                (section.address, word),
                (section.offset, word),
                (size, word),
                (section.link.into(), 4),
                (section.info.into(), 4),
                (section.alignment, word),
                (section.entry_size, word),
            ];
            push_fields(&mut out, &fields);
        }
        out
    }

    fn segment_table(&self) -> Vec<u8> {
        let (mut out, word) = (Vec::new(), self.word_size());
        let (early_flags, late_flags) = if self.header.is_64_bit { (4, 0) } else { (0, 4) };
        for segment in &self.segments {
            let fields = [
                (segment.kind.into(), 4),
                (segment.flags.into(), early_flags),
                (segment.offset, word),
                (segment.address, word),
                (segment.physical_address, word),
                (segment.file_size, word),
                (segment.memory_size, word),
                (segment.flags.into(), late_flags),
                (segment.alignment, word),
            ];
            push_fields(&mut out, &fields);
        }
        out
    }
}
