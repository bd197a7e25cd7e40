use std::fmt;

use crate::tables::{self, Form, OPERANDS, Part, Parts, ShortField, Spelling};
use crate::{Operand, Register};

const WORD_BYTES: u64 = 16;
const TRUE_PREDICATE: u8 = 7;
const NO_BARRIER: u8 = 7;

/// A decoded instruction. Its parts are read from the word when asked for, and [`Display`](fmt::Display) gives
/// NVIDIA's text.
#[derive(Clone, Copy)]
pub struct Instruction {
    pub(crate) form: &'static Form,
    pub(crate) word: u128,
    pub(crate) address: u64,
}

/// The condition under which an instruction runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Guard {
    /// The predicate that is tested.
    pub predicate: Register,
    /// Whether it must be false.
    pub negated: bool,
}

/// What the compiler tells the warp scheduler along with an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Schedule {
    /// Cycles before the next instruction of the warp may issue.
    pub stall: u8,
    /// Whether the scheduler should prefer another warp next.
    pub yields: bool,
    /// The scoreboard that is held until the sources have been read.
    pub read_barrier: Option<u8>,
    /// The scoreboard that is held until the result has been written.
    pub write_barrier: Option<u8>,
    /// A bit for each scoreboard to wait for.
    pub wait_mask: u8,
    /// A bit for each source slot whose register stays in the operand cache.
    pub reuse_mask: u8,
}

impl Instruction {
    /// The operation without its modifiers, such as `LDG`.
    pub fn mnemonic(&self) -> &'static str {
        Spelling::at(self.form.mnemonic).as_str()
    }

    /// The modifiers in a listing's order and without their dots, such as `E` and `128`.
    pub fn modifiers(&self) -> impl Iterator<Item = &'static str> + use<> {
        let text = |part| if let Part::Text(spelling) = part { spelling.as_str() } else { "" };
        Parts::shown(self.form.modifiers, self.word).flat_map(move |part| text(part).split('.')).filter(|name| !name.is_empty())
    }

    /// The guard, or nothing for an instruction that always runs.
    pub fn guard(&self) -> Option<Guard> {
        let bits = tables::GUARD.get(self.word) as u8;
        let (number, negated) = (bits & 7, bits > 7);
        let predicate = Register { file: self.form.guard_file?, number, is_constant: number == TRUE_PREDICATE };
        (negated || !predicate.is_constant).then_some(Guard { predicate, negated })
    }

    /// The operands in a listing's order, with those that it leaves out because they have their default value.
    pub fn operands(&self) -> impl ExactSizeIterator<Item = Operand> + use<> {
        let (word, next) = (self.word, self.next_address());
        self.form.operands.of(&OPERANDS).iter().map(move |&steps| Operand { steps, word, next })
    }

    /// The scheduling fields.
    pub fn schedule(&self) -> Schedule {
        let field = |field: ShortField| field.get(self.word) as u8;
        let barrier = |bits| Some(field(bits)).filter(|&number| number != NO_BARRIER);
        Schedule {
            stall: field(tables::STALL),
            yields: field(tables::NO_YIELD) == 0,
            read_barrier: barrier(tables::READ_BARRIER),
            write_barrier: barrier(tables::WRITE_BARRIER),
            wait_mask: field(tables::WAIT),
            reuse_mask: field(tables::REUSE),
        }
    }

    /// The bits of the word that are set, yet are neither printed nor a scheduling field.
    pub fn unprinted_bits(&self) -> u128 {
        self.word & self.form.unprinted
    }

    #[inline]
    pub(crate) fn next_address(&self) -> u64 {
        self.address.wrapping_add(WORD_BYTES)
    }
}

impl fmt::Debug for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Instruction({:#034x} at {:#x}: {self})", self.word, self.address)
    }
}
