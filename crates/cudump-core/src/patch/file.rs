//! Patches the chosen cubins of one binary.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use cudump_binary::{Cubin, CubinEdits, EntryKind, Fault, HostSectionKind, Rewritable, Rewritten};
use memchr::memmem;

use super::answer::PatchedImage;
use super::candidates::Original;
use super::difference::{changed_functions, has_mercury, refuse_stale_mercury};
use super::edit::Edit;
use super::error::Error;
use super::gpus::{Accounts, EditedImage};
use super::interface::{Interface, is_relocatable};
use crate::inputs::{File, Image, Module, Origin, Part};
use crate::names::some_of;
use crate::repack::SizeChange;

pub struct Patcher<'p> {
    edit: &'p Edit,
    chosen: &'p HashSet<Original>,
    places: HashSet<&'p str>,
    /// By the hash of the original, so that identical copies cost one assembly.
    new_cubins: HashMap<u128, Vec<u8>>,
    pub patched: Vec<PatchedImage>,
    pub accounts: Accounts,
    pub warnings: Vec<Fault>,
}

/// A chosen cubin, with all that it lies in.
struct Site<'s, 'a> {
    file: &'a File,
    module: &'s Module<'a>,
    part: &'s Part<'a>,
    image: &'s Image<'a>,
}

impl<'p> Patcher<'p> {
    pub fn new(edit: &'p Edit, chosen: &'p HashSet<Original>) -> Self {
        let (new_cubins, accounts) = (HashMap::new(), Accounts::default());
        let places = chosen.iter().map(|original| &*original.place).collect();
        Self { edit, chosen, places, new_cubins, patched: Vec::new(), accounts, warnings: Vec::new() }
    }

    /// `None` if the file has no chosen cubin.
    pub fn patch<'a>(&mut self, file: &'a File, modules: &[Module<'a>]) -> Result<Option<Rewritten<'a>>, Error> {
        let (mut edits, patched_before) = (CubinEdits::default(), self.patched.len());
        for module in modules {
            let mut edited = Vec::new();
            for (part, image) in
                module.parts().flat_map(|part| part.images().into_iter().map(move |image| (part, image)))
            {
                if self.edit.may_replace(&image) && self.places.contains(&*Original::place(file, module, &image)) {
                    edited.extend(self.replace(Site { file, module, part, image: &image }, &mut edits)?);
                }
            }
            if !edited.is_empty() {
                self.accounts.add_patched(module, &edited);
            }
        }
        if self.patched.len() == patched_before {
            return Ok(None);
        }
        let rewritten = edits.apply(&file.binary).map_err(|error| file.place.locate(error))?;
        self.warnings.extend(rewritten.notes().iter().map(|note| file.place.locate(Fault::refused(note))));
        Ok(Some(rewritten))
    }

    fn replace<'a>(
        &mut self,
        site: Site<'_, 'a>,
        edits: &mut CubinEdits<'a>,
    ) -> Result<Option<EditedImage<'a>>, Error> {
        let Site { file, module, part, image } = site;
        let locate = |error: Fault| file.place.locate(error.within(image.location));
        let old = image.cubin().map_err(|error| file.place.locate(error))?;
        let original = Original::of(file, module, image, &old);
        if !self.chosen.contains(&original) {
            return Ok(None);
        }
        let bytes = match self.new_cubins.entry(original.hash) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let in_cubin = |error| if let Error::Fault(fault) = error { locate(fault).into() } else { error };
                let new = self.edit.applied_to(image, &old).map_err(in_cubin)?;
                self.warnings.extend(new.warnings);
                unknown.insert(new.bytes)
            }
        };
        let new = Cubin::parse(&bytes[..]).map_err(locate)?;
        let functions = changed_functions(&old, &new);
        let mut notes = site.check(&old, &new, &functions).map_err(locate)?;
        if self.edit.is_from(&old) == Some(false) {
            notes.push("the text was printed from another cubin, or from this one before it was changed".into());
        }

        if old.image() == new.image() {
            notes = vec!["the edit is the same as this cubin, so nothing changes".into()];
        } else if let Some(entry) = image.entry() {
            edits.replace(entry, &new).map_err(|error| file.place.locate(error))?;
            let is_stale =
                |other: &Image<'_>| other.kind == EntryKind::BESIDE_CUBIN && other.target.number == image.target.number;
            for stale in part.images().into_iter().filter(is_stale) {
                stale.entry().into_iter().for_each(|entry| edits.remove(entry));
                notes.push(format!(
                    "the entry {} is removed, because a driver might take it instead",
                    stale.target_name()
                ));
            }
        } else {
            edits.replace_bare(image.stored(), bytes);
        }
        self.warnings.extend(notes.iter().map(|note| locate(Fault::refused(note))));
        self.patched.push(PatchedImage {
            member: file.place.inner_name(),
            module: module.number,
            place: original.place,
            target: image.target_name(),
            relocatable: is_relocatable(&old),
            size: SizeChange { before: old.image().len() as u64, after: new.image().len() as u64 },
            functions,
        });
        Ok(Some(EditedImage { image: image.clone(), has_mercury: has_mercury(&new) }))
    }
}

