//! What the samples and counters of a kernel say, and which instructions are to blame.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use cudump_profile::{Accesses, Counts, Stall, Work};

use super::cause::{Cause, Culprits, Evidence};
use super::evidence::Case;
use crate::inputs::{File, Place, RecordedModule};
use crate::kernel::measured::{Measured, MeasuredInstruction, own_line};
use crate::kernel::search::{Search, Wanted};
use crate::kernel::{Function, Unit};
use crate::nanoseconds::scaled;
use crate::profile::tables::{COMPUTE, MEMORY};
use crate::progress::Progress;
use crate::query::Query;

/// With fewer samples, their shares are mostly chance.
const LEAST_SAMPLES: u64 = 100;
/// A reason is a finding from one in so many samples on, and instructions are named for as much of a reason.
const LEAST_SHARE: u64 = 5;

/// A kernel's selected launches together.
#[derive(Default)]
struct Subject {
    number: usize,
    time: u64,
    counts: Counts,
    /// Of that time, the part in which the memory system's busiest unit worked.
    memory_time: u64,
    /// The part in which the busiest unit of all worked. No fix of a stall can gain that.
    busy_time: u64,
    /// Of all multiprocessors together, if the clock was recorded.
    cycles: f64,
}

/// Instructions that a finding names together.
struct Group<'m> {
    culprits: Culprits,
    members: Vec<&'m MeasuredInstruction>,
}

pub fn find(case: &mut Case<'_, '_>) {
    let recording = case.selection.recording;
    let mut subjects = BTreeMap::<_, Subject>::new();
    for activity in &case.selection.activities {
        let Work::Launch(launch) = activity.work else { continue };
        let measurement = launch.measurement.map(|index| &recording.measurements[index as usize]);
        let Some((measurement, number)) = measurement.zip(case.numbers[launch.kernel as usize]) else { continue };
        let name = recording.kernels[launch.kernel as usize].mangled.map(|name| recording.text(name));
        let (subject, time) = (subjects.entry((measurement.module, name)).or_default(), activity.span.duration());
        let share = |name| recording.metric(measurement, name).map(|percent| (time as f64 * percent / 100.0) as u64);
        let [memory, compute] = [MEMORY, COMPUTE].map(|name| share(name).map(|part| part.min(time)));
        subject.busy_time = subject.busy_time.saturating_add(memory.max(compute).unwrap_or(0));
        let kilohertz = recording.metric(measurement, "device__attribute_clock_rate").unwrap_or(0.0);
        subject.cycles +=
            time as f64 * kilohertz / 1e6 * f64::from(recording.device_of(activity).multiprocessors.unwrap_or(0));
        subject.memory_time = subject.memory_time.saturating_add(memory.unwrap_or(time));
        (subject.number, subject.time) = (number, subject.time.saturating_add(time));
        subject.counts.add(&measurement.total());
    }
    subjects.retain(|_, Subject { counts, .. }| counts.samples > 0 || counts.sectors.or(counts.wavefronts).is_some());
    if subjects.is_empty() {
        return;
    }

    let (query, progress, place) = (Query::default(), Progress::hidden(), Place::at(Path::new(&**case.file)));
    let search = Search::new(&query, Wanted::Kernels, &progress);
    for module in RecordedModule::all(recording, case.selection.activities.iter().copied()) {
        let index = Some(module.number as u32 - 1);
        if subjects.range((index, None)..).next().is_none_or(|((module, _), _)| *module != index) {
            continue;
        }
        let file = File::of_recording(&place, recording, module);
        for (site, image) in search.all_images(std::slice::from_ref(&file)) {
            search.open(&site, &image, |unit| {
                let names = subjects.range((index, None)..).take_while(|((module, _), _)| *module == index);
                let names: HashMap<_, _> = names.filter_map(|(&key, _)| Some((key.1?, key))).collect();
                for function in &unit.functions {
                    let Some(key) = names.get(function.name.mangled.as_str()) else { continue };
                    match Measured::new(unit, function) {
                        Some(Ok(measured)) => {
                            subjects
                                .remove(key)
                                .inspect(|subject| subject.examine(case, &groups(unit, function, &measured)));
                        }
                        Some(Err(fault)) => search.fail(unit.site.fault_in(&function.name, fault)),
                        None => {}
                    }
                }
            });
        }
    }
    case.collector.faults.extend(search.into_faults());
    subjects.values().for_each(|subject| subject.examine(case, &[]));
}

