//! The instructions' words of one section, by position.

use std::borrow::Cow;

use cudump_sass::{InstructionSet, Slot};

/// Only one of the two lists is used.
#[derive(Clone)]
pub struct Slots<'a> {
    /// Words of 16 bytes are read where they lie, because a copy would cost more than decoding them.
    wide: Cow<'a, [[u8; 16]]>,
    base: u64,
    /// Shorter ones have a share of a control word, or differ in size.
    narrow: Vec<Slot>,
}

impl<'a> Slots<'a> {
    /// With the number of bytes after the last whole word.
    pub(crate) fn new(set: &'static InstructionSet, bytes: &'a [u8], base: u64) -> (Self, usize) {
        if set.word_size() == 16 {
            let (wide, leftover) = bytes.as_chunks();
            return (Self { wide: Cow::Borrowed(wide), base, narrow: Vec::new() }, leftover.len());
        }
        // The allocator takes fresh pages for every size, so there are few sizes.
        let mut narrow = Vec::with_capacity((bytes.len() / set.word_size()).next_power_of_two());
        let mut leftover = bytes.len();
        let all = set.slots(bytes, base).inspect(|slot| leftover -= usize::from(slot.size));
        narrow.extend(all.filter(|slot| !slot.is_control));
        (Self { wide: Cow::Borrowed(&[]), base, narrow }, leftover)
    }

    pub(crate) fn with_words(&self, words: &[u128]) -> Self {
        let mut slots = self.clone();
        slots.wide.to_mut().iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        slots.narrow.iter_mut().zip(words).for_each(|(slot, &word)| slot.word = word);
        slots
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.wide.len() + self.narrow.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn at(&self, position: usize) -> Slot {
        match self.wide.get(position) {
            Some(&bytes) => Slot::wide(self.base.wrapping_add(16 * position as u64), bytes),
            None => self.narrow[position],
        }
    }

    pub fn get(&self, position: usize) -> Option<Slot> {
        (position < self.len()).then(|| self.at(position))
    }

    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Slot> + ExactSizeIterator + Clone {
        (0..self.len()).map(|position| self.at(position))
    }

    /// How many start before the address.
    pub fn count_before(&self, address: u64) -> usize {
        let wide = address.saturating_sub(self.base).div_ceil(16).min(self.wide.len() as u64);
        wide as usize + self.narrow.partition_point(|slot| slot.address < address)
    }

    pub fn truncate(&mut self, length: usize) {
        self.wide.to_mut().truncate(length);
        self.narrow.truncate(length);
    }
}
