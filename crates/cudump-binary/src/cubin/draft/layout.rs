//! Gives a draft's parts new offsets once sizes have changed. The sections keep their order, and the segments their
//! sections.

use std::ops::Range;

use object::elf;

use super::parts::{CubinDraft, DraftSection, DraftSegment};
use crate::Result;

/// More than this would only waste room in the file.
const MAX_ALIGNMENT: u64 = 4096;
const TABLE_ALIGNMENT: u64 = 8;

/// What a segment covers.
enum Extent {
    SegmentTable,
    /// By their place in the file's order.
    Sections(Range<usize>),
}

impl CubinDraft {
    /// The cubin's bytes.
    pub fn write(&mut self) -> Result<Vec<u8>> {
        if self.needs_layout || self.sections.iter().any(|section| section.wanted_size() != section.size) {
            self.lay_out();
        }
        self.bytes_in_place()
    }

    /// Adds a section after the last one of its class, so that a segment which covers those covers it too.
    pub fn add_section(&mut self, name: &[u8], mut section: DraftSection) -> usize {
        section.name_offset = self.add_string(self.header.names_section as usize, name);
        let class = |section: &DraftSection| (section.flags & 7, section.data.is_some());
        let end =
            |section: &DraftSection| section.offset.saturating_add(section.data.as_ref().map_or(0, |_| section.size));
        let kin = self.sections.iter().filter(|other| class(other) == class(&section) && !other.is_mercury());
        section.offset = kin.map(end).max().unwrap_or(u64::MAX);
        (section.new_size, section.size) = (Some(section.size), 0);
        self.sections.push(section);
        self.needs_layout = true;
        self.sections.len() - 1
    }

    /// Appends to a table of strings, and returns the offset.
    pub fn add_string(&mut self, table: usize, text: &[u8]) -> u32 {
        let Some(data) = self.sections.get_mut(table).and_then(|table| table.data.as_mut()) else { return 0 };
        let offset = data.len() as u32;
        data.extend(text.iter().chain(&[0]));
        offset
    }

    fn lay_out(&mut self) {
        let mut order: Vec<_> = (0..self.sections.len()).filter(|&index| self.sections[index].kind != 0).collect();
        // What takes no room stands before what starts at the same offset.
        order.sort_by_key(|&index| {
            let section = &self.sections[index];
            (section.offset, section.data.is_some() && section.size > 0, section.data.is_none())
        });
        let mut extents: Vec<_> = self.segments.iter().map(|segment| self.extent(segment, &order)).collect();
        if self.header.kind == elf::ET_EXEC.0 {
            self.cover_the_rest(&order, &mut extents);
        }

        let [header_size, section_size, segment_size] = self.header_sizes();
        let mut growths = Vec::with_capacity(order.len());
        let mut end = header_size;
        for &index in &order {
            let section = &mut self.sections[index];
            let growth = section.wanted_size().wrapping_sub(section.size);
            growths.push(if section.data.is_none() { growth } else { 0 });
            section.offset = end.next_multiple_of(section.alignment.clamp(1, MAX_ALIGNMENT));
            (section.size, section.new_size) = (section.wanted_size(), None);
            end = section.offset + section.bytes().len() as u64;
        }
        self.header.sections_offset = end.next_multiple_of(TABLE_ALIGNMENT);
        let table = self.header.sections_offset + section_size * self.sections.len() as u64;
        let table_size = segment_size * self.segments.len() as u64;
        self.header.segments_offset = if self.segments.is_empty() { 0 } else { table };
        self.header.file_size = table + table_size;

        for (segment, extent) in self.segments.iter_mut().zip(extents) {
            let mut memory = segment.memory_size.wrapping_sub(segment.file_size);
            (segment.offset, segment.file_size) = match extent {
                Extent::SegmentTable => (table, table_size),
                Extent::Sections(places) => {
                    memory = growths[places.clone()].iter().fold(memory, |sum, &growth| sum.wrapping_add(growth));
                    let mut members = order[places].iter().map(|&index| &self.sections[index]);
                    let start = members.clone().next().map_or(end, |first| first.offset);
                    let last = members.rfind(|section| section.data.is_some());
                    (start, last.map_or(0, |last| last.offset + last.size - start))
                }
            };
            segment.memory_size = segment.file_size.wrapping_add(memory);
        }
        (self.strays, self.needs_layout) = (Vec::new(), false);
    }

    fn extent(&self, segment: &DraftSegment, order: &[usize]) -> Extent {
        if segment.kind == elf::PT_PHDR.0 || (segment.offset == self.header.segments_offset && segment.file_size > 0) {
            return Extent::SegmentTable;
        }
        let end = segment.offset.saturating_add(segment.file_size);
        let is_member = |&index: &usize| {
            let section = &self.sections[index];
            let is_alike = segment_flags(section) & !elf::PF_R.0 & !segment.flags == 0;
            is_loaded(section)
                && is_alike
                && section.offset >= segment.offset
                && match section.data {
                    Some(_) => section.offset.saturating_add(section.size) <= end,
                    None => section.offset <= end.saturating_add(section.alignment),
                }
        };
        let first = order.partition_point(|&index| self.sections[index].offset < segment.offset);
        let near =
            order[first..].partition_point(|&index| self.sections[index].offset <= end.saturating_add(MAX_ALIGNMENT));
        let near = &order[first..first + near];
        let places = near.iter().position(is_member).zip(near.iter().rposition(is_member));
        Extent::Sections(places.map_or(0..0, |(start, last)| first + start..first + last + 1))
    }

    /// Adds segments for the new sections that no segment has taken.
    fn cover_the_rest(&mut self, order: &[usize], extents: &mut Vec<Extent>) {
        let first_new = order.partition_point(|&index| self.sections[index].offset < u64::MAX);
        let flags = |index: usize| is_loaded(&self.sections[index]).then(|| segment_flags(&self.sections[index]));
        let mut start = first_new;
        for run in order[first_new..].chunk_by(|&one, &next| flags(one) == flags(next)) {
            if let Some(flags) = flags(run[0]) {
                let alignment = TABLE_ALIGNMENT;
                self.segments.push(DraftSegment { kind: elf::PT_LOAD.0, flags, alignment, ..Default::default() });
                extents.push(Extent::Sections(start..start + run.len()));
            }
            start += run.len();
        }
    }
}

fn is_loaded(section: &DraftSection) -> bool {
    section.flags & elf::SHF_ALLOC.0 != 0 && !section.is_mercury()
}

fn segment_flags(section: &DraftSection) -> u32 {
    let flag = |of_section: u64, of_segment: u32| if section.flags & of_section != 0 { of_segment } else { 0 };
    elf::PF_R.0 | flag(elf::SHF_WRITE.0, elf::PF_W.0) | flag(elf::SHF_EXECINSTR.0, elf::PF_X.0)
}
