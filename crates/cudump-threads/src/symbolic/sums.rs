//! Addition and multiplication, which keep a value as a sum of symbols with known factors.

use super::algebra::Algebra;
use super::facts::Facts;
use super::node::{Node, Value};
use super::numbers::Numbers;
use super::range::Range;
use crate::meaning::Primitive;

/// Beyond this a sum is data that is being added up, and no address.
const MAX_TERMS: usize = 14;
const MINUS_ONE: Numbers = Numbers::same(u32::MAX);

/// A value, taken apart.
#[derive(Debug, Clone)]
pub struct Sum {
    pub known: Numbers,
    /// Symbols in ascending order, each with a factor that is not 0.
    pub terms: Vec<(Value, Numbers)>,
}

impl Algebra {
    pub fn parts(&self, value: Value) -> Sum {
        match self.node(value) {
            Node::Known(known) => Sum { known: *known, terms: Vec::new() },
            Node::Sum(known, terms) => Sum { known: *known, terms: terms.to_vec() },
            _ => Sum { known: Numbers::ZERO, terms: vec![(value, Numbers::ONE)] },
        }
    }

    /// The terms may be in any order, and have a symbol twice.
    pub fn total(&mut self, Sum { known, mut terms }: Sum) -> Value {
        terms.sort_by_key(|term| term.0);
        terms.dedup_by(|later, first| {
            let is_same = later.0 == first.0;
            if is_same {
                first.1 = self.numbers.add(first.1, later.1);
            }
            is_same
        });
        terms.retain(|term| term.1 != Numbers::ZERO);
        if terms.len() > MAX_TERMS {
            let (inputs, others) = terms.iter().partition::<Vec<_>, _>(|term| self.as_input(term.0).is_some());
            let (mut kept, lumped) = if inputs.len() < MAX_TERMS / 2 { (inputs, others) } else { (Vec::new(), terms) };
            let lump = self.sum_node(Numbers::ZERO, lumped);
            let facts = Facts { has_choice: false, ..self.facts(lump) };
            kept.push((
                self.intern(Node::Apply(Primitive::Add, [lump, Value::ZERO, Value::ZERO]), |_, _| facts),
                Numbers::ONE,
            ));
            return self.total(Sum { known, terms: kept });
        }
        match terms[..] {
            [] => self.known(known),
            [(symbol, Numbers::ONE)] if known == Numbers::ZERO => symbol,
            _ => self.sum_node(known, terms),
        }
    }

    fn sum_node(&mut self, known: Numbers, terms: Vec<(Value, Numbers)>) -> Value {
        self.spend(terms.len());
        self.intern(Node::Sum(known, terms.into()), |algebra, node| match node {
            Node::Sum(_, terms) => algebra.facts_of_sum(known, terms),
            _ => unreachable!("it is the node that was given"),
        })
    }

    fn facts_of_sum(&self, known: Numbers, terms: &[(Value, Numbers)]) -> Facts {
        terms.iter().fold(self.facts_of_numbers(known), |sum, &term| {
            let term = self.facts_of_term(term);
            let carried_into = u32::MAX.unbounded_shl((sum.bits & term.bits).trailing_zeros());
            let facts = Facts::any(sum.spread.max(term.spread), sum.sources | term.sources);
            let facts = Facts { has_choice: sum.has_choice || term.has_choice, ..facts };
            facts.within(sum.range.plus(term.range), sum.bits | term.bits | carried_into)
        })
    }

    pub fn facts_of_term(&self, (symbol, factor): (Value, Numbers)) -> Facts {
        let facts = self.facts(symbol);
        let bits = match factor.as_same() {
            Some(factor) if factor.is_power_of_two() => facts.bits << factor.trailing_zeros(),
            Some(factor) if facts.bits == 1 => factor,
            _ => u32::MAX.unbounded_shl(facts.zeros() + self.numbers.zeros(factor)),
        };
        let spread = facts.spread.max(self.numbers.spread(factor));
        let has_choice = facts.has_choice || factor.as_same().is_none();
        Facts { spread, has_choice, ..facts }.within(facts.range.times(self.numbers.range(factor)), bits)
    }

    /// The range of the sum as an integer, with its numbers taken as signed. It is `ANY` if that may overflow.
    pub fn range_of_sum(&self, sum: &Sum) -> Range {
        let term = |&(symbol, factor): &(Value, Numbers)| self.facts(symbol).range.times(self.numbers.range(factor));
        sum.terms.iter().map(term).fold(self.numbers.range(sum.known), Range::plus)
    }

    pub fn range_in_thread(&self, sum: &Sum, thread: usize) -> Range {
        let number = |numbers| Range::of(self.numbers.get(numbers, thread));
        let term = |&(symbol, factor): &(Value, Numbers)| self.facts(symbol).range.times(number(factor));
        sum.terms.iter().map(term).fold(number(sum.known), Range::plus)
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        if a == Value::ZERO || b == Value::ZERO {
            return a.max(b);
        }
        self.add_multiple(a, b, Numbers::ONE)
    }

    pub fn add_number(&mut self, value: Value, word: u32) -> Value {
        if word == 0 {
            return value;
        }
        let sum = self.parts(value);
        self.total(Sum { known: sum.known.plus(word), ..sum })
    }

    pub fn subtract(&mut self, a: Value, b: Value) -> Value {
        self.add_multiple(a, b, MINUS_ONE)
    }

    pub fn scale(&mut self, value: Value, factor: Numbers) -> Value {
        if factor == Numbers::ONE { value } else { self.add_multiple(Value::ZERO, value, factor) }
    }

    /// `a + factor * b`.
    pub fn add_multiple(&mut self, a: Value, b: Value, factor: Numbers) -> Value {
        let (mut sum, other) = (self.parts(a), self.parts(b));
        let known = self.numbers.multiply(other.known, factor);
        sum.known = self.numbers.add(sum.known, known);
        sum.terms.extend(other.terms.iter().map(|&(symbol, own)| (symbol, self.numbers.multiply(own, factor))));
        self.total(sum)
    }

    /// `None` if it would have too many terms.
    pub(super) fn multiply_out(&mut self, a: Value, b: Value) -> Option<Value> {
        let (left, right) = (self.parts(a), self.parts(b));
        if left.terms.is_empty() || right.terms.is_empty() {
            return Some(if left.terms.is_empty() { self.scale(b, left.known) } else { self.scale(a, right.known) });
        }
        if left.terms.len() * right.terms.len() > MAX_TERMS / 2 {
            return None;
        }
        let mut sum = Sum { known: self.numbers.multiply(left.known, right.known), terms: Vec::new() };
        sum.terms.extend(right.terms.iter().map(|&(symbol, own)| (symbol, self.numbers.multiply(own, left.known))));
        for &(first, factor) in &left.terms {
            sum.terms.push((first, self.numbers.multiply(factor, right.known)));
            for &(second, other_factor) in &right.terms {
                sum.terms.push((self.product_symbol(first, second), self.numbers.multiply(factor, other_factor)));
            }
        }
        Some(self.total(sum))
    }

    pub(super) fn product_symbol(&mut self, a: Value, b: Value) -> Value {
        self.intern(Node::Apply(Primitive::Multiply, [a.min(b), a.max(b), Value::ZERO]), |algebra, _| {
            let (left, right) = (algebra.facts(a), algebra.facts(b));
            let range = if right.range.is_any() { Range::ANY } else { left.range.times(right.range) };
            algebra.facts_of_all(&[a, b]).within(range, u32::MAX.unbounded_shl(left.zeros() + right.zeros()))
        })
    }
}
