//! The texts of a batch of words. Half of them repeat an earlier one, and are not decoded again.

use std::cell::RefCell;
use std::hint::select_unpredictable;
use std::sync::{Mutex, PoisonError};

use cudump_sass::{InstructionSet, TEXT_CAPACITY};

use super::decoder::{Block, Decoder, Word};
use super::margin::overhang;

/// With fewer, fewer words repeat. With more, the texts do not fit a processor's second cache.
pub(super) const BATCH_WORDS: usize = 8192;
const SEEN_WORDS: usize = 2 * BATCH_WORDS;
const OPCODE_GROUPS: usize = 512;
const TYPICAL_TEXTS_SIZE: usize = 192 << 10;
/// No instruction of 8 bytes has these bits.
const CONTROL_WORD: u128 = u128::MAX;
const UNKNOWN_TEXT: &[u8] = b"UNKNOWN;";
/// The texts of batches that have been written. Fresh memory costs more in page faults than filling it does.
static SPARE_BUFFERS: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

/// At least [`TEXT_CAPACITY`] bytes follow the start of each text.
pub(super) struct Texts {
    pub bytes: Vec<u8>,
    used: usize,
}

/// Where the text of a word is. That of a control word is empty.
#[derive(Clone, Copy, Default)]
#[repr(align(8))]
pub(super) struct Record {
    pub start: u32,
    pub length: u8,
    /// How far the text starts before its column.
    pub overhang: u8,
    pub is_unknown: bool,
    /// Whether the word must be spelled at each of its addresses, which has not been done.
    is_pending: bool,
}

/// Words are known by their position in the batch.
pub(super) struct Speller {
    /// By a hash of the bits, the latest position that has them. Those of earlier batches do no harm.
    seen: Box<[u16; SEEN_WORDS]>,
    words: Box<[u128; BATCH_WORDS]>,
    addresses: Box<[u64; BATCH_WORDS]>,
    /// For each word, the first one with its bits.
    firsts: Box<[u16; BATCH_WORDS]>,
    /// For the words that are such a first one.
    records: Box<[Record; BATCH_WORDS]>,
    /// The positions of those, without control words.
    distinct: Box<[u16; BATCH_WORDS]>,
    distinct_count: usize,
    pub count: usize,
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
        fn boxed<T: Clone + Default, const N: usize>() -> Box<[T; N]> {
            vec![T::default(); N].try_into().unwrap_or_else(|_| unreachable!("it has that length"))
        }
        let (seen, words, addresses, firsts, records, distinct) =
            (boxed(), boxed(), boxed(), boxed(), boxed(), boxed());
        Self { seen, words, addresses, firsts, records, distinct, distinct_count: 0, count: 0 }
    }

    pub fn add(&mut self, decoder: Decoder, block: Block<'_>) {
        let (mut position, mut distinct_count) = (self.count, self.distinct_count);
        let (seen, words, addresses) = (&mut *self.seen, &mut *self.words, &mut *self.addresses);
        let (firsts, records, distinct) = (&mut *self.firsts, &mut *self.records, &mut *self.distinct);
        decoder.each_word(
            block,
            #[inline(always)]
            |Word { address, bits, is_control, .. }| {
                (words[position], addresses[position], firsts[position]) = (bits, address, position as u16);
                if is_control {
                    (words[position], records[position]) = (CONTROL_WORD, Record::default());
                } else {
                    // There is no branch, because none could be predicted.
                    let hash =
                        (bits as u64 ^ ((bits >> 64) as u64).rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                    let slot = &mut seen[(hash >> (64 - SEEN_WORDS.ilog2())) as usize];
                    let earlier = usize::from(std::mem::replace(slot, position as u16)) % BATCH_WORDS;
                    let is_repeat = (words[earlier] == bits) & (earlier < position);
                    firsts[position] = select_unpredictable(is_repeat, firsts[earlier], position as u16);
                    distinct[distinct_count % BATCH_WORDS] = position as u16;
                    distinct_count += usize::from(!is_repeat);
                }
                position += 1;
            },
        );
        (self.count, self.distinct_count) = (position, distinct_count);
    }

    /// Returns a record for each word. Those of one opcode are spelled one after another, so that the processor
    /// predicts the decoder's branches.
    pub fn spell(&mut self, set: &'static InstructionSet, texts: &mut Texts) -> Vec<Record> {
        for position in order_by_opcode(set, &self.words, &self.distinct[..self.distinct_count]) {
            let position = usize::from(position) % BATCH_WORDS;
            self.records[position] = texts.add(set, self.words[position], None);
        }
        let (pending, mut pending_count) = (&mut *self.distinct, 0);
        let records = self.firsts[..self.count].iter().enumerate().map(|(position, &first)| {
            let record = self.records[usize::from(first) % BATCH_WORDS];
            pending[pending_count % BATCH_WORDS] = position as u16;
            pending_count += usize::from(record.is_pending);
            record
        });
        let mut records = Vec::from_iter(records);
        for position in pending[..pending_count].iter().map(|&position| usize::from(position)) {
            records[position] = texts.add_at(set, self.words[position], self.addresses[position]);
        }
        records
    }

    pub fn addresses(&self) -> &[u64] {
        &self.addresses[..self.count]
    }
}

impl Texts {
    pub fn new() -> Self {
        let spare = SPARE_BUFFERS.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Self { bytes: spare.unwrap_or_else(|| vec![0; TYPICAL_TEXTS_SIZE]), used: 0 }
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
        let decoded = set.decode(bits, address.unwrap_or(0));
        let operation = match decoded {
            Ok(instruction) if address.is_none() && instruction.depends_on_address() => {
                return Record { is_pending: true, ..Record::default() };
            }
            Ok(instruction) => instruction.write(text),
            Err(_) => {
                text[..UNKNOWN_TEXT.len()].copy_from_slice(UNKNOWN_TEXT);
                0..UNKNOWN_TEXT.len()
            }
        };
        let (start, length, overhang) = (self.used as u32, operation.end as u8, overhang(text, operation.start) as u8);
        self.used += operation.end;
        Record { start, length, overhang, is_unknown: decoded.is_err(), is_pending: false }
    }
}

impl Drop for Texts {
    fn drop(&mut self) {
        SPARE_BUFFERS.lock().unwrap_or_else(PoisonError::into_inner).push(std::mem::take(&mut self.bytes));
    }
}

/// A counting sort of the positions.
fn order_by_opcode(set: &InstructionSet, words: &[u128; BATCH_WORDS], positions: &[u16]) -> Vec<u16> {
    let group = |&position: &u16| {
        let opcode = set.opcode_of(words[usize::from(position) % BATCH_WORDS]);
        (opcode.wrapping_mul(0x9e37_79b1) >> (32 - OPCODE_GROUPS.ilog2())) as u16
    };
    let groups: Vec<_> = positions.iter().map(group).collect();
    let (mut ends, mut order) = ([0_u16; OPCODE_GROUPS], vec![0; positions.len()]);
    groups.iter().for_each(|&group| ends[usize::from(group)] += 1);
    (1..OPCODE_GROUPS).for_each(|group| ends[group] += ends[group - 1]);
    for (&group, &position) in groups.iter().zip(positions) {
        let end = &mut ends[usize::from(group)];
        *end -= 1;
        order[usize::from(*end)] = position;
    }
    order
}
