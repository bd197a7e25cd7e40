//! cudump as a library, without its command line.
//!
//! [`Binary`] opens what the `cudump` command reads, and leads to its [`Entry`]s, their [`Kernel`]s, and the
//! [`Resources`] and [`Line`]s of those. All are owned, cheap to clone, and can go to other threads.
//!
//! ```
//! use cudump_core::{Binary, Layout, Listing, Query};
//!
//! # std::env::set_current_dir("../..")?;
//! let binary = Binary::open("samples/kernels.fatbin")?;
//! let kernels = binary.kernels(&Query::default().name("saxpy").arch("sm_90".parse()?))?;
//! assert_eq!(kernels[0].resources().spill_stores, 0);
//!
//! let lines = kernels[0].lines()?;
//! let loads = lines.iter().filter_map(|line| line.instruction).filter(|one| one.mnemonic() == "LDG");
//! assert_eq!(loads.count(), 2);
//!
//! print!("{}", Listing::new(&kernels, &Layout::default().schedule(true))?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each command is a function from plain options to a typed answer, which is also its JSON: [`info()`], [`runs_on()`],
//! [`size()`], [`diff()`], [`kernels()`], [`check()`], [`extract()`], [`prune()`] and [`patch()`]. An answer lists
//! what could not be read as [`Fault`]s, and covers the rest.
//!
//! ```
//! use cudump_core::{Gpu, Input, Progress, Verdict, runs_on};
//!
//! # std::env::set_current_dir("../..")?;
//! let mut options = runs_on::Options::default();
//! options.gpus = vec![Gpu::named("h100")?, Gpu::named("t4")?];
//! let answer = runs_on(&[Input::at("samples/kernels.fatbin")], &options, &Progress::hidden());
//! assert_eq!([answer.gpus[0].verdict, answer.gpus[1].verdict], [Verdict::Native, Verdict::Fails]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To decode words alone, [`cudump_sass`] is enough, and to read containers alone, [`cudump_binary`].
#![warn(missing_docs)]

pub mod advise;
pub mod assemble;
#[doc(hidden)]
pub mod bytes;
pub mod check;
#[doc(hidden)]
pub mod code_name;
#[doc(hidden)]
pub mod devices;
pub mod diff;
pub mod editable;
mod error;
pub mod explain;
pub mod extract;
mod file_attributes;
#[doc(hidden)]
pub mod files_read;
mod fit;
#[doc(hidden)]
pub mod gpus;
mod handles;
pub mod info;
#[doc(hidden)]
pub mod inputs;
#[doc(hidden)]
pub mod json;
#[doc(hidden)]
pub mod kernel;
pub mod kernels;
pub mod launch;
mod launched;
pub mod listings;
#[doc(hidden)]
pub mod losses;
#[doc(hidden)]
pub mod names;
mod nanoseconds;
#[doc(hidden)]
pub mod ordered;
#[doc(hidden)]
pub mod outcome;
pub mod patch;
pub mod profile;
mod progress;
pub mod prune;
mod query;
#[doc(hidden)]
pub mod renaming;
mod repack;
#[doc(hidden)]
pub mod replacement;
pub mod runs_on;
mod sarif;
#[cfg(test)]
mod schemas;
mod shares;
mod signature;
pub mod size;
#[doc(hidden)]
pub mod style;
#[doc(hidden)]
pub mod temporary;
mod vendors;
mod version;
#[doc(hidden)]
pub mod wording;

pub use advise::advise;
pub use assemble::assemble;
pub use check::check;
pub use cudump_binary::{EntryKind, Fault, FaultKind, Step, Target, Variant};
pub use cudump_sass as sass;
pub use diff::diff;
pub use editable::editable;
pub use error::{Error, Result};
pub use explain::explain;
pub use extract::extract;
pub use gpus::{Driver, Gpu, GpuChoice, Verdict};
pub use handles::{Binary, Entry, Kernel, Layout, Line, Listing, Resources, SourceLine};
pub use info::info;
pub use inputs::Input;
pub use kernels::kernels;
pub use listings::listings;
pub use names::Pattern;
pub use patch::patch;
pub use profile::profile;
pub use progress::{Progress, Watcher};
pub use prune::prune;
pub use query::Query;
pub use runs_on::runs_on;
pub use size::size;
pub use version::Version;
