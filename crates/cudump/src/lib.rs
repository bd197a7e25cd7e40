//! An open replacement for NVIDIA's cuobjdump, nvdisasm and nvprune.
//!
//! This crate is the command. To read CUDA binaries from Rust, use `cudump-binary` and `cudump-sass`.

mod analysis;
mod cli;
mod code_name;
mod console;
mod cuobjdump;
mod gpus;
mod inputs;
mod kernel;
mod listing;
mod names;
mod nvdisasm;
mod nvprune;
mod options;
mod ordered;
mod release;
mod replacement;
mod shares;
mod show;
mod text;

use std::ffi::OsString;
use std::process::ExitCode;

use console::Console;

/// Runs a command line on the standard streams. If the program's name, which comes first, is that of one of NVIDIA's
/// tools, it stands for the command.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let mut arguments = arguments.into_iter();
    let tool = arguments.next().and_then(|program| cli::shims::tool_named(program.as_ref()));
    let command = tool.map(OsString::from).or_else(|| arguments.next()).unwrap_or_else(|| "-h".into());
    let arguments = arguments.collect();
    match command.to_str() {
        Some("cuobjdump") => Console::run("cuobjdump", |console| cuobjdump::run(arguments, console)),
        Some("nvdisasm") => Console::run("nvdisasm", |console| nvdisasm::run(arguments, console)),
        Some("nvprune") => Console::run("nvprune", |console| nvprune::run(arguments, console)),
        _ => cli::run([vec![command], arguments].concat()),
    }
}
