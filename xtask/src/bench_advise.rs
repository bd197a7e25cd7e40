//! Times `advise` beside cuxray, which runs NVIDIA's tools.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::bench::{Sink, median_time, milliseconds};
use crate::{product, toolkit};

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
        let (theirs, ours) = (time(&cuxray, &["--threads=256", "--no-cache"])?, time(&product, &["--block-size=256"])?);
        let (name, ratio) = (file.file_name().unwrap_or_default().display(), theirs.div_duration_f64(ours));
        println!("{:40}{:>12}{:>12}{ratio:>8.0}x", name.to_string(), milliseconds(theirs), milliseconds(ours));
    }
    Ok(())
}
