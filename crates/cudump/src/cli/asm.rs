//! `cudump asm`: from text to a cubin, or to bare instructions.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use cudump_binary::Target;
use cudump_core::assemble::{Options, assemble, assemble_raw, decoded};
use cudump_core::code_name::parse_target;
use cudump_core::outcome::{Outcome, Stop};
use same_file::Handle;

use super::diagnostics::SourceText;
use super::output_file::save;
use super::ui::Ui;

/// Make a cubin from text
///
/// The text is what `sass --editable` prints, or a kernel written by hand. Addresses, register counts and debug
/// information follow the edit. A line without a control code such as [B------:R-:W2:-:S01] has one chosen for it.
/// Changed code that has a scheduling hazard is refused, with status 1.
#[derive(clap::Args)]
#[command(arg_required_else_help = true)]
#[command(after_help = "Examples:
  cudump asm kernel.sass -o kernel.cubin
  cudump asm --raw --arch sm_90a instructions.sass -o instructions.bin")]
pub struct Arguments {
    /// The text; - is standard input
    #[arg(value_name = "FILE")]
    source: PathBuf,
    /// Write changed code even if it has hazards
    #[arg(long, conflicts_with = "raw")]
    allow_hazards: bool,
    /// Read and write instructions alone, without a cubin around them: the inverse of nvdisasm -b
    #[arg(long, requires = "arch")]
    raw: bool,
    /// The architecture for --raw: 90 or sm_90a
    #[arg(long, value_parser = parse_target, requires = "raw")]
    arch: Option<Target>,
    /// The file to write; - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

pub fn run(Arguments { source, arch, output, allow_hazards, raw: _ }: Arguments, ui: &mut Ui) -> Outcome {
    if output == Path::new("-") && io::stdout().is_terminal() {
        return Err(Stop::fatal("machine code is not written to a terminal; give -o a file"));
    }
    let is_piped = source == Path::new("-");
    let name = if is_piped { "<stdin>".into() } else { source.display().to_string() };
    let text = if is_piped { read_standard_input() } else { std::fs::read(&source) };
    let text = text.map_err(|error| Stop::fatal(format_args!("cannot read {name}: {error}")))?;
    let mut options = Options::default();
    options.allow_hazards = allow_hazards;
    let assembled = match arch {
        Some(arch) => assemble_raw(&text, arch).map(|raw| (raw.code, raw.warnings)),
        None => assemble(&text, &options).map(|whole| (whole.cubin, whole.warnings)),
    };
    let shown = SourceText { name: &name, text: &decoded(&text) };
    let Ok((bytes, warnings)) = assembled.map_err(|error| shown.fail(&error, ui)) else { return Ok(()) };
    shown.warn(&warnings, ui);
    let input = if is_piped { is_standard_input(&output).then(|| output.clone()) } else { Some(source) };
    save(&output, input.as_slice(), &bytes, ui)
}

fn is_standard_input(path: &Path) -> bool {
    path.is_file() && Handle::from_path(path).is_ok_and(|file| Handle::stdin().is_ok_and(|input| input == file))
}

fn read_standard_input() -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    io::stdin().read_to_end(&mut text).map(|_| text)
}
