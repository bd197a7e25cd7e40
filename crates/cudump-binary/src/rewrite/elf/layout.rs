//! Decides which freed bytes leave the file, and what that does to its segments.
//!
//! No address of code or data changes. A load segment is split round each hole, for which the table of segments grows.
//! It has to stay behind the ELF header, or strip corrupts the file, so the sections in its way move into a hole.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use super::image::constants::*;
use super::image::{Dynamic, Header, IDENTITY_SIZE, Image, Record, Segment, overlap};
use crate::{Error, Result};

const PAGE_SIZE: u64 = 4096;
/// In an object, only tables are read where they lie.
const OBJECT_ALIGNMENT: u64 = 8;

/// The dynamic tags that hold the address of a table, which nothing else refers to.
pub const TABLE_TAGS: [u64; 11] =
    [DT_HASH, DT_GNU_HASH, DT_STRTAB, DT_SYMTAB, DT_RELA, DT_REL, DT_RELR, DT_JMPREL, DT_VERSYM, DT_VERNEED, DT_VERDEF];

/// The bytes that a fatbin section no longer needs.
#[derive(Debug, Clone)]
pub struct Hole {
    pub section: usize,
    pub range: Range<u64>,
}

/// The sections that make room for the table of segments.
#[derive(Debug)]
pub struct Move {
    pub from: Range<u64>,
    /// An offset in the old file.
    pub to: u64,
    pub old_address: u64,
    pub new_address: u64,
    /// The fatbin section that they come to follow.
    pub after: usize,
}

#[derive(Debug)]
pub struct Layout {
    /// What leaves the file.
    pub cuts: Vec<Range<u64>>,
    pub moved: Option<Move>,
    /// With the offsets of the old file.
    pub segments: Vec<Segment>,
    pub segments_at: u64,
}

impl Hole {
    fn size(&self) -> u64 {
        self.range.end - self.range.start
    }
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
}

impl Layout {
    pub fn unchanged(image: &Image<'_>) -> Self {
        Self { cuts: Vec::new(), moved: None, segments: image.segments.clone(), segments_at: image.header.segments_at }
    }

    pub fn of_object(image: &Image<'_>, holes: &[Hole]) -> Self {
        Self { cuts: holes.iter().map(|hole| cut(hole, OBJECT_ALIGNMENT)).collect(), ..Self::unchanged(image) }
    }

    /// Where not all holes can be cut, the smallest stay in the file as zeros, and `notes` says why.
    pub fn of_linked(image: &Image<'_>, mut holes: Vec<Hole>, notes: &mut Vec<String>) -> Self {
        holes.sort_by_key(|hole| Reverse(hole.size()));
        loop {
            match Self::without(image, holes.clone()) {
                Ok(layout) => return layout,
                Err(reason) => {
                    let Some(size) = holes.pop().map(|hole| hole.size()) else { return Self::unchanged(image) };
                    notes.extend((size >= PAGE_SIZE).then(|| format!("{size} freed bytes stay as zeros: {reason}")));
                }
            }
        }
    }

    /// The largest hole comes first. Those of less than a page stay.
    fn without(image: &Image<'_>, mut holes: Vec<Hole>) -> Result<Self> {
        let alignment = load_alignment(image)?;
        holes.retain(|hole| !cut(hole, alignment).is_empty());
        if holes.is_empty() {
            return Ok(Self::unchanged(image));
        }
        let segments_at = IDENTITY_SIZE + Header::size(image.word) as u64;
        let table_end = |count: usize| segments_at + (count * Segment::size(image.word)) as u64;
        let table = segments_at..table_end(split(image, &holes, alignment)?.len());
        let moved = make_room(image, &table, &mut holes[0])?;
        holes.retain(|hole| !cut(hole, alignment).is_empty());
        if holes.is_empty() {
            return Ok(Self::unchanged(image));
        }

        let mut segments = split(image, &holes, alignment)?;
        let first = segments.iter().find(|segment| segment.loads(0..table.end, segment.address)).copied();
        let first = first.ok_or_else(|| Error::new("no segment loads the table of segments"))?;
        let table_size = table_end(segments.len()) - segments_at;
        for segment in &mut segments {
            if segment.kind == PT_PHDR {
                (segment.file_size, segment.memory_size) = (table_size, table_size);
                place(segment, segments_at, first.address + segments_at);
            } else if segment.kind == PT_LOAD {
                segment.alignment = segment.alignment.min(alignment);
            } else if let Some(moved) = moved.as_ref().filter(|moved| moved.holds(&segment.range())) {
                place(segment, moved.offset(segment.offset), moved.address(segment.address));
            }
        }
        Ok(Self { cuts: holes.iter().map(|hole| cut(hole, alignment)).collect(), moved, segments, segments_at })
    }

    pub fn new_offset(&self, old: u64) -> u64 {
        old - self.cuts.iter().map(|cut| old.clamp(cut.start, cut.end) - cut.start).sum::<u64>()
    }
}

/// The end of a hole, as far as that keeps everything behind it aligned.
fn cut(hole: &Hole, alignment: u64) -> Range<u64> {
    hole.range.end - hole.size() / alignment * alignment..hole.range.end
}

