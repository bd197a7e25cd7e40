//! A value as others see it: numbers and named symbols.

use super::algebra::Algebra;
use super::facts::{Sources, Spread};
use super::node::{Condition, Decision, Input, Node, Origin, Value};
use super::numbers::Numbers;
use crate::launch::{Dimensions, ParameterIndex};
use crate::meaning::Primitive;
use crate::place::{Place, Space};

/// Symbols within symbols are spelled out this deep.
const MAX_DEPTH: u32 = 4;
const AXES: [char; 3] = ['x', 'y', 'z'];

/// In thread `t`, the word `known[t] + Σ factors[t] * symbol`, modulo 2³².
#[derive(Debug, Clone, PartialEq)]
pub struct Expression {
    pub known: Vec<u32>,
    pub terms: Vec<Term>,
}

/// A symbol with its factor in each thread.
#[derive(Debug, Clone, PartialEq)]
pub struct Term {
    pub symbol: Symbol,
    /// The symbol as a value, to tell it from others of its kind and to describe it.
    pub value: Value,
    pub factors: Vec<u32>,
    /// Among which threads the symbol is the same.
    pub spread: Spread,
    /// How many of the symbol's low bits are 0.
    pub zeros: u32,
    pub sources: Sources,
}

/// What a symbol stands for. Axes count from 0 for x.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Symbol {
    /// One word of a parameter. The high word of a pointer has an offset of 4.
    Parameter(ParameterIndex),
    BlockIndex(u8),
    GridSize(u8),
    /// Only in a walk for any block, like the next.
    ThreadIndex(u8),
    BlockSize(u8),
    /// The address of a variable: the index of its symbol in the cubin.
    Variable(u32),
    /// How many turns the loop that starts there has made.
    Turn(Place),
    /// What that instruction loaded.
    Loaded(Place, Space),
    /// Anything else, such as a product of two symbols. Its sources tell more.
    Other,
}

impl Algebra {
    pub fn expression(&self, value: Value) -> Expression {
        let sum = self.parts(value);
        let term = |&(value, factor): &(Value, Numbers)| {
            let (facts, factors) = (self.facts(value), self.numbers.iter(factor).collect());
            let (spread, zeros, sources) = (facts.spread, facts.zeros(), facts.sources);
            Term { symbol: self.kind_of(value), value, factors, spread, zeros, sources }
        };
        Expression { known: self.numbers.iter(sum.known).collect(), terms: sum.terms.iter().map(term).collect() }
    }

    fn kind_of(&self, symbol: Value) -> Symbol {
        match (self.as_input(symbol), self.as_opaque(symbol).map(|opaque| (opaque.origin, opaque.place))) {
            (Some(Input::Parameter(index)), _) => Symbol::Parameter(index),
            (Some(Input::Buffer(index)), _) => Symbol::Parameter(ParameterIndex { offset: index.offset + 4, ..index }),
            (Some(Input::BlockIndex(axis)), _) => Symbol::BlockIndex(axis),
            (Some(Input::GridSize(axis)), _) => Symbol::GridSize(axis),
            (Some(Input::ThreadIndex(axis)), _) => Symbol::ThreadIndex(axis),
            (Some(Input::BlockSize(axis)), _) => Symbol::BlockSize(axis),
            (Some(Input::Address { symbol, .. }), _) => Symbol::Variable(symbol),
            (_, Some((Origin::Turn, place))) => Symbol::Turn(place),
            (_, Some((Origin::Loaded(space), place))) => Symbol::Loaded(place, space),
            _ => Symbol::Other,
        }
    }

    /// Such as `param0 + 1024 * blockIdx.x + 4 * threadIdx.x`. `?` is what cannot be put into words.
    pub fn describe(&self, value: Value, block: Dimensions) -> String {
        Describer { algebra: self, block }.sum(value, MAX_DEPTH)
    }

    /// The word in one thread, if `input` gives all the inputs that it depends on and nothing else is open.
    pub fn evaluate(&self, value: Value, thread: usize, input: &dyn Fn(Symbol) -> Option<u32>) -> Option<u32> {
        let mut words: Vec<Option<u32>> = Vec::with_capacity(value.0 as usize + 1);
        for index in 0..=value.0 {
            let word = |value: Value| words[value.0 as usize];
            let holds = |mut condition: Condition| loop {
                match self.decision(condition) {
                    Decision::Threads(_) => break Some(self.may(condition).contains(thread)),
                    Decision::Test { test, no, yes } => condition = if word(test)? == 0 { no } else { yes },
                }
            };
            let next = || match *self.node(Value(index)) {
                Node::Known(known) => Some(self.numbers.get(known, thread)),
                Node::Sum(known, ref terms) => terms.iter().try_fold(self.numbers.get(known, thread), |sum, term| {
                    Some(sum.wrapping_add(word(term.0)?.wrapping_mul(self.numbers.get(term.1, thread))))
                }),
                Node::Apply(primitive, [a, b, c]) => Some(primitive.of(word(a)?, word(b)?, word(c)?)),
                Node::Flag(condition) => holds(condition).map(u32::from),
                Node::Select(condition, yes, no) => word(if holds(condition)? { yes } else { no }),
                Node::Input(_) | Node::Opaque(_) => input(self.kind_of(Value(index))),
            };
            words.push(next());
        }
        words.pop()?
    }
}

