//! `cudump sass`: a listing made for people.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};

use cudump_analysis::LineTable;
use cudump_core::kernel::search::{Search, Wanted};
use cudump_core::kernel::{Columns, View};
use cudump_core::listings::each_listing;
use cudump_core::outcome::Outcome;
use cudump_core::{editable, listings};

use super::shared::{InputArguments, Json, KernelArguments, SourceArguments};
use super::ui::Ui;

/// Read machine code, with its loops, its spills, and notes on what it computes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cudump sass libkernels.so -k softmax --arch 90
  cudump sass kernel.cubin --source --live
  cudump sass kernel.cubin -k gemm --loop main --sched
  cudump sass --editable libkernels.so -k softmax --arch 90 > softmax.sass")]
pub struct Arguments {
    #[command(flatten)]
    inputs: InputArguments,
    #[command(flatten)]
    kernels: KernelArguments,
    #[command(flatten)]
    source: SourceArguments,
    /// Show stalls, and the barriers that each instruction waits for and sets
    #[arg(long)]
    sched: bool,
    /// Show how many registers are live
    #[arg(long)]
    live: bool,
    /// Show only this loop: a name from the table of loops, such as L1, or main
    #[arg(long = "loop", value_name = "NAME")]
    only_loop: Option<String>,
    #[command(flatten)]
    json: Json,
    /// Print one cubin as text that `asm` reads, or with -k some of its functions, which `patch` puts back
    #[arg(long, conflicts_with_all = ["sched", "live", "source", "source_root", "only_loop", "json"])]
    editable: bool,
    /// For --editable: only this module, counted from 1 in its file
    #[arg(long, value_name = "N", requires = "editable")]
    module: Option<usize>,
}

pub fn run(arguments: Arguments, ui: &mut Ui) -> Outcome {
    let (progress, sources) = (ui.progress.clone(), arguments.source.texts()?);
    let (inputs, query) = (arguments.inputs.inputs(), arguments.kernels.query());
    if arguments.editable {
        let mut options = editable::Options::default();
        (options.query, options.module) = (query, arguments.module);
        return match editable(&inputs, &options, &progress) {
            Ok(text) => Ok(ui.stream(|out| out.write_all(text.as_bytes()))?),
            Err(error) => {
                error.faults().iter().for_each(|fault| ui.error(fault));
                Ok(())
            }
        };
    }
    if arguments.json.json {
        let mut options = listings::Options::default();
        (options.query, options.only_loop) = (query, arguments.only_loop);
        let (written, errors) = listings::write_json(&inputs, &options, sources.as_ref(), &progress, &mut ui.out);
        errors.iter().for_each(|error| ui.error(error));
        return Ok(written?);
    }
    let search = Search::new(&query, Wanted::Functions, &progress);
    let view = View {
        markup: ui.screen.markup,
        columns: Columns { schedule: arguments.sched, live: arguments.live },
        // Scripts read the heading, and their shell may export `COLUMNS`.
        width: ui.screen.width.filter(|_| io::stdout().is_terminal()),
        sources: sources.as_ref(),
    };
    let lacks_lines = AtomicBool::new(false);
    ui.stream(|out| {
        each_listing(
            &search,
            &inputs,
            arguments.only_loop.as_deref(),
            sources.as_ref(),
            |unit, function, listing, structure, chosen| {
                if sources.is_some() && unit.lines(LineTable::Source).rows.is_empty() {
                    lacks_lines.store(true, Ordering::Relaxed);
                }
                view.function(unit, function, listing, &structure, chosen)
            },
            |text| out.write_all(text.as_bytes()),
        )
    })?;
    if lacks_lines.into_inner() {
        ui.warning(SourceArguments::NO_LINES);
    }
    search.finish().iter().for_each(|error| ui.error(error));
    Ok(())
}
