//! Rebuilds the sample fatbin, and NVIDIA's listing of it that the tests compare with.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{toolkit, workspace_root};

const TARGETS: [&str; 3] =
    ["arch=compute_80,code=[sm_80,compute_80]", "arch=compute_90a,code=sm_90a", "arch=compute_120,code=sm_120"];
const LISTING: &str = "crates/cudump/tests/cli/kernels.listing";

pub fn run() -> Result<()> {
    // Relative names keep this machine's paths out of both files.
    let samples = workspace_root().join("samples");
    let mut nvcc = Command::new(toolkit::tool("nvcc")?);
    nvcc.args(TARGETS.iter().flat_map(|target| ["-gencode", target]));
    nvcc.args(["-fatbin", "-Xfatbin=-compress-all", "kernels.cu", "-o", "kernels.fatbin"]).current_dir(&samples);
    ensure!(nvcc.status().context("cannot run nvcc")?.success(), "nvcc failed");

    let mut cuobjdump = toolkit::cuobjdump()?;
    let listing = cuobjdump.args(["-res-usage", "-sass", "-ptx", "kernels.fatbin"]).current_dir(&samples).output()?;
    ensure!(listing.status.success(), "cuobjdump failed: {}", String::from_utf8_lossy(&listing.stderr));
    fs::write(workspace_root().join(LISTING), listing.stdout)?;
    println!("wrote samples/kernels.fatbin and {LISTING}");
    Ok(())
}
