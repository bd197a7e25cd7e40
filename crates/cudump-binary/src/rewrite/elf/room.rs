//! Makes room for a longer table of segments, by moving the sections that follow it.
//!
//! They move into a hole or a new segment, except for the build ID. A core dump holds only the first page of each library, and
//! debuggers look for the ID there.

use std::collections::HashSet;
use std::ops::Range;

use super::file::constants::*;
use super::file::{Dynamic, ElfFile, PAGE_SIZE, Section, Segment, overlap};
use crate::{Fault, Result};

/// The dynamic tags that hold the address of a table, which nothing else refers to.
pub const TABLE_TAGS: [u64; 11] =
    [DT_HASH, DT_GNU_HASH, DT_STRTAB, DT_SYMTAB, DT_RELA, DT_REL, DT_RELR, DT_JMPREL, DT_VERSYM, DT_VERNEED, DT_VERDEF];

/// Sections that move together.
#[derive(Debug)]
pub struct Move {
    pub from: Range<u64>,
    /// An offset in the old file.
    pub to: u64,
    pub old_address: u64,
    pub new_address: u64,
    pub destination: Destination,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Destination {
    /// The freed bytes of this fatbin section.
    Hole { section: usize },
    /// Right behind the longer table.
    BehindTable,
    /// The padding at the end of the first segment, whose last section this is.
    Padding { after: usize },
    /// The start of the segment that is added for fatbins that have grown.
    NewSegment,
}

/// Free bytes that are loaded, and that sections can move into.
pub struct Space {
    pub range: Range<u64>,
    /// Of the start of `range`. `None` if it is not loaded after all.
    pub address: Option<u64>,
    pub destination: Destination,
}

/// Neighbouring sections that can move.
struct Block {
    range: Range<u64>,
    address: u64,
    alignment: u64,
}

impl Move {
    pub fn holds(&self, range: &Range<u64>) -> bool {
        self.from.contains(&range.start) && range.end <= self.from.end
    }

    pub fn offset(&self, old: u64) -> u64 {
        old - self.from.start + self.to
    }

    pub fn address(&self, old: u64) -> u64 {
        old.wrapping_sub(self.old_address).wrapping_add(self.new_address)
    }

    pub fn new_range(&self) -> Range<u64> {
        self.to..self.offset(self.from.end)
    }
}

/// Clears `table` of sections. What moves into `space` makes it smaller.
pub fn make_room(file: &ElfFile<'_>, table: &Range<u64>, space: &mut Space) -> Result<Vec<Move>> {
    if table.contains(&file.header.sections_at) {
        return Err(no_room("the table of sections follows it"));
    }
    let Some(block) = Block::covering(file, table)? else { return Ok(Vec::new()) };
    match file.build_id_in_first_page().filter(|id| block.range.contains(&id.offset)) {
        None => Ok(vec![block.into_space(space)?]),
        Some(build_id) => slide_behind_table(file, table, build_id, space)
            .or_else(|error| block.into_padding(file, table).map(|moved| vec![moved]).ok_or(error)),
    }
}

/// The sections up to the build ID slide along, and those in their way move into `space`.
fn slide_behind_table(
    file: &ElfFile<'_>,
    table: &Range<u64>,
    build_id: &Section,
    space: &mut Space,
) -> Result<Vec<Move>> {
    let leaves_page = || no_room("the build ID would leave the first page");
    let notes = Block::covering(file, &(table.start..build_id.range().end))?.ok_or_else(leaves_page)?;
    let (old_end, to) = (notes.range.end, notes.aligned_from(table.end));
    let slid = notes.within_segment(to, Destination::BehindTable);
    let new_range = slid.new_range();
    let is_loaded = file.segments.iter().any(|segment| segment.loads(new_range.clone(), slid.new_address));
    if slid.offset(build_id.range().end) > PAGE_SIZE || !is_loaded {
        return Err(leaves_page());
    }
    let displaced = Block::covering(file, &(old_end..new_range.end))?.map(|block| block.into_space(space));
    Ok([slid].into_iter().chain(displaced.transpose()?).collect())
}

impl Block {
    /// The sections that overlap `range`, if any do.
    fn covering(file: &ElfFile<'_>, range: &Range<u64>) -> Result<Option<Self>> {
        let sections = || file.sections.iter().filter(|section| !section.range().is_empty());
        let overlapping = sections().filter(|section| overlap(&section.range(), range));
        let Some(start) = overlapping.map(|section| section.offset).min() else { return Ok(None) };
        // A segment of notes moves as a whole.
        let segments = file.segments.iter().filter(|segment| !matches!(segment.kind, PT_LOAD | PT_PHDR));
        let mut parts: Vec<_> = sections().map(Section::range).chain(segments.map(Segment::range)).collect();
        parts.sort_unstable_by_key(|part| part.start);
        let mut block = Self { range: start..start, address: 0, alignment: 8 };
        for part in parts.into_iter().filter(|part| !part.is_empty() && part.start >= start) {
            if part.start < block.range.end.max(range.end) {
                block.range.end = block.range.end.max(part.end);
            }
        }

        let dynamic = file.sections.iter().find(|section| section.kind == SHT_DYNAMIC);
        let tags = dynamic.into_iter().flat_map(|dynamic| file.records::<Dynamic>(dynamic));
        let tables: HashSet<_> = tags.filter(|entry| TABLE_TAGS.contains(&entry.tag)).map(|tag| tag.value).collect();
        for section in sections().filter(|section| block.range.contains(&section.offset)) {
            let is_interpreter = |segment: &Segment| segment.kind == PT_INTERP && segment.offset == section.offset;
            let can_move = section.kind == SHT_NOTE
                || file.segments.iter().any(is_interpreter)
                || tables.contains(&section.address);
            if !can_move || !section.is_loaded() || file.header.section_count == 0 {
                return Err(no_room(&format!("{} cannot move", String::from_utf8_lossy(file.name(section)))));
            }
            block.alignment = block.alignment.max(section.alignment.min(PAGE_SIZE));
            block.address = section.address.wrapping_sub(section.offset - start);
        }
        Ok(Some(block))
    }

