//! What stands before an instruction in NVIDIA's listings: its address, and its guard.

use crate::text::{hex_digits, last_hex_digits};

/// Where the digits of an address start.
pub const ADDRESS_COLUMN: usize = 10;
/// Where an instruction starts, not counting the digits of its address.
pub const TEXT_COLUMN: usize = 31;
/// It reaches the column after any address.
pub const BLANK_MARGIN: [u8; 48] = [b' '; 48];

/// An address has four hex digits, or as many as it needs.
#[inline]
pub fn address_digits(address: u64) -> usize {
    (address | 0x1000).ilog2() as usize / 4 + 1
}

/// Fills in a blank margin with copies of a fixed size, and returns the number of digits.
#[inline(always)]
pub fn write_address(margin: &mut [u8; BLANK_MARGIN.len()], address: u64) -> usize {
    if address >> 16 == 0 {
        margin[ADDRESS_COLUMN - 2..][..8].copy_from_slice(b"/*0000*/");
        margin[ADDRESS_COLUMN..][..4].copy_from_slice(&last_hex_digits(address));
        return 4;
    }
    let digits = address_digits(address);
    margin[ADDRESS_COLUMN - 2..][..2].copy_from_slice(b"/*");
    margin[ADDRESS_COLUMN..][..16].copy_from_slice(&hex_digits(address << (64 - 4 * digits)));
    margin[ADDRESS_COLUMN + digits..][..16].copy_from_slice(b"*/              ");
    digits
}

/// How far a text starts before its column. NVIDIA puts `@P0` there, but not `@UP0`.
#[inline(always)]
pub fn overhang(text: &[u8], guard_length: usize) -> usize {
    let is_uniform = text.first_chunk().is_some_and(|&[_, second, third]| (second == b'U') | (third == b'U'));
    guard_length * usize::from(!is_uniform)
}
