//! What a rule is given, and what it answers.

use std::sync::Arc;

use cudump_analysis::{Code, LineTable};
use cudump_sass::Instruction;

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
        let rows = self.unit.places(LineTable::Source, self.section, instruction.address());
        Located {
            address: instruction.address(),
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
            message: String::new(),
            fix: String::new(),
            fixed: Vec::new(),
        }
    }
}
