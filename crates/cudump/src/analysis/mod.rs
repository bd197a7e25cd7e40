//! What can be worked out about a cubin's machine code, on any architecture. Nothing here prints.
//!
//! A [`Module`] gathers what a cubin says about its sections. [`Code`] is one section's instructions with their jumps
//! resolved, a [`Graph`] its basic blocks, and [`Liveness`] the registers in use at each instruction.

mod code;
mod graph;
mod jump_tables;
mod liveness;
mod module;
mod reconvergence;
mod registers;
mod source_lines;
mod stub;

pub use code::{Code, Evidence, Jump, JumpKind};
pub use graph::Graph;
pub use liveness::{Effects, Liveness};
pub use module::{Module, words};
pub use registers::RegisterSet;
pub use source_lines::{LineTable, Row, SourceLines};
pub use stub::{Stub, Stubs};
