//! Moves the fatbin sections that have outgrown their places in a linked file into a new segment, behind all others.
//!
//! A section moves as a whole, because NVIDIA's tools find fatbins by its name and the runtime by their wrappers, and
//! both must see the same code. Its old bytes leave the file as any hole does. Nothing else changes its address.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::file::constants::*;
use super::file::{ElfFile, PAGE_SIZE, Record, Section, Segment, overlap};
use super::layout::{Insertion, Layout, NEW_SEGMENT, NewSegment, Placed, cut, load_alignment, segment_table, split};
use super::pointers::Pointer;
use super::repacked::{Repacked, fatbin_name};
use super::room::{Destination, Hole, Space, make_room};
use crate::rewrite::rope::{Rope, Splice};
use crate::{Fault, Result};

/// Enough for the tables and debug sections that follow the new segment.
const UNLOADED_ALIGNMENT: u64 = 64;
/// The largest pages of any loader, with room to spare. It bounds the padding that a damaged file can ask for.
const MAX_ALIGNMENT: u64 = 4 << 20;

/// Refuses to move a section that may be reached in ways which cannot be redirected. `position` is its place among the
/// fatbin sections.
pub fn check_movable(
    file: &ElfFile<'_>,
    repacked: &Repacked<'_>,
    position: usize,
    pointers: &BTreeMap<u64, Pointer>,
) -> Result<()> {
    let (name, section) = (repacked.name, &file.sections[repacked.index]);
    let refusal = |why| Err(Fault::refused(format_args!("{name} cannot move to where it could grow, because {why}")));
    let pointers = || pointers.values().filter(|pointer| pointer.section == position);
    let reached: HashSet<_> = pointers().map(|pointer| pointer.target).collect();
    if !section.is_loaded() || file.header.section_count == 0 {
        return refusal("it is not loaded, or the file has too many sections");
    }
    if repacked.packed.old_starts().any(|start| !reached.contains(&start)) {
        return refusal("no wrapper points to one of its fatbins, which host code may reach directly");
    }
    let is_doubtful = |pointer: &Pointer| pointer.target == 0 && pointer.base.is_none() && !pointer.is_for_runtime;
    let ends_there = |other: &Section| {
        let is_data = other.is_loaded() && other.size > 0 && fatbin_name(file.name(other)).is_none();
        is_data && other.address + other.size == section.address
    };
    if pointers().any(is_doubtful) && file.sections.iter().any(ends_there) {
        return refusal("a pointer to its start, outside any wrapper, may mean the end of the section before it");
    }
    Ok(())
}