/// Older linkers align x86-64 segments to 2 MB, though its pages have 4 KB. On other processors pages differ in size.
fn load_alignment(image: &Image<'_>) -> Result<u64> {
    let loads = image.segments.iter().filter(|segment| segment.kind == PT_LOAD);
    let declared = loads.map(|segment| segment.alignment).fold(PAGE_SIZE, u64::max);
    let loaded = image.sections.iter().filter(|section| section.is_loaded());
    let needed = loaded.map(|section| section.alignment).fold(PAGE_SIZE, u64::max);
    let alignment = if matches!(image.header.machine, EM_X86_64 | EM_386) { declared.min(needed) } else { declared };
    match alignment.is_power_of_two() {
        true => Ok(alignment),
        false => Err(Error::new(format_args!("its segments have the odd alignment {alignment}"))),
    }
}

fn place(segment: &mut Segment, offset: u64, address: u64) {
    segment.physical_address = segment.physical_address.wrapping_sub(segment.address).wrapping_add(address);
    (segment.offset, segment.address) = (offset, address);
}

fn split(image: &Image<'_>, holes: &[Hole], alignment: u64) -> Result<Vec<Segment>> {
    let mut segments = image.segments.clone();
    for hole in holes.iter().filter(|hole| image.sections[hole.section].is_loaded()) {
        let section = &image.sections[hole.section];
        let address = |offset| section.address + (offset - section.offset);
        let mut around = (0..segments.len()).filter(|&index| overlap(&segments[index].range(), &cut(hole, alignment)));
        let only = around.next().filter(|_| around.next().is_none());
        let Some(index) = only.filter(|&index| segments[index].loads(hole.range.clone(), address(hole.range.start)))
        else {
            return Err(Error::new("a fatbin section does not lie in exactly one segment"));
        };
        let whole = segments[index];
        let size = hole.range.start - whole.offset;
        segments[index] = Segment { file_size: size, memory_size: size, ..whole };
        // strip expects a segment to start with a section, and not with the padding before it.
        let starts = image.sections.iter().filter(|section| section.is_loaded() && !section.range().is_empty());
        let next = starts.map(|section| section.offset).filter(|&start| start >= hole.range.end).min();
        let start = next.filter(|next| whole.range().contains(next)).unwrap_or(hole.range.end);
        let skipped = start - whole.offset;
        if whole.memory_size > skipped {
            let mut rest =
                Segment { file_size: whole.file_size - skipped, memory_size: whole.memory_size - skipped, ..whole };
            place(&mut rest, start, address(start));
            segments.insert(index + 1, rest);
        }
    }
    Ok(segments)
}

/// Moves the sections that overlap `table` to the start of `hole`.
fn make_room(image: &Image<'_>, table: &Range<u64>, hole: &mut Hole) -> Result<Option<Move>> {
    let no_room = |why: &str| Error::new(format_args!("the table of segments cannot grow, because {why}"));
    if table.contains(&image.header.sections_at) {
        return Err(no_room("the table of sections follows it"));
    }
    let sections = || image.sections.iter().filter(|section| !section.range().is_empty());
    let Some(start) = sections().filter(|section| overlap(&section.range(), table)).map(|one| one.offset).min() else {
        return Ok(None);
    };
    // A segment of notes moves as a whole.
    let segments = image.segments.iter().filter(|segment| !matches!(segment.kind, PT_LOAD | PT_PHDR));
    let mut parts: Vec<_> = sections().map(|section| section.range()).chain(segments.map(Segment::range)).collect();
    parts.sort_unstable_by_key(|part| part.start);
    let mut from = start..start;
    for part in parts.into_iter().filter(|part| !part.is_empty() && part.start >= start) {
        if part.start < from.end.max(table.end) {
            from.end = from.end.max(part.end);
        }
    }

    let tags =
        image.sections.iter().find(|section| section.kind == SHT_DYNAMIC).map(|one| image.records::<Dynamic>(one));
    let tables = tags.into_iter().flatten().filter(|entry| TABLE_TAGS.contains(&entry.tag));
    let tables: HashSet<_> = tables.map(|entry| entry.value).collect();
    let (mut alignment, mut old_address) = (8, 0);
    for section in sections().filter(|section| from.contains(&section.offset)) {
        let is_interpreter = |segment: &Segment| segment.kind == PT_INTERP && segment.offset == section.offset;
        let can_move =
            section.kind == SHT_NOTE || image.segments.iter().any(is_interpreter) || tables.contains(&section.address);
        if !can_move || !section.is_loaded() || image.header.section_count == 0 {
            return Err(no_room(&format!("{} cannot move", String::from_utf8_lossy(image.name(section)))));
        }
        alignment = alignment.max(section.alignment.min(PAGE_SIZE));
        old_address = section.address.wrapping_sub(section.offset - start);
    }

    let host = &image.sections[hole.section];
    let to = hole.range.start + from.start.wrapping_sub(hole.range.start) % alignment;
    if !host.is_loaded() || to + (from.end - from.start) > hole.range.end {
        return Err(no_room("the freed space is smaller than the sections behind the table"));
    }
    hole.range.start = to + (from.end - from.start);
    Ok(Some(Move { from, to, old_address, new_address: host.address + (to - host.offset), after: hole.section }))
}
