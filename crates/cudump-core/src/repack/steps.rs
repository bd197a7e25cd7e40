//! The order of things for each kind of input: survey, check, write, read back, rename.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use cudump_binary::{Binary, Fault, Rewritten, Step};

use super::changes::Changes;
use super::folder::Folder;
use super::member_list::MemberList;
use super::members::Members;
use super::package::Package;
use super::size_change::SizeChange;
use crate::inputs::{self, File, Found, Input};
use crate::progress::Progress;
use crate::replacement::{self, Replacement, replaceable};

/// Decides what becomes of each binary. After an error, nothing is written.
pub trait Command {
    type Error: From<Fault>;
    /// For messages.
    const NAME: &'static str;

    /// For an input that is one binary.
    fn only_file<'a>(&mut self, file: &'a File, is_in_place: bool) -> Result<Rewritten<'a>, Self::Error>;

    /// For what the walk finds in a package or folder.
    fn members(
        &mut self,
        found: impl Iterator<Item = Found>,
        members: &mut Members<'_>,
        is_in_place: bool,
    ) -> Result<(), Self::Error>;
}

#[derive(Default)]
pub struct Repacked {
    /// The file or folder that was written.
    pub output: Option<String>,
    pub size: SizeChange,
    /// Of the members of a package.
    pub installed_size: Option<SizeChange>,
    pub warnings: Vec<Fault>,
}

/// Refuses streams, which cannot be read twice.
pub fn check_paths(command: &str, input: &Path, output: Option<&Path>) -> Result<(), Fault> {
    if output.is_some_and(|output| output == Path::new("-")) {
        return Err(Fault::invalid_option(format_args!(
            "{command} reads its output back, so it cannot write to standard output; name a file"
        )));
    }
    if !input.is_file() && !input.is_dir() && (input.exists() || input == Path::new("-")) {
        let cause = format!("this is not a regular file; {command} takes one binary, package or folder");
        return Err(Fault::unsupported(cause).in_file(input));
    }
    Ok(())
}

/// `output` may be the input, and without one nothing is written.
pub fn repack<C: Command>(
    input: &Path,
    output: Option<&Path>,
    command: &mut C,
    progress: &Progress,
) -> Result<Repacked, C::Error> {
    check_paths(C::NAME, input, output)?;
    let output = match output {
        Some(output) if !input.is_dir() => Some(output_file(input, output)?),
        output => output.map(Path::to_owned),
    };
    let repacked = match input.is_dir() {
        true => repack_folder(input, output.as_deref(), command, progress)?,
        false => repack_file(input, output.as_deref(), command, progress)?,
    };
    Ok(Repacked { output: output.map(|output| output.display().to_string()), ..repacked })
}

fn output_file(input: &Path, output: &Path) -> Result<PathBuf, Fault> {
    if input.exists() && output.to_string_lossy().ends_with(std::path::is_separator) {
        fs::create_dir_all(output).map_err(|error| replacement::cannot_write(output, error))?;
    }
    Ok(file_within(input, output))
}

/// The output for a file, where `output` may be a folder to put it in.
pub fn file_within(input: &Path, output: &Path) -> PathBuf {
    input.file_name().filter(|_| output.is_dir()).map_or_else(|| output.to_owned(), |name| output.join(name))
}

fn repack_file<C: Command>(
    input: &Path,
    output: Option<&Path>,
    command: &mut C,
    progress: &Progress,
) -> Result<Repacked, C::Error> {
    if inputs::is_recording(&Input::at(input)) {
        let cause = "a profile cannot be written; `cudump extract` gives its cubins";
        return Err(Fault::unsupported(cause).in_file(input).into());
    }
    let is_in_place = output.is_some_and(|output| replaceable(output) == replaceable(input));
    let replacement = output.map(Replacement::new).transpose()?;
    let mut found = inputs::walk(&[Input::at(input)], progress);
    let repacked = match found.next() {
        Some(Found::File(file)) => {
            let rewritten = command.only_file(&file, is_in_place)?;
            replacement.iter().try_for_each(|replacement| replacement.write(&rewritten))?;
            Repacked { size: SizeChange { before: file.place.size, after: rewritten.size() }, ..Repacked::default() }
        }
        Some(Found::Package(_)) => repack_package(input, found, replacement.as_ref(), is_in_place, command, progress)?,
        Some(Found::Fault(fault)) => return Err(fault.into()),
        _ => {
            let cause = "this is not an executable, library, object, fatbin or package";
            return Err(Fault::unsupported(cause).in_file(input).into());
        }
    };
    replacement.map_or(Ok(()), |replacement| replacement.finish(input))?;
    Ok(repacked)
}

