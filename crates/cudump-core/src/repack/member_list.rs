//! What ties the files of a package or folder to one another: links, and the manifests that list their hashes.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Read};

use cudump_binary::{Fault, Step};

use super::changes::{Change, Changes};
use super::member_paths::{parent, resolved};
use super::{conda_manifests, record};
use crate::bytes::Bytes;

/// Enough for a million files.
const MAX_SIZE_OF_MANIFESTS: u64 = 256 << 20;

#[derive(Default)]
pub struct MemberList {
    /// The files that a link would miss if they were removed.
    pub link_targets: HashSet<String>,
    /// The further names of each file that has hard links, by its first name.
    hard_links: BTreeMap<String, Vec<String>>,
    manifests: BTreeMap<String, Vec<u8>>,
    size_of_manifests: u64,
}

impl MemberList {
    pub fn wants(name: &str) -> bool {
        record::is_record(name) || record::signed_by(name).is_some() || conda_manifests::Kind::of(name).is_some()
    }

    /// For a file that it [`wants`](Self::wants). Returns the contents.
    pub fn add_manifest(&mut self, name: &str, contents: impl Read) -> io::Result<&[u8]> {
        let mut bytes = Vec::new();
        let read = contents.take(MAX_SIZE_OF_MANIFESTS - self.size_of_manifests).read_to_end(&mut bytes);
        self.size_of_manifests += read.map_err(|error| io::Error::other(format!("{name}: {error}")))? as u64;
        if self.size_of_manifests == MAX_SIZE_OF_MANIFESTS {
            return Err(io::Error::other(format!("its lists of files are over {}", Bytes(MAX_SIZE_OF_MANIFESTS))));
        }
        self.manifests.insert(name.into(), bytes);
        Ok(&self.manifests[name])
    }

    pub fn add_symbolic_link(&mut self, name: &str, target: &str) {
        self.link_targets.insert(resolved(parent(name), target));
    }

    /// In a tar, where the link has no contents of its own.
    pub fn add_hard_link(&mut self, name: &str, target: &str) {
        self.link_targets.insert(target.into());
        self.hard_links.entry(target.into()).or_default().push(name.into());
    }

    /// In a folder, where each name can go without the others.
    pub fn add_names_of_one_file(&mut self, names: &[String]) {
        self.hard_links.extend(names.split_first().map(|(first, others)| (first.clone(), others.to_vec())));
    }

    /// Adds the changes that follow from those to the device code.
    pub fn complete(&self, changes: &mut Changes, warnings: &mut Vec<Fault>) -> Result<(), Fault> {
        self.follow_hard_links(changes);
        for (name, lines) in self.manifests.iter().filter(|(name, _)| record::is_record(name)) {
            let updated = record::updated(name, lines, changes);
            if updated != *lines {
                changes.replace_by_bytes(name, &updated)?;
            }
        }
        for name in self.manifests.keys() {
            if record::signed_by(name).is_some_and(|record| changes.get(record).is_some()) {
                warnings
                    .push(Fault::refused(format_args!("{name} is left out, because the signature no longer holds")));
                changes.insert(name, Change::Removed);
            }
        }
        // These come last, because they list the `RECORD`s too.
        for (name, contents) in &self.manifests {
            let Some(kind) = conda_manifests::Kind::of(name).filter(|_| !changes.is_empty()) else { continue };
            if let Some(updated) = kind
                .updated(name, contents, changes)
                .map_err(|cause| cause.within([Step::PackageMember(name.clone())]))?
            {
                changes.replace_by_bytes(name, &updated)?;
            }
        }
        Ok(())
    }

    fn follow_hard_links(&self, changes: &mut Changes) {
        for (first, others) in &self.hard_links {
            let names = [first].into_iter().chain(others);
            let mut known = names.clone().filter_map(|name| changes.get(name));
            let Some(change) = known.find(|change| matches!(change, Change::Replaced(_))).cloned() else { continue };
            for name in names {
                if !matches!(changes.get(name), Some(Change::Removed)) {
                    changes.insert(name, change.clone());
                }
            }
        }
    }
}