    /// The first place from `offset` on where its sections are as aligned as they were.
    fn aligned_from(&self, offset: u64) -> u64 {
        offset + self.range.start.wrapping_sub(offset) % self.alignment
    }

    fn within_segment(self, to: u64, destination: Destination) -> Move {
        let new_address = self.address.wrapping_add(to.wrapping_sub(self.range.start));
        Move { from: self.range, to, old_address: self.address, new_address, destination }
    }

    fn into_space(self, space: &mut Space) -> Result<Move> {
        let to = self.aligned_from(space.range.start);
        let end = to + (self.range.end - self.range.start);
        let Some(address) = space.address.filter(|_| end <= space.range.end) else {
            return Err(no_room("the freed space is smaller than the sections behind the table"));
        };
        let (new_address, destination) = (address + (to - space.range.start), space.destination);
        (space.address, space.range.start) = (Some(address + (end - space.range.start)), end);
        Ok(Move { from: self.range, to, old_address: self.address, new_address, destination })
    }

    /// In a static program nothing behind the notes can move, but its first segment ends well within the first page.
    fn into_padding(self, file: &ElfFile<'_>, table: &Range<u64>) -> Option<Move> {
        let first = file.segments.iter().find(|segment| segment.loads(0..table.end, segment.address))?;
        let in_first = file.sections.iter().enumerate().filter(|(_, section)| {
            section.is_loaded() && first.range().contains(&section.offset) && !self.range.contains(&section.offset)
        });
        let (after, _) = in_first.max_by_key(|(_, section)| section.offset)?;
        let to = self.aligned_from(first.range().end);
        let moved = self.within_segment(to, Destination::Padding { after });
        let padding = first.range().end..moved.new_range().end;
        let is_taken = |segment: &Segment| {
            let shares_page = segment.address / PAGE_SIZE == first.address / PAGE_SIZE && segment.offset > 0;
            overlap(&segment.range(), &padding) || segment.kind == PT_LOAD && shares_page
        };
        let is_free = padding.end <= PAGE_SIZE.min(file.header.sections_at)
            && first.memory_size == first.file_size
            && !file.segments.iter().any(is_taken)
            && !file.sections.iter().any(|section| overlap(&section.range(), &padding));
        is_free.then_some(moved)
    }
}

fn no_room(why: &str) -> Fault {
    Fault::refused(format_args!("the table of segments cannot grow, because {why}"))
}

/// The bytes that a fatbin section no longer needs.
#[derive(Debug, Clone)]
pub struct Hole {
    pub section: usize,
    pub range: Range<u64>,
}

impl Hole {
    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub fn space(&self, file: &ElfFile<'_>) -> Space {
        let host = &file.sections[self.section];
        let address = host.is_loaded().then(|| host.address + (self.range.start - host.offset));
        Space { range: self.range.clone(), address, destination: Destination::Hole { section: self.section } }
    }
}
