//! Splits source text into labels and instructions, and drops what a listing has around them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use super::diagnostic::{BYTE_ORDER_MARK, Diagnostic};
use super::statement::{CAPACITY, Statement, is_word};

/// What `nvdisasm -b` prints above the code.
const HEADERS: [&str; 3] = [".headerflags", ".target", ".elftype"];
const MAXAS: &str = "this control code is in the style of maxas, whose barriers count from 1; \
    write it like `[B0-----:R-:W1:Y:S04]`, where they count from 0";

pub type Labels<'a> = HashMap<&'a str, u64>;

pub enum Item {
    Label(Range<usize>),
    /// Its text is in the statement.
    Instruction,
    /// An instruction that names this label, which is not known so far.
    Unresolved(Range<usize>),
    /// An instruction that cannot be read.
    Bad(Diagnostic),
}

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    source: &'a str,
    at: usize,
}

fn may_start_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\x0c' | b'#' | b'/' | b'(' | 0x80..)
}

/// Some files end their lines with a carriage return alone, and a comment must not swallow the rest of those.
pub fn with_line_feeds(source: &str) -> Cow<'_, str> {
    if !source.split('\r').skip(1).any(|after| !after.starts_with('\n')) {
        return source.into();
    }
    source.split("\r\n").map(|lines| lines.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n").into()
}

