//! Gives barriers to the instructions of variable latency, and waits to those that depend on them.

use std::collections::BTreeMap;

use cudump_sass::{Operation, RegisterFile};

use super::check::dependency;
use super::classes::UNKNOWN_CLASS;
use super::finding::{Dependency, Hazard, HazardKind};
use super::in_flight::{Conflict, Observer};
use super::outstanding::Outstanding;
use super::program::Program;
use super::scoreboards;
use super::step::BARRIERS;
use crate::Code;

/// How far ahead a wait is looked for, and where one is assumed that lies farther or around a loop.
const LOOKAHEAD: usize = 256;

/// An instruction's write barrier, or its read barrier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Request {
    position: usize,
    is_for_results: bool,
}

/// What one pass over the code found to be missing.
struct Needs<'a> {
    program: &'a Program<'a>,
    code: &'a Code<'a>,
    /// Waits for results end many reads too, so they are settled first.
    includes_sources: bool,
    /// Each with the position of its first wait.
    barriers: BTreeMap<Request, usize>,
    waits: BTreeMap<usize, u8>,
    /// What no control code can fix.
    failure: Option<Hazard>,
}

pub fn assign(code: &Code<'_>, program: &mut Program<'_>) -> Result<(), Hazard> {
    let counted = program.counted_barriers();
    assign_to_commits(code, program, counted);
    let (mut is_first, mut includes_sources) = (true, false);
    while !program.is_exhausted() {
        let (barriers, waits, failure) = Default::default();
        let mut needs = Needs { program, code, includes_sources, barriers, waits, failure };
        scoreboards::follow(program, &mut needs);
        let Needs { mut barriers, waits, failure, .. } = needs;
        failure.map_or(Ok(()), Err)?;
        if is_first {
            request_write_barriers(code, program, &mut barriers);
        }
        let is_settled = barriers.is_empty() && waits.is_empty();
        waits.into_iter().for_each(|(position, mask)| program.steps[position].schedule.wait_mask |= mask);
        allocate(program, &barriers, counted);
        if std::mem::take(&mut is_first) {
            wait_for_completions(code, program);
        } else if is_settled && std::mem::replace(&mut includes_sources, true) {
            break;
        }
    }
    Ok(())
}

/// `DEPBAR` counts groups of copies on the barrier that it names, which in compiled code is the lowest.
fn assign_to_commits(code: &Code<'_>, program: &mut Program<'_>, counted: u8) {
    let mut closed = program.steps.iter().filter(|step| !step.is_open && program.class(step).commits);
    let candidates = closed.find_map(|step| Some(step.raised()).filter(|&mask| mask != 0)).unwrap_or(counted);
    let barrier = (0..BARRIERS).find(|barrier| candidates >> barrier & 1 != 0).or(Some(0));
    for (position, instruction) in code.decoded(0..code.slots.len()) {
        if program.steps[position].is_open && program.class(&program.steps[position]).commits {
            let schedule = &mut program.steps[position].schedule;
            match instruction.operation() {
                Operation::LDGDEPBAR => schedule.write_barrier = barrier,
                _ => schedule.read_barrier = barrier,
            }
        }
    }
}

/// A result gets a barrier even if nothing reads it.
fn request_write_barriers(code: &Code<'_>, program: &Program<'_>, barriers: &mut BTreeMap<Request, usize>) {
    for (position, step) in program.steps.iter().enumerate().filter(|(_, step)| step.is_open) {
        let class = program.class(step);
        let mut results = program.touches(step).iter().filter(|touch| touch.port.writes());
        let is_wanted = class.signals || results.any(|touch| class.queue_of(touch.port, touch.first.file).is_some());
        let is_wanted = (is_wanted && !class.is_grouped) || step.class == UNKNOWN_CLASS;
        if is_wanted && code.instruction(position).is_some_and(|known| known.can_set_write_barrier()) {
            let first_wait = position + if class.completes { 1 } else { LOOKAHEAD };
            barriers.entry(Request { position, is_for_results: true }).or_insert(first_wait);
        }
    }
}

/// For an instruction that is not open, the wait may have been on one that an open one has replaced.
fn wait_for_completions(code: &Code<'_>, program: &mut Program<'_>) {
    let (mut of_open, mut of_closed, mut previous) = (0, 0, None);
    for (position, instruction) in code.decoded(0..code.slots.len()) {
        let (class, step) = (program.class(&program.steps[position]), &mut program.steps[position]);
        // `WARPGROUP.DEPBAR` has no wait mask.
        if instruction.operation() != Operation::WARPGROUP {
            step.schedule.wait_mask |= of_open | if step.is_open { of_closed } else { 0 };
            (of_open, of_closed) = (0, of_closed & !step.waits());
        }
        // After `UTMACCTL`, a flush is part of a fence on a tensor map, and no `DEPBAR` counts it.
        let awaited = match (previous.replace(instruction.operation()), instruction.operation()) {
            (Some(Operation::UTMACCTL), Operation::UTMACMDFLUSH) => step.schedule.read_barrier,
            _ => step.schedule.write_barrier.filter(|_| class.completes),
        };
        if let Some(barrier) = awaited.filter(|&barrier| barrier < BARRIERS) {
            *if step.is_open { &mut of_open } else { &mut of_closed } |= 1 << barrier;
        }
    }
}

