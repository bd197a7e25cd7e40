//! The line tables. Each instruction keeps its line wherever it goes, and a new one has that of the one before it.

use std::collections::BTreeMap;
use std::ops::Range;

use cudump_binary::{CubinDraft, Relocation};
use gimli::constants as dw;
use gimli::{DebugAbbrev, DebugInfo, DebugLine, DebugLineOffset, Reader as _};

use super::edits::{Edits, Followed, Pointer, put};
use super::line_program::{self, Sequence, Writer};

/// From a `set_address` to its operand.
const OPERAND_OFFSET: usize = 3;
/// Deeper than any real program.
const MAX_INLINING: usize = 256;

/// The new section, and where the bytes that were kept have gone.
#[derive(Default)]
struct Rewritten {
    bytes: Vec<u8>,
    /// By the old start: the old end, and the new start.
    kept: BTreeMap<usize, (usize, usize)>,
}

impl Rewritten {
    fn keep(&mut self, from: &[u8], range: Range<usize>) {
        self.kept.insert(range.start, (range.end, self.bytes.len()));
        self.bytes.extend(&from[range]);
    }

    fn new_offset(&self, old: u64) -> Option<u64> {
        let (start, (end, new)) = self.kept.range(..=usize::try_from(old).ok()?).next_back()?;
        (old < *end as u64).then(|| old - *start as u64 + *new as u64)
    }
}

pub fn follow(edits: &Edits<'_>, section: usize, draft: &mut CubinDraft) -> Followed {
    // This has the new addends already.
    let (all, current) = (edits.reader(section)?, draft.sections[section].bytes().to_vec());
    let (mut new, mut start, mut units) = (Rewritten::default(), 0, 0);
    while all.slice()[start..].iter().take(4).any(|&byte| byte != 0) {
        let program = DebugLine::from(all).program(DebugLineOffset(start), draft.word_size() as u8, None, None)?;
        let (header, new_start) = (program.header(), new.bytes.len());
        let mut rest = header.raw_program_buf();
        let end = rest.offset_from(all) + rest.len();
        new.keep(&current, start..rest.offset_from(all));
        while !rest.is_empty() {
            let first = rest.offset_from(all);
            let sequence = line_program::read(header, &mut rest, all)?.unwrap_or_default();
            let origins: Vec<_> = sequence
                .origins
                .iter()
                .map(|origin| edits.pointer_at(section, origin.start + OPERAND_OFFSET))
                .collect();
            let Some(&own) = origins.iter().flatten().next() else {
                new.keep(&current, first..rest.offset_from(all));
                continue;
            };
            let origins =
                origins.into_iter().map(|origin| Some(origin.filter(|origin| origin.section == own.section)?.address));
            let origins: Vec<_> = origins.collect::<Option<_>>().ok_or("a sequence of rows spans several functions")?;
            new.keep(&current, sequence.origins[0].clone());
            rows(&sequence, &origins, own, Writer::new(header, &mut new.bytes));
        }
        let length_size = usize::from(header.format().initial_length_size());
        let length = ((new.bytes.len() - new_start - length_size) as u64).to_le_bytes();
        let word = usize::from(header.format().word_size());
        new.bytes[new_start + length_size - word..][..word].copy_from_slice(&length[..word]);
        (start, units) = (end, units + 1);
    }
    new.keep(&current, start..current.len());

    for &table in &edits.study.satellites[section].relocations {
        let relocations = draft.relocations(table);
        let moved = relocations.into_iter().filter_map(|Relocation { offset, kind, symbol, addend, .. }| {
            Some(Relocation::new(new.new_offset(offset)?, kind, symbol, addend))
        });
        draft.set_relocations(table, &Vec::from_iter(moved));
    }
    if units > 1 && draft.section_name(section) == b".debug_line" {
        follow_units(edits, &new, draft)?;
    }
    draft.sections[section].data = Some(new.bytes);
    Ok(())
}

