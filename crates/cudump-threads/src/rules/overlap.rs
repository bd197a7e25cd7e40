//! Which threads of two accesses may touch the same byte.

use std::rc::Rc;

use foldhash::HashMap;

use crate::launch::WARP_SIZE;
use crate::symbolic::{Algebra, Condition, Numbers, Range, Spread, Sum, Value, gcd};

/// With more pairs than this, no proof is tried.
pub const MAX_PAIRS: usize = 40_000;

/// How far the symbolic parts of two addresses can be apart: a multiple of `step` within `range`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slack {
    range: Range,
    step: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Footprint {
    pub start: Numbers,
    pub width: u32,
    /// A leaf.
    pub threads: Condition,
}

/// Which pairs of threads are asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pairing {
    AcrossWarps,
    WithinWarp,
    SameThread,
}

pub type Pairs = Rc<[(u16, u16)]>;

#[derive(Default)]
pub struct Overlaps(HashMap<(Footprint, Footprint, Slack, Pairing), Pairs>);

impl Slack {
    pub const NONE: Self = Self { range: Range::ZERO, step: 0 };

    /// A symbol cancels if both have it, it is the same for both threads, and it is below `changed_from`. An index is
    /// taken not to wrap around 2³².
    pub fn between(algebra: &Algebra, [a, b]: [&Sum; 2], pairing: Pairing, changed_from: Option<Value>) -> Self {
        let cancels = |term: &(Value, Numbers), other: &Sum| {
            let spread = algebra.facts(term.0).spread.max(algebra.numbers.spread(term.1));
            spread <= pairing.agreement()
                && changed_from.is_none_or(|first| term.0 < first)
                && other.terms.contains(term)
        };
        let mut slack = Self::NONE;
        for (own, other, is_subtracted) in [(a, b, false), (b, a, true)] {
            for &term @ (symbol, factor) in own.terms.iter().filter(|term| !cancels(term, other)) {
                let range = algebra.facts_of_term(term).range;
                slack.range = slack.range.plus(if is_subtracted { range.negated() } else { range });
                let size = factor.as_same().map(|factor| u64::from(factor.cast_signed().unsigned_abs()));
                let size = size.unwrap_or(1 << algebra.numbers.zeros(factor));
                slack.step = gcd(slack.step as u64, size << algebra.facts(symbol).zeros().min(24)) as i64;
            }
        }
        slack
    }

    /// Whether the two may overlap for some pair of threads, going by their ranges alone.
    pub fn allows(self, algebra: &Algebra, a: Footprint, b: Footprint) -> bool {
        let distance = algebra.numbers.range(a.start).plus(algebra.numbers.range(b.start).negated()).plus(self.range);
        let distance = distance.seen(true);
        distance.high > -i64::from(a.width) && distance.low < b.width.into()
    }

    /// `distance` is from the second's known start to the first's.
    fn bridges(self, distance: i64, a: Footprint, b: Footprint) -> bool {
        let (mut low, mut high) = (1 - i64::from(a.width) - distance, i64::from(b.width) - 1 - distance);
        let range = self.range.seen(true);
        (low, high) = (low.max(range.low), high.min(range.high));
        low <= high && (self.step == 0 || high.div_euclid(self.step) * self.step >= low)
    }
}

impl Pairing {
    /// The spread of what two such threads agree on.
    fn agreement(self) -> Spread {
        match self {
            Self::AcrossWarps => Spread::Block,
            Self::WithinWarp => Spread::Warp,
            Self::SameThread => Spread::Thread,
        }
    }

    fn has(self, a: usize, b: usize) -> bool {
        match self {
            Self::AcrossWarps => a / WARP_SIZE != b / WARP_SIZE,
            Self::WithinWarp => a / WARP_SIZE == b / WARP_SIZE && a != b,
            Self::SameThread => a == b,
        }
    }
}

impl Overlaps {
    /// A thread of the first and one of the second. There are at most [`MAX_PAIRS`].
    pub fn pairs(
        &mut self,
        algebra: &mut Algebra,
        mut a: Footprint,
        mut b: Footprint,
        slack: Slack,
        pairing: Pairing,
    ) -> Pairs {
        // Only the distance matters.
        (a.start.first, b.start.first) = (a.start.first.wrapping_sub(b.start.first), 0);
        algebra.spend(1);
        self.0.entry((a, b, slack, pairing)).or_insert_with(|| find(algebra, a, b, slack, pairing).into()).clone()
    }
}

fn find(algebra: &mut Algebra, a: Footprint, b: Footprint, slack: Slack, pairing: Pairing) -> Vec<(u16, u16)> {
    let start = |footprint: Footprint, thread| i64::from(algebra.numbers.get(footprint.start, thread).cast_signed());
    // Sorted by address, or by its remainder if that tells more. A window of the keys then holds all candidates.
    let modulus = Some(slack.step).filter(|&step| step >= 64 || (slack.range.is_any() && step > 0));
    let key = |address: i64| modulus.map_or(address, |step| address.rem_euclid(step));
    let bucket = |thread| if pairing == Pairing::AcrossWarps { 0 } else { thread / WARP_SIZE };
    let mut sorted = Vec::new();
    for thread in algebra.may(b.threads).iter() {
        let (key, step) = (key(start(b, thread)), modulus.unwrap_or(0));
        let is_at_edge = step != 0 && (key < a.width.into() || key + i64::from(b.width) > step);
        let copies = if is_at_edge { &[0, -1, 1][..] } else { &[0] };
        sorted.extend(copies.iter().map(|turns| (bucket(thread), key + turns * step, thread)));
    }
    sorted.sort_unstable();
    let reach = if modulus.is_some() { Range::ZERO } else { slack.range.seen(true) };
    let (mut pairs, mut work) = (Vec::new(), 4 * sorted.len());
    for thread in algebra.may(a.threads).iter() {
        let (own, group) = (start(a, thread), bucket(thread));
        let (low, high) = (key(own) + reach.low - i64::from(b.width), key(own) + reach.high + i64::from(a.width));
        let window = &sorted[sorted.partition_point(|entry| (entry.0, entry.1) <= (group, low))..];
        for &(_, _, other) in window.iter().take_while(|entry| (entry.0, entry.1) < (group, high)) {
            work += 1;
            if pairing.has(thread, other) && slack.bridges(own - start(b, other), a, b) {
                pairs.push((thread as u16, other as u16));
            }
        }
        work += 4;
        if pairs.len() >= MAX_PAIRS {
            break;
        }
    }
    algebra.spend(work / 8 + pairs.len() / 8);
    pairs.truncate(MAX_PAIRS);
    pairs
}
