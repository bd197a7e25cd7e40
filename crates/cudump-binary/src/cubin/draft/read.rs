//! Takes a cubin apart.

use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian, elf};

use super::parts::{CubinDraft, DraftHeader, DraftSection, DraftSegment};
use crate::cubin::file::{Cubin, LE};
use crate::{Fault, Result, SectionKind};

/// Shared memory in a Mercury copy, which has a size but no bytes.
const RESERVED_SHARED: SectionKind = SectionKind(0x7000_0015);
/// Mercury copies share bytes with their originals. Beyond this, a small file could stand for a huge draft.
const MAX_SHARING: u64 = 3;
/// Stray bytes that are closer than this count as one run.
const STRAY_GAP: usize = 16;

impl CubinDraft {
    /// Takes all the bytes that the cubin was parsed from, with any padding after its end.
    pub fn read(cubin: &Cubin<'_>) -> Result<Self> {
        let bytes = &*cubin.bytes;
        let (header, segments) = match cubin.is_64_bit {
            true => read_header::<elf::FileHeader64<LittleEndian>>(cubin),
            false => read_header::<elf::FileHeader32<LittleEndian>>(cubin),
        }?;
        let mut room = bytes.len() as u64 * MAX_SHARING;
        let sections = cubin.sections.iter().enumerate().map(|(index, section)| {
            let has_bytes = section.has_bytes() && ![SectionKind(0), RESERVED_SHARED].contains(&section.kind);
            let data = cubin.section_data(index).ok().filter(|_| has_bytes);
            let overlap = || Fault::damaged("the sections overlap; the cubin looks damaged");
            room = room.checked_sub(data.map_or(0, |data| data.len() as u64)).ok_or_else(overlap)?;
            Ok(DraftSection {
                name_offset: section.name_offset,
                kind: section.kind.0,
                flags: section.flags,
                address: section.address,
                offset: section.offset,
                size: section.size,
                link: section.link,
                info: section.info,
                alignment: section.alignment,
                entry_size: section.entry_size,
                data: data.map(<[u8]>::to_vec),
                new_size: None,
            })
        });
        let mut draft = Self { header, segments, sections: sections.collect::<Result<_>>()?, ..Self::default() };
        draft.strays = differences(&draft.bytes_in_place()?, bytes);
        Ok(draft)
    }
}

fn read_header<Elf: FileHeader<Endian = LittleEndian>>(cubin: &Cubin<'_>) -> Result<(DraftHeader, Vec<DraftSegment>)> {
    let bytes = &*cubin.bytes;
    let header = Elf::parse(bytes).map_err(|error| Fault::malformed("cubin", error))?;
    let segments = header.program_headers(LE, bytes).map_err(|error| Fault::malformed("cubin", error))?;
    let segments = segments.iter().map(|segment| DraftSegment {
        kind: segment.p_type(LE).0,
        flags: segment.p_flags(LE).0,
        offset: segment.p_offset(LE).into(),
        address: segment.p_vaddr(LE).into(),
        physical_address: segment.p_paddr(LE).into(),
        file_size: segment.p_filesz(LE).into(),
        memory_size: segment.p_memsz(LE).into(),
        alignment: segment.p_align(LE).into(),
    });
    let header = DraftHeader {
        is_64_bit: cubin.is_64_bit,
        os_abi: bytes[7],
        abi_version: cubin.abi_version(),
        kind: cubin.file_type(),
        version: cubin.file_version(),
        flags: cubin.flags,
        names_section: cubin.names_section as u32,
        sections_offset: header.e_shoff(LE).into(),
        segments_offset: header.e_phoff(LE).into(),
        file_size: bytes.len() as u64,
    };
    Ok((header, segments.collect()))
}

/// The runs of `wanted` that `written` does not have.
fn differences(written: &[u8], wanted: &[u8]) -> Vec<(u64, Vec<u8>)> {
    let mut runs: Vec<std::ops::Range<usize>> = Vec::new();
    for at in (0..if written == wanted { 0 } else { wanted.len() }).filter(|&at| written[at] != wanted[at]) {
        match runs.last_mut().filter(|run| at - run.end < STRAY_GAP) {
            Some(run) => run.end = at + 1,
            None => runs.push(at..at + 1),
        }
    }
    runs.into_iter().map(|run| (run.start as u64, wanted[run].to_vec())).collect()
}
