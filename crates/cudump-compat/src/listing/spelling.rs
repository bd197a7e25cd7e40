//! The texts of a batch of words. Half of them repeat an earlier one, and are not decoded again.

use std::cell::RefCell;
use std::hint::select_unpredictable;

use bytemuck::Zeroable;
use cudump_sass::{FormNumber, InstructionSet, TEXT_CAPACITY};

use super::decoder::{Block, Decoder, Word};
use super::margin::overhang;
use super::prefetch;
use crate::spares::Spares;

/// With fewer, fewer words repeat. With more, the texts do not fit a processor's second cache.
pub(super) const BATCH_WORDS: usize = 8192;
const SEEN_WORDS: usize = 2 * BATCH_WORDS;
const NO_POSITION: u16 = u16::MAX;
const OPCODE_GROUPS: usize = 512;
const TYPICAL_TEXTS_SIZE: usize = 160 << 10;
/// No instruction of 8 bytes has these bits.
const CONTROL_WORD: u128 = u128::MAX;
/// The start of a text that depends on its address, and has not been spelled yet.
const PENDING: u32 = u32::MAX;
const UNKNOWN_TEXT: &[u8] = b"UNKNOWN;";
/// The texts of batches that have been written.
static SPARE_TEXTS: Spares = Spares::new();

/// At least [`TEXT_CAPACITY`] bytes follow the start of each text.
pub(super) struct Texts {
    pub bytes: Vec<u8>,
    used: usize,
}

/// Where the text of a word is. That of a control word is empty.
#[derive(Clone, Copy, Default)]
#[repr(align(8))]
pub struct Record {
    pub start: u32,
    pub length: u8,
    /// How far the text starts before its column.
    pub overhang: u8,
    /// That of a control word means nothing.
    pub form: FormNumber,
}

/// Words are known by their position in the batch.
pub(super) struct Speller {
    lists: Box<Lists>,
    distinct_count: usize,
    pub count: usize,
}

/// In one piece, so that one register leads to them all.
#[derive(Zeroable)]
struct Lists {
    /// By a hash of the bits, the latest position that has them. Those of earlier batches do no harm.
    seen: [u16; SEEN_WORDS],
    words: [u128; BATCH_WORDS],
    addresses: [u64; BATCH_WORDS],
    /// For each word, the first one with its bits.
    firsts: [u16; BATCH_WORDS],
    /// The positions of the words that are such a first one, without control words.
    distinct: [u16; BATCH_WORDS],
    /// For each of those, the one before it in its group of opcodes.
    previous: [u16; BATCH_WORDS],
}

