//! `-plr` and `-lrm`: a table beside the code, with a column for each register.

use std::cell::RefCell;

use cudump_analysis::RegisterSet;
use cudump_core::ordered;
use cudump_sass::RegisterFile::{
    self, Address, Condition, ConditionCode, General, Predicate, Uniform, UniformPredicate,
};

use super::columns::Columns;
use super::directives::Style;
use super::document::Document;
use super::request::LifeRangeMode;
use super::routine::{Part, Routine};
use super::usage::Usage;
use crate::text::Text;

const FILES: [(RegisterFile, &str); 7] = [
    (ConditionCode, "CC"),
    (Condition, "COND"),
    (Address, "ADDR"),
    (General, "GPR"),
    (Predicate, "PRED"),
    (Uniform, "UGPR"),
    (UniformPredicate, "UPRED"),
];

const GAP: usize = 6;

const LEGEND: [&str; 7] = [
    "Legend:",
    "    ^       : Register assignment",
    "    v       : Register usage",
    "    x       : Register usage and reassignment",
    "    :       : Register in use",
    "    <space> : Register not in use",
    "    #       : Number of occupied registers",
];

/// The layout, which all sections share.
pub struct Table {
    column: usize,
    /// For each register file, the offset in a row at which its count ends.
    count_ends: Vec<usize>,
    /// By the index of a register.
    cells: Vec<Cell>,
    heading: Vec<Vec<u8>>,
    /// A row with nothing in it.
    blank: Vec<u8>,
    shown: RegisterSet,
}

/// Where a register is counted, and its offset in a row.
#[derive(Clone, Copy, Default)]
struct Cell {
    group: Option<u8>,
    offset: Option<u16>,
}

/// The rows of one section.
pub struct Rows<'a> {
    table: &'a Table,
    routine: &'a Routine<'a>,
    usage: Usage,
    latest: RefCell<Occupancy>,
}

/// A row without reads and writes. The next one differs in a few registers only.
struct Occupancy {
    registers: RegisterSet,
    counts: [usize; FILES.len()],
    row: Vec<u8>,
}

impl Table {
    pub fn new(document: &Document<'_>, mode: LifeRangeMode, columns: Columns) -> Self {
        let survey = |routine: &Routine<'_>| {
            let used = Usage::mentioned(document, routine);
            let mut definitions = Vec::new();
            for (_, label) in document
                .labels
                .starting_at(routine.section, 0)
                .iter()
                .copied()
                .filter(|label| document.labels.is_function(label.1))
            {
                document.write_definition(label, Style::Spaces, &mut definitions);
            }
            (used, definitions.split(|&byte| byte == b'\n').map(<[u8]>::len).max().unwrap_or(0))
        };
        let surveys = ordered::collect(&document.routines, |routine| 4 * routine.code.bytes.len() as u64, survey);
        let used = surveys.iter().fold(RegisterSet::default(), |used, survey| used | survey.0);
        let widest = columns.margin(surveys.iter().map(|survey| survey.1).max().unwrap_or(0));

        let heading = vec![b"// |".to_vec(); if mode == LifeRangeMode::Narrow { 4 } else { 2 }];
        let (count_ends, cells) = (Vec::new(), vec![Cell::default(); RegisterSet::INDICES]);
        let mut table = Self { column: widest + GAP, count_ends, cells, heading, blank: b"// |".to_vec(), shown: used };
        for (file, title) in FILES {
            if let Some(last) = used.numbers(file).last() {
                table.add_group(file, title, last + 1, mode);
                table.shown = table.shown | RegisterSet::of(file, 0..=last);
            }
        }
        table
    }

    fn add_group(&mut self, file: RegisterFile, title: &str, count: usize, mode: LifeRangeMode) {
        let mut names = vec![b' '; count.to_string().len() - 1];
        names.push(b'#');
        let count_end = names.len();
        let mut registers = Vec::new();
        for number in (0..count).filter(|_| mode != LifeRangeMode::Count) {
            names.extend((mode == LifeRangeMode::Wide || number == 0).then_some(b' '));
            names.put_decimal(if mode == LifeRangeMode::Wide { number } else { number % 10 } as u64);
            registers.push(names.len() - 1);
        }

        let (start, width) = (self.blank.len(), names.len().max(title.len() + 1) + 3);
        let left = start + (width - names.len()) / 2;
        let last = self.heading.len() - 1;
        for (index, line) in self.heading.iter_mut().enumerate() {
            if index == 0 {
                line.pad_to(start + (width - title.len() - 1) / 2);
                line.extend_from_slice(title.as_bytes());
            } else if index == last {
                line.pad_to(left);
                line.extend_from_slice(&names);
            } else if count >= 10_usize.pow((last - index) as u32) {
                line.pad_to(left + registers[0]);
                line.extend((0..count).map(|number| b'0' + (number / 10_usize.pow((last - index) as u32) % 10) as u8));
            }
        }
        for line in self.heading.iter_mut().chain([&mut self.blank]) {
            line.pad_to(start + width);
            line.push(b'|');
        }
        // Alone in its column, a count is centred by the digits of the last register's number.
        let digits = (count - 1).to_string().len();
        let centred_end = start + (width - digits) / 2 + digits;
        for (number, index) in (0..).map_while(|number| RegisterSet::index_of(file, number)).enumerate() {
            let offset = registers.get(number).map(|offset| (left + offset) as u16);
            self.cells[index] = Cell { group: Some(self.count_ends.len() as u8), offset };
        }
        self.count_ends.push(if mode == LifeRangeMode::Count { centred_end } else { left + count_end });
    }

    pub fn line_size(&self) -> usize {
        self.column + self.blank.len()
    }

    pub fn rows<'a>(&'a self, document: &Document<'_>, routine: &'a Routine<'a>) -> Rows<'a> {
        let empty =
            Occupancy { registers: RegisterSet::default(), counts: Default::default(), row: self.blank.clone() };
        Rows { table: self, routine, usage: Usage::new(document, routine, self.shown), latest: empty.into() }
    }

    fn rule(&self, fill: u8) -> Vec<u8> {
        let inner = self.blank[3..].iter().map(|&byte| if byte == b'|' { b'+' } else { fill });
        b"// ".iter().copied().chain(inner).collect()
    }

    /// Ends the last line with `row`, and returns where that starts.
    #[inline]
    fn finish(&self, line_start: usize, row: &[u8], out: &mut Vec<u8>) -> usize {
        out.pad_to(line_start + self.column);
        out.extend_from_slice(row);
        out.len() - row.len()
    }

    fn write_alone(&self, row: &[u8], out: &mut Vec<u8>) {
        self.finish(out.len(), row, out);
        out.push(b'\n');
    }
}

