//! How machine code divides into words, also for an architecture that has no description.

use cudump_sass::{InstructionSet, Syntax};

/// Before this, some instructions take 4 bytes.
const FERMI: u32 = 20;
/// From here on, instructions take 16 bytes.
const VOLTA: u32 = 70;

/// Consecutive words, such as a function. Bytes after the last whole word are left out.
#[derive(Debug, Clone, Copy)]
pub struct Block<'a> {
    pub address: u64,
    pub code: &'a [u8],
}

#[derive(Debug, Clone, Copy)]
pub struct Decoder {
    pub set: Option<&'static InstructionSet>,
    pub syntax: Syntax,
    /// The bytes of a word, and of the shortest one.
    pub word_size: usize,
    pub(super) least_size: usize,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Word {
    pub address: u64,
    pub bits: u128,
    pub size: u8,
    pub is_control: bool,
}

impl Decoder {
    pub fn for_sm(number: u32) -> Self {
        let set = InstructionSet::for_sm(number);
        let word_size = set.map_or(if number < VOLTA { 8 } else { 16 }, InstructionSet::word_size);
        let least_size = if number < FERMI && set.is_some() { 4 } else { word_size };
        Self { set, syntax: Syntax::Nvidia, word_size, least_size }
    }

    /// Changes nothing for an architecture that lacks the syntax.
    pub fn in_syntax(self, syntax: Syntax) -> Self {
        self.set.and_then(|set| set.in_syntax(syntax)).map_or(self, |set| Self { set: Some(set), syntax, ..self })
    }

    /// Whether a listing would not be in the syntax that was asked for. That of 4.0 asks nothing of later GPUs.
    pub fn lacks(self, syntax: Syntax) -> bool {
        syntax == Syntax::Nouveau && self.syntax != syntax
    }

    /// How many bytes there are after the last whole word.
    pub fn leftover(self, code: &[u8]) -> usize {
        let rest = &code[code.len() - code.len() % self.word_size..];
        let short_words = self.set.iter().flat_map(|set| set.slots(rest, 0));
        short_words.fold(rest.len(), |left, slot| left - usize::from(slot.size))
    }

    #[inline(always)]
    pub(super) fn each_word(self, block: Block<'_>, mut visit: impl FnMut(Word)) {
        // Most code is of this kind, and gets a loop in which the rest of a word is constant.
        if self.word_size == 16 {
            for (&bytes, index) in block.code.as_chunks().0.iter().zip(0..) {
                let (address, bits) = (block.address.wrapping_add(16 * index), u128::from_le_bytes(bytes));
                visit(Word { address, bits, size: 16, is_control: false });
            }
            return;
        }
        let mut slots = self.set.map(|set| set.slots(block.code, block.address));
        let mut raw = (block.address..).step_by(self.word_size).zip(block.code.chunks_exact(self.word_size));
        let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte));
        while let Some((address, bits, size, is_control)) = match &mut slots {
            Some(slots) => slots.next().map(|slot| (slot.address, slot.word, slot.size, slot.is_control)),
            None => raw.next().map(|(address, bytes)| (address, bits(bytes), bytes.len() as u8, false)),
        } {
            visit(Word { address, bits, size, is_control });
        }
    }
}

impl Word {
    /// Its own bits, without its share of a control word.
    pub fn in_memory(self) -> u128 {
        self.bits & u128::MAX >> (128 - 8 * u32::from(self.size))
    }
}