/// `holes` are those of the other fatbin sections. Where not all can be cut, the smallest stay as zeros.
pub fn layout(
    file: &ElfFile<'_>,
    grown: &[&Repacked<'_>],
    mut holes: Vec<Hole>,
    notes: &mut Vec<String>,
) -> Result<Layout> {
    let alignment = load_alignment(file)?;
    if alignment > MAX_ALIGNMENT {
        return Err(Fault::unsupported(format_args!("its segments have the odd alignment {alignment}")));
    }
    holes.retain(|hole| !cut(hole, alignment).is_empty());
    let vacated = grown.iter().map(|grown| Hole { section: grown.index, range: file.sections[grown.index].range() });
    // At the end of a segment, even less than a page can go without another segment.
    let is_at_edge = |hole: &Hole| {
        let mut loads = file.segments.iter().filter(|segment| segment.kind == PT_LOAD);
        loads.any(|load| load.offset == hole.range.start || load.offset + load.memory_size == hole.range.end)
    };
    holes.extend(vacated.filter(|hole| is_at_edge(hole) || !cut(hole, alignment).is_empty()));
    holes.sort_by_key(|hole| (!is_at_edge(hole), Reverse(hole.size())));
    loop {
        match without(file, grown, &holes, alignment) {
            Ok(layout) => return Ok(layout),
            Err(reason) => {
                let size = holes.pop().ok_or_else(|| reason.clone())?.size();
                notes.extend((size >= PAGE_SIZE).then(|| format!("{size} freed bytes stay as zeros: {reason}")));
            }
        }
    }
}

fn without(file: &ElfFile<'_>, grown: &[&Repacked<'_>], holes: &[Hole], alignment: u64) -> Result<Layout> {
    let stays = |index: &usize| grown.iter().all(|grown| grown.index != *index);
    let staying = (0..file.sections.len()).filter(stays).map(|index| &file.sections[index]);
    let staying: Vec<_> = staying.filter(|section| section.is_loaded() && section.size > 0).collect();
    let mut segments = split(file, holes, alignment)?;
    segments.retain(|segment| {
        let has_section = |section: &&Section| section.address.wrapping_sub(segment.address) < segment.memory_size;
        segment.offset == 0 || file.segments.contains(segment) || staying.iter().any(has_section)
    });

    let (at, cuts) = (insertion_point(file), holes.iter().map(|hole| cut(hole, alignment)).collect());
    let without_holes = Layout { cuts, ..Layout::unchanged(file) };
    let offset = without_holes.new_offset(at).next_multiple_of(alignment);
    let is_writable = grown.iter().any(|grown| file.sections[grown.index].flags & SHF_WRITE != 0);
    let flags = if is_writable { PF_R | PF_W } else { PF_R };
    // Loaders need the segments sorted by address.
    let last = segments.iter().rposition(|segment| segment.kind == PT_LOAD);
    let last = last.ok_or_else(|| Fault::damaged("it has no segment to load"))?;
    let Segment { offset: last_offset, address: last_address, memory_size, file_size, .. } = segments[last];
    // One that an earlier patch added goes on, so that the table does not grow with each.
    let is_behind = |section: &Section| overlap(&section.range(), &(last_offset + file_size..at));
    let goes_on = segments[last].flags == flags
        && (last_offset > 0 && last_offset <= at && memory_size == file_size)
        && !(0..file.sections.len()).filter(stays).any(|index| is_behind(&file.sections[index]));
    let address = match goes_on {
        true => last_address + (offset - without_holes.new_offset(last_offset)),
        false => (last_address + memory_size).next_multiple_of(alignment),
    };

    let mut space =
        Space { range: NEW_SEGMENT..u64::MAX, address: Some(address), destination: Destination::NewSegment };
    let moves = make_room(file, &segment_table(file, segments.len() + usize::from(!goes_on)), &mut space)?;
    let (mut size, mut sections) = (space.range.start - NEW_SEGMENT, Vec::new());
    for grown in grown {
        let start = size.next_multiple_of(file.sections[grown.index].alignment.clamp(8, alignment));
        sections.push(Placed { section: grown.index, offset: NEW_SEGMENT + start, address: address + start });
        size = start + grown.packed.rope.len();
    }
    if (address + size).max(file.data.len() as u64 + alignment + size) > u64::MAX >> (64 - 8 * file.word) {
        return Err(Fault::over_limit("it would outgrow the addresses of a 32-bit file"));
    }
    if goes_on {
        let size = address + size - last_address;
        (segments[last].file_size, segments[last].memory_size) = (size, size);
    } else {
        let (kind, offset, physical_address, file_size, memory_size) = (PT_LOAD, NEW_SEGMENT, address, size, size);
        segments.insert(
            last + 1,
            Segment { kind, flags, offset, address, physical_address, file_size, memory_size, alignment },
        );
    }
    let layout = Layout::with_segments(file, segments, holes, moves, alignment)?;
    let size = (offset - layout.new_offset(at) + size).next_multiple_of(UNLOADED_ALIGNMENT);
    Ok(Layout { new_segment: Some(NewSegment { insertion: Insertion { at, size }, offset, sections }), ..layout })
}

/// Behind all that is loaded, and before the symbols and debug information, so that strip can still cut those off.
fn insertion_point(file: &ElfFile<'_>) -> u64 {
    let loaded = file.sections.iter().filter(|section| section.is_loaded()).map(Section::range);
    let loaded = loaded.chain(file.segments.iter().map(Segment::range)).filter(|range| !range.is_empty());
    let end = loaded.map(|range| range.end).max().unwrap_or(0);
    let table = file.header.sections_at;
    let table = table..table + (file.sections.len() * Section::size(file.word)) as u64;
    let mut parts = file.sections.iter().map(Section::range).chain([table]);
    if parts.any(|part| part.start < end && end < part.end) { file.data.len() as u64 } else { end }
}

/// The bytes of the new segment, if there is one. `old` is the file before anything moves.
pub fn contents<'a>(sections: &[Repacked<'a>], layout: &Layout, old: &Rope<'a>) -> Option<Splice<'a>> {
    let NewSegment { insertion: Insertion { at, size }, .. } = layout.new_segment.as_ref()?;
    let displaced = layout.moves.iter().filter(|moved| moved.destination == Destination::NewSegment);
    let displaced = displaced.map(|moved| (moved.to, old.slice(moved.from.clone())));
    let fatbins =
        sections.iter().filter_map(|grown| Some((layout.placed(grown.index)?.offset, grown.packed.rope.clone())));
    let mut contents = Rope::default();
    for (offset, bytes) in displaced.chain(fatbins) {
        contents.pad_to(layout.new_offset(offset) - layout.new_offset(*at));
        contents.append(bytes);
    }
    contents.pad_to(*size);
    Some((*at..*at, contents))
}