fn repack_package<C: Command>(
    input: &Path,
    found: impl Iterator<Item = Found>,
    output: Option<&Replacement>,
    is_in_place: bool,
    command: &mut C,
    progress: &Progress,
) -> Result<Repacked, C::Error> {
    let old = Binary::open(input).map_err(|error| error.in_file(input))?;
    let opened = Package::open(old.bytes(), C::NAME, progress);
    let (mut package, listing) = opened.map_err(|error| Fault::unsupported(error).in_file(input))?;
    let mut changes =
        output.map_or_else(Changes::for_dry_run, |output| Changes::for_output(output.name(), output.folder()));
    let mut members =
        Members { command: C::NAME, folder: None, link_targets: &listing.link_targets, changes: &mut changes };
    command.members(found, &mut members, is_in_place)?;
    let mut warnings = Vec::new();
    listing.complete(&mut changes, &mut warnings)?;

    // Only compressing it tells the size of a package.
    let file = output.map_or_else(tempfile::tempfile, |output| output.file().try_clone());
    let new = file.and_then(|file| package.write(&changes, &file, progress)).map_err(|error| changes.fault(error))?;
    let installed = package.verify(old.bytes(), new.bytes(), &changes, progress);
    let installed_size = Some(installed.map_err(|error| changes.fault(replacement::wrong_result(error)))?);
    let size = SizeChange { before: old.bytes().len() as u64, after: new.bytes().len() as u64 };
    Ok(Repacked { output: None, size, installed_size, warnings })
}

fn repack_folder<C: Command>(
    input: &Path,
    output: Option<&Path>,
    command: &mut C,
    progress: &Progress,
) -> Result<Repacked, C::Error> {
    let unreadable = |error| Fault::io(format_args!("cannot read the folder: {error}")).in_file(input);
    let root = input.canonicalize().map_err(unreadable)?;
    let destination = output.map(|output| output_folder(&root, output)).transpose()?;
    let is_in_place = destination.as_ref() == Some(&root);
    let mut changes = match output.zip(destination.as_deref()) {
        Some((output, _)) if is_in_place => Changes::for_output(output, &root),
        Some((output, destination)) => Changes::for_output(output, replacement::folder_of(destination)),
        None => Changes::for_dry_run(),
    };
    let mut listing = MemberList::default();
    let folder = Folder::read(input, &mut listing).map_err(unreadable)?;
    // The walk has listed the top of the folder when it gives its first file, so it never meets the waiting room.
    let found = inputs::walk(&[Input::at(input)], progress).filter(|found| !is_broken_link(found));
    let link_targets = &listing.link_targets;
    let mut members = Members { command: C::NAME, folder: Some(&folder), link_targets, changes: &mut changes };
    command.members(found, &mut members, is_in_place)?;
    let mut warnings = Vec::new();
    listing.complete(&mut changes, &mut warnings)?;
    let size = folder.sizes(&changes);
    match destination {
        Some(_) if is_in_place => folder.change_in_place(&changes),
        Some(destination) => folder.copy(&changes, &destination, progress),
        None => Ok(()),
    }
    .map_err(|error| changes.fault(error))?;
    Ok(Repacked { size, warnings, ..Repacked::default() })
}

/// With links followed. Two trees are never merged, because files that pruning removed would live on.
fn output_folder(root: &Path, output: &Path) -> Result<PathBuf, Fault> {
    let real = output
        .canonicalize()
        .or_else(|error| Ok(replacement::folder_of(output).canonicalize()?.join(output.file_name().ok_or(error)?)));
    let real = real.map_err(|error: io::Error| replacement::cannot_write(output, error))?;
    let is_free = real.symlink_metadata().is_err() || fs::read_dir(&real).is_ok_and(|mut files| files.next().is_none());
    match () {
        () if real == root => Ok(real),
        () if real.starts_with(root) => Err(replacement::cannot_write(output, "it lies within the input")),
        () if !is_free => Err(replacement::cannot_write(output, "name a new or empty folder, or the input itself")),
        () => Ok(real),
    }
}

/// Links are kept as they are, so one that leads nowhere is no fault here.
fn is_broken_link(found: &Found) -> bool {
    matches!(found, Found::Fault(fault) if matches!(fault.place(), [Step::File(path)] if path.is_symlink() && !path.exists()))
}
