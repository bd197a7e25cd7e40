//! The rule `race`: two threads on one byte of shared memory, one of them writing, with nothing to order them.

use std::rc::Rc;

use foldhash::HashSet;

use super::exchange::may_be_read;
use super::forms::Forms;
use super::outcome::{Fault, Problem, Race, Reason};
use super::overlap::{Footprint, MAX_PAIRS, Overlaps, Pairing, Slack};
use super::pending::{Pending, PendingSet};
use super::report::{Evidence, Inspection, Suspicion};
use super::sameness::{Sameness, sameness};
use crate::event::{AbsenceKind, Access, Event, LoopSummary, Party};
use crate::launch::WARP_SIZE;
use crate::meaning::Primitive;
use crate::place::Space;
use crate::program::AccessKind;
use crate::symbolic::{Condition, Forget, Numbers, Sources, Spread, Sum, ThreadSet, Value};

/// Before it, the lanes of a warp run in lockstep.
const FIRST_WITH_FREE_LANES: u32 = 70;
/// How many pairs are looked at for an error, once there is no proof.
const MAX_TRIES: usize = 64;

pub fn check(inspection: &mut Inspection<'_>) {
    if inspection.doubt_features(|_| true) {
        return;
    }
    let events = inspection.events;
    let accesses =
        || events.iter().filter_map(|event| if let Event::Access(access) = event { Some(access) } else { None });
    if let Some(generic) = accesses().find(|access| access.space == Space::Generic) {
        inspection.doubt(Reason::GenericAddress, generic.place, Sources::NONE);
    }
    let Some(write) = accesses().find(|access| access.space == Space::Shared && access.kind != AccessKind::Load) else {
        return;
    };
    if inspection.is_any_block {
        return inspection.doubt(Reason::MayRace(write.place), write.place, Sources::BLOCK_SIZE);
    }
    // An atomic update that is made of a load and a compare-and-swap starts from what was loaded.
    let expected = accesses().filter_map(|access| Some((access.expected?, access.address))).collect();
    // A loop that polls may be waiting for any access, even one that the walk met later.
    let may_poll = events.iter().any(|event| matches!(event, Event::LoopEnd(summary) if summary.may_poll));
    let unsure_from = [if may_poll { 0 } else { usize::MAX }; 2];
    let mut search =
        Search { at: inspection, expected, overlaps: Overlaps::default(), forms: Forms::default(), unsure_from };
    let mut pending = PendingSet::default();
    for (time, event) in events.iter().enumerate() {
        search.note_order(time, event);
        match event {
            _ if search.at.should_stop() => return,
            Event::Access(access) => {
                for part in search.parts(time, access) {
                    search.compare_with_all(&pending, &part);
                    if access.kind != AccessKind::Load {
                        search.compare(&part, &part, true);
                    }
                    pending.add(search.at.algebra, part);
                }
            }
            Event::LoopEnd(summary) => search.close_loop(&mut pending, summary, time),
            _ => pending.follow(search.at.algebra, time, event),
        }
    }
}

struct Search<'s, 'a> {
    at: &'s mut Inspection<'a>,
    expected: HashSet<(Value, Value)>,
    overlaps: Overlaps,
    forms: Forms,
    /// From which event on there may be more order than is known: among warps, and within one.
    unsure_from: [usize; 2],
}

/// Two accesses, and which of their threads are looked at.
#[derive(Clone, Copy)]
struct Pair<'p, 'a> {
    earlier: &'p Pending<'a>,
    later: &'p Pending<'a>,
    pairing: Pairing,
    /// The threads of the later one that are not known to be ordered after the earlier.
    observers: Condition,
}

