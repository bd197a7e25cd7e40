//! Assembles one instruction, after putting numbers in the place of its names and labels.

use std::fmt::Write;

use cudump_binary::ValuePart;
use cudump_sass::{Diagnostic, Instruction, InstructionSet, LineAssembler};

use super::expression::{Scope, Sum};
use super::names::{Names, is_word_byte};
use crate::parse::{Cursor, Parsed};
use crate::source::Span;

const OPENINGS: [(&str, ValuePart); 3] =
    [("`(", ValuePart::Whole), ("32@lo(", ValuePart::Low32), ("32@hi(", ValuePart::High32)];

pub struct LineEncoder {
    set: &'static InstructionSet,
    assembler: LineAssembler,
    /// The line, with its replacements.
    buffer: String,
    /// Each in the buffer and in the source.
    replacements: Vec<(Span, Span)>,
}

/// An operand that the linker or the driver fills in.
pub struct Reference {
    pub part: ValuePart,
    pub sum: Sum,
    pub span: Span,
}

pub struct EncodedLine {
    pub instruction: Instruction,
    pub names_address: bool,
    /// Whether it was written with `@PT`.
    pub has_true_guard: bool,
    pub reference: Option<Reference>,
}

impl LineEncoder {
    pub fn new(set: &'static InstructionSet) -> Self {
        Self { set, assembler: LineAssembler::new(set), buffer: String::new(), replacements: Vec::new() }
    }

    pub fn encode(&mut self, scope: &Scope<'_>, names: &Names, line: Span, address: u64) -> Parsed<EncodedLine> {
        let text = &scope.text[line.clone()];
        let (bytes, mnemonic) = (text.as_bytes(), mnemonic_of(text));
        let (mut names_address, mut reference) = (false, None);
        let (mut at, mut copied) = (if text.starts_with('[') { text.find(']').unwrap_or(0) } else { 0 }, 0);
        self.buffer.clear();
        self.replacements.clear();
        while at < bytes.len() {
            if !is_word_byte(bytes[at]) && bytes[at] != b'`' {
                at += 1;
                continue;
            }
            let rest = &text[at..];
            let opening =
                OPENINGS.iter().find(|opening| matches!(bytes[at], b'`' | b'3') && rest.starts_with(opening.0));
            let name = names.find(rest).filter(|_| !mnemonic.contains(&at) && (at == 0 || bytes[at - 1] != b'.'));
            if opening.is_none() && name.is_none() {
                at += rest.bytes().take_while(|&byte| is_word_byte(byte)).count().max(1);
                continue;
            }
            self.buffer.push_str(&text[copied..at]);
            let start = self.buffer.len();
            let length = match (opening, name) {
                (Some(&(opening, part)), _) => {
                    let unclosed =
                        || Diagnostic::new(line.start + at..line.start + at + opening.len(), "expected a `)` for this");
                    let length = bracketed_length(rest).ok_or_else(unclosed)?;
                    let span = line.start + at..line.start + at + length;
                    let sum = scope.sum(span.start + opening.len()..span.end - 1, address)?;
                    let number = self.number(&sum, part, &text[mnemonic.clone()], address);
                    _ = write!(
                        self.buffer,
                        "{}{:#x}",
                        if number.unwrap_or(0) < 0 { "-" } else { "" },
                        number.unwrap_or(0).unsigned_abs()
                    );
                    names_address = true;
                    if number.is_none() && reference.replace(Reference { part, sum, span: span.clone() }).is_some() {
                        return Err(Diagnostic::new(span, "an instruction takes the address of one symbol at most"));
                    }
                    length
                }
                (None, name) => {
                    let (length, spelling) = name.unwrap_or((1, ""));
                    match with_offset(spelling, scope.text, line.start + at + length..line.end) {
                        Some((sum, end)) => {
                            _ = write!(self.buffer, "{sum:#x}");
                            end - line.start - at
                        }
                        None => {
                            self.buffer.push_str(spelling);
                            length
                        }
                    }
                }
            };
            self.replacements.push((start..self.buffer.len(), at..at + length));
            (at, copied) = (at + length, at + length);
        }
        self.buffer.push_str(&text[copied..]);
        let has_true_guard = text[..mnemonic.start].trim_end().ends_with("@PT");
        if let Some(guard) = has_true_guard.then(|| self.buffer.find("@PT")).flatten() {
            // What ignores its guard takes none.
            self.buffer.replace_range(guard..guard + 3, "   ");
        }
        match self.assembler.encode(&self.buffer, address) {
            Ok(instruction) => Ok(EncodedLine { instruction, names_address, has_true_guard, reference }),
            Err(mistake) => {
                let last = text.rsplit([' ', '\t', ',']).next().filter(|last| scope.labels.contains_key(last));
                let bare = |label: &str| {
                    Diagnostic::new(line.end - label.len()..line.end, format!("write a label as `({label})"))
                };
                Err(last.map_or_else(|| self.in_source(mistake, line.start), bare))
            }
        }
    }