struct Describer<'a> {
    algebra: &'a Algebra,
    block: Dimensions,
}

impl Describer<'_> {
    fn sum(&self, value: Value, depth: u32) -> String {
        let sum = self.algebra.parts(value);
        let mut products = Vec::new();
        for &(symbol, factor) in &sum.terms {
            let symbol = self.symbol(symbol, depth);
            let times = |(factor, name): (i32, String)| match name.is_empty() {
                true => (factor, symbol.clone()),
                false => (factor, format!("{name} * {symbol}")),
            };
            products.extend(self.numbers(factor).into_iter().map(times));
        }
        products.extend(self.numbers(sum.known));
        let mut text = String::new();
        for (factor, name) in products {
            text += [["", "-"], [" + ", " - "]][usize::from(!text.is_empty())][usize::from(factor < 0)];
            text += &match (factor.unsigned_abs(), name.is_empty()) {
                (size @ 0x10000.., true) => format!("{size:#x}"),
                (size, true) => size.to_string(),
                (1, false) => name,
                (size, false) => format!("{size} * {name}"),
            };
        }
        if text.is_empty() { "0".into() } else { text }
    }

    /// As multiples of the thread's indices, and a last one without a name.
    fn numbers(&self, numbers: Numbers) -> Vec<(i32, String)> {
        let (table, [width, height, _]) = (&self.algebra.numbers, self.block.0);
        let step = |axis: usize| {
            let thread = Some([1, width, width * height][axis] as usize).filter(|&thread| thread < table.threads);
            thread
                .filter(|_| self.block.0[axis] > 1)
                .map_or(0, |thread| table.get(numbers, thread).wrapping_sub(numbers.first))
        };
        let steps = [0, 1, 2].map(step);
        let predicted = |thread| {
            let along = self.block.index_of(thread).into_iter().zip(steps);
            along.fold(numbers.first, |sum, (index, step)| sum.wrapping_add(index.wrapping_mul(step)))
        };
        if !table.iter(numbers).enumerate().all(|(thread, word)| word == predicted(thread)) {
            return vec![(1, "f(threadIdx)".into())];
        }
        let named = (0..3).rev().map(|axis| (steps[axis], format!("threadIdx.{}", AXES[axis])));
        let parts = named.chain([(numbers.first, String::new())]).filter(|part| part.0 != 0);
        parts.map(|(factor, name)| (factor.cast_signed(), name)).collect()
    }

    fn symbol(&self, symbol: Value, depth: u32) -> String {
        let along = |name, axis: u8| format!("{name}.{}", AXES[usize::from(axis)]);
        match self.algebra.kind_of(symbol) {
            Symbol::Parameter(ParameterIndex { index, offset: 0 }) => format!("param{index}"),
            Symbol::Parameter(ParameterIndex { index, offset }) => format!("param{index}[+{offset}]"),
            Symbol::BlockIndex(axis) => along("blockIdx", axis),
            Symbol::GridSize(axis) => along("gridDim", axis),
            Symbol::ThreadIndex(axis) => along("threadIdx", axis),
            Symbol::BlockSize(axis) => along("blockDim", axis),
            Symbol::Variable(index) => format!("&symbol{index}"),
            Symbol::Turn(place) => format!("turn@{:04x}", place.address),
            Symbol::Loaded(place, _) => format!("load@{:04x}", place.address),
            Symbol::Other => match *self.algebra.node(symbol) {
                Node::Apply(primitive, operands) if depth > 0 => self.applied(primitive, operands, depth - 1),
                _ => "?".into(),
            },
        }
    }

    fn applied(&self, primitive: Primitive, operands: [Value; 3], depth: u32) -> String {
        if let Some((name, count)) = primitive.as_function() {
            let operands = operands[..count].iter().map(|&operand| self.sum(operand, depth));
            return format!("{name}({})", Vec::from_iter(operands).join(", "));
        }
        let [a, b] = [operands[0], operands[1]].map(|operand| match self.algebra.node(operand) {
            Node::Sum(..) => format!("({})", self.sum(operand, depth)),
            Node::Known(numbers) if numbers.as_same().is_none() => format!("({})", self.sum(operand, depth)),
            _ => self.sum(operand, depth),
        });
        let operator = match primitive {
            Primitive::Multiply => return format!("{a} * {b}"),
            Primitive::Add => return a,
            Primitive::And => "&",
            Primitive::Or => "|",
            Primitive::Xor => "^",
            Primitive::ShiftLeft => "<<",
            Primitive::ShiftRight => ">>",
            _ => return "?".into(),
        };
        format!("({a} {operator} {b})")
    }
}
