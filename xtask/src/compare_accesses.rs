//! Holds the decoder's reads and writes against `nvdisasm -plr` on real cubins.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use cudump_binary::{Abi, Cubin};
use cudump_sass::{Access, Flow, Instruction, InstructionSet, RegisterFile};
use rayon::prelude::*;

use crate::life_ranges::{self, Mark};
use crate::{cubins, toolkit};

#[derive(clap::Args)]
pub struct Options {
    /// Cubins, fatbins or libraries
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Kilobytes of code to take from each file for each architecture
    #[arg(long, default_value_t = 200)]
    budget: usize,
    /// The percentage that each family must reach
    #[arg(long, default_value_t = 99.9)]
    goal: f64,
}

/// One instruction: its family, its mnemonic, and how it differs if it does.
type Verdict = (&'static str, &'static str, Option<String>);

pub fn run(options: &Options) -> Result<()> {
    let mut images = Vec::new();
    for file in &options.files {
        let mut taken: BTreeMap<u32, usize> = BTreeMap::new();
        cubins::each(
            std::slice::from_ref(file),
            |sm| sm >= 35 && InstructionSet::for_sm(sm).is_some(),
            |cubin| {
                let size: usize = cubin.functions().map(|function| function.code.len()).sum();
                let taken = taken.entry(cubin.target().number).or_default();
                if size > 0 && *taken + size <= options.budget * 1000 {
                    // Starting the reference costs as much as this many bytes.
                    *taken += size.max(50_000);
                    images.push(cubin.image().to_vec());
                }
                Ok(())
            },
        )?;
    }
    let verdicts = images.par_iter().map(|image| compare(&Cubin::parse(&image[..])?)).collect::<Result<Vec<_>>>()?;
    println!("{} cubins, of which nvdisasm refused {}", images.len(), verdicts.iter().filter(|v| v.is_none()).count());

    let mut totals: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
    let mut misses: BTreeMap<(&str, &str), (usize, String)> = BTreeMap::new();
    for (family, mnemonic, difference) in verdicts.into_iter().flatten().flatten() {
        let (right, all) = totals.entry(family).or_default();
        (*right, *all) = (*right + usize::from(difference.is_none()), *all + 1);
        if let Some(difference) = difference {
            misses.entry((family, mnemonic)).or_insert((0, difference)).0 += 1;
        }
    }
    misses.values().for_each(|(count, example)| println!("{count:7} like {example}"));
    let share = |&(right, all): &(usize, usize)| 100.0 * right as f64 / all as f64;
    totals.iter().for_each(|(family, total)| {
        println!("{family:18} {:8.4}%  {} of {} instructions", share(total), total.0, total.1)
    });
    ensure!(
        !totals.is_empty() && totals.values().all(|total| share(total) >= options.goal),
        "the goal is {}%",
        options.goal
    );
    Ok(())
}

fn compare(cubin: &Cubin) -> Result<Option<Vec<Verdict>>> {
    let sm = cubin.target().number;
    // Release 13 does no dataflow analysis on the older kind of ELF file.
    let nvdisasm = if cubin.abi() == Abi::Old { toolkit::old_nvdisasm_for(sm) } else { toolkit::nvdisasm_for(sm) }?;
    let (Some(marks), Some(set)) = (life_ranges::of_cubin(&nvdisasm, cubin.image())?, InstructionSet::for_sm(sm))
    else {
        return Ok(None);
    };
    let family = match sm {
        ..50 => "Kepler",
        50..70 => "Maxwell, Pascal",
        _ => "Volta and later",
    };
    let mut verdicts = Vec::new();
    for function in cubin.functions() {
        let Some(marks) = marks.get(&*String::from_utf8_lossy(function.name)) else { continue };
        for (slot, theirs) in set.slots(function.code, 0).filter_map(|slot| Some((slot, marks.get(&slot.address)?))) {
            verdicts.push(match set.decode(slot.word, slot.address) {
                Ok(instruction) => (family, instruction.mnemonic(), difference(sm, &instruction, theirs)),
                Err(error) => (family, "", Some(format!("sm_{sm} {:#x}: {error}", slot.word))),
            });
        }
    }
    Ok(Some(verdicts))
}

fn difference(sm: u32, instruction: &Instruction, theirs: &BTreeSet<Mark>) -> Option<String> {
    // The reference has no column for barriers or `PR`, and one for `CC` on Kepler alone.
    let class = |file| match file {
        RegisterFile::General => Some("R"),
        RegisterFile::Uniform => Some("UR"),
        RegisterFile::Predicate => Some("P"),
        RegisterFile::UniformPredicate => Some("UP"),
        RegisterFile::ConditionCode if sm < 50 => Some("CC"),
        _ => None,
    };
    let marks = |writes: bool| {
        move |access: Access| access.registers().filter_map(move |r| Some((writes, class(r.file)?, r.number)))
    };
    let ours: BTreeSet<Mark> =
        instruction.reads().flat_map(marks(false)).chain(instruction.writes().flat_map(marks(true))).collect();
    // On a call it also marks what the callee may use, which is not a fact about the instruction.
    let agree = if instruction.flow() == Flow::Call { ours.is_subset(theirs) } else { ours == *theirs };
    let spell = |a: &BTreeSet<Mark>, b| {
        let spell =
            |(writes, class, number): &Mark| format!("{} {class}{number}", if *writes { "writes" } else { "reads" });
        a.difference(b).take(6).map(spell).collect::<Vec<_>>().join(", ")
    };
    let (file, line) = instruction.source();
    (!agree).then(|| {
        format!(
            "sm_{sm} {instruction} ({file}:{line}) only ours: {}; only theirs: {}",
            spell(&ours, theirs),
            spell(theirs, &ours)
        )
    })
}
