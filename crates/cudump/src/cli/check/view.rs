//! The findings, the reasons for unknown verdicts, and a summary.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use cudump_core::check::{Check, CheckedKernel, Finding, Located, Rule, Severity, Verdict};
use cudump_core::kernel::SourcePlace;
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
    let rules: BTreeSet<_> = check.kernels.iter().flat_map(|kernel| kernel.verdicts.keys()).collect();
    if rules.len() > 1 {
        for rule in rules {
            let verdicts = check.kernels.iter().filter_map(|kernel| kernel.verdicts.get(rule).copied());
            writeln!(out, "  {:19}{}", rule.to_string(), tally(verdicts.collect(), screen))?;
        }
    }
    let worst = |kernel: &CheckedKernel| {
        let has = |verdict: &Verdict| kernel.verdicts.values().any(|own| own == verdict);
        [Verdict::Found, Verdict::Unknown].into_iter().find(has).unwrap_or(Verdict::Clean)
    };
    writeln!(
        out,
        "{}: {}",
        count(check.kernels.len(), "function"),
        tally(check.kernels.iter().map(worst).collect(), screen)
    )
}

fn tally(verdicts: Vec<Verdict>, screen: Screen) -> String {
    let parts = [
        (Verdict::Found, BAD, "with errors"),
        (Verdict::Unknown, DOUBTFUL, "unknown"),
        (Verdict::Clean, GOOD, "clean"),
    ];
    list(parts.into_iter().filter_map(|(verdict, style, what)| {
        let number = verdicts.iter().filter(|&&own| own == verdict).count();
        (number > 0).then(|| screen.paint(style, format_args!("{} {what}", grouped(number))))
    }))
}

fn write_finding(finding: &Finding, out: &mut dyn Write, screen: Screen) -> io::Result<()> {
    let style = if finding.severity == Severity::Error && !finding.allowed { BAD } else { DOUBTFUL };
    let heading = format!("{}[{}]{}:", finding.severity, finding.rule, if finding.allowed { " (allowed)" } else { "" });
    writeln!(out, "{} {}", screen.paint(style, heading), screen.paint(BOLD, &finding.message))?;
    let site = screen.paint(DIM, format_args!("{}, {}", finding.site.target, finding.site));
    writeln!(out, "  in {} ({site})", screen.paint(NAME, &finding.name.brief))?;
    let related = finding.related.iter().filter(|related| related.address != finding.instruction.address);
    // What a thread waits for, or what uses its value, comes after the instruction itself.
    let (before, after): (Vec<_>, Vec<_>) = related.partition(|_| matches!(finding.rule, Rule::Race | Rule::Hazard));
    for Located { address, function, control_code, text, source, .. } in
        before.into_iter().chain([&finding.instruction]).chain(after)
    {
        // The toolkit's headers come before the user's own line, and are left out.
        let own = source.iter().skip_while(|place| Some(*place) != SourcePlace::own(source));
        let lines = Vec::from_iter(own.map(ToString::to_string)).join(", inlined at ");
        let notes = [lines].into_iter().chain(function.iter().map(|function| format!("in {function}")));
        let notes = Vec::from_iter(notes.filter(|note| !note.is_empty())).join(", ");
        let code = control_code.iter().filter(|_| finding.rule == Rule::Hazard).map(|code| format!(" {code}"));
        let address = screen.paint(DIM, format_args!("{address:04x}"));
        write!(out, "    {address}{} {}", String::from_iter(code), screen.paint(PLAIN, text))?;
        writeln!(out, "{}", if notes.is_empty() { notes } else { screen.paint(DIM, format_args!("  // {notes}")) })?;
    }
    if let Some(condition) = &finding.condition {
        writeln!(out, "  {} {}", screen.paint(DIM, "note:"), screen.paint(PLAIN, condition))?;
    }
    writeln!(out, "  {} {}\n", screen.paint(GOOD, "fix:"), screen.paint(PLAIN, &finding.fix))
}

/// Functions with the same reason share a line, and the commonest come first.
fn write_reasons(kernels: &[CheckedKernel], out: &mut dyn Write, screen: Screen) -> io::Result<()> {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for kernel in kernels {
        kernel.reasons.iter().for_each(|reason| by_reason.entry(reason).or_default().push(kernel));
    }
    let mut by_reason = Vec::from_iter(by_reason);
    by_reason.sort_by_key(|(_, kernels)| std::cmp::Reverse(kernels.len()));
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
