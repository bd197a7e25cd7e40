//! Reads the words, numbers and strings of one line.

use cudump_sass::Diagnostic;

use crate::source::Span;
use crate::words::is_name_byte;

pub type Parsed<T> = Result<T, Diagnostic>;

#[derive(Clone)]
pub struct Cursor<'a> {
    pub text: &'a str,
    /// What is left of the line. It never starts with a blank.
    pub rest: Span,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, line: Span) -> Self {
        let mut cursor = Self { text, rest: line.start..line.start + text[line].trim_end().len() };
        cursor.advance(0);
        cursor
    }

    pub fn remaining(&self) -> &'a str {
        &self.text[self.rest.clone()]
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    /// Passes this many bytes and the blanks after them, and returns the span of the former.
    pub fn advance(&mut self, length: usize) -> Span {
        let span = self.rest.start..self.rest.start + length;
        self.rest.start = self.rest.end - self.text[span.end..self.rest.end].trim_start().len();
        span
    }

    pub fn skip(&mut self, start: &str) -> bool {
        self.remaining().starts_with(start).then(|| self.advance(start.len())).is_some()
    }

    /// The name or number that comes next, which may be empty.
    pub fn peek(&self) -> &'a str {
        let rest = self.remaining();
        &rest[..rest.bytes().take_while(|&byte| is_name_byte(byte)).count()]
    }

    pub fn skip_word(&mut self, word: &str) -> bool {
        self.peek().eq_ignore_ascii_case(word).then(|| self.advance(word.len())).is_some()
    }

    pub fn is_at_number(&self) -> bool {
        self.remaining().starts_with(|first: char| first.is_ascii_digit())
    }

    pub fn expected(&self, what: impl std::fmt::Display) -> Diagnostic {
        let length = self.peek().len().max(self.remaining().chars().next().map_or(0, char::len_utf8));
        Diagnostic::new(self.rest.start..self.rest.start + length, format!("expected {what}"))
    }

    pub fn name(&mut self, what: &str) -> Parsed<Span> {
        match self.peek() {
            word if word.is_empty() || self.is_at_number() => Err(self.expected(what)),
            word => Ok(self.advance(word.len())),
        }
    }

    /// Decimal or hex.
    pub fn wide_number(&mut self, what: &str, limit: u128) -> Parsed<u128> {
        let word = self.peek();
        let number = match word.strip_prefix("0x").or_else(|| word.strip_prefix("0X")) {
            Some(digits) => u128::from_str_radix(digits, 16),
            None => word.parse(),
        };
        match number {
            Ok(number) if number <= limit => {
                self.advance(word.len());
                Ok(number)
            }
            Ok(_) if limit > u32::MAX.into() => Err(self.expected(format_args!("{what}, up to {limit:#x}"))),
            Ok(_) => Err(self.expected(format_args!("{what}, up to {limit}"))),
            Err(_) => Err(self.expected(what)),
        }
    }

    pub fn number<T: Into<u128> + TryFrom<u128> + Copy>(&mut self, what: &str, limit: T) -> Parsed<T> {
        Ok(self.wide_number(what, limit.into())?.try_into().unwrap_or(limit))
    }

    /// A name, or any bytes in quotes.
    pub fn string(&mut self, what: &str) -> Parsed<(Vec<u8>, Span)> {
        let Some(inside) = self.remaining().strip_prefix('"') else {
            return self.name(what).map(|span| (self.text[span.clone()].into(), span));
        };
        let inside = &inside[..inside.find('"').ok_or_else(|| self.expected("a closing `\"` for this"))?];
        let span = self.advance(inside.len() + 2);
        let mut pieces = inside.split("\\x");
        let mut bytes = Vec::from(pieces.next().unwrap_or_default());
        for piece in pieces {
            let byte = piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
            bytes.push(byte.ok_or_else(|| Diagnostic::new(span.clone(), "expected two hex digits after `\\x`"))?);
            bytes.extend(&piece.as_bytes()[2..]);
        }
        Ok((bytes, span))
    }

    /// Up to the next blank or comma.
    pub fn expression(&mut self, what: &str) -> Parsed<Span> {
        let rest = self.remaining();
        match rest.find(|next: char| next == ',' || next.is_whitespace()).unwrap_or(rest.len()) {
            0 => Err(self.expected(what)),
            length => Ok(self.advance(length)),
        }
    }

    pub fn finish(&mut self) -> Parsed<()> {
        self.skip(";");
        if self.is_at_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }
}
