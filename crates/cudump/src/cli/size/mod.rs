//! `cudump size`: why it is so big.

mod view;

use std::path::PathBuf;

use cudump_core::Input;
use cudump_core::bytes::Bytes;
use cudump_core::outcome::Outcome;
use cudump_core::size::{Dimension, Options, size};

use super::shared::{InputArguments, Json, one_of};
use super::ui::Ui;

const AFTER_HELP: &str = "\
Examples:
  cudump size libkernels.so
  cudump size model.whl --by file,arch
  cudump size libkernels.so --used-by trace.json.gz
  cudump size new.whl --against old.whl --by template,kernel --max 100MB";

/// Show where the bytes go, and what would save some
///
/// Every byte is in one row, so the rows add up to the file. A figure with ~ is an estimate: compressed bytes are
/// divided among what they hold.
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Arguments {
    #[command(flatten)]
    inputs: InputArguments,
    /// What to group by, outermost first [default: a table each by file, arch and template]
    #[arg(long, value_name = "DIMENSIONS", value_delimiter = ',', value_parser = one_of::<Dimension>())]
    by: Vec<Dimension>,
    /// Break down the relocatable code too, which is otherwise one row
    #[arg(long)]
    all: bool,
    /// Show what grew and shrank since an older build
    #[arg(long, value_name = "OLD")]
    against: Option<PathBuf>,
    /// Exit with 1 if an input is larger on disk than this, such as 100MB or 1.5GiB
    #[arg(long, value_name = "SIZE")]
    max: Option<Bytes>,
    /// Show which bytes belong to kernels that this profile never launched. Nothing is removed
    #[arg(long, value_name = "PROFILE", conflicts_with_all = ["against", "by"])]
    used_by: Vec<PathBuf>,
    /// How many rows to show at each level; 0 is all [default: 10, and every architecture]
    #[arg(short = 'n', long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    json: Json,
}

pub fn run(arguments: Arguments, ui: &mut Ui) -> Outcome {
    let Arguments { inputs, by, all, against, max, used_by, top, json } = arguments;
    let mut options = Options::default();
    (options.by, options.relocatable, options.max) = (by, all, max.map(|max| max.0));
    options.against = against.as_deref().map(Input::from_argument);
    options.used_by = used_by.iter().map(|path| Input::from_argument(path)).collect();

    let sizes = size(&inputs.inputs(), &options, &ui.progress);
    ui.answer(sizes.inputs.iter().all(|input| !input.over_max));
    ui.present("size", json, &sizes, &sizes.errors, |sizes, out, screen| {
        view::write(sizes, options.by.is_empty(), top, out, screen)
    })
}
