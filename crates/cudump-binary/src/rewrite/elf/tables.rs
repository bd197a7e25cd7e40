//! Brings an ELF file's headers, symbols and dynamic tags up to date with its new layout.

use super::file::constants::*;
use super::file::{Dynamic, ElfFile, Header, IDENTITY_SIZE, Record, Section, Segment, Symbol};
use super::layout::Layout;
use super::repacked::{Repacked, base};
use super::room::{Destination, Move, TABLE_TAGS};
use crate::Result;
use crate::rewrite::rope::{Rope, Splice};

/// The numbers of the sections. Moved ones are listed where they now lie: patchelf overwrites sections otherwise.
struct Numbering {
    /// The old number of each.
    order: Vec<usize>,
    /// By old number.
    new: Vec<u64>,
}

impl Numbering {
    fn of(file: &ElfFile<'_>, layout: &Layout) -> Self {
        let mut order = Vec::from_iter(0..file.sections.len());
        let last_loaded = file.sections.iter().rposition(Section::is_loaded).unwrap_or(0);
        order.sort_by_key(|&index| match move_of(&file.sections[index], layout).map(|moved| moved.destination) {
            _ if layout.placed(index).is_some() => (last_loaded, 2),
            Some(Destination::NewSegment) => (last_loaded, 1),
            Some(Destination::Hole { section: after } | Destination::Padding { after }) => (after, 1),
            Some(Destination::BehindTable) | None => (index, 0),
        });
        let mut new = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&old, number)| new[old] = number);
        Self { order, new }
    }

    fn get(&self, old: u64) -> u64 {
        self.new.get(old as usize).copied().filter(|_| old < SHN_LORESERVE).unwrap_or(old)
    }
}

fn move_of<'l>(section: &Section, layout: &'l Layout) -> Option<&'l Move> {
    layout.moves.iter().find(|moved| section.is_loaded() && moved.holds(&section.range()))
}

fn table<'a, T: Record>(offset: u64, records: impl IntoIterator<Item = T>, word: usize) -> Splice<'a> {
    let bytes = T::encode(records, word);
    (offset..offset + bytes.len() as u64, bytes.into())
}

/// Changes within sections, which leave their sizes as they are.
pub fn symbols_and_tags<'a>(file: &ElfFile<'_>, repacked: &[Repacked<'_>], layout: &Layout) -> Result<Vec<Splice<'a>>> {
    let numbering = Numbering::of(file, layout);
    let mut splices = Vec::new();
    for index in file.symbol_tables() {
        let mut symbols = Vec::new();
        for (mut symbol, home) in file.symbols(index) {
            if let Some(repacked) = repacked.iter().find(|repacked| Some(repacked.index) == home) {
                follow_fatbin(&mut symbol, repacked, base(file, repacked.index))?;
                symbol.value = symbol.value.wrapping_add(layout.travel(file, repacked.index));
            } else if let Some(moved) = home.and_then(|home| move_of(file.sections.get(home)?, layout)) {
                // A linker also counts `__ehdr_start`, which lies before, to the first section.
                if symbol.value >= moved.old_address {
                    symbol.value = moved.address(symbol.value);
                }
            }
            symbols.push(Symbol { section: numbering.get(symbol.section), ..symbol });
        }
        splices.push(table(file.sections[index].offset, symbols, file.word));
    }
    let dynamic = file.sections.iter().find(|section| section.kind == SHT_DYNAMIC);
    if let Some(dynamic) = dynamic.filter(|_| !layout.moves.is_empty()) {
        let entries = file.records::<Dynamic>(dynamic).map(|entry| {
            let holds_table = |moved: &&Move| {
                TABLE_TAGS.contains(&entry.tag)
                    && entry.value.wrapping_sub(moved.old_address) < moved.from.end - moved.from.start
            };
            let moved = layout.moves.iter().find(holds_table);
            Dynamic { value: moved.map_or(entry.value, |moved| moved.address(entry.value)), ..entry }
        });
        splices.push(table(dynamic.offset, entries, file.word));
    }
    Ok(splices)
}

fn follow_fatbin(symbol: &mut Symbol, repacked: &Repacked<'_>, base: u64) -> Result<()> {
    let Some(old) = symbol.value.checked_sub(base) else { return Ok(()) };
    let new = repacked.new_offset(old, "a symbol")?;
    if let Some(end) = repacked.packed.new_end(old.saturating_add(symbol.size)).filter(|_| symbol.size > 0) {
        symbol.size = end.saturating_sub(new);
    }
    symbol.value = base + new;
    Ok(())
}

/// The ELF header, the tables of segments and sections, and the sections of `bytes` that move within the first page.
pub fn headers<'a>(
    file: &ElfFile<'_>,
    repacked: &[Repacked<'_>],
    layout: &Layout,
    bytes: &Rope<'a>,
) -> Vec<Splice<'a>> {
    let numbering = Numbering::of(file, layout);
    let sections = numbering.order.iter().map(|&index| {
        let mut section = file.sections[index];
        if let Some(repacked) = repacked.iter().find(|repacked| repacked.index == index) {
            section.size = repacked.packed.rope.len();
        }
        if let Some(placed) = layout.placed(index) {
            (section.offset, section.address) = (placed.offset, placed.address);
        } else if let Some(moved) = move_of(&file.sections[index], layout) {
            (section.offset, section.address) = (moved.offset(section.offset), moved.address(section.address));
        }
        if matches!(section.kind, SHT_REL | SHT_RELA) || section.flags & SHF_INFO_LINK != 0 {
            section.info = numbering.get(section.info);
        }
        section.offset = if section.is_loaded() {
            layout.new_offset(section.offset)
        } else {
            layout.unloaded_offset(section.offset)
        };
        section.link = numbering.get(section.link);
        section
    });
    let segments =
        layout.segments.iter().map(|&segment| Segment { offset: layout.new_offset(segment.offset), ..segment });
    let header = Header {
        segments_at: layout.new_offset(layout.segments_at),
        segment_count: layout.segments.len() as u64,
        sections_at: layout.unloaded_offset(file.header.sections_at),
        names: numbering.get(file.header.names),
        ..file.header
    };
    let mut splices =
        vec![table(IDENTITY_SIZE, [header], file.word), table(file.header.sections_at, sections, file.word)];
    let (mut range, mut segments) = table(layout.segments_at, segments, file.word);
    for moved in &layout.moves {
        match moved.destination {
            Destination::BehindTable => {
                segments.pad_to(moved.to - range.start);
                segments.append(bytes.slice(moved.from.clone()));
            }
            Destination::Padding { .. } => splices.push((moved.new_range(), bytes.slice(moved.from.clone()))),
            Destination::Hole { .. } | Destination::NewSegment => {}
        }
        range.end = (range.start + segments.len()).max(range.end).max(moved.from.end);
    }
    segments.pad_to(range.end - range.start);
    splices.push((range, segments));
    splices
}
