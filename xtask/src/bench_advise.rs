//! Times `advise` beside cuxray, which runs NVIDIA's tools.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::bench::{Sink, median_time, milliseconds};
use crate::{product, toolkit};

const USUAL_BLOCK_SIZE: u64 = 256;

#[derive(clap::Args)]
pub struct Options {
    /// Cubins
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let (product, cuxray) = (product::build()?, toolkit::python_with("cuxray", &["cuxray"])?.with_file_name("cuxray"));
    let tools = [toolkit::tool("nvdisasm")?, toolkit::tool("cuobjdump")?].map(|tool| tool.with_file_name(""));
    let inherited = std::env::var_os("PATH").context("there is no PATH")?;
    let path = std::env::join_paths(tools.into_iter().chain(std::env::split_paths(&inherited)))?;
    println!("{:40}{:>12}{:>12}", "", "cuxray", "cudump");
    for file in &options.files {
        let time = |program: &PathBuf, options: &[&str]| {
            let mut command = Command::new(program);
            command.arg("advise").arg(file).args(options).env("PATH", &path).env("CUXRAY_NO_FETCH", "1");
            ensure!(command.stdout(std::process::Stdio::null()).status()?.success(), "{command:?} failed");
            median_time(&mut command, Sink::Null)
        };
        let threads = block_size(&product, file)?;
        let theirs = time(&cuxray, &[&format!("--threads={threads}"), "--no-cache"])?;
        let ours = time(&product, &[&format!("--block-size={threads}")])?;
        let (name, ratio) = (file.file_name().unwrap_or_default().display(), theirs.div_duration_f64(ours));
        println!("{:40}{:>12}{:>12}{ratio:>8.0}x", name.to_string(), milliseconds(theirs), milliseconds(ours));
    }
    Ok(())
}

/// One that all kernels of the file allow: the size that one requires, or else the usual one within their bounds.
fn block_size(product: &Path, file: &Path) -> Result<u64> {
    let answer: Value =
        serde_json::from_str(&toolkit::succeed(Command::new(product).args(["kernels", "--json"]).arg(file))?)?;
    let kernels = answer["kernels"].as_array().context("the answer has no kernels")?;
    let sizes = |field: &'static str| kernels.iter().filter_map(move |kernel| kernel[field].as_u64());
    Ok(sizes("required_block_size").next().unwrap_or_else(|| sizes("max_block_size").fold(USUAL_BLOCK_SIZE, u64::min)))
}
