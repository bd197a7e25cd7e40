//! Tests `catalog/meanings.txt`, and the algebra on top of it, against the compiler.
//!
//! Each kernel stores a random expression. It is followed once with numbers for its parameters, and once with symbols
//! that get their numbers afterwards. Either way, each thread must store what the expression comes to.

mod expression;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cudump_analysis::{Banks, Catalog, Code};
use cudump_binary::Cubin;
use cudump_sass::InstructionSet;
use cudump_threads::{
    AccessKind, Dimensions, Formula, Kernel, Launch, LaunchSource, ParameterIndex, Settings, Space, Symbol,
};
use expression::{Expression, Inputs, PRELUDE, word};
use fastrand::Rng;

use crate::toolkit;

const THREADS: u32 = 64;
const TRIES: usize = 4;
const DEPTH: u32 = 2;

#[derive(clap::Args)]
pub struct Options {
    /// The architectures
    #[arg(long, value_delimiter = ',', default_value = "52,61,70,75,80,86,90,100,120")]
    sm: Vec<u32>,
    /// How many expressions
    #[arg(long, default_value_t = 300)]
    count: usize,
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Right,
    NotComputed,
    Wrong,
}

pub fn run(options: &Options) -> Result<()> {
    let mut random = Rng::with_seed(options.seed);
    let expressions: Vec<_> =
        (0..options.count).map(|index| Expression::random(&mut random, DEPTH, index % 4 == 0, true)).collect();
    let folder = crate::workspace::workspace_root().join("target/meanings");
    fs::create_dir_all(&folder)?;
    let mut source = String::from(PRELUDE);
    for (index, expression) in expressions.iter().enumerate() {
        let head = format!("extern \"C\" __global__ void k{index}(u32* out, u32 p, u32 q, u32 r)");
        writeln!(source, "{head} {{ out[threadIdx.x] = {}; }}", expression.text())?;
    }
    fs::write(folder.join("k.cu"), source)?;
    fs::write(folder.join("k.ptx"), toolkit::portable_ptx(&folder.join("k.cu"), &["-w"])?)?;

    let (mut wrong, mut operations) = (0, BTreeSet::new());
    println!("{:8}{:>24}{:>24}", "", "with numbers", "with symbols");
    println!("{:8}{}", "", format!("{:>8}{:>8}{:>8}", "right", "open", "wrong").repeat(2));
    for &sm in &options.sm {
        let path = folder.join(format!("sm_{sm}.cubin"));
        let mut ptxas = Command::new(toolkit::ptxas_for(sm)?);
        toolkit::succeed(ptxas.args(["-w", &format!("-arch=sm_{sm}"), "k.ptx", "-o"]).arg(&path).current_dir(&folder))?;
        let (cubin, set) =
            (Cubin::parse(fs::read(&path)?)?, InstructionSet::for_sm(sm).context("no such architecture")?);
        let catalog = Catalog::new(&cubin)?;
        let (banks, mut counts) = (Banks::new(&catalog), [[0; 3]; 2]);
        for (index, expression) in expressions.iter().enumerate() {
            let section = cubin.section_index(format!(".text.k{index}").as_bytes()).context("a kernel is missing")?;
            let kernel = Kernel::new(set, &catalog, &banks, section)
                .ok()
                .with_context(|| format!("k{index} cannot be followed"))?;
            for (has_symbols, counts) in [false, true].into_iter().zip(&mut counts) {
                let outcome = compare(&kernel, expression, has_symbols, &mut random);
                counts[outcome as usize] += 1;
                if outcome == Outcome::Wrong || (outcome == Outcome::NotComputed && !has_symbols) {
                    println!(
                        "  {outcome:?} with {}: k{index} of {}",
                        if has_symbols { "symbols" } else { "numbers" },
                        path.display()
                    );
                }
                wrong += usize::from(outcome == Outcome::Wrong);
            }
            let code = Code::of_section(set, &catalog, section);
            let known =
                code.decoded(0..code.slots.len()).filter(|(_, instruction)| Formula::of(instruction, false).is_some());
            operations.extend(known.map(|(_, instruction)| instruction.mnemonic()));
        }
        println!("sm_{sm:<5}{}", String::from_iter(counts.as_flattened().iter().map(|count| format!("{count:8}"))));
    }
    println!("{} operations with a meaning took part: {}", operations.len(), Vec::from_iter(operations).join(" "));
    ensure!(wrong == 0, "{wrong} results are wrong");
    Ok(())
}

fn compare(kernel: &Kernel<'_>, expression: &Expression, has_symbols: bool, random: &mut Rng) -> Outcome {
    let outcomes = (0..TRIES).map(|_| {
        let (parameters, mut launch) =
            ([(); 3].map(|()| word(random)), Launch::new(Dimensions::linear(THREADS), LaunchSource::Option));
        let block = if has_symbols { word(random) % i32::MAX as u32 } else { 0 };
        if !has_symbols {
            launch.parameters.extend(
                (1_u32..).zip(parameters).map(|(index, value)| (ParameterIndex::from(index), i128::from(value))),
            );
            launch.grid = Some(Dimensions::linear(1));
        }
        let trace = kernel.follow(&launch, &Settings::default());
        let input = |symbol| match symbol {
            Symbol::Parameter(field) => parameters.get((field.index as usize).checked_sub(1)?).copied(),
            Symbol::BlockIndex(0) => Some(block),
            _ => None,
        };
        // The compiler may copy the store into branches.
        let stores: Vec<_> = trace
            .accesses()
            .filter(|access| (access.kind, access.space) == (AccessKind::Store, Space::Global))
            .collect();
        let of_thread = |thread: u32| {
            let mut own = stores.iter().filter(|store| trace.certain_threads(store.active).contains(thread as usize));
            match own.next().and_then(|store| trace.evaluate(store.stored()[0], thread as usize, &input)) {
                Some(stored) if stored == expression.value(Inputs { thread, block, parameters }) => Outcome::Right,
                Some(_) => Outcome::Wrong,
                None => Outcome::NotComputed,
            }
        };
        (0..THREADS).map(of_thread).max().unwrap_or(Outcome::NotComputed)
    });
    outcomes.max().unwrap_or(Outcome::NotComputed)
}
