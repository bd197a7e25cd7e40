//! The rule `hazard`.

use cudump_analysis::hazard::{Fix, Hazard, Unknown, by_address, hazards};

use super::answer::{Finding, Rule, Severity};
use super::subject::{RuleOutcome, Subject};

/// A finding takes some hundred times the bytes of its instruction, and nobody reads more.
const MOST_FINDINGS: usize = 1000;

pub fn check(subject: &Subject<'_, '_>) -> RuleOutcome {
    let report = hazards(&subject.code);
    let errors = report.hazards.iter().take(MOST_FINDINGS);
    let mut outcome = RuleOutcome {
        findings: errors.filter_map(|hazard| finding(subject, hazard, Severity::Error)).collect(),
        unknown: report.unknown.as_ref().map(|unknown| unknown.sentence(&subject.code)),
    };
    if let (Some(Unknown::Distance(hazard)), Some(reason)) = (&report.unknown, &outcome.unknown) {
        let warning = finding(subject, hazard, Severity::Warning);
        outcome.findings.extend(warning.map(|warning| Finding { message: reason.clone(), ..warning }));
    }
    if report.hazards.len() > MOST_FINDINGS {
        outcome.unknown =
            Some(format!("only the first {MOST_FINDINGS} of {} hazards are listed", report.hazards.len()));
    }
    outcome
}

fn finding(subject: &Subject<'_, '_>, hazard: &Hazard, severity: Severity) -> Option<Finding> {
    let (code, place) = (&subject.code, by_address(&subject.code));
    let fixed = |fix: &Fix| Some(subject.locate(&code.instruction(fix.position)?.with_schedule(fix.schedule)));
    Some(Finding {
        related: code.instruction(hazard.producer).map(|producer| subject.locate(&producer)),
        register: hazard.register.map(|register| register.to_string()),
        message: hazard.problem(code, &place),
        fix: hazard.remedy(code, &place),
        fixed: hazard.fixes.iter().filter_map(fixed).collect(),
        ..subject.finding(Rule::Hazard, hazard.kind.name(), severity, &code.instruction(hazard.consumer)?)
    })
}
