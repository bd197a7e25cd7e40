//! The constants that moves load.

use cudump_sass::{Access, Instruction, OperandKind, Operation, Register, Slot, Value};

use crate::{Code, ConstantOperand};

/// How far from a move its reader and the move of its other half are looked for.
const REACH: usize = 48;

pub struct Immediate {
    pub register: Register,
    pub bits: u32,
    /// Whether the instruction shows the bits as two halves, which they are not meant as.
    pub is_disguised: bool,
}

impl Immediate {
    pub fn of(instruction: &Instruction, slot: &Slot) -> Option<Self> {
        let operation = instruction.operation();
        let is_arithmetic = matches!(operation, Operation::IMAD | Operation::HFMA2);
        if !is_arithmetic && !matches!(operation, Operation::MOV | Operation::UMOV | Operation::MOV32I | Operation::MVI)
        {
            return None;
        }
        let mut writes = instruction.writes();
        let register = writes.next().filter(|access| access.count == 1 && writes.next().is_none())?.first;
        let is_source = |operand: &cudump_sass::Operand| operand.is_shown();
        let mut sources = instruction.operands().filter(is_source).skip(1);
        // Compilers spread moves over the units, as 0 * 0 + constant.
        let is_zero = |operand: cudump_sass::Operand| matches!(operand.values().next(), Some(Value::Register(zero)) if zero.is_constant);
        if is_arithmetic && !sources.by_ref().take(2).all(is_zero) {
            return None;
        }
        let source = sources.next().filter(|operand| operand.kind() == OperandKind::Immediate)?;
        let is_plain = instruction.modifiers().all(|name| matches!(name, "MOV" | "U32" | "MMA"));
        let bits = match source.values().next().filter(|_| is_plain)? {
            Value::Integer(value) => value as u32,
            Value::Float(_) if slot.size == 16 => (slot.word >> 32) as u32,
            _ => return None,
        };
        Some(Self { register, bits, is_disguised: operation == Operation::HFMA2 })
    }
}

impl Code<'_> {
    /// The constant that the register's first reader indexes with it, going by the order of the code.
    pub fn constant_indexed_by(&self, position: usize, register: Register) -> Option<ConstantOperand> {
        let holds = |access: &Access| access.registers().any(|held| held == register);
        for (_, instruction) in self.decoded(position + 1..self.slots.len().min(position + REACH)) {
            if instruction.reads().any(|access| holds(&access)) {
                let is_indexed =
                    |operand: &cudump_sass::Operand| operand.values().any(|value| value == Value::Register(register));
                return instruction.operands().filter(is_indexed).find_map(|operand| ConstantOperand::of(&operand));
            }
            if instruction.writes().any(|access| holds(&access)) {
                break;
            }
        }
        None
    }

    pub(super) fn immediate_in(&self, register: Register, position: usize) -> Option<Immediate> {
        let writes = |instruction: &Instruction| {
            instruction.writes().any(|access| access.registers().any(|written| written == register))
        };
        let (at, writer) = self
            .decoded(position.saturating_sub(REACH)..position)
            .rev()
            .find(|(_, instruction)| writes(instruction))?;
        Immediate::of(&writer, &self.slots.at(at)).filter(|_| writer.guard().is_none())
    }
}
