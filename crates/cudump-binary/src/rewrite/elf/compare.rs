//! Checks that a rewritten ELF file has the host code and data of its original, and that it loads them.

use std::collections::HashMap;

use super::file::constants::*;
use super::file::{ElfFile, Section};
use super::repacked::fatbin_name;
use crate::Result;
use crate::rewrite::changes::require;

pub fn compare_hosts(old: &[u8], new: &[u8]) -> Result<()> {
    let (old, new) = (ElfFile::parse(old)?, ElfFile::parse(new)?);
    require(old.sections.len() == new.sections.len(), "it has other sections")?;
    // Sections of one name keep their order.
    let mut counterparts = HashMap::<_, Vec<_>>::new();
    new.sections.iter().rev().for_each(|section| counterparts.entry(section.name).or_default().push(section));
    for before in &old.sections {
        let after = counterparts.get_mut(&before.name).and_then(Vec::pop);
        let is_whole = after.is_some_and(|after| is_same(&old, before, &new, after));
        let is_loaded = after.is_some_and(|after| is_loaded(&old, before) == is_loaded(&new, after));
        let name = String::from_utf8_lossy(old.name(before));
        require(is_whole && is_loaded, &format!("its section {name} has changed"))?;
    }
    let has_build_id = |file: &ElfFile<'_>| file.build_id_in_first_page().is_some();
    require(has_build_id(&new) || !has_build_id(&old), "its build ID has left the first page")?;
    require(is_loadable(&new) || !is_loadable(&old), "its segments cannot be loaded")
}

fn is_same(old: &ElfFile<'_>, before: &Section, new: &ElfFile<'_>, after: &Section) -> bool {
    let name = old.name(before);
    let is_data = before.kind == SHT_PROGBITS && name != b".interp";
    // Only data can hold a pointer to a fatbin, except that a 32-bit object keeps its addends in place.
    let may_point = before.is_loaded() && before.flags & SHF_EXECINSTR == 0 || !old.is_linked() && old.word == 4;
    (before.size == after.size || fatbin_name(name).is_some())
        && (!is_data || fatbin_name(name).is_some() || before.address == after.address)
        && (!is_data || may_point || fatbin_name(name).is_some() || old.bytes(before) == new.bytes(after))
}

fn is_loaded(file: &ElfFile<'_>, section: &Section) -> bool {
    section.range().is_empty() || file.segments.iter().any(|segment| segment.loads(section.range(), section.address))
}

fn is_loadable(file: &ElfFile<'_>) -> bool {
    let loads = || file.segments.iter().filter(|segment| segment.kind == PT_LOAD);
    loads().all(|segment| segment.address.wrapping_sub(segment.offset) % segment.alignment.max(1) == 0)
        && loads().zip(loads().skip(1)).all(|(segment, next)| segment.address + segment.memory_size <= next.address)
}
