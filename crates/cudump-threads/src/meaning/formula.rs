//! The meaning of one instruction, with its operands and modifiers filled in.

use super::primitive::Primitive;
use super::variable::Variable;

/// All reads come before all writes.
#[derive(Debug, Clone, Default)]
pub struct Formula {
    /// Each refers to earlier ones, by index.
    pub nodes: Vec<Node>,
    /// What the instruction writes besides is not known.
    pub results: Vec<(Variable, usize)>,
}

/// A word or a truth.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Node {
    Number(u32),
    Truth(bool),
    Read(Variable),
    Constant {
        bank: u8,
        offset: u32,
    },
    /// The number that the linker or the driver puts into the instruction.
    Relocated,
    Lane,
    Apply(Primitive, [usize; 3]),
    /// A truth, then what it is if that holds, and if not.
    Choose([usize; 3]),
    /// A word, and the lane that it is taken from.
    Shuffle([usize; 2]),
    Ballot(usize),
    Any(usize),
}

impl Node {
    pub(super) fn operands_mut(&mut self) -> &mut [usize] {
        match self {
            Self::Apply(_, operands) | Self::Choose(operands) => operands,
            Self::Shuffle(operands) => operands,
            Self::Ballot(operand) | Self::Any(operand) => std::slice::from_mut(operand),
            _ => &mut [],
        }
    }
}
