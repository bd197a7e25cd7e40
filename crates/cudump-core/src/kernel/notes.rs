//! Says what an instruction's numbers stand for.

use cudump_analysis::{
    Code, Constant, ConstantOperand, FloatUse, Immediate, Jump, JumpKind, LineTable, computes_with_singles,
};
use cudump_binary::{RelocatedValue, Relocation, Symbol, ValuePart};
use cudump_sass::{Class, Flow, Instruction, Operation, Value};

use super::listing::{FunctionListing, ListedLine, Moving};
use super::unit::{Function, Unit};
use crate::names;
use crate::renaming::last_number;
use crate::wording::{cut, list};

/// A longer type hides more than it tells.
const LONGEST_TYPE: usize = 32;
const LONGEST_STRING: usize = 48;

pub struct Notes<'a, 'c> {
    unit: &'a Unit<'c>,
    section: usize,
    /// Those of the parameters, where the name has them.
    types: Vec<&'a str>,
    are_spills_estimated: bool,
}

impl<'a, 'c> Notes<'a, 'c> {
    pub fn new(unit: &'a Unit<'c>, function: &'a Function, are_spills_estimated: bool) -> Self {
        let count = unit.catalog.sections[function.section].launch.parameters.len();
        let types = Some(parameter_types(&function.name.demangled)).filter(|types| types.len() == count);
        Self { unit, section: function.section, types: types.unwrap_or_default(), are_spills_estimated }
    }

    pub fn add_to(&self, listing: &mut FunctionListing<'_>) {
        let FunctionListing { code, lines, .. } = listing;
        for (position, instruction) in code.decoded(0..lines.len()) {
            let is_indirect = code.jump_at(position).is_some() && code.reference_at(position).is_none();
            if is_indirect && !lines[position].places.is_empty() {
                let labels = lines[position].places.iter().filter_map(|&place| lines[place].label.as_deref());
                let note = format!("to {}", list(labels));
                lines[position].add_note(note);
            }
            let count = lines.len();
            let line = &mut lines[position];
            let facts = &self.unit.catalog.sections[self.section];
            let relocations = facts.relocations_in(line.address..code.end_of(position));
            if let Some(relocation) = relocations.iter().find(|relocation| relocation.symbol != 0) {
                self.relocation(relocation, &instruction, code, line);
            } else if matches!(instruction.operation(), Operation::BRX | Operation::BRXU) {
                // Its offset undoes its own address.
                if let Some(offset) = last_number(&instruction.tokens().collect::<Vec<_>>()) {
                    line.moves(Moving::Token(offset), "");
                }
            } else if instruction.constants().next().is_some() {
                self.constants(&instruction, line);
            } else if let Some(immediate) = Immediate::of(&instruction, &code.slots.at(position)) {
                if self.address_slot(&immediate, code, position, line).is_none() {
                    describe_immediate(&immediate, code, position, line);
                }
            } else if let Some(value) = wide_immediate(&instruction, code, position) {
                line.add_note(format_args!("f64 {value:?}"));
            }
            line.places.retain(|&place| place < count);
            self.spill(line);
        }
    }

    fn spill(&self, line: &mut ListedLine) {
        let Some(spill) = line.spill else { return };
        let doubt = if self.are_spills_estimated { "likely " } else { "" };
        let place = self.unit.places(LineTable::Source, self.section, line.address).next();
        let place = place.map(|row| format!(" at {}", self.unit.describe_place(row))).unwrap_or_default();
        let way = match (spill.is_store, spill.is_shared) {
            (true, false) => "store",
            (false, false) => "load",
            (true, true) => "store to shared memory",
            (false, true) => "load from shared memory",
        };
        line.add_note(format_args!("{doubt}spill {way}{place}"));
    }

