//! The second pass of a listing: addresses, columns and hex words around the text of each instruction.

use std::io::{self, Write};

use cudump_core::ordered;
use cudump_sass::Syntax;

use super::decoder::{Block, Decoder, Word};
use super::disassembly::{Disassembly, PIECE_WORDS, PIECES_IN_A_BATCH, Piece};
use super::margin::{ADDRESS_COLUMN, TEXT_COLUMN, write_address};
use super::spelling::Record;
use crate::console::Output;
use crate::text::{Text, hex_digits, last_hex_digits};

/// A copy of a fixed size is quicker than one whose size is hard to predict.
const USUAL_TEXT: usize = 48;
const GAP_BEFORE_WORD: usize = 2;
const HALF_WORD: &[u8; 25] = b"/* 0x0000000000000000 */\n";
const HALF_WORD_DIGITS: usize = 5;
/// The lines of so many words are copied together, and are then still in the first cache.
const WORDS_AT_ONCE: usize = 8;
const USUAL_LINES_OF_A_WORD: usize = 320;
/// The address and the word, with the spaces after them, in nouveau's syntax.
const NOUVEAU_TEXT_COLUMN: usize = 27;

/// How a block is set out. nouveau's syntax has a layout of its own.
pub struct Frame<'a> {
    pub heading: &'a [&'a [u8]],
    pub ending: &'a [&'a [u8]],
    /// The room for instructions. Without it, the layout is that of CUDA 4.0.
    pub width: Option<usize>,
}

/// Lays out the words of one part of a block.
pub struct Lines<'a> {
    decoder: Decoder,
    block: Block<'a>,
    is_first: bool,
    is_last: bool,
    texts: &'a [u8],
    records: std::slice::Iter<'a, Record>,
    out: &'a mut Vec<u8>,
}

