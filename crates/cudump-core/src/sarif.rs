//! The parts of a log in SARIF 2.1.0, which code hosts show beside the source.

use std::io::{self, Write};

use cudump_binary::Fault;
use serde::Serialize;
use serde_json::{Value, json};

use crate::kernel::{FunctionName, Site, SourcePlace};

/// Each rule comes with a sentence. The errors and the notes are the run's notifications.
pub fn write(
    rules: impl Iterator<Item = (impl Serialize, &'static str)>,
    results: impl Iterator<Item = Value>,
    errors: &[Fault],
    notes: impl Iterator<Item = String>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let rules = rules.map(|(rule, summary)| json!({"id": rule, "shortDescription": {"text": summary}}));
    let notify = |level, text: String| json!({"level": level, "message": {"text": text}});
    let notifications =
        errors.iter().map(|error| notify("error", error.to_string())).chain(notes.map(|note| notify("note", note)));
    let run = json!({
        "tool": {"driver": {"name": "cudump", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules)}},
        "invocations": [{
            "executionSuccessful": errors.is_empty(),
            "toolExecutionNotifications": Value::from_iter(notifications),
        }],
        "results": Value::from_iter(results),
    });
    crate::json::write(out, &json!({"version": "2.1.0", "runs": [run]}))
}

/// The source line if there is one, and otherwise the binary.
pub fn location(name: &FunctionName, site: &Site, source: &[SourcePlace], message: &str) -> Value {
    let physical = match SourcePlace::own(source) {
        Some(place) => json!({"artifactLocation": {"uri": uri(&place.path)}, "region": {"startLine": place.line}}),
        None => json!({"artifactLocation": {"uri": uri(&site.file)}}),
    };
    json!({
        "physicalLocation": physical,
        "logicalLocations": [{"kind": "function", "fullyQualifiedName": name.demangled, "decoratedName": name.mangled}],
        "message": {"text": message},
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
