//! Assembles one instruction at a time, for callers that have their own labels and layout.

use super::diagnostic::Diagnostic;
use super::encoder::Encoder;
use super::program::encode_item;
use super::scanner::{Item, Labels, Scanner};
use super::statement::Statement;
use super::warnings::{Warnings, misaligned};
use crate::{Instruction, InstructionSet};

/// It keeps its buffers from one instruction to the next. Its diagnostics have spans, but no lines and columns.
pub struct LineAssembler {
    encoder: Encoder,
    statement: Statement,
    labels: Labels<'static>,
    warnings: Warnings,
}

impl LineAssembler {
    /// For code of this architecture.
    pub fn new(set: &'static InstructionSet) -> Self {
        let (encoder, statement) = (Encoder::new(set), Statement::new());
        Self { encoder, statement, labels: Labels::new(), warnings: Warnings::default() }
    }

    /// For a text that is to be one instruction and nothing else.
    pub fn encode(&mut self, source: &str, address: u64) -> Result<Instruction, Diagnostic> {
        let mut scanner = Scanner::new(source);
        let item = scanner.next(&mut self.statement, &self.labels);
        let item = item.ok_or_else(|| Diagnostic::new(0..0, "expected an instruction"))?;
        let instruction = encode_item(item, &mut self.encoder, &self.statement, source, address)?;
        if scanner.is_at_end() {
            return Ok(instruction);
        }
        let mut second = Statement::new();
        let span = match scanner.next(&mut second, &self.labels) {
            None => return Ok(instruction),
            Some(Item::Bad(error)) => return Err(error),
            Some(Item::Label(name)) => name,
            Some(Item::Instruction | Item::Unresolved(_)) => second.span,
        };
        Err(Diagnostic::new(span, "expected only one instruction"))
    }

    /// What is doubtful about the instruction that was encoded last.
    pub fn warnings(&mut self, instruction: &Instruction) -> impl Iterator<Item = Diagnostic> {
        self.warnings.check(instruction, &self.statement);
        self.warnings.found.drain(..)
    }

    /// Its pairs and quads of registers that start where a GPU traps on them.
    pub fn misaligned(&self, instruction: &Instruction) -> impl Iterator<Item = Diagnostic> {
        misaligned(instruction, &self.statement)
    }
}
