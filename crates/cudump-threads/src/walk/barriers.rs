//! Holds groups at barriers and `WARPSYNC`, and works out who meets whom.

use cudump_sass::{Class, Operation};

use super::execute::Execution;
use super::group::{Group, WarpState};
use super::walker::{Signal, Wait, WaitKind, Walker};
use crate::event::{Absence, AbsenceKind, Event, Meeting, Party};
use crate::launch::WARP_SIZE;
use crate::meaning::{Node, Primitive};
use crate::place::Place;
use crate::program::{Action, BarrierStep, Future, Step};
use crate::symbolic::{Condition, Numbers, Origin, Spread, ThreadSet, Value};

/// How far after a `WARPSYNC` the shuffle that it is for may be.
const SHUFFLE_REACH: usize = 3;

impl WaitKind {
    fn scope(self) -> Spread {
        if let Self::Barrier { .. } = self { Spread::Block } else { Spread::Warp }
    }
}

impl<'a> Walker<'a> {
    pub fn arrive(&mut self, mut group: Group, step: &'a Step) {
        let Some(now) = self.begin(&mut group, step) else { return self.go_on(group) };
        if now.guard != Condition::ALWAYS {
            let others = self.algebra.and_not(group.active, now.guard);
            self.go_on(group.with(others));
            group.active = now.active;
        }
        match &step.action {
            Action::Barrier(barrier) => self.arrive_at_barrier(group, now, barrier),
            Action::WarpSync(mask) => self.arrive_with_mask(group, now, *mask),
            _ => self.go_on(group),
        }
    }

    fn arrive_at_barrier(&mut self, mut group: Group, now: Execution<'_>, barrier: &BarrierStep) {
        self.read_all(&mut group, now).into_iter().for_each(|value| self.note_use(value, now.active));
        let (number, count) = (self.word(&mut group, now, barrier.number), self.word(&mut group, now, barrier.threads));
        let place = self.program.place_to_show(group.block, now.step);
        let is_packed = barrier.number == barrier.threads && matches!(barrier.number, Node::Read(_));
        let count = self.algebra.with_number(Primitive::ShiftRight, count, if is_packed { 16 } else { 0 });
        let [number, count] = [(number, 0xf), (count, 0xfff)].map(|(word, mask)| {
            let word = self.algebra.with_number(Primitive::And, word, mask);
            self.algebra.as_known(word)
        });
        let Some((numbers, counts)) =
            number.zip(count).filter(|&(_, counts)| !self.settings.any_block || counts == Numbers::ZERO)
        else {
            self.notes.has_named_barrier = true;
            return self.give_up(group, place, Party::Block, Condition::ALWAYS);
        };
        // Warps may name different barriers.
        let mut left = *self.algebra.may(now.active);
        while let Some(first) = left.first() {
            let table = &self.algebra.numbers;
            let named_by = |thread| (table.get(numbers, thread), table.get(counts, thread));
            let ((number, count), is_same) = (named_by(first), numbers.as_same().and(counts.as_same()).is_some());
            let alike = if is_same {
                left
            } else {
                left.iter().filter(|&thread| named_by(thread) == (number, count)).collect()
            };
            left = left - alike;
            let alike = self.algebra.leaf(alike);
            let part = group.with(self.algebra.and(now.active, alike));
            let all = self.algebra.thread_count().next_multiple_of(WARP_SIZE) as u32;
            self.notes.has_named_barrier |= count != 0;
            if barrier.waits {
                let count = Some(count).filter(|&count| count != 0 && count != all);
                self.wait(part, place, WaitKind::Barrier { number, count });
            } else {
                self.signals.push(Signal { number, count, active: part.active, event: self.events.len() });
                self.events.push(Event::Arrival(part.active));
                self.go_on(part);
            }
        }
    }

