//! `cudump sass`: a listing made for people.

use std::sync::atomic::{AtomicBool, Ordering};

use cudump_analysis::LineTable;
use cudump_core::kernel::search::{Search, Wanted};
use cudump_core::kernel::{Columns, FunctionListing, Unit, View};
use cudump_core::outcome::Outcome;
use cudump_core::{editable, ordered};

use super::shared::{InputArguments, KernelArguments, SourceArguments};
use super::ui::Ui;

/// Read machine code, with labels, arrows, named constants and spills
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cudump sass libkernels.so -k softmax --arch 90
  cudump sass kernel.cubin --source --live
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
    /// Print one cubin as text that `asm` reads, or with -k some of its functions, which `patch` puts back
    #[arg(long, conflicts_with_all = ["sched", "live", "source", "source_root"])]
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
    let search = Search::new(&query, Wanted::Functions, &progress);
    let view = View {
        markup: ui.screen.markup,
        columns: Columns { schedule: arguments.sched, live: arguments.live },
        sources: sources.as_ref(),
    };
    let lacks_lines = AtomicBool::new(false);
    let prepare = |unit: &Unit<'_>| {
        ordered::map(&unit.functions, |function| {
            let listing = FunctionListing::new(unit, function);
            if let Some(fault) = listing.fault() {
                search.fail(unit.site.fault_in(&function.name, fault));
            }
            if sources.is_some() && unit.lines(LineTable::Source).rows.is_empty() {
                lacks_lines.store(true, Ordering::Relaxed);
            }
            view.function(unit, function, &listing)
        })
    };
    ui.stream(|out| {
        let write = |texts: Vec<String>| texts.iter().try_for_each(|text| out.write_all(text.as_bytes()));
        search.each_unit(&inputs, prepare, write)
    })?;
    if lacks_lines.into_inner() {
        ui.warning(SourceArguments::NO_LINES);
    }
    search.finish().iter().for_each(|error| ui.error(error));
    Ok(())
}
