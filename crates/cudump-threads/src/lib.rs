//! Follows the threads of a block through machine code, from Maxwell on, and finds what they do wrong.
//!
//! A [`Kernel`] is decoded once. [`Kernel::follow`] walks all threads of one block of a [`Launch`] together, and gives a
//! [`Trace`] of their accesses, branches and barriers. The thread index is known there, so swizzles and remainders are
//! exact. Parameters, block indices, loop counters and loaded data are symbols, and floats are never computed.
//! [`Kernel::check`] applies the [`Rule`]s to such traces.
//!
//! This crate serves cudump, and any release may change it.

mod event;
mod kernel;
mod lane_tests;
mod launch;
mod meaning;
mod place;
mod program;
mod rules;
mod symbolic;
mod trace;
mod walk;

pub use event::{AbsenceKind, Access, Branch, Divergence, LoopSummary};
pub use kernel::Kernel;
pub use lane_tests::LaneTests;
pub use launch::{Dimensions, Launch, LaunchSource, ParameterIndex, WARP_SIZE};
pub use meaning::{Formula, Node, Primitive, Variable};
pub use place::{Place, Space};
pub use program::{AccessKind, Feature, Obstacle};
pub use rules::{Caveat, Doubt, Fault, Finding, Outcome, Problem, Race, Reason, Rule};
pub use symbolic::{Condition, Expression, Sources, Spread, Symbol, Term, ThreadSet, Value};
pub use trace::{Trace, Written};
pub use walk::Settings;
