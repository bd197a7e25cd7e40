//! The buffer that `-elf` is formatted into. Appending cannot fail, which keeps the formatting code plain.

use std::fmt;
use std::io::{self, Write};

use crate::console::Output;
use crate::text::{Text as _, hex_digits};

/// The most that is held for one cubin while it waits for its turn.
const HELD_LIMIT: usize = 48 << 20;
const STREAMED_LIMIT: usize = 256 << 10;

pub struct Text<'o> {
    bytes: Vec<u8>,
    limit: usize,
    out: Option<&'o mut Output>,
    /// After a failure, further text is dropped.
    outcome: io::Result<()>,
}

impl<'o> Text<'o> {
    pub fn held(expected_size: usize) -> Self {
        Self { bytes: Vec::with_capacity(expected_size.min(HELD_LIMIT)), limit: HELD_LIMIT, out: None, outcome: Ok(()) }
    }

    pub fn streamed(out: &'o mut Output) -> Self {
        Self { bytes: Vec::new(), limit: STREAMED_LIMIT, out: Some(out), outcome: Ok(()) }
    }

    /// What has not been written yet. Held text fails if it outgrew its limit.
    pub fn finish(self) -> io::Result<Vec<u8>> {
        self.outcome.map(|()| self.bytes)
    }

    pub fn has_failed(&self) -> bool {
        self.outcome.is_err()
    }

    #[inline]
    pub fn put(&mut self, bytes: impl AsRef<[u8]>) {
        if self.bytes.len() > self.limit {
            self.make_room();
        }
        self.bytes.extend_from_slice(bytes.as_ref());
    }

    pub fn parts(&mut self, parts: &[&[u8]]) {
        parts.iter().for_each(|part| self.put(part));
    }

    /// As `{value:#x}` after `label`. This and the next few spare `write!`, which is slow, where there is much to write.
    #[inline]
    pub fn hex(&mut self, label: &str, value: impl Into<u64>) {
        self.put(label);
        self.bytes.extend_from_slice(b"0x");
        self.bytes.put_hex(value.into(), 1);
    }

    pub fn decimal(&mut self, label: &str, value: u64) {
        self.put(label);
        self.bytes.put_decimal(value);
    }

    /// As `{prefix}{value:x}`, right-aligned in `width` and with a space after it. Like C, it gives 0 no prefix.
    #[inline]
    pub fn hex_cell(&mut self, prefix: &str, value: impl Into<u64>, width: usize) {
        let value = value.into();
        let (prefix, digits) = (if value == 0 { "" } else { prefix }, (value | 1).ilog2() as usize / 4 + 1);
        self.bytes.pad_to(self.bytes.len() + width.saturating_sub(prefix.len() + digits));
        self.bytes.extend_from_slice(prefix.as_bytes());
        self.bytes.put_hex(value, 1);
        self.bytes.push(b' ');
    }

    /// Lets `write!` append.
    pub fn write_fmt(&mut self, arguments: fmt::Arguments<'_>) {
        self.put([]);
        self.bytes.write_fmt(arguments).expect("a vector takes any bytes");
    }

    /// Ends a line that damage has cut short.
    pub fn end_line(&mut self) {
        if self.bytes.last().is_some_and(|&byte| byte != b'\n') {
            self.put("\n");
        }
    }

    /// Four 32-bit words a line, then the bytes that are left over.
    pub fn hex_dump(&mut self, data: &[u8]) {
        let (lines, rest) = data.as_chunks::<16>();
        for bytes in lines {
            let mut line = *b"0x00000000 0x00000000 0x00000000 0x00000000\n";
            for (places, pair) in line.as_chunks_mut::<22>().0.iter_mut().zip(bytes.as_chunks().0) {
                let digits = hex_digits(u64::from_le_bytes(*pair));
                places[2..10].copy_from_slice(&digits[8..]);
                places[13..21].copy_from_slice(&digits[..8]);
            }
            self.put(line);
        }
        let (words, bytes) = rest.as_chunks();
        for &word in words {
            self.parts(&[b"0x", &word_digits(word), b" "]);
        }
        for &byte in bytes {
            self.parts(&[b"0x", &hex_digits(byte.into())[14..], b" "]);
        }
        self.put("\n");
    }

    /// With two spaces after each word, and a first line of another length.
    pub fn old_hex_dump(&mut self, data: &[u8], first_line: usize) {
        let (words, bytes) = data.as_chunks();
        for (count, &word) in (1_usize..).zip(words) {
            let is_last_of_line = count >= first_line && (count - first_line).is_multiple_of(4);
            self.parts(&[b"0x", &word_digits(word), if is_last_of_line { b"  \n" } else { b"  " }]);
        }
        bytes.iter().for_each(|byte| write!(self, "{byte:2x} "));
        self.put("\n");
    }

    #[cold]
    fn make_room(&mut self) {
        if self.outcome.is_ok() {
            self.outcome = match &mut self.out {
                Some(out) => out.write_all(&self.bytes),
                None => Err(io::ErrorKind::OutOfMemory.into()),
            };
        }
        self.bytes.clear();
    }
}

fn word_digits(word: [u8; 4]) -> [u8; 8] {
    hex_digits(u32::from_le_bytes(word).into()).as_chunks().0[1]
}
