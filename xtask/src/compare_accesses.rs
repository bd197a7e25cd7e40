//! Holds the decoder's reads and writes against `nvdisasm -plr` on real cubins.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use cudump_binary::{Abi, Cubin};
use cudump_sass::{Access, Class, Flow, Instruction, InstructionSet, RegisterFile};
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

/// One instruction: its family, its mnemonic, and how it compares.
type Verdict = (&'static str, &'static str, Comparison);

enum Comparison {
    Same,
    /// The same but for one of the things that `excuse` lists.
    Excused(&'static str),
    Different(String),
}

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
    let mut excused: BTreeMap<(&str, &str), usize> = BTreeMap::new();
    for (family, mnemonic, comparison) in verdicts.into_iter().flatten().flatten() {
        let (right, all) = totals.entry(family).or_default();
        (*right, *all) = (*right + usize::from(!matches!(comparison, Comparison::Different(_))), *all + 1);
        match comparison {
            Comparison::Same => {}
            Comparison::Excused(reason) => *excused.entry((family, reason)).or_default() += 1,
            Comparison::Different(how) => misses.entry((family, mnemonic)).or_insert((0, how)).0 += 1,
        }
    }
    excused.iter().for_each(|((family, reason), count)| println!("{count:7} excused ({family}): {reason}"));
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
        let decoded = set.slots(function.code, 0).filter_map(|slot| set.decode(slot.word, slot.address).ok());
        let subroutines: BTreeSet<i64> =
            decoded.filter(|i| i.flow() == Flow::Call).filter_map(|i| i.target()).collect();
        // What the current subroutine has written so far. Other registers are its arguments.
        let mut written: Option<BTreeSet<Mark>> = None;
        for slot in set.slots(function.code, 0) {
            if subroutines.contains(&(slot.address as i64)) {
                written = Some(BTreeSet::new());
            }
            let Some(theirs) = marks.get(&slot.address) else { continue };
            verdicts.push(match set.decode(slot.word, slot.address) {
                Ok(instruction) => (family, instruction.mnemonic(), comparison(sm, &instruction, theirs, &written)),
                Err(error) => (family, "", Comparison::Different(format!("sm_{sm} {:#x}: {error}", slot.word))),
            });
            written.iter_mut().for_each(|written| written.extend(theirs.iter().filter(|(writes, ..)| *writes)));
        }
    }
    Ok(Some(verdicts))
}

fn comparison(
    sm: u32,
    instruction: &Instruction,
    theirs: &BTreeSet<Mark>,
    written: &Option<BTreeSet<Mark>>,
) -> Comparison {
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
    let is_argument = |&(writes, class, number): &Mark| {
        !writes && written.as_ref().is_some_and(|w| !w.contains(&(true, class, number)))
    };
    let excuse = |mark: &Mark| {
        let is_lost = sm < 50 && ours.contains(mark) && is_argument(mark);
        excuse(sm, instruction, mark, ours.contains(mark))
            .or(is_lost.then_some("11.8 loses some arguments of subroutines"))
    };
    match ours.symmetric_difference(theirs).map(excuse).collect::<Option<Vec<_>>>().as_deref() {
        Some([]) => return Comparison::Same,
        Some([reason, ..]) => return Comparison::Excused(reason),
        None => {}
    }
    let spell = |a: &BTreeSet<Mark>, b| {
        let spell =
            |(writes, class, number): &Mark| format!("{} {class}{number}", if *writes { "writes" } else { "reads" });
        a.difference(b).take(6).map(spell).collect::<Vec<_>>().join(", ")
    };
    let (file, line) = instruction.source();
    let (only_ours, only_theirs) = (spell(&ours, theirs), spell(theirs, &ours));
    Comparison::Different(format!(
        "sm_{sm} {instruction} ({file}:{line}) only ours: {only_ours}; only theirs: {only_theirs}"
    ))
}

/// The reference marks the predicate that enables these as written.
pub const WRITE_THEIR_ENABLE: [&str; 5] = ["LD", "LDG", "LDGSTS", "SULDGA", "SUSTGA"];

/// Why a mark that only one side has is no fault of the decoder's.
fn excuse(sm: u32, instruction: &Instruction, &(writes, class, number): &Mark, is_ours: bool) -> Option<&'static str> {
    let all_predicates =
        instruction.reads().chain(instruction.writes()).any(|a| a.first.file == RegisterFile::AllPredicates);
    match is_ours {
        true if sm < 50 && (class, number) == ("R", 63) => Some("11.8 never marks R63, which was RZ on older GPUs"),
        true if class == "UR" && number >= 63 => Some("the reference never marks UR63 and above"),
        true if sm >= 100 && class == "R" && instruction.class() == Class::Texture => {
            Some("the reference marks only the first register of some texture operands")
        }
        true if sm < 50 && class == "R" && instruction.modifiers().any(|name| name == "CAS") => {
            Some("11.8 marks only the first register of each value of a 64-bit swap")
        }
        true if class == "P" && !writes && sm < 50 && WRITE_THEIR_ENABLE.contains(&instruction.mnemonic()) => {
            Some("11.8 marks the predicate that enables a surface access only as written")
        }
        false if sm < 50 && instruction.mnemonic() == "NOP" => Some("11.8 marks registers on some NOPs"),
        false if instruction.flow() == Flow::Call => Some("the reference adds what the callee may use"),
        false if writes && class == "P" && WRITE_THEIR_ENABLE.contains(&instruction.mnemonic()) => {
            Some("the reference has some loads and stores write the predicate that enables them")
        }
        false if all_predicates && class == "P" => Some("the reference lists the predicates that we call PR"),
        _ => None,
    }
}
