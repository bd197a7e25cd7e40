//! Loops in which the lanes of a warp make different numbers of turns.

use std::collections::BTreeMap;

use crate::kernel::reading::is_within_sine;
use cudump_sass::{Class, Operation};
use cudump_threads::{Branch, Divergence, Trace, WARP_SIZE};

use super::answer::Rule;
use super::subject::{Clue, Subject};
use crate::kernel::ListedLine;
use crate::kernel::loops::USUAL_TURNS;

/// With fewer turns, the last and ragged one would be enough to make a loop look idle.
const LEAST_TURNS: u32 = 4;
const MOST_BUSY_PERCENT: u32 = 60;

pub fn find(subject: &Subject<'_, '_>, trace: &Trace) -> Vec<Clue> {
    let mut exits = BTreeMap::<usize, Vec<&Branch>>::new();
    for branch in trace
        .branches()
        .filter(|branch| branch.leaves_loop.is_some() && branch.place.section == subject.function.section)
    {
        subject
            .listing
            .code
            .at(branch.place.address)
            .into_iter()
            .for_each(|position| exits.entry(position).or_default().push(branch));
    }
    let mut clues = BTreeMap::new();
    for (position, branches) in exits {
        let Some(index) = subject.listing.nest.innermost[subject.listing.graph.index_of(position)] else { continue };
        let lines =
            || subject.listing.nest.loops[index].own_blocks.iter().flat_map(|&block| subject.listing.lines_of(block));
        // A lane that tries an atomic again has no choice, and lanes that work together stay together.
        let is_exempt = |line: &ListedLine| {
            matches!(
                line.class,
                Some(Class::Barrier | Class::Warp | Class::AsyncCopy | Class::TensorCore | Class::TensorMemory)
            ) || line
                .instruction
                .is_some_and(|one| one.modifiers().any(|modifier| matches!(modifier, "CAS" | "CAST" | "ANY")))
        };
        // `fmodf` is inlined with a loop that truncates.
        let truncates = |line: &ListedLine| line.instruction.is_some_and(|one| one.operation() == Operation::FRND);
        let is_library = subject.is_in_library(position)
            || is_within_sine(&subject.listing.code, position)
            || lines().any(truncates);
        if subject.listing.nest.loops[index].is_wait || is_library || lines().any(is_exempt) {
            continue;
        }
        let words = by_data(trace, &branches).or_else(|| by_lane(trace, &branches));
        clues.extend(words.filter(|_| !clues.contains_key(&index)).map(|(evidence, fix)| {
            let cycles = lines().count() as f64 / 2.0 * subject.weight(position).max(USUAL_TURNS);
            let evidence = format!(" {}{evidence}", subject.listing.loop_name(index));
            (
                index,
                Clue {
                    is_overall: true,
                    ..Clue::new(Rule::DivergentLoop, position, cycles, ["divergent loop", &evidence, fix])
                },
            )
        }));
    }
    clues.into_values().collect()
}

fn by_data(trace: &Trace, branches: &[&Branch]) -> Option<(String, &'static str)> {
    let depends = |branch: &&Branch| branch.divergence == Divergence::Possible && trace.is_decided_by_own_data(branch);
    let evidence = ": each thread's own data decides when it leaves, and a warp takes as long as its slowest";
    branches
        .iter()
        .any(depends)
        .then(|| (evidence.into(), "Give a warp items of like length, or let all its lanes share each item"))
}

fn by_lane(trace: &Trace, branches: &[&Branch]) -> Option<(String, &'static str)> {
    let is_exact = |branch: &&Branch| branch.divergence != Divergence::Possible;
    (branches.iter().all(is_exact) && branches.iter().any(|branch| branch.divergence == Divergence::Certain))
        .then_some(())?;
    let mut turns = BTreeMap::<usize, u32>::new();
    branches
        .iter()
        .flat_map(|branch| trace.possible_threads(branch.active).iter())
        .for_each(|thread| *turns.entry(thread).or_default() += 1);
    let turns = Vec::from_iter(turns);
    let warps = turns.chunk_by(|a, b| a.0 / WARP_SIZE == b.0 / WARP_SIZE);
    let offered: u32 = warps.map(|warp| warp.len() as u32 * warp.iter().map(|lane| lane.1).max().unwrap_or(0)).sum();
    let counts = || turns.iter().map(|lane| lane.1);
    let (busy, least, most) = (100 * counts().sum::<u32>() / offered.max(1), counts().min()?, counts().max()?);
    (busy <= MOST_BUSY_PERCENT && most >= least + LEAST_TURNS).then(|| {
        (
            format!(": threads make from {least} to {most} turns, so lanes are busy {busy}% of the time"),
            "Share the turns evenly among the lanes",
        )
    })
}
