//! The findings in SARIF.

use std::io::{self, Write};

use serde_json::{Value, json};
use strum::VariantArray;

use super::answer::{Advice, Finding, Rule};
use crate::sarif;

impl Advice {
    /// Writes the findings as a SARIF log. Those that fail are errors, and the others warnings.
    pub fn write_sarif(&self, out: &mut dyn Write) -> io::Result<()> {
        let unknown = self.kernels.iter().filter_map(|kernel| {
            let (name, target) = (kernel.name.short(), &kernel.site.target);
            Some(format!("the accesses of {name} ({target}) are unknown: {}", kernel.unknown.as_ref()?))
        });
        let rules = Rule::VARIANTS.iter().map(|&rule| (rule, summary(rule)));
        sarif::write(rules, self.findings.iter().map(result), &self.errors, unknown, out)
    }
}

fn summary(rule: Rule) -> &'static str {
    match rule {
        Rule::BankConflict => "The lanes of a warp reach different words of one bank of shared memory.",
        Rule::Uncoalesced => "A warp's access to global memory touches sectors of which it uses little.",
        Rule::Vectorize => "A thread's neighbouring loads or stores could be one.",
        Rule::Fp64 => "Floats are converted to doubles, computed with, and converted back.",
        Rule::IntegerDivision => "A loop divides integers by a variable.",
        Rule::SlowPath => "A loop has an exact division or function of floats.",
        Rule::LocalArray => "An array with a variable index is in local memory.",
        Rule::Spills => "Registers are spilled to local memory.",
        Rule::DivergentLoop => "The lanes of a warp make different numbers of turns.",
        Rule::Occupancy => "A few registers or bytes of shared memory cost a whole block.",
        Rule::DebugBuild => "The code was built for the debugger.",
    }
}

fn result(finding: &Finding) -> Value {
    let Finding { name, site, source, address, .. } = finding;
    json!({
        "ruleId": finding.rule,
        "level": if finding.fails { "error" } else { "warning" },
        "message": {"text": format!("{} ({}): {}", name.short(), site.target, finding.text())},
        "locations": [sarif::location(name, site, source, &format!("{address:#x}"))],
    })
}
