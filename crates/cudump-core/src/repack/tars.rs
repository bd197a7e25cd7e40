//! Lists and rewrites the tars in which conda stores its files.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read, Write};

use tar::{Archive, Builder, Entry, EntryType};

use super::changes::{Change, Changes, Fingerprint};
use super::member_list::MemberList;
use super::member_paths::resolved;

/// What each name stands for, to compare a new package with the old one.
#[derive(Default, PartialEq)]
pub struct Inventory(BTreeMap<String, Item>);

#[derive(PartialEq)]
struct Item {
    kind: EntryType,
    mode: Option<u32>,
    link: Option<Vec<u8>>,
    contents: Fingerprint,
}

impl Inventory {
    /// Also adds the links and manifests to `listing`.
    pub fn add(&mut self, tar: impl Read, listing: &mut MemberList) -> io::Result<()> {
        for entry in Archive::new(tar).entries()? {
            let mut entry = entry?;
            let (name, kind, mode) = (name_of(&entry), entry.header().entry_type(), entry.header().mode().ok());
            let link = entry.link_name_bytes().map(Vec::from);
            let target = String::from_utf8_lossy(link.as_deref().unwrap_or_default());
            match kind {
                EntryType::Symlink => listing.add_symbolic_link(&name, &target),
                EntryType::Link => listing.add_hard_link(&name, &resolved("", &target)),
                EntryType::GNUSparse => return Err(io::Error::other(format!("{name} is a sparse file"))),
                _ => {}
            }
            let contents = match kind.is_file() && MemberList::wants(&name) {
                true => Fingerprint::of(listing.add_manifest(&name, &mut entry)?)?,
                false => Fingerprint::of(&mut entry)?,
            };
            let earlier = self.0.insert(name.clone(), Item { kind, mode, link, contents });
            if earlier.is_some() && !kind.is_dir() && !kind.is_pax_global_extensions() {
                return Err(io::Error::other(format!("it has {name} twice")));
            }
        }
        Ok(())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn installed_size(&self) -> u64 {
        self.0.values().map(|item| item.contents.size).sum()
    }

    pub fn apply(&mut self, changes: &Changes) -> io::Result<()> {
        for (name, change) in changes.iter() {
            let item = self.0.get_mut(name).ok_or_else(|| io::Error::other(format!("{name} is not in it")))?;
            match change {
                Change::Removed => drop(self.0.remove(name)),
                Change::Replaced(staged) if !item.kind.is_hard_link() => item.contents = staged.fingerprint,
                Change::Replaced(_) => {}
            }
        }
        Ok(())
    }
}

/// Returns `out`, for its compressor to be finished.
pub fn rewrite<W: Write>(tar: impl Read, changes: &Changes, out: W) -> io::Result<W> {
    let mut new = Builder::new(out);
    for entry in Archive::new(tar).entries()? {
        let mut entry = entry?;
        let change = changes.get(&name_of(&entry));
        if let Some(Change::Removed) = change {
            continue;
        }
        let mut header = entry.header().clone();
        if !header.entry_type().is_pax_global_extensions() {
            copy_extensions(&mut entry, &mut new)?;
        }
        let (size, contents): (_, Box<dyn Read>) = match change {
            Some(Change::Replaced(staged)) if !header.entry_type().is_hard_link() => {
                (staged.fingerprint.size, Box::new(fs::File::open(&staged.path)?))
            }
            _ => (entry.size(), Box::new(entry)),
        };
        header.set_size(size);
        header.set_cksum();
        new.append(&header, contents)?;
    }
    new.into_inner()
}

/// What does not fit in the header: long names, and attributes.
fn copy_extensions(entry: &mut Entry<'_, impl Read>, new: &mut Builder<impl Write>) -> io::Result<()> {
    let mut extensions = BTreeMap::new();
    for extension in entry.pax_extensions()?.into_iter().flatten() {
        let extension = extension?;
        extensions.insert(extension.key().map_err(io::Error::other)?.to_owned(), extension.value_bytes().to_vec());
    }
    extensions.remove("size");
    if entry.path_bytes() != entry.header().path_bytes() {
        extensions.insert("path".into(), entry.path_bytes().into());
    }
    if let Some(link) = entry.link_name_bytes().filter(|link| Some(link) != entry.header().link_name_bytes().as_ref()) {
        extensions.insert("linkpath".into(), link.into());
    }
    new.append_pax_extensions(extensions.iter().map(|(key, value)| (key.as_str(), value.as_slice())))
}

fn name_of(entry: &Entry<'_, impl Read>) -> String {
    resolved("", &String::from_utf8_lossy(&entry.path_bytes()))
}
