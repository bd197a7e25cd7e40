//! The findings in SARIF 2.1.0, which code hosts show beside the source.

use std::io::{self, Write};

use serde_json::{Value, json};
use strum::VariantArray;

use super::answer::{Check, Finding, Located, Rule};

impl Check {
    /// Writes the findings as a SARIF log. Unknown verdicts and errors are its notifications.
    pub fn write_sarif(&self, out: &mut dyn Write) -> io::Result<()> {
        let rules = Rule::VARIANTS.iter().map(|rule| json!({"id": rule, "shortDescription": {"text": summary(*rule)}}));
        let notify = |level, text: String| json!({"level": level, "message": {"text": text}});
        let unknown = self.kernels.iter().flat_map(|kernel| {
            let (name, target) = (&kernel.name.brief, &kernel.site.target);
            kernel
                .reasons
                .iter()
                .map(move |(rule, why)| notify("note", format!("{rule} is unknown for {name} ({target}): {why}")))
        });
        let notifications = self.errors.iter().map(|error| notify("error", error.to_string())).chain(unknown);
        let run = json!({
            "tool": {"driver": {"name": "cudump", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules)}},
            "invocations": [{
                "executionSuccessful": self.errors.is_empty(),
                "toolExecutionNotifications": Value::from_iter(notifications),
            }],
            "results": Value::from_iter(self.findings.iter().map(result)),
        });
        crate::json::write(out, &json!({"version": "2.1.0", "runs": [run]}))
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
    let (name, target) = (&finding.name.brief, &finding.site.target);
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

/// The source line if there is one, and otherwise the binary.
fn location(finding: &Finding, instruction: &Located) -> Value {
    let physical = match instruction.source.first() {
        Some(place) => json!({"artifactLocation": {"uri": uri(&place.path)}, "region": {"startLine": place.line}}),
        None => json!({"artifactLocation": {"uri": uri(&finding.site.file)}}),
    };
    let name = &finding.name;
    json!({
        "physicalLocation": physical,
        "logicalLocations": [{"kind": "function", "fullyQualifiedName": name.demangled, "decoratedName": name.mangled}],
        "message": {"text": format!("{:#x}: {}", instruction.address, instruction.text)},
    })
}

fn uri(path: &str) -> String {
    let escape = |byte: u8| match byte {
        b'\\' => "/".into(),
        _ if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    std::iter::once(scheme.into()).chain(path.bytes().map(escape)).collect()
}