    fn arrive_with_mask(&mut self, mut group: Group, now: Execution<'_>, mask: Node) {
        let (mask, active) = (self.word(&mut group, now, mask), now.active);
        let place = self.program.place_to_show(group.block, now.step);
        let Some(masks) = self.algebra.as_known(mask) else {
            if self.algebra.as_opaque(mask).is_some_and(|mask| mask.origin == Origin::ActiveLanes(active)) {
                self.meet_in_passing(&mut group, now);
                return self.go_on(group);
            }
            self.note_use(mask, active);
            let unnamed = self.algebra.compare(Primitive::Equal, mask, Value::ZERO);
            group.warp.tiles = Some(Numbers::ZERO);
            return self.give_up(group, place, Party::Lanes(None), unnamed);
        };
        // The compiler gathers the warp for a barrier, which is then the one to miss any lanes.
        if masks == Numbers::same(u32::MAX) && self.leads_to_barrier(&group) {
            group.warp = WarpState::default();
            self.meet_in_passing(&mut group, Execution { guard: Condition::ALWAYS, ..now });
            return self.go_on(group);
        }
        let mut named = Condition::ALWAYS;
        if masks != Numbers::same(u32::MAX) {
            self.algebra.spend(self.algebra.thread_count() / 8);
            let (present, table) = (*self.algebra.may(active), &self.algebra.numbers);
            let mut lanes = [0; WARP_SIZE];
            present.iter().for_each(|thread| lanes[thread / WARP_SIZE] |= table.get(masks, thread));
            let unnamed = present.iter().filter(|&thread| table.get(masks, thread) >> (thread % WARP_SIZE) & 1 == 0);
            let unnamed = self.algebra.leaf(unnamed.collect());
            if unnamed != Condition::NEVER {
                let absent = self.algebra.and(active, unnamed);
                self.note_absence(place, AbsenceKind::NotInOwnMask, absent, absent, None);
            }
            named = self.algebra.leaf(ThreadSet::of_warps(|warp| lanes[warp]));
        }
        self.wait(group, place, WaitKind::Warp { masks, named });
    }

    fn wait(&mut self, group: Group, place: Place, kind: WaitKind) {
        let is_same = |wait: &Wait| wait.kind == kind && wait.group.compare(&group, self.program).is_eq();
        match (self.waiting.iter().position(is_same), self.program.successors(group.block).last()) {
            (Some(index), Some(&next)) => {
                let mut earlier = self.waiting.remove(index);
                self.merge(&mut earlier.group, &group, next);
                self.waiting.insert(index, earlier);
            }
            _ => {
                let index = self.waiting.partition_point(|wait| wait.group.compare(&group, self.program).is_le());
                self.waiting.insert(index, Wait { group, place, kind, passed: None });
            }
        }
    }

    /// While some group waits, only those run that it may be waiting for.
    pub fn next_group(&mut self) -> Option<Group> {
        while !self.waiting.is_empty() && !self.algebra.is_spent() {
            self.algebra.spend(self.waiting.len() * (self.waiting.len() + self.ready.len()));
            if (0..self.waiting.len()).any(|index| self.try_release(index)) {
                continue;
            }
            let awaited = (0..self.ready.len()).rev().find(|&ready| {
                let (active, future) = (self.ready[ready].active, self.program.futures[self.ready[ready].block]);
                !future.is_empty() && (0..self.waiting.len()).any(|index| self.awaits(index, active))
            });
            match awaited {
                Some(ready) if self.note_passing(ready) => return Some(self.ready.remove(ready)),
                Some(_) => {}
                None => self.break_deadlock(),
            }
        }
        self.ready.pop()
    }

    fn awaits(&mut self, index: usize, others: Condition) -> bool {
        let (kind, active) = (self.waiting[index].kind, self.waiting[index].group.active);
        let others = if let WaitKind::Warp { named, .. } = kind { self.algebra.and(others, named) } else { others };
        self.algebra.coexist_in(kind.scope(), active, others)
    }

    /// Sees whether a group that is about to run has got past a waiting one. Returns false if that one goes first.
    fn note_passing(&mut self, ready: usize) -> bool {
        let (block, mut active) = (self.ready[ready].block, self.ready[ready].active);
        for index in 0..self.waiting.len() {
            let wait = &self.waiting[index];
            let (kind, own) = (wait.kind, wait.group.active);
            if matches!(kind, WaitKind::Barrier { count: Some(_), .. })
                || wait.passed.is_some()
                || self.ready[ready].compare(&wait.group, self.program).is_le()
                || !self.program.is_unavoidable(block, self.program.after_wait(wait.group.block))
                || !self.awaits(index, self.ready[ready].active)
            {
                continue;
            }
            if let WaitKind::Warp { named, .. } = kind {
                active = self.algebra.and(self.ready[ready].active, named);
            }
            let passing = self.alongside(kind.scope(), own, active);
            if !self.algebra.is_exact_in(kind.scope(), own) || !self.algebra.is_exact_in(kind.scope(), passing) {
                self.abandon(index, active);
                return false;
            }
            self.waiting[index].passed = Some((passing, self.program.start_of(block), self.program.futures[block]));
        }
        true
    }

