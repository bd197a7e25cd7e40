//! The files in which conda lists what a package installs, and what an environment has installed.

use std::collections::HashMap;

use cudump_binary::Fault;
use serde_json::Value;

use super::changes::{Change, Changes, Fingerprint};
use super::member_paths::{parent, resolved};

#[derive(Clone, Copy)]
pub enum Kind {
    /// `info/paths.json`.
    Paths,
    /// `conda-meta/PACKAGE.json` in an environment.
    Installed,
    /// A name on each line.
    Names,
    /// `info/has_prefix`: a placeholder and a mode may stand before each name.
    Prefixed,
}

impl Kind {
    pub fn of(name: &str) -> Option<Self> {
        let mut steps = name.rsplit('/');
        match (steps.next()?, steps.next()?) {
            ("paths.json", "info") => Some(Self::Paths),
            ("files" | "no_link", "info") => Some(Self::Names),
            ("has_prefix", "info") => Some(Self::Prefixed),
            (file, "conda-meta") if file.ends_with(".json") => Some(Self::Installed),
            _ => None,
        }
    }

    /// `None` if it lists no file that changes.
    pub fn updated(self, name: &str, contents: &[u8], changes: &Changes) -> Result<Option<Vec<u8>>, Fault> {
        let root = parent(parent(name));
        let change_of = |path: &str| changes.get(&resolved(root, path));
        let is_removed = |path: &str| matches!(change_of(path), Some(Change::Removed));
        if let Self::Names | Self::Prefixed = self {
            let names_removed = |line: &&[u8]| is_removed(self.name_in(String::from_utf8_lossy(line).trim()));
            let lines = contents.split_inclusive(|&byte| byte == b'\n');
            let updated: Vec<u8> = lines.filter(|line| !names_removed(line)).flatten().copied().collect();
            return Ok(Some(updated).filter(|updated| updated != contents));
        }
        let old: Value = match serde_json::from_slice(contents) {
            Ok(old) => old,
            // Deeper in a folder, the name may be a coincidence.
            Err(_) if !root.is_empty() => return Ok(None),
            Err(error) => return Err(Fault::damaged(format_args!("this list of files is damaged ({error})"))),
        };
        let mut new = old.clone();
        if let Some(Value::Array(files)) = new.get_mut("files") {
            files.retain(|file| !file.as_str().is_some_and(is_removed));
        }
        let paths = if let Self::Paths = self { "/paths" } else { "/paths_data/paths" };
        if let Some(Value::Array(entries)) = new.pointer_mut(paths) {
            entries.retain(|entry| !entry["_path"].as_str().is_some_and(is_removed));
            self.update_hashes(entries, |entry| match change_of(entry["_path"].as_str()?)? {
                Change::Replaced(staged) => Some(staged.fingerprint),
                Change::Removed => None,
            });
        }
        Ok((new != old).then(|| format!("{new:#}\n").into_bytes()))
    }

    fn name_in(self, line: &str) -> &str {
        let after_mode = [" text ", " binary "].into_iter().find_map(|mode| Some(line.split_once(mode)?.1));
        after_mode.filter(|_| matches!(self, Self::Prefixed)).unwrap_or(line).trim_matches('"')
    }

    fn update_hashes(self, entries: &mut [Value], replaced: impl Fn(&Value) -> Option<Fingerprint>) {
        // The entry of a symbolic link has the hash of the file that it leads to.
        let by_old_hash = entries.iter().filter_map(|entry| {
            Some((entry["sha256"].as_str()?.to_owned(), (entry["size_in_bytes"].clone(), replaced(entry)?)))
        });
        let by_old_hash: HashMap<_, _> = by_old_hash.collect();
        for entry in entries {
            let link_hash = entry["sha256"].as_str().filter(|_| entry["path_type"] == "softlink");
            let (new, has_its_size) = match (replaced(entry), link_hash.and_then(|hash| by_old_hash.get(hash))) {
                (Some(new), _) => (new, true),
                // Some builders give the size of that file, and others that of the link.
                (None, Some((old_size, new))) => (*new, entry["size_in_bytes"] == *old_size),
                (None, None) => continue,
            };
            // In an environment, `sha256` goes on telling of the package that the file came from.
            let hash_field = if let Self::Paths = self { "sha256" } else { "sha256_in_prefix" };
            entry[hash_field] = new.sha256.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into();
            if has_its_size {
                entry["size_in_bytes"] = new.size.into();
            }
        }
    }
}
