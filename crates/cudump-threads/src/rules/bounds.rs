//! The rule `out-of-bounds`. A cubin does not say where one array ends and the next starts, so the bounds are those of
//! the block's shared memory, the thread's stack, a constant bank or a buffer.

use foldhash::HashSet;

use super::outcome::{Fault, Problem, Reason};
use super::report::{Inspection, Suspicion};
use crate::event::{Access, Event};
use crate::launch::ParameterIndex;
use crate::meaning::Primitive;
use crate::place::Space;
use crate::program::AccessKind;
use crate::symbolic::{Algebra, Condition, Input, Node, Numbers, Range, Sources, Sum, ThreadSet, Value};
use crate::walk::STACK_TOP;

/// No GPU has this much for a block. Far higher addresses are those of other blocks of a cluster.
const MAX_SHARED: i64 = 1 << 19;
/// A local address that is further from the stack is not of the stack, as in code without the calling convention.
const STACK_REACH: i64 = 1 << 20;

/// Addresses, with the low word taken as signed but for a buffer.
#[derive(Clone, Copy)]
struct Region {
    start: i64,
    end: i64,
    /// An address that is outside the region but within this is a fault. The others are just not understood.
    reach: (i64, i64),
    buffer: Option<ParameterIndex>,
    /// The high words of the addresses, less that of the buffer.
    high: Numbers,
}

pub fn check(inspection: &mut Inspection<'_>) {
    inspection.doubt_features(|_| true);
    let mut seen = HashSet::default();
    for event in inspection.events {
        let Event::Access(access) = event else { continue };
        if inspection.should_stop() {
            return;
        }
        let sources = inspection.algebra.facts_of_all(&[access.address, access.high]).sources;
        match region(inspection, access) {
            Ok(Some(region))
                if !is_inside(region, inspection.algebra.facts(access.address).range, access.width, 0)
                    || region.high != Numbers::ZERO =>
            {
                if seen.insert((access.place, access.address, access.high, access.active)) {
                    examine(inspection, access, region, sources);
                }
            }
            Ok(_) => {}
            Err(reason) => inspection.doubt(reason, access.place, sources),
        }
    }
}

/// `None` for global memory of no given size.
fn region(inspection: &Inspection<'_>, access: &Access) -> Result<Option<Region>, Reason> {
    let (kernel, algebra) = (inspection.kernel, &*inspection.algebra);
    let plain = |start, end, reach| Ok(Some(Region { start, end, reach, buffer: None, high: Numbers::ZERO }));
    match access.space {
        Space::Generic => Err(Reason::GenericAddress),
        Space::Shared => {
            let (end, dynamic) =
                (kernel.static_shared_end().ok_or(Reason::NotLinked)? as i64, inspection.launch.dynamic_shared);
            let reach = (-MAX_SHARED, if dynamic.is_some() { MAX_SHARED } else { end });
            plain(kernel.shared_start() as i64, end + i64::from(dynamic.unwrap_or(0)), reach)
        }
        Space::Local => {
            let top = i64::from(STACK_TOP);
            plain(inspection.stack_bottom.into(), top, (top - STACK_REACH, top + STACK_REACH))
        }
        Space::Constant(bank) => {
            let section = if bank == 0 { kernel.section } else { access.place.section };
            let size = kernel.banks.size(section, bank.into()).ok_or(Reason::MayBeOutside(access.space))?;
            plain(0, size.min(u32::MAX.into()) as i64, (i64::MIN, i64::MAX))
        }
        Space::Global
            if inspection.launch.buffers.is_empty() || !algebra.facts(access.high).sources.has_any(Sources::BUFFER) =>
        {
            Ok(None)
        }
        Space::Global => {
            let high = algebra.parts(access.high);
            let ([(base, Numbers::ONE)], false) = (&high.terms[..], access.is_partial) else {
                return Err(Reason::MayBeOutside(Space::Global));
            };
            let Some(Input::Buffer(buffer)) = algebra.as_input(*base) else {
                return Err(Reason::MayBeOutside(Space::Global));
            };
            Ok(inspection.launch.buffers.get(&buffer).map(|&size| {
                let end = size.min(i64::MAX as u64) as i64;
                Region { start: 0, end, reach: (i64::MIN, i64::MAX), buffer: Some(buffer), high: high.known }
            }))
        }
    }
}

/// The least and the greatest address.
fn extent(region: Region, range: Range, high: u32) -> (i64, i64) {
    let (range, above) = (range.seen(region.buffer.is_none()), i64::from(high.cast_signed()) << 32);
    (above + range.low, above + range.high)
}

fn is_inside(region: Region, range: Range, width: u32, high: u32) -> bool {
    let (low, high) = extent(region, range, high);
    low >= region.start && high <= region.end - i64::from(width)
}

