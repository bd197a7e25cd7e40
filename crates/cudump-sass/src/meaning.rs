//! What an instruction does, as far as analyses need to know.

use std::fmt;

use crate::tables::{ACCESSES, NUMBERS};
use crate::{Class, Flow, Instruction, OperandKind, Register, Value};

/// Neighbouring registers that an instruction reads or writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Access {
    /// The first of them.
    pub first: Register,
    /// How many: 2 for a pair, 4 for a quad, more for a matrix fragment.
    pub count: u8,
}

impl Instruction {
    /// The kind of work that it is.
    #[inline]
    pub fn class(&self) -> Class {
        self.details().class
    }

    /// How it changes control flow.
    #[inline]
    pub fn flow(&self) -> Flow {
        let details = self.details();
        if details.flow != Flow::Next && details.flows_when.any_pattern_matches(self.word) {
            details.flow
        } else {
            Flow::Next
        }
    }

    /// The address in the same code that it names, if that does not depend on a register.
    pub fn target(&self) -> Option<i64> {
        match self.operands().find(|operand| operand.kind() == OperandKind::Target)?.values().next() {
            Some(Value::Target(address)) => Some(address),
            _ => None,
        }
    }

    /// The registers that it reads: its guard, its sources, and those that its text does not show. `RZ` and `PT`
    /// are left out, and so is what a called function reads.
    pub fn reads(&self) -> impl Iterator<Item = Access> + use<> {
        let guard = self.guard().map(|guard| Access { first: guard.predicate, count: 1 });
        guard.filter(|guard| !guard.first.is_constant).into_iter().chain(self.accesses(false))
    }

    /// The registers that it writes if it runs. `RZ` and `PT` are left out.
    pub fn writes(&self) -> impl Iterator<Item = Access> + use<> {
        self.accesses(true)
    }

    /// What it reads or writes of more than one register.
    pub(crate) fn wide_accesses(&self) -> impl Iterator<Item = Access> + use<> {
        let word = self.word;
        self.details().accesses.of(&ACCESSES).iter().filter_map(move |access| {
            let count = Some(access.count(word)).filter(|&count| count > 1)?;
            let (first, room) = NUMBERS[access.first as usize].register(word)?;
            (room > 0).then_some(Access { first, count })
        })
    }

    fn accesses(&self, writes: bool) -> impl Iterator<Item = Access> + use<> {
        let word = self.word;
        self.details().accesses.of(&ACCESSES).iter().filter(move |access| access.writes == writes).filter_map(
            move |access| {
                let (first, room) = NUMBERS[access.first as usize].register(word)?;
                let count = access.count(word).min(room);
                (count > 0).then_some(Access { first, count })
            },
        )
    }
}

impl Access {
    /// Each of the registers.
    pub fn registers(&self) -> impl Iterator<Item = Register> + use<> {
        let first = self.first;
        (0..self.count).map(move |index| Register { number: first.number + index, ..first })
    }
}

/// `R4`, or `R4..R7`.
impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.registers().last() {
            Some(last) if self.count > 1 => write!(f, "{}..{last}", self.first),
            _ => self.first.fmt(f),
        }
    }
}
