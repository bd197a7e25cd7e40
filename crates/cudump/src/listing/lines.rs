//! The second pass of a listing: addresses, columns and hex words around the text of each instruction.

use std::io;

use super::disassembly::{Batch, RECORD_HEADER_SIZE};
use super::{Block, address_digits};
use crate::console::Output;

const LINE_START: &[u8] = b"        /*";
/// Where an instruction starts, not counting the digits of its address.
const TEXT_COLUMN: usize = 31;
const GAP_BEFORE_WORD: usize = 2;
const HALF_WORD: &[u8] = b"/* 0x0000000000000000 */\n";
const HALF_WORD_DIGITS: usize = 5;

/// Writes the blocks of a disassembly. They must be given in the order in which they were disassembled.
pub struct Lines<'a> {
    batches: std::slice::Iter<'a, Batch>,
    records: &'a [u8],
    template: Vec<u8>,
}

struct Record<'a> {
    overhang: usize,
    text: &'a [u8],
}

impl<'a> Lines<'a> {
    pub(super) fn new(batches: &'a [Batch]) -> Self {
        Self { batches: batches.iter(), records: &[], template: Vec::new() }
    }

    /// One line for each instruction.
    pub fn write_text(&mut self, out: &mut Output, block: Block<'_>, width: usize) -> io::Result<()> {
        self.start_template(TEXT_COLUMN + width + 1);
        for (address, _) in block.words() {
            let record = self.next_record();
            let end = TEXT_COLUMN + address_digits(address) - record.overhang + record.text.len();
            let line = out.append(&self.template[..=end])?;
            record.fill(line, address);
            line[end] = b'\n';
        }
        Ok(())
    }

    /// Two lines for each instruction, which end in the low and the high half of its word.
    pub fn write_text_and_words(&mut self, out: &mut Output, block: Block<'_>, width: usize) -> io::Result<()> {
        let column = TEXT_COLUMN + width + GAP_BEFORE_WORD;
        let line_length = column + HALF_WORD.len();
        self.start_template(column);
        self.template.extend_from_slice(HALF_WORD);
        self.template.resize(line_length + column, b' ');
        self.template.extend_from_slice(HALF_WORD);
        for (address, word) in block.words() {
            let record = self.next_record();
            let lines = out.append(&self.template)?;
            record.fill(lines, address);
            write_hex(&mut lines[column + HALF_WORD_DIGITS..], (word as u64).to_be_bytes());
            write_hex(&mut lines[line_length + column + HALF_WORD_DIGITS..], ((word >> 64) as u64).to_be_bytes());
        }
        Ok(())
    }

    fn start_template(&mut self, length: usize) {
        self.template.clear();
        self.template.extend_from_slice(LINE_START);
        self.template.resize(length, b' ');
    }

    #[inline]
    fn next_record(&mut self) -> Record<'a> {
        if self.records.is_empty() {
            self.records = self.batches.next().expect("every word has a record").records();
        }
        let (header, rest) = self.records.split_at(RECORD_HEADER_SIZE);
        let (text, rest) = rest.split_at(u16::from_le_bytes([header[0], header[1]]).into());
        self.records = rest;
        Record { overhang: header[2].into(), text }
    }
}

impl Record<'_> {
    #[inline(always)]
    fn fill(&self, line: &mut [u8], address: u64) {
        let digits = address_digits(address);
        // Copies of a fixed size are the quick ones: a long address is moved to the front, and spaces follow it.
        let field = &mut line[LINE_START.len()..];
        if let Ok(short) = u16::try_from(address) {
            write_hex(field, short.to_be_bytes());
            field[4..6].copy_from_slice(b"*/");
        } else {
            write_hex(field, (address << (64 - 4 * digits)).to_be_bytes());
            field[digits..][..16].copy_from_slice(b"*/              ");
        }
        line[TEXT_COLUMN + digits - self.overhang..][..self.text.len()].copy_from_slice(self.text);
    }
}

#[inline(always)]
fn write_hex<const N: usize>(text: &mut [u8], bytes: [u8; N]) {
    for (pair, byte) in text[..2 * N].as_chunks_mut().0.iter_mut().zip(bytes) {
        *pair = HEX_PAIRS[usize::from(byte)];
    }
}

