//! Makes a library, program, package or folder smaller by leaving out code that is not needed.

mod answer;
mod coverage;
mod file;
mod options;
mod steps;
mod survey;

pub use answer::{Emptied, GpuAccount, PrunedFile, Pruning, TargetTally};
pub use options::{Options, TargetName};
pub use steps::prune;

pub use crate::losses::Loss;
pub use crate::repack::SizeChange;