    /// Those of `others` that are in a block or a warp with some of `own`.
    fn alongside(&mut self, scope: Spread, own: Condition, others: Condition) -> Condition {
        let anywhere = self.algebra.anywhere_in(scope, own);
        self.algebra.and(others, anywhere)
    }

    /// The threads that still have something to do, but cannot go on until the loop around the waiting ones is done.
    fn held_back(&self, scope: Spread) -> Vec<Condition> {
        let all = self.open_loops.iter().flat_map(|open| {
            let exits = open.exits.iter().map(|(block, group)| (group.active, self.program.futures[*block]));
            let returned = open.returned.iter().map(|group| (group.active, self.program.futures[open.header]));
            open.outside.iter().copied().chain(exits).chain(returned)
        });
        let matters = |future: Future| {
            !future.is_empty() && (scope == Spread::Warp || future.has_any(Future::BARRIER | Future::SHARED))
        };
        all.filter(|group| matters(group.1)).map(|group| group.0).collect()
    }

    /// The threads of all groups but the running one and these waiting ones.
    fn others(&self, scope: Spread, except: &[usize]) -> Vec<Condition> {
        let mut others = self.held_back(scope);
        let ready = self.ready.iter().filter(|group| !self.program.futures[group.block].is_empty());
        let waiting = self.waiting.iter().enumerate().filter(|(index, _)| !except.contains(index));
        others.extend(ready.chain(waiting.map(|(_, wait)| &wait.group)).map(|group| group.active));
        others
    }

    /// Whether a warp of the running group may have some of the named lanes elsewhere.
    pub fn lacks_lanes(&mut self, active: Condition, named: Condition) -> bool {
        self.others(Spread::Warp, &[]).into_iter().any(|others| {
            let others = self.algebra.and(others, named);
            self.algebra.coexist_in(Spread::Warp, active, others)
        })
    }

    fn try_release(&mut self, index: usize) -> bool {
        let (kind, active) = (self.waiting[index].kind, self.waiting[index].group.active);
        let is_alike = |other: WaitKind| match (kind, other) {
            (WaitKind::Warp { masks, .. }, WaitKind::Warp { masks: others, .. }) => masks == others,
            _ => kind == other,
        };
        let partners: Vec<_> = (0..self.waiting.len())
            .filter(|&other| {
                other == index
                    || (is_alike(self.waiting[other].kind) && self.awaits(index, self.waiting[other].group.active))
            })
            .collect();
        if let WaitKind::Barrier { number, count } = kind {
            let signalled = (0..self.signals.len()).find(|&signal| {
                self.signals[signal].number == number
                    && self.algebra.coexist_in(Spread::Block, active, self.signals[signal].active)
            });
            if let Some(count) = count.or(signalled.map(|signal| self.signals[signal].count)) {
                return self.try_release_counted(&partners, number, count);
            }
        }
        let others = self.others(kind.scope(), &partners);
        if others.into_iter().any(|others| partners.iter().any(|&partner| self.awaits(partner, others))) {
            return false;
        }
        let waits = self.take(&partners);
        let is_certain = waits.len() == 1 || self.arrive_together(kind.scope(), &waits);
        for wait in &waits {
            self.judge(wait, &waits, is_certain);
        }
        let party = match kind {
            WaitKind::Barrier { .. } => Party::Block,
            WaitKind::Warp { masks, .. } if masks == Numbers::same(u32::MAX) => Party::Warp,
            WaitKind::Warp { masks, .. } => Party::Lanes(Some(masks)),
        };
        self.release(waits, party, is_certain);
        true
    }

