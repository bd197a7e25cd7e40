//! The findings, the reasons for unknown verdicts, and a summary.

use std::collections::BTreeMap;
use std::io::{self, Write};

use cudump_core::check::{Check, CheckedKernel, Finding, Located, Severity, Verdict};
use cudump_core::style::{BAD, BOLD, DIM, DOUBTFUL, GOOD, NAME, PLAIN};
use cudump_core::wording::{count, grouped, list};

use crate::terminal::Screen;

/// `--json` has them all.
const MOST_REASONS: usize = 20;

pub fn write(check: &Check, out: &mut dyn Write, screen: Screen) -> io::Result<()> {
    check.findings.iter().try_for_each(|finding| write_finding(finding, out, screen))?;
    write_reasons(&check.kernels, out, screen)?;
    if check.kernels.is_empty() {
        return Ok(());
    }
    let has = |kernel: &CheckedKernel, verdict| kernel.verdicts.values().any(|&own| own == verdict);
    let found = check.kernels.iter().filter(|kernel| has(kernel, Verdict::Found)).count();
    let is_unknown = |kernel: &&CheckedKernel| has(kernel, Verdict::Unknown) && !has(kernel, Verdict::Found);
    let unknown = check.kernels.iter().filter(is_unknown).count();
    let clean = check.kernels.len() - found - unknown;
    let parts = [(found, BAD, "with errors"), (unknown, DOUBTFUL, "unknown"), (clean, GOOD, "clean")];
    let parts = parts.into_iter().filter(|part| part.0 > 0);
    let parts = parts.map(|(number, style, what)| screen.paint(style, format_args!("{} {what}", grouped(number))));
    writeln!(out, "{}: {}", count(check.kernels.len(), "function"), list(parts))
}

fn write_finding(finding: &Finding, out: &mut dyn Write, screen: Screen) -> io::Result<()> {
    let style = if finding.severity == Severity::Error && !finding.allowed { BAD } else { DOUBTFUL };
    let heading = format!("{}[{}]{}:", finding.severity, finding.rule, if finding.allowed { " (allowed)" } else { "" });
    writeln!(out, "{} {}", screen.paint(style, heading), screen.paint(BOLD, &finding.message))?;
    let site = screen.paint(DIM, format_args!("{}, {}", finding.site.target, finding.site));
    writeln!(out, "  in {} ({site})", screen.paint(NAME, &finding.name.brief))?;
    for Located { address, control_code, text, source, .. } in finding.related.iter().chain([&finding.instruction]) {
        let places = source.iter().map(|place| format!("{}:{}", place.path, place.line));
        let places = places.collect::<Vec<_>>().join(", inlined at ");
        let code = control_code.as_deref().unwrap_or_default();
        write!(out, "    {} {code} {}", screen.paint(DIM, format_args!("{address:04x}")), screen.paint(PLAIN, text))?;
        writeln!(out, "{}", if places.is_empty() { places } else { screen.paint(DIM, format_args!("  // {places}")) })?;
    }
    writeln!(out, "  {} {}\n", screen.paint(GOOD, "fix:"), screen.paint(PLAIN, &finding.fix))
}

/// Functions with the same reason share a line.
fn write_reasons(kernels: &[CheckedKernel], out: &mut dyn Write, screen: Screen) -> io::Result<()> {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for kernel in kernels {
        kernel.reasons.iter().for_each(|reason| by_reason.entry(reason).or_default().push(kernel));
    }
    for ((rule, reason), kernels) in by_reason.iter().take(MOST_REASONS) {
        let name = screen.paint(NAME, &kernels[0].name.brief);
        let others =
            if kernels.len() > 1 { format!(" and {}", count(kernels.len() - 1, "other")) } else { String::new() };
        let heading = screen.paint(DOUBTFUL, format_args!("unknown[{rule}]:"));
        writeln!(out, "{heading} {name} ({}){others}: {}", kernels[0].site.target, screen.paint(PLAIN, reason))?;
    }
    match by_reason.len().saturating_sub(MOST_REASONS) {
        0 => Ok(()),
        more => writeln!(out, "--json lists {}", count(more, "more reason")),
    }
}
