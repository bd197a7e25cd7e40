//! Holds the clues against what a profile counted.

use cudump_profile::{Accesses, Counts};

use super::answer::{MemoryAccess, Rule};
use super::subject::{Clue, Subject};
use super::traffic::CYCLES;

/// Of the traffic over the least that would do: below the first a prediction is refuted, and from the second on the
/// counts alone make a finding.
const REFUTING_RATIO: f64 = 1.1;
const TELLING_RATIO: f64 = 2.0;

struct Kind {
    rule: Rule,
    space: &'static str,
    traffic: fn(&Counts) -> Option<Accesses>,
    /// What is wrong, what is counted, and what to do.
    words: [&'static str; 3],
}

const KINDS: [Kind; 2] = [
    Kind {
        rule: Rule::BankConflict,
        space: "shared",
        traffic: |counts| counts.wavefronts,
        words: ["bank conflicts", "passes", "Pad or swizzle the rows, so that a warp's threads use different banks"],
    },
    Kind {
        rule: Rule::Uncoalesced,
        space: "global",
        traffic: |counts| counts.sectors,
        words: [
            "uncoalesced",
            "sectors",
            "Let neighbouring threads take neighbouring elements, or go through shared memory",
        ],
    },
];

/// Drops the clues on code that never ran and those that the counts refute, marks those that they confirm, and adds the
/// waste that only they show.
pub fn apply(subject: &Subject<'_, '_>, accesses: &[MemoryAccess], clues: &mut Vec<Clue>) {
    let (code, Some(measured)) = (&subject.listing.code, subject.listing.measured()) else { return };
    clues.retain(|clue| clue.is_overall || measured.executions(code.slots.at(clue.position).address) != Some(0));
    for Kind { rule, space, traffic, words: [wrong, unit, fix] } in KINDS {
        let counted = |address| {
            let counts = &measured.instructions.get(&address)?.counts;
            let traffic = traffic(counts)?;
            let wasted = traffic.wasted() as f64 / counts.executions.unwrap_or(traffic.ideal).max(1) as f64;
            Some((traffic.actual as f64 / traffic.ideal.max(1) as f64, wasted * f64::from(CYCLES)))
        };
        clues.retain_mut(|clue| {
            let Some((ratio, cycles)) = counted(code.slots.at(clue.position).address).filter(|_| clue.rule == rule)
            else {
                return true;
            };
            (clue.cycles, clue.is_measured) = (cycles, true);
            clue.evidence += &format!(" ({ratio:.1} times the {unit} needed)");
            clue.assumptions.clear();
            ratio >= REFUTING_RATIO
        });
        // Where the traffic was predicted and is no finding, the thread's other accesses make up for it.
        for access in
            accesses.iter().filter(|access| access.transactions.is_none() && [space, "generic"].contains(&access.space))
        {
            let Some((position, (ratio, cycles))) = code.at(access.address).zip(counted(access.address)) else {
                continue;
            };
            if ratio >= TELLING_RATIO && !clues.iter().any(|clue| (clue.rule, clue.position) == (rule, position)) {
                let evidence = format!(": {wrong}, {ratio:.1} times the {unit} needed");
                clues.push(Clue {
                    is_measured: true,
                    ..Clue::new(rule, position, cycles, [&subject.spell(position), &evidence, fix])
                });
            }
        }
    }
}
