//! Applies changes to a folder, or to a copy of it. Links are never followed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::NamedTempFile;
use walkdir::WalkDir;

use super::changes::{Change, Changes};
use super::member_list::MemberList;
use super::size_change::SizeChange;
use crate::file_attributes::{self, LostAttribute};
use crate::files_read::FileId;
use crate::progress::Progress;
use crate::replacement::{self, TEMPORARY_PREFIX};
use crate::temporary::Temporary;

pub struct Folder {
    /// With links followed.
    root: PathBuf,
    /// Each folder comes before what it holds, so the first is the root.
    entries: Vec<Entry>,
}

struct Entry {
    below_root: PathBuf,
    metadata: fs::Metadata,
    /// `None` unless it is a file with several names.
    shared_id: Option<FileId>,
}

impl Folder {
    pub fn read(root: &Path, listing: &mut MemberList) -> io::Result<Self> {
        let mut folder = Self { root: root.canonicalize()?, entries: Vec::new() };
        let mut names_by_id = BTreeMap::<_, Vec<_>>::new();
        for found in WalkDir::new(&folder.root).sort_by_file_name() {
            let found = found.map_err(io::Error::other)?;
            let below_root = found.path().strip_prefix(&folder.root).map_err(io::Error::other)?.to_owned();
            let metadata = found.path().symlink_metadata()?;
            let entry = Entry { below_root, shared_id: FileId::if_hard_linked(found.path(), &metadata), metadata };
            let name = name_of(&entry.below_root);
            if entry.metadata.is_symlink() {
                let target = found.path().canonicalize().ok();
                listing.link_targets.extend(target.and_then(|path| path.strip_prefix(&folder.root).ok().map(name_of)));
            } else if entry.metadata.is_file() && MemberList::wants(&name) {
                listing.add_manifest(&name, fs::File::open(found.path())?)?;
            }
            entry.shared_id.iter().for_each(|id| names_by_id.entry(id.clone()).or_default().push(name.clone()));
            folder.entries.push(entry);
        }
        names_by_id.values().for_each(|names| listing.add_names_of_one_file(names));
        Ok(folder)
    }

    /// Whether the way to this file goes through no link.
    pub fn owns(&self, below_root: &Path) -> bool {
        let path = self.root.join(below_root);
        path.canonicalize().is_ok_and(|real| real == path)
    }

    /// A file with several names counts once.
    pub fn sizes(&self, changes: &Changes) -> SizeChange {
        let sum = |size_of: &dyn Fn(&Entry) -> Option<u64>| {
            let mut seen = HashSet::new();
            let files = self.entries.iter().filter(|entry| entry.metadata.is_file());
            let sized = files.filter_map(|entry| Some((entry.shared_id.as_ref(), size_of(entry)?)));
            sized.filter(|(id, _)| id.is_none_or(|id| seen.insert(id))).map(|(_, size)| size).sum()
        };
        let after = sum(&|entry| match entry.change(changes) {
            None => Some(entry.metadata.len()),
            Some(Change::Replaced(staged)) => Some(staged.fingerprint.size),
            Some(Change::Removed) => None,
        });
        SizeChange { before: sum(&|entry| Some(entry.metadata.len())), after }
    }

    /// Every new file is put beside its old one before any is replaced, so what can fail does so while nothing is changed.
    pub fn change_in_place(&self, changes: &Changes) -> io::Result<()> {
        let (mut ready, mut removed) = (Vec::new(), Vec::new());
        let mut placed = HashMap::<&Path, PathBuf>::new();
        for entry in &self.entries {
            let Some(change) = entry.change(changes) else { continue };
            let path = self.root.join(&entry.below_root);
            // Windows neither replaces nor removes a file that is read-only, or that a program has loaded.
            if cfg!(windows) {
                let is_read_only = entry.metadata.permissions().readonly();
                entry.named(if is_read_only { Err(io::Error::other("it is read-only")) } else { Ok(()) })?;
                drop(entry.named(fs::File::options().write(true).open(&path))?);
            }
            let Change::Replaced(staged) = change else {
                // This shows that its folder can be changed.
                drop(entry.named(beside(&path, |new| fs::File::create_new(new).map(drop)))?);
                removed.push(path);
                continue;
            };
            let new = entry.named(match placed.get(&*staged.path) {
                Some(other_name) => beside(&path, |new| fs::hard_link(other_name, new)),
                None => beside(&path, |new| link_or_copy(&staged.path, new)).and_then(|new| {
                    fs::File::options().write(true).open(new.path())?.sync_all()?;
                    file_attributes::copy(&path, new.path(), LostAttribute::IsAnError)?;
                    Ok(new)
                }),
            })?;
            placed.entry(&staged.path).or_insert_with(|| new.path().into());
            ready.push((new, path));
        }
        for (new, path) in ready {
            new.rename(&path)?;
        }
        removed.iter().try_for_each(fs::remove_file)
    }