    /// Of the line that was encoded last, which starts there.
    pub fn warnings(&mut self, instruction: &Instruction, start: usize, warnings: &mut Vec<Diagnostic>) {
        let first = warnings.len();
        warnings.extend(self.assembler.warnings(instruction));
        warnings[first..].iter_mut().for_each(|warning| *warning = self.in_source(warning.clone(), start));
    }

    /// Likewise.
    pub fn misaligned(&self, instruction: &Instruction, start: usize) -> impl Iterator<Item = Diagnostic> {
        self.assembler.misaligned(instruction).map(move |fault| self.in_source(fault, start))
    }

    /// `None` if it takes a relocation.
    fn number(&self, sum: &Sum, part: ValuePart, mnemonic: &str, address: u64) -> Option<i64> {
        let is = |names: &[&str]| {
            names.iter().any(|name| mnemonic.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name)))
        };
        if sum.symbol.is_some() || part != ValuePart::Whole || is(&["CALL.ABS", "JCAL", "JMP"]) {
            return None;
        }
        // `BRX` takes the distance from the next instruction.
        let base = if is(&["BRX"]) && !sum.is_from_here { address + self.set.word_size() as u64 } else { 0 };
        Some(sum.number.wrapping_sub(base as i64))
    }

    fn in_source(&self, mut diagnostic: Diagnostic, start: usize) -> Diagnostic {
        let place = |offset: usize, is_end: bool| {
            let before = self.replacements.iter().rfind(|(new, _)| new.start + usize::from(is_end) <= offset);
            start
                + match before {
                    None => offset,
                    Some((new, old)) if offset >= new.end => old.end + offset - new.end,
                    Some((_, old)) => {
                        if is_end {
                            old.end
                        } else {
                            old.start
                        }
                    }
                }
        };
        let first = place(diagnostic.span.start, false);
        diagnostic.span = first..place(diagnostic.span.end, true).max(first);
        diagnostic
    }
}

/// The sum of a name that stands for an address and the `+4` after it, and where that ends.
fn with_offset(spelling: &str, text: &str, after: Span) -> Option<(u64, usize)> {
    let base = u64::from_str_radix(spelling.strip_prefix("0x")?, 16).ok()?;
    let mut cursor = Cursor::new(text, after.clone());
    let offset = cursor.skip("+").then(|| cursor.number("an offset", u32::MAX).ok()).flatten()?;
    Some((base + u64::from(offset), after.end - cursor.remaining().len()))
}

/// With its modifiers.
fn mnemonic_of(text: &str) -> Span {
    let mut rest = text.strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or(text, |(_, rest)| rest);
    rest = rest.trim_start().trim_start_matches('{').trim_start();
    if rest.starts_with('@') {
        rest = rest.trim_start_matches(|next: char| !next.is_whitespace()).trim_start();
    }
    let start = text.len() - rest.len();
    start..start + rest.bytes().take_while(|&byte| is_word_byte(byte) || byte == b'.').count()
}

/// Up to and with the `)` that closes the first `(`.
fn bracketed_length(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    let closes = |byte| {
        depth = depth + usize::from(byte == b'(') - usize::from(byte == b')');
        byte == b')' && depth == 0
    };
    text.bytes().position(closes).map(|last| last + 1)
}
