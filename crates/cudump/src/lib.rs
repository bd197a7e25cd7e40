//! An open replacement for NVIDIA's cuobjdump, nvdisasm and nvprune.
//!
//! [`Binary`] opens what the `cudump` command reads, and leads to its [`Entry`]s, their [`Kernel`]s, and the
//! [`Resources`] and [`Line`]s of those. All are owned, cheap to clone, and can go to other threads.
//!
//! ```
//! use cudump::{Binary, Layout, Listing, Query};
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
//! All of it is in [`cudump_core`], which has none of the command line's dependencies, and where each command is a
//! function. To decode words alone, [`cudump_sass`] is enough, and to read containers alone, [`cudump_binary`].
#![warn(missing_docs)]

mod cli;
mod drawing;
mod explorer;
mod terminal;

use std::ffi::OsString;
use std::process::ExitCode;

pub use cudump_binary::{EntryKind, Fault, FaultKind, Step, Target, Variant};
use cudump_compat::Tool;
use cudump_core::files_read;
use cudump_core::wording::safe;
pub use cudump_core::{
    Binary, Driver, Entry, Error, Gpu, GpuChoice, Input, Kernel, Layout, Line, Listing, Pattern, Progress, Query,
    Resources, Result, SourceLine, Verdict, Version, Watcher, advise, assemble, check, diff, editable, explain,
    extract, info, kernels, launch, listings, patch, profile, prune, runs_on, size,
};
pub use cudump_sass as sass;

/// Runs a command line on the standard streams. If the program's name, which comes first, is that of one of NVIDIA's
/// tools, it stands for the command.
#[doc(hidden)]
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    files_read::start();
    let mut arguments = arguments.into_iter();
    let command = take_command(&mut arguments);
    let arguments = arguments.collect();
    match command.to_str().and_then(Tool::named) {
        Some(tool) => tool.run(arguments),
        None => cli::run([vec![command], arguments].concat()),
    }
}

/// Says that a mapped file can no longer be read, as the command in `arguments` words its errors. Returns its status
/// for an error.
#[doc(hidden)]
pub fn report_lost_input(mut arguments: impl Iterator<Item = OsString>) -> u8 {
    let cause = match files_read::changed_input() {
        Some(path) => format!("{}: the file was shortened while it was being read", safe(path.display())),
        None => "a file was shortened while it was being read, or its disk failed".into(),
    };
    let command = take_command(&mut arguments);
    let (line, status) = match command.to_str().and_then(Tool::named) {
        Some(tool) => (format!("{} fatal   : {cause}\n", tool.name()), 1),
        None => (format!("error: {cause}\n"), 2),
    };
    let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
    status
}

fn take_command(arguments: &mut impl Iterator<Item = OsString>) -> OsString {
    let tool = arguments.next().and_then(|program| cli::shims::tool_named(program.as_ref()));
    tool.map(OsString::from).or_else(|| arguments.next()).unwrap_or_else(|| "-h".into())
}
