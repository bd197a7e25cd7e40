//! The registers and barriers that some code needs.

use cudump_sass::{Instruction, OperandKind, Operation, RegisterFile, Value};

/// From Volta on, the compiler gives a thread this many more than its code names.
const HIDDEN_REGISTERS: u32 = 2;
const ALL_BARRIERS: u32 = 16;

#[derive(Default)]
pub struct Needs {
    pub registers: u32,
    /// The position of the first instruction that names the last register.
    pub last_register_at: usize,
    pub barriers: u32,
    /// The most that a warp asks for, where warps trade registers.
    pub reallocated: Option<u32>,
}

impl Needs {
    pub fn of(instructions: impl Iterator<Item = (usize, Instruction)>) -> Self {
        let mut needs = Self::default();
        for (position, instruction) in instructions {
            let hidden = if instruction.set().sm() >= 70 { HIDDEN_REGISTERS } else { 0 };
            let general = instruction
                .reads()
                .chain(instruction.writes())
                .filter(|access| access.first.file == RegisterFile::General);
            let registers =
                general.map(|access| u32::from(access.first.number) + u32::from(access.count) + hidden).max();
            if registers > Some(needs.registers) {
                (needs.registers, needs.last_register_at) = (registers.unwrap_or(0), position);
            }
            match instruction.operation() {
                Operation::BAR => needs.barriers = needs.barriers.max(barriers(&instruction)),
                Operation::USETMAXREG => needs.reallocated = needs.reallocated.max(first_number(&instruction)),
                _ => {}
            }
        }
        needs
    }
}

fn first_number(instruction: &Instruction) -> Option<u32> {
    let immediate = instruction.operands().find(|operand| operand.kind() == OperandKind::Immediate)?;
    immediate.values().find_map(|value| if let Value::Integer(number) = value { number.try_into().ok() } else { None })
}

/// 0 where a register picks the barrier, since only the text's directive can then tell.
fn barriers(bar: &Instruction) -> u32 {
    let picks = bar.operands().find(|operand| {
        let is_predicate =
            |value| matches!(value, Value::Register(register) if register.file == RegisterFile::Predicate);
        operand.role() != cudump_sass::Role::Destination && !operand.values().any(is_predicate)
    });
    match picks.and_then(|operand| operand.values().next()) {
        Some(Value::Integer(number)) => (number as u32 % ALL_BARRIERS) + 1,
        _ => 0,
    }
}
