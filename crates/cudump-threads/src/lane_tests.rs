//! What tells the lanes of a warp apart in a condition.

use foldhash::HashSet;

use crate::event::{Branch, Event};
use crate::meaning::Primitive;
use crate::place::Place;
use crate::symbolic::{Condition, Decision, Node, Origin, Sources, Spread, Value};
use crate::trace::Trace;
use crate::{Expression, WARP_SIZE};

/// The kinds of test whose outcome may differ from lane to lane. With neither, such as for `i < n`, all lanes that can
/// meet a condition can meet it together.
#[derive(Debug, Clone, Copy)]
pub struct LaneTests {
    /// On what each lane has loaded or computed.
    pub on_data: bool,
    /// Such as `lane == winner`.
    pub on_equality: bool,
}

impl Trace {
    pub fn lane_tests(&self, condition: Condition) -> LaneTests {
        let tests = self.tests_in(condition);
        LaneTests {
            on_data: tests.iter().any(|&test| self.has_own_data(test)),
            on_equality: tests.iter().any(|&test| matches!(self.algebra.node(test), Node::Apply(Primitive::Equal, _))),
        }
    }

    /// Whether the branch itself tests what each lane has loaded or computed.
    pub fn is_decided_by_own_data(&self, branch: &Branch) -> bool {
        let earlier = self.tests_in(branch.active);
        self.tests_in(branch.taken)
            .difference(&earlier)
            .any(|&test| self.has_own_data(test) && self.stems_from_data(test))
    }

    /// Whether it compares floats or comes from a lane's own load, and owes nothing to a result that is only taken to differ
    /// from lane to lane, for want of a model. Integers that are divided by way of floats are no data.
    fn stems_from_data(&self, test: Value) -> bool {
        let (mut seen, mut pending) = (HashSet::default(), vec![test]);
        let mut has_data = self.algebra.as_opaque(test).is_some();
        while let Some(value) = pending.pop() {
            if self.spread(value) != Spread::Thread || !seen.insert(value) {
                continue;
            }
            match (self.algebra.node(value), self.algebra.as_opaque(value)) {
                (Node::Sum(_, terms), _) => pending.extend(terms.iter().map(|term| term.0)),
                (Node::Apply(_, operands), _) => pending.extend(operands),
                (Node::Flag(condition), _) => pending.extend(self.tests_in(*condition)),
                (Node::Select(condition, yes, no), _) => {
                    pending.extend(self.tests_in(*condition).into_iter().chain([*yes, *no]))
                }
                (_, Some(opaque)) => match opaque.origin {
                    Origin::Loaded(_) if self.spread(opaque.inputs[0]) == Spread::Thread => {
                        has_data |= self.is_known_to_differ(opaque.inputs[0]);
                        pending.push(opaque.inputs[0])
                    }
                    Origin::Turn | Origin::Carried | Origin::Lagging | Origin::Computed { .. } => {
                        pending.extend(&opaque.inputs)
                    }
                    _ => return false,
                },
                _ => {}
            }
        }
        has_data
    }

    /// Otherwise, as with an index that is divided by 32, the lanes of a warp may well share the address.
    fn is_known_to_differ(&self, address: Value) -> bool {
        let Expression { known, terms } = self.expression(address);
        let differs = |numbers: &[u32]| numbers.chunks(WARP_SIZE).any(|warp| warp.iter().any(|&one| one != warp[0]));
        differs(&known) || terms.iter().any(|term| differs(&term.factors))
    }

    /// The instructions that some thread came to, and that have no model.
    pub fn unmodelled(&self) -> impl Iterator<Item = Place> {
        self.events
            .iter()
            .filter_map(|event| if let Event::Unmodelled { place, .. } = event { Some(*place) } else { None })
    }

    /// Those that may differ within a warp.
    fn tests_in(&self, condition: Condition) -> HashSet<Value> {
        let (mut tests, mut seen, mut pending) = (HashSet::default(), HashSet::default(), vec![condition]);
        while let Some(condition) = pending.pop() {
            if let Decision::Test { test, no, yes } = self.algebra.decision(condition)
                && seen.insert(condition)
            {
                tests.extend((self.spread(test) == Spread::Thread).then_some(test));
                pending.extend([no, yes]);
            }
        }
        tests
    }

    /// A limit that all lanes have loaded is not their own, even if each compares it with its index.
    fn has_own_data(&self, test: Value) -> bool {
        let operands = if let Node::Apply(_, operands) = self.algebra.node(test) { *operands } else { [test; 3] };
        let mut symbols = operands.into_iter().flat_map(|operand| self.algebra.parts(operand).terms);
        symbols.any(|(symbol, _)| {
            let facts = self.algebra.facts(symbol);
            facts.spread == Spread::Thread && facts.sources.has_any(Sources::DATA)
        })
    }
}
