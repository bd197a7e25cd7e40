//! Tells why kernels are slow, from their machine code alone.
//!
//! A rule is a function from a subject to some clues. Clues that say the same become one finding.

mod answer;
mod arithmetic;
mod banks;
mod divergence;
mod doubles;
mod footprint;
mod measurements;
mod neighbours;
mod resources;
mod sarif;
mod sectors;
mod subject;
mod traffic;

pub use answer::{Advice, AdvisedKernel, Basis, Finding, MemoryAccess, Options, Rule};
use cudump_binary::Fault;
use cudump_threads::{Kernel, Launch, LaunchSource, Obstacle, Place, Settings};
use foldhash::HashSet;

use self::subject::{Clue, Subject};
use self::traffic::Traffic;
use crate::inputs::Input;
pub use crate::kernel::loops::{Bound, Cycles, LoopSummary, Role};
use crate::kernel::loops::{Conditions, Structure};
use crate::kernel::search::{Search, Wanted};
use crate::kernel::{Function, FunctionListing, KernelSummary, LaunchShape, Unit};
use crate::ordered;
use crate::progress::Progress;

/// What following a kernel's threads has shown.
#[derive(Default)]
struct Followed {
    launch: Option<Launch>,
    traffic: Traffic,
    clues: Vec<Clue>,
    /// All that any thread comes to, if that is known.
    branches: Option<HashSet<Place>>,
    unknown: Option<String>,
}

/// Lists what makes each function slow, with its loops and the traffic of its accesses.
pub fn advise(inputs: &[Input], options: &Options, progress: &Progress) -> Advice {
    let mut query = options.query.clone();
    query.gpu = options.gpu;
    let search = Search::new(&query, Wanted::Functions, progress).as_gate(!options.fail_on.is_empty());
    let (mut kernels, mut findings) = (Vec::new(), Vec::new());
    let found = search.each_unit(
        inputs,
        |unit| ordered::map(&unit.functions, |function| of_function(unit, function, options, &search)),
        |advised| {
            for (kernel, its_findings) in advised {
                kernels.push(kernel);
                findings.extend(its_findings);
            }
            Ok(())
        },
    );
    found.expect("nothing is written");
    findings.sort_by_key(|finding: &Finding| std::cmp::Reverse(finding.cost));
    let errors = search.finish();
    let passed = errors.is_empty() && !findings.iter().any(|finding| finding.fails);
    Advice { passed, kernels, findings, errors }
}

pub(crate) fn of_function(
    unit: &Unit<'_>,
    function: &Function,
    options: &Options,
    search: &Search<'_>,
) -> (AdvisedKernel, Vec<Finding>) {
    let listing = FunctionListing::new(unit, function);
    listing.fault().into_iter().for_each(|fault| search.fail(unit.site.fault_in(&function.name, fault)));
    let subject = Subject { unit, function, listing: &listing, sm: options.gpu.map_or(unit.set.sm(), |gpu| gpu.sm) };
    let followed = if function.is_kernel { follow(&subject, options) } else { Ok(Followed::default()) };
    let Followed { launch, traffic, mut clues, branches, unknown } = followed.unwrap_or_else(|fault| {
        search.fail(fault.clone());
        Followed { unknown: Some(fault.cause().into()), ..Followed::default() }
    });
    let given = launch.as_ref().filter(|launch| launch.block_source != LaunchSource::Assumed);
    let block_size = given.map(|launch| launch.block).or(options.launch.block_size).map(|block| block.volume() as u32);
    let summary =
        KernelSummary::new(unit, function, LaunchShape { block_size, dynamic_shared: options.launch.dynamic_shared });
    let passes = |position| traffic.passes(position);
    let is_passed_by =
        |address| branches.as_ref().is_some_and(|all| !all.contains(&Place { section: function.section, address }));
    let conditions = Conditions { sm: subject.sm, passes: &passes, is_passed_by: &is_passed_by };
    let Structure { loops, roles } = Structure::under(unit, function, &listing, &conditions);

    match resources::debug_build(&subject) {
        // All else would be about code that nobody will run.
        Some(debug_build) => clues = vec![debug_build],
        None => {
            clues.extend(doubles::find(&subject).into_iter().chain(arithmetic::find(&subject)));
            clues.extend(resources::local_arrays(&subject).into_iter().chain(resources::spills(&subject, &summary)));
            clues.extend(resources::occupancy(&subject, &summary, block_size.is_some()));
        }
    }
    let accesses = traffic.accesses(&subject);
    measurements::apply(&subject, &accesses, &mut clues);
    let findings = subject.findings(clues, &options.fail_on);
    let kernel = AdvisedKernel {
        name: function.name.clone(),
        site: unit.site.clone(),
        kernel: function.is_kernel,
        stub: summary.stub,
        launch: launch.as_ref().map(Into::into),
        unknown,
        loops,
        roles,
        accesses,
        measured: listing.measured().map(|measured| measured.by_line(unit, function)),
        recorded: summary.recorded,
    };
    (kernel, findings)
}

fn follow(subject: &Subject<'_, '_>, options: &Options) -> Result<Followed, Fault> {
    let Subject { unit, function, .. } = *subject;
    let kernel = match Kernel::new(unit.set, unit.catalog, unit.banks(), function.section) {
        Ok(kernel) => kernel,
        Err(obstacle) => return Ok(Followed { unknown: Some(describe(obstacle)), ..Followed::default() }),
    };
    let launch = options.launch.resolve(unit, function, &kernel)?;
    let with = |launch: &Launch| {
        let trace = kernel.follow(launch, &Settings::default());
        let mut traffic = Traffic::new(subject, &trace);
        let clues = [std::mem::take(&mut traffic.clues), divergence::find(subject, &trace)].concat();
        let branches = trace.obstacle().is_none().then(|| trace.branches().map(|branch| branch.place).collect());
        Followed { launch: Some(launch.clone()), traffic, clues, branches, unknown: trace.obstacle().map(describe) }
    };
    let mut followed = with(&launch);
    // Where the shape of a block decides who is in a warp, only what holds for a second likely shape too is told.
    let is_open = launch.block_source == LaunchSource::Assumed && kernel.block_rank() > 1;
    if let Some(block) = kernel.likely_blocks().into_iter().find(|block| is_open && block.0[0] != launch.block.0[0]) {
        let other = with(&Launch { block, ..launch.clone() });
        followed.traffic.keep_agreed(&other.traffic);
        followed
            .clues
            .retain(|clue| other.clues.iter().any(|its| (its.rule, its.position) == (clue.rule, clue.position)));
        let assumption = format!("the block is {}", launch.block);
        followed.clues.iter_mut().for_each(|clue| clue.assumptions.push(assumption.clone()));
    }
    Ok(followed)
}

fn describe(obstacle: Obstacle) -> String {
    match obstacle {
        Obstacle::TooOld => "threads are followed from Maxwell on".into(),
        Obstacle::TooLarge | Obstacle::Budget => "it is too large to be followed to its end".into(),
        Obstacle::UnknownWord(place) => format!("the word at {:04x} is unknown", place.address),
        Obstacle::UnknownTarget(place) | Obstacle::NoEnd(place) => {
            format!("it is not known what follows {:04x}", place.address)
        }
        Obstacle::Recursion(place) => format!("the call at {:04x} is recursive", place.address),
    }
}
