//! Each kernel's findings and loops, the kernel with the costliest finding first.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};

use cudump_core::advise::{Advice, AdvisedKernel, Finding, LoopSummary, Rule};
use cudump_core::kernel::loops::{folded, is_number, loop_rows, role_rows};
use cudump_core::kernel::measured::{describe_recorded, line_rows};
use cudump_core::kernel::{FunctionName, SourcePlace};
use cudump_core::style::{BAD, BOLD, DIM, DOUBTFUL, GOOD, NAME, PLAIN};
use cudump_core::wording::{count, cut, grouped, list};
use strum::VariantArray;

use crate::terminal::Column::{Left, Name, Right, Words};
use crate::terminal::{Cell, Screen, Table};

const NAME_WIDTH: usize = 72;
const LEAST_LOOPS: usize = 10;
const PLACE_WIDTH: usize = 28;

/// A kernel, with the other targets for which it has the same findings.
struct Section<'a> {
    kernel: &'a AdvisedKernel,
    findings: Vec<&'a Finding>,
    also: Vec<&'a str>,
}

pub fn write(advice: &Advice, has_gates: bool, top: usize, out: &mut dyn Write, screen: Screen) -> io::Result<()> {
    if advice.kernels.is_empty() {
        return Ok(());
    }
    let mut sections = sections(advice);
    if sections.len() > top {
        sections.retain(|section| !section.findings.is_empty());
    }
    let left_out = sections.split_off(top.min(sections.len())).len();
    let names = FunctionName::shorten(advice.kernels.iter().map(|kernel| &*kernel.name));
    for Section { kernel, findings, also } in &sections {
        let name = names.of(&kernel.name.mangled);
        let id = name.is_hard_to_type().then(|| kernel.name.id.clone());
        let also = (!also.is_empty()).then(|| format!("the same on {}", list(also)));
        let facts = list(id.into_iter().chain([kernel.site.target.clone()]).chain(also));
        let width = screen
            .width
            .map_or(NAME_WIDTH, |width| width.saturating_sub(facts.len() + 2).clamp(NAME_WIDTH / 2, NAME_WIDTH));
        writeln!(out, "{}  {}", screen.paint(NAME.bold(), name.fit(width)), screen.paint(DIM, facts))?;
        if let Some(recorded) = &kernel.recorded {
            let mut line = Table::new([Words("")]).indented(2);
            line.row([Cell::styled(DIM, describe_recorded(recorded))]);
            line.write(out, screen)?;
        }
        write_findings(kernel, findings, top, out, screen)?;
        let (loops, hidden) = shown_loops(kernel, findings, top.max(LEAST_LOOPS));
        let lines = kernel.measured.as_ref().map(line_rows).unwrap_or_default();
        for rows in [role_rows(&kernel.roles), loop_rows(&loops), lines].into_iter().filter(|rows| !rows.is_empty()) {
            writeln!(out)?;
            table(&rows, screen).write(out, screen)?;
        }
        let hidden = (hidden > 0).then(|| format!("--top 0 shows {}", count(hidden, "more loop")));
        hidden
            .into_iter()
            .chain(folded(&kernel.loops))
            .try_for_each(|waits| writeln!(out, "  {}", screen.paint(DIM, waits)))?;
        writeln!(out)?;
    }
    write_totals(advice, left_out, has_gates, out, screen)
}

