//! Appends text to a buffer without `std::fmt`, which costs more than all else in a listing.

pub trait Text {
    fn put(&mut self, parts: &[&[u8]]);
    /// Without `0x`, and with at least this many digits.
    fn put_hex(&mut self, value: u64, least_digits: usize);
    fn put_decimal(&mut self, value: u64);
    /// Adds spaces until the buffer has this length.
    fn pad_to(&mut self, length: usize);
}

impl Text for Vec<u8> {
    #[inline]
    fn put(&mut self, parts: &[&[u8]]) {
        for part in parts {
            self.extend_from_slice(part);
        }
    }

    #[inline]
    fn put_hex(&mut self, value: u64, least_digits: usize) {
        let digits = ((value | 1).ilog2() as usize / 4 + 1).max(least_digits);
        self.extend((0..digits).rev().map(|digit| b"0123456789abcdef"[(value >> (4 * digit)) as usize & 0xf]));
    }

    #[inline]
    fn put_decimal(&mut self, value: u64) {
        self.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
    }

    #[inline]
    fn pad_to(&mut self, length: usize) {
        self.resize(length.max(self.len()), b' ');
    }
}
