use std::fmt;

use crate::tables::{Bundle, CANDIDATES, FORMS, Form, INSTRUCTION_SETS, STARTS};
use crate::{Instruction, InstructionSet, Syntax};

/// Marks half of a long word that starts between two 8-byte boundaries. No form matches it.
const MISALIGNED: u128 = 1 << 64;

/// A word that no form describes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownWord;

/// Beyond all forms for an unknown word.
#[derive(Debug, Clone, Copy, Default)]
pub struct FormNumber(u16);

impl FormNumber {
    #[inline]
    #[doc(hidden)]
    pub fn is_unknown(self) -> bool {
        self.0 == u16::MAX
    }

    pub(crate) fn index(self) -> usize {
        self.0.into()
    }
}

/// One word of machine code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slot {
    /// Where it stands.
    pub address: u64,
    /// Its bits, as [`InstructionSet::decode`] takes them.
    pub word: u128,
    /// The bytes that it takes.
    pub size: u8,
    /// Whether it is no instruction, but holds the scheduling bits of the next few.
    pub is_control: bool,
}

impl Slot {
    #[inline(always)]
    #[doc(hidden)]
    pub fn wide(address: u64, bytes: [u8; 16]) -> Self {
        Self { address, word: u128::from_le_bytes(bytes), size: 16, is_control: false }
    }
}

impl InstructionSet {
    /// The instruction set of `sm_<number>` and of its `a` and `f` targets, if there is a description of it.
    pub fn for_sm(number: u32) -> Option<&'static Self> {
        INSTRUCTION_SETS.iter().find(|set| set.sm == number)
    }

    /// Those of all architectures, oldest first and in the usual syntax.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        let mut sets: Vec<_> = INSTRUCTION_SETS.iter().filter(|set| set.syntax == Syntax::Nvidia).collect();
        sets.sort_by_key(|set| set.sm);
        sets.into_iter()
    }

    /// The number in `sm_90`.
    pub fn sm(&self) -> u32 {
        self.sm
    }

    /// The same instructions as they print in another syntax, if the architecture has it.
    pub fn in_syntax(&self, syntax: Syntax) -> Option<&'static Self> {
        INSTRUCTION_SETS.iter().find(|set| set.sm == self.sm && set.syntax == syntax)
    }

    /// Whether the compiler schedules the instructions, as it does from sm_30 on.
    pub fn is_scheduled(&self) -> bool {
        self.bundle.is_some() || self.word_size == 16
    }

    /// The bytes that an instruction takes: 8, or 16 from sm_70 on. Tesla also has words of 4.
    #[inline]
    pub fn word_size(&self) -> usize {
        self.word_size.into()
    }

    #[inline]
    #[doc(hidden)]
    pub fn size_of(&self, word: u128) -> usize {
        if self.short.is_some_and(|short| short.matches(word)) { 4 } else { self.word_size() }
    }

    /// Splits code into words. Control words are found by their place, so `code` must start where a function does,
    /// or a multiple of 64 bytes after that. Bytes after the last whole word are left out. Tesla's short words come
    /// in pairs: whatever follows the first of a pair takes 4 bytes too, and is unknown if it is not short.
    #[inline]
    pub fn slots<'a>(&'static self, mut code: &'a [u8], address: u64) -> impl Iterator<Item = Slot> + use<'a> {
        let (mut offset, mut shares) = (0u64, 0);
        std::iter::from_fn(move || {
            let mut slot =
                Slot { address: address.wrapping_add(offset), word: 0, size: self.word_size, is_control: false };
            if self.word_size == 16 {
                slot.word = u128::from_le_bytes(*code.first_chunk()?);
            } else if let Some(short) = self.short {
                let half = u32::from_le_bytes(*code.first_chunk()?).into();
                (slot.word, slot.size) = match (short.matches(half), offset % 8) {
                    (true, _) => (half, 4),
                    (false, 0) => (u64::from_le_bytes(*code.first_chunk()?).into(), 8),
                    (false, _) => (half | MISALIGNED, 4),
                };
            } else {
                slot.word = u64::from_le_bytes(*code.first_chunk()?).into();
            }
            if let Some(Bundle { words, share_start, share_width, mark }) = self.bundle {
                let is_first = (offset / 8) & u64::from(words - 1) == 0;
                slot.is_control = is_first && mark.matches(slot.word);
                if is_first {
                    shares = if slot.is_control { slot.word >> share_start } else { 0 };
                } else {
                    slot.word |= (shares & ((1 << share_width) - 1)) << 64;
                    shares >>= share_width;
                }
            }
            (code, offset) = (&code[slot.size.into()..], offset + u64::from(slot.size));
            Some(slot)
        })
    }

    /// Decodes the word that stands at `address`. The word's least significant byte is the first in memory.
    /// Above the bits of an 8-byte instruction go its scheduling bits, as [`slots`](Self::slots) puts them.
    #[inline(always)]
    pub fn decode(&'static self, word: u128, address: u64) -> Result<Instruction, UnknownWord> {
        self.decode_as(self.form_of(word), word, address).ok_or(UnknownWord)
    }

    /// The bits that lead to a word's form.
    #[inline(always)]
    #[doc(hidden)]
    pub fn opcode_mask(&self) -> u128 {
        self.opcode.mask()
    }

    /// The first half of decoding, for those who come back to a word.
    #[inline(always)]
    #[doc(hidden)]
    pub fn form_of(&self, word: u128) -> FormNumber {
        let opcode = (self.starts + self.opcode.get(word)) as usize;
        let candidates = &CANDIDATES[self.candidates as usize..][STARTS[opcode].into()..STARTS[opcode + 1].into()];
        let fits = |form: &Form| form.pattern.matches(word) && !form.exceptions.any_pattern_matches(word);
        FormNumber(candidates.iter().copied().find(|&number| fits(&FORMS[usize::from(number)])).unwrap_or(u16::MAX))
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn decode_as(&'static self, form: FormNumber, word: u128, address: u64) -> Option<Instruction> {
        FORMS.get(usize::from(form.0)).map(|form| Instruction { set: self, form, word, address })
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
