//! Decides which freed bytes leave the file, and what that does to its segments.
//!
//! No address of code or data changes. A load segment is split round each hole, for which the table of segments grows.
//! It has to stay behind the ELF header, or strip corrupts the file, so the sections in its way move.

use std::cmp::Reverse;
use std::ops::Range;

use super::file::constants::*;
use super::file::{ElfFile, Header, IDENTITY_SIZE, PAGE_SIZE, Record, Segment, overlap};
use super::repacked::Repacked;
use super::room::{Destination, Hole, Move, make_room};
use crate::{Fault, Result};

/// In an object, only tables are read where they lie.
const OBJECT_ALIGNMENT: u64 = 8;
/// The new segment has no place in the old file, so offsets within it count from here.
pub const NEW_SEGMENT: u64 = 1 << 62;

#[derive(Debug)]
pub struct Layout {
    /// What leaves the file.
    pub cuts: Vec<Range<u64>>,
    /// What the sections of an object gain at their ends.
    pub insertions: Vec<Insertion>,
    pub moves: Vec<Move>,
    /// With the offsets of the old file.
    pub segments: Vec<Segment>,
    pub segments_at: u64,
    pub new_segment: Option<NewSegment>,
}

#[derive(Debug)]
pub struct Insertion {
    /// An offset in the old file.
    pub at: u64,
    pub size: u64,
}

/// Holds the fatbin sections of a linked file that have outgrown their places.
#[derive(Debug)]
pub struct NewSegment {
    /// With the padding on both sides.
    pub insertion: Insertion,
    /// In the new file.
    pub offset: u64,
    pub sections: Vec<Placed>,
}

#[derive(Debug)]
pub struct Placed {
    pub section: usize,
    pub offset: u64,
    pub address: u64,
}

impl Layout {
    pub fn unchanged(file: &ElfFile<'_>) -> Self {
        Self {
            cuts: Vec::new(),
            insertions: Vec::new(),
            moves: Vec::new(),
            segments: file.segments.clone(),
            segments_at: file.header.segments_at,
            new_segment: None,
        }
    }

    pub fn of_object(file: &ElfFile<'_>, holes: &[Hole], grown: &[&Repacked<'_>]) -> Self {
        let insertion = |repacked: &&Repacked<'_>| {
            let old = &file.sections[repacked.index];
            let size = (repacked.packed.rope.len() - old.size).next_multiple_of(OBJECT_ALIGNMENT);
            Insertion { at: old.range().end, size }
        };
        let cuts = holes.iter().map(|hole| cut(hole, OBJECT_ALIGNMENT)).collect();
        Self { cuts, insertions: grown.iter().map(insertion).collect(), ..Self::unchanged(file) }
    }

    /// Where not all holes can be cut, the smallest stay in the file as zeros, and `notes` says why.
    pub fn of_linked(file: &ElfFile<'_>, mut holes: Vec<Hole>, notes: &mut Vec<String>) -> Self {
        holes.sort_by_key(|hole| Reverse(hole.size()));
        loop {
            match Self::without(file, holes.clone()) {
                Ok(layout) => return layout,
                Err(reason) => {
                    let Some(size) = holes.pop().map(|hole| hole.size()) else { return Self::unchanged(file) };
                    notes.extend((size >= PAGE_SIZE).then(|| format!("{size} freed bytes stay as zeros: {reason}")));
                }
            }
        }
    }

    /// The largest hole comes first. Those of less than a page stay.
    fn without(file: &ElfFile<'_>, mut holes: Vec<Hole>) -> Result<Self> {
        let alignment = load_alignment(file)?;
        holes.retain(|hole| !cut(hole, alignment).is_empty());
        if holes.is_empty() {
            return Ok(Self::unchanged(file));
        }
        let mut space = holes[0].space(file);
        let moves = make_room(file, &segment_table(file, split(file, &holes, alignment)?.len()), &mut space)?;
        holes[0].range = space.range;
        holes.retain(|hole| !cut(hole, alignment).is_empty());
        if holes.is_empty() {
            return Ok(Self::unchanged(file));
        }
        Self::with_segments(file, split(file, &holes, alignment)?, &holes, moves, alignment)
    }

    /// Puts the table of `segments` behind the ELF header, and has them follow the sections that made room for it.
    pub fn with_segments(
        file: &ElfFile<'_>,
        mut segments: Vec<Segment>,
        holes: &[Hole],
        moves: Vec<Move>,
        alignment: u64,
    ) -> Result<Self> {
        let table = segment_table(file, segments.len());
        let first = segments.iter().find(|segment| segment.loads(0..table.end, segment.address)).copied();
        let first = first.ok_or_else(|| Fault::damaged("no segment loads the table of segments"))?;
        for segment in &mut segments {
            if segment.kind == PT_PHDR {
                (segment.file_size, segment.memory_size) = (table.end - table.start, table.end - table.start);
                place(segment, table.start, first.address + table.start);
            } else if segment.kind == PT_LOAD {
                segment.alignment = segment.alignment.min(alignment);
                let in_padding = moves.iter().find(|moved| matches!(moved.destination, Destination::Padding { .. }));
                if let Some(moved) = in_padding.filter(|_| segment.address == first.address) {
                    (segment.file_size, segment.memory_size) = (moved.new_range().end, moved.new_range().end);
                }
            } else if let Some(moved) = moves.iter().find(|moved| moved.holds(&segment.range())) {
                place(segment, moved.offset(segment.offset), moved.address(segment.address));
            }
        }
        // Of two segments that start together, llvm-strip aligns only the first in the table. Loaders take any order.
        let load_starts: Vec<_> = segments.iter().filter(|load| load.kind == PT_LOAD).map(|load| load.offset).collect();
        segments.sort_by_key(|segment| segment.kind == PT_INTERP && load_starts.contains(&segment.offset));
        let cuts = holes.iter().map(|hole| cut(hole, alignment)).collect();
        Ok(Self { cuts, moves, segments, segments_at: table.start, ..Self::unchanged(file) })
    }

    /// For what is loaded, and for all of an object.
    pub fn new_offset(&self, old: u64) -> u64 {
        if let Some(new) = self.new_segment.as_ref().filter(|_| old >= NEW_SEGMENT) {
            return new.offset + (old - NEW_SEGMENT);
        }
        let added = self.insertions.iter().filter(|insertion| insertion.at <= old).map(|insertion| insertion.size);
        let removed = self.cuts.iter().map(|cut| old.clamp(cut.start, cut.end) - cut.start);
        (old - removed.sum::<u64>()).wrapping_add(added.sum())
    }

    /// For what is not loaded, which may lie behind the new segment.
    pub fn unloaded_offset(&self, old: u64) -> u64 {
        let new_segment = self.new_segment.as_ref().filter(|new| new.insertion.at <= old);
        self.new_offset(old).wrapping_add(new_segment.map_or(0, |new| new.insertion.size))
    }

    /// Where a fatbin section is, if it has moved to the new segment.
    pub fn placed(&self, section: usize) -> Option<&Placed> {
        self.new_segment.as_ref()?.sections.iter().find(|placed| placed.section == section)
    }

    /// How far a fatbin section's address moves, modulo 2^64.
    pub fn travel(&self, file: &ElfFile<'_>, section: usize) -> u64 {
        self.placed(section).map_or(0, |placed| placed.address.wrapping_sub(file.sections[section].address))
    }
}

