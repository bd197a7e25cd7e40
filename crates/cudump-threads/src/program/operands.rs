//! Operands that are read as they stand.

use cudump_sass::{Operand, OperandKind, Register, RegisterFile, Value};

use crate::meaning::{Node, Variable};

/// A predicate, which is `PT` if there is no variable.
#[derive(Debug, Clone, Copy)]
pub struct Test {
    pub variable: Option<Variable>,
    pub is_negated: bool,
}

impl Test {
    pub const ALWAYS: Self = Self { variable: None, is_negated: false };

    pub fn of(operand: &Operand) -> Option<Self> {
        let register = register_of(operand)?;
        matches!(register.file, RegisterFile::Predicate | RegisterFile::UniformPredicate)
            .then(|| Self { variable: Variable::of(register), is_negated: operand.is_inverted() })
    }
}

pub fn register_of(operand: &Operand) -> Option<Register> {
    match operand.values().next() {
        Some(Value::Register(register)) if operand.kind() == OperandKind::Register => Some(register),
        _ => None,
    }
}

/// One of the registers from this one on.
pub fn word_from(first: Register, index: usize) -> Option<Node> {
    let variable = Variable::in_file(first.file, usize::from(first.number) + index);
    match Variable::in_file(first.file, 0)? {
        Variable::Word(_) => Some(variable.filter(|_| !first.is_constant).map_or(Node::Number(0), Node::Read)),
        Variable::Truth(_) => None,
    }
}

/// A register, a number or a constant, without its sign.
pub fn word_of(operand: &Operand) -> Option<Node> {
    match (operand.kind(), operand.values().next()?) {
        (OperandKind::Register, Value::Register(register)) => word_from(register, 0),
        (OperandKind::Immediate, Value::Integer(number)) => Some(Node::Number(number as u32)),
        (OperandKind::Constant, _) => operand
            .address()
            .and_then(|address| Some(Node::Constant { bank: address.bank?, offset: address.offset as u32 })),
        _ => None,
    }
}
