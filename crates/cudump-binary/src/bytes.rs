//! Checked reads of offsets and lengths that a file declares.

use std::fmt::Display;

use object::Pod;

use crate::{Fault, Result};

/// The `length` bytes at `offset`, which the error calls `what`.
pub(crate) fn slice(data: &[u8], offset: u64, length: u64, what: impl Display) -> Result<&[u8]> {
    let end = offset.saturating_add(length);
    let range = usize::try_from(offset).ok().zip(usize::try_from(end).ok());
    range.and_then(|(start, end)| data.get(start..end)).ok_or_else(|| Fault::truncated(what, end, data.len()))
}

/// As many of the `length` bytes at `offset` as are there.
pub(crate) fn present(data: &[u8], offset: u64, length: u64) -> &[u8] {
    let within = |position: u64| position.min(data.len() as u64) as usize;
    &data[within(offset)..within(offset.saturating_add(length))]
}

/// The `N` bytes at `offset`.
pub(crate) fn array<const N: usize>(data: &[u8], offset: u64, what: impl Display) -> Result<[u8; N]> {
    let mut array = [0; N];
    array.copy_from_slice(slice(data, offset, N as u64, what)?);
    Ok(array)
}

/// As many whole records as `data` holds.
pub(crate) fn records<T: Pod>(data: &[u8]) -> &[T] {
    object::pod::slice_from_bytes(data, data.len() / size_of::<T>()).map_or(&[], |(records, _)| records)
}

/// As many whole little-endian words as `data` holds.
pub fn words(data: &[u8]) -> impl ExactSizeIterator<Item = u32> {
    data.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
}

pub(crate) fn until_nul(text: &[u8]) -> &[u8] {
    memchr::memchr(0, text).map_or(text, |end| &text[..end])
}

/// A fixed-size header, whose fields are at offsets known to lie inside it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fields<const N: usize>(pub [u8; N]);

impl<const N: usize> Fields<N> {
    pub fn u16(&self, offset: usize) -> u16 {
        u16::from_le_bytes(self.field(offset))
    }

    pub fn u32(&self, offset: usize) -> u32 {
        u32::from_le_bytes(self.field(offset))
    }

    pub fn u64(&self, offset: usize) -> u64 {
        u64::from_le_bytes(self.field(offset))
    }

    fn field<const WIDTH: usize>(&self, offset: usize) -> [u8; WIDTH] {
        std::array::from_fn(|index| self.0[offset + index])
    }
}
