use std::fmt;

use crate::tables::{DETAILS, Details, Form, OPERANDS, Part, Parts};
use crate::{InstructionSet, Operand, Operation, Register};

const TRUE_PREDICATE: u8 = 7;

/// A decoded instruction. Its parts are read from the word when asked for, and [`Display`](fmt::Display) gives
/// its text in the [`Syntax`](crate::Syntax) of its instruction set.
#[derive(Clone, Copy)]
pub struct Instruction {
    pub(crate) set: &'static InstructionSet,
    pub(crate) form: &'static Form,
    pub(crate) word: u128,
    pub(crate) address: u64,
}

/// The condition under which an instruction runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Guard {
    /// The predicate that is tested. On Tesla it is a condition register, and the text says for what.
    pub predicate: Register,
    /// Whether it must be false.
    pub negated: bool,
}

impl Instruction {
    /// What it does, whatever its modifiers and operands.
    #[inline]
    pub fn operation(&self) -> Operation {
        self.details().operation
    }

    /// The name of its operation, such as `LDG`.
    pub fn mnemonic(&self) -> &'static str {
        self.operation().mnemonic()
    }

    /// Where it stands.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Its bits, as [`InstructionSet::decode`] takes them.
    pub fn word(&self) -> u128 {
        self.word
    }

    /// The modifiers in a listing's order and without their dots, such as `E` and `128`.
    pub fn modifiers(&self) -> impl Iterator<Item = &'static str> + use<> {
        let text = |part| if let Part::Text(spelling) = part { spelling.as_str() } else { "" };
        Parts::shown(self.details().modifiers, self.word)
            .map(text)
            .filter(|text| !text.is_empty())
            .flat_map(|text| text.split(['.']))
            .filter(|name| !name.is_empty())
    }

    /// The guard, or nothing for an instruction that always runs.
    #[inline]
    pub fn guard(&self) -> Option<Guard> {
        let bits = self.set.guard.get(self.word) as u8;
        let (number, negated) = (bits & 7, bits > 7);
        let predicate = Register { file: self.details().guard_file?, number, is_constant: number == TRUE_PREDICATE };
        let is_tested = (negated || !predicate.is_constant) && !self.set.unguarded.matches(self.word);
        is_tested.then_some(Guard { predicate, negated })
    }

    /// The instruction set that it is of.
    pub fn set(&self) -> &'static InstructionSet {
        self.set
    }

    /// The bytes that it takes.
    pub fn size(&self) -> usize {
        self.set.size_of(self.word)
    }

    /// The operands in a listing's order, with those that it leaves out because they have their default value.
    pub fn operands(&self) -> impl ExactSizeIterator<Item = Operand> + use<> {
        let (word, next, details) = (self.word, self.next_address(), self.details());
        let operands = details.operands.of(&OPERANDS).iter().enumerate();
        operands.map(move |(index, &steps)| Operand { steps, word, next, details, is_first: index == 0 })
    }

    /// A mask of the bits that neither the text nor the [schedule](Self::schedule) is sure to tell: unused ones,
    /// hidden operands, values that share a spelling, and the payload of a NaN.
    #[doc(hidden)]
    pub fn unprinted_mask(&self) -> u128 {
        let payloads = self.operands().fold(0, |mask, operand| mask | operand.nan_bits());
        let fields = [self.set.stall, self.set.no_yield, self.set.write_barrier, self.set.read_barrier, self.set.wait];
        let scheduled = if self.set.stalling.matches(self.word) { &fields[..] } else { &fields[1..] };
        let shown = self.operands().fold(self.details().settled, |mask, operand| mask | operand.shown_bits());
        !scheduled.iter().fold(shown | self.set.reuse.mask(), |mask, field| mask | field.mask()) | payloads
    }

    /// The word's bits under [`unprinted_mask`](Self::unprinted_mask).
    #[doc(hidden)]
    pub fn unprinted_bits(&self) -> u128 {
        self.word & self.unprinted_mask()
    }

    /// Whether the same word may read otherwise at another address.
    #[inline]
    #[doc(hidden)]
    pub fn depends_on_address(&self) -> bool {
        self.form.is_relative
    }

    #[inline]
    pub(crate) fn details(&self) -> &'static Details {
        &DETAILS[usize::from(self.form.details)]
    }

    #[inline]
    pub(crate) fn next_address(&self) -> u64 {
        self.address.wrapping_add(self.set.word_size.into())
    }
}

impl fmt::Debug for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Instruction({:#034x} at {:#x}: {self})", self.word, self.address)
    }
}
