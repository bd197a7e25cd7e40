//! How machine code divides into words, also for an architecture that has no description.

use cudump_sass::InstructionSet;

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
    pub word_size: usize,
}

impl Decoder {
    pub fn for_sm(number: u32) -> Self {
        let set = InstructionSet::for_sm(number);
        Self { set, word_size: set.map_or(if number < VOLTA { 8 } else { 16 }, InstructionSet::word_size) }
    }

    /// Calls `visit` with each word's address, its bits, and whether it is a control word.
    #[inline(always)]
    pub(super) fn each_word<E>(
        self,
        block: Block<'_>,
        mut visit: impl FnMut(u64, u128, bool) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut slots = self.set.map(|set| set.slots(block.code, block.address));
        let mut raw = (block.address..).step_by(self.word_size).zip(block.code.chunks_exact(self.word_size));
        let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte));
        // One call of `visit`, so that it is inlined.
        while let Some((address, word, is_control)) = match &mut slots {
            Some(slots) => slots.next().map(|slot| (slot.address, slot.word, slot.is_control)),
            None => raw.next().map(|(address, bytes)| (address, bits(bytes), false)),
        } {
            visit(address, word, is_control)?;
        }
        Ok(())
    }
}
