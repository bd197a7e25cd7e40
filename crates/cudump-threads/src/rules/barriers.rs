//! The rule `divergent-barrier`. Threads that have exited count as arrived, as they do for the hardware.

use super::exchange::may_exchange;
use super::garbage::{Wanted, trace_garbage};
use super::outcome::{Fault, Problem, Reason};
use super::report::{Evidence, Inspection, Suspicion};
use crate::event::{Absence, AbsenceKind, Event, Party};
use crate::launch::WARP_SIZE;
use crate::program::Feature;
use crate::symbolic::{Condition, Origin, Sources, ThreadSet};

pub fn check(inspection: &mut Inspection<'_>) {
    let mut is_order_sure =
        !inspection.doubt_features(|feature| matches!(feature, Feature::Mbarrier | Feature::Cluster));
    for (index, event) in inspection.events.iter().enumerate() {
        match event {
            _ if inspection.should_stop() => return,
            Event::Absence(absence) => examine(inspection, absence, index, is_order_sure),
            Event::Meeting(meeting) => is_order_sure &= meeting.is_certain || meeting.is_in_passing,
            _ => {}
        }
    }
    let used = inspection.usage.values().filter_map(|value| inspection.algebra.as_opaque(value));
    let Some(place) = used.filter(|opaque| opaque.origin == Origin::Absent).map(|opaque| opaque.place).next() else {
        return;
    };
    if inspection.report.suspicions.is_empty() {
        trace_garbage(inspection, Wanted::AbsentLanes);
    }
    inspection.doubt(Reason::MayBeAbsent, place, Sources::NONE);
}

fn examine(inspection: &mut Inspection<'_>, absence: &Absence, time: usize, is_order_sure: bool) {
    let (earlier, later) = inspection.events.split_at(time);
    let Absence { place, kind, present, absent, elsewhere, is_any_turn } = *absence;
    let (algebra, all) = (&*inspection.algebra, *inspection.algebra.may(Condition::ALWAYS));
    let sources = algebra.about(present).sources | algebra.about(absent).sources;
    let other = inspection.pick(all, if absent == Condition::NEVER { present } else { absent }, is_any_turn);
    let Some((other, evidence)) = other else { return inspection.doubt(Reason::MayBeAbsent, place, sources) };
    let same_warp: ThreadSet = all.iter().filter(|thread| thread / WARP_SIZE == other / WARP_SIZE).collect();
    let own = inspection.pick(same_warp, present, is_any_turn).or_else(|| inspection.pick(all, present, is_any_turn));
    let Some((thread, own_evidence)) = own else { return inspection.doubt(Reason::MayBeAbsent, place, sources) };
    let is_sure = is_order_sure && !inspection.is_any_block;
    let mut evidence = evidence.max(own_evidence).max(if is_sure { Evidence::Certain } else { Evidence::IfReached });
    let is_fault = match kind {
        AbsenceKind::Undecided if sources.has_any(Sources::DATA) => {
            return inspection.doubt(Reason::MayBeAbsent, place, sources);
        }
        AbsenceKind::Undecided => {
            evidence = Evidence::IfAllowed;
            false
        }
        // Unless the two sides share memory, it looks like an early return whose last store the compiler has merged.
        AbsenceKind::SkipsBarrier { uses_shared, has_barrier_ahead } => {
            let algebra = &*inspection.algebra;
            let has_met = |event: &Event| matches!(event, Event::Meeting(meeting) if matches!(meeting.party, Party::Block) && algebra.must(meeting.active).contains(other));
            let since = &inspection.events[earlier.iter().rposition(has_met).unwrap_or(0)..];
            let is_fault =
                uses_shared && may_exchange(algebra, since, [present, absent].map(|side| *algebra.may(side)));
            // In a loop, a thread that may come to a barrier again has not returned, as with `continue`.
            let is_here = |event: &&Event| matches!(event, Event::Meeting(meeting) if meeting.place == place);
            let recurs = || is_any_turn || inspection.events.iter().filter(is_here).nth(1).is_some();
            let is_fault = is_fault || (uses_shared && has_barrier_ahead && recurs());
            inspection.algebra.spend(since.len());
            is_fault
        }
        // Each role of a kernel may have a barrier instruction of its own, but then all pass as many.
        AbsenceKind::WaitsAtLaterBarrier => later.iter().any(|event| {
            let Event::Meeting(meeting) = event else { return false };
            let threads = inspection.algebra.may(meeting.active);
            matches!(meeting.party, Party::Block)
                && meeting.is_certain
                && threads.contains(thread)
                && !threads.contains(other)
        }),
        AbsenceKind::SplitsWarp | AbsenceKind::NeverCompletes => false,
        AbsenceKind::SkipsWarpSync { is_shuffle } => is_shuffle,
        AbsenceKind::MaskWaitsElsewhere | AbsenceKind::NotInOwnMask => true,
    };
    let other_thread = Some(other).filter(|&other| other != thread);
    let fault = Fault { place, thread, related: elsewhere, other_thread, problem: Problem::Absence(kind) };
    inspection.suspect(Suspicion { fault, evidence, may_be_harmless: !is_fault }, Reason::MayBeAbsent, sources);
}
