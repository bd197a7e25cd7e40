//! Writes a file, package or folder again with some of its binaries changed. `prune` and `patch` say what changes.

mod changes;
mod conda;
mod conda_manifests;
mod folder;
mod member_list;
mod member_paths;
mod members;
mod package;
mod record;
mod size_change;
mod steps;
mod tars;
mod wheel;

pub use members::Members;
pub use size_change::SizeChange;
pub use steps::{Command, check_paths, file_within, repack};
