//! The rules. Each reads a trace, and says what it suspects and what it cannot rule out.

mod alignment;
mod barriers;
mod bounds;
mod exchange;
mod forms;
mod garbage;
mod outcome;
mod overlap;
mod pending;
mod race;
mod report;
mod sameness;
mod unwritten;
mod usage;
mod verdicts;

pub use outcome::{Caveat, Doubt, Fault, Finding, Outcome, Problem, Race, Reason, Rule};
