//! Lines up the instructions of two functions by their shapes, and then compares those that face each other.

use std::collections::HashMap;

use cudump_sass::{Access, Register, RegisterFile};
use imara_diff::{Algorithm, Diff, InternedInput};
use serde::Serialize;
use strum::{EnumString, VariantNames};

use super::fingerprint::{self, Fingerprint};
use crate::kernel::{FunctionListing, ListedLine};

/// In a longer run of differences, the registers have changed throughout.
const LONGEST_REALIGNED: usize = 64;

/// A kind of difference that `diff` can ignore.
#[derive(Debug, Clone, Copy, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Ignored {
    /// Which registers hold the values
    Registers,
    /// Stalls, barriers and reuse flags, but not the order of instructions
    Scheduling,
}

/// From the least to the most significant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// Only stalls, barriers or reuse flags differ.
    Scheduling,
    /// The same values are in other registers.
    Registers,
    /// The same instructions, with other needs of registers, barriers or memory, or other launch bounds.
    Resources,
    /// Instructions were added, removed or changed.
    Instructions,
}

pub struct Alignment {
    /// In order.
    pub rows: Vec<Row>,
    /// The most significant among them.
    pub kind: Option<ChangeKind>,
}

#[derive(Clone, Copy)]
pub struct Row {
    /// The old and the new line.
    pub lines: [Option<usize>; 2],
    pub difference: Option<ChangeKind>,
}

/// Follows values through the registers of both sides, within a basic block.
#[derive(Default)]
struct Values {
    /// The row that wrote each register, or that first read it, and which of that row's registers it was.
    origins: [HashMap<Register, Origin>; 2],
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Shared(usize, usize),
    /// It was written by a line that is itself a difference.
    Changed,
}

impl Alignment {
    pub fn new(old: &FunctionListing<'_>, new: &FunctionListing<'_>, ignored: &[Ignored]) -> Self {
        let [old_prints, new_prints] = [old, new].map(|listing| fingerprint::of_lines(&listing.lines));
        let has_same_registers = |a: usize, b: usize| old_prints[a].registers == new_prints[b].registers;
        let mut rows = line_up(&old_prints, &new_prints);
        // A place is known by the first row at or after it that both sides have.
        let mut anchors = [vec![0; old.lines.len()], vec![0; new.lines.len()]];
        let mut anchor = rows.len();
        for (index, row) in rows.iter().enumerate().rev() {
            anchor = if row.difference.is_none() { index } else { anchor };
            (0..2).for_each(|side| row.lines[side].into_iter().for_each(|line| anchors[side][line] = anchor));
        }
        let is_renamed = rows.iter().any(|row| matches!(row.lines, [Some(a), Some(b)] if !has_same_registers(a, b)));
        let mut values = Values::default();
        for (index, row) in rows.iter_mut().enumerate() {
            let has_same_sources = !is_renamed || values.follow([old, new], row.lines, index);
            let [Some(a), Some(b)] = row.lines else { continue };
            let places = |line: &ListedLine, side: usize| {
                line.places.iter().map(|&place| anchors[side][place]).collect::<Vec<_>>()
            };
            let schedule = |listing: &FunctionListing<'_>, position| {
                listing.code.instruction(position).map(|instruction| instruction.schedule())
            };
            row.difference = if places(&old.lines[a], 0) != places(&new.lines[b], 1) || !has_same_sources {
                Some(ChangeKind::Instructions)
            } else if !has_same_registers(a, b) && !ignored.contains(&Ignored::Registers) {
                Some(ChangeKind::Registers)
            } else {
                Some(ChangeKind::Scheduling)
                    .filter(|_| schedule(old, a) != schedule(new, b) && !ignored.contains(&Ignored::Scheduling))
            };
        }
        Self { kind: rows.iter().filter_map(|row| row.difference).max(), rows }
    }

    /// How many lines of each side have no equal.
    pub fn unequal(&self) -> [usize; 2] {
        [0, 1].map(|side| self.rows.iter().filter(|row| row.difference.is_some() && row.lines[side].is_some()).count())
    }
}

