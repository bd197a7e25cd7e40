//! Packs all that only a GPU can settle, for a machine that has a driver and nothing else.

mod compiler;
mod containers;
mod edits;
mod pack;
mod runner;
#[cfg(test)]
mod tests;
mod texts;
mod verdicts;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use compiler::Compiler;
use pack::{GPUS, Pack};

use crate::product;
use crate::toolkit::succeed;
use crate::workspace::workspace_root;

const FOLDER: &str = "cudump-gpu";
const MAX_SIZE: u64 = 50_000_000;

#[derive(clap::Args)]
pub struct Options {
    /// The archive to write [default: target/cudump-gpu.tar.gz]
    #[arg(short, long)]
    output: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let work = tempfile::tempdir()?;
    let folder = work.path().join(FOLDER);
    fs::create_dir(&folder)?;
    let mut pack = Pack { folder, work: work.path().into(), product: product::build()?, cases: Vec::new() };
    runner::write_runner(&pack.folder, &[])?;
    containers::add_libraries(&mut pack)?;
    let compilers = Compiler::all()?;
    if compilers.len() == 1 {
        eprintln!("without release 12.9 in CUDUMP_TOOLKIT, only drivers of CUDA 13 get all cases");
    }
    for compiler in &compilers {
        containers::add_fatbins(&mut pack, compiler)?;
        verdicts::add(&mut pack, compiler)?;
        for sm in GPUS.into_iter().filter(|&sm| compiler.knows(sm)) {
            edits::add(&mut pack, compiler, sm).with_context(|| format!("sm_{sm} of CUDA {}", compiler.major))?;
        }
    }
    verdicts::add_rewritten(&mut pack, compilers.last().context("there is no compiler")?)?;
    pack.write_cases()?;

    let output = options.output.clone().unwrap_or_else(|| workspace_root().join(format!("target/{FOLDER}.tar.gz")));
    succeed(Command::new("tar").arg("-czf").arg(&output).arg("-C").arg(work.path()).arg(FOLDER))?;
    let sizes = fs::read_dir(&pack.folder)?.map(|file| Ok(file?.metadata()?.len()));
    let (size, unpacked) = (output.metadata()?.len(), sizes.sum::<Result<u64>>()?);
    ensure!(unpacked < MAX_SIZE, "the pack has {unpacked} bytes, and the limit is {MAX_SIZE}");
    println!("{}: {:.1} MB, {:.1} MB unpacked", output.display(), size as f64 / 1e6, unpacked as f64 / 1e6);
    println!(
        "On the machine with the GPU: tar -xzf {} && {FOLDER}/run",
        output.file_name().unwrap_or_default().display()
    );
    Ok(())
}
