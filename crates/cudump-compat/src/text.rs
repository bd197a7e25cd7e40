//! Appends text to a buffer without `std::fmt`, which costs more than all else in a listing.

use bytemuck::cast;
use cudump_sass::HEX_PAIRS;
use wide::{u8x16, u64x2};

pub trait Text {
    fn put(&mut self, parts: &[&[u8]]);
    /// Without `0x`, and with at least this many digits, up to 16.
    fn put_hex(&mut self, value: u64, least_digits: usize);
    fn put_decimal(&mut self, value: u64);
    /// Adds spaces until the buffer has this length.
    fn pad_to(&mut self, length: usize);
}

impl Text for Vec<u8> {
    #[inline(always)]
    fn put(&mut self, parts: &[&[u8]]) {
        for part in parts {
            self.extend_from_slice(part);
        }
    }

    #[inline]
    fn put_hex(&mut self, value: u64, least_digits: usize) {
        let digits = ((value | 1).ilog2() as usize / 4 + 1).max(least_digits);
        // A copy of a fixed size is the quick one.
        let end = self.len() + digits;
        self.extend_from_slice(&hex_digits(value << (64 - 4 * digits)));
        self.truncate(end);
    }

    #[inline]
    fn put_decimal(&mut self, value: u64) {
        // A copy of a fixed size is the quick one, and most numbers are those of labels.
        if value >= 100_000 {
            return self.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
        }
        let digit = |place: u32| u64::from(value as u32 / 10_u32.pow(4 - place) % 10) << (8 * place);
        let digits = digit(0) | digit(1) | digit(2) | digit(3) | digit(4);
        let zeros = (digits | 1 << 32).trailing_zeros() / 8;
        let end = self.len() + 5 - zeros as usize;
        self.extend_from_slice(&((digits | u64::from_le_bytes([b'0'; 8])) >> (8 * zeros)).to_le_bytes());
        self.truncate(end);
    }

    #[inline]
    fn pad_to(&mut self, length: usize) {
        self.resize(length.max(self.len()), b' ');
    }
}

#[inline(always)]
pub fn hex_digits(value: u64) -> [u8; 16] {
    let bytes = u64x2::new([value.to_be(), 0]);
    let nibbles = u8x16::unpack_low(cast(bytes >> 4), cast(bytes)) & u8x16::splat(0xf);
    let is_letter = nibbles.max(u8x16::splat(10)).cmp_eq(nibbles);
    (nibbles + u8x16::splat(b'0') + (is_letter & u8x16::splat(b'a' - b'9' - 1))).to_array()
}

#[inline(always)]
pub fn last_hex_digits(value: u64) -> [u8; 4] {
    let pair = |byte: u8| u32::from(u16::from_le_bytes(HEX_PAIRS[usize::from(byte)]));
    (pair((value >> 8) as u8) | pair(value as u8) << 16).to_le_bytes()
}

pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_are_what_fmt_writes() {
        for value in (0..110_000).chain([u64::MAX]) {
            let mut text = b"=".to_vec();
            text.put_decimal(value);
            assert_eq!(text, format!("={value}").as_bytes());
        }
    }

    #[test]
    fn hex_is_what_fmt_writes() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let (value, least, mut text) = (random.u64(..) >> random.u32(..64), random.usize(..=16), b"0x".to_vec());
            text.put_hex(value, least);
            assert_eq!(text, format!("0x{value:0least$x}").as_bytes());
        }
    }
}
