//! What people ship, taken apart: packages and folders into [`File`]s, those into [`Module`]s, those into [`Image`]s.
//!
//! A fault costs only the part that it is in.

mod compression;
mod contents;
mod file;
mod find_modules;
mod folder;
mod format;
mod host;
mod image;
mod input;
mod links;
mod modules;
mod owners;
mod package_marks;
mod packages;
mod part;
mod prune_note;
mod ptx;
mod recorded;
mod recorded_files;
mod recordings;
mod stubs;
mod triton;
mod triton_pairing;
mod walk;

pub use contents::{Contents, kernel_names};
pub use file::{File, Found, Place, open};
pub use folder::FolderFiles;
pub use image::Image;
pub use input::Input;
pub use modules::{MAX_EMPTY_SIZE, Module, Origin};
pub use owners::{Owners, is_loose};
pub use packages::is_conda;
pub use part::Part;
pub use prune_note::PruneNote;
pub use ptx::ptx_functions;
pub use recorded::{RecordedFunction, RecordedLaunches, RecordedModule};
pub use recordings::{each_recording, is_recording, recording};
pub use stubs::{ModuleStubs, StubKernel};
pub use triton::TritonLaunch;
pub use triton_pairing::files_with_launches;
pub use walk::{files, walk};
