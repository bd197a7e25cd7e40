//! What one instruction computes, from `catalog/meanings.txt` of `cudump-sass`.

mod builder;
mod formula;
mod instance;
mod parser;
mod primitive;
mod syntax;
mod variable;

pub use formula::{Formula, Node};
pub use primitive::Primitive;
pub use variable::Variable;
