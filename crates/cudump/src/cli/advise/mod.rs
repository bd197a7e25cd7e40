//! `cudump advise`: why kernels are slow.

mod view;

use cudump_core::advise::{Options, Rule, advise};
use cudump_core::outcome::Outcome;
use cudump_core::{Gpu, GpuChoice};

use super::launch::FullLaunchArguments;
use super::shared::{InputArguments, Json, KernelArguments, one_of};
use super::ui::Ui;

/// Tell why kernels are slow: bank conflicts, uncoalesced accesses, fp64, spills and more, with their loops
///
/// The costliest findings come first. Exits with 1 if one is of a rule in --fail-on.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cudump advise kernels.cubin --block-size 32,8
  cudump advise libkernels.so -k gemm --gpu h100 --param 3=4096
  cudump advise ~/.triton/cache --fail-on bank-conflict,spills --sarif > advice.sarif")]
pub struct Arguments {
    #[command(flatten)]
    inputs: InputArguments,
    #[command(flatten)]
    kernels: KernelArguments,
    /// Only the code that this GPU loads, judged by its limits and speeds: h100, "RTX 4090", 8.9 or here
    #[arg(long, value_name = "GPU", value_parser = GpuChoice::one)]
    gpu: Option<&'static Gpu>,
    /// Fail if one of these rules has a finding
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = one_of::<Rule>())]
    fail_on: Vec<Rule>,
    /// How many kernels are shown, and how many findings of each; 0 is all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10)]
    top: usize,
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
    (options.query, options.launch) = (arguments.kernels.query(), arguments.launch.options());
    (options.gpu, options.fail_on) = (arguments.gpu, arguments.fail_on);
    let top = if arguments.top == 0 { usize::MAX } else { arguments.top };

    let advice = advise(&arguments.inputs.inputs(), &options, &ui.progress);
    ui.answer(advice.passed);
    ui.present("advise", arguments.json, &advice, &advice.errors, |advice, out, screen| match arguments.sarif {
        true => advice.write_sarif(out),
        false => view::write(advice, !options.fail_on.is_empty(), top, out, screen),
    })
}
