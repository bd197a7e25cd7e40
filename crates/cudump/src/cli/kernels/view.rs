//! The table of kernels, and the verdict of the gates.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io::{self, Write};

use cudump_core::bytes::Bytes;
use cudump_core::gpus::{Limit, Occupancy};
use cudump_core::kernel::measured::main_stall;
use cudump_core::kernel::{FunctionName, KernelSummary, Traffic};
use cudump_core::kernels::{Kernels, Offender};
use cudump_core::profile::Nanoseconds;
use cudump_core::style::{BAD, DIM, DOUBTFUL, GOOD, NAME, PLAIN};
use cudump_core::wording::{count, list};

use crate::terminal::Column::{Left, Name, Right};
use crate::terminal::{Cell, Screen, Table};

/// A narrower terminal has room for the largest class alone.
const WIDE_SCREEN: usize = 160;
/// These give way, in this order, to keep that much of the names. The first goes only if all rows have the same.
const SPARE_COLUMNS: [&str; 14] = [
    "target",
    "mix",
    "code",
    "block",
    "module",
    "dynamic",
    "shared",
    "stack",
    "limited by",
    "other local",
    "spill to shared",
    "tensor",
    "in subs",
    SPILLS,
];
const SPILLS: &str = "spill st/ld";
const NAME_WIDTH: usize = 44;

type Fill<'a> = &'a dyn Fn(&KernelSummary) -> Cell;

pub fn write(result: &Kernels, has_gates: bool, out: &mut dyn Write, screen: Screen) -> io::Result<()> {
    let kernels = &result.kernels;
    if kernels.is_empty() {
        return Ok(());
    }
    if !has_gates {
        return table(kernels, out, screen);
    }
    offenders(&result.offenders).write(out, screen)?;
    let failed: HashSet<_> = result.offenders.iter().map(|offender| (&offender.name.mangled, &offender.site)).collect();
    match failed.len() {
        0 if result.errors.is_empty() => {
            writeln!(out, "{} {}", screen.paint(GOOD, "passed:"), count(kernels.len(), "kernel"))
        }
        0 => Ok(()),
        failed => writeln!(out, "{} {failed} of {}", screen.paint(BAD, "failed:"), count(kernels.len(), "kernel")),
    }
}

pub fn offenders(offenders: &[Offender]) -> Table<'static> {
    let names = FunctionName::shorten(offenders.iter().map(|offender| &*offender.name));
    let mut table = Table::new([Name(""), Left(""), Name(""), Name("")]);
    for Offender { name, site, reason, .. } in offenders {
        let kernel = Cell::kernel_with_id(NAME, names.of(&name.mangled), &name.id);
        table.row([kernel, site.target.as_str().into(), reason.into(), Cell::styled(DIM, site)]);
    }
    table
}

