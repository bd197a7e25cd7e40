//! The times of two profiles, beside what changed in their kernels.

use std::io::{self, Write};

use cudump_core::diff::Diff;
use cudump_core::profile::{KernelFigures, Measurements, Nanoseconds, TimeChange, TimeDiff, Waste};
use cudump_core::style::{BAD, BOLD, DIM, GOOD, NAME, PLAIN};
use cudump_core::wording::{count, grouped, list, sides};

use crate::terminal::Column::{Name, Right, Words};
use crate::terminal::{Cell, Screen, Table};

/// In percent. A count that moves less has not changed, and a time that does is not coloured.
const LEAST_CHANGE: f64 = 2.0;
const NAME_WIDTH: usize = 32;

pub const TITLES: [&str; 6] = ["kernel", "mean before", "now", "change", "in all", "what changed"];

pub fn headline(times: &TimeDiff) -> String {
    let change =
        times.change_percent.map(|percent| format!(" ({percent:+.1}%) for the same launches")).unwrap_or_default();
    let busy = times.busy_percent.map(|[old, new]| format!("; GPUs {old:.1}% → {new:.1}% busy")).unwrap_or_default();
    format!("kernels: {} → {}{change}{busy}", Nanoseconds(times.expected_ns), Nanoseconds(times.new_ns))
}

/// All but the first of [`TITLES`].
pub fn cells(diff: &Diff, kernel: &TimeChange) -> [String; 5] {
    let calls = kernel
        .new
        .as_ref()
        .or(kernel.old.as_ref())
        .map_or(1, |side| (side.times.calls - side.times.untimed_calls).max(1));
    let mean = |side: &Option<KernelFigures>, total: u64| match side {
        None => "-".into(),
        Some(side) if side.times.untimed_calls == side.times.calls => "?".into(),
        Some(gone) if kernel.new.is_none() => Nanoseconds(gone.times.total_ns / calls).to_string(),
        Some(_) => Nanoseconds(total / calls).to_string(),
    };
    let (loss, is_known) =
        (kernel.loss_ns(), kernel.change_percent.is_some() || kernel.old.is_none() || kernel.new.is_none());
    let in_all = format!("{}{}", if loss < 0 { "-" } else { "+" }, Nanoseconds(loss.unsigned_abs() as u64));
    [
        mean(&kernel.old, kernel.expected_ns),
        mean(&kernel.new, kernel.new.as_ref().map_or(0, |new| new.times.total_ns)),
        kernel.change_percent.map(|percent| format!("{percent:+.1}%")).unwrap_or_default(),
        if is_known && loss != 0 { in_all } else { String::new() },
        changes(diff, kernel),
    ]
}

pub fn write(diff: &Diff, top: usize, out: &mut dyn Write, screen: Screen) -> io::Result<()> {
    let Some(times) = &diff.times else { return Ok(()) };
    if times.kernels.is_empty() {
        return writeln!(out, "No kernel was found.");
    }
    writeln!(out, "{}\n", screen.paint_wrapped(BOLD, &headline(times)))?;
    let [name, figures @ .., what] = TITLES;
    let mut table = Table::new([Name(name)].into_iter().chain(figures.map(Right)).chain([Words(what)]));
    for kernel in times.kernels.iter().take(top) {
        let style = match kernel.change_percent {
            Some(percent) if percent.abs() < LEAST_CHANGE => DIM,
            _ if kernel.loss_ns() > 0 => BAD,
            _ => GOOD,
        };
        let cells = cells(diff, kernel).into_iter().zip([PLAIN, PLAIN, style, style, PLAIN]);
        let name =
            Cell::styled(NAME, kernel.short_name.fit(screen.width.map_or(100, |width| NAME_WIDTH.max(width / 3))));
        table.row([name].into_iter().chain(cells.map(|(text, style)| Cell::styled(style, text))));
    }
    table.write(out, screen)?;
    if times.kernels.len() > top {
        writeln!(
            out,
            "{}",
            screen.paint(DIM, format_args!("and {} more; --top shows them", grouped(times.kernels.len() - top)))
        )?;
    }
    Ok(())
}

/// What is over the limit, or nothing.
pub fn excess(times: &TimeDiff) -> Vec<String> {
    let whole =
        times.change_percent.filter(|_| times.too_slow).map(|percent| format!("all kernels together {percent:+.1}%"));
    let kernels = times.kernels.iter().filter(|kernel| kernel.too_slow);
    let describe =
        |kernel: &TimeChange| format!("{} {:+.1}%", kernel.short_name.fit(60), kernel.change_percent.unwrap_or(0.0));
    whole.into_iter().chain(kernels.map(describe)).collect()
}

pub fn write_verdict(
    times: &TimeDiff,
    limit: f64,
    has_failed: bool,
    out: &mut dyn Write,
    screen: Screen,
) -> io::Result<()> {
    match &excess(times)[..] {
        [] if has_failed => Ok(()),
        [] => writeln!(out, "\n{} no slowdown of more than {limit}%", screen.paint(GOOD, "passed:")),
        excess => {
            writeln!(
                out,
                "\n{} {} of more than {limit}%",
                screen.paint(BAD, "failed:"),
                count(excess.len(), "slowdown")
            )?;
            excess.iter().try_for_each(|line| writeln!(out, "  {}", screen.paint(PLAIN, line)))
        }
    }
}

fn changes(diff: &Diff, kernel: &TimeChange) -> String {
    let (Some(old), Some(new)) = (&kernel.old, &kernel.new) else {
        return if kernel.old.is_some() { "gone" } else { "new" }.into();
    };
    let moved = |what: &str, figure: &dyn Fn(&KernelFigures) -> Option<String>| {
        figure(old).zip(figure(new)).filter(|(old, new)| old != new).map(|(old, new)| format!("{what} {old} → {new}"))
    };
    let grown = |what: &str, figure: fn(&Measurements) -> Option<u64>| {
        let each = |side: &KernelFigures| Some(figure(side.measured.as_ref()?)? as f64 / side.times.calls as f64);
        let percent = 100.0 * (each(new)? / each(old).filter(|&count| count > 0.0)? - 1.0);
        (percent.abs() >= LEAST_CHANGE).then(|| format!("{percent:+.0}% {what}"))
    };
    let has_other_code = diff.changed.iter().any(|change| Some(&change.new.name.mangled) == kernel.mangled.as_ref());
    let changes = [
        has_other_code.then(|| "code".into()),
        moved("regs", &|side| Some(side.shape.as_ref()?.shape.registers?.to_string())),
        moved("shared", &|side| Some(side.shape.as_ref()?.shape.shared?.to_string())),
        moved("grid", &|side| Some(sides(side.shape.as_ref()?.shape.grid))),
        moved("block", &|side| Some(sides(side.shape.as_ref()?.shape.block))),
        grown("instructions run", |measured| measured.executions),
        grown("sectors", |measured| measured.sectors.map(|Waste { actual, .. }| actual)),
        grown("bank passes", |measured| measured.wavefronts.map(|Waste { actual, .. }| actual)),
        moved("calls", &|side| Some(grouped(side.times.calls as usize))),
    ];
    list(changes.into_iter().flatten())
}
