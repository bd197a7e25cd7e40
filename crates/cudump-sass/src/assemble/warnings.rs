//! What can be encoded, but may not be what was meant.

use super::diagnostic::Diagnostic;
use super::statement::{Statement, is_word, word_length};
use crate::{Access, Instruction, RegisterFile};

/// What a listing hides is mentioned once, since it may stand on every other line.
#[derive(Default)]
pub struct Warnings {
    pub found: Vec<Diagnostic>,
    has_told_of_descriptor: bool,
    has_told_of_nan: bool,
}

impl Warnings {
    pub fn check(&mut self, instruction: &Instruction, statement: &Statement) {
        for access in instruction.wide_accesses() {
            self.check_descriptor(access, statement);
        }
        let is_nan = |word: &[u8]| matches!(word, b"QNAN" | b"SNAN");
        if !self.has_told_of_nan
            && instruction.details().operand_characters.allow(b"QNAN")
            && let Some(at) = statement.text().windows(4).position(is_nan)
        {
            self.has_told_of_nan = true;
            let message =
                "here and below, the payload of a NaN is a guess; to choose it, write the bits, as in 0x7fffffff";
            self.found.push(Diagnostic::new(statement.origin(at..at + 4), message));
        }
    }

    fn check_descriptor(&mut self, Access { first, .. }: Access, statement: &Statement) {
        let text = statement.text();
        if first.file == RegisterFile::Uniform
            && !self.has_told_of_descriptor
            && !text.windows(2).any(|pair| pair == b"UR")
        {
            self.has_told_of_descriptor = true;
            let message = format!(
                "here and below, the descriptor is taken to be in {first}; to choose it, write `desc[{first}]` before the address"
            );
            self.found.push(Diagnostic::new(statement.span.clone(), message));
        }
    }
}

/// Pairs and quads that start at the wrong register. They have encodings, which nvdisasm prints, but a GPU traps.
pub fn misaligned(instruction: &Instruction, statement: &Statement) -> impl Iterator<Item = Diagnostic> {
    instruction.wide_accesses().filter_map(|Access { first, count }| {
        let alignment = if count >= 4 { 4 } else { 2 };
        if !matches!(first.file, RegisterFile::General | RegisterFile::Uniform) || first.number % alignment == 0 {
            return None;
        }
        let (text, name) = (statement.text(), first.to_string());
        let is_it = |&at: &usize| {
            (at == 0 || !is_word(text[at - 1])) && text[at..][..word_length(&text[at..])] == *name.as_bytes()
        };
        let stretch = (0..text.len()).find(is_it).map_or(0..text.len(), |at| at..at + name.len());
        let message = format!("{name} is the first of {count} registers; expected a multiple of {alignment}");
        Some(Diagnostic::new(statement.origin(stretch), message))
    })
}