/// Takes a free barrier if there is one, and otherwise the one whose wait is nearest. Sharing is never wrong, only
/// slower.
fn allocate(program: &mut Program<'_>, requests: &BTreeMap<Request, usize>, counted: u8) {
    let mut busy_until = [0; BARRIERS as usize];
    let mut requests = requests.iter().peekable();
    for position in 0..program.steps.len() {
        if requests.peek().is_none() {
            return;
        }
        for barrier in (0..BARRIERS).filter(|barrier| program.steps[position].raised() >> barrier & 1 != 0) {
            let mut later = program.steps[position + 1..].iter().take(LOOKAHEAD);
            let distance = later.position(|step| step.watched() >> barrier & 1 != 0).unwrap_or(LOOKAHEAD);
            busy_until[usize::from(barrier)] = position + 1 + distance;
        }
        while let Some((request, &first_wait)) = requests.next_if(|(request, _)| request.position == position) {
            let cost = |&barrier: &u8| {
                let until = busy_until[usize::from(barrier)];
                (counted >> barrier & 1, if until <= position { 0 } else { 1 + until.abs_diff(first_wait) })
            };
            let barrier = (0..BARRIERS).min_by_key(cost).unwrap_or(0);
            let until = &mut busy_until[usize::from(barrier)];
            *until = if *until <= position { first_wait } else { first_wait.min(*until) };
            let schedule = &mut program.steps[position].schedule;
            *if request.is_for_results { &mut schedule.write_barrier } else { &mut schedule.read_barrier } =
                Some(barrier);
        }
    }
}

impl Needs<'_> {
    /// Returns the barrier that the consumer now waits for, as a mask.
    fn require(&mut self, outstanding: &Outstanding, consumer: usize, what: Dependency) -> u8 {
        if !outstanding.has_met_open || !(outstanding.is_result() || self.includes_sources) {
            return 0;
        }
        let (position, producer) = (outstanding.producer, &self.program.steps[outstanding.producer]);
        let Some(instruction) = self.code.instruction(position) else { return 0 };
        let is_grouped = self.program.class(producer).is_grouped;
        let is_for_results = outstanding.is_result() || !instruction.can_set_read_barrier();
        let can_get_one = !is_grouped
            && match is_for_results {
                true => instruction.can_set_write_barrier() && producer.schedule.write_barrier.is_none(),
                false => producer.schedule.read_barrier.is_none(),
            };
        match outstanding.best_barrier(producer) {
            // A wait for a load's result would take far longer than one for its address.
            Some(barrier) if !(can_get_one && producer.is_open) => {
                *self.waits.entry(consumer).or_default() |= 1 << barrier;
                return 1 << barrier;
            }
            _ if can_get_one => {
                let wait = if consumer > position { consumer } else { position + LOOKAHEAD };
                let known = self.barriers.entry(Request { position, is_for_results }).or_insert(wait);
                *known = wait.min(*known);
            }
            _ => {
                let (kind, register) = (HazardKind::MissingWait(what), Some(outstanding.touch.first));
                self.failure.get_or_insert(Hazard { kind, producer: position, consumer, register, fixes: Vec::new() });
            }
        }
        0
    }
}

impl Observer for Needs<'_> {
    /// Nothing ends an access that has no barrier yet, so it would spread over all paths. A later pass follows it.
    fn follows(&self, outstanding: &Outstanding) -> bool {
        let request = Request { position: outstanding.producer, is_for_results: outstanding.is_result() };
        (outstanding.is_result() || self.includes_sources) && !self.barriers.contains_key(&request)
    }

    fn conflict(&mut self, conflict: &Conflict<'_>) -> u8 {
        self.require(
            conflict.outstanding,
            conflict.consumer,
            dependency(conflict.outstanding.touch.port, conflict.port),
        )
    }

    fn boundary(&mut self, position: usize, all: &[Outstanding]) -> u8 {
        let step = &self.program.steps[position];
        let waits_for_all = step.leaves || self.program.class(step).is_fence;
        all.iter().fold(0, |waits, outstanding| {
            // Only `WARPGROUP.DEPBAR` can wait for a group, and whoever wrote the code has placed those.
            let is_grouped = self.program.class(&self.program.steps[outstanding.producer]).is_grouped;
            let is_uniform =
                matches!(outstanding.touch.first.file, RegisterFile::Uniform | RegisterFile::UniformPredicate);
            match (waits_for_all || is_uniform) && (step.leaves || !is_grouped) && !outstanding.is_ended_by(waits, None)
            {
                true => waits | self.require(outstanding, position, Dependency::Leaving),
                false => waits,
            }
        })
    }
}
