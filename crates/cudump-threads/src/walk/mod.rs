//! Follows all threads of a block together.
//!
//! Threads at one place form a group. A branch splits a group, groups that come to one place merge, and the one that
//! is furthest behind goes first. A barrier holds a group back until the others have arrived or exited.

mod barriers;
mod constants;
mod execute;
mod group;
mod loops;
mod memory;
mod schedule;
mod settings;
mod summary;
mod walker;
mod warps;

pub use constants::STACK_TOP;
pub use settings::{Guess, Integers, Settings};
