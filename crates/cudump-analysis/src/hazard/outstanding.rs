//! A result that may not have arrived, or a source that may not have been read, and the waits that would end that.

use super::classes::{Queue, TimingClass};
use super::paths::Calls;
use super::step::{BARRIERS, Condition, CountedWait, GROUP_BARRIER, Step, Touch};

/// A scoreboard counts no further.
const MOST_HOLDERS: u8 = 64;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Outstanding {
    pub producer: usize,
    pub touch: Touch,
    pub hash: u64,
    pub queue: Queue,
    /// That of the producer's results. What keeps order with them keeps order with its sources too.
    pub result_queue: Option<Queue>,
    /// For each barrier, how many instructions hold it that cannot be done before this is: its own, and those behind
    /// it in its queue.
    pub holders: [u8; GROUP_BARRIER as usize + 1],
    /// That of the producer, until its predicate changes.
    pub guard: Option<Condition>,
    /// Those since the producer.
    pub calls: Calls,
    /// Whether an open instruction has issued since, or is the producer.
    pub has_met_open: bool,
}

impl Outstanding {
    #[inline]
    pub fn is_result(&self) -> bool {
        self.touch.port.writes()
    }

    /// The barriers of a control code whose wait ends it.
    #[inline]
    pub fn barriers(&self) -> u8 {
        (0..BARRIERS)
            .filter(|&barrier| self.holders[usize::from(barrier)] > 0)
            .fold(0, |mask, barrier| mask | 1 << barrier)
    }

    /// Of those, the one that is free soonest.
    pub fn best_barrier(&self, producer: &Step) -> Option<u8> {
        let own = [producer.schedule.read_barrier.filter(|_| !self.is_result()), producer.schedule.write_barrier];
        own.into_iter()
            .flatten()
            .chain(0..BARRIERS)
            .find(|&barrier| barrier < BARRIERS && self.barriers() >> barrier & 1 != 0)
    }

    #[inline]
    pub fn is_ended_by(&self, waits: u8, counted: Option<CountedWait>) -> bool {
        self.barriers() & waits != 0
            || counted
                .is_some_and(|wait| wait.limit.is_some_and(|limit| self.holders[usize::from(wait.barrier)] > limit))
    }

    /// Whether a later instruction of this class passes the same stage after it.
    #[inline]
    pub fn is_ahead_of(&self, later: &TimingClass) -> bool {
        self.result_queue.is_some_and(|queue| queue.keeps_order_with(later.results))
            || (!self.is_result() && self.queue.keeps_order_with(later.sources))
    }

    /// Notes the barriers of its producer, or of an instruction that it is ahead of. Sources are read before results
    /// are written, so a write barrier covers both.
    #[inline]
    pub fn hold(&mut self, step: &Step, with_read_barrier: bool) {
        let usable = |barrier: Option<u8>| barrier.filter(|&barrier| barrier < BARRIERS);
        let read = usable(step.schedule.read_barrier).filter(|_| with_read_barrier);
        let group = step.closes_group.then_some(GROUP_BARRIER);
        for barrier in [read, usable(step.schedule.write_barrier), group].into_iter().flatten() {
            let holders = &mut self.holders[usize::from(barrier)];
            *holders = (*holders + 1).min(MOST_HOLDERS);
        }
    }

    /// The same for one access on all paths.
    #[inline]
    pub fn key(&self) -> u64 {
        let Touch { first, count, port } = self.touch;
        (self.producer as u64) << 32
            | u64::from(u32::from_be_bytes([port as u8, first.file as u8, first.number, count]))
    }

    /// For the same key: whether every hazard of the other is also one of this.
    #[inline]
    pub fn is_no_safer_than(&self, other: &Self) -> bool {
        self.calls == other.calls
            && self.has_met_open >= other.has_met_open
            && (self.guard.is_none() || self.guard == other.guard)
            && self.holders.iter().zip(&other.holders).all(|(own, others)| own <= others)
    }
}
