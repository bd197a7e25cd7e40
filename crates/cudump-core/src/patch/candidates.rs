//! Finds the cubins that an edit could replace, and chooses among them. It changes nothing.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use cudump_binary::{Cubin, Fault, FaultKind, Target};
use xxhash_rust::xxh3::xxh3_128;

use super::edit::{Edit, Fitness};
use super::error::Error;
use crate::files_read::FileId;
use crate::inputs::{self, File, Image, Input, Module};
use crate::names::Pattern;
use crate::ordered;
use crate::progress::Progress;
use crate::wording::list;

/// One cubin of the input.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Original {
    pub place: String,
    /// The same for identical copies.
    pub hash: u128,
}

#[derive(Default)]
pub struct Candidates {
    found: Vec<(Original, Fitness)>,
    /// Of all the cubins in the input.
    targets: BTreeSet<Target>,
    /// What could not be read.
    faults: Vec<Fault>,
}

impl Original {
    pub fn of(file: &File, module: &Module<'_>, image: &Image<'_>, cubin: &Cubin<'_>) -> Self {
        Self { place: Self::place(file, module, image), hash: xxh3_128(cubin.image()) }
    }

    /// The module's number tells apart the members of an archive that have one name.
    pub fn place(file: &File, module: &Module<'_>, image: &Image<'_>) -> String {
        let steps = file.place.inner_name().into_iter().chain([image.location.to_string()]);
        let path = Vec::from_iter(steps.filter(|step| !step.is_empty())).join(": ");
        format!("{path}{}module {}", if path.is_empty() { "" } else { ", " }, module.number)
    }
}

impl Candidates {
    /// `edit_file` may lie in the folder that is searched, and is no candidate there.
    pub fn find(input: &Path, edit: &Edit, edit_file: Option<&FileId>, progress: &Progress) -> Result<Self, Fault> {
        let mut candidates = Self::default();
        for file in inputs::files(&[Input::at(input)], progress) {
            match file {
                Ok(file) if is_edit_itself(&file, edit_file) => {}
                Ok(file) => candidates.add_file(&file, edit),
                Err(fault) if fault.kind() == FaultKind::NoTemporarySpace => return Err(fault),
                Err(fault) => candidates.faults.push(fault),
            }
        }
        Ok(candidates)
    }

    fn add_file(&mut self, file: &File, edit: &Edit) {
        let modules = file.modules(&mut self.faults);
        let judge = |module: &Module<'_>| {
            let judge_image = |image: Image<'_>| {
                let cubin = image.cubin()?;
                let fitness = edit.fitness(&image, &cubin).map_err(|error| error.within(image.location))?;
                Ok(fitness.map(|fitness| (Original::of(file, module, &image, &cubin), fitness)))
            };
            Vec::from_iter(module.images(true).filter(|image| edit.may_replace(image)).map(judge_image))
        };
        for judged in ordered::collect(&modules, Module::least_size, judge).into_iter().flatten() {
            match judged {
                Ok(candidate) => self.found.extend(candidate),
                Err(fault) => self.faults.push(file.place.locate(fault)),
            }
        }
        let cubins = modules.iter().flat_map(|module| module.images(true)).filter(|image| image.kind.is_cubin());
        self.targets.extend(cubins.map(|image| image.target));
    }

    /// Also returns what could not be read, and so may hold another candidate.
    pub fn choose(
        mut self,
        input: &Path,
        edit: &Edit,
        at: &[String],
    ) -> Result<(HashSet<Original>, Vec<Fault>), Error> {
        let no_match = |cause: String| Fault::no_match(cause).in_file(input);
        if self.found.is_empty() {
            if self.targets.is_empty() && !self.faults.is_empty() {
                return Err(self.faults.swap_remove(0).into());
            }
            let targets = if self.targets.is_empty() { "no target".into() } else { list(&self.targets) };
            let unread = self.faults.first().map(|fault| format!("; not all of it could be read: {fault}"));
            let (original, unread) = (edit.describe_original(), unread.unwrap_or_default());
            return Err(no_match(format!("it has no {original}; it has cubins for {targets}{unread}")).into());
        }
        let mut chosen = if at.is_empty() { best_of(self.found.iter().collect())? } else { HashSet::new() };
        for text in at {
            let Ok(pattern) = text.parse::<Pattern>();
            let is_exact = self.found.iter().any(|(original, _)| original.place == *text);
            let is_there = |place: &str| if is_exact { place == text } else { pattern.matches_text(place) };
            let there: Vec<_> = self.found.iter().filter(|(original, _)| is_there(&original.place)).collect();
            if there.is_empty() {
                let first = &self.found[0].0.place;
                return Err(no_match(format!("no cubin that the edit fits is at '{text}'; one is at '{first}'")).into());
            }
            chosen.extend(best_of(there)?);
        }
        Ok((chosen, self.faults))
    }
}

pub fn is_edit_itself(file: &File, edit_file: Option<&FileId>) -> bool {
    file.place.below_folder.is_some()
        && edit_file.is_some_and(|edit| FileId::of(&file.place.path).as_ref() == Some(edit))
}

/// The one that fits best, with its identical copies.
fn best_of(candidates: Vec<&(Original, Fitness)>) -> Result<HashSet<Original>, Error> {
    let top = candidates.iter().map(|(_, fitness)| *fitness).max();
    let best = || candidates.iter().filter(|(_, fitness)| Some(*fitness) == top).map(|(original, _)| original);
    let hashes: HashSet<_> = best().map(|original| original.hash).collect();
    if hashes.len() > 1 {
        return Err(Error::Ambiguous(best().map(|original| original.place.clone()).collect()));
    }
    Ok(candidates
        .iter()
        .map(|(original, _)| original)
        .filter(|original| hashes.contains(&original.hash))
        .cloned()
        .collect())
}
