//! `cudump check`: faults in machine code, found without running it.

mod view;

use cudump_core::Pattern;
use cudump_core::check::{Options, Rule, check};
use cudump_core::outcome::Outcome;

use super::shared::{InputArguments, Json, KernelArguments, one_of};
use super::ui::Ui;

/// Find scheduling hazards in kernels and device functions, without a GPU
///
/// Each function is clean, has findings, or is unknown with a reason. Exits with 1 if a finding is an error.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cudump check edited.cubin
  cudump check libkernels.so --only hazard --arch 90 -k gemm
  cudump check model.whl --allow '^legacy_' --sarif > check.sarif")]
pub struct Arguments {
    #[command(flatten)]
    inputs: InputArguments,
    #[command(flatten)]
    kernels: KernelArguments,
    /// Only these rules
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = one_of::<Rule>())]
    only: Vec<Rule>,
    /// Show the findings of these functions, named as with -k, but do not fail on them
    #[arg(long, value_name = "PATTERN")]
    allow: Vec<Pattern>,
    #[command(flatten)]
    json: Json,
    /// Print SARIF, which code hosts show beside the source
    #[arg(long, conflicts_with = "json", display_order = 801)]
    sarif: bool,
}

pub fn run(arguments: Arguments, ui: &mut Ui) -> Outcome {
    let mut options = Options::default();
    (options.query, options.only, options.allow) = (arguments.kernels.query(), arguments.only, arguments.allow);

    let check = check(&arguments.inputs.inputs(), &options, &ui.progress);
    ui.answer(check.passed);
    ui.present("check", arguments.json, &check, &check.errors, |check, out, screen| match arguments.sarif {
        true => check.write_sarif(out),
        false => view::write(check, out, screen),
    })
}
