//! Joins the kernels of a profile to their code in binaries.

use cudump_binary::{Fault, Target};

use super::answer::{Code, KernelTime};
use crate::advise;
use crate::gpus::{Fit, Gpu};
use crate::inputs::{Input, kernel_names};
use crate::kernel::search::{Search, Wanted};
use crate::kernel::{Function, KernelSummary, LaunchShape, Unit};
use crate::launch::Dimensions;
use crate::launched::Launched;
use crate::nanoseconds::total;
use crate::progress::Progress;
use crate::query::Query;

/// A launch has at least this many, whatever its cubin says.
const LEAST_REGISTERS: u32 = 16;

/// A kernel gets advice if it has one part in so many of the time.
const LEAST_SHARE: u64 = 100;

/// Code that has a kernel's name, and that its GPU can run.
#[derive(Clone)]
struct Candidate {
    summary: KernelSummary,
    /// Those of the launch, if this code cannot have had them.
    other_registers: Option<u32>,
    advice: Option<Vec<advise::Finding>>,
}

pub fn join(kernels: &mut [KernelTime], binaries: &[Input], progress: &Progress) -> Vec<Fault> {
    let mut launched = Launched::default();
    kernels.iter().enumerate().for_each(|(index, kernel)| launched.add(index, &kernel.name, kernel.mangled.as_deref()));
    let least_time = total(kernels.iter().map(|kernel| kernel.times.total_ns)) / LEAST_SHARE;
    let query = Query::default();
    let search = Search::new(&query, Wanted::Kernels, progress);
    let mut found: Vec<Vec<Candidate>> = vec![Vec::new(); kernels.len()];
    let searched = search.each_image(
        binaries,
        |site, image| {
            let can_run = |&index: &usize| runs(kernels[index].sm, image.target);
            (0..kernels.len()).find(can_run)?;
            let users = |symbol: &str| launched.find(symbol).into_iter().filter(can_run);
            // Most cubins have none of them, and are not worth opening further.
            let has_any = |names: Vec<(usize, &[u8])>| {
                names.iter().any(|(_, name)| users(&String::from_utf8_lossy(name)).next().is_some())
            };
            if image.cubin().is_ok_and(|cubin| kernel_names(&cubin).is_ok_and(|names| !has_any(names))) {
                return None;
            }
            search.open(site, image, |unit| {
                let pairs = unit
                    .functions
                    .iter()
                    .flat_map(|function| users(&function.name.mangled).map(move |index| (index, function)));
                Vec::from_iter(
                    pairs.map(|(index, function)| (index, Candidate::new(unit, function, &kernels[index], least_time))),
                )
            })
        },
        |candidates| {
            candidates.into_iter().for_each(|(index, candidate)| found[index].push(candidate));
            Ok(())
        },
    );
    searched.expect("nothing is written");
    kernels.iter_mut().zip(found).for_each(|(kernel, candidates)| kernel.code = choose(kernel, candidates));

    let mut faults = search.into_faults();
    if faults.is_empty() && !kernels.is_empty() && kernels.iter().all(|kernel| kernel.code.is_none()) {
        let gpu = kernels[0].sm.map(|sm| format!(" that runs on sm_{sm}")).unwrap_or_default();
        faults.push(Fault::no_match(format_args!(
            "the binaries have no machine code{gpu} for any kernel of the profile"
        )));
    }
    faults
}

/// If the GPU is not known, any target may have run.
fn runs(sm: Option<u32>, target: Target) -> bool {
    sm.and_then(Gpu::with_sm).is_none_or(|gpu| gpu.runs_cubin(target) != Fit::No)
}

/// For the launch shape that took the most time.
fn summary(unit: &Unit<'_>, function: &Function, kernel: &KernelTime) -> KernelSummary {
    let Some(shape) = kernel.shapes.first().map(|time| time.shape) else {
        return KernelSummary::new(unit, function, LaunchShape::default());
    };
    let block_size = Some(shape.block.into_iter().fold(1, u32::saturating_mul)).filter(|&threads| threads > 0);
    let summary = KernelSummary::new(unit, function, LaunchShape { block_size, dynamic_shared: shape.dynamic_shared });
    match (shape.dynamic_shared, shape.shared) {
        (None, Some(shared)) => {
            let dynamic_shared = Some(shared.saturating_sub(summary.shared));
            KernelSummary::new(unit, function, LaunchShape { block_size, dynamic_shared })
        }
        _ => summary,
    }
}

/// `None` if the code cannot be launched as the profile says, or cannot be read.
fn advice(
    unit: &Unit<'_>,
    function: &Function,
    kernel: &KernelTime,
    summary: &KernelSummary,
) -> Option<Vec<advise::Finding>> {
    let (mut options, progress) = (advise::Options::default(), Progress::hidden());
    let (block, grid) =
        kernel.shapes.first().map(|time| (Dimensions(time.shape.block), Dimensions(time.shape.grid))).unzip();
    (options.launch.block_size, options.launch.grid_size) = (block, grid);
    (options.launch.dynamic_shared, options.gpu) = (summary.dynamic_shared, kernel.sm.and_then(Gpu::with_sm));
    let search = Search::new(&options.query, Wanted::Kernels, &progress);
    let (_, mut findings) = advise::of_function(unit, function, &options, &search);
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.cost));
    search.into_faults().is_empty().then_some(findings)
}

impl Candidate {
    fn new(unit: &Unit<'_>, function: &Function, kernel: &KernelTime, least_time: u64) -> Self {
        let summary = summary(unit, function, kernel);
        // A launch gets the registers of a callee that the driver supplies, such as printf.
        let calls_driver = unit.catalog.sections[function.section].calls_elsewhere;
        let most = if calls_driver { u32::MAX } else { summary.registers.max(LEAST_REGISTERS) };
        let recorded = kernel.shapes.first().and_then(|time| time.shape.registers);
        let other_registers = recorded.filter(|recorded| !(summary.registers..=most).contains(recorded));
        let is_worth_advice = other_registers.is_none() && kernel.times.total_ns >= least_time;
        Self {
            advice: is_worth_advice.then(|| advice(unit, function, kernel, &summary)).flatten(),
            other_registers,
            summary,
        }
    }
}

/// The driver takes the newest target that fits. The recorded registers tell among the rest.
fn choose(kernel: &KernelTime, candidates: Vec<Candidate>) -> Option<Code> {
    let rank = |Candidate { summary, other_registers, .. }: &&Candidate| {
        (kernel.sm.map(|_| summary.site.architecture), other_registers.is_none(), summary.site.architecture)
    };
    let Candidate { summary, other_registers, advice } = candidates.iter().rev().max_by_key(rank)?.clone();
    let rivals = || candidates.iter().filter(|other| other.other_registers.is_none()).map(|other| &other.summary);
    let doubt = if let Some(recorded) = other_registers {
        Some(format!("it ran with {recorded} registers, so this is another build"))
    } else if kernel.sm.is_none() && rivals().any(|other| other.site.architecture != summary.site.architecture) {
        Some("the GPU was not recorded, so the code for another target may have run".into())
    } else {
        let is_overload = |other: &KernelSummary| other.name.demangled != summary.name.demangled;
        rivals().any(is_overload).then(|| "an overload has the same name in the profile".into())
    };
    Some(Code { summary, advice: advice.filter(|_| doubt.is_none()), doubt })
}
