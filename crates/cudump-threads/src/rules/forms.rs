//! Proves that a butterfly of shuffles leaves one value in all lanes, by giving equal computations one number.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::launch::WARP_SIZE;
use crate::meaning::Primitive;
use crate::symbolic::{Algebra, Node, Origin, Spread, Value};

/// Deep enough for two butterflies. What lies below is compared as it stands.
const MAX_DEPTH: u32 = 32;

/// A value, as one thread has it.
pub type Held = (Value, usize);
/// The factor of each form, and a number.
type Linear = (BTreeMap<usize, u32>, u32);

#[derive(PartialEq, Eq, Hash)]
enum Form {
    Leaf(Held),
    Sum(Linear),
    /// One symbol, in threads that give it these inputs.
    Function(Value, Vec<usize>),
}

#[derive(Default)]
pub struct Forms {
    numbers: HashMap<Form, usize>,
    known: HashMap<Held, Linear>,
}

/// Looks through the choices that are decided for the thread.
pub fn resolve(algebra: &Algebra, (mut value, thread): Held) -> Held {
    loop {
        value = match *algebra.node(value) {
            Node::Select(condition, yes, _) if algebra.must(condition).contains(thread) => yes,
            Node::Select(condition, _, no) if !algebra.may(condition).contains(thread) => no,
            _ => return (value, thread),
        };
    }
}

impl Forms {
    pub fn are_equal(&mut self, algebra: &mut Algebra, a: Held, b: Held) -> bool {
        self.linear(algebra, a, MAX_DEPTH) == self.linear(algebra, b, MAX_DEPTH)
    }

    fn number(&mut self, form: Form) -> usize {
        let next = self.numbers.len();
        *self.numbers.entry(form).or_insert(next)
    }

    fn linear(&mut self, algebra: &mut Algebra, held: Held, depth: u32) -> Linear {
        let held @ (value, thread) = resolve(algebra, held);
        if let Some(known) = self.known.get(&held) {
            algebra.spend(known.0.len() / 4);
            return known.clone();
        }
        algebra.spend(8);
        let spread = algebra.facts(value).spread;
        let first = match spread {
            Spread::Block => 0,
            Spread::Warp => thread - thread % WARP_SIZE,
            Spread::Thread => thread,
        };
        let form = match (algebra.node(value).clone(), algebra.as_opaque(value).cloned()) {
            _ if depth == 0 || algebra.is_spent() => Form::Leaf(held),
            (Node::Known(_) | Node::Sum(..), _) => return self.sum(algebra, held, depth),
            (
                Node::Apply(
                    Primitive::Min
                    | Primitive::Max
                    | Primitive::SignedMin
                    | Primitive::SignedMax
                    | Primitive::And
                    | Primitive::Or
                    | Primitive::Xor,
                    operands,
                ),
                _,
            ) => self.function(algebra, held, &operands[..2], depth),
            (_, Some(opaque)) => match (opaque.origin, &opaque.inputs[..]) {
                (Origin::Shuffled { sources }, &[input]) => {
                    return self.linear(algebra, (input, algebra.numbers.get(sources, thread) as usize), depth - 1);
                }
                (Origin::Computed { commutes: true, .. }, inputs) => self.function(algebra, held, inputs, depth),
                (Origin::Computed { .. }, inputs) => Form::Function(value, self.inputs(algebra, thread, inputs, depth)),
                _ => Form::Leaf((value, first)),
            },
            _ => Form::Leaf((value, first)),
        };
        let linear = (BTreeMap::from([(self.number(form), 1)]), 0);
        self.known.insert(held, linear.clone());
        linear
    }

    fn inputs(&mut self, algebra: &mut Algebra, thread: usize, inputs: &[Value], depth: u32) -> Vec<usize> {
        let number_of = |&input: &Value| {
            let sum = self.linear(algebra, (input, thread), depth - 1);
            self.number(Form::Sum(sum))
        };
        inputs.iter().map(number_of).collect()
    }

    /// For one whose inputs can change places.
    fn function(&mut self, algebra: &mut Algebra, (value, thread): Held, inputs: &[Value], depth: u32) -> Form {
        let mut inputs = self.inputs(algebra, thread, inputs, depth);
        inputs.sort_unstable();
        Form::Function(value, inputs)
    }

    fn sum(&mut self, algebra: &mut Algebra, held @ (value, thread): Held, depth: u32) -> Linear {
        let sum = algebra.parts(value);
        let (mut terms, mut known) = (BTreeMap::<usize, u32>::new(), algebra.numbers.get(sum.known, thread));
        for (symbol, factor) in sum.terms {
            let (inner, factor) =
                (self.linear(algebra, (symbol, thread), depth - 1), algebra.numbers.get(factor, thread));
            known = known.wrapping_add(inner.1.wrapping_mul(factor));
            for (form, own) in inner.0 {
                let total = terms.entry(form).or_default();
                *total = total.wrapping_add(own.wrapping_mul(factor));
            }
        }
        self.known.insert(held, (terms.clone(), known));
        (terms, known)
    }
}