impl Rows<'_> {
    pub fn write_heading(&self, out: &mut Vec<u8>) {
        let rule = self.table.rule(b'-');
        [&rule].into_iter().chain(&self.table.heading).chain([&rule]).for_each(|row| self.table.write_alone(row, out));
    }

    pub fn write_legend(&self, out: &mut Vec<u8>) {
        out.push(b'\n');
        LEGEND.iter().for_each(|line| self.table.write_alone(format!("// {line}").as_bytes(), out));
        out.push(b'\n');
    }

    /// For the lines from `start` on, of which the last is not yet ended.
    #[inline]
    pub fn finish_instruction(&self, position: usize, start: usize, out: &mut Vec<u8>) {
        let last_line = memchr::memrchr(b'\n', &out[start..]).map(|end| out.split_off(start + end + 1));
        if let Some(last_line) = &last_line {
            self.finish_lines(start, |_| &self.table.blank, out);
            out.extend_from_slice(last_line);
        }
        let (mut latest, table) = (self.latest.borrow_mut(), self.table);
        let (reads, writes) = self.occupy(position, &mut latest);
        let row = table.finish(last_line.map_or(start, |line| out.len() - line.len()), &latest.row, out);
        (reads | writes).each_index(|index| {
            if let Some(offset) = table.cells[index].offset {
                let kind = usize::from(reads.has_index(index)) + 2 * usize::from(writes.has_index(index));
                out[row + usize::from(offset)] = b":v^x"[kind];
            }
        });
    }

    /// For the lines from `start` on, which define the labels before an instruction or after the last.
    pub fn finish_labels(&self, position: usize, start: usize, out: &mut Vec<u8>) {
        let (code, table) = (&self.routine.code, self.table);
        let mut row = table.blank.clone();
        let first = if position == code.slots.len() {
            table.rule(b'-')
        } else if position > 0 && self.usage.is_set_apart(self.routine, position) {
            table.rule(b'.')
        } else {
            if position > 0 {
                let mut latest = self.latest.borrow_mut();
                self.occupy(position, &mut latest);
                row.copy_from_slice(&latest.row);
            }
            row.clone()
        };
        self.finish_lines(start, |index| if index == 0 { &first } else { &row }, out);
    }

    fn finish_lines<'r>(&self, start: usize, row: impl Fn(usize) -> &'r [u8], out: &mut Vec<u8>) {
        for (index, line) in out.split_off(start).split_inclusive(|&byte| byte == b'\n').enumerate() {
            let start = out.len();
            out.extend_from_slice(line.trim_ascii_end());
            self.table.finish(start, row(index), out);
            out.push(b'\n');
        }
    }

    /// Returns the registers that are read, and those that are written.
    #[inline(always)]
    fn occupy(&self, position: usize, latest: &mut Occupancy) -> (RegisterSet, RegisterSet) {
        let (first, last) = match self.routine.part(position) {
            Part::Alone => (position, position),
            _ => (self.routine.leader(position), self.routine.trailer(position)),
        };
        let Usage { effects, live_after, .. } = &self.usage;
        let (reads, writes) =
            (effects[first].reads | effects[last].reads, effects[first].writes | effects[last].writes);
        let occupied = live_after[last] | reads | writes;
        (occupied ^ latest.registers).each_index(|index| latest.set(self.table, index, occupied.has_index(index)));
        latest.registers = occupied;
        (reads, writes)
    }
}

impl Occupancy {
    #[inline(always)]
    fn set(&mut self, table: &Table, index: usize, is_occupied: bool) {
        let Cell { group: Some(group), offset } = table.cells[index] else { return };
        offset.inspect(|&offset| self.row[usize::from(offset)] = if is_occupied { b':' } else { b' ' });
        let (count, end) = (&mut self.counts[usize::from(group)], table.count_ends[usize::from(group)]);
        *count = *count + 2 * usize::from(is_occupied) - 1;
        for (place, unit) in [(end - 3, 100), (end - 2, 10), (end - 1, 1)] {
            let digit = if *count >= unit { b'0' + (*count / unit % 10) as u8 } else { table.blank[place] };
            self.row[place] = digit;
        }
    }
}
