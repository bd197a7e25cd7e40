//! The first pass of a listing: the text of every instruction, and the width of the longest.

use std::fmt;
use std::ops::Range;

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
    /// One for each word.
    pub records: Vec<Record>,
    pub texts: Texts,
    /// One for each part.
    spans: Vec<Span>,
    unknown: Option<UnknownWords>,
}

/// The words of a part in their batch.
struct Span {
    block: usize,
    positions: Range<usize>,
    /// The room that its widest instruction takes.
    width: usize,
}

/// Consecutive words of a block.
#[derive(Clone, Copy, Default)]
pub struct SpelledPart<'a> {
    pub records: &'a [Record],
    pub texts: &'a [u8],
}

/// Up to [`PIECE_WORDS`] words: a part of a long block, or several short ones.
pub(super) struct Piece {
    pub parts: Vec<Part>,
    /// Of its words in the batch.
    pub positions: Range<usize>,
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
        let work = |pieces: &&[Vec<Part>]| pieces.iter().flatten().map(|part| (part.end - part.start) as u64).sum();
        let batches = ordered::collect(&Vec::from_iter(pieces.chunks(PIECES_IN_A_BATCH)), work, batch);
        let mut widths = vec![0; blocks.len()];
        for &Span { block, width, .. } in batches.iter().flat_map(|batch| &batch.spans) {
            widths[block] = widths[block].max(width);
        }
        let unknown = batches.iter().filter_map(|batch| batch.unknown).reduce(UnknownWords::and);
        Self { decoder, batches, widths, unknown }
    }

    /// For each block, the room that its widest instruction takes.
    pub fn widths(&self) -> &[usize] {
        &self.widths
    }

    /// The parts of a block, in order.
    pub fn parts_of(&self, block: usize) -> impl Iterator<Item = SpelledPart<'_>> {
        let is_before = |batch: &Batch| batch.spans.last().is_some_and(|span| span.block < block);
        let batches = self.batches[self.batches.partition_point(is_before)..].iter();
        let spans = batches.flat_map(move |batch| {
            batch.spans[batch.spans.partition_point(|span| span.block < block)..].iter().map(move |span| (batch, span))
        });
        let spans = spans.take_while(move |(_, span)| span.block == block);
        spans.map(|(batch, span)| SpelledPart {
            records: &batch.records[span.positions.clone()],
            texts: &batch.texts.bytes,
        })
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
        let mut ranges = Vec::new();
        let pieces = Vec::from_iter(pieces.iter().map(|parts| {
            let start = speller.count;
            for part in parts {
                let start = speller.count;
                speller.add(decoder, part.of(blocks));
                ranges.push((part, start..speller.count));
            }
            Piece { parts: parts.clone(), positions: start..speller.count }
        }));
        let (mut texts, count) = (Texts::new(), speller.count);
        let records = decoder.set.map_or_else(|| vec![Record::default(); count], |set| speller.spell(set, &mut texts));

        let mut unknown = None;
        let spans = Vec::from_iter(ranges.into_iter().map(|(part, range)| {
            let (records, addresses) = (&records[range.clone()], &speller.addresses()[range.clone()]);
            let summarize =
                |(length, any): (u8, bool), one: &Record| (length.max(one.length), any | one.form.is_unknown());
            let (longest, has_unknown) = records.iter().fold((0, false), summarize);
            if has_unknown {
                let mut records = records.iter();
                decoder.each_word(part.of(blocks), |word| {
                    let this = UnknownWords { count: 1, block: part.block, first: word };
                    if records.next().is_some_and(|record| record.form.is_unknown()) {
                        unknown = Some(unknown.map_or(this, |earlier: UnknownWords| earlier.and(this)));
                    }
                });
            }
            let width = |(&address, record): (&u64, &Record)| address_digits(address) + usize::from(record.length);
            let width = match [addresses.first(), addresses.last()].map(|end| end.copied().map(address_digits)) {
                [Some(first), Some(last)] if first == last => first + usize::from(longest),
                _ => addresses.iter().zip(records).map(width).max().unwrap_or(0),
            };
            Span { block: part.block, positions: range, width }
        }));
        Self { pieces, records, texts, spans, unknown }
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