    fn try_release_counted(&mut self, partners: &[usize], number: u32, count: u32) -> bool {
        let first = self.waiting[partners[0]].group.active;
        let context = self.algebra.anywhere_in(Spread::Block, first);
        let mut arrived = partners
            .iter()
            .fold(ThreadSet::default(), |all, &index| all | *self.algebra.may(self.waiting[index].group.active));
        let mut signals = Vec::new();
        for index in 0..self.signals.len() {
            let active = self.algebra.and(self.signals[index].active, context);
            let threads = *self.algebra.may(active);
            let is_wanted = self.signals[index].number == number && arrived.warp_count() * WARP_SIZE < count as usize;
            if is_wanted && !threads.is_empty() && (threads & arrived).is_empty() {
                arrived = arrived | threads;
                signals.push((index, active));
            }
        }
        if arrived.warp_count() * WARP_SIZE < count as usize {
            return false;
        }
        let waits = self.take(partners);
        let all = waits.iter().map(|wait| wait.group.active).chain(signals.iter().map(|signal| signal.1));
        let is_certain = arrived.warp_count() * WARP_SIZE == count as usize
            && self.are_exact_together(Spread::Block, &Vec::from_iter(all))
            && !waits.iter().any(|wait| self.lacks_lanes(wait.group.active, Condition::ALWAYS));
        let mut arrivals = Vec::new();
        for &(index, _) in &signals {
            arrivals.push(self.signals[index].event);
            self.signals[index].active = self.algebra.and_not(self.signals[index].active, context);
        }
        self.signals.retain(|signal| signal.active != Condition::NEVER);
        for wait in &waits {
            arrivals.push(self.events.len());
            self.events.push(Event::Arrival(wait.group.active));
            if !is_certain {
                self.note_absence(wait.place, AbsenceKind::Undecided, wait.group.active, Condition::ALWAYS, None);
            }
        }
        self.release(waits, Party::Named(arrivals), is_certain);
        true
    }

    fn take(&mut self, indices: &[usize]) -> Vec<Wait> {
        let mut waits: Vec<_> = indices.iter().rev().map(|&index| self.waiting.remove(index)).collect();
        waits.reverse();
        waits
    }

    /// Whether a block or a warp has all of their threads, or none.
    fn are_exact_together(&mut self, scope: Spread, conditions: &[Condition]) -> bool {
        let contexts: Vec<_> = conditions.iter().map(|&condition| self.algebra.anywhere_in(scope, condition)).collect();
        contexts.iter().all(|&context| context == contexts[0])
            && conditions.iter().all(|&condition| self.algebra.is_exact_in(scope, condition))
    }

    /// Threads at different instructions meet too. Which are where matters only if some have skipped one.
    fn arrive_together(&mut self, scope: Spread, waits: &[Wait]) -> bool {
        let conditions: Vec<_> = waits.iter().map(|wait| wait.group.active).collect();
        conditions.iter().all(|&condition| self.algebra.is_exact_in(scope, condition))
            || (waits.iter().all(|wait| wait.passed.is_none())
                && (scope == Spread::Warp
                    || conditions.iter().all(|&own| self.algebra.about(own).spread <= Spread::Warp)))
    }

    fn judge(&mut self, wait: &Wait, all: &[Wait], is_certain: bool) {
        let (own, scope) = (wait.group.active, wait.kind.scope());
        let mut others = all.iter().filter(|other| !std::ptr::eq(*other, wait));
        let (kind, absent, elsewhere) = match (wait.passed, scope) {
            _ if !is_certain => (AbsenceKind::Undecided, Condition::ALWAYS, None),
            (Some((passed, place, future)), Spread::Block) => match others
                .find(|other| self.algebra.meets(other.group.active, passed))
            {
                Some(other) => {
                    (AbsenceKind::WaitsAtLaterBarrier, self.algebra.and(other.group.active, passed), Some(other.place))
                }
                None => {
                    let [uses_shared, has_barrier_ahead] =
                        [Future::SHARED, Future::BARRIER].map(|kind| future.has_any(kind));
                    (AbsenceKind::SkipsBarrier { uses_shared, has_barrier_ahead }, passed, Some(place))
                }
            },
            (Some((passed, place, _)), _) => match self.operation_after(&wait.group) {
                Some(operation) => {
                    (AbsenceKind::SkipsWarpSync { is_shuffle: operation == Operation::SHFL }, passed, Some(place))
                }
                None => return,
            },
            (None, Spread::Block) => {
                let is_later = |other: &&Wait| other.group.compare(&wait.group, self.program).is_gt();
                let mut later = others.filter(is_later).filter(|_| all.iter().all(|wait| wait.passed.is_none()));
                let Some(other) = later.find(|other| self.algebra.coexist_in(Spread::Warp, own, other.group.active))
                else {
                    return;
                };
                (AbsenceKind::SplitsWarp, self.alongside(Spread::Warp, own, other.group.active), Some(other.place))
            }
            (None, _) => return,
        };
        self.note_absence(wait.place, kind, own, absent, elsewhere);
    }

