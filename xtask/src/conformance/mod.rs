//! Compares cudump's output with that of NVIDIA's tools. docs/conformance.md has the method.

mod comparisons;
mod reference;
mod sample;
mod score;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use comparisons::Comparisons;

use crate::product;
use crate::workspace::workspace_root;

#[derive(clap::Args)]
pub struct Options {
    /// Open-source cubins, fatbins or libraries [default: the sample]
    files: Vec<PathBuf>,
    /// Only these parts
    #[arg(long, value_enum, value_delimiter = ',')]
    only: Vec<Part>,
    /// Only these architectures, as in 80,90
    #[arg(long, value_delimiter = ',')]
    sm: Vec<u32>,
    /// Kilobytes of code to take for each architecture
    #[arg(long, default_value_t = 1000)]
    budget: usize,
    /// How many cubins of each architecture go through every command line, the smallest first
    #[arg(long, default_value_t = 1)]
    cubins: usize,
    /// How many random words to try for each architecture
    #[arg(long, default_value_t = 20_000)]
    words: usize,
    /// Picks the cubins and the words
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The text of each instruction in the sampled cubins
    Instructions,
    /// Whole outputs of cuobjdump and nvdisasm, byte for byte
    Outputs,
    /// Cubins through `sass --editable` and `asm`, byte for byte
    RoundTrip,
    /// The text of random words that nvdisasm accepts
    Words,
}

pub fn run(options: &Options) -> Result<()> {
    let default = [workspace_root().join("samples/kernels.fatbin")];
    let files = if options.files.is_empty() { &default[..] } else { &options.files };
    let cache = workspace_root().join("target/conformance");
    let is_wanted = |sm| sm >= reference::OLDEST_SM && (options.sm.is_empty() || options.sm.contains(&sm));
    let cubins = sample::take(files, is_wanted, 1000 * options.budget, options.seed, &cache)?;
    let comparisons = Comparisons { product: product::build()?, cache };

    let mut all_agree = true;
    for part in if options.only.is_empty() { Part::value_variants() } else { &options.only } {
        let score = match part {
            Part::Instructions => comparisons.instructions(&cubins),
            Part::Outputs => comparisons.outputs(files, &cubins, options.cubins),
            Part::RoundTrip => comparisons.round_trip(&cubins),
            Part::Words => {
                let architectures =
                    if options.sm.is_empty() { cubins.keys().copied().collect() } else { options.sm.clone() };
                comparisons.words(&architectures, options.words, options.seed)
            }
        }?;
        score.print();
        all_agree &= score.is_perfect();
    }
    ensure!(all_agree, "a part has a mismatch, or had nothing to compare");
    Ok(())
}
