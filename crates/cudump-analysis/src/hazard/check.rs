//! Finds the hazards of a section.

use std::collections::BTreeMap;

use cudump_sass::Register;

use super::classes::UNKNOWN_CLASS;
use super::distances::{Pair, each_pair};
use super::finding::{Dependency, Fix, Hazard, HazardKind, HazardReport, Unknown};
use super::in_flight::{Conflict, Observer};
use super::outstanding::Outstanding;
use super::port::Port;
use super::program::Program;
use super::scoreboards;
use super::step::BARRIERS;
use super::timing::{LONGEST_STALL, Timing};
use super::{habits, reuse, stalls};
use crate::{Code, JumpKind};

/// The hazards on all paths through the code. What it calls in other sections is taken to follow the calling
/// convention, under which nothing is outstanding at a call or a return.
pub fn hazards(code: &Code<'_>) -> HazardReport {
    match Timing::of(code.set) {
        Some(timing) => hazards_with(code, timing),
        None => HazardReport { hazards: Vec::new(), unknown: Some(Unknown::Architecture) },
    }
}

pub fn hazards_with(code: &Code<'_>, timing: &Timing) -> HazardReport {
    let program = match Program::new(code, &timing.classes) {
        Ok(program) => program,
        Err(position) => return HazardReport { hazards: Vec::new(), unknown: Some(Unknown::Word(position)) },
    };
    let untimed = program.steps.iter().position(|step| step.class == UNKNOWN_CLASS);
    let mut checker = Checker { program: &program, found: BTreeMap::new(), unknown: untimed.map(Unknown::Operation) };
    scoreboards::follow(&program, &mut checker);
    each_pair(&program, |cause| timing.most_after(cause).proved, |pair| checker.measure(pair, timing));
    for stale in reuse::stale_flags(code, &program) {
        let mut schedule = program.steps[stale.holder].schedule;
        schedule.reuse_mask &= !(1 << stale.slot);
        let (producer, consumer, fixes) = (stale.holder, stale.reader, vec![Fix { position: stale.holder, schedule }]);
        checker.add(Hazard { kind: HazardKind::StaleReuse, producer, consumer, register: Some(stale.register), fixes });
    }
    let unknown = if program.is_exhausted() { Some(Unknown::Budget) } else { checker.unknown };
    let unknown = unknown.or_else(|| habits::first_departure(code, &program, timing));
    HazardReport { hazards: checker.found.into_values().collect(), unknown }
}

struct Checker<'a> {
    program: &'a Program<'a>,
    /// By consumer, producer and kind.
    found: BTreeMap<(usize, usize, &'static str), Hazard>,
    unknown: Option<Unknown>,
}

