//! `cudump graph`: one kernel's control flow as a picture.

use std::path::PathBuf;

use cudump_core::kernel::search::{Search, Wanted};
use cudump_core::kernel::{FunctionListing, Single};
use cudump_core::outcome::{Outcome, Stop};
use cudump_core::wording::list;

use super::output_file::save;
use super::shared::{InputArguments, KernelArguments};
use super::ui::Ui;
use crate::drawing::{Extent, draw};

const MAX_BLOCKS: usize = 3000;

/// Draw a kernel's control flow as SVG
///
/// If the kernel was built for several targets, the newest is drawn.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cudump graph libkernels.so -k softmax --arch 90 -o softmax.svg")]
pub struct Arguments {
    #[command(flatten)]
    inputs: InputArguments,
    #[command(flatten)]
    kernels: KernelArguments,
    /// The file to write; - is standard output
    #[arg(short, long, value_name = "OUT.svg")]
    output: PathBuf,
    /// The maximum number of instructions shown in a block
    #[arg(long, value_name = "N", default_value_t = 24)]
    block_lines: usize,
}

pub fn run(arguments: Arguments, ui: &mut Ui) -> Outcome {
    let progress = ui.progress.clone();
    let (inputs, query) = (arguments.inputs.inputs(), arguments.kernels.query());
    let search = Search::new(&query, Wanted::Functions, &progress);
    let files: Vec<_> = search.files(&inputs).collect();
    let images = search.all_images(&files);
    if let Some(Single { site, image, name, section, alternatives }) = search.single(&images)? {
        let title = format!("{}  {}", name.short(), site.target);
        let detail = Extent { title: Some(&title), block_lines: arguments.block_lines, max_blocks: MAX_BLOCKS };
        let drawing = search.open(site, image, |unit| {
            let function = unit.functions.iter().find(|function| function.section == section);
            let listing = FunctionListing::new(unit, function.expect("it was found in this cubin"));
            listing.fault().into_iter().for_each(|fault| search.fail(site.fault_in(&name, fault)));
            draw(&listing, detail)
        });
        if let Some(svg) = drawing.transpose().map_err(|cause| Stop::fatal(format_args!("{title}: {cause}")))? {
            save(&arguments.output, &arguments.inputs.paths, svg.as_bytes(), ui)?;
        }
        if !alternatives.is_empty() {
            let targets = list(alternatives);
            ui.hint(format_args!("drew the one for {} in {site}; --arch picks among {targets}", site.target));
        }
    }
    search.finish().iter().for_each(|error| ui.error(error));
    Ok(())
}
