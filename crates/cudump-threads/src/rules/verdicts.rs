//! Decides each rule from several walks.
//!
//! The first walk has symbols for all that the launch leaves open, and only it can prove a rule. What it suspects on a
//! path that it cannot vouch for becomes a finding when a walk with numbers for those symbols takes that path. Only
//! faults whose addresses owe nothing to the numbers are confirmed so.

use std::collections::{BTreeMap, BTreeSet};

use super::outcome::{Caveat, Doubt, Finding, Outcome, Problem, Reason, Rule};
use super::report::{Evidence, Inspection, Report, Suspicion};
use super::usage::Usage;
use super::{alignment, barriers, bounds, race, unwritten};
use crate::event::Event;
use crate::kernel::Kernel;
use crate::launch::{Dimensions, Launch, LaunchSource, ParameterIndex};
use crate::place::Space;
use crate::program::Obstacle;
use crate::symbolic::{Algebra, Sources};
use crate::trace::Trace;
use crate::walk::{Guess, Integers, Settings};

/// All walks and rules of a kernel together take at most about this many budgets.
const TOTAL_BUDGETS: u64 = 4;
/// A walk with numbers gets this part of a budget.
const GUESS_SHARE: u64 = 4;
const LARGE_GRID: Dimensions = Dimensions([1024; 3]);
/// Loops of one turn, of a few, and of enough for an unrolled body, a tiled one, and one that strides over the grid.
const GUESSES: [(Integers, Dimensions); 8] = [
    (Integers::All(100), LARGE_GRID),
    (Integers::All(1), LARGE_GRID),
    (Integers::All(3), LARGE_GRID),
    (Integers::All(1 << 12), LARGE_GRID),
    (Integers::All(1 << 22), LARGE_GRID),
    (Integers::Rising, LARGE_GRID),
    (Integers::Falling, LARGE_GRID),
    (Integers::All(100), Dimensions([1; 3])),
];
/// The blocks that kernels are usually written for, by how many of the thread's indices they read.
const USUAL_BLOCKS: [&[[u32; 3]]; 3] = [
    &[[256, 1, 1], [32, 1, 1], [128, 1, 1], [64, 1, 1], [512, 1, 1], [1024, 1, 1]],
    &[[32, 8, 1], [16, 16, 1], [32, 1, 1], [256, 1, 1], [32, 4, 1], [8, 8, 1], [32, 2, 1], [32, 16, 1], [32, 32, 1]],
    &[[32, 8, 1], [8, 8, 4], [32, 1, 1], [16, 16, 1], [256, 1, 1], [32, 4, 1], [4, 4, 4], [8, 8, 8]],
];

type Outcomes = BTreeMap<Rule, Outcome>;

struct Checker<'a> {
    kernel: &'a Kernel<'a>,
    budget: u64,
    left: u64,
}

impl Kernel<'_> {
    /// `budget` is that of one walk, as in [`Settings`].
    ///
    /// If the block is assumed, a rule is proved only if it holds for every block of whole warps.
    pub fn check(&self, launch: &Launch, rules: &[Rule], budget: u64) -> Outcomes {
        let mut checker = Checker { kernel: self, budget, left: budget.saturating_mul(TOTAL_BUDGETS) };
        match launch.block_source {
            LaunchSource::Assumed => checker.check_any_block(launch, rules),
            _ => checker.check(launch, rules),
        }
    }

    /// The blocks that it was probably written for, the likeliest first.
    pub fn likely_blocks(&self) -> Vec<Dimensions> {
        let (rank, most) = (self.block_rank(), self.catalog.sections[self.section].launch.max_threads);
        let by_bounds =
            most.map(|most| Dimensions(if rank > 1 && most % 32 == 0 { [32, most / 32, 1] } else { [most, 1, 1] }));
        let usual = USUAL_BLOCKS[rank - 1].iter().map(|&block| Dimensions(block));
        // The bounds say how many threads there are, and not how wide a row is.
        let narrower = [16, 8, 4, 2].into_iter().filter_map(|width| {
            most.filter(|most| rank > 1 && most % width == 0).map(|most| Dimensions([width, most / width, 1]))
        });
        let fits = |block: &Dimensions| block.fits_a_block() && most.is_none_or(|most| block.volume() <= most.into());
        let mut seen = BTreeSet::new();
        by_bounds.into_iter().chain(usual).chain(narrower).filter(|block| fits(block) && seen.insert(block.0)).collect()
    }
}

