//! The differences of an alignment, each with the lines around it.

use serde::Serialize;

use super::alignment::{Alignment, ChangeKind, Row};
use crate::kernel::{FunctionListing, ListedLine, SourcePlace, describe_schedule};
use crate::wording::list;

/// Some differences, with the instructions around them.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Hunk {
    /// In order.
    pub lines: Vec<HunkLine>,
}

/// It has both addresses if it is unchanged.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct HunkLine {
    /// Where it was, unless it is new.
    pub old_address: Option<u64>,
    /// Where it is, unless it was removed.
    pub new_address: Option<u64>,
    /// It stands before this line.
    pub label: Option<String>,
    /// The side that has the label at this place, unless both do.
    pub label_only_in: Option<Side>,
    /// The instruction.
    pub text: String,
    /// What its numbers stand for.
    pub note: String,
    /// Its line in the function's own source, in the new build unless it was removed.
    pub source: Option<SourcePlace>,
}

/// One of the two builds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// The first.
    Old,
    /// The second.
    New,
}

/// One side of a pair.
#[derive(Clone, Copy)]
pub struct Listed<'a> {
    /// Of an address.
    pub place_of: &'a dyn Fn(u64) -> Option<SourcePlace>,
    pub listing: &'a FunctionListing<'a>,
}

/// One side's changed rows from one label to the next.
#[derive(Default)]
struct Stretch<'a> {
    labelled: Option<&'a ListedLine>,
    rows: Vec<&'a Row>,
}

struct Writer<'a> {
    sides: [Listed<'a>; 2],
    lines: Vec<HunkLine>,
    /// For each side, the line whose label goes before the next line that is written.
    labelled: [Option<&'a ListedLine>; 2],
}

pub fn of(alignment: &Alignment, sides: [Listed<'_>; 2], context: usize) -> Vec<Hunk> {
    let rows = &alignment.rows;
    let changed: Vec<usize> = (0..rows.len()).filter(|&index| rows[index].difference.is_some()).collect();
    let groups = changed.chunk_by(|a, b| b - a - 1 <= context.saturating_mul(2));
    let hunk = |group: &[usize]| {
        let end = (group[group.len() - 1] + 1).saturating_add(context).min(rows.len());
        let mut writer = Writer { sides, lines: Vec::new(), labelled: [None; 2] };
        let shown = &rows[group[0].saturating_sub(context)..end];
        shown.split_inclusive(|row| row.difference.is_none()).for_each(|run| writer.run(run));
        Hunk { lines: writer.lines }
    };
    groups.map(hunk).collect()
}

impl<'a> Writer<'a> {
    /// Writes changed rows, and the unchanged one that may end them. Under each label come the removed lines and then
    /// the added ones, so no line crosses a label of its side.
    fn run(&mut self, rows: &'a [Row]) {
        let unchanged = rows.last().filter(|row| row.difference.is_none());
        let changed = &rows[..rows.len() - usize::from(unchanged.is_some())];
        let at_end = [Side::Old, Side::New].map(|side| self.labelled_line(unchanged?, side));
        let is_shared_at_end = at_end.iter().all(Option::is_some);
        let [mut old, mut new] = [Side::Old, Side::New].map(|side| {
            let mut stretches = self.stretches(changed, side);
            // The other side may have this label among its changed lines.
            let labelled = at_end[side as usize].filter(|_| !is_shared_at_end);
            stretches.extend(labelled.map(|_| Stretch { labelled, rows: Vec::new() }));
            stretches.into_iter().peekable()
        });
        loop {
            let pair = match (old.peek(), new.peek()) {
                (None, None) => break,
                // A loop's label faces no other kind. One without lines belongs to the unchanged row, and comes last.
                (Some(before), Some(after)) if before.starts_loop() != after.starts_loop() => {
                    let is_old_first = after.rows.is_empty() || (!before.rows.is_empty() && after.starts_loop());
                    if is_old_first { [old.next(), None] } else { [None, new.next()] }
                }
                _ => [old.next(), new.next()],
            };
            let pair = pair.map(Option::unwrap_or_default);
            self.labelled = pair.each_ref().map(|stretch| stretch.labelled);
            for (stretch, side) in pair.iter().zip([Side::Old, Side::New]) {
                stretch.rows.iter().for_each(|row| self.write(row, side));
            }
        }
        if is_shared_at_end {
            self.labelled = at_end;
        }
        unchanged.into_iter().for_each(|row| self.write(row, Side::New));
    }

    /// The first has no label, and may have no rows.
    fn stretches(&self, rows: &'a [Row], side: Side) -> Vec<Stretch<'a>> {
        let (mut stretches, mut current) = (Vec::new(), Stretch::default());
        for row in rows.iter().filter(|row| row.lines[side as usize].is_some()) {
            if let labelled @ Some(_) = self.labelled_line(row, side) {
                stretches.push(std::mem::replace(&mut current, Stretch { labelled, rows: Vec::new() }));
            }
            current.rows.push(row);
        }
        stretches.push(current);
        stretches
    }

    fn labelled_line(&self, row: &Row, side: Side) -> Option<&'a ListedLine> {
        Some(&self.sides[side as usize].listing.lines[row.lines[side as usize]?]).filter(|line| line.label.is_some())
    }

    fn write(&mut self, row: &Row, side: Side) {
        let (sides, Listed { place_of, listing }) = (self.sides, self.sides[side as usize]);
        let Some(position) = row.lines[side as usize] else { return };
        let address = |of: Side| {
            let line = &sides[of as usize].listing.lines[row.lines[of as usize]?];
            Some(line.address).filter(|_| of == side || row.difference.is_none())
        };
        let note = match listing.code.instruction(position).filter(|_| row.difference == Some(ChangeKind::Scheduling)) {
            Some(instruction) => {
                let fields = ["stall", "wait", "read barrier", "write barrier"]
                    .into_iter()
                    .zip(describe_schedule(&instruction, " "));
                list(
                    fields
                        .filter(|(_, value)| !value.is_empty())
                        .map(|(name, value)| format!("{name} {}", value.trim())),
                )
            }
            None => listing.lines[position].note.clone(),
        };
        let [old, new] = std::mem::take(&mut self.labelled);
        self.lines.push(HunkLine {
            old_address: address(Side::Old),
            new_address: address(Side::New),
            label: new.or(old).and_then(|line| line.label.clone()),
            label_only_in: old.map(|_| Side::Old).xor(new.map(|_| Side::New)),
            text: listing.lines[position].text(),
            note,
            source: place_of(listing.lines[position].address),
        });
    }
}

impl Stretch<'_> {
    fn starts_loop(&self) -> bool {
        self.labelled.is_some_and(|line| line.starts_loop)
    }
}
