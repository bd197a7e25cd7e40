//! The accesses to shared memory that some thread may not yet be ordered after.

use std::rc::Rc;

use crate::event::{Access, Event, LoopSummary, Meeting, Party};
use crate::program::AccessKind;
use crate::symbolic::{Algebra, Condition, Forget, Numbers, Spread, Sum, Value};

/// Groups of copies that are older count as this old.
const MAX_AGE: u32 = 63;
const MAX_PARTIAL_MEETINGS: usize = 8;

/// Some bytes of an access.
#[derive(Clone)]
pub struct Pending<'a> {
    pub access: &'a Access,
    /// The index of the event at which it took effect.
    pub time: usize,
    pub address: Rc<Sum>,
    pub width: u32,
    pub threads: Condition,
    /// For a copy that is under way, how many groups its thread has committed since.
    pub age: Option<u32>,
    /// The threads that no barrier has ordered after it, and those that no meeting of their whole warp has.
    pub unordered: Condition,
    pub unordered_in_warp: Condition,
    /// The meetings of parts of warps since.
    pub partial_meetings: Vec<(Condition, Option<Numbers>)>,
    /// Where some barrier, or some meeting of lanes, may have come after it.
    pub after_barrier: Condition,
    pub after_warp_meeting: Condition,
    /// The arrivals at named barriers that came after it.
    pub arrivals: Vec<usize>,
    /// If it is from an earlier turn of a loop, the first value that may have changed since.
    pub changed_from: Option<Value>,
    /// Whether it also stands for earlier stores, of other values.
    pub has_other_values: bool,
    /// Whether it is a load whose value these threads do not use.
    pub is_unused: bool,
}

#[derive(Clone, Default)]
pub struct PendingSet<'a> {
    pub loads: Vec<Pending<'a>>,
    pub writes: Vec<Pending<'a>>,
}

impl<'a> Pending<'a> {
    pub fn new(access: &'a Access, time: usize, address: Sum, width: u32, threads: Condition) -> Self {
        Self {
            access,
            time,
            address: Rc::new(address),
            width,
            threads,
            age: (access.kind == AccessKind::AsyncStore).then_some(0),
            unordered: Condition::ALWAYS,
            unordered_in_warp: Condition::ALWAYS,
            partial_meetings: Vec::new(),
            after_barrier: Condition::NEVER,
            after_warp_meeting: Condition::NEVER,
            arrivals: Vec::new(),
            changed_from: None,
            has_other_values: false,
            is_unused: false,
        }
    }

    /// Whether all that races with the earlier one also races with this.
    fn covers(&self, earlier: &Self) -> bool {
        let traits = |own: &Self| {
            (own.access.address, own.address.known, own.width, own.threads, own.access.kind, own.age, own.is_unused)
        };
        traits(self) == traits(earlier)
            && self.access.is_any_turn == earlier.access.is_any_turn
            && earlier.changed_from.is_none()
    }

    /// As the next turn of a loop sees it, whose tests have other outcomes.
    pub fn in_next_turn(&self, algebra: &mut Algebra, summary: &LoopSummary) -> Self {
        let (own, goes_on) =
            (algebra.anywhere_in(Spread::Block, self.threads), algebra.anywhere_in(Spread::Block, summary.continuing));
        let context = if summary.spread == Spread::Block { algebra.and(own, goes_on) } else { own };
        let mut forget = |condition| {
            let condition = algebra.and(condition, context);
            algebra.possibly(condition, Forget::From(summary.first_value))
        };
        let mut next = Self {
            threads: forget(self.threads),
            unordered: forget(self.unordered),
            unordered_in_warp: forget(self.unordered_in_warp),
            after_barrier: forget(self.after_barrier),
            after_warp_meeting: forget(self.after_warp_meeting),
            changed_from: Some(self.changed_from.map_or(summary.first_value, |first| first.min(summary.first_value))),
            ..self.clone()
        };
        next.partial_meetings
            .retain(|meeting| algebra.possibly(meeting.0, Forget::From(summary.first_value)) == meeting.0);
        next
    }
}

impl<'a> PendingSet<'a> {
    pub fn is_empty(&self) -> bool {
        self.loads.is_empty() && self.writes.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Pending<'a>> {
        self.writes.iter().chain(&self.loads)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Pending<'a>> {
        self.writes.iter_mut().chain(&mut self.loads)
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&Pending<'a>) -> bool) {
        self.loads.retain(&mut keeps);
        self.writes.retain(&mut keeps);
    }

    pub fn push(&mut self, pending: Pending<'a>) {
        if pending.access.kind == AccessKind::Load { &mut self.loads } else { &mut self.writes }.push(pending);
    }