    /// The copy takes the name `output` once it is whole.
    pub fn copy(&self, changes: &Changes, output: &Path, progress: &Progress) -> io::Result<()> {
        let copy = replacement::private_folder_in(replacement::folder_of(output))?;
        let mut first_names = HashMap::<&FileId, PathBuf>::new();
        progress.expect(self.entries.iter().map(|entry| entry.metadata.len()).sum());
        for entry in self.entries.iter().skip(1) {
            progress.advance(entry.metadata.len());
            let (old, new) = (self.root.join(&entry.below_root), copy.path().join(&entry.below_root));
            let first_name = entry.shared_id.as_ref().and_then(|id| first_names.get(id));
            entry.named(match (entry.change(changes), first_name) {
                (Some(Change::Removed), _) => continue,
                (_, Some(first_name)) => fs::hard_link(first_name, &new),
                (Some(Change::Replaced(staged)), None) => link_or_copy(&staged.path, &new)
                    .and_then(|()| file_attributes::copy(&old, &new, LostAttribute::IsAccepted)),
                (None, None) => entry.copy(&old, &new),
            })?;
            entry.shared_id.iter().for_each(|id| drop(first_names.insert(id, new.clone())));
        }
        // A folder that is read-only can only become so once it is filled.
        for entry in self.entries.iter().rev().filter(|entry| entry.metadata.is_dir()) {
            let (old, new) = (self.root.join(&entry.below_root), copy.path().join(&entry.below_root));
            entry.named(file_attributes::copy(&old, &new, LostAttribute::IsAccepted))?;
        }
        // On Windows, not every file system renames onto an empty folder.
        if cfg!(windows) && output.exists() {
            fs::remove_dir(output)?;
        }
        copy.keep(|copy| fs::rename(copy.path(), output).map(|()| drop(copy.keep())))
    }
}

impl Entry {
    fn change<'c>(&self, changes: &'c Changes) -> Option<&'c Change> {
        changes.get(&name_of(&self.below_root)).filter(|_| self.metadata.is_file())
    }

    fn copy(&self, old: &Path, new: &Path) -> io::Result<()> {
        match self.metadata.file_type() {
            kind if kind.is_dir() => return fs::create_dir(new),
            kind if kind.is_symlink() => copy_link(old, new)?,
            kind if kind.is_file() => {
                let mut file = fs::File::create_new(new)?;
                io::copy(&mut fs::File::open(old)?, &mut file)?;
                // Python checks its compiled files against the times of their sources.
                file.set_modified(self.metadata.modified()?)?;
            }
            _ => return Err(io::Error::other("a pipe, socket or device cannot be copied")),
        }
        file_attributes::copy(old, new, LostAttribute::IsAccepted)
    }

    fn named<T>(&self, result: io::Result<T>) -> io::Result<T> {
        result.map_err(|error| io::Error::other(format!("{}: {error}", self.below_root.display())))
    }
}

/// The name under which [`Changes`] knows a file.
pub fn name_of(below_root: &Path) -> String {
    below_root.iter().map(|step| step.to_string_lossy()).collect::<Vec<_>>().join("/")
}

fn beside(path: &Path, create: impl FnMut(&Path) -> io::Result<()>) -> io::Result<Temporary<NamedTempFile<()>>> {
    Temporary::new(|| tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(replacement::folder_of(path), create))
}

/// A folder may span file systems, and not all have hard links.
fn link_or_copy(old: &Path, new: &Path) -> io::Result<()> {
    fs::hard_link(old, new).or_else(|_| {
        let mut file = fs::File::create_new(new)?;
        let copied = fs::File::open(old).and_then(|mut old| io::copy(&mut old, &mut file));
        copied.map(drop).inspect_err(|_| drop(fs::remove_file(new)))
    })
}

#[cfg(unix)]
fn copy_link(old: &Path, new: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(fs::read_link(old)?, new)
}

#[cfg(windows)]
fn copy_link(old: &Path, new: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if old.is_dir() { symlink_dir(fs::read_link(old)?, new) } else { symlink_file(fs::read_link(old)?, new) }
}
