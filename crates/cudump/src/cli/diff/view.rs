//! The summary of a diff, and the verdict of its gates.

use std::collections::BTreeMap;
use std::io::{self, Write};

use cudump_core::bytes::Bytes;
use cudump_core::diff::{Change, Diff, TargetTotals};
use cudump_core::kernel::{FunctionName, KernelSummary};
use cudump_core::names::{ShortNames, id_of};
use cudump_core::style::{BAD, BOLD, DIM, GOOD, NAME};
use cudump_core::wording::{count, grouped, list};

use super::figures::{self, Figure, Trend, growth, mix, warps};
use super::hunks::WORSE;
use super::mix::{ClassChange, class_changes};
use crate::cli::kernels::view::offenders;
use crate::terminal::Column::{Left, Name, Right, Words};
use crate::terminal::{Cell, Screen, Table};

const WIDE_SCREEN: usize = 140;
const NAME_WIDTH: usize = 36;

pub fn write_summary(
    diff: &Diff,
    has_same_code: bool,
    has_failed: bool,
    top: usize,
    out: &mut dyn Write,
    screen: Screen,
) -> io::Result<()> {
    let total = |count: fn(&TargetTotals) -> usize| diff.targets.iter().map(count).sum::<usize>();
    if has_same_code || diff.targets.is_empty() {
        let unchanged = total(|totals| totals.unchanged);
        let is_known = unchanged > 0 && !has_failed;
        return if is_known {
            writeln!(
                out,
                "no change in {}{}",
                if diff.times.is_some() { "the code of " } else { "" },
                count(unchanged, "kernel")
            )
        } else {
            Ok(())
        };
    }
    targets(&diff.targets).write(out, screen)?;
    // A target that came or went takes all its kernels with it.
    let is_in_both = |kernel: &&KernelSummary| {
        diff.targets
            .iter()
            .any(|totals| totals.target == kernel.site.target && totals.old_code_size > 0 && totals.new_code_size > 0)
    };
    for (title, kernels) in [("added", &diff.added), ("removed", &diff.removed)] {
        let mut targets: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
        for kernel in kernels.iter().filter(is_in_both) {
            targets.entry((&kernel.name.brief, &kernel.name.mangled)).or_default().push(&kernel.site.target);
        }
        let mut table = Table::new([Name(""), Name("")]).indented(2);
        let names = ShortNames::new(targets.keys().take(top).map(|name| name.1));
        for ((_, mangled), targets) in targets.iter().take(top) {
            table.row([Cell::kernel_with_id(NAME, names.of(mangled), &id_of(mangled)), list(targets).into()]);
        }
        section(title, &table, targets.len(), top, out, screen)?;
    }
    let mut variables = BTreeMap::<&str, Vec<&str>>::new();
    for variable in &diff.changed_variables {
        variables.entry(&variable.name).or_default().push(&variable.site.target);
    }
    let mut table = Table::new([Name(""), Name("")]).indented(2);
    variables.iter().take(top).for_each(|(name, targets)| table.row([Cell::styled(NAME, name), list(targets).into()]));
    section("other initial values", &table, variables.len(), top, out, screen)?;
    let mut table = Table::new([Name(""), Name("")]).indented(2);
    for kernel in diff.changed_ptx.iter().take(top) {
        table.row([Cell::styled(NAME, kernel.name.short()), kernel.site.target.clone().into()]);
    }
    section("only PTX, which differs", &table, diff.changed_ptx.len(), top, out, screen)?;
    if !diff.changed.is_empty() {
        let changed = figures::by_weight(&diff.changed);
        section(
            &format!("changed{}", trends(&diff.changed)),
            &changes(&changed[..top.min(changed.len())], screen),
            changed.len(),
            top,
            out,
            screen,
        )?;
    }
    Ok(())
}

pub fn write_verdict(diff: &Diff, has_failed: bool, out: &mut dyn Write, screen: Screen) -> io::Result<()> {
    match diff.regressions.len() {
        0 if has_failed => Ok(()),
        0 => writeln!(out, "\n{} no regression", screen.paint(GOOD, "passed:")),
        failed => {
            writeln!(out, "\n{} {}", screen.paint(BAD, "failed:"), count(failed, "regression"))?;
            offenders(&diff.regressions).indented(2).write(out, screen)
        }
    }
}

fn section(
    title: &str,
    table: &Table<'_>,
    rows: usize,
    top: usize,
    out: &mut dyn Write,
    screen: Screen,
) -> io::Result<()> {
    if rows > 0 {
        writeln!(out, "\n{}", screen.paint(BOLD, title))?;
        table.write(out, screen)?;
    }
    if rows > top {
        writeln!(out, "  {}", screen.paint(DIM, format_args!("and {} more; --top shows them", grouped(rows - top))))?;
    }
    Ok(())
}

