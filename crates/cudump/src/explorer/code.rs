//! One kernel's source, PTX and machine code, with the links between them, its structure and its samples.

use std::collections::BTreeMap;

use cudump_analysis::{JumpKind, LineTable};
use cudump_core::kernel::loops::{Structure, loop_rows, role_rows};
use cudump_core::kernel::measured::{MeasuredInstruction, explain_stall};
use cudump_core::kernel::search::{Search, Wanted};
use cudump_core::kernel::{Function, FunctionListing, Unit, class_name, describe_schedule};
use cudump_core::sass::{Access, Instruction};
use cudump_core::{Fault, Progress, Query, ordered};
use serde::Serialize;

use super::page::Part;
use super::paths::Paths;
use super::ptx::Ptx;
use super::rows::Row;
use super::source::KernelSource;
pub use super::source::SourceAccess;
use super::subject::Cubins;

#[derive(Serialize)]
struct Code {
    sass: Vec<InstructionRecord>,
    source: Vec<(usize, u64, Option<String>)>,
    files: Vec<String>,
    ptx: Vec<(u64, String)>,
    unlinked_ptx: Option<String>,
    blocks: Vec<BlockRecord>,
    loops: Vec<LoopRecord>,
    /// Titles, and then a row for each loop that does not only wait.
    loop_table: Vec<Vec<String>>,
    role_table: Vec<Vec<String>>,
    /// The address of each role's first instruction.
    roles: Vec<u64>,
    /// What each mnemonic does, and where.
    operations: BTreeMap<&'static str, OperationRecord>,
    /// For each reason among the samples, what a warp waits for and what helps.
    stalls: BTreeMap<String, (&'static str, &'static str)>,
    errors: Vec<String>,
}

/// Most fields are mostly empty, and there may be hundreds of thousands of these.
#[derive(Serialize)]
struct InstructionRecord {
    address: u64,
    #[serde(skip_serializing_if = "str::is_empty")]
    guard: &'static str,
    /// With its modifiers.
    head: String,
    operands: String,
    class: &'static str,
    live: usize,
    /// Registers, with spaces between them.
    reads: String,
    writes: String,
    /// The stall, the barriers that it waits for, and those that it sets for reads and for writes.
    #[serde(skip_serializing_if = "Option::is_none")]
    schedule: Option<[String; 4]>,
    #[serde(skip_serializing_if = "String::is_empty")]
    note: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    spill: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    branch: bool,
    /// The indices of the instructions that it names or may jump to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    targets: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    source: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ptx: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    measured: Option<MeasuredRecord>,
}

#[derive(Serialize)]
struct MeasuredRecord {
    samples: u64,
    /// The samples once each wait is charged to its cause.
    charged: u64,
    stalls: Vec<(String, u64)>,
    executions: Option<u64>,
    /// Actual and ideal.
    sectors: Option<[u64; 2]>,
    wavefronts: Option<[u64; 2]>,
    waits_for: Vec<u64>,
}

#[derive(Serialize)]
struct BlockRecord {
    start: usize,
    /// The innermost.
    r#loop: Option<usize>,
    successors: Vec<usize>,
    calls: Vec<usize>,
}

#[derive(Serialize)]
struct LoopRecord {
    name: String,
    /// A block.
    header: usize,
    parent: Option<usize>,
    only_waits: bool,
    main: bool,
}

#[derive(Serialize)]
struct OperationRecord {
    summary: Option<&'static str>,
    pipe: Option<String>,
    latency: Option<String>,
}

/// `rows` are of one cubin. Also returns what could not be read.
pub fn of_rows(rows: &[&Row], cubins: &Cubins<'_>, access: SourceAccess<'_>, paths: &Paths) -> (Vec<Part>, Vec<Fault>) {
    let (query, progress) = (Query::of_symbols(rows.iter().map(|row| row.symbol())), Progress::hidden());
    let (search, (site, image)) = (Search::new(&query, Wanted::Kernels, &progress), &cubins.images[rows[0].image]);
    let parts = search.open(site, image, |unit| {
        let ptx = Ptx::new(unit, cubins.ptx_for(site));
        ordered::map(rows, |row| {
            let function = &unit.functions[unit.functions.partition_point(|function| function.section < row.section)];
            Part::of(&Code::new(unit, function, &ptx, access, paths))
        })
    });
    (parts.unwrap_or_default(), search.into_faults())
}

