//! Puts an edited cubin back into the library, program, package or folder that it came from.

mod answer;
mod candidates;
mod difference;
mod edit;
mod error;
mod file;
mod gpus;
mod interface;
mod options;
mod steps;

pub use answer::{GpuAccount, OtherCopy, PatchedImage, Patching, Runs};
pub use error::Error;
pub use options::Options;
pub use steps::patch;

pub use crate::repack::SizeChange;