    fn relocation(&self, relocation: &Relocation, instruction: &Instruction, code: &Code<'_>, line: &mut ListedLine) {
        let Some(symbol) = self.unit.catalog.symbols.get(relocation.symbol as usize) else { return };
        let (effect, addend) = (relocation.kind.effect(), relocation.addend.unwrap_or(0));
        let half = match effect.map(|effect| effect.part) {
            Some(ValuePart::Low32) => "low half of ",
            Some(ValuePart::High32) => "high half of ",
            _ => "",
        };
        let value = effect.map_or(RelocatedValue::Unknown, |effect| effect.value);
        let own_place =
            code.at(symbol.value.wrapping_add(addend as u64)).filter(|_| symbol.section() == Some(self.section));
        let (name, lasting) = self.spelled(symbol, addend as u64);
        match own_place.filter(|&place| place > 0) {
            _ if matches!(value, RelocatedValue::YieldOpcode | RelocatedValue::YieldPredicate) => {}
            Some(place) if instruction.flow() == Flow::Next => {
                line.places = vec![place];
                line.add_note(format_args!("{half}address {:04x}", code.slots.at(place).address));
            }
            _ if instruction.flow() != Flow::Next => line.name_target(&name, &lasting),
            _ => {
                line.add_note(format_args!(
                    "{half}{}{name}",
                    if value == RelocatedValue::ConstantPlace { "" } else { "&" }
                ));
                line.moves(line.portable.as_ref().map_or(Moving::Nothing, |portable| portable.moving), lasting);
            }
        }
    }

    fn constants(&self, instruction: &Instruction, line: &mut ListedLine) {
        for (index, operand) in instruction.constants() {
            let Some(place) = ConstantOperand::of(&operand) else { continue };
            let Some(constant) = self.unit.banks().find(self.section, place) else { continue };
            let is_wide =
                instruction.class() == Class::Fp64 || instruction.modifiers().any(|name| matches!(name, "64" | "F64"));
            let (note, lasting) = match constant {
                Constant::Driver(name) => (name.to_owned(), None),
                Constant::Parameter { number, offset, size } => (self.parameter(number, offset, size), None),
                Constant::Variable(symbol, offset) => {
                    let (name, lasting) = self.spelled(symbol, offset);
                    (name, Some(lasting))
                }
                Constant::Address { symbol, is_high_half } => {
                    let ((name, lasting), half) =
                        (self.spelled(symbol, 0), if is_high_half { "high half of " } else { "" });
                    (format!("{half}&{name}"), Some(format!("{half}&{lasting}")))
                }
                Constant::Literal(bytes) => {
                    let Some(value) = literal(bytes, instruction, is_wide) else { continue };
                    (value.clone(), Some(value))
                }
            };
            line.add_note(format_args!("{}{note}", if place.is_indexed { "indexed from " } else { "" }));
            // The place in its bank moves with the other constants.
            if let Some(lasting) = lasting {
                line.moves(Moving::Constant { operand: index }, lasting);
            }
        }
    }

    fn parameter(&self, number: u32, offset: u32, size: u32) -> String {
        let kind = self.types.get(number as usize).filter(|name| name.len() <= LONGEST_TYPE);
        let kind = kind.map(|name| format!(" ({name})")).unwrap_or_default();
        match (offset, size) {
            (0, _) => format!("param {number}{kind}"),
            (4, 8) => format!("param {number}{kind}, high half"),
            _ => format!("param {number}{kind} + {offset}"),
        }
    }

    /// A move that only picks a place in the table of addresses, which shifts when other code needs one.
    fn address_slot(
        &self,
        immediate: &Immediate,
        code: &Code<'_>,
        position: usize,
        line: &mut ListedLine,
    ) -> Option<()> {
        let offset = Some(u64::from(immediate.bits)).filter(|offset| offset % 8 == 0 && *offset < 1 << 16)?;
        let indexed = code.constant_indexed_by(position, immediate.register)?;
        let place = ConstantOperand { offset: indexed.offset + offset, is_indexed: false, ..indexed };
        let Constant::Address { symbol, .. } = self.unit.banks().find(self.section, place)? else { return None };
        let (name, lasting) = self.spelled(symbol, 0);
        line.add_note(format_args!("place of &{name}"));
        line.moves(Moving::AllButDestination(immediate.register), format!("place of {lasting}"));
        Some(())
    }