/// The main loop and those with findings come first. It also tells how many are left out.
fn shown_loops(kernel: &AdvisedKernel, findings: &[&Finding], most: usize) -> (Vec<LoopSummary>, usize) {
    let mut loops = Vec::from_iter(kernel.loops.iter().filter(|one| !one.only_waits).enumerate());
    let rank = |one: &LoopSummary| findings.iter().position(|finding| finding.r#loop.as_ref() == Some(&one.name));
    loops.sort_by_cached_key(|(_, one)| (!one.main, rank(one).unwrap_or(usize::MAX), Reverse(one.instructions)));
    let hidden = loops.split_off(most.min(loops.len())).len();
    loops.sort_by_key(|(index, _)| *index);
    (loops.into_iter().map(|(_, one)| one.clone()).collect(), hidden)
}

fn sections(advice: &Advice) -> Vec<Section<'_>> {
    let mut by_kernel = HashMap::<_, Vec<_>>::new();
    advice.findings.iter().for_each(|one| by_kernel.entry((&one.name.mangled, &one.site)).or_default().push(one));
    let (mut sections, mut index) = (Vec::<Section<'_>>::new(), HashMap::new());
    // The newest target stands for the others.
    let mut kernels = Vec::from_iter(advice.kernels.iter().filter(|kernel| !kernel.stub));
    kernels.sort_by_key(|kernel| Reverse(kernel.site.architecture));
    for kernel in kernels {
        let findings = by_kernel.remove(&(&kernel.name.mangled, &kernel.site)).unwrap_or_default();
        if findings.is_empty() && !kernel.kernel {
            continue;
        }
        let gist =
            BTreeSet::from_iter(findings.iter().map(|finding| (finding.rule as u8, SourcePlace::own(&finding.source))));
        let key = (&kernel.name.mangled, &kernel.site.file, gist, kernel.unknown.is_some());
        match index.get(&key).map(|&at: &usize| &mut sections[at]) {
            Some(Section { also, kernel: first, .. }) => {
                let target = kernel.site.target.as_str();
                also.extend((target != first.site.target && !also.contains(&target)).then_some(target));
            }
            None => {
                index.insert(key, sections.len());
                sections.push(Section { kernel, findings, also: Vec::new() });
            }
        }
    }
    sections.sort_by_key(|section| {
        let worst = section.findings.iter().map(|finding| (finding.fails, finding.cost)).max();
        let time = section.kernel.recorded.as_ref().map(|recorded| recorded.total_ns);
        Reverse((worst.map(|(fails, _)| fails), time, worst))
    });
    sections
}

fn write_findings(
    kernel: &AdvisedKernel,
    findings: &[&Finding],
    top: usize,
    out: &mut dyn Write,
    screen: Screen,
) -> io::Result<()> {
    let mut table = Table::new([Left(""), Words("")]).indented(2);
    let shown = Vec::from_iter(findings.iter().enumerate().filter(|(rank, finding)| *rank < top || finding.fails));
    for (_, finding) in &shown {
        let place = SourcePlace::own(&finding.source).map(ToString::to_string);
        let in_code = || {
            format!(
                "{:04x}{}",
                finding.address,
                finding.r#loop.as_ref().map(|name| format!(" in {name}")).unwrap_or_default()
            )
        };
        let place =
            Cell::styled(if finding.fails { BAD } else { BOLD }, cut(&place.unwrap_or_else(in_code), PLACE_WIDTH));
        let samples = finding.samples_percent.map(|percent| format!(", {percent:.0}% of samples")).unwrap_or_default();
        let basis = kernel.recorded.as_ref().map(|_| format!("[{}{samples}] ", finding.basis)).unwrap_or_default();
        table.row([place, (basis + &finding.text()).into()]);
    }
    table.write(out, screen)?;
    if shown.len() < findings.len() {
        writeln!(out, "  {}", screen.paint(DIM, format_args!("and {} more", grouped(findings.len() - shown.len()))))?;
    }
    match &kernel.unknown {
        Some(why) => writeln!(out, "  {} {}", screen.paint(DOUBTFUL, "accesses unknown:"), screen.paint(PLAIN, why)),
        None if findings.is_empty() => {
            let open = kernel.accesses.iter().filter(|access| access.ideal.is_none()).count();
            let open = (open > 0 && kernel.recorded.is_none())
                .then(|| format!("; the traffic of {open} of its {} accesses is not known", kernel.accesses.len()));
            writeln!(out, "  {}{}", screen.paint(GOOD, "no finding"), open.unwrap_or_default())
        }
        None => Ok(()),
    }
}

fn table(rows: &[Vec<String>], screen: Screen) -> Table<'_> {
    let column = |title| match title {
        _ if is_number(title) => Right(title),
        "mix" | "uses" => Name(title),
        _ => Left(title),
    };
    let mut table = Table::new(rows[0].iter().map(String::as_str).map(column)).indented(2);
    rows[1..].iter().for_each(|row| table.row(row.iter().map(Cell::from)));
    table.drop_to_fit(&["waits", "mix"], usize::MAX, screen);
    table
}

fn write_totals(
    advice: &Advice,
    left_out: usize,
    has_gates: bool,
    out: &mut dyn Write,
    screen: Screen,
) -> io::Result<()> {
    let of_rule = |rule: &Rule| {
        let number = advice.findings.iter().filter(|finding| finding.rule == *rule).count();
        (number > 0).then(|| format!("{} {rule}", grouped(number)))
    };
    let functions =
        count(advice.kernels.len(), if advice.kernels.iter().all(|one| one.kernel) { "kernel" } else { "function" });
    let mut sentences = vec![match advice.findings.len() {
        0 => format!("No finding in {functions}."),
        findings => format!(
            "{} in {functions}: {}.",
            count(findings, "finding"),
            list(Rule::VARIANTS.iter().filter_map(of_rule))
        ),
    }];
    let unknown = advice.kernels.iter().filter(|kernel| kernel.unknown.is_some()).count();
    sentences
        .extend((unknown > 0).then(|| format!("The threads of {} were not followed to the end.", grouped(unknown))));
    sentences.extend(
        (left_out > 0).then(|| format!("--top or -k shows the {} more that have findings.", grouped(left_out))),
    );
    if advice.findings.iter().any(|finding| finding.source.is_empty()) {
        sentences.push("For source lines, build with -lineinfo.".into());
    }
    writeln!(out, "{}", screen.paint_wrapped(DIM, &sentences.join(" ")))?;
    match advice.findings.iter().filter(|finding| finding.fails).count() {
        0 if has_gates && advice.passed && unknown == 0 => {
            writeln!(out, "{} no finding of those rules", screen.paint(GOOD, "passed:"))
        }
        0 => Ok(()),
        failed => writeln!(out, "{} {}", screen.paint(BAD, "failed:"), count(failed, "finding")),
    }
}