impl Site<'_, '_> {
    /// Refuses an edit that cannot stand in for `old`. Returns what may keep it from taking effect.
    fn check(&self, old: &Cubin<'_>, new: &Cubin<'_>, changed: &[String]) -> Result<Vec<String>, Fault> {
        if old.is_64_bit() != new.is_64_bit() {
            return Err(Fault::refused("its addresses have another width than those of the edit"));
        }
        let (old_interface, new_interface) = (Interface::of(old)?, Interface::of(new)?);
        old_interface.check(&new_interface, |name| self.may_register(name))?;
        refuse_stale_mercury(old, new, changed)?;

        let mut notes = self.notes_on_linking(old);
        let known = old_interface.names();
        let added: Vec<_> = new_interface.kernels().filter(|name| !known.contains(*name)).collect();
        if !added.is_empty() && self.module.origin == Origin::Registered {
            notes.push(format!("the host code does not know the edit's new kernels: {}", some_of(&added)));
        }
        if has_mercury(new) && !has_mercury(old) && !changed.is_empty() {
            notes.push("the edit has Mercury sections, and this cubin has none to tell whether they are stale".into());
        }
        if let Some(((old, _), (new, _))) = old.toolkit().zip(new.toolkit()).filter(|((old, _), (new, _))| new > old) {
            notes.push(format!(
                "the edit was built by CUDA {new}, and needs a newer driver than this code of CUDA {old}"
            ));
        }
        if self.module.origin == Origin::Data {
            notes.push("it lies among other data, so the program decides whether to load it".into());
        }
        Ok(notes)
    }

    fn notes_on_linking(&self, old: &Cubin<'_>) -> Vec<String> {
        let file = self.file.binary.bytes();
        let is_finished = file.starts_with(b"MZ") || Rewritable::of(file).is_ok_and(|kind| kind == Rewritable::Linked);
        let is_linked = !self.module.linked.is_empty();
        let has_lto_ir = self.module.images(true).any(|image| image.kind == EntryKind::LTO_IR);
        let notes = [
            (
                self.image.is_relocatable && is_linked,
                "this is relocatable code, and what was linked from it stays as it is",
            ),
            (
                is_relocatable(old) && !is_linked && !is_finished,
                "this is relocatable code, so the edit takes effect with the next device link",
            ),
            (
                !self.image.is_relocatable && !self.module.relocatable.is_empty() && !is_finished,
                "a new device link would start from the relocatable code, which lacks the edit",
            ),
            (has_lto_ir, "link-time optimisation would start from the LTO-IR beside it, which lacks the edit"),
        ];
        notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into()).collect()
    }

    /// Host code registers each kernel and variable by its name, so it has none whose name is not among its data. Whoever
    /// loads a cubin or fatbin by themselves may ask for any.
    fn may_register(&self, name: &str) -> bool {
        let text = [name.as_bytes(), b"\0"].concat();
        let sections = self.file.binary.objects().into_iter().flat_map(|object| object.sections());
        let mut others =
            sections.filter(|section| matches!(section.kind, HostSectionKind::Data | HostSectionKind::Code));
        self.module.origin != Origin::Registered
            || self.module.is_incomplete
            || others.any(|section| memmem::find(section.bytes, &text).is_some())
    }
}
