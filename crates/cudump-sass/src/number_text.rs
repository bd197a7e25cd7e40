//! Numbers as text, and the buffer that an instruction is printed into.

use std::ops::Range;

use crate::float::NUMBER_CAPACITY;
use crate::tables::Kind;

/// Room for the text of any instruction, and for the slack that the printer's wide copies need.
pub const TEXT_CAPACITY: usize = 320;

pub type Text = [u8; TEXT_CAPACITY];

/// The table compiler makes sure that a text's length fits a byte, and that spares every bounds check here.
#[inline(always)]
pub fn room<const WIDTH: usize>(text: &mut Text, at: u8) -> &mut [u8; WIDTH] {
    text[at.into()..].first_chunk_mut().expect("a byte's range and a copy fit")
}

/// Writes a number that is no register, and returns its length.
#[inline(always)]
pub fn write_number(kind: Kind, value: i64, text: &mut [u8; NUMBER_CAPACITY]) -> usize {
    let negative = match kind {
        Kind::Float(format) => return format.write(value as u64, text),
        Kind::Signed | Kind::Target => value < 0,
        Kind::Unsigned | Kind::Register(..) => false,
    };
    write_hex(negative, if negative { value.unsigned_abs() } else { value as u64 }, text)
}

#[inline(never)]
fn write_hex(negative: bool, magnitude: u64, text: &mut [u8; NUMBER_CAPACITY]) -> usize {
    let zeros = (magnitude | 1).leading_zeros() / 4;
    let start = usize::from(negative);
    text[0] = b'-';
    text[start..start + 2].copy_from_slice(b"0x");
    let aligned = (magnitude << (4 * zeros)).to_be_bytes();
    let pairs = text[start + 2..].as_chunks_mut().0;
    let mut spell = |bytes: Range<usize>| bytes.for_each(|byte| pairs[byte] = HEX_PAIRS[usize::from(aligned[byte])]);
    spell(0..4);
    if zeros < 8 {
        spell(4..8);
    }
    start + 18 - zeros as usize
}

/// The two hex digits of each byte.
pub static HEX_PAIRS: [[u8; 2]; 256] = {
    let digits = b"0123456789abcdef";
    let mut pairs = [[0; 2]; 256];
    let mut byte = 0;
    while byte < pairs.len() {
        pairs[byte] = [digits[byte >> 4], digits[byte & 0xf]];
        byte += 1;
    }
    pairs
};
