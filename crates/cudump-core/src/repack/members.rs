//! The files of a package or folder, as a command that changes them sees them.

use std::collections::HashSet;

use cudump_binary::{Fault, Rewritten};

use super::changes::{Change, Changes};
use super::folder::{self, Folder};
use super::member_paths::resolved;
use crate::inputs::Place;

pub struct Members<'m> {
    pub(super) command: &'static str,
    pub(super) folder: Option<&'m Folder>,
    pub(super) link_targets: &'m HashSet<String>,
    pub(super) changes: &'m mut Changes,
}

impl Members<'_> {
    /// The error says why the file has to stay as it is.
    pub fn check(&self, place: &Place) -> Result<(), Fault> {
        let depth = usize::from(self.folder.is_none());
        if place.members.len() > depth {
            let package = Place { members: place.members[..depth].to_vec(), ..place.clone() };
            return Err(package.locate(Fault::unsupported(format_args!(
                "a package within a package or folder is left as it is; {} it by itself",
                self.command
            ))));
        }
        if name_of(place).contains(char::REPLACEMENT_CHARACTER) {
            return Err(place.locate(Fault::unsupported("its name is not valid text, so it is left as it is")));
        }
        match self.folder.zip(place.below_folder.as_ref()) {
            Some((folder, path)) if !folder.owns(path) => {
                Err(place.locate(Fault::refused("a link leads out of the folder to this file, so it is left as it is")))
            }
            _ => Ok(()),
        }
    }

    /// Whether a link would miss the file if it were removed.
    pub fn is_link_target(&self, place: &Place) -> bool {
        self.link_targets.contains(&name_of(place))
    }

    pub fn replace(&mut self, place: &Place, rewritten: &Rewritten<'_>) -> Result<(), Fault> {
        self.changes.replace_by_rewritten(&name_of(place), rewritten)
    }

    pub fn remove(&mut self, place: &Place) {
        self.changes.insert(&name_of(place), Change::Removed);
    }
}

/// The name under which [`Changes`] knows it.
fn name_of(place: &Place) -> String {
    match &place.below_folder {
        Some(path) => folder::name_of(path),
        None => resolved("", &place.members.join("/")),
    }
}
