//! Assembles a whole text. An instruction that names a later label waits until the end.

use std::ops::Range;

use super::diagnostic::{AssemblyError, Diagnostic, locate};
use super::encoder::Encoder;
use super::layout::Layout;
use super::scanner::{Item, Labels, Scanner};
use super::statement::Statement;
use super::warnings::{Warnings, misaligned};
use crate::{Instruction, InstructionSet};

/// Machine code that was assembled from text.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Assembly {
    /// The bytes, as they stand in a cubin's `.text` section.
    pub code: Vec<u8>,
    /// What has an encoding but is unlikely to run, such as a pair of registers that starts at an odd one.
    pub warnings: Vec<Diagnostic>,
}

struct Waiting<'a> {
    scanner: Scanner<'a>,
    address: u64,
}

pub struct Program<'a> {
    set: &'static InstructionSet,
    source: &'a str,
    encoder: Encoder,
    statement: Statement,
    labels: Labels<'a>,
    layout: Layout,
    errors: Vec<Diagnostic>,
    warnings: Warnings,
}

impl<'a> Program<'a> {
    pub fn new(set: &'static InstructionSet, source: &'a str) -> Self {
        let (encoder, statement, layout) = (Encoder::new(set), Statement::new(), Layout::new(set));
        Self {
            set,
            source,
            encoder,
            statement,
            labels: Labels::new(),
            layout,
            errors: Vec::new(),
            warnings: Warnings::default(),
        }
    }

    pub fn assemble(mut self) -> Result<Assembly, AssemblyError> {
        let (mut scanner, mut waiting) = (Scanner::new(self.source), Vec::new());
        loop {
            let (start, address) = (scanner, self.layout.next_address());
            let instruction = match scanner.next(&mut self.statement, &self.labels) {
                None => break,
                Some(Item::Label(name)) => {
                    self.define(name);
                    continue;
                }
                Some(Item::Unresolved(_)) => {
                    waiting.push(Waiting { scanner: start, address });
                    None
                }
                Some(item) => self.encode(item, address),
            };
            // After an error, Tesla's words may be out of step, and that is not to be reported again and again.
            let whole = self.set.word_size() - self.layout.code.len() % self.set.word_size();
            self.layout.reserve(instruction.map_or(whole, |instruction| instruction.size()));
            instruction.inspect(|instruction| self.layout.put(address, instruction.word));
        }
        for Waiting { mut scanner, address } in waiting {
            let item = scanner.next(&mut self.statement, &self.labels);
            match item.and_then(|item| self.encode(item, address)) {
                Some(instruction) if instruction.size() == self.set.word_size() => {
                    self.layout.put(address, instruction.word)
                }
                Some(_) => self.errors.push(Diagnostic::new(
                    self.statement.span.clone(),
                    "an instruction of 4 bytes cannot name a later label",
                )),
                None => {}
            }
        }
        if !self.errors.is_empty() {
            return Err(AssemblyError::new(self.errors, self.source));
        }
        locate(&mut self.warnings.found, self.source);
        Ok(Assembly { code: self.layout.code, warnings: self.warnings.found })
    }

    fn define(&mut self, name: Range<usize>) {
        let label = &self.source[name.clone()];
        if self.labels.insert(label, self.layout.label_address()).is_some() {
            self.errors.push(Diagnostic::new(name, format!("the label `{label}` is defined twice")));
        }
    }

    fn encode(&mut self, item: Item, address: u64) -> Option<Instruction> {
        let encoded =
            encode_item(item, &mut self.encoder, &self.statement, self.source, address).and_then(|instruction| {
                match address.is_multiple_of(instruction.size() as u64) {
                    true => Ok(instruction),
                    false => Err(Diagnostic::new(
                        self.statement.span.clone(),
                        "instructions of 4 bytes come in pairs; expected a second one before this",
                    )),
                }
            });
        let instruction = encoded.map_err(|error| self.errors.push(error)).ok()?;
        self.warnings.check(&instruction, &self.statement);
        self.warnings.found.extend(misaligned(&instruction, &self.statement));
        Some(instruction)
    }
}

pub fn encode_item(
    item: Item,
    encoder: &mut Encoder,
    statement: &Statement,
    source: &str,
    address: u64,
) -> Result<Instruction, Diagnostic> {
    match item {
        Item::Instruction => encoder.encode(source, statement, address),
        Item::Bad(error) => Err(error),
        Item::Unresolved(name) => Err(Diagnostic::new(name.clone(), format!("there is no label `{}`", &source[name]))),
        Item::Label(name) => Err(Diagnostic::new(name, "expected an instruction, found a label")),
    }
}
