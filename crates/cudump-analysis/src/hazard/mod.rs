//! Scheduling hazards from Maxwell on: finds them, and chooses control codes that have none.
//!
//! A result of fixed latency needs enough cycles before its use, which `distances` measures along every path. Any other
//! needs a wait on a scoreboard, which `scoreboards` follows to a fixed point.

mod barriers;
mod check;
mod classes;
mod distances;
mod double_spacing;
mod finding;
mod habits;
mod in_flight;
mod outstanding;
mod paths;
mod port;
mod program;
mod reuse;
mod scheduler;
mod scoreboards;
mod stalls;
mod step;
mod timing;

pub use check::hazards;
pub use finding::{Dependency, Fix, Habit, Hazard, HazardKind, HazardReport, Unknown, by_address};
pub use scheduler::{ScheduleError, choose_control_codes};

/// The parts with which `cargo xtask timing` learns the cycles, and tries them before they are built in.
pub mod learning {
    pub use super::check::hazards_with;
    pub use super::classes::{Classes, UNKNOWN_CLASS};
    pub use super::distances::{Pair, each_pair};
    pub use super::port::{Cause, ClassId, Port, Storage};
    pub use super::program::Program;
    pub use super::scheduler::choose_with;
    pub use super::timing::{Cycles, LONGEST_STALL, Timing};
}
