//! Values and conditions that are exact in the thread index and symbolic in all else.
//!
//! A [`Value`] is a word in each thread: known numbers, plus symbols with known factors. A [`Condition`] is a decision
//! diagram over comparisons of values, whose leaves are sets of threads. Equal ones have one index in the [`Algebra`].

mod algebra;
mod bits;
mod choices;
mod comparisons;
mod conditions;
mod expression;
mod facts;
mod node;
mod numbers;
mod operations;
mod range;
mod sums;
mod threads;

pub use algebra::Algebra;
pub use conditions::Forget;
pub use expression::{Expression, Symbol, Term};
pub use facts::{Facts, Sources, Spread};
pub use node::{Condition, Decision, Input, Node, Opaque, Origin, Value};
pub use numbers::{Numbers, gcd};
pub use range::Range;
pub use sums::Sum;
pub use threads::ThreadSet;
