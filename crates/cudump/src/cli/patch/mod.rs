//! `cudump patch`: puts an edited cubin back into the file that it came from.

mod view;

use std::path::PathBuf;

use cudump_core::Input;
use cudump_core::outcome::{Outcome, Stop};
use cudump_core::patch::{Error, Options, patch};

use super::diagnostics::SourceText;
use super::shared::Json;
use super::ui::Ui;

const EXAMPLES: &str = "\
Examples:
  cudump patch libkernels.so edited.cubin -o patched.so
  cudump sass --editable model.whl -k saxpy --arch 90 > saxpy.sass
  cudump patch model.whl saxpy.sass -o dist/
  cudump patch site-packages edited.cubin --dry-run";

/// Put an edited cubin or kernel back into a library, program, package or folder
///
/// The edit replaces the cubin with the same target and kernels, and every identical copy of it, also when it has
/// grown. The output tells which GPUs will run the edit, and which will still load other code or PTX. Changed text that has a
/// scheduling hazard is refused, with status 1.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "cudump patch FILE EDIT -o OUT [OPTIONS]")]
pub struct Arguments {
    /// The file or folder to patch
    file: PathBuf,
    /// The edited cubin, or text from sass --editable, with or without -k; - is standard input
    edit: PathBuf,
    /// Patch only the cubin whose place contains this, where the edit fits several. It may be repeated
    #[arg(long, value_name = "PLACE")]
    at: Vec<String>,
    /// Write changed text even if it has hazards
    #[arg(long)]
    allow_hazards: bool,
    /// What to write, which may be the input; for a file, also a folder to put it in
    #[arg(short, long, value_name = "OUT", required_unless_present = "dry_run")]
    output: Option<PathBuf>,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    json: Json,
}

pub fn run(Arguments { file, edit, at, allow_hazards, output, dry_run, json }: Arguments, ui: &mut Ui) -> Outcome {
    let mut options = Options::default();
    (options.at, options.allow_hazards) = (at, allow_hazards);
    let output = output.as_deref().filter(|_| !dry_run);
    match patch(&file, &Input::from_argument(&edit), output, &options, &ui.progress) {
        Ok(patching) => {
            patching.warnings.iter().for_each(|warning| ui.warning(warning));
            ui.present("patch", json, &patching, &patching.errors, view::write)
        }
        Err(ref error @ Error::Ambiguous(ref places)) => {
            ui.error(format_args!("{}: {error}; choose with --at and a part of a place", file.display()));
            places.iter().for_each(|place| ui.note(format_args!("--at '{place}'")));
            Ok(())
        }
        Err(Error::Text { error, text }) => {
            SourceText { name: &edit.display().to_string(), text: &text }.fail(&error, ui);
            Ok(())
        }
        Err(other) => Err(Stop::fatal(other)),
    }
}
