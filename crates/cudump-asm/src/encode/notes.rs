//! The marks and relocations that a function's lines ask for.

use cudump_binary::Relocation;
use cudump_sass::Diagnostic;

use super::expression::Scope;
use super::line::{EncodedLine, Reference};
use crate::marks::Mark;
use crate::parse::Parsed;
use crate::references::{own_symbol, usual_relocation};
use crate::source::{Note, Span};
use crate::study::Study;

#[derive(Clone, Copy)]
pub struct Symbols<'a> {
    pub study: &'a Study<'a>,
    pub section: usize,
}

pub struct Addresses<'a> {
    scope: &'a Scope<'a>,
    symbols: Option<Symbols<'a>>,
    pub marks: Vec<Mark>,
    pub relocations: Vec<Relocation>,
}

impl<'a> Addresses<'a> {
    pub fn new(scope: &'a Scope<'a>, symbols: Option<Symbols<'a>>) -> Self {
        Self { scope, symbols, marks: Vec::new(), relocations: Vec::new() }
    }

    pub fn reference(&mut self, line: &EncodedLine) -> Parsed<()> {
        let Some(Reference { part, sum, span }) = &line.reference else { return Ok(()) };
        let Some((mut relocation, _)) = usual_relocation(&line.instruction, *part, 0, sum.number) else {
            return Err(match sum.symbol.clone().filter(|name| self.symbol(name).is_err() || self.symbols.is_none()) {
                Some(name) => self.scope.no_label(name),
                None => Diagnostic::new(
                    span.clone(),
                    "this operand cannot take an address that is only known when the code is loaded",
                ),
            });
        };
        let Some(Symbols { study, section }) = self.symbols else { return Ok(()) };
        let unnamed = || Diagnostic::new(span.clone(), "this function has no symbol to count from");
        relocation.symbol = match &sum.symbol {
            Some(name) => self.symbol(name)?,
            None => own_symbol(&study.catalog, section).ok_or_else(unnamed)?,
        };
        self.relocations.push(relocation);
        Ok(())
    }

    pub fn note(&mut self, note: &Note, address: u64) -> Parsed<()> {
        match note {
            Note::Mark { kind, words, targets, span } => {
                let targets = targets.iter().map(|target| self.scope.address(target)).collect::<Parsed<_>>()?;
                let mark = Mark { targets, ..Mark::new(kind.id, address, words.clone()) };
                mark.check().map_err(|message| Diagnostic::new(span.clone(), message))?;
                self.marks.push(mark);
            }
            Note::Relocation { kind, symbol: name, addend } => {
                let symbol = self.symbol(name)?;
                let value = self.symbols.map_or(0, |symbols| symbols.study.catalog.symbols[symbol as usize].value);
                let addend = addend.clone().map(|span| {
                    let sum = self.scope.sum(span.clone(), address)?;
                    // A subroutine's own label tells where it is now.
                    let start =
                        self.scope.labels.get(&self.scope.text[name.clone()]).map(|&at| self.scope.places.starts[at]);
                    let start = if sum.names_label { start.unwrap_or(value) } else { 0 };
                    self.scope.address(&span).map(|number| number.wrapping_sub(start) as i64)
                });
                self.relocations.push(Relocation::new(address, *kind, symbol, addend.transpose()?));
            }
            Note::Flip(_) | Note::ExplicitDescriptor | Note::ReuseFlags(_) | Note::ThenExit => {}
        }
        Ok(())
    }

    fn symbol(&self, span: &Span) -> Parsed<u32> {
        let name = &self.scope.text[span.clone()];
        let unknown = || Diagnostic::new(span.clone(), format!("there is no label or symbol `{name}`"));
        self.symbols.map_or(Ok(0), |symbols| symbols.study.names.find(name).ok_or_else(unknown))
    }
}
