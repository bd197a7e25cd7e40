//! The order of things: read the edit, find its place, patch, look for other copies, write.

use std::collections::HashSet;
use std::path::Path;

use cudump_binary::{Fault, FaultKind, Rewritten};

use super::answer::{OtherCopy, Patching};
use super::candidates::{Candidates, is_edit_itself};
use super::edit::Edit;
use super::error::Error;
use super::file::Patcher;
use super::gpus::that_may_load;
use super::options::Options;
use crate::assemble;
use crate::files_read::FileId;
use crate::inputs::{File, Found, Input, Module};
use crate::ordered;
use crate::progress::Progress;
use crate::repack::{self, Command, Members};

struct Run<'r> {
    patcher: Patcher<'r>,
    edit: &'r Edit,
    edit_file: Option<&'r FileId>,
    /// How many cubins were chosen.
    expected: usize,
    /// The modules that have a kernel of the edit's, until it is known which kernels have changed.
    copies: Vec<(OtherCopy, Vec<u32>)>,
    warnings: Vec<Fault>,
}

/// Puts `edit` into the place that it came from. It is a cubin, or the text of one or of some of its functions. `output`
/// may be the input, and without one nothing is written.
///
/// After an error, no file has changed.
pub fn patch(
    input: &Path,
    edit: &Input,
    output: Option<&Path>,
    options: &Options,
    progress: &Progress,
) -> Result<Patching, Error> {
    repack::check_paths(Run::NAME, input, output)?;
    let edit_file = edit.bytes().is_none().then(|| FileId::of(edit.path())).flatten();
    let output_file = output.and_then(|output| FileId::of(&repack::file_within(input, output)));
    if edit_file.is_some() && edit_file == output_file && edit_file != FileId::of(input) {
        let cause = "this is the edit, and is not overwritten";
        return Err(Fault::invalid_option(cause).in_file(edit.path()).into());
    }
    let mut assembly = assemble::Options::default();
    assembly.allow_hazards = options.allow_hazards;
    let (edit_name, edit, edit_file) =
        (edit.path().display().to_string(), Edit::read(edit, assembly)?, edit_file.as_ref());
    let (chosen, errors) = Candidates::find(input, &edit, edit_file, progress)?.choose(input, &edit, &options.at)?;

    let patcher = Patcher::new(&edit, &chosen);
    let mut run =
        Run { patcher, edit: &edit, edit_file, expected: chosen.len(), copies: Vec::new(), warnings: Vec::new() };
    let repacked = repack::repack(input, output, &mut run, progress)?;
    let Run { patcher: Patcher { patched, mut accounts, warnings, .. }, copies, warnings: unread, .. } = run;
    let changed: HashSet<_> = patched.iter().flat_map(|image| &image.functions).collect();
    let mut other_copies = Vec::new();
    for (mut copy, gpus) in copies {
        copy.kernels.retain(|name| changed.contains(name));
        if !copy.kernels.is_empty() {
            accounts.add_other_copy(&gpus);
            other_copies.push(copy);
        }
    }
    // Damage within the one file that was asked for has not stood in the way.
    let has_members = input.is_dir() || repacked.installed_size.is_some();
    let (errors, damage) = if has_members { (errors, Vec::new()) } else { (Vec::new(), errors) };
    Ok(Patching {
        input: input.display().to_string(),
        edit: edit_name,
        output: repacked.output,
        size: repacked.size,
        installed_size: repacked.installed_size,
        patched,
        other_copies,
        gpus: accounts.finish(),
        warnings: [warnings, damage, unread, repacked.warnings].concat(),
        errors,
    })
}

impl Run<'_> {
    fn file<'a>(&mut self, file: &'a File) -> Result<Option<Rewritten<'a>>, Error> {
        // The search has reported the damage.
        let modules = file.modules(&mut Vec::new());
        let patched_before = self.patcher.patched.len();
        let rewritten = self.patcher.patch(file, &modules)?;
        let patched: HashSet<_> = self.patcher.patched[patched_before..].iter().map(|image| image.module).collect();
        let copy_in = |module: &Module<'_>| {
            let kernels = if patched.contains(&module.number) { &[][..] } else { &module.contents()?.kernels };
            let kernels: Vec<_> = kernels.iter().filter(|name| self.edit.has(name)).cloned().collect();
            let (member, location) = (file.place.inner_name(), module.location().to_string());
            let copy = OtherCopy { member, module: module.number, location, kernels };
            Ok((!copy.kernels.is_empty()).then(|| (copy, that_may_load(module))))
        };
        for copy in ordered::collect(&modules, Module::least_size, copy_in) {
            match copy {
                Ok(copy) => self.copies.extend(copy),
                Err(fault) => self.warnings.push(file.place.locate(Fault::about(fault, "it may hold another copy"))),
            }
        }
        Ok(rewritten)
    }

    fn check_all_found(&self) -> Result<(), Fault> {
        match self.patcher.patched.len() >= self.expected {
            true => Ok(()),
            false => Err(changed_meanwhile()),
        }
    }
}

impl Command for Run<'_> {
    type Error = Error;
    const NAME: &'static str = "patch";

    fn only_file<'a>(&mut self, file: &'a File, _: bool) -> Result<Rewritten<'a>, Error> {
        let rewritten = self.file(file)?.ok_or_else(changed_meanwhile)?;
        self.check_all_found()?;
        Ok(rewritten)
    }

    fn members(&mut self, found: impl Iterator<Item = Found>, members: &mut Members<'_>, _: bool) -> Result<(), Error> {
        for found in found {
            match found {
                Found::File(file) if !is_edit_itself(&file, self.edit_file) => {
                    if let Some(rewritten) = self.file(&file)? {
                        members.check(&file.place)?;
                        members.replace(&file.place, &rewritten)?;
                    }
                }
                Found::Fault(fault) if fault.kind() == FaultKind::NoTemporarySpace => return Err(fault.into()),
                _ => {}
            }
        }
        Ok(self.check_all_found()?)
    }
}

fn changed_meanwhile() -> Fault {
    Fault::io("the input has changed while it was being read")
}
