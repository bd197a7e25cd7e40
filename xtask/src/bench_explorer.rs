//! Times `view` and `report`. The script beside this file drives the browser.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::product;
use crate::workspace::workspace_root;

#[derive(clap::Args)]
pub struct Options {
    /// Libraries to open, besides the inputs that the task makes
    files: Vec<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let mut python = Command::new("python3");
    python.arg(workspace_root().join("xtask/src/bench_explorer.py")).arg(product::build()?).args(&options.files);
    ensure!(python.status()?.success(), "the benchmark failed; it needs chromium on PATH");
    Ok(())
}
