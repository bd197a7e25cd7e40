//! The rule `uninitialized`. It is proved if every byte that is read with effect has been stored before, and no value
//! that nothing defined can have an effect.

use foldhash::{HashMap, HashSet};

use super::garbage::{MAX_SHARED, Wanted, trace_garbage};
use super::outcome::Reason;
use super::report::Inspection;
use crate::event::{Access, Event};
use crate::place::{Place, Space};
use crate::program::AccessKind;
use crate::symbolic::{Algebra, Condition, Forget, Input, Range, Sources, Spread, Value};

/// Further stores under yet other conditions prove nothing.
const MAX_CONTEXTS: usize = 32;

pub fn check(inspection: &mut Inspection<'_>) {
    inspection.doubt_features(|_| true);
    let (events, mut written) = (inspection.events, Written::default());
    // In a loop that threads leave in different turns, a test of the turn says nothing of the threads that have left.
    let ragged = events.iter().enumerate().filter_map(|(end, event)| match event {
        Event::LoopEnd(summary) if summary.spread > Spread::Block => Some((summary.start..end, summary.first_value)),
        _ => None,
    });
    let ragged: Vec<_> = ragged.collect();
    for (time, event) in events.iter().enumerate() {
        let Event::Access(access) = event else { continue };
        match access.space {
            _ if inspection.report.doubt.is_some() || inspection.should_stop() => break,
            Space::Generic => inspection.doubt(Reason::GenericAddress, access.place, Sources::NONE),
            Space::Shared => {
                let reads =
                    access.kind == AccessKind::Load || (access.kind == AccessKind::Atomic && !access.is_exchange);
                for part in if reads { inspection.usage.parts(inspection.algebra, access) } else { Vec::new() } {
                    if !written.covers(inspection.algebra, access, part) {
                        let sources = inspection.algebra.facts(access.address).sources | written.sources;
                        inspection.doubt(Reason::MayBeUnwritten, access.place, sources);
                    }
                }
                if access.kind != AccessKind::Load {
                    inspection.algebra.spend(ragged.len() / 16);
                    let loops = ragged.iter().filter(|around| around.0.contains(&time));
                    written.add(inspection.algebra, access, loops.map(|around| around.1).min());
                }
            }
            _ => {}
        }
    }
    let undefined = inspection.usage.values().find_map(|value| match inspection.algebra.as_input(value) {
        Some(Input::Undefined(register)) => {
            Some((register, inspection.algebra.about(inspection.usage.of(value)).sources))
        }
        _ => None,
    });
    if let Some((register, sources)) = undefined {
        let place = Place { section: inspection.kernel.section, address: 0 };
        inspection.doubt(Reason::MayBeUndefined(register), place, sources);
    }
    if inspection.report.doubt.is_some() && !inspection.is_any_block {
        trace_garbage(inspection, Wanted::Unwritten);
    }
}

/// What is sure to have been stored.
#[derive(Default)]
struct Written {
    /// The threads that have stored at an address, which may be a symbolic one.
    by_address: HashMap<(Value, u32), Condition>,
    /// Bytes, in the blocks for which a condition holds.
    by_context: Vec<(Condition, Bytes)>,
    proved: HashSet<(Value, (u32, u32, Condition))>,
    /// What the addresses and conditions of the stores depend on.
    sources: Sources,
}

impl Written {
    fn add(&mut self, algebra: &mut Algebra, access: &Access, ragged_from: Option<Value>) {
        self.sources = self.sources | algebra.facts(access.address).sources | algebra.about(access.active).sources;
        let threads = self.by_address.entry((access.address, access.width)).or_insert(Condition::NEVER);
        let joined = algebra.or(*threads, access.active);
        let Some(starts) = algebra.as_known(access.address).filter(|_| joined != *threads) else {
            return *threads = joined;
        };
        *threads = joined;
        for threads in &[joined, access.active][..if joined == access.active { 1 } else { 2 }] {
            let sure = ragged_from.map_or(*threads, |first| algebra.surely(*threads, Forget::From(first)));
            let sure = algebra.surely(sure, Forget::Within(Spread::Block));
            let context = algebra.anywhere_in(Spread::Block, sure);
            let missing = algebra.and_not(context, sure);
            for (context, threads) in
                [(Condition::ALWAYS, *algebra.must(sure)), (context, *algebra.may(sure) - *algebra.may(missing))]
            {
                if self.by_context.len() < MAX_CONTEXTS
                    && !threads.is_empty()
                    && self.by_context.iter().all(|own| own.0 != context)
                {
                    self.by_context.push((context, Bytes::default()));
                }
                let Some((_, bytes)) = self.by_context.iter_mut().find(|own| own.0 == context) else { continue };
                algebra.spend(threads.len() / 8);
                threads.iter().for_each(|thread| {
                    bytes.insert(algebra.numbers.get(starts, thread) as usize, access.width as usize)
                });
            }
        }
    }

    fn covers(
        &mut self,
        algebra: &mut Algebra,
        access: &Access,
        part @ (offset, width, threads): (u32, u32, Condition),
    ) -> bool {
        let own = self.by_address.get(&(access.address, access.width)).copied().unwrap_or(Condition::NEVER);
        let open = algebra.and_not(threads, own);
        if open == Condition::NEVER || self.proved.contains(&(access.address, part)) {
            return true;
        }
        let context = algebra.anywhere_in(Spread::Block, open);
        let mut bytes = Bytes::default();
        for (_, more) in self.by_context.iter().filter(|own| algebra.implies(context, own.0)) {
            bytes.join(more);
        }
        algebra.spend(bytes.0.len() / 16);
        let has = |range: Range| {
            let range = range.plus(Range::of(offset)).unsigned();
            bytes.contains(range.low as usize, (range.high - range.low) as usize + width as usize)
        };
        let is_covered = has(algebra.facts(access.address).range) || {
            let sum = algebra.parts(access.address);
            algebra.spend(algebra.may(open).len() / 4);
            algebra.may(open).iter().all(|thread| has(algebra.range_in_thread(&sum, thread)))
        };
        self.proved.extend(is_covered.then_some((access.address, part)));
        is_covered
    }
}

/// A bit for each byte of shared memory.
#[derive(Default)]
struct Bytes(Vec<u64>);

impl Bytes {
    /// The words that hold the bits, each with its mask.
    fn words(start: usize, length: usize) -> impl Iterator<Item = (usize, u64)> {
        let end = start + length;
        (start / 64..end.div_ceil(64)).map(move |word| {
            let (from, to) = (start.saturating_sub(64 * word), (end - 64 * word).min(64));
            (word, u64::MAX >> (64 - (to - from)) << from)
        })
    }

    fn insert(&mut self, start: usize, length: usize) {
        for (word, mask) in Self::words(start, length).filter(|_| start < MAX_SHARED) {
            self.0.resize(self.0.len().max(word + 1), 0);
            self.0[word] |= mask;
        }
    }

    fn contains(&self, start: usize, length: usize) -> bool {
        Self::words(start, length).all(|(word, mask)| self.0.get(word).is_some_and(|bits| bits & mask == mask))
    }

    fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own |= other);
    }
}
