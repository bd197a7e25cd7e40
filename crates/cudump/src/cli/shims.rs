//! `cudump shims`: commands with the names of NVIDIA's tools, for programs that run those.

use std::env::consts::EXE_SUFFIX;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use cudump_compat::Tool;
use cudump_core::outcome::{Outcome, Stop};
use cudump_core::temporary::Temporary;

use super::ui::Ui;

pub const TOOLS: [&str; 3] = [Tool::Cuobjdump.name(), Tool::Nvdisasm.name(), Tool::Nvprune.name()];
/// Every release of cudump contains this text, and so is known without being run.
static MARK: &[u8] = b"This program is cudump, which may replace it.";

/// Make commands with the names of NVIDIA's tools, for programs that run those
///
/// Makes cuobjdump, nvdisasm and nvprune in DIR. Each is cudump, which acts as the tool whose name it has. Put DIR first
/// on PATH, or point a program's own setting to it.
#[derive(clap::Args)]
#[command(arg_required_else_help = true, after_help = "Example:\n  cudump shims ~/.local/bin")]
pub struct Arguments {
    /// The folder to make them in
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Replace files of those names that are not cudump
    #[arg(short, long)]
    force: bool,
}

/// The tool that cudump acts as when it is started under this path.
pub fn tool_named(program: &Path) -> Option<&'static str> {
    TOOLS.into_iter().find(|tool| program.file_stem().is_some_and(|name| name.eq_ignore_ascii_case(tool)))
}

pub fn run(Arguments { folder, force }: Arguments, ui: &mut Ui) -> Outcome {
    let program = env::current_exe().and_then(fs::canonicalize);
    let program = program.map_err(|error| Stop::fatal(format_args!("cannot tell where cudump is: {error}")))?;
    let shims = TOOLS.map(|tool| folder.join(format!("{tool}{EXE_SUFFIX}")));
    // All are checked first, so that a refusal leaves no mixture of cudump's and NVIDIA's.
    let foreign: Vec<_> =
        shims.iter().filter(|shim| !force && is_foreign(shim)).map(|shim| shim.display().to_string()).collect();
    if !foreign.is_empty() {
        let verb = if foreign.len() == 1 { "is" } else { "are" };
        return Err(Stop::fatal(format_args!(
            "{} {verb} not cudump, so nothing was changed; --force replaces",
            foreign.join(", ")
        )));
    }
    for shim in shims {
        let made = fs::create_dir_all(&folder).and_then(|()| replace(&shim, &program));
        made.map_err(|error| Stop::fatal(format_args!("cannot make {}: {error}", shim.display())))?;
        writeln!(ui.out, "{}", shim.display())?;
    }
    let is_folder = |other: PathBuf| other.canonicalize().ok() == folder.canonicalize().ok();
    let is_on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(is_folder);
    if !is_on_path {
        ui.hint(format_args!("{} is not on PATH", folder.display()));
    }
    Ok(())
}

/// A link to a cudump that has since been moved is still its own.
fn is_foreign(shim: &Path) -> bool {
    match fs::metadata(shim) {
        Ok(metadata) if metadata.is_file() => {
            let binary = cudump_binary::Binary::open(shim);
            !binary.is_ok_and(|binary| memchr::memmem::find(binary.bytes(), std::hint::black_box(MARK)).is_some())
        }
        Ok(_) => true,
        Err(_) => fs::read_link(shim).is_ok_and(|target| target.file_stem().is_none_or(|name| name != "cudump")),
    }
}

/// In one step, so that a program that runs the tool meanwhile always finds one.
fn replace(shim: &Path, program: &Path) -> io::Result<()> {
    let folder = shim.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    // The program itself may have been given a tool's name, and must not become a link to itself.
    if shim.file_name().is_some_and(|name| folder.canonicalize().is_ok_and(|folder| folder.join(name) == program)) {
        return Ok(());
    }
    let made = Temporary::new(|| tempfile::Builder::new().make_in(folder, |path| link(program, path)))?;
    made.rename(shim)
}

#[cfg(unix)]
fn link(program: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(program, path)
}

/// Links need a privilege on Windows.
#[cfg(not(unix))]
fn link(program: &Path, path: &Path) -> io::Result<()> {
    fs::copy(program, path).map(drop)
}