fn rows<'a>(
    sequence: &Sequence<'a>,
    origins: &[u64],
    Pointer { movement, .. }: Pointer<'_>,
    mut writer: Writer<'a, '_>,
) {
    let (old, new) = (&movement.old, &movement.new);
    let address = |row: &line_program::Row<'_>| origins[row.origin.saturating_sub(1)].wrapping_add(row.offset);
    let (start, end) = (movement.boundary(origins[0]), movement.boundary(address(&sequence.end)));
    let covered = old.position(origins[0])..old.position(address(&sequence.end));
    let mut order: Vec<_> =
        sequence.rows.iter().enumerate().map(|(index, row)| (old.position(address(row)), index)).collect();
    order.sort_unstable();

    // The new number of each row that has been written.
    let mut numbers = vec![0; sequence.rows.len()];
    let mut current = None;
    let positions = new.position(start)..new.position(end);
    for position in positions.clone() {
        let is_first = position == positions.start;
        let source = movement.sources[position].filter(|source| covered.contains(source));
        let Some(source) = source.or(is_first.then_some(covered.start)) else { continue };
        let holding = order.partition_point(|&(first, _)| first <= source);
        let Some(&(first, index)) = order[..holding].last().filter(|&&(_, index)| current != Some(index)) else {
            continue;
        };
        current = Some(index);
        let offset = match is_first && address(&sequence.rows[index]) == origins[0] {
            true => 0,
            false => new.addresses[position] - start,
        };
        // The rows before it at the same address cover no instruction. They tell where it was inlined.
        let earlier =
            if numbers[index] == 0 { order.partition_point(|&(other, _)| other < first) } else { holding - 1 };
        for &(_, index) in &order[earlier..holding] {
            let caller = |&index: &usize| sequence.rows[index].context.checked_sub(1).filter(|&caller| caller < index);
            let missing = std::iter::successors(caller(&index), caller).take_while(|&caller| numbers[caller] == 0);
            let chain: Vec<_> = [index].into_iter().chain(missing).take(MAX_INLINING).collect();
            for index in chain.into_iter().rev() {
                numbers[index] =
                    writer.row(&sequence.rows[index], offset, caller(&index).map_or(0, |caller| numbers[caller]));
            }
        }
    }
    writer.end(end.saturating_sub(start));
}

/// Each unit of `.debug_info` has the offset of its line table.
fn follow_units(edits: &Edits<'_>, lines: &Rewritten, draft: &mut CubinDraft) -> Followed {
    let Some((info, abbreviations)) = draft.section_index(b".debug_info").zip(draft.section_index(b".debug_abbrev"))
    else {
        return Ok(());
    };
    let relocations = &edits.study.catalog.sections[info];
    let addend_at = |offset: usize| relocations.relocations_in(offset as u64..offset as u64 + 1).first()?.addend;
    let mut moved = BTreeMap::new();
    let mut units = DebugInfo::from(edits.reader(info)?).units();
    while let Some(unit) = units.next()? {
        let start = unit.offset().0;
        let word = usize::from(unit.format().word_size());
        // The offset of its abbreviations follows its length and its version.
        let own = addend_at(start + usize::from(unit.format().initial_length_size()) + 2);
        let own = own.map_or(unit.debug_abbrev_offset(), |addend| gimli::DebugAbbrevOffset(addend as usize));
        let abbreviations = DebugAbbrev::from(edits.reader(abbreviations)?).abbreviations(own)?;
        let mut entries = unit.entries_raw(&abbreviations, None)?;
        for &specification in entries.read_abbreviation()?.into_iter().flat_map(|root| root.attributes()) {
            let at = start + entries.next_offset().0;
            entries.read_attribute(specification)?;
            if specification.name() == dw::DW_AT_stmt_list {
                let in_place = edits.reader(info)?.range_from(at..).read_uint(word)?;
                let old = addend_at(at).map_or(in_place, |addend| addend as u64);
                let new = lines.new_offset(old).unwrap_or(old);
                put(draft, info, at, if in_place == old { new } else { in_place }, word);
                moved.insert(at as u64, new as i64);
            }
        }
    }
    for &table in &edits.study.satellites[info].relocations {
        let mut relocations = draft.relocations(table);
        for relocation in &mut relocations {
            relocation.addend =
                relocation.addend.map(|addend| moved.get(&relocation.offset).copied().unwrap_or(addend));
        }
        draft.set_relocations(table, &relocations);
    }
    Ok(())
}