impl Disassembly {
    /// `blocks` are those that were disassembled. `frame` gets the index of one, and calls [`Lines::write`].
    pub fn write(
        &self,
        blocks: &[Block<'_>],
        frame: impl Fn(usize, &mut Lines<'_>) + Sync,
        out: &mut Output,
    ) -> io::Result<()> {
        let lay_out = |index: usize, out: &mut Vec<u8>| {
            let (batch, decoder) = (&self.batches[index / PIECES_IN_A_BATCH], self.decoder);
            let Piece { parts, positions } = &batch.pieces[index % PIECES_IN_A_BATCH];
            let (records, texts) = (&batch.records[positions.clone()], &batch.texts.bytes[..]);
            let (block, records) = (Block { address: 0, code: &[] }, records.iter());
            let mut lines = Lines { decoder, block, is_first: false, is_last: false, texts, records, out };
            for part in parts {
                (lines.is_first, lines.is_last) = (part.start == 0, part.end == blocks[part.block].code.len());
                lines.block = part.of(blocks);
                frame(part.block, &mut lines);
            }
        };
        let count = self.batches.iter().map(|batch| batch.pieces.len()).sum();
        ordered::in_pieces(count, PIECE_WORDS * USUAL_LINES_OF_A_WORD, lay_out, |lines| out.write_all(lines))
    }
}

impl Lines<'_> {
    pub fn write(&mut self, frame: Frame<'_>) {
        self.out.put(if self.is_first { frame.heading } else { &[] });
        match frame.width {
            _ if self.decoder.syntax == Syntax::Nouveau => self.write_like_nouveau(),
            Some(width) => self.write_text_and_words(width),
            None => self.write_words_and_text(),
        }
        self.out.put(if self.is_last { frame.ending } else { &[] });
    }

    /// A line for each 8 bytes, which ends in them. Control words and high halves have no address or text.
    fn write_text_and_words(&mut self, width: usize) {
        let column = TEXT_COLUMN + width + GAP_BEFORE_WORD;
        let line = [&vec![b' '; column][..], HALF_WORD].concat();
        if self.decoder.word_size == 16 {
            return self.write_pairs_of_lines(&line);
        }
        self.decoder.each_word(self.block, |Word { address, bits, size, is_control }| {
            let (start, record) = (self.out.len(), self.records.next().expect("every word has a record"));
            self.out.put(&[&line, &[b' '; USUAL_TEXT]]);
            let line = &mut self.out[start..];
            if !is_control {
                let digits = write_address(line.first_chunk_mut().expect("a line ends in a word"), address);
                record.fill(self.texts, &mut line[TEXT_COLUMN + digits - usize::from(record.overhang)..]);
            }
            write_half_word(&mut line[..column + HALF_WORD.len()], bits as u64);
            let digits = &mut line[column + HALF_WORD_DIGITS..][..16];
            if size == 4 {
                digits.copy_within(8.., 0);
                digits[8..].fill(b' ');
            }
            self.out.truncate(start + column + HALF_WORD.len());
        });
    }

    /// Most code is of this kind. Each word gets a copy of its two lines, with all in them that its neighbours share.
    fn write_pairs_of_lines(&mut self, line: &[u8]) {
        let (mut pattern, mut high_digits) = (line.repeat(2 * WORDS_AT_ONCE), None);
        let (mut address, mut words, mut digits) = (self.block.address, self.block.code.as_chunks().0, 0);
        while !words.is_empty() {
            if high_digits.replace(address >> 16) != Some(address >> 16) {
                for lines in pattern.chunks_exact_mut(2 * line.len()) {
                    digits = write_address(lines.first_chunk_mut().expect("a line ends in a word"), address);
                }
            }
            let count = (0x10000 - usize::from(address as u16)).div_ceil(16).min(words.len()).min(WORDS_AT_ONCE);
            let (start, (records, later)) = (self.out.len(), self.records.as_slice().split_at(count));
            later.iter().skip(WORDS_AT_ONCE).take(WORDS_AT_ONCE).for_each(|record| record.prefetch(self.texts));
            self.out.extend_from_slice(&pattern[..2 * line.len() * count]);
            fill_pairs_of_lines(&mut self.out[start..], line.len(), (address, digits), words, records, self.texts);
            (address, words, self.records) = (address.wrapping_add(16 * count as u64), &words[count..], later.iter());
        }
    }

    /// The layout of CUDA 4.0: the address, the word in 32-bit parts with the low one first, and the text.
    fn write_words_and_text(&mut self) {
        self.decoder.each_word(self.block, |Word { address, bits, size, is_control }| {
            let text = self.records.next().expect("every word has a record").text(self.texts);
            if is_control {
                return;
            }
            let (size, mut digits) = (usize::from(size), [b' '; 32]);
            for (part, place) in digits.chunks_mut(8).take(size / 4).enumerate() {
                place.copy_from_slice(&hex_digits((bits >> (32 * part)) as u64)[8..]);
            }
            self.out.extend_from_slice(b"\t/*");
            self.out.put_hex(address, 4);
            self.out.put(&[b"*/     /*0x", &digits[..2 * size.max(8)], b"*/ \t", text, b"\n"]);
        });
    }

    /// nouveau's tools have one layout: the address, the word and the text. They also show control words.
    fn write_like_nouveau(&mut self) {
        self.decoder.each_word(self.block, |word| {
            let (out, text) = (&mut *self.out, self.records.next().expect("every word has a record").text(self.texts));
            let (bits, digits) = (word.in_memory() as u64, 2 * usize::from(word.size));
            out.put_hex(word.address, 8);
            out.push(b':');
            out.pad_to(out.len() + 17 - digits);
            out.put_hex(bits, digits);
            out.push(b' ');
            if word.is_control {
                out.extend_from_slice(b"sched");
                for &share in &(bits >> 4).to_le_bytes()[..7] {
                    out.extend_from_slice(b" 0x");
                    out.put_hex(share.into(), 1);
                }
                return out.push(b'\n');
            }
            for (index, line) in text.split(|&byte| byte == b'\n').enumerate() {
                out.pad_to(out.len() + if index == 0 { 0 } else { NOUVEAU_TEXT_COLUMN });
                out.put(&[line, b"\n"]);
            }
        });
    }
}

/// By itself, so that its loop has all the registers.
#[inline(never)]
fn fill_pairs_of_lines(
    all: &mut [u8],
    line_length: usize,
    (mut address, digits): (u64, usize),
    words: &[[u8; 16]],
    records: &[Record],
    texts: &[u8],
) {
    assert!((4..=16).contains(&digits) && (TEXT_COLUMN + HALF_WORD.len()..1 << 16).contains(&line_length));
    for ((lines, word), record) in all.chunks_exact_mut(2 * line_length).zip(words).zip(records) {
        lines[ADDRESS_COLUMN + digits - 4..][..4].copy_from_slice(&last_hex_digits(address));
        record.fill(texts, &mut lines[TEXT_COLUMN + digits - usize::from(record.overhang)..]);
        let (bits, (first, second)) = (u128::from_le_bytes(*word), lines.split_at_mut(line_length));
        write_half_word(first, bits as u64);
        second[line_length - HALF_WORD.len() + HALF_WORD_DIGITS..][..16]
            .copy_from_slice(&hex_digits((bits >> 64) as u64));
        address = address.wrapping_add(16);
    }
}

#[inline(always)]
fn write_half_word(line: &mut [u8], bits: u64) {
    let place = line.last_chunk_mut().expect("a line ends in a word");
    *place = *HALF_WORD;
    place[HALF_WORD_DIGITS..][..16].copy_from_slice(&hex_digits(bits));
}

impl Record {
    pub fn text<'t>(&self, texts: &'t [u8]) -> &'t [u8] {
        &texts[self.start as usize..][..self.length.into()]
    }

    #[inline(always)]
    pub fn prefetch(&self, texts: &[u8]) {
        if let Some([first, .., last]) = texts.get(self.start as usize..).and_then(<[u8]>::first_chunk::<USUAL_TEXT>) {
            super::prefetch(first);
            super::prefetch(last);
        }
    }

    #[inline(always)]
    pub fn append(&self, texts: &[u8], out: &mut Vec<u8>) {
        let end = out.len() + usize::from(self.length);
        if usize::from(self.length) > USUAL_TEXT {
            return out.extend_from_slice(self.text(texts));
        }
        out.extend_from_slice(&texts[self.start as usize..][..USUAL_TEXT]);
        out.truncate(end);
    }

    /// It may blank [`USUAL_TEXT`] bytes after the text.
    #[inline(always)]
    fn fill(&self, texts: &[u8], room: &mut [u8]) {
        let length = usize::from(self.length);
        match room.first_chunk_mut::<{ 2 * USUAL_TEXT }>().filter(|_| length <= USUAL_TEXT) {
            Some(room) => {
                room[..USUAL_TEXT].copy_from_slice(&texts[self.start as usize..][..USUAL_TEXT]);
                room[length..][..USUAL_TEXT].fill(b' ');
            }
            None => room[..length].copy_from_slice(self.text(texts)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Seek, Write};

    use super::*;

    const NOP: u128 = 0x000fc00000000000_0000000000007918;
    const GUARDED_NOP: u128 = NOP & !0xf000;
    const UNIFORM_MOVE: u128 = 0x000fe20000000000_000000000004f882;
    const LOAD: u128 = 0x000fe2000c1e1900_00001206020aa981;

    fn listing_for(sm: u32, address: u64, words: &[u128]) -> (String, Disassembly) {
        let decoder = Decoder::for_sm(sm);
        let code: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()[..decoder.word_size].to_vec()).collect();
        listing_of(decoder, Block { address, code: &code })
    }

    fn listing_of(decoder: Decoder, block: Block<'_>) -> (String, Disassembly) {
        let disassembly = Disassembly::new(decoder, &[block]);
        let mut file = tempfile::tempfile().unwrap();
        let mut out = Output::new(file.try_clone().unwrap(), false);
        let width = Some(disassembly.widths()[0]);
        disassembly
            .write(&[block], |_, lines| lines.write(Frame { heading: &[], ending: &[], width }), &mut out)
            .unwrap();
        out.flush().unwrap();
        let mut text = String::new();
        file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
        (text, disassembly)
    }

    fn listing(address: u64, words: &[u128]) -> (String, Disassembly) {
        listing_for(90, address, words)
    }

    #[test]
    fn a_control_word_has_a_line_without_an_address() {
        let words = [0x001f8000ffe007ff, 0xe30000000007000f, 0xe2400fffff87000f, 0x50b0000000070f00];
        let expected = "                                               /* 0x001f8000ffe007ff */
        /*0008*/                   EXIT ;      /* 0xe30000000007000f */
        /*0010*/                   BRA 0x10 ;  /* 0xe2400fffff87000f */
        /*0018*/                   NOP;        /* 0x50b0000000070f00 */
";
        assert_eq!(listing_for(52, 0, &words).0, expected);
    }

    fn old_listing(sm: u32, syntax: Syntax, halves: &[u32]) -> String {
        let code: Vec<u8> = halves.iter().flat_map(|half| half.to_le_bytes()).collect();
        listing_of(Decoder::for_sm(sm).in_syntax(syntax), Block { address: 0, code: &code }).0
    }

    const TESLA: [u32; 5] = [0x10008a1c, 0x10008c20, 0xd00e0005, 0xa0000781, 0x10008a1c];

    #[test]
    fn a_short_word_has_eight_digits() {
        let expected = "        /*0000*/                   MOV32 R7, R5;             /* 0x10008a1c         */
        /*0004*/                   MOV32 R8, R6;             /* 0x10008c20         */
        /*0008*/                   GST.U8 global14[R0], R1;  /* 0xa0000781d00e0005 */
        /*0010*/                   MOV32 R7, R5;             /* 0x10008a1c         */
";
        assert_eq!(old_listing(10, Syntax::Nvidia, &TESLA), expected);
    }

    #[test]
    fn nouveau_has_the_word_before_the_text() {
        let expected = "00000000:         10008a1c mov b32 $r7 $r5
00000004:         10008c20 mov b32 $r8 $r6
00000008: a0000781d00e0005 st u8 g14[$r0] $r1
                           exit
";
        assert_eq!(old_listing(10, Syntax::Nouveau, &TESLA[..4]), expected);
        let expected = "00000000: 2000000000004257 sched 0x25 0x4 0x0 0x0 0x0 0x0 0x0
00000008: 2800400080001de4 mov b32 $r0 c0[0x20]
";
        assert_eq!(old_listing(30, Syntax::Nouveau, &[0x4257, 0x20000000, 0x80001de4, 0x28004000]), expected);
    }

    #[test]
    fn any_bytes_are_listed_as_tesla_code_across_batches() {
        let decoder = Decoder::for_sm(10);
        let code: Vec<u8> = (0..40_000u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
        for length in [3, 4, 8192 + 4, 8192 + 7, 16_384 + 12, code.len()] {
            let code = &code[..length];
            let sizes: Vec<usize> = decoder.set.unwrap().slots(code, 0).map(|slot| slot.size.into()).collect();
            assert_eq!(listing_of(decoder, Block { address: 0, code }).0.lines().count(), sizes.len());
            assert_eq!(decoder.leftover(code), length - sizes.iter().sum::<usize>());
        }
    }

    #[test]
    fn words_of_an_unknown_architecture_have_no_text() {
        let expected = "        /*0000*/                     /* 0x0000000000007918 */
                                     /* 0x000fc00000000000 */
";
        assert_eq!(listing_for(130, 0, &[NOP]).0, expected);
    }

    #[test]
    fn the_words_stand_two_spaces_after_the_longest_instruction() {
        let expected = "        /*0000*/               @P0 NOP;                   /* 0x0000000000000918 */
                                                          /* 0x000fc00000000000 */
        /*0010*/                   @!UPT UMOV UR4, 0x0 ;  /* 0x000000000004f882 */
                                                          /* 0x000fe20000000000 */
";
        assert_eq!(listing(0, &[GUARDED_NOP, UNIFORM_MOVE]).0, expected);
    }

    #[test]
    fn a_guard_and_a_fifth_digit_widen_the_column() {
        let expected =
            "        /*fff0*/                   NOP;                                      /* 0x0000000000007918 */
                                                                             /* 0x000fc00000000000 */
        /*10000*/              @!P2 LDG.E R10, desc[UR6][R2.64+0x12] ;       /* 0x00001206020aa981 */
                                                                             /* 0x000fe2000c1e1900 */
";
        assert_eq!(listing(0xfff0, &[NOP, LOAD]).0, expected);
    }

    #[test]
    fn equal_branches_have_their_own_targets() {
        const BRANCH_TO_ITSELF: u128 = 0x000fc0000383ffff_fffffffc00fc7947;
        let text = listing(0, &[BRANCH_TO_ITSELF; 9000]).0;
        for (index, line) in text.lines().step_by(2).enumerate() {
            assert!(line.contains(&format!("BRA {:#x};", 16 * index)), "{line}");
        }
    }

    #[test]
    fn long_blocks_span_batches_and_count_their_unknown_words() {
        let words: Vec<u128> = (0..10_000).map(|index| if index % 3000 == 2999 { 0xff } else { LOAD }).collect();
        let (text, disassembly) = listing(0, &words);
        for (index, line) in text.lines().step_by(2).enumerate() {
            let text = if words[index] == LOAD { "@!P2 LDG.E R10, desc[UR6][R2.64+0x12] ;" } else { "     UNKNOWN;" };
            assert!(line.starts_with(&format!("        /*{:04x}*/              {text} ", 16 * index)), "{line}");
        }
        assert_eq!(text.lines().count(), 2 * words.len());
        let message = disassembly.unknown_words().unwrap().to_string();
        assert!(message.ends_with("00ff at address 0xbb70; it and 2 more are marked UNKNOWN"), "{message}");
    }
}
