//! An open replacement for NVIDIA's cuobjdump, nvdisasm and nvprune.
//!
//! This crate is the command. To read CUDA binaries from Rust, use `cudump-binary` and `cudump-sass`.

mod analysis;
mod console;
mod cuobjdump;
mod explain;
mod listing;
mod nvdisasm;
mod options;
mod ordered;
mod release;
mod shims;
mod text;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use console::{Console, Outcome, Stop};

const USAGE: &str = "\
Usage: cudump COMMAND [options] FILE

Commands:
  cuobjdump   list, print or extract the device code in a CUDA binary
  nvdisasm    disassemble a cubin, or a file of raw instruction words
  explain     show what each bit of one instruction means
  shims       make commands with the names of NVIDIA's tools, for programs that run those

Each command has a --help. For a start:
  cudump cuobjdump -sass libkernels.so
";

/// Runs a command line on the standard streams. If the program's name, which comes first, is that of one of NVIDIA's
/// tools, it stands for the command.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let mut arguments = arguments.into_iter();
    let tool = arguments.next().and_then(|program| shims::tool_named(program.as_ref()));
    let command = tool.map(OsString::from).or_else(|| arguments.next()).unwrap_or_else(|| "--help".into());
    let arguments = arguments.collect();
    match &*command.to_string_lossy() {
        "cuobjdump" => Console::run("cuobjdump", |console| cuobjdump::run(arguments, console)),
        "nvdisasm" => Console::run("nvdisasm", |console| nvdisasm::run(arguments, console)),
        "explain" => Console::run("cudump", |console| explain::run(arguments, console)),
        "shims" => Console::run("cudump", |console| shims::run(arguments, console)),
        other => Console::run("cudump", |console| run_own(other, console)),
    }
}

fn run_own(argument: &str, console: &mut Console) -> Outcome {
    match argument {
        "-h" | "--help" => Ok(console.out.write_all(USAGE.as_bytes())?),
        "-V" | "--version" => Ok(writeln!(console.out, "cudump {}", env!("CARGO_PKG_VERSION"))?),
        _ => Err(Stop::fatal(format_args!(
            "Unknown command '{argument}'; the commands are cuobjdump, nvdisasm, explain and shims"
        ))),
    }
}