impl Checker<'_> {
    /// Of two paths, the one that lacks more cycles counts.
    fn add(&mut self, hazard: Hazard) {
        let lack = |hazard: &Hazard| match hazard.kind {
            HazardKind::ShortStall { cycles, needed, .. } | HazardKind::EarlyWait { cycles, needed, .. } => {
                needed - cycles
            }
            _ => 0,
        };
        let key = (hazard.consumer, hazard.producer, hazard.kind.name());
        if self.program.spend(256) && self.found.get(&key).is_none_or(|known| lack(known) < lack(&hazard)) {
            self.found.insert(key, hazard);
        }
    }

    #[inline]
    fn measure(&mut self, pair: &Pair<'_>, timing: &Timing) {
        let cycles = timing.between(pair.cause, self.program.steps[pair.second].class, pair.port);
        // What has set a barrier and freed it has taken longer than any result but that of a matrix instruction.
        let has_waited = pair.awaited.first || (pair.awaited.later && cycles.proved <= LONGEST_STALL);
        if pair.distance >= cycles.proved || (has_waited && pair.port != Port::Wait) {
            return;
        }
        if pair.port == Port::Leave && self.is_unresolved(pair.second) {
            self.unknown.get_or_insert(Unknown::Jump(pair.second));
        } else if pair.distance < cycles.least || self.unknown.is_none() {
            let fixes = stalls::lengthen(self.program, pair.path, cycles.safe - pair.distance).unwrap_or_default();
            let hazard = Hazard { fixes, ..too_close(self.program, pair, cycles.safe) };
            if pair.distance < cycles.least { self.add(hazard) } else { self.unknown = Some(Unknown::Distance(hazard)) }
        }
    }

    fn is_unresolved(&self, position: usize) -> bool {
        self.program.edges(position).is_some_and(|edges| edges.kind == JumpKind::Branch)
    }

    /// Returns the barrier to wait for, as a mask.
    fn missing_wait(&mut self, outstanding: &Outstanding, consumer: usize, register: Register, what: Dependency) -> u8 {
        let (producer, steps) = (outstanding.producer, &self.program.steps);
        let (mut fixes, mut barrier) = (Vec::new(), outstanding.best_barrier(&steps[producer]));
        if barrier.is_none() && !self.program.class(&steps[producer]).is_grouped {
            let (mut schedule, chosen) = (steps[producer].schedule, quiet_barrier(self.program, producer));
            *if outstanding.is_result() { &mut schedule.write_barrier } else { &mut schedule.read_barrier } =
                Some(chosen);
            if producer + 1 == consumer && schedule.stall < 2 && !schedule.yields {
                (schedule.stall, schedule.paired) = (2, false);
            }
            barrier = Some(chosen);
            fixes.push(Fix { position: producer, schedule });
        }
        let mask = barrier.map_or(0, |barrier| 1 << barrier);
        if mask != 0 {
            let own = fixes.pop_if(|fix| fix.position == consumer);
            let mut schedule = own.map_or(steps[consumer].schedule, |fix| fix.schedule);
            schedule.wait_mask |= mask;
            fixes.push(Fix { position: consumer, schedule });
        }
        self.add(Hazard { kind: HazardKind::MissingWait(what), producer, consumer, register: Some(register), fixes });
        mask & outstanding.barriers()
    }
}

impl Observer for Checker<'_> {
    fn conflict(&mut self, &Conflict { outstanding, consumer, port, register }: &Conflict<'_>) -> u8 {
        self.missing_wait(outstanding, consumer, register, dependency(outstanding.touch.port, port))
    }

    fn boundary(&mut self, position: usize, all: &[Outstanding]) -> u8 {
        if self.is_unresolved(position) {
            self.unknown.get_or_insert(Unknown::Jump(position));
            return 0;
        }
        all.iter().fold(0, |waits, outstanding| match outstanding.is_ended_by(waits, None) {
            true => waits,
            false => waits | self.missing_wait(outstanding, position, outstanding.touch.first, Dependency::Leaving),
        })
    }
}

pub fn too_close(program: &Program<'_>, pair: &Pair<'_>, needed: u8) -> Hazard {
    let (producer, consumer, cycles) = (pair.first, pair.second, pair.distance);
    let kind = if pair.port == Port::Wait {
        let barriers = program.steps[producer].raised() & program.steps[consumer].watched();
        HazardKind::EarlyWait { barrier: barriers.trailing_zeros() as u8, cycles, needed }
    } else {
        HazardKind::ShortStall { dependency: dependency(pair.cause.port, pair.port), cycles, needed }
    };
    Hazard { kind, producer, consumer, register: pair.register, fixes: Vec::new() }
}

pub fn dependency(first: Port, second: Port) -> Dependency {
    match (first.writes(), second.writes()) {
        _ if second == Port::Leave => Dependency::Leaving,
        _ if second == Port::Issue => Dependency::Order,
        (true, true) => Dependency::WriteAfterWrite,
        (true, false) => Dependency::ReadAfterWrite,
        (false, _) => Dependency::WriteAfterRead,
    }
}

/// The barrier that the instructions nearby use least. Sharing one is never wrong, only slower.
fn quiet_barrier(program: &Program<'_>, position: usize) -> u8 {
    const NEARBY: usize = 16;
    let nearby = || program.steps[position.saturating_sub(NEARBY)..].iter().take(2 * NEARBY);
    let uses = |barrier: &u8| nearby().filter(|step| (step.raised() | step.watched()) >> barrier & 1 != 0).count();
    (0..BARRIERS).min_by_key(uses).unwrap_or(0)
}