impl Checker<'_> {
    fn check_any_block(&mut self, launch: &Launch, rules: &[Rule]) -> Outcomes {
        let (_, reports) = self.inspect(launch, Settings { any_block: true, ..Settings::default() }, rules);
        let mut outcomes: Outcomes = rules.iter().map(|&rule| (rule, Outcome::default())).collect();
        let mut open = Vec::new();
        for (rule, doubt) in reports.into_iter().filter_map(|(rule, report)| Some((rule, report.doubt?))) {
            match doubt.reason {
                Reason::Unmodelled(_) => outcomes.entry(rule).or_default().doubt = Some(doubt),
                _ => open.push(rule),
            }
        }
        if open.is_empty() {
            return outcomes;
        }
        let (mut found, others) = (self.check(launch, &open), self.kernel.likely_blocks());
        found.values_mut().for_each(|outcome| outcome.findings.retain(|finding| finding.caveat.is_none()));
        // A fault that goes away with another block shows only that the guess was wrong.
        for block in others.into_iter().filter(|&block| block != launch.block) {
            let suspected: Vec<_> = found.iter().filter(|own| !own.1.findings.is_empty()).map(|own| *own.0).collect();
            if suspected.is_empty() {
                break;
            }
            for (rule, outcome) in self.check(&Launch { block, ..launch.clone() }, &suspected) {
                if outcome.findings.iter().all(|finding| finding.caveat.is_some()) {
                    let doubt = outcome.doubt.or(Some(Doubt {
                        reason: Reason::AssumedBlock(block),
                        place: None,
                        sources: Sources::NONE,
                    }));
                    found.insert(rule, Outcome { findings: Vec::new(), doubt });
                }
            }
        }
        for (rule, Outcome { mut findings, doubt }) in found {
            findings.iter_mut().for_each(|finding| finding.caveat = Some(Caveat::AssumedBlock));
            let reason = if findings.is_empty() { Reason::AssumedBlock(launch.block) } else { Reason::Warning };
            let doubt =
                doubt.filter(|_| findings.is_empty()).unwrap_or(Doubt { reason, place: None, sources: Sources::NONE });
            outcomes.insert(
                rule,
                Outcome { findings, doubt: Some(Doubt { sources: doubt.sources | Sources::BLOCK_SIZE, ..doubt }) },
            );
        }
        outcomes
    }

    fn check(&mut self, launch: &Launch, rules: &[Rule]) -> Outcomes {
        let (trace, reports) = self.inspect(launch, Settings::default(), rules);
        let pointers = self.pointers(&trace);
        drop(trace);
        let mut outcomes: Outcomes = rules.iter().map(|&rule| (rule, Outcome::default())).collect();
        let note = |outcomes: &mut Outcomes, reports: &BTreeMap<Rule, Report>, block_index| {
            for (rule, outcome) in outcomes {
                let certain = reports.get(rule).into_iter().flat_map(certain);
                certain.for_each(|suspicion| outcome.add(finding(suspicion, launch, block_index, false, None)));
            }
        };
        note(&mut outcomes, &reports, None);

        // The first and the last block are sure to be there.
        let last = launch.grid.map(|grid| grid.0.map(|side| side - 1)).filter(|&last| last != [0; 3]);
        for block_index in [[0; 3]].into_iter().chain(last) {
            let open = open_rules(&outcomes, &reports, |report| report.sources.has_any(Sources::BLOCK_INDEX));
            if !open.is_empty() {
                let guess = Some(Guess { block_index, ..Guess::default() });
                note(
                    &mut outcomes,
                    &self.inspect(launch, Settings { guess, ..Settings::default() }, &open).1,
                    Some(block_index),
                );
            }
        }
        self.confirm(launch, &pointers, &reports, &mut outcomes);
        for (rule, outcome) in &mut outcomes {
            outcome.doubt = reports[rule].doubt.filter(|_| !outcome.has_error());
        }
        outcomes
    }

    fn confirm(
        &mut self,
        launch: &Launch,
        pointers: &[ParameterIndex],
        suspected: &BTreeMap<Rule, Report>,
        outcomes: &mut Outcomes,
    ) {
        let is_unconfirmed = |report: &Report| report.suspicions.iter().any(|own| own.evidence != Evidence::Certain);
        let mut open = open_rules(outcomes, suspected, is_unconfirmed);
        // The size of the memory may go with the parameters, unless all values overrun it.
        let (mut overruns, mut fitting) = (Vec::new(), Vec::new());
        for (integers, grid) in GUESSES {
            if open.is_empty() || self.left == 0 {
                break;
            }
            let guess =
                Guess { grid: Some(grid), integers: Some(integers), pointers: pointers.to_vec(), ..Guess::default() };
            let (trace, reports) = self.inspect(launch, Settings { guess: Some(guess), ..Settings::default() }, &open);
            if sure_trap(&trace).is_some() {
                continue;
            }
            for (rule, report) in &reports {
                let confirmed = certain(report).filter_map(|seen| {
                    let is_same = |own: &&Suspicion| {
                        own.fault.place == seen.fault.place
                            && (*rule != Rule::Race || own.fault.related == seen.fault.related)
                    };
                    let caveat =
                        match suspected[rule].suspicions.iter().filter(is_same).map(|own| own.evidence).min()? {
                            Evidence::IfAllowed => Some(Caveat::Parameters),
                            _ => (grid != LARGE_GRID && launch.grid.is_none()).then_some(Caveat::SmallGrid),
                        };
                    Some(finding(seen, launch, None, true, caveat))
                });
                match (rule, outcomes.get_mut(rule)) {
                    (Rule::OutOfBounds, _) if report.suspicions.is_empty() && trace.obstacle.is_none() => {
                        fitting.extend(trace.accesses().map(|access| access.space).collect::<foldhash::HashSet<_>>());
                    }
                    (Rule::OutOfBounds, _) => overruns.extend(confirmed),
                    (_, Some(outcome)) => confirmed.for_each(|finding| outcome.add(finding)),
                    (_, None) => {}
                }
            }
            let may_be_error =
                |rule: &Rule| suspected[rule].suspicions.iter().any(|own| own.evidence == Evidence::IfReached);
            open.retain(|rule| {
                !outcomes[rule].has_error() && (outcomes[rule].findings.is_empty() || may_be_error(rule))
            });
        }
        for mut finding in overruns {
            if matches!(finding.fault.problem, Problem::OutOfBounds { space, .. } if fitting.contains(&space) || self.left == 0)
            {
                finding.caveat = Some(Caveat::Parameters);
            }
            outcomes.entry(Rule::OutOfBounds).or_default().add(finding);
        }
    }

    fn pointers(&self, trace: &Trace) -> Vec<ParameterIndex> {
        let global = trace.accesses().filter(|access| access.space == Space::Global);
        let bases =
            global.filter_map(|access| alignment::base_of(self.kernel, &trace.algebra, [access.address, access.high]));
        Vec::from_iter(bases.map(|base| base.1).collect::<BTreeSet<_>>())
    }

    /// One walk, and what the rules make of it.
    fn inspect(&mut self, launch: &Launch, mut settings: Settings, rules: &[Rule]) -> (Trace, BTreeMap<Rule, Report>) {
        let budget = self.left.min(if settings.guess.is_some() { self.budget / GUESS_SHARE } else { self.budget });
        settings.budget = budget;
        let mut trace = self.kernel.follow(launch, &settings);
        let trap = sure_trap(&trace);
        let Trace { algebra, events, block, obstacle, stack_bottom, .. } = &mut trace;
        let allowance = |algebra: &Algebra| self.left.saturating_sub(algebra.work()).min(budget / 2);
        algebra.grant(allowance(algebra));
        let usage = Usage::new(algebra, events);
        let is_usage_known = !algebra.is_spent();
        let reports = rules.iter().map(|&rule| {
            algebra.grant(allowance(algebra));
            let (kernel, block, is_any_block, stack_bottom) = (self.kernel, *block, settings.any_block, *stack_bottom);
            let mut inspection = Inspection {
                kernel,
                launch,
                block,
                is_any_block,
                events,
                stack_bottom,
                usage: &usage,
                algebra,
                report: Report::default(),
            };
            match rule {
                _ if !is_usage_known => {}
                Rule::Race => race::check(&mut inspection),
                Rule::OutOfBounds => bounds::check(&mut inspection),
                Rule::Misaligned => alignment::check(&mut inspection),
                Rule::DivergentBarrier => barriers::check(&mut inspection),
                Rule::Uninitialized => unwritten::check(&mut inspection),
            }
            let mut report = inspection.report;
            let obstacle = obstacle.or((algebra.is_spent() || !is_usage_known).then_some(Obstacle::Budget));
            let cut_short = obstacle.map(|obstacle| Doubt {
                reason: Reason::Obstacle(obstacle),
                place: None,
                sources: Sources::NONE,
            });
            report.doubt = cut_short.or(report.doubt).or(trap);
            (rule, report)
        });
        let reports = reports.collect();
        self.left = self.left.saturating_sub(trace.algebra.work());
        (trace, reports)
    }
}