    fn leads_to_barrier(&self, group: &Group) -> bool {
        let steps = self.program.successors(group.block).last().map_or(&[][..], |&next| self.program.steps_of(next));
        steps.last().is_some_and(|last| matches!(last.action, Action::Barrier(_)))
            && steps
                .iter()
                .all(|step| step.instruction.class() != Class::Warp && !matches!(step.action, Action::Together))
    }

    /// The shuffle or vote that a `WARPSYNC` is for.
    fn operation_after(&self, group: &Group) -> Option<Operation> {
        let steps = self.program.steps_of(*self.program.successors(group.block).last()?).iter().take(SHUFFLE_REACH);
        steps.map(|step| step.instruction).find(|next| next.class() == Class::Warp).map(|next| next.operation())
    }

    fn release(&mut self, waits: Vec<Wait>, party: Party, is_certain: bool) {
        let active = waits.iter().fold(Condition::NEVER, |all, wait| self.algebra.or(all, wait.group.active));
        let tiles = if let Party::Lanes(masks) = party { masks } else { None };
        let has_guests = matches!(party, Party::Warp | Party::Lanes(_)) && (waits.len() > 1 || !is_certain);
        self.events.push(Event::Meeting(Meeting {
            place: waits[0].place,
            active,
            party,
            is_certain,
            is_in_passing: false,
        }));
        for Wait { group, .. } in waits {
            self.go_on(Group { warp: WarpState { has_just_met: true, has_guests, tiles }, ..group });
        }
    }

    /// No waiting group can go on, and no other can help it.
    fn break_deadlock(&mut self) {
        let index = self.waiting.iter().position(|wait| wait.kind.scope() == Spread::Warp).unwrap_or(0);
        let (kind, own, place) =
            (self.waiting[index].kind, self.waiting[index].group.active, self.waiting[index].place);
        let is_held_back = self.held_back(kind.scope()).into_iter().find(|&others| self.awaits(index, others));
        let blocker = (0..self.waiting.len())
            .find(|&other| other != index && self.awaits(index, self.waiting[other].group.active));
        let mut absent = blocker.map_or(Condition::NEVER, |other| self.waiting[other].group.active);
        if let WaitKind::Warp { named, .. } = kind {
            absent = self.algebra.and(absent, named);
        }
        let absent = self.alongside(kind.scope(), own, absent);
        if is_held_back.is_some() || [own, absent].into_iter().any(|side| !self.algebra.is_exact_in(kind.scope(), side))
        {
            return self.abandon(index, is_held_back.unwrap_or(absent));
        }
        let (fault, party) = match kind {
            WaitKind::Barrier { .. } => (AbsenceKind::NeverCompletes, Party::Block),
            WaitKind::Warp { .. } => (AbsenceKind::MaskWaitsElsewhere, Party::Lanes(None)),
        };
        self.note_absence(place, fault, own, absent, blocker.map(|other| self.waiting[other].place));
        let waits = self.take(&[index]);
        self.release(waits, party, false);
    }

    fn abandon(&mut self, index: usize, absent: Condition) {
        let Wait { group, place, kind, .. } = self.waiting.remove(index);
        self.give_up(
            group,
            place,
            if kind.scope() == Spread::Block { Party::Block } else { Party::Lanes(None) },
            absent,
        );
    }

    /// Lets a group go on without knowing whom it meets.
    fn give_up(&mut self, mut group: Group, place: Place, party: Party, absent: Condition) {
        self.note_absence(place, AbsenceKind::Undecided, group.active, absent, None);
        (group.warp.has_just_met, group.warp.has_guests) = (true, !matches!(party, Party::Block));
        self.events.push(Event::Meeting(Meeting {
            place,
            active: group.active,
            party,
            is_certain: false,
            is_in_passing: false,
        }));
        self.go_on(group);
    }

    pub fn note_absence(
        &mut self,
        place: Place,
        kind: AbsenceKind,
        present: Condition,
        absent: Condition,
        elsewhere: Option<Place>,
    ) {
        self.events.push(Event::Absence(Absence {
            place,
            kind,
            present,
            absent,
            elsewhere,
            is_any_turn: self.is_any_turn(),
        }));
    }
}
