//! A kernel's code, made ready to be followed: its calls inlined, and each instruction decoded once.

mod inlining;
mod memory;
mod operands;
mod step;
mod structure;

pub use inlining::{End, Obstacle};
pub use memory::{AccessKind, AddressParts, MemoryStep};
pub use operands::Test;
pub use step::{Action, BarrierStep, Feature, Jump, JumpMode, Mixing, Step};
pub use structure::{Future, Program};
