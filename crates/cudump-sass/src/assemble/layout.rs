//! Puts instructions one after another, with the control words of Kepler to Pascal between them.

use crate::InstructionSet;
use crate::tables::Bundle;

const CONTROL_WORD_SIZE: usize = 8;

/// Code that grows by one instruction at a time.
pub struct Layout {
    set: &'static InstructionSet,
    /// The bytes so far.
    pub code: Vec<u8>,
}

impl Layout {
    /// With no code yet.
    pub fn new(set: &'static InstructionSet) -> Self {
        Self { set, code: Vec::new() }
    }

    /// Where the next instruction will stand.
    pub fn next_address(&self) -> u64 {
        (self.code.len() + if self.opening_bundle().is_some() { CONTROL_WORD_SIZE } else { 0 }) as u64
    }

    /// Where a jump to the next instruction goes. The compiler jumps to the control word, if one stands before it.
    pub fn label_address(&self) -> u64 {
        self.code.len() as u64
    }

    /// Makes room for the next instruction.
    pub fn reserve(&mut self, size: usize) {
        if let Some(Bundle { words, share_start, share_width, mark }) = self.opening_bundle() {
            let idle = self.set.idle_control() >> 64;
            let word = (0..words - 1).fold(mark.1, |word, index| word | idle << (share_start + index * share_width));
            self.code.extend_from_slice(&(word as u64).to_le_bytes());
        }
        self.code.resize(self.code.len() + size, 0);
    }

    /// Fills room that was reserved.
    pub fn put(&mut self, address: u64, word: u128) {
        let (at, size) = (address as usize, self.set.size_of(word));
        self.code[at..at + size].copy_from_slice(&word.to_le_bytes()[..size]);
        if let Some(Bundle { words, share_start, share_width, .. }) = self.set.bundle {
            let index = at / CONTROL_WORD_SIZE % usize::from(words);
            let start = share_start + (index as u8 - 1) * share_width;
            let mask = ((1u64 << share_width) - 1) << start;
            if let Some(control) = self.code[at - index * CONTROL_WORD_SIZE..].first_chunk_mut() {
                *control = (u64::from_le_bytes(*control) & !mask | ((word >> 64) as u64) << start & mask).to_le_bytes();
            }
        }
    }

    fn opening_bundle(&self) -> Option<Bundle> {
        self.set.bundle.filter(|bundle| self.code.len().is_multiple_of(usize::from(bundle.words) * CONTROL_WORD_SIZE))
    }
}
