//! The edits that are to be made, and the fatbins that they are about.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::rope::Rope;
use crate::{Contents, Embedded, Entry, EntryKind, Fatbin, Fault, Object, Result};

/// [`Edits`] once no more can be added.
#[derive(Debug, Default)]
pub(super) struct Changes {
    pub(super) removed: HashSet<usize>,
    pub(super) replaced: HashMap<usize, Rope<'static>>,
    pub(super) texts: HashMap<usize, String>,
    /// The new cubin of an entry, which is in `replaced` too, by itself or with its group.
    pub(super) cubins: HashMap<usize, Arc<[u8]>>,
    /// For cubins outside any fatbin, by their addresses.
    pub(super) bare_cubins: HashMap<usize, Arc<[u8]>>,
}

impl Changes {
    pub(super) fn touch(&self, fatbin: &Fatbin<'_>) -> bool {
        let is_changed =
            |entry: Entry<'_>| self.removed.contains(&entry.id()) || self.replaced.contains_key(&entry.id());
        fatbin.entries().flatten().any(is_changed)
    }

    pub(super) fn bare_cubin(&self, old: &[u8]) -> Option<&[u8]> {
        self.bare_cubins.get(&old.as_ptr().addr()).map(|new| &**new)
    }

    /// The fatbins and cubins that change among a host's other data. Only new cubins go there.
    pub(super) fn among_data<'a>(&self, object: &Object<'a>) -> Result<Vec<Embedded<'a>>> {
        if self.cubins.is_empty() && self.bare_cubins.is_empty() || !matches!(object.contents()?, Contents::Host(_)) {
            return Ok(Vec::new());
        }
        // Those of CUDA 4.0 are found both ways.
        let registered: HashSet<_> = fatbins(object)?.iter().map(|fatbin| fatbin.bytes().as_ptr()).collect();
        let changes = |code: &Embedded<'a>| match code {
            Embedded::Fatbin(fatbin) => self.touch(fatbin) && !registered.contains(&fatbin.bytes().as_ptr()),
            Embedded::Cubin { bytes, .. } => self.bare_cubin(bytes).is_some(),
        };
        Ok(object.embedded().into_iter().flatten().filter(changes).collect())
    }

    /// The entries that stay, with members in place of their group.
    pub(super) fn kept<'a>(&self, fatbin: &Fatbin<'a>) -> Result<Vec<Entry<'a>>> {
        let mut kept = Vec::new();
        for entry in fatbin.entries() {
            match entry? {
                entry if self.removed.contains(&entry.id()) => {}
                group if group.kind() == EntryKind::GROUP => kept.extend(group.members()?),
                entry => kept.push(entry),
            }
        }
        kept.retain(|entry| !self.removed.contains(&entry.id()));
        Ok(kept)
    }
}

pub(super) fn fatbins<'a>(object: &Object<'a>) -> Result<Vec<Fatbin<'a>>> {
    match object.contents()? {
        Contents::Fatbin(section) => section.fatbins().collect(),
        Contents::Host(sections) => sections.iter().flat_map(|section| section.fatbins()).collect(),
        Contents::Cubin(_) | Contents::Foreign => Ok(Vec::new()),
    }
}

pub(super) fn require(condition: bool, fault: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(Fault::refused(fault)) }
}
