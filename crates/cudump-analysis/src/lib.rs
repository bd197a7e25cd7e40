//! What can be worked out about a cubin's machine code, on any architecture. Nothing here prints.
//!
//! A [`Catalog`] gathers what a cubin says about its sections. [`Code`] is one section's instructions with their jumps
//! resolved, a [`Graph`] its basic blocks, and [`Liveness`] the registers in use at each instruction.
//!
//! This crate serves cudump, and any release may change it.

mod catalog;
mod code;
mod constants;
mod dynamic_shared;
mod floats;
mod graph;
pub mod hazard;
mod immediates;
mod jump_tables;
mod launch;
mod liveness;
mod loops;
mod nest;
mod reconvergence;
mod registers;
mod section_code;
mod slots;
mod source_lines;
mod spills;
mod stub;
mod tensor_use;
mod waits;

pub use catalog::{Catalog, SectionFacts};
pub use code::{Code, Evidence, Jump, JumpKind, is_conditional, unpadded_length};
pub use constants::{Banks, Constant, ConstantOperand, driver_constants};
pub use dynamic_shared::{StaticShared, may_reach_shared, may_use_dynamic_shared, shared_base};
pub use floats::{FloatUse, computes_with_singles};
pub use graph::{Block, Graph};
pub use immediates::Immediate;
pub use launch::Shapes;
pub use liveness::{Effects, Liveness};
pub use loops::Loops;
pub use nest::{Loop, Nest};
pub use reconvergence::StackToken;
pub use registers::{RegisterSet, is_callee_saved};
pub use slots::Slots;
pub use source_lines::{LineRow, LineTable, SourceLines};
pub use spills::{LocalAccess, LocalAccesses, may_be_local};
pub use stub::{Stub, Stubs};
pub use tensor_use::TensorUse;
pub use waits::{Waits, awaited_scoreboards};