impl<'a> Search<'_, 'a> {
    fn note_order(&mut self, time: usize, event: &Event) {
        let is_among_warps = match event {
            Event::Meeting(meeting) if !meeting.is_certain => matches!(meeting.party, Party::Block | Party::Named(_)),
            Event::Absence(absence) => {
                let is_uneven = matches!(absence.kind, AbsenceKind::WaitsAtLaterBarrier | AbsenceKind::SplitsWarp);
                if is_uneven {
                    self.at.doubt(Reason::UnevenBarriers, absence.place, Sources::NONE);
                }
                is_uneven
            }
            _ => return,
        };
        self.unsure_from[usize::from(!is_among_warps)..].iter_mut().for_each(|first| *first = time.min(*first));
    }

    fn parts(&mut self, time: usize, access: &'a Access) -> Vec<Pending<'a>> {
        if access.space != Space::Shared
            || access
                .loaded
                .iter()
                .any(|&word| access.kind == AccessKind::Load && self.expected.contains(&(word, access.address)))
        {
            return Vec::new();
        }
        let parts = self.at.usage.parts(self.at.algebra, access).into_iter().map(|(offset, width, threads)| {
            let mut address = self.at.algebra.parts(access.address);
            address.known = address.known.plus(offset);
            Pending::new(access, time, address, width, threads)
        });
        let mut parts: Vec<_> = parts.collect();
        // All threads read one variable, and only some use it. That is a fault of the source unless the compiler has
        // moved the load out of a condition, and the code does not tell which.
        let algebra = &mut *self.at.algebra;
        if let (AccessKind::Load, Some(&word), Some(_)) =
            (access.kind, access.loaded.first(), algebra.as_number(access.address))
        {
            let threads = algebra.and_not(access.active, self.at.usage.of(word));
            let unused = Pending::new(access, time, algebra.parts(access.address), access.width.min(4), threads);
            parts.extend(
                (threads != Condition::NEVER && !access.is_matrix).then_some(Pending { is_unused: true, ..unused }),
            );
        }
        parts
    }

    /// What is still pending at the end of a turn meets the accesses of the next.
    fn close_loop(&mut self, pending: &mut PendingSet<'a>, summary: &LoopSummary, end: usize) {
        let mut carried = PendingSet::default();
        for own in pending.iter().filter(|own| own.time >= summary.start) {
            carried.push(own.in_next_turn(self.at.algebra, summary));
        }
        carried.retain(|own| own.threads != Condition::NEVER && own.unordered != Condition::NEVER);
        let unchanged = carried.clone();
        let events = self.at.events;
        for (time, event) in events.iter().enumerate().take(end).skip(summary.start) {
            match event {
                _ if carried.is_empty() || self.at.should_stop() => break,
                Event::Access(access) => {
                    self.parts(time, access).iter().for_each(|part| self.compare_with_all(&carried, part))
                }
                _ => carried.follow(self.at.algebra, time, event),
            }
        }
        if summary.spread > Spread::Block {
            pending.retain(|own| own.time < summary.start);
            return unchanged.iter().for_each(|own| pending.push(own.clone()));
        }
        // After the loop, the turn that was followed is the last one, and what it carried is from those before.
        carried.iter().for_each(|own| pending.push(Pending { time: own.time.max(summary.start), ..own.clone() }));
        let algebra = &mut *self.at.algebra;
        for own in pending.iter_mut().filter(|own| own.time >= summary.start) {
            let context = algebra.anywhere_in(Spread::Block, own.threads);
            let unordered = algebra.and(own.unordered, context);
            own.unordered = algebra.and_not(unordered, summary.continuing);
        }
        pending.retain(|own| own.unordered != Condition::NEVER);
    }

    fn compare_with_all(&mut self, pending: &PendingSet<'a>, later: &Pending<'a>) {
        let loads = if later.access.kind == AccessKind::Load { &[] } else { &pending.loads[..] };
        self.at.algebra.spend((loads.len() + pending.writes.len()) / 2);
        for earlier in pending.writes.iter().chain(loads) {
            self.compare(earlier, later, false);
            match (self.first_bin(earlier, later), self.first_bin(later, earlier)) {
                (Some(bin), _) => self.compare(&bin, later, false),
                (_, Some(bin)) => self.compare(earlier, &bin, false),
                _ => {}
            }
        }
    }

    /// An atomic whose address comes from data counts into a histogram, and may hit any bin. It stands for the first,
    /// if the other access is to the first two.
    fn first_bin(&self, atomic: &Pending<'a>, other: &Pending<'a>) -> Option<Pending<'a>> {
        let (algebra, Sum { known, terms }) = (&*self.at.algebra, &*atomic.address);
        let is_data = |term: &(Value, Numbers)| {
            let facts = algebra.facts(term.0);
            facts.sources.has_any(Sources::DATA) && facts.spread == Spread::Thread && term.1.as_same().is_some()
        };
        if atomic.access.kind != AccessKind::Atomic
            || terms.is_empty()
            || !other.address.terms.is_empty()
            || !terms.iter().all(is_data)
        {
            return None;
        }
        let reaches = |address: u32| {
            let mut starts =
                algebra.may(other.threads).iter().map(|thread| algebra.numbers.get(other.address.known, thread));
            starts.any(|start| address.wrapping_sub(start) < other.width)
        };
        let first = algebra.numbers.get(*known, algebra.may(atomic.threads).first()?);
        let address = Rc::new(Sum { known: *known, terms: Vec::new() });
        (reaches(first) && reaches(first.wrapping_add(atomic.width))).then(|| Pending { address, ..atomic.clone() })
    }

    fn compare(&mut self, earlier: &Pending<'a>, later: &Pending<'a>, is_one: bool) {
        if (earlier.access.kind, later.access.kind) == (AccessKind::Atomic, AccessKind::Atomic) {
            return;
        }
        let is_in_flight = earlier.age.is_some() && !is_one;
        let has_lockstep = self.at.kernel.sm < FIRST_WITH_FREE_LANES && !is_one;
        for pairing in [Pairing::AcrossWarps, Pairing::WithinWarp, Pairing::SameThread] {
            if (pairing == Pairing::SameThread && !is_in_flight) || (pairing == Pairing::WithinWarp && has_lockstep) {
                continue;
            }
            let algebra = &mut *self.at.algebra;
            let slack = Slack::between(algebra, [&earlier.address, &later.address], pairing, earlier.changed_from);
            let footprint =
                |own: &Pending<'_>, threads| Footprint { start: own.address.known, width: own.width, threads };
            let first = footprint(earlier, algebra.about(earlier.threads).may);
            // The later pairings cancel no fewer symbols.
            if !slack.allows(algebra, first, footprint(later, later.threads)) {
                return;
            }
            let mut observers = algebra.and(later.threads, earlier.unordered);
            if pairing == Pairing::WithinWarp {
                observers = algebra.and(observers, earlier.unordered_in_warp);
            }
            if observers == Condition::NEVER {
                continue;
            }
            // Without exact addresses there can be no finding, and one doubt is enough.
            if slack != Slack::NONE && (self.at.report.doubt.is_some() || earlier.is_unused || later.is_unused) {
                let sources = algebra.facts_of_all(&[earlier.access.address, later.access.address]).sources;
                self.at.report.sources = self.at.report.sources | sources;
                continue;
            }
            let second = footprint(later, algebra.about(observers).may);
            let threads = self.overlaps.pairs(algebra, first, second, slack, pairing);
            if !threads.is_empty() {
                self.examine(Pair { earlier, later, pairing, observers }, &threads, slack == Slack::NONE);
            }
        }
    }

    /// The pairs of threads overlap, or may if the addresses are not exact.
    fn examine(&mut self, pair @ Pair { earlier, later, .. }: Pair<'_, 'a>, threads: &[(u16, u16)], is_exact: bool) {
        let algebra = &mut *self.at.algebra;
        let sources = algebra.facts_of_all(&[earlier.access.address, later.access.address]).sources
            | algebra.about(earlier.threads).sources
            | algebra.about(pair.observers).sources;
        let reason = Reason::MayRace(earlier.access.place);
        if self.stores_one_value(pair) {
            return;
        }
        let (together, met) = (self.together(pair), self.partial_meetings(pair));
        self.at.algebra.spend(threads.len() / 8);
        let mut tries = 0;
        for (first, second) in threads.iter().map(|&(first, second)| (usize::from(first), usize::from(second))) {
            let table = &self.at.algebra.numbers;
            let have_met = met.iter().any(|(one, other, masks)| {
                let names = |masks| table.get(masks, second) >> (first % WARP_SIZE) & 1 != 0;
                one.contains(first) && other.contains(second) && masks.is_none_or(names)
            });
            if have_met || !together.iter().any(|[one, other]| one.contains(first) && other.contains(second)) {
                continue;
            }
            match if is_exact { self.outcomes(pair, [first, second]) } else { Sameness::Unknown } {
                Sameness::Same => continue,
                Sameness::Different if self.accuse(pair, [first, second], sources) => return,
                _ => self.at.doubt(reason, later.access.place, sources),
            }
            tries += 1;
            if tries == MAX_TRIES || !is_exact || self.at.should_stop() {
                return;
            }
        }
        if threads.len() == MAX_PAIRS {
            self.at.doubt(reason, later.access.place, sources);
        }
    }

    /// Whether all that either can leave or find there is one value.
    fn stores_one_value(&mut self, Pair { earlier, later, observers, .. }: Pair<'_, 'a>) -> bool {
        let (algebra, stored) = (&mut *self.at.algebra, &earlier.access.stored);
        let is_plain =
            earlier.access.kind == AccessKind::Store && !earlier.has_other_values && !earlier.access.is_matrix;
        let is_steady = |&value: &Value| {
            algebra.facts(value).spread == Spread::Block && earlier.changed_from.is_none_or(|first| value < first)
        };
        if !is_plain || !stored.iter().all(is_steady) {
            return false;
        }
        match later.access.kind {
            AccessKind::Store => {
                let is_zero = stored.iter().chain(&later.access.stored).all(|&word| word == Value::ZERO);
                is_zero || (earlier.width == later.width && *stored == later.access.stored)
            }
            AccessKind::Load => {
                let is_same_place =
                    is_steady(&earlier.access.address) && earlier.access.address == later.access.address;
                is_same_place && later.access.width <= earlier.width && algebra.implies(observers, earlier.threads)
            }
            _ => false,
        }
    }

    /// The sets of threads that can make the two accesses in one run.
    fn together(&mut self, pair: Pair<'_, 'a>) -> Vec<[ThreadSet; 2]> {
        let (algebra, mut threads) = (&mut *self.at.algebra, [pair.earlier.threads, pair.observers]);
        if pair.pairing != Pairing::AcrossWarps {
            let scope = if pair.pairing == Pairing::SameThread { Spread::Thread } else { Spread::Warp };
            let [first, second] = threads.map(|own| algebra.anywhere_in(scope, own));
            threads = [algebra.and(threads[0], second), algebra.and(threads[1], first)];
        }
        algebra
            .joint_leaves(threads[0], threads[1])
            .into_iter()
            .map(|leaves| leaves.map(|leaf| *algebra.may(leaf)))
            .collect()
    }

    /// For each, the threads that are sure to have been there if they make the earlier access, or the later.
    fn partial_meetings(&mut self, pair: Pair<'_, 'a>) -> Vec<(ThreadSet, ThreadSet, Option<Numbers>)> {
        let algebra = &mut *self.at.algebra;
        let context = algebra.anywhere_in(Spread::Warp, pair.observers);
        let earlier = algebra.and(pair.earlier.threads, context);
        let meetings = pair.earlier.partial_meetings.iter().filter(|_| pair.pairing == Pairing::WithinWarp);
        let sure = meetings.map(|&(active, masks)| {
            let [first, second] = [earlier, pair.observers].map(|own| {
                let missing = algebra.and_not(own, active);
                *algebra.may(own) - *algebra.may(missing)
            });
            (first, second, masks)
        });
        sure.collect()
    }

    /// Whether it makes a difference which of the two threads comes first.
    fn outcomes(&mut self, Pair { earlier, later, .. }: Pair<'_, 'a>, [first, second]: [usize; 2]) -> Sameness {
        let algebra = &mut *self.at.algebra;
        let start = |own: &Pending<'_>, thread| algebra.numbers.get(own.address.known, thread);
        let distance = start(later, second).wrapping_sub(start(earlier, first)).cast_signed();
        let (mut words, mut width) =
            ([&earlier.access.stored[..], &later.access.stored[..]], earlier.width.min(later.width));
        match (earlier.access.kind, later.access.kind) {
            // The reader may have stored the same there itself.
            (AccessKind::Store, AccessKind::Load)
                if algebra.may(earlier.threads).contains(second) && start(earlier, first) == start(earlier, second) =>
            {
                (words[1], width) = (words[0], earlier.width);
                if !algebra.implies(later.threads, earlier.threads) {
                    return Sameness::Unknown;
                }
            }
            (AccessKind::Store, AccessKind::Store) if earlier.width.min(later.width) >= 4 && distance % 4 == 0 => {
                let (skipped, index) = (distance.unsigned_abs() as usize / 4, usize::from(distance < 0));
                words[index] = words[index].get(skipped..).unwrap_or_default();
            }
            (AccessKind::Store, AccessKind::Store) if earlier.width == later.width && distance == 0 => {}
            (AccessKind::Store | AccessKind::AsyncStore, AccessKind::Store | AccessKind::AsyncStore) => {
                return Sameness::Unknown;
            }
            _ => return Sameness::Different,
        }
        let mut is_changed = earlier.has_other_values;
        let each = words[0].iter().zip(words[1]).map(|(&one, &other)| {
            is_changed |= earlier.changed_from.is_some_and(|changed| one >= changed);
            let [one, other] =
                [one, other].map(|word| algebra.with_number(Primitive::And, word, !u32::MAX.unbounded_shl(8 * width)));
            sameness(algebra, &mut self.forms, (one, first), (other, second))
        });
        let each: Vec<_> = each.collect();
        match each.iter().max() {
            _ if earlier.access.is_matrix || later.access.is_matrix => Sameness::Unknown,
            _ if each.contains(&Sameness::Different) => Sameness::Different,
            Some(Sameness::Same) if !is_changed => Sameness::Same,
            _ => Sameness::Unknown,
        }
    }

    /// What it takes for a thread to make an access. There is no evidence if data decide that.
    fn evidence(&mut self, own: &Pending<'a>, thread: usize, has_load: bool) -> Option<Evidence> {
        // A limit on a parameter may keep an array from running into the next, but not from having a first element.
        let (algebra, start) = (&*self.at.algebra, |thread| self.at.algebra.numbers.get(own.address.known, thread));
        let is_at_start = has_load && algebra.may(own.access.active).first().map(start) == Some(start(thread));
        let (access, thread) = (own.access, ThreadSet::from_iter([thread]));
        let is_made = self.at.pick(thread, access.active, access.is_any_turn)?.1;
        // How many threads count into a histogram has no bearing on where its bins are.
        let is_counting =
            access.kind == AccessKind::Atomic && self.at.algebra.facts(access.address).sources.has_any(Sources::DATA);
        let is_made = if is_counting || is_at_start { is_made.min(Evidence::IfReached) } else { is_made };
        // Nor does it matter which threads the parameters or the data let use what they load.
        match self.at.pick(thread, own.threads, access.is_any_turn) {
            Some((_, Evidence::Certain)) => Some(is_made),
            None if access.kind == AccessKind::Load => Some(is_made),
            picked => picked.map(|_| is_made.max(Evidence::IfReached)),
        }
    }

    /// What it takes for no barrier to come between the two. If one may, that is left to the launch, unless it is one
    /// that a `continue` skips.
    fn evidence_of_no_barrier(
        &mut self,
        pair @ Pair { earlier, later, .. }: Pair<'_, 'a>,
        thread: usize,
    ) -> Option<Evidence> {
        let algebra = &mut *self.at.algebra;
        let in_warp = if pair.pairing == Pairing::WithinWarp { earlier.after_warp_meeting } else { Condition::NEVER };
        let (between, context) =
            (algebra.or(earlier.after_barrier, in_warp), algebra.anywhere_in(Spread::Block, earlier.threads));
        let between = algebra.and(between, context);
        let between = algebra.and(between, later.threads);
        if !algebra.may(between).contains(thread) {
            return Some(Evidence::Certain);
        }
        if pair.pairing != Pairing::AcrossWarps || later.access.place > earlier.access.place {
            return None;
        }
        let tests = algebra.tests_of(pair.observers);
        let is_data = |test: &Value| algebra.facts(*test).sources.has_any(Sources::DATA);
        match Vec::from_iter(tests.into_iter().filter(is_data).map(|test| algebra.facts(test)))[..] {
            [] => Some(Evidence::IfAllowed),
            // One test of a flag in shared memory can go either way. Two may contradict each other.
            [flag]
                if flag.spread == Spread::Block
                    && flag.sources.has_any(Sources::TRACED)
                    && !flag.sources.has_any(Sources::LOOP) =>
            {
                let skipped = algebra.possibly(pair.observers, Forget::Data);
                Some(self.at.pick(ThreadSet::from_iter([thread]), skipped, false)?.1)
            }
            _ => None,
        }
    }

    /// Returns false if there is no evidence that the two threads get there with nothing between.
    fn accuse(
        &mut self,
        pair @ Pair { earlier, later, .. }: Pair<'_, 'a>,
        threads: [usize; 2],
        sources: Sources,
    ) -> bool {
        let is_within_warp = pair.pairing == Pairing::WithinWarp;
        let is_order_sure = later.time < self.unsure_from[usize::from(is_within_warp)];
        let has_load = [earlier, later].iter().any(|own| own.access.kind == AccessKind::Load);
        let all = [
            Some(if is_order_sure { Evidence::Certain } else { Evidence::IfReached }),
            self.evidence_of_no_barrier(pair, threads[1]),
            self.evidence(earlier, threads[0], has_load),
            self.evidence(later, threads[1], has_load),
        ];
        let Some(evidence) = all.into_iter().try_fold(Evidence::Certain, |all, own| Some(all.max(own?))) else {
            return false;
        };
        let table = &self.at.algebra.numbers;
        let address = table.get(later.address.known, threads[1]).max(table.get(earlier.address.known, threads[0]));
        let race = Race {
            earlier: earlier.access.kind,
            later: later.access.kind,
            offset: later
                .address
                .terms
                .is_empty()
                .then(|| i64::from(address.cast_signed()) - self.at.kernel.shared_start() as i64),
            is_unused: earlier.is_unused || later.is_unused,
            is_in_flight: earlier.age.is_some() && earlier.time != later.time,
        };
        // Threads with nothing to store are often sent to a spare slot.
        let all = *self.at.algebra.may(Condition::ALWAYS);
        let is_spare =
            race.offset.is_some() && !has_load && !may_be_read(self.at.algebra, self.at.events, all, address);
        self.at.algebra.spend(if has_load { 0 } else { self.at.events.len() });
        let may_be_harmless =
            race.is_unused || is_spare || (is_within_warp && self.at.kernel.sm < FIRST_WITH_FREE_LANES);
        let (place, related) = (later.access.place, Some(earlier.access.place));
        let fault =
            Fault { place, thread: threads[1], related, other_thread: Some(threads[0]), problem: Problem::Race(race) };
        self.at.suspect(Suspicion { fault, evidence, may_be_harmless }, Reason::MayRace(earlier.access.place), sources);
        true
    }
}