fn targets(targets: &[TargetTotals]) -> Table<'static> {
    let mut table = Table::new([
        Left("target"),
        Right("same"),
        Right("changed"),
        Right("added"),
        Right("removed"),
        Right("code"),
        Left(""),
    ]);
    for totals in targets {
        let number = |number| if number == 0 { Cell::styled(DIM, "-") } else { grouped(number).into() };
        let (size, verdict) = match (totals.old_code_size, totals.new_code_size) {
            (0, new) => (new, "only in the new".into()),
            (old, 0) => (old, "only in the old".into()),
            (old, new) => (new, cell(growth(old, new))),
        };
        let counts = [totals.unchanged, totals.changed, totals.added, totals.removed].map(number);
        let target = figures::targets(totals.old_target.as_ref().unwrap_or(&totals.target), &totals.target);
        table.row([Cell::styled(NAME, target)].into_iter().chain(counts).chain([Bytes(size).into(), verdict]));
    }
    table
}

fn trends(changed: &[Change]) -> String {
    let trend = |what: &str, figure: fn(&KernelSummary) -> u64| {
        let moved =
            |order| changed.iter().filter(|change| figure(&change.new).cmp(&figure(&change.old)) == order).count();
        let ways = [("up", moved(std::cmp::Ordering::Greater)), ("down", moved(std::cmp::Ordering::Less))];
        let ways: Vec<_> =
            ways.iter().filter(|way| way.1 > 0).map(|(way, count)| format!("{way} in {}", grouped(*count))).collect();
        (!ways.is_empty()).then(|| format!("{what} {}", ways.join(" and ")))
    };
    let trends = [
        trend("registers", |kernel| kernel.registers.into()),
        trend("spills", KernelSummary::spilled_bytes),
        trend("occupancy", warps),
    ];
    // The table may be cut short, so each new class of instruction is named here too.
    let mut new_classes: BTreeMap<&str, usize> = BTreeMap::new();
    for class in changed.iter().flat_map(|change| class_changes(&change.old, &change.new)).filter(|class| class.is_new)
    {
        *new_classes.entry(class.class).or_default() += 1;
    }
    let new_classes = new_classes.into_iter().map(|(class, kernels)| format!("{class} new in {}", grouped(kernels)));
    let trends = list(trends.into_iter().flatten().chain(new_classes));
    if changed.len() < 2 || trends.is_empty() { String::new() } else { format!(": {trends}") }
}

fn changes(changes: &[&Change], screen: Screen) -> Table<'static> {
    let figures = Figure::changed_in(changes);
    let columns = [Name("kernel"), Left("target")].into_iter().chain(figures.iter().map(|figure| Right(figure.title)));
    let mut table = Table::new(columns.chain([Right("code"), Words("instructions")])).indented(2);
    let classes = if screen.width.is_some_and(|width| width < WIDE_SCREEN) { 1 } else { 3 };
    let compared =
        changes.iter().flat_map(|change| [&change.old, &change.new].into_iter().skip(usize::from(!is_renamed(change))));
    let names = FunctionName::shorten(compared.map(|kernel| &*kernel.name));
    for change @ Change { old, new, .. } in changes {
        let name = match is_renamed(change) {
            true => {
                let [old, new] = [old, new].map(|kernel| names.of(&kernel.name.mangled).fit(NAME_WIDTH));
                Cell::styled(NAME, format_args!("{old} → {new}"))
            }
            false => Cell::kernel_with_id(NAME, names.of(&new.name.mangled), &new.name.id),
        };
        let start = [name, figures::targets(&old.site.target, &new.site.target).into()];
        let cells = figures.iter().map(|figure| cell(figure.describe(change)));
        let end = [cell(growth(old.code_size, new.code_size)), mix(change, classes).into()];
        table.row(start.into_iter().chain(cells).chain(end));
    }
    let is_notable = |change: &&Change| class_changes(&change.old, &change.new).iter().any(ClassChange::is_notable);
    let mut spare = vec!["code", "stack", "threads", "instructions", "shared"];
    spare.retain(|&title| title != "instructions" || !changes.iter().any(is_notable));
    table.drop_to_fit(&spare, NAME_WIDTH, screen);
    table
}

fn is_renamed(change: &Change) -> bool {
    change.old.name.brief != change.new.name.brief
}

fn cell((text, trend): (String, Trend)) -> Cell {
    let style = match trend {
        Trend::Same => DIM,
        Trend::Better => GOOD,
        Trend::Worse => return Cell::finding(WORSE, text),
    };
    Cell::styled(style, text)
}
