//! `cudump profile`: where the time went in a recorded profile.

mod cells;
pub mod diff;
mod kernels;
mod trace;
mod view;

use std::path::PathBuf;

use cudump_core::outcome::Outcome;
use cudump_core::profile::{Nanoseconds, Options, profile};
use cudump_core::{Input, Pattern};

use super::shared::Json;
use super::ui::Ui;

/// Sum up a recorded profile, and say what to look at
///
/// Reads PyTorch's traces, Nsight Systems' SQLite export, Nsight Compute's reports, and the databases of nvprof and the
/// Visual Profiler, compressed or not. Several files, such as the ranks of a job, count together.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cudump profile trace.json.gz
  cudump profile run.sqlite --range forward --device 0
  cudump profile run.sqlite --trace --from 1.2s --to 1.3s
  cudump profile trace.json.gz --binary libkernels.so")]
pub struct Arguments {
    /// Profiles, or folders of them; - is standard input
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,
    /// Only the kernels whose mangled or demangled name contains this. * is any text; ^ and $ are the ends
    #[arg(short = 'k', long = "kernel", value_name = "PATTERN")]
    kernels: Vec<Pattern>,
    /// Only what was launched during the NVTX ranges, annotations or operators of this name
    #[arg(long = "range", value_name = "PATTERN")]
    ranges: Vec<Pattern>,
    /// Only these GPUs, by their numbers in the profile
    #[arg(long = "device", value_name = "N", value_delimiter = ',')]
    devices: Vec<u32>,
    /// Only what starts this long after the first event or later, such as 1.5s or 20ms
    #[arg(long, value_name = "TIME")]
    from: Option<Nanoseconds>,
    /// Only what starts before this
    #[arg(long, value_name = "TIME")]
    to: Option<Nanoseconds>,
    /// List every launch and copy in place of the summary
    #[arg(long)]
    trace: bool,
    /// Show the metrics of a Nsight Compute report whose name contains this
    #[arg(long = "metric", value_name = "PATTERN")]
    metrics: Vec<Pattern>,
    /// Add the spills, occupancy and advice of the kernels in this binary, package or folder
    #[arg(long = "binary", value_name = "FILE")]
    binaries: Vec<PathBuf>,
    /// How many rows each table has; 0 is all [default: one screen, and all in JSON]
    #[arg(short = 'n', long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    json: Json,
}

pub fn run(arguments: Arguments, ui: &mut Ui) -> Outcome {
    let inputs = |paths: &[PathBuf]| Vec::from_iter(paths.iter().map(|path| Input::from_argument(path)));
    let mut options = Options::default();
    (options.kernels, options.ranges, options.devices) = (arguments.kernels, arguments.ranges, arguments.devices);
    (options.from, options.to) = (arguments.from.map(|time| time.0), arguments.to.map(|time| time.0));
    (options.trace, options.metrics, options.binaries) =
        (arguments.trace, arguments.metrics, inputs(&arguments.binaries));
    let top = arguments.top.map(|top| if top == 0 { usize::MAX } else { top });

    let mut profile = profile(&inputs(&arguments.paths), &options, &ui.progress);
    if let (Some(top), true) = (top, arguments.json.json) {
        match &mut profile.trace {
            // Its events point into the kernels.
            Some(trace) => trace.truncate(top),
            None => profile.kernels.truncate(top),
        }
        profile.copies.truncate(top);
        profile.api_calls.truncate(top);
        profile.ranges.truncate(top);
        profile.findings.truncate(top);
    }
    ui.present("profile", arguments.json, &profile, &profile.errors, |profile, out, screen| match &profile.trace {
        Some(events) => trace::write(profile, events, top, out, screen),
        None => view::write(profile, &options, top, out, screen),
    })
}
