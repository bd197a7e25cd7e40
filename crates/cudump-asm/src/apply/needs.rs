//! The registers, barriers and features that some code needs.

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
    pub reads_block_z: bool,
    /// Whether it lets the next grid start before it ends.
    pub exits_early: bool,
}

impl Needs {
    pub fn of(instructions: impl Iterator<Item = (usize, Instruction)>) -> Self {
        let mut needs = Self::default();
        for (position, instruction) in instructions {
            let registers = registers_for(&instruction);
            if registers > needs.registers {
                (needs.registers, needs.last_register_at) = (registers, position);
            }
            match instruction.operation() {
                Operation::BAR => needs.barriers = needs.barriers.max(barriers(&instruction)),
                Operation::USETMAXREG => needs.reallocated = needs.reallocated.max(first_number(&instruction)),
                Operation::PREEXIT => needs.exits_early = true,
                Operation::S2R | Operation::S2UR | Operation::CS2R => {
                    needs.reads_block_z |= instruction.tokens().any(|token| token.text() == "SR_CTAID.Z")
                }
                _ => {}
            }
        }
        needs
    }
}

/// How many a thread needs to run it.
pub fn registers_for(instruction: &Instruction) -> u32 {
    let hidden = if instruction.set().sm() >= 70 { HIDDEN_REGISTERS } else { 0 };
    let accesses = instruction.reads().chain(instruction.writes());
    let general = accesses.filter(|access| access.first.file == RegisterFile::General);
    let ends = general.map(|access| u32::from(access.first.number) + u32::from(access.count));
    ends.max().map_or(0, |end| end + hidden)
}

pub fn first_number(instruction: &Instruction) -> Option<u32> {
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
