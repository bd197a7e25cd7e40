//! Holds `operations.txt` against the compiler, and writes `latencies.txt` from what the compiler emits.

mod compiler;
mod evidence;
mod kernel;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
pub use compiler::compile;
use cudump_binary::Cubin;
use cudump_sass::{Instruction, InstructionSet, Latency, Operation, Pipe, PtxSample};
use evidence::Evidence;

use crate::cubins;

const LATENCIES: &str = "crates/cudump-sass/catalog/latencies.txt";
const HEADER: &str = "# Written by `cargo xtask operations`. An operation is variable where compiled code often sets a\n\
    # scoreboard on it, and fixed where it writes a register and never has one. Elsewhere nothing is known.\n\n";
/// No ptxas that can still be installed compiles for less.
const OLDEST: u32 = 35;
/// What comes from more kinds of PTX than this is a by-product.
const MOST_LEADS: usize = 8;

#[derive(clap::Args)]
pub struct Options {
    /// Open-source binaries, whose code adds to the evidence
    files: Vec<PathBuf>,
}

/// A `ptx` line, with the indices of its kernel and of the same kernel without it.
struct Claim {
    operation: Operation,
    sample: PtxSample,
    with: usize,
    without: usize,
}

pub fn run(options: &Options) -> Result<()> {
    let (claims, kernels) = claims();
    let (mut unproved, mut leads) = (claims.iter().collect::<Vec<_>>(), BTreeMap::<_, BTreeSet<_>>::new());
    let mut evidence = Evidence::default();
    for set in InstructionSet::all().filter(|set| set.sm() >= OLDEST) {
        let mut compiled = BTreeMap::new();
        for image in compile(set.sm(), &kernels)? {
            for function in Cubin::parse(image)?.functions() {
                let code = decode(set, function.code);
                evidence.add(set.sm(), &code);
                compiled.insert(function.name.to_vec(), code);
            }
        }
        let count = |index: usize, operation| {
            let code = compiled.get(format!("k{index}").as_bytes())?;
            Some(code.iter().filter(|instruction| instruction.operation() == operation).count())
        };
        unproved.retain(|claim| count(claim.with, claim.operation) <= count(claim.without, claim.operation));
        for operation in set.operations().filter(|operation| operation.ptx_samples().is_empty()) {
            let leading = claims.iter().filter(|claim| count(claim.with, operation) > count(claim.without, operation));
            leading.for_each(|claim| _ = leads.entry(operation).or_default().insert(claim.sample.instruction()));
        }
        eprintln!("sm_{}: {} of {} kernels compile", set.sm(), compiled.len(), kernels.len());
    }
    let add_functions = |cubin: &Cubin| {
        if let Some(set) = InstructionSet::for_sm(cubin.target().number) {
            cubin.functions().for_each(|function| evidence.add(set.sm(), &decode(set, function.code)));
        }
        Ok(())
    };
    cubins::each(&options.files, |sm| sm >= OLDEST, add_functions)?;
    fs::write(crate::workspace::workspace_root().join(LATENCIES), latencies(&evidence))?;
    for (operation, ptx) in leads.iter().filter(|(_, ptx)| ptx.len() <= MOST_LEADS) {
        println!("{operation} has no `ptx` line, and came from {ptx:?}");
    }

    let mut faults: Vec<_> = Operation::all().flat_map(|operation| pipe_faults(operation, &evidence)).collect();
    let unproved = unproved.iter().map(|claim| (claim.sample.instruction(), claim.operation));
    faults.extend(unproved.map(|(ptx, operation)| format!("`{ptx}` never led to {operation}")));
    ensure!(faults.is_empty(), "operations.txt says more than the compiler shows:\n{}", faults.join("\n"));
    Ok(())
}

/// `alu` and `fma` must show somewhere, and nowhere be contradicted. `fp16` must not turn out to be one of them.
fn pipe_faults(operation: Operation, evidence: &Evidence) -> Vec<String> {
    let mut faults = Vec::new();
    for pipe in [Pipe::Alu, Pipe::Fma] {
        let verdicts = |claimed: Pipe| {
            let sets = operation.architectures().filter(move |set| set.pipe(operation) == Some(claimed));
            sets.map(|set| (set.sm(), evidence.uses(operation, set.sm(), pipe))).collect::<Vec<_>>()
        };
        let own = verdicts(pipe);
        if !own.is_empty() && own.iter().all(|&(_, uses)| uses.is_none()) {
            faults.push(format!("nothing shows that {operation} uses the pipe {pipe}"));
        }
        let denied = own.iter().filter(|&&(_, uses)| uses == Some(false));
        faults.extend(denied.map(|(sm, _)| format!("on sm_{sm}, {operation} does not wait for the pipe {pipe}")));
        let shared = verdicts(Pipe::Fp16).into_iter().filter(|&(_, uses)| uses == Some(true));
        faults.extend(shared.map(|(sm, _)| format!("on sm_{sm}, {operation} waits for the pipe {pipe}")));
    }
    faults
}

/// A kernel for each `ptx` line, as [`compile`] takes them.
pub fn sample_kernels() -> Vec<String> {
    claims().1
}

fn claims() -> (Vec<Claim>, Vec<String>) {
    let (mut claims, mut kernels) = (Vec::new(), Vec::new());
    let mut index_of = |kernel: String| {
        kernels.iter().position(|known| *known == kernel).unwrap_or_else(|| {
            kernels.push(kernel);
            kernels.len() - 1
        })
    };
    for operation in Operation::all() {
        for &sample in operation.ptx_samples() {
            let statements = format!(" {}{};", sample.setup, sample.statements);
            let [with, without] = [&statements, ""].map(|body| index_of(kernel::around(body, &statements)));
            claims.push(Claim { operation, sample, with, without });
        }
    }
    (claims, kernels)
}

fn decode(set: &'static InstructionSet, code: &[u8]) -> Vec<Instruction> {
    let slots = set.slots(code, 0).filter(|slot| !slot.is_control);
    slots.flat_map(|slot| set.decode(slot.word, slot.address)).collect()
}

fn latencies(evidence: &Evidence) -> String {
    let architectures: Vec<_> = InstructionSet::all().map(InstructionSet::sm).collect();
    let mut text = HEADER.to_owned();
    for operation in Operation::all() {
        for latency in [Latency::Fixed, Latency::Variable] {
            let runs = architectures.split(|&sm| evidence.latency(operation, sm) != Some(latency));
            let ranges = runs.filter_map(|run| match run {
                [] => None,
                [only] => Some(format!(" sm{only}")),
                [first, .., last] => Some(format!(" sm{first}..sm{last}")),
            });
            if let ranges @ [_, ..] = &ranges.collect::<Vec<_>>()[..] {
                _ = writeln!(text, "{operation} {latency}{}", ranges.concat());
            }
        }
    }
    text
}
