//! Times `sass --editable` and `asm` on real cubins, beside CuAssembler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use regex::Regex;

use crate::bench::{Sink, median_time, megabytes, milliseconds, observe};
use crate::product;
use crate::toolkit::{self, succeed};

#[derive(clap::Args)]
pub struct Options {
    /// Cubins from Maxwell on
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The `bin/cuasm.py` of a checkout of CuAssembler
    #[arg(long)]
    cuassembler: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let (product, folder) = (product::build()?, tempfile::tempdir()?);
    let folder = folder.path();
    let cudump = |line: &str| {
        let mut command = Command::new(&product);
        command.args(line.split(' ')).current_dir(folder);
        command
    };
    for file in &options.files {
        let size = fs::copy(file, folder.join("in.cubin"))?;
        println!("{}: {:.1} MB", file.display(), size as f64 / 1e6);
        write_texts(&product, &folder.join("in.cubin"))?;
        let mut times = Vec::new();
        for (label, line) in [
            ("to text", "sass --editable in.cubin"),
            ("from that text", "asm same -o -"),
            ("each function edited", "asm moved -o -"),
            ("no control codes", "asm open -o -"),
        ] {
            ensure!(cudump(line).stdout(Stdio::null()).status()?.success(), "{line} failed");
            let (time, heap) = (median_time(&mut cudump(line), Sink::Null)?, observe(&mut cudump(line))?.1.anonymous);
            println!("  {label:24}{:>12}{:>10}", milliseconds(time), megabytes(heap));
            times.push(time);
        }
        if let Some(script) = &options.cuassembler {
            for (label, from, to, ours) in [("to", "in.cubin", "a.cuasm", 0), ("from", "a.cuasm", "b.cubin", 1)] {
                let label = format!("CuAssembler {label} text");
                match time_peer(script, &folder.join(from), &folder.join(to)) {
                    Ok(time) => {
                        println!("  {label:24}{:>12}{:>9.0}x", milliseconds(time), time.div_duration_f64(times[ours]));
                    }
                    Err(error) => println!("  {label:24}failed: {}", error.to_string().lines().last().unwrap_or("")),
                }
            }
        }
    }
    Ok(())
}

/// Beside a cubin, its text: the `same`, with code `moved` in each function, and with all control codes left `open`.
pub fn write_texts(product: &Path, cubin: &Path) -> Result<()> {
    let text = succeed(Command::new(product).args(["sass", "--editable"]).arg(cubin))?;
    fs::write(cubin.with_file_name("same"), &text)?;
    fs::write(cubin.with_file_name("moved"), text.replace("] EXIT ;", "] NOP ;\nEXIT ;"))?;
    Ok(fs::write(cubin.with_file_name("open"), &*Regex::new(r"(?m)^ *\[B.*?\] ")?.replace_all(&text, ""))?)
}

/// Once, since it takes long.
fn time_peer(script: &Path, from: &Path, to: &Path) -> Result<Duration> {
    let script = script.canonicalize()?;
    let mut command = Command::new(toolkit::python_with("cuassembler", &["sympy", "pyelftools"])?);
    command.arg(&script).arg(from).arg("-o").arg(to).env("PYTHONPATH", script.ancestors().nth(2).unwrap_or(&script));
    command.env("PATH", toolkit::nvdisasm_for(70)?.with_file_name(""));
    _ = fs::remove_file(to);
    let start = Instant::now();
    succeed(&mut command)?;
    ensure!(to.exists(), "it wrote nothing");
    Ok(start.elapsed())
}
