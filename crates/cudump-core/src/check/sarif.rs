//! The findings in SARIF.

use std::io::{self, Write};

use serde_json::{Value, json};
use strum::VariantArray;

use super::answer::{Check, Finding, Located, Rule};
use crate::sarif;

impl Check {
    /// Writes the findings as a SARIF log. Unknown verdicts and errors are its notifications.
    pub fn write_sarif(&self, out: &mut dyn Write) -> io::Result<()> {
        let unknown = self.kernels.iter().flat_map(|kernel| {
            let (name, target) = (kernel.name.short(), &kernel.site.target);
            kernel.reasons.iter().map(move |(rule, why)| format!("{rule} is unknown for {name} ({target}): {why}"))
        });
        let rules = Rule::VARIANTS.iter().map(|&rule| (rule, summary(rule)));
        sarif::write(rules, self.findings.iter().map(result), &self.errors, unknown, out)
    }
}

fn summary(rule: Rule) -> &'static str {
    match rule {
        Rule::Race => "Two threads reach one byte of shared memory, one of them writing, with no barrier between.",
        Rule::OutOfBounds => "An access lies outside its memory.",
        Rule::Misaligned => "An address is no multiple of the width of its access.",
        Rule::DivergentBarrier => "Only some of the threads that a barrier or a mask names get there.",
        Rule::Uninitialized => "Shared memory or a register is used before anything has written it.",
        Rule::Hazard => "An instruction issues before its registers are ready.",
    }
}

fn result(finding: &Finding) -> Value {
    let (name, target) = (finding.name.short(), &finding.site.target);
    let condition = finding.condition.as_ref().map(|condition| format!(" ({condition})")).unwrap_or_default();
    let text = format!("{name} ({target}): {}{condition}; {}", finding.message, finding.fix);
    json!({
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": text},
        "locations": [location(finding, &finding.instruction)],
        "relatedLocations": Value::from_iter(finding.related.iter().map(|related| location(finding, related))),
        "suppressions": Value::from_iter(finding.allowed.then(|| json!({"kind": "external"}))),
    })
}

fn location(finding: &Finding, Located { address, text, source, .. }: &Located) -> Value {
    sarif::location(&finding.name, &finding.site, source, &format!("{address:#x}: {text}"))
}
