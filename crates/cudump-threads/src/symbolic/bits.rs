//! Masks and shifts of sums. `256 * blockIdx.x + threadIdx.x` has a known `& 31`, and its `>> 5` is one for each warp.

use super::algebra::Algebra;
use super::node::Value;
use super::numbers::Numbers;
use super::sums::Sum;
use crate::meaning::Primitive;

/// A value as parts that share no bit, so that a mask or a shift can be applied to each.
pub(super) type Pieces = Vec<Value>;

impl Algebra {
    /// `None` if it is one piece.
    pub(super) fn pieces(&mut self, value: Value) -> Option<Pieces> {
        let sum = self.parts(value);
        if sum.terms.is_empty() || (sum.terms.len() == 1 && sum.known == Numbers::ZERO) {
            return None;
        }
        let bits: Vec<u32> = sum.terms.iter().map(|&term| self.facts_of_term(term).bits).collect();
        let join = |all: u32, &own: &u32| (all & own == 0).then_some(all | own);
        if bits.iter().try_fold(self.facts_of_numbers(sum.known).bits, join).is_some() {
            let mut pieces = vec![self.known(sum.known)];
            pieces.extend(sum.terms.iter().map(|&(symbol, factor)| self.scale(symbol, factor)));
            return Some(pieces);
        }
        // Below the lowest bit of any symbol, all is known.
        let below = !u32::MAX.unbounded_shl(bits.iter().map(|bits| bits.trailing_zeros()).min()?);
        if self.facts_of_numbers(sum.known).bits & below != 0 {
            let low = self.numbers.map([sum.known, Numbers::ZERO, Numbers::ZERO], |word, _, _| word & below);
            if low != Numbers::ZERO {
                let low = self.known(low);
                return Some(vec![low, self.subtract(value, low)]);
            }
        }
        // A symbol above all the rest, such as the base of a window.
        let top = (0..bits.len()).max_by_key(|&index| bits[index].trailing_zeros())?;
        let top = self.scale(sum.terms[top].0, sum.terms[top].1);
        let rest = self.subtract(value, top);
        (self.facts(top).bits & self.facts(rest).bits == 0).then(|| vec![top, rest])
    }

    /// Without the terms that lie wholly above a mask. `None` if there are none.
    pub(super) fn below_mask(&mut self, value: Value, mask: u32) -> Option<Value> {
        let mut sum = self.parts(value);
        let count = sum.terms.len();
        sum.terms.retain(|&term| self.facts_of_term(term).zeros() < u32::BITS - mask.leading_zeros());
        (sum.terms.len() < count).then(|| self.total(sum))
    }

    /// A shift to the right of a sum that cannot overflow, and whose factors lose no bit by it.
    pub(super) fn shift_each_term(&mut self, value: Value, distance: u32, is_signed: bool) -> Option<Value> {
        let sum = self.parts(value);
        let range = self.range_of_sum(&sum);
        let is_plain = |numbers| self.numbers.range(numbers) == self.numbers.range(numbers).seen(true);
        if range.is_any()
            || range.seen(is_signed) != range
            || !is_plain(sum.known)
            || !sum.terms.iter().all(|term| self.numbers.zeros(term.1) >= distance && is_plain(term.1))
        {
            return None;
        }
        let mut shift = |numbers| {
            let operands = [numbers, Numbers::same(distance), Numbers::ZERO];
            self.numbers.map(operands, |word, distance, _| Primitive::SignedShift.of(word, distance, 0))
        };
        let terms = sum.terms.iter().map(|&(symbol, factor)| (symbol, shift(factor))).collect();
        let known = shift(sum.known);
        Some(self.total(Sum { known, terms }))
    }
}
