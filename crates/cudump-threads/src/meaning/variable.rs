//! The places in which a thread keeps a value.

use std::fmt;

use cudump_analysis::RegisterSet;
use cudump_sass::{Register, RegisterFile};

const FILE_SIZE: u16 = 256;
const PREDICATES: u8 = 8;
const FIRST_FLAG: u8 = 2 * PREDICATES;
const FLAGS: [&str; 4] = ["ZERO", "SIGN", "CARRY", "CARRY2"];

/// A register, a predicate, a flag of the condition code, or a word of the stack.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Variable {
    /// The general registers, then the uniform ones, then the stack from its top down.
    Word(u16),
    /// The predicates, then the uniform ones, then the flags.
    Truth(u8),
}

impl Variable {
    pub(crate) const REGISTERS: usize = 2 * FILE_SIZE as usize;
    pub(crate) const TRUTHS: usize = FIRST_FLAG as usize + FLAGS.len();
    pub(crate) const STACK_POINTER: Self = Self::Word(1);
    pub(crate) const ZERO_FLAG: Self = Self::Truth(FIRST_FLAG);

    /// There is none for `RZ`, `PT` and the registers that hold no data.
    pub fn of(register: Register) -> Option<Self> {
        Self::in_file(register.file, register.number.into()).filter(|_| !register.is_constant)
    }

    pub(crate) fn in_file(file: RegisterFile, number: usize) -> Option<Self> {
        let (word, truth) = (u8::try_from(number).ok().map(u16::from), Some(number as u8).filter(|_| number < 8));
        match file {
            RegisterFile::General => word.map(Self::Word),
            RegisterFile::Uniform => word.map(|word| Self::Word(FILE_SIZE + word)),
            RegisterFile::Predicate => truth.map(Self::Truth),
            RegisterFile::UniformPredicate => truth.map(|truth| Self::Truth(PREDICATES + truth)),
            _ => None,
        }
    }

    pub(crate) fn flag_named(name: &str) -> Option<Self> {
        FLAGS.iter().position(|&flag| flag == name).map(|index| Self::Truth(FIRST_FLAG + index as u8))
    }

    /// In the order of their numbers.
    pub(crate) fn all_in(set: RegisterSet) -> Vec<Self> {
        use RegisterFile::{ConditionCode, General, Predicate, Uniform, UniformPredicate};
        let mut all = Vec::new();
        for file in [General, Uniform, Predicate, UniformPredicate] {
            all.extend(set.numbers(file).filter_map(|number| Self::in_file(file, number)));
        }
        if set.numbers(ConditionCode).next().is_some() {
            all.extend((FIRST_FLAG..Self::TRUTHS as u8).map(Self::Truth));
        }
        all
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Word(number @ ..FILE_SIZE) => write!(f, "R{number}"),
            Self::Word(number) if number < 2 * FILE_SIZE => write!(f, "UR{}", number - FILE_SIZE),
            Self::Word(number) => write!(f, "stack word {}", number - 2 * FILE_SIZE),
            Self::Truth(number @ ..PREDICATES) => write!(f, "P{number}"),
            Self::Truth(number @ ..FIRST_FLAG) => write!(f, "UP{}", number - PREDICATES),
            Self::Truth(_) => f.write_str("CC"),
        }
    }
}