impl Speller {
    pub fn with<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        thread_local!(static SPELLER: RefCell<Speller> = Speller::new().into());
        SPELLER.with_borrow_mut(|speller| {
            (speller.count, speller.distinct_count) = (0, 0);
            work(speller)
        })
    }

    fn new() -> Self {
        Self { lists: bytemuck::zeroed_box(), distinct_count: 0, count: 0 }
    }

    pub fn add(&mut self, decoder: Decoder, block: Block<'_>) {
        let mut counts = (self.count, self.distinct_count);
        decoder.each_word(
            block,
            #[inline(always)]
            |Word { address, bits, is_control, .. }| counts = self.put(counts, address, bits, is_control),
        );
        (self.count, self.distinct_count) = counts;
    }

    /// Takes and returns the counts of all words and of distinct ones, so that they stay in registers.
    #[inline(always)]
    fn put(
        &mut self,
        (count, distinct_count): (usize, usize),
        address: u64,
        bits: u128,
        is_control: bool,
    ) -> (usize, usize) {
        let (position, lists) = (count % BATCH_WORDS, &mut *self.lists);
        (lists.words[position], lists.addresses[position]) = (bits, address);
        if is_control {
            (lists.words[position], lists.firsts[position]) = (CONTROL_WORD, position as u16);
            return (count + 1, distinct_count);
        }
        // There is no branch, because none could be predicted.
        let slot = &mut lists.seen[hash(bits, SEEN_WORDS)];
        let earlier = usize::from(std::mem::replace(slot, position as u16)) % BATCH_WORDS;
        let is_repeat = (lists.words[earlier] == bits) & (earlier < position);
        lists.firsts[position] = select_unpredictable(is_repeat, lists.firsts[earlier], position as u16);
        lists.distinct[distinct_count % BATCH_WORDS] = position as u16;
        (count + 1, distinct_count + usize::from(!is_repeat))
    }

    /// Returns a record for each word. Those of one opcode are spelled one after another, so that the processor
    /// predicts the decoder's branches.
    pub fn spell(&mut self, set: &'static InstructionSet, texts: &mut Texts) -> Vec<Record> {
        let Lists { words, addresses, firsts, distinct, previous, .. } = &mut *self.lists;
        let mut records = vec![Record::default(); self.count];
        let (mut lasts, opcode_mask) = ([NO_POSITION; OPCODE_GROUPS], set.opcode_mask());
        for &position in &distinct[..self.distinct_count] {
            let index = usize::from(position) % BATCH_WORDS;
            let group = hash(words[index] & opcode_mask, OPCODE_GROUPS);
            previous[index] = std::mem::replace(&mut lasts[group], position);
        }
        for last in lasts {
            let mut position = usize::from(last);
            while position < BATCH_WORDS {
                let next = usize::from(previous[position]);
                prefetch(&words[next % BATCH_WORDS]);
                prefetch(&records[next.min(records.len() - 1)]);
                records[position] = texts.add(set, words[position], None);
                position = next;
            }
        }
        let (pending, mut pending_count) = (distinct, 0);
        for (position, &first) in firsts[..self.count].iter().enumerate() {
            let record = records[usize::from(first)];
            records[position] = record;
            pending[pending_count % BATCH_WORDS] = position as u16;
            pending_count += usize::from(record.start == PENDING);
        }
        for position in pending[..pending_count].iter().map(|&position| usize::from(position)) {
            records[position] = texts.add_at(set, words[position], addresses[position]);
        }
        records
    }

    pub fn addresses(&self) -> &[u64] {
        &self.lists.addresses[..self.count]
    }
}

/// One of `count`, which is a power of two.
#[inline(always)]
fn hash(bits: u128, count: usize) -> usize {
    let folded = bits as u64 ^ ((bits >> 64) as u64).rotate_left(29);
    (folded.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - count.ilog2())) as usize
}

impl Texts {
    pub fn new() -> Self {
        Self { bytes: SPARE_TEXTS.take().unwrap_or_else(|| vec![0; TYPICAL_TEXTS_SIZE]), used: 0 }
    }

    #[inline(never)]
    fn add_at(&mut self, set: &'static InstructionSet, bits: u128, address: u64) -> Record {
        self.add(set, bits, Some(address))
    }

    #[inline(always)]
    fn add(&mut self, set: &'static InstructionSet, bits: u128, address: Option<u64>) -> Record {
        if self.bytes.len() < self.used + TEXT_CAPACITY {
            self.bytes.resize(self.bytes.len() * 5 / 4, 0);
        }
        let text = self.bytes[self.used..].first_chunk_mut().expect("there is room for any text");
        let form = set.form_of(bits);
        let operation = match set.decode_as(form, bits, address.unwrap_or(0)) {
            Some(instruction) if address.is_none() && instruction.depends_on_address() => {
                return Record { start: PENDING, ..Record::default() };
            }
            Some(instruction) => instruction.write(text),
            None => {
                text[..UNKNOWN_TEXT.len()].copy_from_slice(UNKNOWN_TEXT);
                0..UNKNOWN_TEXT.len()
            }
        };
        let (start, length, overhang) = (self.used as u32, operation.end as u8, overhang(text, operation.start) as u8);
        self.used += operation.end;
        Record { start, length, overhang, form }
    }
}

impl Drop for Texts {
    fn drop(&mut self) {
        SPARE_TEXTS.give(std::mem::take(&mut self.bytes));
    }
}