fn table(kernels: &[KernelSummary], out: &mut dyn Write, screen: Screen) -> io::Result<()> {
    let any = |has: fn(&KernelSummary) -> bool| kernels.iter().any(has);
    let names = FunctionName::shorten(kernels.iter().map(|kernel| &*kernel.name));
    let mut identities = HashSet::new();
    let has_repeats = !kernels
        .iter()
        .all(|kernel| identities.insert((&kernel.name.demangled, &kernel.site.target, &kernel.site.file)));
    let has_files = kernels.iter().any(|kernel| kernel.site.file != kernels[0].site.file);
    let classes = if screen.width.is_some_and(|width| width < WIDE_SCREEN) { 1 } else { 3 };

    let name = |kernel: &KernelSummary| match kernel.stub {
        true => Cell::kernel(DOUBTFUL, names.of(&kernel.name.mangled), ["", " [stub]"]),
        false => Cell::kernel(if kernel.kernel { NAME } else { PLAIN }, names.of(&kernel.name.mangled), ["", ""]),
    };
    let has_ids = kernels.iter().any(|kernel| names.of(&kernel.name.mangled).is_hard_to_type());
    let module = |kernel: &KernelSummary| {
        format!("{}{}", kernel.site.module, if kernel.site.relocatable { "r" } else { "" }).into()
    };
    let columns: [(_, bool, Fill<'_>); 21] = [
        (Name("kernel"), true, &name),
        (Left("id"), has_ids, &|kernel| Cell::styled(DIM, &kernel.name.id)),
        (Left("target"), true, &|kernel| kernel.site.target.as_str().into()),
        (Right("time"), any(|kernel| kernel.recorded.is_some()), &|kernel| {
            let time = kernel.recorded.as_ref().map(|recorded| recorded.total_ns).filter(|&time| time > 0);
            time.map_or("".into(), |time| Nanoseconds(time).into())
        }),
        (Left("main stall"), any(|kernel| stall(kernel).is_some()), &|kernel| stall(kernel).unwrap_or_default().into()),
        (Right("regs"), true, &registers),
        (Right("shared"), true, &|kernel| bytes(kernel.shared)),
        (Right("dynamic"), any(|kernel| kernel.dynamic_shared != Some(0)), &|kernel| {
            kernel.dynamic_shared.map_or(Cell::styled(DOUBTFUL, "?"), bytes)
        }),
        (Right("stack"), true, &|kernel| kernel.stack.map_or(Cell::styled(DOUBTFUL, "open"), bytes)),
        (Right(SPILLS), true, &|kernel| spills(kernel.spills, kernel.spills_estimated)),
        (Right("in subs"), any(|kernel| kernel.subroutine_spills.total() > 0), &|kernel| {
            spills(kernel.subroutine_spills, kernel.spills_estimated)
        }),
        (Right("spill to shared"), any(|kernel| kernel.shared_spills.total() > 0), &|kernel| {
            traffic(kernel.shared_spills, false, DOUBTFUL)
        }),
        (Right("other local"), any(|kernel| kernel.other_local.total() > 0), &|kernel| {
            traffic(kernel.other_local, kernel.spills_estimated, DOUBTFUL)
        }),
        (Right("code"), true, &|kernel| Bytes(kernel.code_size).into()),
        (Left("mix"), true, &|kernel| mix(kernel, classes)),
        (Left("tensor"), any(|kernel| !kernel.tensor_cores.is_empty()), &|kernel| {
            Cell::finding(GOOD, list(&kernel.tensor_cores))
        }),
        (Right("block"), true, &|kernel| {
            kernel.occupancy.as_ref().map_or("".into(), |occupancy| occupancy.block_size.into())
        }),
        (Right("occupancy"), true, &|kernel| kernel.occupancy.as_ref().map_or("".into(), occupancy)),
        (Left("limited by"), any(|kernel| !limits(kernel).is_empty()), &|kernel| limits(kernel).into()),
        (Right("module"), has_repeats, &module),
        (Name("file"), has_files, &|kernel| Cell::styled(DIM, &kernel.site.file)),
    ];
    let columns: Vec<_> = columns.into_iter().filter(|column| column.1).collect();
    let mut table = Table::new(columns.iter().map(|column| column.0));
    kernels.iter().for_each(|kernel| table.row(columns.iter().map(|column| column.2(kernel))));
    let has_targets = kernels.iter().any(|kernel| kernel.site.target != kernels[0].site.target);
    let mut dropped = table.drop_to_fit(&SPARE_COLUMNS[usize::from(has_targets)..], NAME_WIDTH, screen);
    table.write(out, screen)?;

    let counted = |has: fn(&&KernelSummary) -> bool, what| {
        Some(kernels.iter().filter(has).count()).filter(|&some| some > 0).map(|some| format!("{some} {what}"))
    };
    let target = (dropped.first() == Some(&"target")).then(|| format!(" for {}", kernels[0].site.target));
    dropped.retain(|&title| title != "target");
    let noun = if any(|kernel| !kernel.kernel) { "function" } else { "kernel" };
    let totals = [
        Some(count(kernels.len(), noun) + &target.unwrap_or_default()),
        counted(|kernel| kernel.spilled_bytes() > 0, "with spills"),
        counted(|kernel| kernel.shared_spills.total() > 0, "with spills to shared memory"),
        counted(|kernel| !kernel.tensor_cores.is_empty(), "on tensor cores"),
        counted(|kernel| kernel.stub, "marked as a stub"),
    ];
    let estimates = if any(|kernel| kernel.spills_estimated) {
        " ~ is an estimate: compilers before CUDA 12.6 do not tag spills."
    } else {
        ""
    };
    let totals = format!("{}. Memory is in bytes.{estimates}", list(totals.iter().flatten()));
    writeln!(out, "\n{}", screen.paint_wrapped(DIM, &totals))?;
    let legend = [
        (has_ids, "-k takes an id. Square brackets hold only the template arguments in which kernels differ."),
        (
            any(|kernel| kernel.dynamic_shared.is_none()),
            "? and ≤: it may use dynamic shared memory of unknown size, so occupancy is an upper bound. \
             Give the size with --dynamic-shared.",
        ),
        (
            any(|kernel| !kernel.reallocated_registers.is_empty()),
            "Registers in brackets are the most that setmaxnreg gives some warps after the launch.",
        ),
    ];
    for (_, text) in legend.into_iter().filter(|&(is_needed, _)| is_needed) {
        writeln!(out, "{}", screen.paint_wrapped(DIM, text))?;
    }
    if !dropped.is_empty() {
        let text = format!("A pipe or a wider terminal also gets: {}.", list(dropped));
        writeln!(out, "{}", screen.paint_wrapped(DIM, &text))?;
    }
    Ok(())
}

fn stall(kernel: &KernelSummary) -> Option<String> {
    main_stall(&kernel.recorded.as_ref()?.stalls)
}

fn registers(kernel: &KernelSummary) -> Cell {
    match kernel.reallocated_registers.is_empty() {
        true => kernel.registers.into(),
        false => format!("{} ({})", kernel.registers, kernel.peak_registers()).into(),
    }
}

fn bytes(count: u64) -> Cell {
    if count == 0 { Cell::styled(DIM, "-") } else { count.into() }
}

fn spills(spills: Traffic, is_estimate: bool) -> Cell {
    traffic(spills, is_estimate, BAD)
}

fn traffic(Traffic { stores, loads }: Traffic, is_estimate: bool, style: anstyle::Style) -> Cell {
    match (stores + loads, is_estimate) {
        (0, false) => Cell::styled(DIM, "-"),
        (0, true) => Cell::styled(DIM, "~0"),
        _ => Cell::finding(style, format_args!("{}{stores}/{loads}", if is_estimate { "~" } else { "" })),
    }
}

fn mix(kernel: &KernelSummary, classes: usize) -> Cell {
    let mut mix: Vec<_> = kernel.mix.iter().collect();
    mix.sort_by_key(|class| Reverse(class.1));
    list(mix.iter().take(classes).map(|(class, count)| format!("{}% {class}", 100 * *count / kernel.instructions)))
        .into()
}

fn occupancy(occupancy: &Occupancy) -> Cell {
    let bound = if occupancy.is_upper_bound { "≤" } else { "" };
    Cell::styled(if occupancy.blocks == 0 { BAD } else { PLAIN }, format_args!("{bound}{}%", occupancy.percent()))
}

fn limits(kernel: &KernelSummary) -> String {
    let occupancy = kernel.occupancy.iter().filter(|occupancy| occupancy.warps < occupancy.max_warps);
    list(occupancy.flat_map(|occupancy| &occupancy.limited_by).map(|limit| match limit {
        Limit::Registers => "registers",
        Limit::SharedMemory => "shared",
        Limit::Barriers => "barriers",
        Limit::Blocks => "blocks",
        Limit::Warps => "block size",
        Limit::LaunchBounds => "launch bounds",
    }))
}