/// Where a table of so many segments lies.
pub fn segment_table(file: &ElfFile<'_>, count: usize) -> Range<u64> {
    let start = IDENTITY_SIZE + Header::size(file.word) as u64;
    start..start + (count * Segment::size(file.word)) as u64
}

/// The end of a hole, as far as that keeps everything behind it aligned.
pub fn cut(hole: &Hole, alignment: u64) -> Range<u64> {
    hole.range.end - hole.size() / alignment * alignment..hole.range.end
}

/// Older linkers align x86-64 segments to 2 MB, though its pages have 4 KB. On other processors pages differ in size.
pub fn load_alignment(file: &ElfFile<'_>) -> Result<u64> {
    let loads = file.segments.iter().filter(|segment| segment.kind == PT_LOAD);
    let declared = loads.map(|segment| segment.alignment).fold(PAGE_SIZE, u64::max);
    let loaded = file.sections.iter().filter(|section| section.is_loaded());
    let needed = loaded.map(|section| section.alignment).fold(PAGE_SIZE, u64::max);
    let alignment = if matches!(file.header.machine, EM_X86_64 | EM_386) { declared.min(needed) } else { declared };
    match alignment.is_power_of_two() {
        true => Ok(alignment),
        false => Err(Fault::unsupported(format_args!("its segments have the odd alignment {alignment}"))),
    }
}

fn place(segment: &mut Segment, offset: u64, address: u64) {
    segment.physical_address = segment.physical_address.wrapping_sub(segment.address).wrapping_add(address);
    (segment.offset, segment.address) = (offset, address);
}

pub fn split(file: &ElfFile<'_>, holes: &[Hole], alignment: u64) -> Result<Vec<Segment>> {
    let mut segments = file.segments.clone();
    for hole in holes.iter().filter(|hole| file.sections[hole.section].is_loaded()) {
        let section = &file.sections[hole.section];
        let address = |offset| section.address + (offset - section.offset);
        let freed = Some(cut(hole, alignment)).filter(|cut| !cut.is_empty()).unwrap_or(hole.range.clone());
        let mut around = (0..segments.len()).filter(|&index| overlap(&segments[index].range(), &freed));
        let only = around.next().filter(|_| around.next().is_none());
        let Some(index) = only.filter(|&index| segments[index].loads(hole.range.clone(), address(hole.range.start)))
        else {
            return Err(Fault::damaged("a fatbin section does not lie in exactly one segment"));
        };
        let whole = segments[index];
        let size = hole.range.start - whole.offset;
        segments[index] = Segment { file_size: size, memory_size: size, ..whole };
        // strip expects a segment to start with a section, and not with the padding before it.
        let starts = file.sections.iter().filter(|section| section.is_loaded() && !section.range().is_empty());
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
