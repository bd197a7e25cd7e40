//! Tries a table on compiled code: the checker must find nothing, and the scheduler must do about as well as ptxas.

use std::collections::BTreeMap;

use cudump_analysis::hazard::learning::{Timing, choose_with, hazards_with};
use cudump_analysis::hazard::{Hazard, by_address};
use cudump_analysis::{Code, unpadded_length};
use cudump_sass::{InstructionSet, Operation};

const MOST_STALLS: f64 = 1.05;

#[derive(Default)]
pub struct Trial {
    by_architecture: BTreeMap<u32, Tally>,
    /// By what they have in common, with how often, and one example.
    faults: BTreeMap<String, (usize, String)>,
    doubts: BTreeMap<String, (usize, String)>,
}

#[derive(Default)]
struct Tally {
    functions: usize,
    instructions: usize,
    with_alarm: usize,
    unknown: usize,
    unscheduled: usize,
    compilers_stalls: u64,
    our_stalls: u64,
}

impl Trial {
    pub fn add(&mut self, origin: &str, code: &Code<'_>, timing: &Timing, with_scheduler: bool) {
        let note =
            |list: &mut BTreeMap<_, (usize, String)>, code: &Code<'_>, what: &str, pair: &[usize], example: String| {
                let mnemonics =
                    pair.iter().filter_map(|&position| code.instruction(position)).map(|known| known.mnemonic());
                let key = format!("sm_{} {what} {}", code.set.sm(), mnemonics.collect::<Vec<_>>().join(" "));
                list.entry(key).or_insert_with(|| (0, format!("{origin}: {example}"))).0 += 1;
            };
        let pair = |hazard: &Hazard| [hazard.producer, hazard.consumer];
        let (tally, report) = (self.by_architecture.entry(code.set.sm()).or_default(), hazards_with(code, timing));
        let length = unpadded_length(code.set, code.slots.iter());
        tally.functions += 1;
        tally.instructions += length;
        tally.with_alarm += usize::from(!report.hazards.is_empty());
        tally.unknown += usize::from(report.unknown.is_some());
        for hazard in &report.hazards {
            note(&mut self.faults, code, hazard.kind.name(), &pair(hazard), hazard.problem(code, &by_address(code)));
        }
        if let Some(unknown) = report.unknown {
            note(&mut self.doubts, code, "unknown", unknown.position().as_slice(), unknown.sentence(code));
        }
        if !with_scheduler {
            return;
        }

        let open = Vec::from_iter((0..code.slots.len()).map(|position| position < length));
        let words = match choose_with(code, &open, timing) {
            Ok(words) => words,
            Err(error) => {
                tally.unscheduled += 1;
                let reason = error.reason(code, &by_address(code));
                return note(&mut self.doubts, code, "unscheduled", error.position().as_slice(), reason);
            }
        };
        let ours = code.with_words(&words);
        let stalls =
            |code: &Code<'_>| code.decoded(0..length).map(|(_, known)| u64::from(known.schedule().stall)).sum::<u64>();
        tally.compilers_stalls += stalls(code);
        tally.our_stalls += stalls(&ours);
        for hazard in &hazards_with(&ours, timing).hazards {
            note(&mut self.faults, code, "scheduled", &pair(hazard), hazard.problem(&ours, &by_address(code)));
        }
        // No register shows which barrier a group of copies must have.
        let has_count = code.decoded(0..length).any(|(_, known)| {
            known.operation() == Operation::DEPBAR && known.modifiers().any(|modifier| modifier == "LE")
        });
        for ((position, theirs), (_, ours)) in code.decoded(0..length).zip(ours.decoded(0..length)) {
            let barriers = [theirs, ours].map(|known| (known.schedule().read_barrier, known.schedule().write_barrier));
            let commits = matches!(theirs.operation(), Operation::LDGDEPBAR | Operation::UTMACMDFLUSH);
            if commits && has_count && barriers[0] != barriers[1] {
                note(
                    &mut self.faults,
                    code,
                    "group",
                    &[position],
                    format!("another barrier {}", by_address(code)(position)),
                );
            }
        }
    }

    /// Prints the figures, and tells whether they meet the goals.
    pub fn report(&self) -> bool {
        for (what, (count, example)) in self.doubts.iter().chain(&self.faults) {
            println!("{what}, {count} times: {example}");
        }
        println!(
            "{:8}{:>10}{:>14}{:>8}{:>9}{:>13}{:>8}",
            "", "functions", "instructions", "alarms", "unknown", "unscheduled", "stalls"
        );
        let mut is_good = self.faults.is_empty() && !self.by_architecture.is_empty();
        for set in InstructionSet::all() {
            let Some(tally) = self.by_architecture.get(&set.sm()) else { continue };
            let Tally { functions, instructions, with_alarm, unknown, unscheduled, .. } = tally;
            let ratio = tally.our_stalls as f64 / tally.compilers_stalls.max(1) as f64;
            is_good &= ratio <= MOST_STALLS && *unscheduled == 0;
            println!(
                "sm_{:<5}{functions:>10}{instructions:>14}{with_alarm:>8}{unknown:>9}{unscheduled:>13}{ratio:>8.3}",
                set.sm()
            );
        }
        is_good
    }
}
