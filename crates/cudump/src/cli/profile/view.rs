//! The summary of a profile on one screen.

use std::io::{self, Write};

use cudump_core::bytes::Bytes;
use cudump_core::profile::{Finding, GpuTime, KernelTime, Nanoseconds, Options, Profile};
use cudump_core::style::{BOLD, DIM, DOUBTFUL, NAME};
use cudump_core::wording::{count, grouped, percent};

use super::cells::{self, optional, total};
use super::kernels;
use crate::terminal::Column::{Left, Name, Right, Words};
use crate::terminal::{Cell, Screen, Table};

const KERNELS_SHOWN: usize = 10;
const GPUS_SHOWN: usize = 8;
/// Of each of the other tables.
const ROWS_SHOWN: usize = 4;

pub fn write(
    profile: &Profile,
    options: &Options,
    top: Option<usize>,
    out: &mut dyn Write,
    screen: Screen,
) -> io::Result<()> {
    if profile.files.is_empty() {
        return Ok(());
    }
    let screen = screen.bounded();
    let (kernel_rows, rows) = (top.unwrap_or(KERNELS_SHOWN), top.unwrap_or(ROWS_SHOWN));
    let remark = |out: &mut dyn Write, text: &str| writeln!(out, "{}", screen.paint_wrapped(DIM, text));
    let section = |out: &mut dyn Write, table: &Table<'_>| writeln!(out).and_then(|()| table.write(out, screen));

    headline(profile, out, screen)?;
    gpus(profile, top.unwrap_or(GPUS_SHOWN)).write(out, screen)?;
    if profile.kernels.is_empty() {
        let is_narrowed = options.from.or(options.to).is_some()
            || options.ranges.len() + options.devices.len() + options.kernels.len() > 0;
        let what = match is_narrowed {
            true => "was found in this part of the profile",
            false if profile.errors.is_empty() => "was recorded",
            false => "could be read",
        };
        writeln!(out, "\nNo kernel {what}.")?;
    } else {
        let (table, more) = kernels::times(&profile.kernels, kernel_rows, screen);
        section(out, &table)?;
        more.iter().try_for_each(|more| remark(out, more))?;
    }
    let shown = &profile.kernels[..kernel_rows.min(profile.kernels.len())];
    let shapes = if let [only] = &profile.kernels[..] { kernels::shapes(only, kernel_rows) } else { None };
    shapes.iter().try_for_each(|table| section(out, table))?;
    if let Some(table) = kernels::measured(shown) {
        section(out, &table)?;
        remark(out, "Percentages are of the peak, or of the samples. × is traffic over the least that would do.")?;
    }
    kernels::metrics(shown).try_for_each(|table| section(out, &table))?;
    if let Some(table) = kernels::code(&profile.kernels, kernel_rows) {
        section(out, &table)?;
        let found = profile.kernels.iter().filter_map(|kernel| Some((kernel, kernel.code.as_ref()?)));
        for (kernel, code) in found.take(kernel_rows) {
            let doubt = code.doubt.iter().map(|doubt| format!("{}: {doubt}", kernel.short_name.fit(40)));
            doubt.into_iter().try_for_each(|doubt| writeln!(out, "{}", screen.paint_wrapped(DOUBTFUL, &doubt)))?;
        }
        let lacking: Vec<_> = profile.kernels.iter().filter(|kernel| kernel.code.is_none()).collect();
        if !lacking.is_empty() {
            let time = Nanoseconds(total(lacking.iter().map(|kernel| kernel.times.total_ns)));
            remark(out, &format!("{time} in {} whose code was not found.", count(lacking.len(), "kernel")))?;
        }
    }
    [
        kernels::advice(&profile.kernels, rows),
        copies(profile, rows),
        calls(profile, rows),
        ranges(profile, rows),
        findings(profile, rows),
    ]
    .iter()
    .flatten()
    .try_for_each(|table| section(out, table))?;
    if profile.findings.len() > rows {
        remark(out, &format!("-n 0 shows {}.", count(profile.findings.len() - rows, "more finding")))?;
    }
    if let ([file], true) = (&profile.files[..], profile.kernels.iter().any(has_counts))
        && file.cubins > 0
    {
        remark(
            out,
            "`cudump advise` and `cudump sass` read this file too, and show the counts by line and instruction.",
        )?;
    }
    if !profile.notes.is_empty() {
        writeln!(out)?;
    }
    profile.notes.iter().try_for_each(|note| remark(out, &format!("note: {note}")))
}

fn has_counts(kernel: &KernelTime) -> bool {
    kernel.measured.as_ref().is_some_and(|measured| measured.samples > 0 || measured.executions.is_some())
}

fn headline(profile: &Profile, out: &mut dyn Write, screen: Screen) -> io::Result<()> {
    let launches = total(profile.kernels.iter().map(|kernel| kernel.times.calls)) as usize;
    let noun = if launches == 1 { "launch" } else { "launches" };
    let work = match launches {
        0 => String::new(),
        _ => format!(", {} {noun} of {}", grouped(launches), count(profile.kernels.len(), "kernel")),
    };
    let [file] = &profile.files[..] else {
        return writeln!(out, "{}{work}", screen.paint(BOLD, count(profile.files.len(), "profile")));
    };
    let tool = match file.format {
        "nsight-systems" => "Nsight Systems",
        "nsight-compute" => "Nsight Compute",
        "pytorch" => "PyTorch",
        other => other,
    };
    let span = file.span_ns.filter(|&span| span > 0).map(|span| format!("{} ", Nanoseconds(span))).unwrap_or_default();
    writeln!(out, "{}: {span}recorded by {tool}{work}", screen.paint(BOLD, &file.file))
}

