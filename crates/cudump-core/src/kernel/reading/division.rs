//! Divisions, which the compiler turns into multiplications by a reciprocal.

use cudump_analysis::Code;
use cudump_sass::{Instruction, Operand, Operation, Register, Value};

use super::bits::integer;

/// How far the shift is looked for.
const REACH: usize = 64;
/// Nearly any number is the reciprocal of some larger one.
const LARGEST_DIVISOR: u64 = 1 << 20;

/// For the multiplication of a division by a constant.
pub fn describe(code: &Code<'_>, position: usize, instruction: &Instruction) -> Option<String> {
    let has = |name| instruction.modifiers().any(|modifier| modifier == name);
    if !matches!(instruction.operation(), Operation::IMAD | Operation::UIMAD) || !(has("HI") || has("WIDE")) {
        return None;
    }
    let operands = Vec::from_iter(instruction.operands().filter(|operand| operand.is_shown()));
    let place = operands.iter().position(|operand| integer(operand).is_some()).filter(|&place| place >= 2)?;
    let (reciprocal, dividend) = (u64::from(integer(&operands[place])?), register(&operands[place - 1])?);
    let result = instruction.writes().next()?.registers().last()?;
    let shift = final_shift(code, position, result);
    if let Some(divisor) = shift.and_then(|shift| divisor(reciprocal, shift)) {
        return Some(format!("{dividend} / {divisor}, by its reciprocal"));
    }
    // Without the shift, a power of 2 is left open. An unsigned reciprocal may have a 33rd bit, which is added later.
    let reciprocals = [Some(reciprocal), has("U32").then_some(reciprocal | 1 << 32)].into_iter().flatten();
    let odd = reciprocals.flat_map(|reciprocal| (0..16).filter_map(move |shift| divisor(reciprocal, shift))).next()?;
    Some(format!("{dividend} times the reciprocal of {odd}, for a division"))
}

/// Whether it starts the division of integers by a variable, which converts the divisor with rounding up.
pub fn divides_by_reciprocal(instruction: &Instruction) -> bool {
    matches!(instruction.operation(), Operation::I2F | Operation::UI2F)
        && instruction.modifiers().any(|modifier| modifier == "RP")
}

/// The number whose reciprocal, scaled by 2 to the power of 32 + `shift` and rounded up, this is.
fn divisor(reciprocal: u64, shift: u32) -> Option<u64> {
    let scale = 1_u64 << (32 + shift);
    let divisor = scale.checked_next_multiple_of(reciprocal)? / reciprocal;
    let is_exact = scale.div_ceil(divisor) == reciprocal && reciprocal >> 24 != 0;
    Some(divisor).filter(|divisor| is_exact && !divisor.is_power_of_two() && *divisor < LARGEST_DIVISOR)
}

/// By how much the first reader shifts the upper word of the product to the right, if it does just that.
fn final_shift(code: &Code<'_>, position: usize, product: Register) -> Option<u32> {
    let holds = |access: cudump_sass::Access| access.registers().any(|register| register == product);
    let later = code.decoded(position + 1..code.slots.len().min(position + REACH)).map(|(_, instruction)| instruction);
    let mut readers = later.filter(|instruction| instruction.reads().chain(instruction.writes()).any(holds));
    let has = |instruction: &Instruction, name| instruction.modifiers().any(|modifier| modifier == name);
    let amount = |instruction: &Instruction| instruction.operands().find_map(|operand| integer(&operand));
    // A signed division also takes the sign, with a shift by 31.
    let reader = readers.find(|reader| !(has(reader, "R") && amount(reader) == Some(31)))?;
    match reader.operation() {
        _ if !reader.reads().any(holds) => None,
        Operation::SHF | Operation::USHF if has(&reader, "R") && has(&reader, "HI") => amount(&reader),
        Operation::LEA | Operation::ULEA if has(&reader, "SX32") => 32_u32.checked_sub(amount(&reader)?),
        Operation::LEA | Operation::ULEA if has(&reader, "HI") && amount(&reader) == Some(1) => Some(0),
        _ => None,
    }
    .filter(|&shift| shift < 31)
}

fn register(operand: &Operand) -> Option<Register> {
    if let Some(Value::Register(register)) = operand.values().next() { Some(register) } else { None }
}