/// Code after a failed assertion is not reached, which proves nothing of it.
fn sure_trap(trace: &Trace) -> Option<Doubt> {
    trace.events.iter().find_map(|event| match *event {
        Event::Trap { place, active } if !trace.algebra.must(active).is_empty() => {
            Some(Doubt { reason: Reason::Traps, place: Some(place), sources: Sources::NONE })
        }
        _ => None,
    })
}

fn certain(report: &Report) -> impl Iterator<Item = &Suspicion> {
    report.suspicions.iter().filter(|suspicion| suspicion.evidence == Evidence::Certain)
}

fn open_rules(outcomes: &Outcomes, reports: &BTreeMap<Rule, Report>, may_help: impl Fn(&Report) -> bool) -> Vec<Rule> {
    let open = reports.iter().filter(|(rule, report)| !outcomes[rule].has_error() && may_help(report));
    open.map(|(&rule, _)| rule).collect()
}

fn finding(
    seen: &Suspicion,
    launch: &Launch,
    block_index: Option<[u32; 3]>,
    needs_parameters: bool,
    caveat: Option<Caveat>,
) -> Finding {
    let caveat = caveat.or(seen.may_be_harmless.then_some(Caveat::MayBeHarmless));
    Finding { fault: seen.fault.clone(), caveat, block: launch.block, block_index, needs_parameters }
}

impl Outcome {
    pub fn has_error(&self) -> bool {
        self.findings.iter().any(|finding| finding.caveat.is_none())
    }

    /// Each pair of instructions is listed once, as an error if it is one.
    fn add(&mut self, finding: Finding) {
        let places = |own: &Finding| (own.fault.place, own.fault.related);
        match self.findings.iter_mut().find(|known| places(known) == places(&finding)) {
            Some(known) if known.caveat.is_some() && finding.caveat.is_none() => *known = finding,
            Some(_) => {}
            None => self.findings.push(finding),
        }
    }
}
