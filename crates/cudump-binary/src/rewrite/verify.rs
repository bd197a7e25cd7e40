//! Holds a rewritten file against its original, using the ordinary readers and nothing of the layout's reasoning.

use std::collections::HashMap;

use object::read::archive::ArchiveFile;

use super::changes::{Changes, fatbins, require};
use super::elf;
use crate::{Binary, Contents, Embedded, Entry, Fatbin, Object, Result};

pub(super) fn compare(old: &Binary, new: &Binary, changes: &Changes) -> Result<()> {
    let (old_objects, new_objects) = (old.objects(), new.objects());
    require(old_objects.len() == new_objects.len(), "it has other members")?;
    require(indexed_members(old) == indexed_members(new), "its index of symbols leads to other members")?;
    let mut pairs = old_objects.iter().zip(&new_objects);
    pairs.try_for_each(|(old, new)| compare_objects(old, new, changes).map_err(|error| error.within(old.location())))
}

fn compare_objects(old: &Object<'_>, new: &Object<'_>, changes: &Changes) -> Result<()> {
    if let (Some(cubin), Contents::Cubin(_)) = (changes.bare_cubin(old.bytes()), old.contents()?) {
        return require(is_padded(new.bytes(), cubin), "it is not the new cubin");
    }
    let (old_fatbins, new_fatbins, among_data) = (fatbins(old)?, fatbins(new)?, changes.among_data(old)?);
    if among_data.is_empty() && !old_fatbins.iter().any(|fatbin| changes.touch(fatbin)) {
        return require(old.bytes() == new.bytes(), "it has changed");
    }
    require(old_fatbins.len() == new_fatbins.len(), "it has another number of fatbins")?;
    old_fatbins.iter().zip(&new_fatbins).try_for_each(|(old, new)| compare_fatbins(old, new, changes))?;
    if !among_data.is_empty() {
        compare_embedded(old, new, changes)?;
    }
    require(wrappers(old, &old_fatbins) == wrappers(new, &new_fatbins), "a wrapper no longer leads to its fatbin")?;
    // Other hosts keep their layout.
    if elf::is_linked(old.bytes()).is_ok() && old.bytes().starts_with(&object::elf::ELFMAG) {
        elf::compare_hosts(old.bytes(), new.bytes())?;
    }
    Ok(())
}

fn compare_fatbins(old: &Fatbin<'_>, new: &Fatbin<'_>, changes: &Changes) -> Result<()> {
    let (wanted, found) = (changes.kept(old)?, Changes::default().kept(new)?);
    require(wanted.len() == found.len(), "a fatbin has other entries than it should")?;
    for (wanted, found) in wanted.into_iter().zip(found) {
        let is_right = match (changes.texts.get(&wanted.id()), changes.cubins.get(&wanted.id())) {
            (Some(text), _) => found.kind().is_ptx() && found.unpack_text()? == text.as_bytes(),
            (_, Some(cubin)) => {
                (wanted.kind(), wanted.target(), wanted.compression(), wanted.identifier())
                    == (found.kind(), found.target(), found.compression(), found.identifier())
                    && is_padded(&found.unpack()?, cubin)
            }
            _ => is_same(&wanted, &found)?,
        };
        require(is_right, "it has changed").map_err(|error| error.within(wanted.location()))?;
    }
    Ok(())
}

fn compare_embedded(old: &Object<'_>, new: &Object<'_>, changes: &Changes) -> Result<()> {
    let [old, new] = [old, new].map(|object| Vec::from_iter(object.embedded().into_iter().flatten()));
    require(old.len() == new.len(), "it has other device code among its data")?;
    old.iter().zip(&new).try_for_each(|pair| match pair {
        (Embedded::Fatbin(old), Embedded::Fatbin(new)) => compare_fatbins(old, new, changes),
        (old, new) => {
            require(new.bytes() == changes.bare_cubin(old.bytes()).unwrap_or(old.bytes()), "a cubin has changed")
        }
    })
}

fn is_padded(found: &[u8], wanted: &[u8]) -> bool {
    found.strip_prefix(wanted).is_some_and(|padding| padding.iter().all(|&byte| byte == 0))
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

#[cfg(test)]
mod tests {
    use object::write::{Object, Relocation};
    use object::{Architecture, BinaryFormat, Endianness, RelocationFlags, SectionKind};

    use super::*;

    fn fatbin(payloads: &[u8]) -> Vec<u8> {
        let entry = |&payload| [&[2, 0, 1, 1, 64, 0, 0, 0, 8][..], &[0; 55], &[payload; 8]].concat();
        let entries: Vec<_> = payloads.iter().flat_map(entry).collect();
        [&crate::fatbin::MAGIC[..], &[1, 0, 16, 0], &(entries.len() as u64).to_le_bytes(), &entries].concat()
    }

    /// Two fatbins, and a wrapper with this offset.
    fn object(first: &[u8], offset: usize, code: &[u8]) -> Binary {
        let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
        let mut section = |name: &str, kind, data: &[u8]| {
            let section = object.add_section(Vec::new(), name.into(), kind);
            object.append_section_data(section, data, 8);
            section
        };
        section(".text", SectionKind::Text, code);
        let fatbins = section(".nv_fatbin", SectionKind::ReadOnlyData, &[fatbin(first), fatbin(&[3, 4])].concat());
        let wrapper = [&crate::host::WRAPPER_MAGIC.to_le_bytes()[..], &[0; 20]].concat();
        let wrappers = section(".nvFatBinSegment", SectionKind::Data, &wrapper);
        let (symbol, flags) =
            (object.section_symbol(fatbins), RelocationFlags::Elf { r_type: object::elf::R_X86_64_64 });
        object.add_relocation(wrappers, Relocation { offset: 8, symbol, addend: offset as i64, flags }).unwrap();
        Binary::from_bytes(object.write().unwrap())
    }

    #[test]
    fn finds_each_way_in_which_a_rewrite_can_go_wrong() {
        let (stale, fresh) = (fatbin(&[1, 2]).len(), fatbin(&[2]).len());
        let old = object(&[1, 2], stale, b"code");
        let first = fatbins(&old.objects()[0]).unwrap()[0].entries().next().unwrap().unwrap();
        let changes = Changes { removed: [first.id()].into(), ..Changes::default() };
        compare(&old, &object(&[2], fresh, b"code"), &changes).unwrap();
        for (new, fault) in [
            (object(&[1, 2], stale, b"code"), "other entries"),
            (object(&[1], fresh, b"code"), "entry 2 (sm_0): it has changed"),
            (object(&[2], stale, b"code"), "a wrapper no longer leads"),
            (object(&[2], 0, b"code"), "a wrapper no longer leads"),
            (object(&[2], fresh, b"coda"), ".text has changed"),
        ] {
            let found = compare(&old, &new, &changes).unwrap_err().to_string();
            assert!(found.contains(fault), "{found}");
        }
    }
}
