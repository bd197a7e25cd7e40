//! Decodes and prints NVIDIA GPU machine code (SASS).

/// Room for the text of any instruction, and for the slack that the printer's wide copies need.
pub const TEXT_CAPACITY: usize = 320;

/// The instructions of one GPU architecture.
#[derive(Debug)]
pub struct InstructionSet(());

/// A word that no form describes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownWord;

/// A decoded instruction.
#[derive(Debug, Clone, Copy)]
pub struct Instruction(());

impl InstructionSet {
    /// The instruction set of `sm_<number>`, if there is a description of it.
    pub fn for_sm(number: u32) -> Option<&'static Self> {
        (number >= 75).then_some(&Self(()))
    }

    /// Decodes the word that stands at `address`.
    pub fn decode(&'static self, _word: u128, _address: u64) -> Result<Instruction, UnknownWord> {
        Err(UnknownWord)
    }
}

impl Instruction {
    /// The guard as a listing shows it (`@!P0`), or nothing for an instruction that always runs.
    pub fn guard_text(&self) -> &'static str {
        ""
    }

    /// Writes everything after the guard, with the closing `;`, and returns its length.
    /// Bytes beyond that length may be overwritten.
    pub fn write_operation(&self, _text: &mut [u8; TEXT_CAPACITY]) -> usize {
        0
    }
}