impl Code {
    fn new(unit: &Unit<'_>, function: &Function, ptx: &Ptx, access: SourceAccess<'_>, paths: &Paths) -> Self {
        let mut listing = FunctionListing::new(unit, function);
        let Structure { loops, roles } = Structure::new(unit, function, &listing);
        listing.add_readings(unit, function, access.texts);
        let source = KernelSource::new(unit, function, &listing, access);
        let measured = listing.measured();

        let (text, span) = ptx.function(&function.name.mangled).unzip();
        let is_linked = text.is_some_and(|text| text.unlinked_target.is_none());
        let ptx_line = |address| {
            is_linked.then(|| unit.places(LineTable::Ptx, function.section, address).next().map(|row| row.line))?
        };
        let numbers = listing.lines.iter().filter_map(|line| ptx_line(line.address)).chain(span.unwrap_or_default());
        let ptx = text.map(|text| text.lines(numbers.collect())).into_iter().flatten();
        let ptx: Vec<_> = ptx.map(|(number, line)| (number, paths.text(&line))).collect();

        let lines = listing.lines.iter().zip(listing.pressure()).zip(source.chains);
        let sass = lines.map(|((line, live), source)| InstructionRecord {
            address: line.address,
            guard: line.guard,
            head: line.head_and_operands().0.into(),
            operands: line.head_and_operands().1.into(),
            class: line.class.map_or("unknown", class_name),
            live,
            reads: register_names(line.instruction.iter().flat_map(Instruction::reads)),
            writes: register_names(line.instruction.iter().flat_map(Instruction::writes)),
            schedule: line.instruction.filter(|_| unit.set.is_scheduled()).map(|known| describe_schedule(&known, " ")),
            note: paths.text(&line.note),
            label: line.label.clone(),
            spill: line.spill.is_some(),
            branch: line.is_branch,
            targets: line.places.clone(),
            source,
            ptx: ptx_line(line.address).and_then(|number| ptx.binary_search_by_key(&number, |line| line.0).ok()),
            measured: measured.and_then(|all| all.instructions.get(&line.address)).map(MeasuredRecord::new),
        });
        let stalls = measured.iter().flat_map(|measured| measured.total.stalls.iter());
        let nested = listing.nest.loops.iter().zip(&loops).map(|(nested, summary)| LoopRecord {
            name: summary.name.clone(),
            header: nested.header,
            parent: nested.parent,
            only_waits: summary.only_waits,
            main: summary.main,
        });
        Self {
            sass: sass.collect(),
            source: source.lines,
            files: source.files.iter().map(|path| paths.file(path)).collect(),
            ptx,
            unlinked_ptx: text.and_then(|text| text.unlinked_target.clone()),
            blocks: blocks(&listing),
            loops: nested.collect(),
            loop_table: loop_rows(&loops),
            role_table: role_rows(&roles),
            roles: roles.iter().map(|role| role.address).collect(),
            operations: operations(unit, &listing),
            stalls: stalls.filter_map(|(stall, _)| Some((stall.name().into(), explain_stall(stall)?))).collect(),
            errors: listing.fault().iter().map(|fault| paths.text(&fault.to_string())).collect(),
        }
    }
}

impl MeasuredRecord {
    fn new(MeasuredInstruction { counts, blame, waits_for, .. }: &MeasuredInstruction) -> Self {
        Self {
            samples: counts.samples,
            charged: blame.sum(|_| true),
            stalls: counts.stalls.iter().map(|(stall, samples)| (stall.name().into(), samples)).collect(),
            executions: counts.executions,
            sectors: counts.sectors.map(|traffic| [traffic.actual, traffic.ideal]),
            wavefronts: counts.wavefronts.map(|traffic| [traffic.actual, traffic.ideal]),
            waits_for: waits_for.clone(),
        }
    }
}

fn register_names(accesses: impl Iterator<Item = Access>) -> String {
    Vec::from_iter(accesses.flat_map(|access| access.registers()).map(|register| register.to_string())).join(" ")
}

/// Without those of the padding at the end.
fn blocks(listing: &FunctionListing<'_>) -> Vec<BlockRecord> {
    let FunctionListing { graph, code, nest, lines, .. } = listing;
    let count = graph.blocks.partition_point(|block| block.instructions.start < lines.len());
    let records = graph.blocks[..count].iter().zip(&nest.innermost).map(|(block, &innermost)| {
        let call = code.jump_at(block.instructions.end - 1).filter(|jump| jump.kind == JumpKind::Call);
        let called = call.into_iter().flat_map(|call| &call.targets).map(|&target| graph.index_of(target));
        BlockRecord {
            start: block.instructions.start,
            r#loop: innermost,
            successors: block.successors.iter().copied().filter(|&to| to < count).collect(),
            calls: called.filter(|&to| to < count).collect(),
        }
    });
    records.collect()
}

fn operations(unit: &Unit<'_>, listing: &FunctionListing<'_>) -> BTreeMap<&'static str, OperationRecord> {
    let mut operations = BTreeMap::new();
    for operation in listing.lines.iter().filter_map(|line| Some(line.instruction?.operation())) {
        operations.entry(operation.mnemonic()).or_insert_with(|| OperationRecord {
            summary: operation.summary(),
            pipe: unit.set.pipe(operation).map(|pipe| pipe.to_string()),
            latency: unit.set.latency(operation).map(|latency| latency.to_string()),
        });
    }
    operations
}
