//! Holds `cudump profile` against its peers and against the hardware's counts, and times it.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::workspace::workspace_root;
use crate::{product, toolkit};

#[derive(clap::Args)]
pub struct Options {
    /// Recorded profiles, in any of the four formats
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The program to compare nvprof's databases with. It needs a libcuda.so.1, and the toolkit's stub will do
    #[arg(long, value_name = "PATH")]
    nvprof: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct BenchOptions {
    /// A trace of PyTorch
    trace: PathBuf,
    /// It is also repeated to make one of this size, in the folder for temporary files
    #[arg(long, default_value_t = 2000)]
    megabytes: u32,
}

pub fn run(options: &Options) -> Result<()> {
    let mut command = script("compare.py")?;
    command.args(options.nvprof.iter().flat_map(|nvprof| ["--nvprof".as_ref(), nvprof.as_os_str()]));
    ensure!(command.args(&options.files).status()?.success(), "not all agrees");
    Ok(())
}

pub fn bench(options: &BenchOptions) -> Result<()> {
    let status = script("bench.py")?.arg(&options.trace).arg(options.megabytes.to_string()).status()?;
    ensure!(status.success(), "the benchmark failed");
    Ok(())
}

fn script(name: &str) -> Result<Command> {
    let mut python = Command::new(toolkit::python_with("hta", &["HolisticTraceAnalysis==0.5.0"])?);
    python.arg("-B").arg(workspace_root().join("xtask/src/profiles").join(name)).arg(product::build()?);
    Ok(python)
}
