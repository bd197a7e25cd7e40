use std::fmt;

use crate::Instruction;
use crate::tables::{FORMS, Form, INSTRUCTION_SETS, OPCODE};

/// The instructions of one GPU architecture.
pub struct InstructionSet {
    sm: u32,
    /// Where each opcode's forms start among `candidates`.
    starts: &'static [u16],
    candidates: &'static [u16],
}

/// A word that no form describes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownWord;

impl InstructionSet {
    pub(crate) const fn new(sm: u32, starts: &'static [u16], candidates: &'static [u16]) -> Self {
        Self { sm, starts, candidates }
    }

    /// The instruction set of `sm_<number>` and of its `a` and `f` targets, if there is a description of it.
    pub fn for_sm(number: u32) -> Option<&'static Self> {
        INSTRUCTION_SETS.iter().find(|set| set.sm == number)
    }

    /// Decodes the word that stands at `address`. The word's least significant byte is the first in memory.
    #[inline]
    pub fn decode(&'static self, word: u128, address: u64) -> Result<Instruction, UnknownWord> {
        let opcode = OPCODE.get(word) as usize;
        let candidates = &self.candidates[self.starts[opcode].into()..self.starts[opcode + 1].into()];
        let fits = |form: &&Form| form.pattern.matches(word) && !form.exceptions.any_pattern_matches(word);
        let form = candidates.iter().map(|&index| &FORMS[usize::from(index)]).find(fits).ok_or(UnknownWord)?;
        Ok(Instruction { form, word, address })
    }
}

impl fmt::Debug for InstructionSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "InstructionSet(sm_{})", self.sm)
    }
}

impl fmt::Display for UnknownWord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the word is no known instruction")
    }
}

impl std::error::Error for UnknownWord {}
