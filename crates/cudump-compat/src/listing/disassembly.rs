//! The first pass of a listing: the text of every instruction, and the width of the longest.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use cudump_core::ordered;
use cudump_core::wording::describe_unknown;
use cudump_sass::{InstructionSet, TEXT_CAPACITY};

use super::decoder::{Block, Decoder, Word};
use super::margin::{address_digits, overhang};

/// The unit of work for a thread. Its lines fit a processor's second cache.
pub(super) const BATCH_WORDS: usize = 1024;
/// A block is cut only after a multiple of this, which keeps instructions with their control word.
const WORDS_KEPT_TOGETHER: usize = 8;
const TYPICAL_TEXT_SIZE: usize = 40;
const OPCODE_GROUPS: usize = 512;
const UNKNOWN_TEXT: &[u8] = b"UNKNOWN;";
/// The texts of batches that have been written. Fresh memory costs more in page faults than filling it does.
static SPARE_BUFFERS: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

pub struct Disassembly {
    pub(super) decoder: Decoder,
    pub(super) batches: Vec<Batch>,
    widths: Vec<usize>,
    unknown: Option<UnknownWords>,
}

/// The words that the decoder does not know: how many, and the first.
#[derive(Debug, Clone, Copy)]
pub struct UnknownWords {
    count: usize,
    pub block: usize,
    first: Word,
}

/// Up to [`BATCH_WORDS`] words: a part of a long block, or several short ones.
pub(super) struct Batch {
    pub parts: Vec<Part>,
    /// One for each word.
    pub records: Vec<Record>,
    /// At least [`TEXT_CAPACITY`] bytes follow the start of each text.
    pub texts: Vec<u8>,
    /// For each part, the room that its widest instruction takes.
    widths: Vec<usize>,
    unknown: Option<UnknownWords>,
}

/// Some bytes of one block.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub block: usize,
    pub start: usize,
    pub end: usize,
}

/// Where the text of a word is. That of a control word is empty.
#[derive(Clone, Copy, Default)]
pub(super) struct Record {
    pub start: u32,
    pub length: u16,
    /// How far the text starts before its column.
    pub overhang: u8,
    is_unknown: bool,
}

impl Disassembly {
    /// Without an instruction set, every word gets an empty text.
    pub fn new(decoder: Decoder, blocks: &[Block<'_>]) -> Self {
        let batches = cut_into_batches(blocks, decoder.least_size);
        let batches = ordered::map(&batches, |parts| Batch::new(decoder, blocks, parts));
        let mut widths = vec![0; blocks.len()];
        for (part, &width) in batches.iter().flat_map(|batch| batch.parts.iter().zip(&batch.widths)) {
            widths[part.block] = widths[part.block].max(width);
        }
        let unknown = batches.iter().filter_map(|batch| batch.unknown).reduce(UnknownWords::and);
        Self { decoder, batches, widths, unknown }
    }

    /// For each block, the room that its widest instruction takes.
    pub fn widths(&self) -> &[usize] {
        &self.widths
    }

    pub fn unknown_words(&self) -> Option<UnknownWords> {
        self.unknown
    }
}

/// Even an empty block has a part.
fn cut_into_batches(blocks: &[Block<'_>], word_size: usize) -> Vec<Vec<Part>> {
    let mut batches: Vec<Vec<_>> = Vec::new();
    let mut room = 0;
    for (index, block) in blocks.iter().enumerate() {
        let mut part = Part { block: index, start: 0, end: 0 };
        loop {
            if room == 0 {
                batches.push(Vec::new());
                room = BATCH_WORDS;
            }
            part = Part { start: part.end, end: block.code.len().min(part.end + room * word_size), ..part };
            batches.last_mut().expect("there is a batch with room").push(part);
            room -= (part.end - part.start).div_ceil(word_size).max(1).next_multiple_of(WORDS_KEPT_TOGETHER);
            if part.end == block.code.len() {
                break;
            }
        }
    }
    batches
}

impl Part {
    pub fn of<'a>(self, blocks: &[Block<'a>]) -> Block<'a> {
        let Block { address, code } = blocks[self.block];
        Block { address: address + self.start as u64, code: &code[self.start..self.end] }
    }
}

impl Batch {
    fn new(decoder: Decoder, blocks: &[Block<'_>], parts: &[Part]) -> Self {
        let mut words = Vec::with_capacity(BATCH_WORDS);
        let add = |part: &Part| {
            let start = words.len();
            decoder.each_word(part.of(blocks), |word| words.push(word));
            start..words.len()
        };
        let ranges: Vec<_> = parts.iter().map(add).collect();
        let spare = SPARE_BUFFERS.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let mut texts = spare.unwrap_or_else(|| vec![0; BATCH_WORDS * TYPICAL_TEXT_SIZE]);
        let mut records = vec![Record::default(); words.len()];
        decoder.set.inspect(|set| spell(set, &words, &mut records, &mut texts));

        let mut unknown = None;
        let widths = parts.iter().zip(ranges).map(|(part, range)| {
            let mut width = 0;
            for (&word, record) in words[range.clone()].iter().zip(&records[range]).filter(|(word, _)| !word.is_control)
            {
                width = width.max(address_digits(word.address) + usize::from(record.length));
                if record.is_unknown {
                    let this = UnknownWords { count: 1, block: part.block, first: word };
                    unknown = Some(unknown.map_or(this, |earlier: UnknownWords| earlier.and(this)));
                }
            }
            width
        });
        let widths = widths.collect();
        Self { parts: parts.to_vec(), records, texts, widths, unknown }
    }
}

/// Words of one opcode are spelled one after another, so that the processor predicts the decoder's branches.
fn spell(set: &'static InstructionSet, words: &[Word], records: &mut [Record], texts: &mut Vec<u8>) {
    let mut used = 0;
    for position in order_by_opcode(set, words).into_iter().map(usize::from) {
        let Word { address, bits, is_control, .. } = words[position];
        if is_control {
            continue;
        }
        if texts.len() < used + TEXT_CAPACITY {
            texts.resize(texts.len() * 5 / 4, 0);
        }
        let text = texts[used..].first_chunk_mut().expect("there is room for any text");
        let decoded = set.decode(bits, address);
        let operation = match decoded {
            Ok(instruction) => instruction.write(text),
            Err(_) => {
                text[..UNKNOWN_TEXT.len()].copy_from_slice(UNKNOWN_TEXT);
                0..UNKNOWN_TEXT.len()
            }
        };
        let (length, overhang) = (operation.end as u16, overhang(text, operation.start) as u8);
        records[position] = Record { start: used as u32, length, overhang, is_unknown: decoded.is_err() };
        used += operation.end;
    }
}

/// A counting sort of the positions.
fn order_by_opcode(set: &InstructionSet, words: &[Word]) -> Vec<u16> {
    let group =
        |word: &Word| (set.opcode_of(word.bits).wrapping_mul(0x9e37_79b1) >> (32 - OPCODE_GROUPS.ilog2())) as u16;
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

impl Drop for Batch {
    fn drop(&mut self) {
        SPARE_BUFFERS.lock().unwrap_or_else(PoisonError::into_inner).push(std::mem::take(&mut self.texts));
    }
}

impl UnknownWords {
    pub fn and(self, later: Self) -> Self {
        Self { count: self.count + later.count, ..self }
    }
}

impl fmt::Display for UnknownWords {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&describe_unknown(self.first.in_memory(), self.first.size.into(), self.first.address, self.count))
    }
}
