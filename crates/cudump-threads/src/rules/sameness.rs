//! Whether two threads store the same value, in which case it does not matter which comes last.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::forms::{Forms, Held, resolve};
use crate::launch::WARP_SIZE;
use crate::meaning::Primitive;
use crate::place::Space;
use crate::symbolic::{Algebra, Node, Origin, Sources, Spread, Value};

const MAX_DEPTH: u32 = 200;
const MAX_VISITS: usize = 2000;

/// Of a function of several values, the greatest of theirs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sameness {
    Same,
    Unknown,
    /// They come from different numbers or different memory.
    Different,
    /// They may well be the same though their inputs differ, as after a butterfly of shuffles.
    Mixed,
}

pub fn sameness(algebra: &mut Algebra, forms: &mut Forms, a: Held, b: Held) -> Sameness {
    let mut comparison = Comparison { algebra, known: HashMap::default() };
    let sameness = comparison.compare(a, b, MAX_DEPTH);
    let work = comparison.known.len();
    algebra.spend(work);
    match sameness {
        Sameness::Mixed if forms.are_equal(algebra, a, b) => Sameness::Same,
        Sameness::Different if has_swapped_loads(algebra, a, b) => Sameness::Unknown,
        _ => sameness,
    }
}

/// Whether both come from the same places in memory, in another order, as the two halves of a symmetric matrix do.
fn has_swapped_loads(algebra: &mut Algebra, a: Held, b: Held) -> bool {
    let [first, second] = [a, b].map(|(value, thread)| {
        let (mut seen, mut pending, mut places) = (HashSet::default(), vec![value], Vec::new());
        while let Some(value) = pending.pop().filter(|_| seen.len() < MAX_VISITS) {
            match (algebra.node(value), algebra.as_opaque(value)) {
                _ if !seen.insert(value) => {}
                (Node::Sum(_, terms), _) => pending.extend(terms.iter().map(|term| term.0)),
                (Node::Apply(_, operands), _) => pending.extend(operands),
                (&Node::Select(_, yes, no), _) => pending.extend([yes, no]),
                (_, Some(load)) if matches!(load.origin, Origin::Loaded(_)) => {
                    let (address, table) = (algebra.parts(load.inputs[0]), &algebra.numbers);
                    let terms = address.terms.iter().map(|&(symbol, factor)| (symbol, table.get(factor, thread)));
                    places.push((table.get(address.known, thread), Vec::from_iter(terms)));
                }
                (_, Some(opaque)) => pending.extend(&opaque.inputs),
                _ => {}
            }
        }
        algebra.spend(seen.len());
        places
    });
    first != second && BTreeSet::from_iter(first) == BTreeSet::from_iter(second)
}

struct Comparison<'a> {
    algebra: &'a Algebra,
    known: HashMap<(Held, Held), Sameness>,
}

