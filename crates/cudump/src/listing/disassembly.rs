//! The first pass of a listing: the text of every instruction, and the width of the longest.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use cudump_sass::{InstructionSet, TEXT_CAPACITY};

use super::{Lines, WORD_SIZE, address_digits};
use crate::ordered;

/// The unit of work for a thread.
const BATCH_WORDS: usize = 2048;
const TYPICAL_RECORD_SIZE: usize = 48;

/// A record is the length of its text (2 bytes), how far the text starts before its column (1 byte), and the text.
pub(super) const RECORD_HEADER_SIZE: usize = 3;
const MAX_GUARD_SIZE: usize = 16;
const MAX_RECORD_SIZE: usize = RECORD_HEADER_SIZE + MAX_GUARD_SIZE + TEXT_CAPACITY;

const UNKNOWN_TEXT: &[u8] = b"UNKNOWN;";

/// The buffers of batches that have been written. Fresh memory costs more in page faults than filling it does.
static SPARE_BUFFERS: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

/// Consecutive words, such as a function. Bytes after the last whole word are left out.
#[derive(Debug, Clone, Copy)]
pub struct Block<'a> {
    pub address: u64,
    pub code: &'a [u8],
}

pub struct Disassembly {
    batches: Vec<Batch>,
    widths: Vec<usize>,
    unknown: Option<UnknownWords>,
}

/// The words that the decoder does not know: how many, and the first.
#[derive(Debug, Clone, Copy)]
pub struct UnknownWords {
    count: usize,
    pub block: usize,
    address: u64,
    word: u128,
}

/// The records of up to [`BATCH_WORDS`] words: a part of a long block, or several short ones.
pub(super) struct Batch {
    buffer: Vec<u8>,
    used: usize,
    /// For each block that has words here, its index and the width of those words.
    widths: Vec<(usize, usize)>,
    unknown: Option<UnknownWords>,
}

impl Block<'_> {
    pub(super) fn words(&self) -> impl Iterator<Item = (u64, u128)> {
        let words = self.code.as_chunks::<WORD_SIZE>().0.iter().map(|&word| u128::from_le_bytes(word));
        (self.address..).step_by(WORD_SIZE).zip(words)
    }
}

impl Disassembly {
    pub fn new(set: &'static InstructionSet, blocks: &[Block<'_>]) -> Self {
        Self::with_printer(blocks, |word, address, text| {
            let instruction = set.decode(word, address).ok()?;
            let guard = instruction.guard_text();
            let start = if guard.is_empty() { 0 } else { guard.len() + 1 };
            let operation = text[start..].first_chunk_mut().expect("a record has room for any guard and operation");
            Some((guard, instruction.write_operation(operation)))
        })
    }

    /// `print` leaves room for the guard and a space, writes the operation, and returns the guard and that length.
    pub(super) fn with_printer(
        blocks: &[Block<'_>],
        print: impl Fn(u128, u64, &mut [u8]) -> Option<(&'static str, usize)> + Sync,
    ) -> Self {
        let batches = ordered::map(&cut_into_batches(blocks), |parts| Batch::new(parts, &print));
        let mut widths = vec![0; blocks.len()];
        for &(block, width) in batches.iter().flat_map(|batch| &batch.widths) {
            widths[block] = widths[block].max(width);
        }
        let unknown = batches.iter().filter_map(|batch| batch.unknown).reduce(UnknownWords::and);
        Self { batches, widths, unknown }
    }

    /// For each block, the room that its widest instruction takes.
    pub fn widths(&self) -> &[usize] {
        &self.widths
    }

    pub fn unknown_words(&self) -> Option<UnknownWords> {
        self.unknown
    }

    pub fn lines(&self) -> Lines<'_> {
        Lines::new(&self.batches)
    }
}

/// The parts of blocks that make up each batch, with the index of their block.
fn cut_into_batches<'a>(blocks: &[Block<'a>]) -> Vec<Vec<(usize, Block<'a>)>> {
    let mut batches: Vec<Vec<_>> = Vec::new();
    let mut room = 0;
    for (index, block) in blocks.iter().enumerate() {
        let Block { mut address, mut code } = *block;
        while code.len() >= WORD_SIZE {
            if room == 0 {
                batches.push(Vec::new());
                room = BATCH_WORDS;
            }
            let words = room.min(code.len() / WORD_SIZE);
            let (part, rest) = code.split_at(words * WORD_SIZE);
            batches.last_mut().expect("there is a batch with room").push((index, Block { address, code: part }));
            (address, code, room) = (address + part.len() as u64, rest, room - words);
        }
    }
    batches
}

impl Batch {
    fn new(
        parts: &[(usize, Block<'_>)],
        print: impl Fn(u128, u64, &mut [u8]) -> Option<(&'static str, usize)>,
    ) -> Self {
        let spare = SPARE_BUFFERS.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let mut buffer = spare.unwrap_or_else(|| vec![0; BATCH_WORDS * TYPICAL_RECORD_SIZE]);
        let mut used = 0;
        let mut widths = Vec::with_capacity(parts.len());
        let mut unknown = None;
        for &(block, part) in parts {
            let mut width = 0;
            for (address, word) in part.words() {
                if buffer.len() < used + MAX_RECORD_SIZE {
                    buffer.resize(buffer.len() * 3 / 2, 0);
                }
                let (header, text) = buffer[used..used + MAX_RECORD_SIZE].split_at_mut(RECORD_HEADER_SIZE);
                let (guard, mut length) = print(word, address, text).unwrap_or_else(|| {
                    let this = UnknownWords { count: 1, block, address, word };
                    unknown = Some(unknown.map_or(this, |earlier: UnknownWords| earlier.and(this)));
                    text[..UNKNOWN_TEXT.len()].copy_from_slice(UNKNOWN_TEXT);
                    ("", UNKNOWN_TEXT.len())
                });
                let mut overhang = 0;
                if !guard.is_empty() {
                    text[..guard.len()].copy_from_slice(guard.as_bytes());
                    text[guard.len()] = b' ';
                    length += guard.len() + 1;
                    // NVIDIA puts `@P0` before the column, but not `@UP0`. Both count in full towards the width.
                    overhang = if guard.as_bytes().contains(&b'U') { 0 } else { guard.len() + 1 };
                }
                header.copy_from_slice(&[length as u8, (length >> 8) as u8, overhang as u8]);
                used += RECORD_HEADER_SIZE + length;
                width = width.max(address_digits(address) + length);
            }
            widths.push((block, width));
        }
        Self { buffer, used, widths, unknown }
    }

    pub(super) fn records(&self) -> &[u8] {
        &self.buffer[..self.used]
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        SPARE_BUFFERS.lock().unwrap_or_else(PoisonError::into_inner).push(std::mem::take(&mut self.buffer));
    }
}

impl UnknownWords {
    pub fn and(self, later: Self) -> Self {
        Self { count: self.count + later.count, ..self }
    }
}

impl fmt::Display for UnknownWords {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "unknown instruction {:#034x} at address {:#06x}", self.word, self.address)?;
        match self.count {
            1 => write!(f, "; it is marked UNKNOWN"),
            count => write!(f, "; it and {} more are marked UNKNOWN", count - 1),
        }
    }
}
