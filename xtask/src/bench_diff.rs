//! Times `diff` on ever longer kernels.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::bench::{Sink, median_time, milliseconds};
use crate::{cubins, product};

const LENGTHS: [usize; 3] = [10_000, 100_000, 300_000];
/// One instruction in this many is replaced in the edited kernel.
const EDIT_INTERVAL: usize = 50;
const SM: u32 = 120;

#[derive(clap::Args)]
pub struct Options {
    /// Libraries that have 600,000 instructions for sm_120, of which the long kernels are made
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let product = product::build()?;
    let time = |arguments: &[&str], files: &[&Path]| {
        let mut command = Command::new(&product);
        let status = command.args(arguments).args(files).stdout(std::process::Stdio::null()).status()?;
        ensure!(status.code().is_some_and(|code| code < 2), "{command:?} failed");
        median_time(&mut command, Sink::Null)
    };
    let mut words = Vec::new();
    cubins::each(
        &options.files,
        |sm| sm == SM,
        |cubin| {
            words.extend(cubin.functions().flat_map(|function| function.code.as_chunks::<16>().0));
            Ok(())
        },
    )?;
    let folder = tempfile::tempdir()?;
    println!("{:20}{:>12}{:>12}", "diff", "edited", "unrelated");
    for length in LENGTHS {
        let (old, other) = words.get(..2 * length).context("the files have too little code")?.split_at(length);
        let edited = (0..length).map(|index| if index % EDIT_INTERVAL == 0 { other[index] } else { old[index] });
        let [old, edited, other] =
            [("old", old), ("edited", &edited.collect::<Vec<_>>()), ("other", other)].map(|(name, words)| {
                fs::write(folder.path().join(name), text_cubin(words)).map(|()| folder.path().join(name))
            });
        let old = old?;
        let [edited, other] = [edited?, other?].map(|new| time(&["diff"], &[&old, &new]).map(milliseconds));
        println!("  {length:<18}{:>12}{:>12}", edited?, other?);
    }
    Ok(())
}

/// The text form is the simplest way to make a cubin of any words.
fn text_cubin(words: &[[u8; 16]]) -> String {
    let halves = words.as_flattened().as_chunks().0.iter().map(|&half| format!("{:#010x}\n", u32::from_le_bytes(half)));
    format!("architecture {{sm_{SM}}}\ncode {{\nname = long\nbincode {{\n{}}}\n}}\n", halves.collect::<String>())
}
