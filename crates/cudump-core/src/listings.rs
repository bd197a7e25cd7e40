//! The listings of some functions as data: what `cudump sass --json` prints.

use std::io::{self, Write};
use std::sync::Arc;

use cudump_binary::Fault;
use cudump_sass::{Access, Instruction};
use serde::Serialize;

use crate::inputs::Input;
use crate::json::StreamedList;
use crate::kernel::loops::Structure;
pub use crate::kernel::loops::{Bound, Cycles, LoopSummary, Role};
use crate::kernel::measured::{Figures, MeasuredKernel, Recorded};
use crate::kernel::search::{Search, Wanted};
use crate::kernel::{Function, FunctionListing, FunctionName, Site, SourcePlace, SourceTexts, Unit, class_name};
use crate::progress::Progress;
use crate::query::Query;

const JSON_OF_AN_INSTRUCTION: usize = 384;

/// What to list.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Which functions. Device functions are always included.
    pub query: Query,
    /// Only the instructions of the loop with this name, such as `L1` or `main`, and only the functions that have one.
    pub only_loop: Option<String>,
}

/// Some functions, instruction by instruction.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Listings {
    /// Kernels and device functions, once for each target.
    pub kernels: Vec<ListedKernel>,
    /// What could not be read. The rest of the answer does not cover it.
    #[serde(serialize_with = "crate::json::messages")]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub errors: Vec<Fault>,
}

/// A function and its code.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ListedKernel {
    /// Its name.
    #[serde(flatten)]
    pub name: Arc<FunctionName>,
    /// Where it is.
    #[serde(flatten)]
    pub site: Site,
    /// Whether the host can launch it.
    pub kernel: bool,
    /// Each is followed by those within it.
    pub loops: Vec<LoopSummary>,
    /// Those of a kernel whose warps trade registers.
    pub roles: Vec<Role>,
    /// Without the padding at the end.
    pub instructions: Vec<ListedInstruction>,
    /// Its launches, if its cubin is in a profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded: Option<Recorded>,
    /// What that profile counted in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured: Option<MeasuredKernel>,
}

/// An instruction, with what a listing says of it.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ListedInstruction {
    /// From the start of its section.
    pub address: u64,
    /// The label before it.
    pub label: Option<String>,
    /// With its guard, and with labels for addresses.
    pub text: String,
    /// Without modifiers. It is null for a word that is unknown.
    pub mnemonic: Option<&'static str>,
    /// As in a kernel's mix.
    pub class: &'static str,
    /// What it computes, or what its numbers stand for. The wording is for people, and may change.
    pub note: String,
    /// The name of the innermost loop that it is in.
    pub r#loop: Option<String>,
    /// Whether it stores or loads a spilled register.
    pub spill: bool,
    /// Its line, then that of the call that it was inlined for, and so on. Empty without line information.
    pub source: Vec<SourcePlace>,
    /// There is none before Kepler.
    pub schedule: Option<ListedSchedule>,
    /// The registers that it reads.
    pub reads: Vec<String>,
    /// Those that it writes.
    pub writes: Vec<String>,
    /// How many general registers are live.
    pub live: usize,
    /// The addresses in its function that it names or may jump to.
    pub targets: Vec<u64>,
    /// What a profile counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured: Option<Figures>,
}

/// An instruction's control code.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ListedSchedule {
    /// The cycles before the next instruction may issue.
    pub stall: u8,
    /// Whether another warp should go first.
    pub yields: bool,
    /// Whether it issues together with the next.
    pub paired: bool,
    /// The barriers that it waits for.
    pub waits: Vec<u8>,
    /// The one that it holds until it has read its sources.
    pub read_barrier: Option<u8>,
    /// The one that it holds until it has written its result.
    pub write_barrier: Option<u8>,
}

/// Lists functions with their loops, source lines, scheduling and notes. A whole library takes much memory.
pub fn listings(inputs: &[Input], options: &Options, progress: &Progress) -> Listings {
    let (search, mut kernels) = (Search::new(&options.query, Wanted::Functions, progress), Vec::new());
    let keep = |kernel| {
        kernels.push(kernel);
        Ok(())
    };
    each_listing(&search, inputs, options.only_loop.as_deref(), None, ListedKernel::new, keep)
        .expect("nothing is written");
    Listings { kernels, errors: search.finish() }
}

