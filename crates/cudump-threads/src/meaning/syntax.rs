//! `catalog/meanings.txt` as it is parsed.

use std::ops::RangeInclusive;

use cudump_sass::Operation;

use super::primitive::Primitive;
use super::variable::Variable;

#[derive(Default)]
pub struct Meanings {
    pub definitions: Vec<Definition>,
    pub forms: Vec<Form>,
}

pub struct Definition {
    pub name: &'static str,
    pub parameters: usize,
    pub body: Expression,
    pub tested: Tested,
}

pub struct Form {
    pub operations: Vec<Operation>,
    pub architectures: RangeInclusive<u32>,
    pub operands: usize,
    pub statements: Vec<(Target, Expression)>,
    pub tested: Tested,
}

/// An instruction with any other modifier or suffix has no known meaning.
#[derive(Default, Clone)]
pub struct Tested {
    pub modifiers: Vec<&'static str>,
    pub suffixes: Vec<&'static str>,
}

pub enum Target {
    /// The next name.
    Let,
    Operand(usize),
    High(usize),
    Flag(Variable),
}

/// Names are indices among the operands or parameters, and then the `let`s.
pub enum Expression {
    Number(u32),
    Truth(bool),
    Unknown,
    Lane,
    Name(usize),
    High(usize),
    Flag(Variable),
    /// Whether the instruction has these, one after the other.
    Modifiers(Vec<&'static str>),
    Suffix(usize, &'static str),
    Not(Box<Self>),
    Call(Function, Vec<Self>),
}

#[derive(Clone, Copy)]
pub enum Function {
    Primitive(Primitive),
    Defined(usize),
    Choose,
    Table,
    Shuffle,
    Ballot,
    Any,
}
