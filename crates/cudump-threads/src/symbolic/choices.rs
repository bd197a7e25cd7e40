//! Values that depend on a condition.

use super::algebra::Algebra;
use super::facts::{Facts, Sources, Spread};
use super::node::{Condition, Node, Value};
use super::numbers::Numbers;
use super::sums::Sum;

/// How many predicated writes to one register are looked through.
const MAX_NESTING: u32 = 12;
/// Two values for different threads become one sum if it has no more symbols than this.
const MAX_BLENDED_TERMS: usize = 6;

impl Algebra {
    /// 1 where it holds, and 0 elsewhere.
    pub fn flag(&mut self, condition: Condition) -> Value {
        let about = self.about(condition);
        match condition {
            Condition::NEVER | Condition::ALWAYS => self.number(condition.0),
            _ if about.depth == 0 => {
                let threads = *self.may(condition);
                self.for_each_thread(|thread| threads.contains(thread).into())
            }
            _ => {
                let facts = Facts { has_choice: true, ..Facts::any(about.spread, about.sources).between(0, 1) };
                self.intern(Node::Flag(condition), |_, _| facts)
            }
        }
    }

    pub fn select(&mut self, condition: Condition, yes: Value, no: Value) -> Value {
        if yes == no || condition == Condition::ALWAYS {
            return yes;
        }
        if condition == Condition::NEVER {
            return no;
        }
        let [on, off] = [yes, no].map(|value| self.parts(value));
        let shares_symbol = on.terms.iter().any(|term| off.terms.contains(term));
        let is_data = self.facts_of_all(&[yes, no]).sources.has_any(Sources::DATA | Sources::TRACED);
        if shares_symbol || !is_data {
            let difference = self.subtract(yes, no);
            let is_blend = self.is_leaf(condition) && !is_data && on.terms.len() + off.terms.len() <= MAX_BLENDED_TERMS;
            if is_blend || self.as_known(difference).is_some() {
                let flag = self.flag(condition);
                if let Some(change) = self.multiply_out(difference, flag) {
                    return self.add(no, change);
                }
            }
            // What both have stays outside, so that it is still seen how the threads differ.
            let is_alike = self.facts(difference).spread < self.facts(no).spread;
            let mut common = Sum { known: if is_alike { off.known } else { Numbers::ZERO }, terms: off.terms };
            common.terms.retain(|term| on.terms.contains(term));
            let common = self.total(common);
            let [yes, no] = [yes, no].map(|value| self.subtract(value, common));
            let choice = self.choice(condition, yes, no);
            return self.add(common, choice);
        }
        self.choice(condition, yes, no)
    }

    fn choice(&mut self, condition: Condition, yes: Value, no: Value) -> Value {
        self.intern(Node::Select(condition, yes, no), |algebra, _| {
            let (about, on, off) = (algebra.about(condition), algebra.facts(yes), algebra.facts(no));
            let spread = about.spread.max(on.spread).max(off.spread);
            let facts = Facts { has_choice: true, ..Facts::any(spread, about.sources | on.sources | off.sources) };
            facts.within(on.range.union(off.range), on.bits | off.bits)
        })
    }

    /// If all that is not known of the operands is one flag: its condition, and the operands with it and without.
    pub(super) fn two_cases(&mut self, operands: [Value; 3]) -> Option<(Condition, [[Value; 3]; 2])> {
        let mut symbolic = (0..3).filter(|&index| self.as_known(operands[index]).is_none());
        let index =
            symbolic.next().filter(|&index| self.facts(operands[index]).has_choice && symbolic.next().is_none())?;
        let sum = self.parts(operands[index]);
        let [(symbol, factor)] = sum.terms[..] else { return None };
        let Node::Flag(condition) = *self.node(symbol) else { return None };
        let cases = [self.numbers.add(sum.known, factor), sum.known].map(|numbers| {
            let mut case = operands;
            case[index] = self.known(numbers);
            case
        });
        Some((condition, cases))
    }

    /// A value that is the same where the condition holds, and mostly simpler.
    #[inline]
    pub fn under(&mut self, value: Value, given: Condition) -> Value {
        if given == Condition::ALWAYS { value } else { self.narrow(value, given, MAX_NESTING) }
    }

    fn narrow(&mut self, value: Value, given: Condition, depth: u32) -> Value {
        if !self.facts(value).has_choice || depth == 0 {
            return value;
        }
        self.spend(1);
        if let Some(&known) = self.memory.narrowed.get(&(value, given)) {
            return known;
        }
        let result = match self.node(value).clone() {
            Node::Flag(condition) => match self.simplify(condition, given) {
                simpler if self.is_leaf(simpler) => self.flag(simpler),
                _ => value,
            },
            Node::Select(condition, yes, _) if self.implies(given, condition) => self.narrow(yes, given, depth - 1),
            Node::Select(condition, _, no) if !self.meets(given, condition) => self.narrow(no, given, depth - 1),
            Node::Sum(known, terms) => {
                let start = self.known(known);
                terms.iter().fold(start, |sum, &(symbol, factor)| {
                    let (symbol, factor) = (self.narrow(symbol, given, depth - 1), self.factor_among(factor, given));
                    self.add_multiple(sum, symbol, factor)
                })
            }
            _ => value,
        };
        self.memory.narrowed.insert((value, given), result);
        result
    }

    fn factor_among(&mut self, factor: Numbers, given: Condition) -> Numbers {
        if self.numbers.spread(factor) == Spread::Block || self.about(given).may == Condition::ALWAYS {
            return factor;
        }
        self.spend(self.thread_count() / 64);
        let mut words = self.may(given).iter().map(|thread| self.numbers.get(factor, thread));
        words.next().filter(|&first| words.all(|word| word == first)).map_or(factor, Numbers::same)
    }
}