impl<'a> Scanner<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, at: 0 }
    }

    pub fn is_at_end(&self) -> bool {
        self.rest().is_empty()
    }

    pub fn next(&mut self, statement: &mut Statement, labels: &Labels<'_>) -> Option<Item> {
        statement.clear();
        loop {
            if let Err(unclosed) = self.skip_blanks() {
                return Some(Item::Bad(unclosed));
            }
            let start = self.at;
            match (self.rest().first(), &statement.control_code) {
                (None | Some(b'\n' | b';' | b'}'), Some(code)) => {
                    return Some(Item::Bad(Diagnostic::new(
                        code.clone(),
                        "expected an instruction after the control code",
                    )));
                }
                (None, None) => return None,
                (Some(b'\n' | b';' | b'}'), None) => self.at += 1,
                (Some(b'{'), _) => (statement.brace, self.at) = (Some(start), start + 1),
                (Some(b'['), None) => {
                    self.skip_while(|byte| !matches!(byte, b']' | b'\n' | b';'));
                    if self.rest().first() != Some(&b']') {
                        return Some(self.bad_line(start..start + 1, "the control code has no closing `]`"));
                    }
                    self.at += 1;
                    statement.control_code = Some(start..self.at);
                }
                _ => {
                    self.skip_while(|byte| is_word(byte) || matches!(byte, b'.' | b'$' | b'-'));
                    let word = &self.source[start..self.at];
                    if self.rest().first() == Some(&b':') && !word.is_empty() {
                        return Some(self.label(start, statement));
                    } else if !HEADERS.contains(&word) {
                        self.at = start;
                        return Some(self.instruction(statement, labels));
                    }
                    self.skip_while(|byte| byte != b'\n');
                }
            }
        }
    }

    /// The scanner stands at the colon.
    fn label(&mut self, start: usize, statement: &Statement) -> Item {
        let name = start..self.at;
        if self.rest().get(2) == Some(&b':') && self.rest().get(4) == Some(&b':') {
            self.skip_while(|byte| !byte.is_ascii_whitespace());
            return self.bad_line(start..self.at, MAXAS);
        }
        if statement.control_code.is_some() || statement.brace.is_some() {
            return self.bad_line(name, "a label stands before the control code and the brace");
        }
        self.at += 1;
        Item::Label(name)
    }

    fn instruction(&mut self, statement: &mut Statement, labels: &Labels<'_>) -> Item {
        let (mut last, mut end, mut braces, mut is_in_brackets) = (b' ', self.at, 0usize, false);
        let mut item = Item::Instruction;
        statement.span.start = self.at;
        while let Some(&byte) = self.rest().first() {
            if may_start_blank(byte) {
                let before = self.at;
                if let Err(unclosed) = self.skip_blanks() {
                    return Item::Bad(unclosed);
                }
                if self.at > before {
                    continue;
                }
            }
            let at = self.at;
            if self.at > end && is_word(last) && (is_word(byte) || byte == b'`') {
                statement.push(b' ', end);
            }
            match byte {
                _ if is_word(byte) => {
                    self.at += statement.push_word(self.rest(), at);
                    (last, end) = (byte, self.at);
                    continue;
                }
                b'\n' | b';' => break,
                b'}' if braces == 0 => break,
                b'}' => braces -= 1,
                b'{' => braces += 1,
                b'[' | b']' => is_in_brackets = byte == b'[',
                // NVIDIA writes `[R2+-0x4]`.
                b'-' if is_in_brackets && is_word(last) => statement.push(b'+', at),
                b'`' => {
                    let Some(name) = self.label_in_use() else {
                        return self.bad_line(at..at + 1, "expected a label, as in `(name)");
                    };
                    match labels.get(&self.source[name.clone()]) {
                        Some(address) => format!("{address:#x}").bytes().for_each(|digit| statement.push(digit, at)),
                        None => item = Item::Unresolved(name),
                    }
                    (last, end) = (b'0', self.at);
                    continue;
                }
                _ if !byte.is_ascii_graphic() => {
                    let character = self.source[at..].chars().next().unwrap_or_default();
                    let message = format!("unexpected character U+{:04X}", u32::from(character));
                    return self.bad_line(at..at + character.len_utf8(), &message);
                }
                _ => {}
            }
            statement.push(byte, at);
            self.at += 1;
            (last, end) = (byte, self.at);
        }
        statement.span.end = end;
        // Tools that take a line's `}` for the end of a pair cut it from `DEPBAR {1,0}` too.
        if braces == 1 {
            statement.push(b'}', end - 1);
        }
        statement.drop_slot();
        match statement.is_full() {
            true => Item::Bad(Diagnostic::new(
                statement.span.clone(),
                format!("an instruction has fewer than {CAPACITY} characters"),
            )),
            false => item,
        }
    }

    /// Reads `` `(name) ``.
    fn label_in_use(&mut self) -> Option<Range<usize>> {
        self.rest().starts_with(b"`(").then(|| self.at += 2)?;
        let start = self.at;
        self.skip_while(|byte| is_word(byte) || matches!(byte, b'.' | b'$' | b'-'));
        let name = start..self.at;
        (!name.is_empty() && self.rest().starts_with(b")")).then(|| self.at += 1)?;
        Some(name)
    }

    fn bad_line(&mut self, span: Range<usize>, message: &str) -> Item {
        self.skip_while(|byte| byte != b'\n');
        Item::Bad(Diagnostic::new(span, message))
    }

    /// Skips spaces, comments and nvdisasm's `(*notes*)`, but not the end of a line.
    #[inline(always)]
    fn skip_blanks(&mut self) -> Result<(), Diagnostic> {
        loop {
            match self.rest() {
                [b' ', ..] => self.skip_while(|byte| byte == b' '),
                [b'\t' | b'\r' | b'\x0c', ..] => self.at += 1,
                [b'#', ..] | [b'/', b'/', ..] => self.skip_while(|byte| byte != b'\n'),
                [b'/', b'*', ..] => self.skip_comment("*/")?,
                [b'(', b'*', ..] => self.skip_comment("*)")?,
                [0x80..=0xff, ..] => match self.source[self.at..].chars().next() {
                    Some(blank) if blank.is_whitespace() || blank == BYTE_ORDER_MARK => self.at += blank.len_utf8(),
                    _ => return Ok(()),
                },
                _ => return Ok(()),
            }
        }
    }

    fn skip_comment(&mut self, closing: &str) -> Result<(), Diagnostic> {
        let opening = self.at..self.at + 2;
        let length = self.rest()[2..].windows(2).position(|pair| pair == closing.as_bytes());
        self.at = length.map_or(self.source.len(), |length| opening.end + length + 2);
        length.map(drop).ok_or_else(|| Diagnostic::new(opening, format!("the comment has no closing `{closing}`")))
    }

    #[inline]
    fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|&&byte| test(byte)).count();
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.source.as_bytes()[self.at..]
    }
}