static HEX_PAIRS: [[u8; 2]; 256] = {
    let digits = b"0123456789abcdef";
    let mut pairs = [[0; 2]; 256];
    let mut byte = 0;
    while byte < pairs.len() {
        pairs[byte] = [digits[byte >> 4], digits[byte & 0xf]];
        byte += 1;
    }
    pairs
};

#[cfg(test)]
mod tests {
    use std::io::{Read, Seek, Write};

    use super::super::Disassembly;
    use super::*;

    /// The low byte of a word picks its text, so that these tests are about the layout alone.
    const TEXTS: [(&str, &str); 5] = [
        ("", "NOP;"),
        ("@P0", "NOP;"),
        ("@!PT", "NOP;"),
        ("@!UPT", "UMOV UR4, 0x0 ;"),
        ("@!P2", "LDG.E R10, desc[UR6][R2.64+0x12] ;"),
    ];

    fn listing(address: u64, words: &[u128], with_words: bool) -> (String, Disassembly) {
        let code: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let block = Block { address, code: &code };
        let disassembly = Disassembly::with_printer(&[block], |word, _, text| {
            let &(guard, operation) = TEXTS.get(usize::from(word as u8))?;
            let start = if guard.is_empty() { 0 } else { guard.len() + 1 };
            text[start..][..operation.len()].copy_from_slice(operation.as_bytes());
            Some((guard, operation.len()))
        });
        let mut file = tempfile::tempfile().unwrap();
        let mut out = Output::new(file.try_clone().unwrap(), false);
        let write = if with_words { Lines::write_text_and_words } else { Lines::write_text };
        write(&mut disassembly.lines(), &mut out, block, disassembly.widths()[0]).unwrap();
        out.flush().unwrap();
        let mut text = String::new();
        file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
        (text, disassembly)
    }

    #[test]
    fn only_plain_guards_stand_before_the_column() {
        let expected = "        /*0000*/                   NOP;
        /*0010*/               @P0 NOP;
        /*0020*/              @!PT NOP;
        /*0030*/                   @!UPT UMOV UR4, 0x0 ;
";
        assert_eq!(listing(0, &[0, 1, 2, 3], false).0, expected);
    }

    #[test]
    fn the_words_stand_two_spaces_after_the_longest_instruction() {
        let expected = "        /*0000*/               @P0 NOP;                   /* 0x0123456789abcd01 */
                                                          /* 0xfedcba9876543210 */
        /*0010*/                   @!UPT UMOV UR4, 0x0 ;  /* 0x0000000000000003 */
                                                          /* 0x0000000000000000 */
";
        assert_eq!(listing(0, &[0xfedc_ba98_7654_3210_0123_4567_89ab_cd01, 3], true).0, expected);
    }

    #[test]
    fn a_guard_and_a_fifth_digit_widen_the_column() {
        let expected =
            "        /*fff0*/                   NOP;                                      /* 0x0000000000000000 */
                                                                             /* 0x0000000000000000 */
        /*10000*/              @!P2 LDG.E R10, desc[UR6][R2.64+0x12] ;       /* 0x0000000000000004 */
                                                                             /* 0x0000000000000000 */
";
        assert_eq!(listing(0xfff0, &[0, 4], true).0, expected);
    }

    #[test]
    fn long_blocks_span_batches_and_count_their_unknown_words() {
        let words: Vec<u128> = (0..10_000).map(|index| if index % 3000 == 2999 { 0xff } else { 4 }).collect();
        let (text, disassembly) = listing(0, &words, false);
        for (index, line) in text.lines().enumerate() {
            let text = if words[index] == 4 { "@!P2 LDG.E R10, desc[UR6][R2.64+0x12] ;" } else { "     UNKNOWN;" };
            assert_eq!(line, format!("        /*{:04x}*/              {text}", 16 * index));
        }
        assert_eq!(text.lines().count(), words.len());
        let message = disassembly.unknown_words().unwrap().to_string();
        assert!(message.ends_with("00ff at address 0xbb70; it and 2 more are marked UNKNOWN"), "{message}");
    }
}