    /// In place of an earlier one that it covers.
    pub fn add(&mut self, algebra: &mut Algebra, mut pending: Pending<'a>) {
        let list = if pending.access.kind == AccessKind::Load { &mut self.loads } else { &mut self.writes };
        algebra.spend(list.len() / 16);
        match list.iter_mut().find(|earlier| pending.covers(earlier)) {
            Some(earlier) => {
                pending.has_other_values = earlier.has_other_values || earlier.access.stored != pending.access.stored;
                *earlier = pending;
            }
            None => list.push(pending),
        }
    }

    /// What an event that is no access does to the order.
    pub fn follow(&mut self, algebra: &mut Algebra, time: usize, event: &Event) {
        match *event {
            Event::Meeting(ref meeting) if meeting.is_certain => self.meet(algebra, meeting),
            Event::Arrival(active) => self.arrive(algebra, time, active),
            Event::Exit(gone) | Event::Trap { active: gone, .. } => {
                self.iter_mut().for_each(|pending| pending.unordered = algebra.and_not(pending.unordered, gone));
            }
            Event::CommitCopies(active) => {
                self.change_copies(algebra, active, 0, |copy| copy.age = copy.age.map(|age| MAX_AGE.min(age + 1)))
            }
            Event::AwaitCopies { allowed, active } => {
                self.change_copies(algebra, active, allowed.saturating_add(1), |copy| {
                    (copy.age, copy.time) = (None, time)
                });
            }
            _ => return,
        }
        algebra.spend(1 + (self.loads.len() + self.writes.len()) / 4);
    }

    fn meet(&mut self, algebra: &mut Algebra, meeting: &Meeting) {
        let scope = if matches!(meeting.party, Party::Block | Party::Named(_)) { Spread::Block } else { Spread::Warp };
        let anywhere = algebra.anywhere_in(scope, meeting.active);
        for pending in self.iter_mut().filter(|pending| pending.age.is_none()) {
            match &meeting.party {
                Party::Block => pending.unordered = algebra.and_not(pending.unordered, anywhere),
                Party::Named(arrivals) if arrivals.iter().any(|arrival| pending.arrivals.contains(arrival)) => {
                    pending.unordered = algebra.and_not(pending.unordered, meeting.active);
                    pending.after_barrier = algebra.or(pending.after_barrier, meeting.active);
                    pending.arrivals.retain(|arrival| !arrivals.contains(arrival));
                }
                Party::Named(_) => {}
                Party::Warp => pending.unordered_in_warp = algebra.and_not(pending.unordered_in_warp, anywhere),
                &Party::Lanes(masks) => {
                    let meetings = &mut pending.partial_meetings;
                    if meetings.len() < MAX_PARTIAL_MEETINGS && !meetings.contains(&(meeting.active, masks)) {
                        meetings.push((meeting.active, masks));
                    }
                }
            }
            match meeting.party {
                Party::Block => pending.after_barrier = algebra.or(pending.after_barrier, anywhere),
                Party::Warp => pending.after_warp_meeting = algebra.or(pending.after_warp_meeting, anywhere),
                Party::Lanes(_) if pending.partial_meetings.len() > 1 || !algebra.is_leaf(meeting.active) => {
                    pending.after_warp_meeting = algebra.or(pending.after_warp_meeting, meeting.active);
                }
                _ => {}
            }
        }
        if scope == Spread::Block {
            self.retain(|pending| algebra.coexist_in(Spread::Block, pending.threads, pending.unordered));
        }
    }

    /// An arrival hands on the accesses of its warps, and those that they are already ordered after.
    fn arrive(&mut self, algebra: &mut Algebra, time: usize, active: Condition) {
        let (warps, mut rest) = (algebra.leaf(algebra.may(active).whole_warps()), Vec::new());
        for pending in self.iter_mut().filter(|pending| pending.age.is_none()) {
            let context = algebra.anywhere_in(Spread::Block, pending.threads);
            let here = algebra.and(active, context);
            let unordered = algebra.and(here, pending.unordered);
            if algebra.about(unordered).may == algebra.about(here).may {
                let (own, others) = (algebra.and(pending.threads, warps), algebra.and_not(pending.threads, warps));
                if own == Condition::NEVER {
                    continue;
                }
                rest.extend((others != Condition::NEVER).then(|| Pending { threads: others, ..pending.clone() }));
                pending.threads = own;
            }
            pending.arrivals.push(time);
        }
        rest.into_iter().for_each(|pending| self.push(pending));
    }

    /// For the active threads, changes the copies of at least this age.
    fn change_copies(
        &mut self,
        algebra: &mut Algebra,
        active: Condition,
        least: u32,
        change: impl Fn(&mut Pending<'_>),
    ) {
        let mut rest = Vec::new();
        for copy in self.writes.iter_mut().filter(|copy| copy.age.is_some_and(|age| age >= least)) {
            let (own, others) = (algebra.and(copy.threads, active), algebra.and_not(copy.threads, active));
            if own != Condition::NEVER {
                rest.extend((others != Condition::NEVER).then(|| Pending { threads: others, ..copy.clone() }));
                copy.threads = own;
                change(copy);
            }
        }
        self.writes.extend(rest);
    }
}
