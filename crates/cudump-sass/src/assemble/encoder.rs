//! From one statement to its instruction, or to what is wrong with it.

use super::diagnostic::Diagnostic;
use super::explanation::Failure;
use super::search::{Request, Search};
use super::statement::{Statement, word_length};
use crate::{Instruction, InstructionSet, Syntax};

pub struct Encoder {
    set: &'static InstructionSet,
    search: Search,
}

impl Encoder {
    pub fn new(set: &'static InstructionSet) -> Self {
        Self { set, search: Search::new(set) }
    }

    pub fn encode(&mut self, source: &str, statement: &Statement, address: u64) -> Result<Instruction, Diagnostic> {
        let (set, text) = (self.set, statement.text());
        if set.syntax == Syntax::Nouveau {
            return Err(Diagnostic::new(statement.span.clone(), "nouveau's syntax cannot be assembled"));
        }
        let control = statement.control_code.clone().map(|span| {
            set.parse_control_code(&source[span.start + 1..span.end - 1])
                .map_err(|message| Diagnostic::new(span, message))
        });
        let request = Request::new(text, address, control.transpose()?).ok_or_else(|| {
            let name = 1 + usize::from(text.get(1) == Some(&b'!'));
            let span = statement.origin(0..name + word_length(&text[name..]));
            Diagnostic::new(span, "expected a guard from `@P0` to `@P6`, or the same with `!` or `UP`")
        })?;
        let instruction = self.search.instruction(&request);
        let mut instruction =
            instruction.ok_or_else(|| Failure { set, source, statement, request: &request }.explain())?;
        match statement.brace {
            None => {}
            Some(at) if !set.paired.is_possible() => {
                return Err(Diagnostic::new(at..at + 1, format!("sm_{} does not issue instructions in pairs", set.sm)));
            }
            Some(_) if request.control.is_none() => instruction.word = set.paired.force(instruction.word),
            Some(_) if set.paired.matches(instruction.word) => {}
            Some(at) => {
                return Err(Diagnostic::new(
                    at..at + 1,
                    "the brace pairs this instruction with the next, but its control code does not",
                ));
            }
        }
        Ok(instruction)
    }
}
