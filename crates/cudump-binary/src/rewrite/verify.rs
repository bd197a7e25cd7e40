//! Holds a rewritten file against its original, using the ordinary readers and nothing of the layout's reasoning.

use std::collections::HashMap;

use object::read::archive::ArchiveFile;

use super::{Changes, elf, fatbins};
use crate::{Binary, Entry, Error, Fatbin, Object, Result};

pub(super) fn compare(old: &Binary, new: &Binary, changes: &Changes) -> Result<()> {
    let (old_objects, new_objects) = (old.objects(), new.objects());
    require(old_objects.len() == new_objects.len(), "it has other members")?;
    require(indexed_members(old) == indexed_members(new), "its index of symbols leads to other members")?;
    let mut pairs = old_objects.iter().zip(&new_objects);
    pairs.try_for_each(|(old, new)| compare_objects(old, new, changes).map_err(|error| error.within(old.location())))
}

fn compare_objects(old: &Object<'_>, new: &Object<'_>, changes: &Changes) -> Result<()> {
    let (old_fatbins, new_fatbins) = (fatbins(old)?, fatbins(new)?);
    if !old_fatbins.iter().any(|fatbin| changes.touch(fatbin)) {
        return require(old.bytes() == new.bytes(), "it has changed");
    }
    require(old_fatbins.len() == new_fatbins.len(), "it has another number of fatbins")?;
    let nothing = Changes { removed: Default::default(), replaced: Default::default() };
    for (old, new) in old_fatbins.iter().zip(&new_fatbins) {
        let (wanted, found) = (changes.kept(old)?, nothing.kept(new)?);
        require(wanted.len() == found.len(), "a fatbin has other entries than it should")?;
        for (wanted, found) in wanted.into_iter().zip(found) {
            require(is_same(&wanted, &found)?, "it has changed").map_err(|error| error.within(wanted.location()))?;
        }
    }
    require(wrappers(old, &old_fatbins) == wrappers(new, &new_fatbins), "a wrapper no longer leads to its fatbin")?;
    match old.bytes() {
        data if data.starts_with(&object::elf::ELFMAG) => elf::compare_hosts(data, new.bytes()),
        _ => Ok(()),
    }
}

fn is_same(old: &Entry<'_>, new: &Entry<'_>) -> Result<bool> {
    let is_copy = !old.parts()[0].is_empty() && old.parts() == new.parts();
    let is_alike = (old.kind(), old.target(), old.code_version(), old.identifier(), old.options())
        == (new.kind(), new.target(), new.code_version(), new.identifier(), new.options());
    Ok(is_copy || is_alike && old.unpack()? == new.unpack()?)
}

/// For each wrapper, which of the fatbins it leads to.
fn wrappers(object: &Object<'_>, fatbins: &[Fatbin<'_>]) -> Vec<Option<usize>> {
    let numbers: HashMap<_, _> = fatbins.iter().map(|fatbin| fatbin.bytes().as_ptr()).zip(0..).collect();
    object.registrations().iter().map(|wrapper| numbers.get(&wrapper.fatbin.as_ptr()).copied()).collect()
}

/// The name of the member that an archive's index gives for each symbol.
fn indexed_members(binary: &Binary) -> Option<Vec<Option<&[u8]>>> {
    let archive = ArchiveFile::parse(binary.bytes()).ok()?;
    let symbols = archive.symbols().ok()??;
    Some(symbols.map(|symbol| Some(archive.member(symbol.ok()?.offset()).ok()?.name())).collect())
}

pub(super) fn require(condition: bool, fault: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::new(fault)) }
}
