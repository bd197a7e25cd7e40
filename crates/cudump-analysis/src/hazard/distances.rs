//! Finds the pairs of instructions that depend on each other within a few cycles, on every path.

use cudump_sass::Register;

use super::paths::Calls;
use super::port::{Cause, Port, Storage};
use super::program::Program;
use super::step::{Condition, Step, Touch};

pub struct Pair<'a> {
    pub first: usize,
    pub second: usize,
    pub cause: Cause,
    /// What the second does.
    pub port: Port,
    pub register: Option<Register>,
    /// The sum of the stalls on the path.
    pub distance: u8,
    pub awaited: Awaited,
    /// The instructions whose stalls count, from the first on.
    pub path: &'a [usize],
}

/// Which barriers have been waited for on a path, which takes more time than its stalls say.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Awaited {
    /// The write barrier of the first instruction, which has its results then.
    pub first: bool,
    /// One that a later instruction has set.
    pub later: bool,
}

/// Something that the first instruction started.
struct Item {
    cause: Cause,
    touch: Option<Touch>,
    horizon: u8,
}

/// A path, as it arrives at an instruction.
#[derive(Clone, Copy)]
struct Walker {
    position: usize,
    distance: u8,
    /// A bit for each item whose registers have not been written again.
    live: u32,
    /// That of the first instruction, until its predicate changes.
    guard: Option<Condition>,
    calls: Calls,
    /// The barriers that instructions after the first have set.
    raised: u8,
    awaited: Awaited,
    path_length: usize,
}

struct Search<'a, Visit> {
    program: &'a Program<'a>,
    visit: Visit,
    items: Vec<Item>,
    path: Vec<usize>,
    pending: Vec<Walker>,
    seen: Vec<Walker>,
}

/// Visits each pair that is closer than the `horizon` of its cause. A pair may come again with another path.
pub fn each_pair(program: &Program<'_>, horizon: impl Fn(Cause) -> u8, visit: impl FnMut(&Pair<'_>)) {
    let (items, path, pending, seen) = Default::default();
    let mut search = Search { program, visit, items, path, pending, seen };
    for (position, step) in program.steps.iter().enumerate() {
        search.items.clear();
        let mut add = |port, storage, touch| {
            let cause = Cause { class: step.class, port, storage };
            let horizon = horizon(cause);
            if horizon > step.cycles() && search.items.len() < u32::BITS as usize {
                search.items.push(Item { cause, touch, horizon });
            }
        };
        add(Port::Issue, Storage::None, None);
        if step.raised() != 0 {
            add(Port::SetBarrier, Storage::None, None);
        }
        let class = program.class(step);
        for &touch in program.touches(step).iter().filter(|_| !step.never_runs()) {
            if class.queue_of(touch.port, touch.first.file).is_none() || (class.is_counted && touch.port.writes()) {
                add(touch.port, Storage::of(touch.first.file), Some(touch));
            }
        }
        if !search.items.is_empty() {
            search.start_at(position);
        }
    }
}

impl<Visit: FnMut(&Pair<'_>)> Search<'_, Visit> {
    fn start_at(&mut self, first: usize) {
        let (program, origin) = (self.program, &self.program.steps[first]);
        let horizon = self.items.iter().map(|item| item.horizon).max().unwrap_or(0);
        let hash = self.items.iter().filter_map(|item| item.touch).fold(0, |hash, touch| hash | touch.hash());
        let has_others = self.items[0].touch.is_none();
        let own_barrier = origin.schedule.write_barrier.filter(|_| origin.can_signal).map_or(0, |barrier| 1 << barrier);
        self.seen.clear();
        let start = Walker {
            position: first,
            distance: 0,
            live: u32::MAX,
            guard: origin.guard,
            calls: Calls::default(),
            raised: 0,
            awaited: Awaited::default(),
            path_length: 0,
        };
        self.pending.push(start);
        while let Some(mut walker) = self.pending.pop() {
            self.path.truncate(walker.path_length);
            while let Some(step) = program.steps.get(walker.position).filter(|_| program.spend(1)) {
                if !self.path.is_empty() {
                    walker.awaited.first |= step.waits() & own_barrier != 0;
                    walker.awaited.later |= step.watched() & walker.raised != 0;
                    if has_others || step.touched & hash != 0 {
                        self.meet(&mut walker, step);
                    }
                    walker.raised |= if step.can_signal { step.raised() } else { 0 };
                }
                walker.guard = walker.guard.filter(|guard| !guard.is_changed_by(program.touches(step)));
                walker.distance = walker.distance.saturating_add(step.cycles());
                self.path.push(walker.position);
                if walker.distance >= horizon || (step.jump.is_some() && !self.follow_jump(walker)) {
                    break;
                }
                walker.position += 1;
            }
        }
    }

    /// Whether the next instruction can follow too.
    fn follow_jump(&mut self, walker: Walker) -> bool {
        let Some(edges) = self.program.edges(walker.position) else { return true };
        for index in (0..self.items.len()).filter(|&index| edges.leaves && walker.live >> index & 1 != 0) {
            if self.items[index].touch.is_some_and(|touch| touch.port.writes()) {
                self.report(walker, index, Port::Leave, self.items[index].touch.map(|touch| touch.first));
            }
        }
        for (position, calls) in edges.taken(walker.calls) {
            let next = Walker { position, calls, path_length: self.path.len(), ..walker };
            let is_no_better = |old: &Walker| {
                (old.position, old.calls, old.guard) == (position, calls, next.guard)
                    && (old.raised, old.awaited) == (next.raised, next.awaited)
                    && old.distance <= next.distance
                    && next.live & !old.live == 0
            };
            if self.program.spend(1 + self.seen.len() / 8) && !self.seen.iter().any(is_no_better) {
                self.seen.push(next);
                self.pending.push(next);
            }
        }
        edges.is_conditional
    }

    fn meet(&mut self, walker: &mut Walker, step: &Step) {
        let (program, live) = (self.program, walker.live);
        let is_in_other_threads = step.excludes(walker.guard) || step.never_runs();
        for index in (0..self.items.len()).filter(|index| live >> index & 1 != 0) {
            let Item { cause, touch, .. } = self.items[index];
            let Some(own) = touch else {
                if cause.port == Port::Issue {
                    self.report(*walker, index, Port::Issue, None);
                } else if step.watched() & program.steps[self.path[0]].raised() != 0 {
                    self.report(*walker, index, Port::Wait, None);
                }
                continue;
            };
            for &other in program.touches(step).iter().filter(|other| own.port.writes() || other.port.writes()) {
                let Some(register) = own.shared_with(other) else { continue };
                if !is_in_other_threads || other.port == Port::Guard {
                    self.report(*walker, index, other.port, Some(register));
                }
                if other.port.writes() && other.contains(own) && (step.guard.is_none() || step.guard == walker.guard) {
                    walker.live &= !(1 << index);
                }
            }
        }
    }

    fn report(&mut self, walker: Walker, item: usize, port: Port, register: Option<Register>) {
        let (Item { cause, horizon, .. }, path) = (&self.items[item], &self.path[..]);
        if walker.distance < *horizon {
            let (first, second, distance) = (path[0], walker.position, walker.distance);
            (self.visit)(&Pair {
                first,
                second,
                cause: *cause,
                port,
                register,
                distance,
                awaited: walker.awaited,
                path,
            });
        }
    }
}