/// Where one of several lines of a shape was added or removed, shapes do not tell which. Equal registers do.
fn line_up(old: &[Fingerprint], new: &[Fingerprint]) -> Vec<Row> {
    let shapes = |lines: &[Fingerprint]| Vec::from_iter(lines.iter().map(|line| line.shape));
    let is_equal = |row: &Row| matches!(row.lines, [Some(a), Some(b)] if old[a].registers == new[b].registers);
    let mut rows = Vec::new();
    for run in line_up_by(&shapes(old), &shapes(new)).chunk_by(|a, b| is_equal(a) == is_equal(b)) {
        let pairs = |rows: &[Row]| rows.iter().filter(|row| row.difference.is_none()).count();
        if pairs(run) == run.len() || run.len() > LONGEST_REALIGNED {
            rows.extend(run);
            continue;
        }
        let lines = [0, 1].map(|side| Vec::from_iter(run.iter().filter_map(|row| row.lines[side])));
        let wholes = |side: usize, prints: &[Fingerprint]| {
            Vec::from_iter(lines[side].iter().map(|&line| prints[line].shape ^ prints[line].registers.rotate_left(1)))
        };
        let mut exact = line_up_by(&wholes(0, old), &wholes(1, new));
        exact.iter_mut().for_each(|row| row.lines = [0, 1].map(|side| Some(lines[side][row.lines[side]?])));
        rows.extend(if pairs(&exact) >= pairs(run).max(1) { &exact[..] } else { run });
    }
    rows
}

fn line_up_by(old: &[u64], new: &[u64]) -> Vec<Row> {
    let mut input = InternedInput::default();
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    // Its heuristics give up the shortest script where that would take quadratic time.
    let diff = Diff::compute(Algorithm::Myers, &input);
    let mut rows = Vec::with_capacity(old.len().max(new.len()));
    let (mut a, mut b) = (0, 0);
    while a < old.len() || b < new.len() {
        let lines = match (a < old.len() && diff.is_removed(a as u32), b < new.len() && diff.is_added(b as u32)) {
            (true, _) => [Some(a), None],
            (_, true) => [None, Some(b)],
            _ => [Some(a), Some(b)],
        };
        (a, b) = (a + usize::from(lines[0].is_some()), b + usize::from(lines[1].is_some()));
        rows.push(Row { lines, difference: lines.contains(&None).then_some(ChangeKind::Instructions) });
    }
    rows
}

impl Values {
    /// Whether the two lines of a row read the same values, whichever registers those are in.
    fn follow(&mut self, listings: [&FunctionListing<'_>; 2], lines: [Option<usize>; 2], row: usize) -> bool {
        if (0..2).any(|side| lines[side].is_some_and(|line| listings[side].lines[line].label.is_some())) {
            self.origins.iter_mut().for_each(HashMap::clear);
        }
        let instructions = [0, 1].map(|side| listings[side].code.instruction(lines[side]?));
        let registers =
            |access: Access| access.registers().filter(|register| register.file != RegisterFile::AllPredicates);
        let mut is_same = true;
        if let [Some(old), Some(new)] = instructions {
            for (index, (a, b)) in old.reads().flat_map(registers).zip(new.reads().flat_map(registers)).enumerate() {
                let fresh = Origin::Shared(row, usize::MAX - index);
                let origins = [*self.origins[0].entry(a).or_insert(fresh), *self.origins[1].entry(b).or_insert(fresh)];
                is_same &= origins[0] == origins[1] || origins.contains(&Origin::Changed);
            }
        }
        for (origins, instruction) in self.origins.iter_mut().zip(instructions) {
            for (index, register) in
                instruction.iter().flat_map(|instruction| instruction.writes()).flat_map(registers).enumerate()
            {
                origins
                    .insert(register, if lines.contains(&None) { Origin::Changed } else { Origin::Shared(row, index) });
            }
        }
        if instructions.iter().flatten().any(|instruction| instruction.flow() == cudump_sass::Flow::Call) {
            self.origins.iter_mut().for_each(HashMap::clear);
        }
        is_same
    }
}