/// By mnemonic and source line. Without lines, each mnemonic is one group.
fn groups<'m>(unit: &Unit<'_>, function: &Function, measured: &'m Measured) -> Vec<Group<'m>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (&address, member) in &measured.instructions {
        groups
            .entry((own_line(unit, function, address).map(|line| line.to_string()), member.instruction.mnemonic()))
            .or_default()
            .push(member);
    }
    let group = |((line, mnemonic), members)| Group { culprits: Culprits { mnemonic, line, address: 0 }, members };
    groups.into_iter().map(group).collect()
}

impl Group<'_> {
    /// The members for which `measure` is not zero: where they are, how many, and their sum.
    fn weigh(&self, measure: impl Fn(&MeasuredInstruction) -> u64) -> Option<(Culprits, u64, u64)> {
        let weighed = || self.members.iter().map(|&member| (measure(member), member)).filter(|&(weight, _)| weight > 0);
        let address = weighed().rev().max_by_key(|&(weight, _)| weight)?.1.instruction.address();
        let sum = weighed().fold(0, |sum: u64, (weight, _)| sum.saturating_add(weight));
        Some((Culprits { address, ..self.culprits.clone() }, weighed().count() as u64, sum))
    }
}

impl Subject {
    fn examine(&self, case: &mut Case<'_, '_>, groups: &[Group<'_>]) {
        let (kernel, all) = (self.number, self.counts.samples);
        let is_large = |&(stall, samples): &(&Stall, u64)| !stall.is_ready() && samples >= all / LEAST_SHARE;
        for (stall, samples) in self.counts.stalls.iter().filter(is_large).filter(|_| all >= LEAST_SAMPLES) {
            let blamed =
                groups.iter().filter_map(|group| group.weigh(|member| member.blame.sum(|other| other == stall)));
            let mut blamed: Vec<_> = blamed.filter(|&(_, _, share)| share >= samples / LEAST_SHARE).collect();
            let mut add = |culprits, count, part| {
                let at_stake = scaled(self.time, part, all).min(self.time - self.busy_time);
                let evidence = Evidence { count, at_stake, part, whole: all, worst: None };
                case.add(Cause::Stall { kernel, stall: stall.clone(), culprits }, evidence, None);
            };
            blamed.sort_by_key(|&(_, _, share)| share);
            if (stall.is_long_scoreboard() || stall.is_short_scoreboard()) && !blamed.is_empty() {
                blamed.into_iter().for_each(|(culprits, count, share)| add(Some(culprits), count, share));
            } else {
                let (culprits, count) = blamed.pop().map(|(culprits, count, _)| (culprits, count)).unzip();
                add(culprits, count.unwrap_or(0), samples);
            }
        }
        for group in groups {
            if let Some((culprits, evidence)) = self.waste(group, |counts| counts.sectors) {
                case.add(Cause::Uncoalesced { kernel, culprits }, evidence, None);
            }
            if let Some((culprits, mut evidence)) = self.waste(group, |counts| counts.wavefronts) {
                // A multiprocessor makes one pass in a cycle.
                if self.cycles >= 1.0 {
                    evidence.at_stake = scaled(self.time, evidence.part - evidence.whole, self.cycles as u64);
                }
                case.add(Cause::BankConflict { kernel, culprits }, evidence, None);
            }
        }
    }

    fn waste(&self, group: &Group<'_>, traffic: fn(&Counts) -> Option<Accesses>) -> Option<(Culprits, Evidence)> {
        let wasteful = |member: &MeasuredInstruction| traffic(&member.counts).filter(|traffic| traffic.wasted() > 0);
        let (culprits, count, wasted) = group.weigh(|member| wasteful(member).map_or(0, Accesses::wasted))?;
        let (_, _, actual) = group.weigh(|member| wasteful(member).map_or(0, |traffic| traffic.actual))?;
        let at_stake = scaled(self.memory_time, wasted, traffic(&self.counts)?.actual);
        Some((culprits, Evidence { count, at_stake, part: actual, whole: actual - wasted, worst: None }))
    }
}
