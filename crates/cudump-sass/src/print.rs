//! The text of an instruction, written with fixed-size copies and no allocation.

use std::fmt;

use crate::Instruction;
use crate::tables::{Kind, Part, Parts, Spelling, TEXT};

/// Room for the text of any instruction, and for the slack that the printer's wide copies need.
pub const TEXT_CAPACITY: usize = 320;
pub const NUMBER_CAPACITY: usize = 32;
const COPY_WIDTH: usize = 32;

impl Instruction {
    /// The guard as a listing shows it (`@!P0`), or nothing for an instruction that always runs.
    #[inline]
    pub fn guard_text(&self) -> &'static str {
        Spelling::at(self.form.guards + self.set.guard.get(self.word)).as_str()
    }

    /// Writes everything after the guard, with the closing `;` if the syntax has one, and returns its length.
    /// Bytes beyond that length may be overwritten.
    #[inline]
    #[doc(hidden)]
    pub fn write_operation(&self, text: &mut [u8; TEXT_CAPACITY]) -> usize {
        // The table compiler makes sure that the text fits a byte, and that spares every bounds check here.
        let mut length = 0u8;
        for part in Parts::shown(self.form.print, self.word) {
            let room = text[length.into()..].first_chunk_mut().expect("a byte's range and a copy fit");
            length += match part {
                Part::Text(spelling) => {
                    room.copy_from_slice(&TEXT.as_bytes()[spelling.offset..spelling.offset + COPY_WIDTH]);
                    spelling.length
                }
                Part::Number(number) => {
                    write_number(number.kind, number.value(self.word, self.next_address()), room) as u8
                }
            };
        }
        // The text ends in a space, with a comma before it if there is an operand.
        let end = usize::from(length) - 1;
        let end = end - usize::from(text[end - 1] == b',');
        let spaced = usize::from(!self.is_idle());
        text[end] = b' ';
        text[end + spaced] = b';';
        end + spaced + usize::from(self.set.has_semicolon)
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = [0; TEXT_CAPACITY];
        let length = self.write_operation(&mut text);
        let guard = self.guard_text();
        write!(f, "{guard}{}{}", if guard.is_empty() { "" } else { " " }, String::from_utf8_lossy(&text[..length]))
    }
}

/// Writes a number that is no register, and returns its length.
#[inline]
pub fn write_number(kind: Kind, value: i64, text: &mut [u8; NUMBER_CAPACITY]) -> usize {
    let negative = match kind {
        Kind::Float(format) => return format.write(value as u64, text),
        Kind::Signed | Kind::Target => value < 0,
        Kind::Unsigned | Kind::Register(..) => false,
    };
    let magnitude = if negative { value.unsigned_abs() } else { value as u64 };
    let zeros = (magnitude | 1).leading_zeros() / 4;
    let aligned = magnitude << (4 * zeros);
    let start = usize::from(negative);
    text[0] = b'-';
    text[start..start + 2].copy_from_slice(b"0x");
    text[start + 2..start + 10].copy_from_slice(&hex_digits((aligned >> 32) as u32));
    if zeros < 8 {
        text[start + 10..start + 18].copy_from_slice(&hex_digits(aligned as u32));
    }
    start + 18 - zeros as usize
}

/// Spreads the nibbles over eight bytes, and turns all of them into digits at once.
#[inline]
fn hex_digits(value: u32) -> [u8; 8] {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let spread = u64::from(value);
    let spread = (spread | spread << 16) & 0x0000_ffff_0000_ffff;
    let spread = (spread | spread << 8) & 0x00ff_00ff_00ff_00ff;
    let nibbles = (spread | spread << 4) & (0x0f * EACH);
    let letters = (nibbles + 6 * EACH) >> 4 & EACH;
    (nibbles + u64::from(b'0') * EACH + letters * u64::from(b'a' - b'9' - 1)).to_be_bytes()
}
