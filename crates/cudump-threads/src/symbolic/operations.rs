//! The primitives on words. What cannot stay a sum becomes a symbol, with a range.

use super::algebra::Algebra;
use super::facts::Facts;
use super::node::{Node, Value};
use super::numbers::Numbers;
use super::range::Range;
use crate::meaning::Primitive::{self, *};

impl Algebra {
    pub fn binary(&mut self, primitive: Primitive, a: Value, b: Value) -> Value {
        self.apply(primitive, [a, b, Value::ZERO])
    }

    pub fn with_number(&mut self, primitive: Primitive, value: Value, word: u32) -> Value {
        let word = self.number(word);
        self.binary(primitive, value, word)
    }

    /// Not for comparisons.
    pub fn apply(&mut self, primitive: Primitive, mut operands: [Value; 3]) -> Value {
        let known = operands.map(|operand| self.as_known(operand));
        match (primitive, known.map(|numbers| numbers?.as_same())) {
            (_, [Some(a), Some(b), Some(c)]) => return self.number(primitive.of(a, b, c)),
            (Add, _) => return self.add(operands[0], operands[1]),
            (Subtract, _) => return self.subtract(operands[0], operands[1]),
            (ShiftLeft, [_, Some(distance), _]) => {
                return self.scale(operands[0], Numbers::same(1_u32.unbounded_shl(distance)));
            }
            _ => {}
        }
        let commutes = matches!(primitive, And | Or | Xor | Multiply | Min | Max | SignedMin | SignedMax);
        if commutes && (known[0].is_some(), operands[0]) > (known[1].is_some(), operands[1]) {
            operands.swap(0, 1);
        }
        self.spend(1);
        if let Some(&result) = self.memory.applied.get(&(primitive, operands)) {
            return result;
        }
        let result = match operands.map(|operand| self.as_known(operand)) {
            [Some(a), Some(b), Some(c)] if primitive != Multiply => {
                let numbers = self.numbers.map([a, b, c], |a, b, c| primitive.of(a, b, c));
                self.known(numbers)
            }
            _ => self.rewrite(primitive, operands).unwrap_or_else(|| self.symbol(primitive, operands)),
        };
        self.memory.applied.insert((primitive, operands), result);
        result
    }

    fn rewrite(&mut self, primitive: Primitive, operands @ [a, b, c]: [Value; 3]) -> Option<Value> {
        if primitive != Multiply
            && let Some((condition, [yes, no])) = self.two_cases(operands)
        {
            let [yes, no] = [yes, no].map(|operands| self.apply(primitive, operands));
            return Some(self.select(condition, yes, no));
        }
        let (left, right) = (self.facts(a), self.facts(b));
        match (primitive, self.as_known(b).map(|known| (known, known.as_same()))) {
            (Multiply, _) => Some(self.multiply_out(a, b).unwrap_or_else(|| self.product_symbol(a, b))),
            (ShiftLeft, Some((distances, _))) => {
                let factor = self.numbers.map([Numbers::ONE, distances, Numbers::ZERO], |a, b, _| a.unbounded_shl(b));
                Some(self.scale(a, factor))
            }
            (And | Or | Min | Max | SignedMin | SignedMax, _) if a == b => Some(a),
            (Xor, _) if a == b => Some(Value::ZERO),
            (Or | Xor, _) if left.bits & right.bits == 0 => Some(self.add(a, b)),
            (Xor, Some((_, Some(u32::MAX)))) => Some(self.subtract(b, a)),
            (Or | Xor, Some(_)) => {
                let common = self.binary(And, a, b);
                let common = self.as_known(common).map(|_| common)?;
                let sum = self.add(a, b);
                Some(self.add_multiple(sum, common, Numbers::same(if primitive == Or { -1 } else { -2_i32 } as u32)))
            }
            (And, _) if left.bits & right.bits == 0 => Some(Value::ZERO),
            (And, Some((_, Some(mask)))) if left.bits & !mask == 0 => Some(a),
            (And, Some(_)) => match self.below_mask(a, right.bits) {
                Some(rest) => Some(self.binary(And, rest, b)),
                None => self.piece_by_piece(And, a, b),
            },
            (ShiftRight | SignedShift, Some((_, Some(0)))) => Some(a),
            (SignedShift, _) if left.bits >> 31 == 0 => Some(self.binary(ShiftRight, a, b)),
            (ShiftRight | SignedShift, Some((_, Some(distance @ ..32)))) => {
                let shifted = self.shift_each_term(a, distance, primitive == SignedShift);
                shifted.or_else(|| self.piece_by_piece(primitive, a, b))
            }
            (Min | Max | SignedMin | SignedMax, _) => {
                let [x, y] = [left, right].map(|facts| facts.range.seen(matches!(primitive, SignedMin | SignedMax)));
                let [smaller, larger] = if x.high <= y.low { [a, b] } else { (y.high <= x.low).then_some([b, a])? };
                Some(if matches!(primitive, Min | SignedMin) { smaller } else { larger })
            }
            (Join, _) => Some(self.join(a, b)),
            (Permute, Some((_, Some(selector)))) => self.permute(a, selector, c),
            _ => None,
        }
    }

