//! `cudump check`: faults in machine code, found without running it.

mod view;

use cudump_core::Pattern;
use cudump_core::check::{Options, Rule, check};
use cudump_core::outcome::Outcome;

use super::launch::FullLaunchArguments;
use super::shared::{InputArguments, Json, KernelArguments, one_of};
use super::ui::Ui;

/// Find races, bad accesses, divergent barriers and scheduling hazards, without a GPU
///
/// For each rule, a kernel is proved clean, has findings, or is unknown with a reason. Exits with 1 if a finding is an error.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cudump check kernels.cubin --block-size 32,8
  cudump check app -k reduce --block-size 256 --dynamic-shared 1KiB --param 2=1000 --buffer 0=4000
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
    /// Let a kernel take N times the usual budget of time and memory
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100))]
    effort: u32,
    #[command(flatten)]
    json: Json,
    /// Print SARIF, which code hosts show beside the source
    #[arg(long, conflicts_with = "json", display_order = 801)]
    sarif: bool,
    #[command(flatten)]
    launch: FullLaunchArguments,
}

pub fn run(arguments: Arguments, ui: &mut Ui) -> Outcome {
    let mut options = Options::default();
    (options.query, options.only, options.allow) = (arguments.kernels.query(), arguments.only, arguments.allow);
    (options.launch, options.effort) = (arguments.launch.options(), arguments.effort);

    let check = check(&arguments.inputs.inputs(), &options, &ui.progress);
    ui.answer(check.passed);
    ui.present("check", arguments.json, &check, &check.errors, |check, out, screen| match arguments.sarif {
        true => check.write_sarif(out),
        false => view::write(check, out, screen),
    })
}