impl Comparison<'_> {
    fn compare(&mut self, a: Held, b: Held, depth: u32) -> Sameness {
        let (a, b) = (resolve(self.algebra, a), resolve(self.algebra, b));
        let agreement = match a.1 == b.1 {
            true => Spread::Thread,
            false if a.1 / WARP_SIZE == b.1 / WARP_SIZE => Spread::Warp,
            false => Spread::Block,
        };
        if a.0 == b.0 && self.algebra.facts(a.0).spread <= agreement {
            return Sameness::Same;
        }
        if depth == 0 || self.known.len() > MAX_VISITS {
            return Sameness::Unknown;
        }
        // What a loop carries is the same if it starts the same and a turn keeps it so.
        if let Some(&known) = self.known.get(&(a, b)) {
            return known;
        }
        self.known.insert((a, b), Sameness::Same);
        let is_symbol = |value| !matches!(self.algebra.node(value), Node::Known(_) | Node::Sum(..));
        let sameness =
            if is_symbol(a.0) && is_symbol(b.0) { self.symbols(a, b, depth - 1) } else { self.sums(a, b, depth - 1) };
        self.known.insert((a, b), sameness);
        sameness
    }

    fn sums(&mut self, a: Held, b: Held, depth: u32) -> Sameness {
        let [(first, left), (second, right)] = [a, b].map(|(value, thread)| {
            let (sum, table) = (self.algebra.parts(value), &self.algebra.numbers);
            let terms = sum.terms.iter().map(|&(symbol, factor)| (symbol, table.get(factor, thread)));
            (table.get(sum.known, thread), Vec::from_iter(terms.filter(|term| term.1 != 0)))
        });
        let is_data = |terms: &[(Value, u32)]| terms.iter().any(|term| self.is_plain_data(term.0));
        if !left.iter().map(|term| term.1).eq(right.iter().map(|term| term.1)) {
            let has_number = left.is_empty() || right.is_empty();
            return if has_number && (is_data(&left) || is_data(&right)) {
                Sameness::Different
            } else {
                Sameness::Unknown
            };
        }
        let pairs = left.iter().zip(&right).map(|(left, right)| self.compare((left.0, a.1), (right.0, b.1), depth));
        match pairs.max().unwrap_or(Sameness::Same) {
            Sameness::Same if first != second => Sameness::Different,
            sameness => sameness,
        }
    }

    fn is_plain_data(&self, symbol: Value) -> bool {
        self.algebra
            .as_opaque(symbol)
            .is_some_and(|symbol| matches!(symbol.origin, Origin::Loaded(Space::Global) | Origin::Computed { .. }))
    }

    fn all(&mut self, [left, right]: [&[Value]; 2], threads: [usize; 2], depth: u32) -> Sameness {
        let pairs =
            left.iter().zip(right).map(|(&left, &right)| self.compare((left, threads[0]), (right, threads[1]), depth));
        pairs.max().unwrap_or(Sameness::Same)
    }

    fn symbols(&mut self, a: Held, b: Held, depth: u32) -> Sameness {
        let (algebra, threads) = (self.algebra, [a.1, b.1]);
        // A rounding or a mask can make equal what differs.
        let blurred = |sameness| if sameness == Sameness::Different { Sameness::Mixed } else { sameness };
        match (algebra.node(a.0), algebra.node(b.0), algebra.as_opaque(a.0).zip(algebra.as_opaque(b.0))) {
            (Node::Apply(primitive, left), Node::Apply(other, right), _) if primitive == other => {
                let sameness = self.all([left, right], threads, depth);
                let keeps_differences =
                    *primitive == Primitive::Multiply || algebra.facts(a.0).sources.has_any(Sources::DATA);
                if keeps_differences { sameness } else { blurred(sameness) }
            }
            (&Node::Select(condition, yes, no), ..) if a.0 == b.0 => {
                let is_agreed = algebra.about(condition).spread == Spread::Block;
                let sameness = self.all([&[yes, no], &[yes, no]], threads, depth);
                if is_agreed { sameness } else { sameness.max(Sameness::Unknown) }
            }
            (_, _, Some((left, right))) if left.origin == right.origin && left.inputs.len() == right.inputs.len() => {
                let (inputs, is_one) = ([&left.inputs[..], &right.inputs[..]], a.0 == b.0);
                let floor = if is_one { Sameness::Same } else { Sameness::Unknown };
                match left.origin {
                    Origin::Loaded(Space::Global | Space::Shared | Space::Constant(_)) => {
                        let address = self.all([&inputs[0][..1], &inputs[1][..1]], threads, depth);
                        let is_steady = algebra.facts(a.0).spread <= algebra.facts_of_all(inputs[0]).spread;
                        address.max(if is_steady { floor } else { Sameness::Unknown })
                    }
                    Origin::Computed { .. } | Origin::Carried => self.all(inputs, threads, depth).max(floor),
                    Origin::Lagging => self.all(inputs, threads, depth).max(Sameness::Unknown),
                    Origin::Shuffled { sources } => {
                        let sources = threads.map(|thread| algebra.numbers.get(sources, thread) as usize);
                        let sameness = self.all(inputs, sources, depth).max(floor);
                        if a.1 / WARP_SIZE == b.1 / WARP_SIZE { blurred(sameness) } else { sameness }
                    }
                    _ => Sameness::Mixed,
                }
            }
            _ => Sameness::Unknown,
        }
    }
}