    fn piece_by_piece(&mut self, primitive: Primitive, value: Value, operand: Value) -> Option<Value> {
        Some(self.pieces(value)?.into_iter().fold(Value::ZERO, |sum, piece| {
            let piece = self.binary(primitive, piece, operand);
            self.add(sum, piece)
        }))
    }

    /// As a sum, so that the three multiplications of halves that make a product before Volta add up to it.
    fn join(&mut self, low: Value, high: Value) -> Value {
        let [low, high] = [low, high].map(|word| {
            let upper = self.with_number(ShiftRight, word, 16);
            self.add_multiple(word, upper, Numbers::same(0xffff_0000))
        });
        let (joined, sixteen) = (self.add_multiple(low, high, Numbers::same(1 << 16)), self.number(16));
        self.memory.applied.insert((ShiftRight, [joined, sixteen, Value::ZERO]), high);
        joined
    }

    /// Leaves out an operand that gives no byte, and makes a mask of what keeps its bytes in place.
    fn permute(&mut self, low: Value, selector: u32, high: Value) -> Option<Value> {
        let digits = [0, 1, 2, 3].map(|byte| selector >> (4 * byte) & 15);
        let used = |operand, first| if digits.iter().any(|digit| digit & 4 == first) { operand } else { Value::ZERO };
        if (used(low, 0), used(high, 4)) != (low, high) {
            let selector = self.number(selector);
            return Some(self.apply(Permute, [used(low, 0), selector, used(high, 4)]));
        }
        let (word, first) = if high == Value::ZERO { (low, 0) } else { (low == Value::ZERO).then_some((high, 4))? };
        let stays = |byte: u32| digits[byte as usize] == first + byte;
        (0..4).all(|byte| stays(byte) || digits[byte as usize] & 4 != first).then(|| {
            self.with_number(And, word, (0..4).filter(|&byte| stays(byte)).map(|byte| 0xff << (8 * byte)).sum())
        })
    }

    fn symbol(&mut self, primitive: Primitive, operands: [Value; 3]) -> Value {
        let facts = self.facts_of_result(primitive, operands);
        match facts.range.single() {
            Some(word) => self.number(word),
            None => self.intern(Node::Apply(primitive, operands), |_, _| facts),
        }
    }

    fn facts_of_result(&self, primitive: Primitive, operands: [Value; 3]) -> Facts {
        let (facts, [a, b, c]) = (self.facts_of_all(&operands), operands.map(|operand| self.facts(operand)));
        let is_signed = matches!(primitive, SignedShift | SignedHighProduct | SignedMin | SignedMax);
        let (x, y) = (a.range.seen(is_signed), b.range.seen(is_signed));
        let (range, bits) = match (primitive, b.range.single()) {
            (And, _) => (Range::new(0, x.high.min(y.high)), a.bits & b.bits),
            (Or | Xor, _) => (Range::ANY, a.bits | b.bits),
            (ShiftLeft, _) => (Range::ANY, u32::MAX.unbounded_shl(a.zeros())),
            (ShiftRight | SignedShift, Some(distance)) => {
                let [low, high] = [x.low, x.high].map(|bound| bound >> distance.min(32));
                (Range::new(low, high), primitive.of(a.bits, distance, 0))
            }
            (ShiftRight | SignedShift, None) => (Range::new(x.low.min(0), x.high.max(0)), u32::MAX),
            (HighProduct | SignedHighProduct, _) => {
                let (low, high) = x.products(y);
                (Range::new((low >> 32) as i64, (high >> 32) as i64), u32::MAX)
            }
            (Min | SignedMin, _) => (Range::new(x.low.min(y.low), x.high.min(y.high)), a.bits | b.bits),
            (Max | SignedMax, _) => (Range::new(x.low.max(y.low), x.high.max(y.high)), a.bits | b.bits),
            (CountOnes, _) => (Range::new(0, a.bits.count_ones().into()), u32::MAX),
            (TopBit, _) => (Range::new(if x.low == 0 { -1 } else { 0 }, 31), u32::MAX),
            (Reverse, _) => (Range::ANY, a.bits.reverse_bits()),
            (Permute, Some(selector)) => (Range::ANY, Permute.of(a.bits, selector, c.bits)),
            _ => (Range::ANY, u32::MAX),
        };
        facts.within(range, bits)
    }
}
