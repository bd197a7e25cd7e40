//! What a rule is given, and what it answers.

use std::sync::Arc;

use cudump_analysis::{Code, LineTable};
use cudump_sass::Instruction;
use cudump_threads::Place;

use super::answer::{Finding, Located, Rule, Severity, SourcePlace};
use crate::kernel::{FunctionName, Unit};

/// One function.
pub struct Subject<'a, 'u> {
    pub unit: &'a Unit<'u>,
    pub section: usize,
    pub name: Arc<FunctionName>,
    pub code: Code<'a>,
    pub is_allowed: bool,
}

#[derive(Default)]
pub struct RuleOutcome {
    pub findings: Vec<Finding>,
    /// Why there may be others.
    pub unknown: Option<String>,
}

impl Subject<'_, '_> {
    pub fn locate(&self, instruction: &Instruction) -> Located {
        self.locate_in(self.section, instruction)
    }

    pub fn locate_place(&self, place: Place) -> Option<Located> {
        Some(self.locate_in(place.section, &self.instruction_at(place)?))
    }

    pub fn instruction_at(&self, place: Place) -> Option<Instruction> {
        let callee =
            (place.section != self.section).then(|| Code::of_section(self.unit.set, self.unit.catalog, place.section));
        let code = callee.as_ref().unwrap_or(&self.code);
        code.instruction(code.at(place.address)?)
    }

    fn locate_in(&self, section: usize, instruction: &Instruction) -> Located {
        let (catalog, rows) = (self.unit.catalog, self.unit.places(LineTable::Source, section, instruction.address()));
        let function = (section != self.section).then(|| catalog.functions_in(section).first().copied()).flatten();
        Located {
            address: instruction.address(),
            function: function.map(|symbol| String::from_utf8_lossy(catalog.symbols[symbol].name()).into()),
            control_code: instruction.control_code().map(|code| code.to_string()),
            text: instruction.to_string().trim_end_matches([' ', ';']).into(),
            source: rows.map(|row| SourcePlace { path: self.unit.source_path(row), line: row.line }).collect(),
        }
    }

    /// For a rule to fill in.
    pub fn finding(&self, rule: Rule, kind: &'static str, severity: Severity, instruction: &Instruction) -> Finding {
        Finding {
            rule,
            kind,
            severity,
            allowed: self.is_allowed,
            name: self.name.clone(),
            site: self.unit.site.clone(),
            instruction: self.locate(instruction),
            related: None,
            register: None,
            threads: Vec::new(),
            memory: None,
            message: String::new(),
            condition: None,
            fix: String::new(),
            fixed: Vec::new(),
        }
    }
}