/// Writes the same as JSON, a few cubins at a time, and returns the faults.
#[doc(hidden)]
pub fn write_json(
    inputs: &[Input],
    options: &Options,
    sources: Option<&SourceTexts>,
    progress: &Progress,
    out: &mut dyn Write,
) -> (io::Result<()>, Vec<Fault>) {
    let search = Search::new(&options.query, Wanted::Functions, progress);
    let serialise = |unit: &Unit<'_>, function: &Function, listing: &FunctionListing<'_>, structure, chosen| {
        let kernel = ListedKernel::new(unit, function, listing, structure, chosen);
        StreamedList::item(&kernel, JSON_OF_AN_INSTRUCTION * kernel.instructions.len())
    };
    let list = StreamedList::start("sass", "kernels", out).and_then(|mut list| {
        each_listing(&search, inputs, options.only_loop.as_deref(), sources, serialise, |kernel| list.add(&kernel))?;
        Ok(list)
    });
    let errors = if list.is_ok() { search.finish() } else { Vec::new() };
    (list.and_then(|list| list.finish(&errors)), errors)
}

/// Prepares each function that has the wanted loop, with the blocks of that loop.
#[doc(hidden)]
pub fn each_listing<T: Send>(
    search: &Search<'_>,
    inputs: &[Input],
    only_loop: Option<&str>,
    sources: Option<&SourceTexts>,
    prepare: impl Fn(&Unit<'_>, &Function, &FunctionListing<'_>, Structure, Option<usize>) -> T + Sync,
    mut consume: impl FnMut(T) -> io::Result<()>,
) -> io::Result<()> {
    let of_function = |unit: &Unit<'_>, function: &Function| {
        let mut listing = FunctionListing::new(unit, function);
        listing.fault().into_iter().for_each(|fault| search.fail(unit.site.fault_in(&function.name, fault)));
        let structure = Structure::new(unit, function, &listing);
        let chosen = match only_loop {
            Some(name) => Some(structure.find(name)?),
            None => None,
        };
        listing.add_readings(unit, function, sources);
        Some(prepare(unit, function, &listing, structure, chosen))
    };
    let mut has_any = false;
    search.each_function(inputs, of_function, |prepared| {
        prepared.inspect(|_| has_any = true).map_or(Ok(()), &mut consume)
    })?;
    if let Some(name) = only_loop.filter(|_| !has_any && !search.has_failed()) {
        search.fail(Fault::no_match(format_args!("there is no loop {name}; a kernel's listing starts with its loops")));
    }
    Ok(())
}

impl ListedKernel {
    fn new(
        unit: &Unit<'_>,
        function: &Function,
        listing: &FunctionListing<'_>,
        structure: Structure,
        chosen: Option<usize>,
    ) -> Self {
        let (Structure { loops, roles }, pressure) = (structure, listing.pressure());
        let names = |accesses: &mut dyn Iterator<Item = Access>| {
            accesses.flat_map(|access| access.registers()).map(|register| register.to_string()).collect()
        };
        let listed = |position: usize| {
            let line = &listing.lines[position];
            ListedInstruction {
                address: line.address,
                label: line.label.clone(),
                text: line.text(),
                mnemonic: line.instruction.map(|instruction| instruction.mnemonic()),
                class: line.class.map_or("unknown", class_name),
                note: line.note.clone(),
                r#loop: listing.nest.innermost[listing.graph.index_of(position)].map(|index| loops[index].name.clone()),
                spill: line.spill.is_some(),
                source: unit.source_places(function.section, line.address).collect(),
                schedule: line.instruction.filter(|_| unit.set.is_scheduled()).as_ref().map(ListedSchedule::of),
                reads: names(&mut line.instruction.iter().flat_map(Instruction::reads)),
                writes: names(&mut line.instruction.iter().flat_map(Instruction::writes)),
                live: pressure[position],
                measured: listing.measured().and_then(|measured| measured.at(line.address)),
                targets: line.places.iter().map(|&place| listing.lines[place].address).collect(),
            }
        };
        let instructions = listing.positions_in(chosen).into_iter().map(listed).collect();
        Self {
            name: function.name.clone(),
            site: unit.site.clone(),
            kernel: function.is_kernel,
            loops,
            roles,
            instructions,
            recorded: unit.site.recorded(&function.name).map(Into::into),
            measured: listing.measured().map(|measured| measured.by_line(unit, function)),
        }
    }
}

impl ListedSchedule {
    fn of(instruction: &Instruction) -> Self {
        let schedule = instruction.schedule();
        Self {
            stall: schedule.stall,
            yields: schedule.yields,
            paired: schedule.paired,
            waits: (0..6).filter(|number| schedule.wait_mask >> number & 1 != 0).collect(),
            read_barrier: schedule.read_barrier,
            write_barrier: schedule.write_barrier,
        }
    }
}
