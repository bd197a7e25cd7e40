//! `cudump cuobjdump`: lists, prints and extracts the device code in a binary, as NVIDIA's tool does.

mod choice;
mod dump;
mod elf;
mod entry_header;
mod extract;
mod files;
mod function_files;
mod hints;
mod items;
mod list;
mod names;
mod request;
mod resources;
mod sass;
mod sources;
mod symbols;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cudump_binary::Location;
use items::{Item, Items, Selection};
use request::{Action, Request};

use crate::console::{Console, Outcome, Stop};
use crate::release::Release;

const NO_DEVICE_CODE: u8 = 255;

/// The file that a command works on, and the part of it that was asked for.
struct Input<'a> {
    /// The path as NVIDIA prints it: after the working directory, with nothing resolved.
    path: &'a Path,
    release: &'static Release,
    items: Items<'a>,
    selection: Selection<'a>,
}

pub fn run(arguments: Vec<OsString>, console: &mut Console) -> Outcome {
    let Some(request) = Request::parse(arguments, console)? else { return Ok(()) };
    let Request { file, release, sources, architecture, with_relocatable, action } = request;
    let selection = Selection { sources: sources.as_deref(), architecture, with_relocatable };
    let path: PathBuf = std::env::current_dir().unwrap_or_default().join(if file == Path::new("-") {
        "stdin".as_ref()
    } else {
        &*file
    });
    let binary =
        crate::inputs::open(&file).map_err(|cause| Stop::fatal(format_args!("{}: {cause}", path.display())))?;
    let input = Input { path: &path, release, items: Items::new(&binary), selection };
    if !input.items.may_have_code() {
        return input.report_no_device_code(console);
    }
    input.report_missing_sources(console)?;
    match action {
        Action::Dump(dump) => dump::run(&input, &dump, console),
        Action::List { cubins, ptx } => list::run(&input, cubins, ptx, console),
        Action::ListFunctions => function_files::run(&input, None, console),
        Action::ExtractFunctions(patterns) => function_files::run(&input, Some(&patterns), console),
        Action::Extract { cubins, ptx } => extract::run(&input, cubins.as_deref(), ptx.as_deref(), console),
    }
}

impl<'a> Input<'a> {
    fn selected(&self) -> impl Iterator<Item = Item<'a>> {
        self.items.select(self.selection)
    }

    fn announce_member(&self, member: Location<'_>, console: &mut Console) -> io::Result<()> {
        console.out.write_parts(&[b"\nmember ", self.path.as_os_str().as_encoded_bytes(), b":"])?;
        for name in member.cpu.map(str::as_bytes).into_iter().chain(member.member) {
            console.out.write_parts(&[name, b":"])?;
        }
        console.out.write_all(b"\n")
    }

    fn report(&self, fault: impl Display, console: &mut Console) -> io::Result<()> {
        console.error(format_args!("{}: {fault}", self.path.display()))
    }

    /// A bare cubin names no source, and is shown all the same.
    fn report_missing_sources(&self, console: &mut Console) -> io::Result<()> {
        let all = || self.items.code(Selection { with_relocatable: self.selection.with_relocatable, ..Selection::ALL });
        for wanted in self.selection.sources.into_iter().flatten() {
            if !all().any(|code| code.entry().is_none_or(|entry| sources::is_from(entry, wanted))) {
                console.warning(format_args!("Source file listed in --file '{wanted}' not found"))?;
                console.hint(|| Some(hints::known_sources(self)))?;
            }
        }
        Ok(())
    }

    fn report_no_device_code(&self, console: &mut Console) -> Outcome {
        for item in self.selected() {
            if let Item::Member(member) = item {
                self.announce_member(member, console)?;
            }
        }
        let cause = match self.items.is_foreign() {
            true => ": it is not an executable, library, object, fatbin or cubin",
            false => "",
        };
        console.set_status(NO_DEVICE_CODE);
        Ok(console.info(format_args!("File '{}' does not contain device code{cause}", self.path.display()))?)
    }
}
