//! Comparisons, which are decided for the threads whose ranges allow it.

use super::algebra::Algebra;
use super::node::{Condition, Node, Value};
use super::numbers::Numbers;
use super::range::Range;
use super::threads::ThreadSet;
use crate::meaning::Primitive;

impl Algebra {
    pub fn compare(&mut self, primitive: Primitive, a: Value, b: Value) -> Condition {
        if let (Some(a), Some(b)) = (self.as_number(a), self.as_number(b)) {
            return Condition(primitive.of(a, b, 0));
        }
        self.spend(1);
        if let Some(&known) = self.memory.compared.get(&(primitive, a, b)) {
            return known;
        }
        let result = self.compare_anew(primitive, a, b);
        self.memory.compared.insert((primitive, a, b), result);
        result
    }

    /// Tests that say the same get one spelling: `n > 0` is `!(n < 1)`, and `a == b` is `a - b == 0`.
    fn compare_anew(&mut self, primitive: Primitive, a: Value, b: Value) -> Condition {
        if let (Some(a), Some(b)) = (self.as_known(a), self.as_known(b)) {
            self.spend(self.thread_count() / 32);
            let pairs = self.numbers.iter(a).zip(self.numbers.iter(b)).enumerate();
            let holding = pairs.filter(|&(_, (a, b))| primitive.of(a, b, 0) != 0).map(|(thread, _)| thread);
            return self.leaf(holding.collect());
        }
        if a == b {
            return Condition(primitive.of(0, 0, 0));
        }
        if let Some((condition, cases)) = self.two_cases([a, b, Value::ZERO]) {
            let [yes, no] = cases.map(|[a, b, _]| self.compare(primitive, a, b));
            return self.choose(condition, yes, no);
        }
        let greatest = if primitive == Primitive::Less { u32::MAX } else { i32::MAX as u32 };
        match (primitive, self.as_number(a), self.as_number(b)) {
            (Primitive::Equal, ..) => {
                let difference = self.subtract(a, b);
                if self.as_known(difference).is_some()
                    || self.two_cases([difference, Value::ZERO, Value::ZERO]).is_some()
                {
                    return self.compare(primitive, difference, Value::ZERO);
                }
                let is_negative = self.parts(difference).terms[0].1.first.cast_signed() < 0;
                let difference = if is_negative { self.subtract(b, a) } else { difference };
                self.test_by_ranges(primitive, difference, Value::ZERO)
            }
            (Primitive::Less, _, Some(1)) => self.compare(Primitive::Equal, a, Value::ZERO),
            (_, Some(bound), _) if bound != greatest => {
                let next = self.number(bound.wrapping_add(1));
                let opposite = self.compare(primitive, b, next);
                self.not(opposite)
            }
            _ => self.test_by_ranges(primitive, a, b),
        }
    }

    fn test_by_ranges(&mut self, primitive: Primitive, a: Value, b: Value) -> Condition {
        if let Some(truth) = decide(primitive, self.facts(a).range, self.facts(b).range) {
            return Condition(truth.into());
        }
        let sums = [a, b].map(|value| self.parts(value));
        let zeros = sums[0].terms.iter().map(|&term| self.facts_of_term(term).zeros()).min().unwrap_or(0);
        let known_bits = if primitive == Primitive::Equal { !u32::MAX.unbounded_shl(zeros) } else { 0 };
        let is_bounded = sums.iter().all(|sum| !self.range_of_sum(sum).is_any());
        let varies = sums.iter().any(|sum| sum.known.as_same().is_none());
        let (mut holding, mut open) = (ThreadSet::default(), *self.may(Condition::ALWAYS));
        if known_bits != 0 && self.facts_of_numbers(sums[0].known).bits & known_bits != 0 {
            let low = self.numbers.map([sums[0].known, Numbers::ZERO, Numbers::ZERO], |word, _, _| word & known_bits);
            open = open.iter().filter(|&thread| self.numbers.get(low, thread) == 0).collect();
        }
        if is_bounded && varies {
            self.spend(self.thread_count() / 4);
            let outcome = |thread| {
                decide(primitive, self.range_in_thread(&sums[0], thread), self.range_in_thread(&sums[1], thread))
            };
            let outcomes: Vec<_> = open.iter().map(|thread| (thread, outcome(thread))).collect();
            let with = |wanted| outcomes.iter().filter(move |outcome| outcome.1 == wanted).map(|outcome| outcome.0);
            (holding, open) = (with(Some(true)).collect(), with(None).collect());
        }
        let operands = [a, b, Value::ZERO];
        let test =
            self.intern(Node::Apply(primitive, operands), |algebra, _| algebra.facts_of_all(&operands).between(0, 1));
        let (no, yes) = (self.leaf(holding), self.leaf(holding | open));
        self.branch(test, no, yes)
    }
}

fn decide(primitive: Primitive, a: Range, b: Range) -> Option<bool> {
    let [a, b] = [a, b].map(|range| range.seen(primitive == Primitive::SignedLess));
    match primitive {
        Primitive::Equal if a.high < b.low || b.high < a.low => Some(false),
        Primitive::Equal => a.single().zip(b.single()).map(|_| true),
        _ if a.high < b.low => Some(true),
        _ => (a.low >= b.high).then_some(false),
    }
}
