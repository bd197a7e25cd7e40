//! The texts of a batch of words. Half of them repeat an earlier one, and are not decoded again.

use std::cell::RefCell;
use std::sync::{Mutex, PoisonError};

use cudump_sass::{InstructionSet, TEXT_CAPACITY};

use super::decoder::Word;
use super::margin::overhang;

/// With fewer, fewer words repeat. With more, the texts do not fit a processor's second cache.
pub(super) const BATCH_WORDS: usize = 8192;
const SEEN_WORDS: usize = 2 * BATCH_WORDS;
const OPCODE_GROUPS: usize = 512;
const TYPICAL_TEXTS_SIZE: usize = 192 << 10;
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
pub(super) struct Record {
    pub start: u32,
    pub length: u8,
    /// How far the text starts before its column.
    pub overhang: u8,
    pub is_unknown: bool,
    /// Whether the word must be spelled at each of its addresses, which has not been done.
    is_pending: bool,
}

/// Takes each word of a batch twice, and spells the distinct ones in between.
pub(super) struct Speller {
    /// By a hash of the bits, the index of a distinct word. Those of earlier batches do no harm.
    seen: Box<[u16; SEEN_WORDS]>,
    distinct: Box<[u128; BATCH_WORDS]>,
    count: usize,
    records: Box<[Record; BATCH_WORDS]>,
}

impl Speller {
    pub fn with<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        fn boxed<T: Clone + Default, const N: usize>() -> Box<[T; N]> {
            vec![T::default(); N].try_into().unwrap_or_else(|_| unreachable!("it has that length"))
        }
        thread_local!(static SPELLER: RefCell<Speller> =
            Speller { seen: boxed(), distinct: boxed(), count: 0, records: boxed() }.into());
        SPELLER.with_borrow_mut(|speller| {
            speller.count = 0;
            work(speller)
        })
    }

    /// Returns the index of the distinct word. There is no branch, because none could be predicted.
    #[inline(always)]
    pub fn note(&mut self, bits: u128) -> u16 {
        let hash = (bits as u64 ^ ((bits >> 64) as u64).rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let seen = &mut self.seen[(hash >> (64 - SEEN_WORDS.ilog2())) as usize];
        let earlier = usize::from(*seen) % BATCH_WORDS;
        let is_repeat = (self.distinct[earlier] == bits) & (earlier < self.count);
        self.distinct[self.count] = bits;
        *seen = std::hint::select_unpredictable(is_repeat, earlier, self.count) as u16;
        self.count += usize::from(!is_repeat);
        *seen
    }

    /// Words of one opcode are spelled one after another, so that the processor predicts the decoder's branches.
    pub fn spell(&mut self, set: &'static InstructionSet, texts: &mut Texts) {
        for index in order_by_opcode(set, &self.distinct[..self.count]).into_iter().map(usize::from) {
            self.records[index] = texts.add(set, self.distinct[index], None);
        }
    }

    #[inline(always)]
    pub fn record(&self, set: &'static InstructionSet, index: u16, word: Word, texts: &mut Texts) -> Record {
        match self.records[usize::from(index)] {
            _ if word.is_control => Record::default(),
            Record { is_pending: true, .. } => texts.add_at(set, word),
            record => record,
        }
    }
}

impl Texts {
    pub fn new() -> Self {
        let spare = SPARE_BUFFERS.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Self { bytes: spare.unwrap_or_else(|| vec![0; TYPICAL_TEXTS_SIZE]), used: 0 }
    }

    #[inline(never)]
    fn add_at(&mut self, set: &'static InstructionSet, word: Word) -> Record {
        self.add(set, word.bits, Some(word.address))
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
fn order_by_opcode(set: &InstructionSet, words: &[u128]) -> Vec<u16> {
    let group = |&word: &u128| (set.opcode_of(word).wrapping_mul(0x9e37_79b1) >> (32 - OPCODE_GROUPS.ilog2())) as u16;
    let groups: Vec<_> = words.iter().map(group).collect();
    let (mut ends, mut order) = ([0_u16; OPCODE_GROUPS], vec![0; words.len()]);
    groups.iter().for_each(|&group| ends[usize::from(group)] += 1);
    (1..OPCODE_GROUPS).for_each(|group| ends[group] += ends[group - 1]);
    for (&group, position) in groups.iter().zip(0..) {
        let end = &mut ends[usize::from(group)];
        *end -= 1;
        order[usize::from(*end)] = position;
    }
    order
}
