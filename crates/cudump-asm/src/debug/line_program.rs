//! Reads and writes the rows of a line table. It is done by hand, because NVIDIA's operations for inlining name rows by
//! their number, and must be kept.

use std::ops::Range;

use gimli::constants as dw;
use gimli::leb128::write::Leb128;
use gimli::{DwLne, DwLns, LineProgramHeader, Reader as _};

use super::edits::{Followed, Reader};

/// The rows that follow were inlined at an earlier row of the sequence, counted from 1.
const SET_CONTEXT: DwLne = DwLne(0x90);
/// NVIDIA's other operations, which hold until they come again.
const OTHERS: [DwLne; 2] = [DwLne(0x91), DwLne(0x92)];

#[derive(Clone, Default, PartialEq)]
pub struct Row<'a> {
    /// From the last `set_address`.
    pub offset: u64,
    /// Which of the sequence's `set_address` that is, from 1.
    pub origin: usize,
    pub context: usize,
    /// What `SET_CONTEXT` has after the row's number.
    context_rest: &'a [u8],
    file: u64,
    line: i64,
    column: u64,
    is_negated: bool,
    others: [&'a [u8]; 2],
    /// The operations that hold for this row alone, as they stand.
    once: Vec<u8>,
}

#[derive(Default)]
pub struct Sequence<'a> {
    /// Where each `set_address` is in the section, with its operand 3 bytes on.
    pub origins: Vec<Range<usize>>,
    pub rows: Vec<Row<'a>>,
    pub end: Row<'a>,
}

impl Row<'_> {
    fn first() -> Self {
        Self { file: 1, line: 1, ..Self::default() }
    }
}

/// Up to and with the next `end_sequence`. `None` if the program ends before one.
pub fn read<'a>(
    header: &LineProgramHeader<Reader<'a>>,
    program: &mut Reader<'a>,
    all: Reader<'a>,
) -> Followed<Option<Sequence<'a>>> {
    let (mut sequence, mut row) = (Sequence::default(), Row::first());
    let (step, range) = (u64::from(header.minimum_instruction_length()), header.line_range());
    while !program.is_empty() {
        let start = program.offset_from(all);
        let opcode = program.read_u8()?;
        let (mut advance, mut is_row) = (0, false);
        let as_it_stands = |program: &Reader<'a>| &all.slice()[start..program.offset_from(all)];
        match DwLns(opcode) {
            _ if opcode >= header.opcode_base() => {
                let special = opcode - header.opcode_base();
                row.line = row.line.wrapping_add(i64::from(header.line_base()) + i64::from(special % range));
                (advance, is_row) = (u64::from(special / range) * step, true);
            }
            DwLns(0) => {
                let length = program.read_uleb128()?;
                let mut operands = program.split(length.try_into()?)?;
                match DwLne(operands.read_u8()?) {
                    dw::DW_LNE_end_sequence => return Ok(Some(Sequence { end: row, ..sequence })),
                    dw::DW_LNE_set_address => {
                        sequence.origins.push(start..program.offset_from(all));
                        (row.offset, row.origin) = (0, sequence.origins.len());
                    }
                    SET_CONTEXT => {
                        (row.context, row.context_rest) = (operands.read_uleb128()?.try_into()?, operands.slice())
                    }
                    other => match OTHERS.iter().position(|&known| known == other) {
                        Some(index) => row.others[index] = as_it_stands(program),
                        None => row.once.extend(as_it_stands(program)),
                    },
                }
            }
            dw::DW_LNS_copy => is_row = true,
            dw::DW_LNS_advance_pc => advance = program.read_uleb128()?.wrapping_mul(step),
            dw::DW_LNS_advance_line => row.line = row.line.wrapping_add(program.read_sleb128()?),
            dw::DW_LNS_set_file => row.file = program.read_uleb128()?,
            dw::DW_LNS_set_column => row.column = program.read_uleb128()?,
            dw::DW_LNS_negate_stmt => row.is_negated ^= true,
            dw::DW_LNS_const_add_pc => advance = u64::from((u8::MAX - header.opcode_base()) / range) * step,
            dw::DW_LNS_fixed_advance_pc => advance = program.read_u16()?.into(),
            _ => {
                let count = header.standard_opcode_lengths().slice().get(usize::from(opcode) - 1).copied().unwrap_or(0);
                (0..count).try_for_each(|_| program.skip_leb128())?;
                row.once.extend(as_it_stands(program));
            }
        }
        row.offset = row.offset.wrapping_add(advance);
        if is_row {
            sequence.rows.push(Row { once: std::mem::take(&mut row.once), ..row.clone() });
        }
    }
    Ok(None)
}

/// Writes the rows after a `set_address`.
pub struct Writer<'a, 'o> {
    header: &'o LineProgramHeader<Reader<'a>>,
    out: &'o mut Vec<u8>,
    state: Row<'a>,
    count: usize,
}

impl<'a, 'o> Writer<'a, 'o> {
    pub fn new(header: &'o LineProgramHeader<Reader<'a>>, out: &'o mut Vec<u8>) -> Self {
        Self { header, out, state: Row::first(), count: 0 }
    }

    /// Returns its number, from 1.
    pub fn row(&mut self, row: &Row<'a>, offset: u64, context: usize) -> usize {
        let state = std::mem::replace(&mut self.state, Row { offset, context, once: Vec::new(), ..*row });
        if row.file != state.file {
            self.operation(dw::DW_LNS_set_file, Leb128::unsigned(row.file));
        }
        if row.column != state.column {
            self.operation(dw::DW_LNS_set_column, Leb128::unsigned(row.column));
        }
        self.out.extend((row.is_negated != state.is_negated).then_some(dw::DW_LNS_negate_stmt.0));
        if (context, row.context_rest) != (state.context, state.context_rest) {
            self.extended(SET_CONTEXT, &[Leb128::unsigned(context as u64).bytes(), row.context_rest].concat());
        }
        let others = row.others.iter().zip(state.others).filter(|(new, old)| **new != *old);
        self.out.extend(others.flat_map(|(new, _)| *new).chain(&row.once));

        let (header, lines) = (self.header, row.line.wrapping_sub(state.line));
        let steps = (offset - state.offset) / u64::from(header.minimum_instruction_length());
        let special =
            u8::try_from(lines.wrapping_sub(header.line_base().into())).ok().filter(|&line| line < header.line_range());
        let special = special.and_then(|line| {
            u8::try_from(steps)
                .ok()?
                .checked_mul(header.line_range())?
                .checked_add(line)?
                .checked_add(header.opcode_base())
        });
        if special.is_none() {
            self.operation(dw::DW_LNS_advance_line, Leb128::signed(lines));
            self.operation(dw::DW_LNS_advance_pc, Leb128::unsigned(steps));
        }
        self.out.push(special.unwrap_or(dw::DW_LNS_copy.0));
        self.count += 1;
        self.count
    }

    pub fn end(mut self, offset: u64) {
        let steps = offset.saturating_sub(self.state.offset) / u64::from(self.header.minimum_instruction_length());
        self.operation(dw::DW_LNS_advance_pc, Leb128::unsigned(steps));
        self.extended(dw::DW_LNE_end_sequence, &[]);
    }

    fn operation(&mut self, opcode: DwLns, operand: Leb128) {
        self.out.extend([opcode.0].iter().chain(operand.bytes()));
    }

    fn extended(&mut self, opcode: DwLne, operands: &[u8]) {
        self.operation(DwLns(0), Leb128::unsigned(operands.len() as u64 + 1));
        self.out.extend([opcode.0].iter().chain(operands));
    }
}
