//! The lines of a function: labels, directives, and instructions with their notes.

use cudump_binary::RelocationKind;
use cudump_sass::Diagnostic;

use super::cursor::{Cursor, Parsed};
use super::directives;
use crate::marks::KINDS;
use crate::source::{FunctionText, Line, Note, Table};

/// More than there are types of relocation.
const RELOCATION_KINDS: u32 = 0x100;

pub fn read(function: &mut FunctionText, mut line: Cursor<'_>) -> Parsed<()> {
    while !line.is_at_end() {
        let word = line.peek();
        let after = &line.remaining().as_bytes()[word.len()..];
        // `01:-:-:Y:4` is a control code of maxas, which the instruction's error explains.
        if !word.is_empty() && after.starts_with(b":") && after.get(2) != Some(&b':') {
            function.labels.push((line.name("a label that does not start with a digit")?, function.lines.len()));
            line.skip(":");
        } else if word == ".word" {
            let start = line.advance(word.len()).start;
            let raw = Some(Box::new(line.wide_number("the bits of an instruction", u128::MAX)?));
            function.lines.push(Line { span: start..line.rest.start, raw, notes: Vec::new() });
            line.skip(";");
            notes(function, &mut line)?;
        } else if word.starts_with('.') {
            directives::read(function, &mut line)?;
            return line.finish();
        } else {
            let text = line.remaining().split(';').next().unwrap_or_default().trim_end();
            let span = line.advance(text.len());
            line.skip(";");
            if !matches!(text, "" | "}") {
                function.lines.push(Line { span, raw: None, notes: Vec::new() });
                notes(function, &mut line)?;
            }
        }
    }
    Ok(())
}

fn notes(function: &mut FunctionText, line: &mut Cursor<'_>) -> Parsed<()> {
    let mut last_targets = Vec::new();
    while line.peek().starts_with('.') {
        let word = line.peek();
        let span = line.advance(word.len());
        let note = match word {
            ".flip" => Note::Flip(line.wide_number("a mask of bits", u128::MAX)?),
            ".explicit_descriptor" => Note::ExplicitDescriptor,
            ".reuse_flags" => Note::ReuseFlags(line.number("a mask of flags", 0xf)?),
            ".then_exit" => Note::ThenExit,
            ".relocation" => relocation(line)?,
            ".table" => {
                let table = directives::table(line, span)?;
                let entries = if table.entries.is_empty() { last_targets.clone() } else { table.entries };
                function.tables.push(Table { entries, ..table });
                continue;
            }
            _ => {
                let unknown = || Diagnostic::new(span.clone(), format!("`{word}` is no note on an instruction"));
                let kind = KINDS.iter().find(|kind| kind.name == word).ok_or_else(unknown)?;
                let (mut words, mut targets) = (Vec::from_iter(kind.implied), Vec::new());
                let mut has_more = !line.is_at_end() && !is_note(line.peek());
                while has_more {
                    match line.is_at_number() {
                        true => words.push(line.number("a number", u32::MAX)?),
                        false => targets.push(line.expression("a number or a label")?),
                    }
                    has_more = line.skip(",");
                }
                last_targets.clone_from(&targets);
                Note::Mark { kind, words, targets, span }
            }
        };
        function.lines.last_mut().expect("notes follow an instruction").notes.push(note);
    }
    Ok(())
}

fn is_note(word: &str) -> bool {
    [".flip", ".explicit_descriptor", ".reuse_flags", ".then_exit", ".relocation", ".table"].contains(&word)
        || KINDS.iter().any(|kind| kind.name == word)
}

fn relocation(line: &mut Cursor<'_>) -> Parsed<Note> {
    const WHAT: &str = "a type of relocation, such as R_CUDA_ABS32_LO_32";
    let kind = if line.is_at_number() {
        RelocationKind(line.number(WHAT, u32::MAX)?)
    } else {
        let kind = (0..RELOCATION_KINDS).map(RelocationKind).find(|kind| kind.name() == Some(line.peek()));
        let kind = kind.ok_or_else(|| line.expected(WHAT))?;
        line.advance(line.peek().len());
        kind
    };
    line.skip(",");
    let symbol = line.expression("a symbol")?;
    let addend = line.skip(",").then(|| line.expression("an addend")).transpose()?;
    Ok(Note::Relocation { kind, symbol, addend })
}