/// Of many, the least busy.
fn gpus(profile: &Profile, top: usize) -> Table<'static> {
    let span = |gpu: &GpuTime| total([gpu.busy_ns, gpu.idle_ns].into_iter().flatten());
    let mut shown: Vec<_> = profile.gpus.iter().collect();
    if shown.len() > top {
        shown.sort_by_key(|gpu| u128::from(gpu.busy_ns.unwrap_or(0)) * 10_000 / u128::from(span(gpu).max(1)));
        shown.truncate(top);
    }
    let mut table = Table::new([Left(""), Name(""), Left(""), Name("")]);
    for gpu in &shown {
        let facts = [gpu.sm.map(|sm| format!("sm_{sm}")), gpu.multiprocessors.map(|count| format!("{count} SMs"))];
        let name = gpu.name.iter().cloned().chain(facts.into_iter().flatten()).collect::<Vec<_>>().join(", ");
        let busy = gpu.busy_ns.zip(gpu.idle_ns).filter(|_| span(gpu) > 0).map(|(busy, idle)| {
            let share = percent(busy, span(gpu));
            format!("{share:>5} busy: {}, and {} idle", Nanoseconds(busy), Nanoseconds(idle))
        });
        let file = if profile.files.len() > 1 { gpu.file.rsplit(['/', '\\']).next().unwrap_or_default() } else { "" };
        table.row([format!("GPU {}", gpu.id).into(), name.into(), optional(busy), Cell::styled(DIM, file)]);
    }
    if shown.len() < profile.gpus.len() {
        table.row([
            "".into(),
            Cell::styled(DIM, format_args!("and {} that were busier", profile.gpus.len() - shown.len())),
        ]);
    }
    table
}

fn copies(profile: &Profile, top: usize) -> Option<Table<'static>> {
    let mut table = Table::new([Right("time"), Right("count"), Right("size"), Right("bandwidth"), Left("copy")]);
    for copy in profile.copies.iter().take(top.max(ROWS_SHOWN + 2)) {
        table.row([
            cells::time(&copy.times, copy.times.total_ns),
            cells::number(copy.times.calls),
            optional(copy.bytes.map(Bytes)),
            optional(copy.bytes_per_second.map(bandwidth)),
            format!("{} {}", copy.direction, copy.host_memory.unwrap_or_default()).trim_end().into(),
        ]);
    }
    (!profile.copies.is_empty()).then_some(table)
}

fn bandwidth(bytes_per_second: u64) -> String {
    match bytes_per_second {
        ..999_500_000_000 => format!("{}/s", Bytes(bytes_per_second)),
        _ => format!("{:.2} TB/s", bytes_per_second as f64 / 1e12),
    }
}

fn calls(profile: &Profile, top: usize) -> Option<Table<'static>> {
    let whole = total(profile.api_calls.iter().map(|call| call.times.total_ns));
    let mut table =
        Table::new([Right("time"), Right(""), Right("calls"), Right("mean"), Right("max"), Name("API call")]);
    for call in profile.api_calls.iter().take(top) {
        let times = &call.times;
        let [time, mean, max] = [times.total_ns, times.mean_ns, times.max_ns].map(|time| Nanoseconds(time).into());
        table.row([
            time,
            cells::share(times.total_ns, whole),
            cells::number(times.calls),
            mean,
            max,
            call.name.as_str().into(),
        ]);
    }
    (!profile.api_calls.is_empty()).then_some(table)
}

fn ranges(profile: &Profile, top: usize) -> Option<Table<'static>> {
    let mut table = Table::new([Right("on GPU"), Right("on host"), Right("count"), Name("range")]);
    for range in profile.ranges.iter().take(top) {
        let [on_gpu, on_host] = [range.gpu_ns, range.times.total_ns].map(|time| Nanoseconds(time).into());
        table.row([on_gpu, on_host, cells::number(range.times.calls), Cell::styled(NAME, &range.name)]);
    }
    (!profile.ranges.is_empty()).then_some(table)
}

fn findings(profile: &Profile, top: usize) -> Option<Table<'static>> {
    let mut table = Table::new([Right("at stake"), Left(""), Words("what to look at")]);
    let mut said = Vec::new();
    for finding in profile.findings.iter().take(top) {
        let rule = Cell::styled(DOUBTFUL, <&str>::from(finding.rule));
        table.row([Cell::styled(BOLD, Nanoseconds(finding.at_stake_ns)), rule, describe(profile, finding).into()]);
        if !said.contains(&finding.fix) {
            said.push(finding.fix);
            table.row(["".into(), "".into(), Cell::styled(DIM, finding.fix)]);
        }
    }
    (!profile.findings.is_empty()).then_some(table)
}

fn describe(profile: &Profile, finding: &Finding) -> String {
    let Some(worst) = &finding.worst else { return finding.message.clone() };
    let gpu = if profile.gpus.len() > 1 { format!(" on GPU {}", worst.gpu) } else { String::new() };
    let file = if profile.files.len() > 1 { format!(" of {}", worst.file) } else { String::new() };
    let longest = if finding.count > 1 { "; longest" } else { "," };
    format!("{}{longest} at {}{gpu}{file}", finding.message, Nanoseconds(worst.start_ns).exactly())
}