fn examine(inspection: &mut Inspection<'_>, access: &Access, region: Region, sources: Sources) {
    let whole = vec![(0, access.width, access.active)];
    let used =
        if access.space == Space::Shared { inspection.usage.parts(inspection.algebra, access) } else { whole.clone() };
    // The compiler widens loads, so only those words count that some thread uses, if any does.
    let may_be_harmless = used.is_empty();
    let (sum, limits) = (inspection.algebra.parts(access.address), limits_of(inspection.algebra, access));
    for (offset, width, _) in if may_be_harmless { whole } else { used } {
        let threads = access.active;
        let algebra = &mut *inspection.algebra;
        algebra.spend(algebra.may(threads).len() * (1 + limits.len()) / 4);
        let (algebra, offset) = (&*algebra, Range::of(offset));
        let range = |thread| algebra.range_in_thread(&sum, thread).plus(offset);
        let high = |thread| algebra.numbers.get(region.high, thread);
        let open = algebra.may(threads).iter().filter(|&thread| {
            let narrowed = limits.iter().map(|limit| limit.range_in(algebra, thread).plus(offset));
            ![range(thread)].into_iter().chain(narrowed).any(|range| is_inside(region, range, width, high(thread)))
        });
        let open: ThreadSet = open.collect();
        let address = |thread| range(thread).single().map(|_| extent(region, range(thread), high(thread)).0);
        let is_fault =
            |address: i64| address >= region.reach.0 && address.saturating_add(width.into()) <= region.reach.1;
        let mut outside: ThreadSet = open.iter().filter(|&thread| address(thread).is_some_and(is_fault)).collect();
        // The driver's part of shared memory serves cooperative groups.
        let is_reserved = |thread| address(thread).is_some_and(|address| (0..region.start).contains(&address));
        if access.space == Space::Shared && algebra.may(threads).iter().all(is_reserved) {
            outside = ThreadSet::default();
        }
        let Some(first) = open.first() else { continue };
        let is_dynamic = access.space == Space::Shared && inspection.launch.dynamic_shared.is_none();
        let reason = if is_dynamic && address(first).is_some() {
            Reason::DynamicSharedSize
        } else {
            Reason::MayBeOutside(access.space)
        };
        let addresses: Vec<_> = outside.iter().filter_map(|thread| Some((thread, address(thread)?))).collect();
        let sources =
            sources | algebra.about(threads).sources | if is_dynamic { Sources::DYNAMIC_SHARED } else { Sources::NONE };
        let picked = inspection.pick(outside, threads, access.is_any_turn);
        let Some(((thread, evidence), address)) =
            picked.and_then(|picked| Some((picked, addresses.iter().find(|own| own.0 == picked.0)?.1)))
        else {
            inspection.doubt(reason, access.place, sources);
            continue;
        };
        let (kind, space, size) = (access.kind, access.space, (region.end - region.start) as u64);
        let problem =
            Problem::OutOfBounds { kind, space, offset: address - region.start, width, size, buffer: region.buffer };
        let fault = Fault { place: access.place, thread, related: None, other_thread: None, problem };
        let may_be_harmless = may_be_harmless && kind == AccessKind::Load;
        inspection.suspect(Suspicion { fault, evidence, may_be_harmless }, reason, sources);
    }
}

/// An address as `factor * index + rest`, where the path to the access has compared the index.
struct Limit {
    index: Sum,
    factor: Range,
    rest: Sum,
    comparisons: Vec<Comparison>,
}

struct Comparison {
    /// Those for which it is sure to have this outcome.
    threads: ThreadSet,
    bound: Sum,
    is_signed: bool,
    is_upper: bool,
    is_strict: bool,
}

impl Limit {
    fn range_in(&self, algebra: &Algebra, thread: usize) -> Range {
        let mut range = algebra.range_in_thread(&self.index, thread);
        for comparison in self.comparisons.iter().filter(|comparison| comparison.threads.contains(thread)) {
            let bound = algebra.range_in_thread(&comparison.bound, thread).seen(comparison.is_signed);
            let (own, margin) = (range.seen(comparison.is_signed), i64::from(comparison.is_strict));
            range = match comparison.is_upper {
                true => Range::new(own.low, own.high.min(bound.high - margin).max(own.low)),
                false => Range::new(own.low.max(bound.low + margin).min(own.high), own.high),
            };
        }
        range.times(self.factor).plus(algebra.range_in_thread(&self.rest, thread))
    }
}

fn limits_of(algebra: &mut Algebra, access: &Access) -> Vec<Limit> {
    let (address, mut limits) = (algebra.parts(access.address), Vec::<(Value, Limit)>::new());
    let tests = if address.terms.is_empty() { Vec::new() } else { algebra.tests_of(access.active) };
    for test in tests {
        let Node::Apply(primitive @ (Primitive::Less | Primitive::SignedLess), [a, b, _]) = *algebra.node(test) else {
            continue;
        };
        for (index, bound, is_left) in [(a, b, true), (b, a, false)] {
            let Some(factor) = multiple(&address, &algebra.parts(index)) else { continue };
            if limits.iter().all(|limit| limit.0 != index) {
                let rest = algebra.add_multiple(access.address, index, Numbers::same(factor.wrapping_neg()));
                let (sum, rest) = (algebra.parts(index), algebra.parts(rest));
                limits.push((index, Limit { index: sum, factor: Range::of(factor), rest, comparisons: Vec::new() }));
            }
            let holds = algebra.test(test);
            let otherwise: [Condition; 2] = [algebra.and_not(access.active, holds), algebra.and(access.active, holds)];
            let comparisons = [true, false].into_iter().zip(otherwise).map(|(outcome, otherwise)| Comparison {
                threads: *algebra.may(access.active) - *algebra.may(otherwise),
                bound: algebra.parts(bound),
                is_signed: primitive == Primitive::SignedLess,
                is_upper: outcome == is_left,
                is_strict: outcome,
            });
            if let Some(limit) = limits.iter_mut().find(|limit| limit.0 == index) {
                limit.1.comparisons.extend(comparisons);
            }
        }
    }
    limits.into_iter().map(|limit| limit.1).collect()
}

/// How many times the address has the first symbol of the index.
fn multiple(address: &Sum, index: &Sum) -> Option<u32> {
    let &(symbol, own) = index.terms.first()?;
    let (whole, own) =
        (address.terms.iter().find(|term| term.0 == symbol)?.1.as_same()?.cast_signed(), own.as_same()?.cast_signed());
    (whole.checked_rem(own)? == 0).then(|| (whole / own).cast_unsigned())
}