    /// A symbol with an offset, for people and in a form that a rebuild does not change.
    fn spelled(&self, symbol: &Symbol<'_>, offset: u64) -> (String, String) {
        let name = String::from_utf8_lossy(symbol.name());
        if let Some(text) = self.unit.string_of(symbol) {
            // That of an `assert` is the path of its source, and so tells where it was built.
            let text = String::from_utf8_lossy(text);
            let is_source = [".cu", ".cuh", ".h", ".hpp", ".cpp", ".inl"].iter().any(|end| text.ends_with(end));
            let lasting = text.rsplit(|c| is_source && matches!(c, '/' | '\\')).next().unwrap_or_default();
            return (cut(&format!("{text:?}"), LONGEST_STRING), format!("{lasting:?}+{offset}"));
        }
        let offset = match offset as i64 {
            0 => String::new(),
            offset => format!(" {} {}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs()),
        };
        (format!("{}{offset}", names::demangle_briefly(&name)), format!("{}{offset}", names::without_hashes(&name)))
    }
}

/// From sm_120 on, one move can load a pair.
fn wide_immediate(instruction: &Instruction, code: &Code<'_>, position: usize) -> Option<f64> {
    let is_wide_move =
        matches!(instruction.operation(), Operation::MOV | Operation::UMOV) && instruction.modifiers().eq(["64"]);
    let values = is_wide_move.then(|| instruction.operands().flat_map(|operand| operand.values()))?;
    let bits =
        values.filter_map(|value| if let Value::Integer(bits) = value { Some(bits as u64) } else { None }).next()?;
    let usage = code.float_use(position, instruction.writes().next()?.first)?;
    matches!(usage, FloatUse::LowHalf).then(|| f64::from_bits(bits))
}

fn literal(bytes: &[u8], instruction: &Instruction, is_wide: bool) -> Option<String> {
    let (word, pair) =
        (u32::from_le_bytes(*bytes.first_chunk()?), || bytes.first_chunk().map(|&pair| u64::from_le_bytes(pair)));
    Some(match (instruction.class(), is_wide) {
        (Class::Fp64, _) => format!("f64 {:?}", f64::from_bits(pair()?)),
        (_, false) if computes_with_singles(instruction) => format!("f32 {:?}", f32::from_bits(word)),
        (_, true) => format!("{:#x}", pair()?),
        (_, false) => format!("{word:#x}"),
    })
}

fn describe_immediate(immediate: &Immediate, code: &Code<'_>, position: usize, line: &mut ListedLine) {
    let Immediate { register, bits, is_disguised } = *immediate;
    // The caller loads it before the call, or a subroutine with one caller before its return.
    let next = code.jumps.get(code.jumps.partition_point(|jump| jump.position < position));
    let call = code.at(bits.into()).and_then(|after| code.jump_at(after.checked_sub(1)?));
    let leads_there =
        |call: &&Jump| next.is_some_and(|next| next.position == call.position || next.kind == JumpKind::Return);
    if let Some(call) =
        call.filter(|call| call.kind == JumpKind::Call && code.set.word_size() == 16).filter(leads_there)
    {
        line.places = vec![call.position + 1];
        line.moves(Moving::AllButDestination(register), "return address");
        return line.add_note("return address");
    }
    // Bits that merely look like a float are often a descriptor or a mask, so a reader must take them for one.
    let number = match (bits >> 23 != 0).then(|| code.float_use(position, register)).flatten() {
        Some(FloatUse::Single) => Some(format!("f32 {:?}", f32::from_bits(bits))),
        Some(FloatUse::HighHalf(Some(low))) => {
            let value = f64::from_bits(u64::from(bits) << 32 | u64::from(low.bits));
            Some(format!("f64 {value:?} with {}", low.register))
        }
        _ => None,
    };
    let readings: Vec<_> = is_disguised.then(|| format!("{bits:#x}")).into_iter().chain(number).collect();
    if !readings.is_empty() {
        line.add_note(readings.join(", "));
    }
}

/// What stands between the last pair of parentheses, split at its own commas.
fn parameter_types(demangled: &str) -> Vec<&str> {
    let Some(text) = demangled.strip_suffix(')') else { return Vec::new() };
    let (mut types, mut depth, mut end) = (Vec::new(), 0, text.len());
    for (index, character) in text.char_indices().rev() {
        match character {
            ')' | '>' | '}' => depth += 1,
            '(' | ',' if depth == 0 => {
                types.insert(0, text[index + 1..std::mem::replace(&mut end, index)].trim());
                if character == '(' {
                    break;
                }
            }
            '(' | '<' | '{' => depth -= 1,
            _ => {}
        }
    }
    types
}

#[cfg(test)]
#[test]
fn types_are_split_at_the_outer_commas() {
    let name = "void (anonymous namespace)::k<1, 2>(float const*, pair<int, int>, void (*)(int, int))";
    assert_eq!(parameter_types(name), ["float const*", "pair<int, int>", "void (*)(int, int)"]);
    assert_eq!(parameter_types("saxpy"), [""; 0]);
}
