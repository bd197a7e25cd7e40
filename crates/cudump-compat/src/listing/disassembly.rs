//! The first pass of a listing: the text of every instruction, and the width of the longest.

use std::fmt;

use cudump_core::ordered;
use cudump_core::wording::describe_unknown;

use super::decoder::{Block, Decoder, Word};
use super::margin::address_digits;
use super::spelling::{BATCH_WORDS, Record, Speller, Texts};

/// What a thread lays out at a time. Its lines fit a processor's second cache.
pub(super) const PIECE_WORDS: usize = 1024;
pub(super) const PIECES_IN_A_BATCH: usize = BATCH_WORDS / PIECE_WORDS;
/// A block is cut only after a multiple of this, which keeps instructions with their control word.
const WORDS_KEPT_TOGETHER: usize = 8;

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

/// What a thread decodes at a time.
pub(super) struct Batch {
    pub pieces: Vec<Piece>,
    pub texts: Texts,
    /// For each part, its block and the room that its widest instruction takes.
    widths: Vec<(usize, usize)>,
    unknown: Option<UnknownWords>,
}

/// Up to [`PIECE_WORDS`] words: a part of a long block, or several short ones.
pub(super) struct Piece {
    pub parts: Vec<Part>,
    /// One for each word.
    pub records: Vec<Record>,
}

/// Some bytes of one block.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub block: usize,
    pub start: usize,
    pub end: usize,
}

impl Disassembly {
    /// Without an instruction set, every word gets an empty text.
    pub fn new(decoder: Decoder, blocks: &[Block<'_>]) -> Self {
        let pieces = cut_into_pieces(blocks, decoder.least_size);
        let batch = |pieces: &&[Vec<Part>]| Speller::with(|speller| Batch::new(decoder, blocks, pieces, speller));
        let batches = ordered::map(&Vec::from_iter(pieces.chunks(PIECES_IN_A_BATCH)), batch);
        let mut widths = vec![0; blocks.len()];
        for &(block, width) in batches.iter().flat_map(|batch| &batch.widths) {
            widths[block] = widths[block].max(width);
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
fn cut_into_pieces(blocks: &[Block<'_>], word_size: usize) -> Vec<Vec<Part>> {
    let mut pieces: Vec<Vec<_>> = Vec::new();
    let mut room = 0;
    for (index, block) in blocks.iter().enumerate() {
        let mut part = Part { block: index, start: 0, end: 0 };
        loop {
            if room == 0 {
                pieces.push(Vec::new());
                room = PIECE_WORDS;
            }
            part = Part { start: part.end, end: block.code.len().min(part.end + room * word_size), ..part };
            pieces.last_mut().expect("there is a piece with room").push(part);
            room -= (part.end - part.start).div_ceil(word_size).max(1).next_multiple_of(WORDS_KEPT_TOGETHER);
            if part.end == block.code.len() {
                break;
            }
        }
    }
    pieces
}

impl Part {
    pub fn of<'a>(self, blocks: &[Block<'a>]) -> Block<'a> {
        let Block { address, code } = blocks[self.block];
        Block { address: address + self.start as u64, code: &code[self.start..self.end] }
    }
}

impl Batch {
    fn new(decoder: Decoder, blocks: &[Block<'_>], pieces: &[Vec<Part>], speller: &mut Speller) -> Self {
        let (mut indices, mut count) = ([0; BATCH_WORDS], 0);
        for part in pieces.iter().flatten() {
            decoder.each_word(
                part.of(blocks),
                #[inline(always)]
                |word| {
                    indices[count] = speller.note(word.bits);
                    count += 1;
                },
            );
        }
        let mut batch = Self { pieces: Vec::new(), texts: Texts::new(), widths: Vec::new(), unknown: None };
        decoder.set.inspect(|set| speller.spell(set, &mut batch.texts));
        let mut indices = &indices[..count];
        for parts in pieces {
            let (mut records, mut count) = (vec![Record::default(); indices.len().min(PIECE_WORDS)], 0);
            for part in parts {
                let mut width = 0;
                decoder.each_word(
                    part.of(blocks),
                    #[inline(always)]
                    |word| {
                        let record = decoder.set.map(|set| speller.record(set, indices[count], word, &mut batch.texts));
                        let record = record.unwrap_or_default();
                        if !word.is_control {
                            width = width.max(address_digits(word.address) + usize::from(record.length));
                        }
                        if record.is_unknown {
                            let this = UnknownWords { count: 1, block: part.block, first: word };
                            batch.unknown = Some(batch.unknown.map_or(this, |earlier| earlier.and(this)));
                        }
                        records[count] = record;
                        count += 1;
                    },
                );
                batch.widths.push((part.block, width));
            }
            records.truncate(count);
            indices = &indices[count..];
            batch.pieces.push(Piece { parts: parts.clone(), records });
        }
        batch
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
