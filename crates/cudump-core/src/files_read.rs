//! The files that the running command has read, so that no output replaces one of them.
//!
//! Only a command keeps this list. In a program that uses the library it would grow without end.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

static FILES: Mutex<Option<HashMap<FileId, Snapshot>>> = Mutex::new(None);

/// The same for every name of a file: symbolic links, hard links, and other spellings.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FileId {
    Numbered {
        device: u64,
        number: u64,
    },
    /// Some file systems of Windows give all files one number, so there it counts only for a file with hard links.
    RealPath(PathBuf),
}

/// A file as it was when it was opened.
struct Snapshot {
    path: PathBuf,
    size: u64,
    modified: Option<SystemTime>,
}

impl FileId {
    /// `metadata` is that of the file to which `path` leads.
    #[cfg(unix)]
    pub fn new(_path: &Path, metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self::Numbered { device: metadata.dev(), number: metadata.ino() }
    }

    #[cfg(windows)]
    pub fn new(path: &Path, metadata: &Metadata) -> Self {
        let real_path = || Self::RealPath(path.canonicalize().unwrap_or_else(|_| path.into()));
        Self::if_hard_linked(path, metadata).unwrap_or_else(real_path)
    }

    /// `None` unless it is a regular file with several names.
    #[cfg(unix)]
    pub fn if_hard_linked(path: &Path, metadata: &Metadata) -> Option<Self> {
        (metadata.is_file() && std::os::unix::fs::MetadataExt::nlink(metadata) > 1).then(|| Self::new(path, metadata))
    }

    #[cfg(windows)]
    pub fn if_hard_linked(path: &Path, metadata: &Metadata) -> Option<Self> {
        let file = metadata.is_file().then(|| fs::File::open(path))?.ok()?;
        let facts = winapi_util::file::information(&file).ok().filter(|facts| facts.number_of_links() > 1)?;
        Some(Self::Numbered { device: facts.volume_serial_number(), number: facts.file_index() })
    }

    pub fn of(path: &Path) -> Option<Self> {
        Some(Self::new(path, &fs::metadata(path).ok()?))
    }
}

/// Starts an empty list, for a new command.
pub fn start() {
    *files() = Some(HashMap::new());
}

/// Whoever opens an input, a source file or any other file of the user's calls this first.
pub fn add(path: &Path) {
    let Some(metadata) = fs::metadata(path).ok().filter(Metadata::is_file) else { return };
    let snapshot = Snapshot { path: path.into(), size: metadata.len(), modified: metadata.modified().ok() };
    if let Some(files) = files().as_mut() {
        files.entry(FileId::new(path, &metadata)).or_insert(snapshot);
    }
}

pub fn contains(path: &Path) -> bool {
    FileId::of(path).is_some_and(|id| files().as_ref().is_some_and(|files| files.contains_key(&id)))
}

/// A file that has changed since it was opened, by preference one that is now shorter.
pub fn changed_input() -> Option<PathBuf> {
    let files = files();
    let changed = files.iter().flatten().filter_map(|(id, before)| {
        let now = fs::metadata(&before.path).ok().filter(|now| FileId::new(&before.path, now) == *id)?;
        let is_shorter = now.len() < before.size;
        (is_shorter || now.modified().ok() != before.modified).then_some((is_shorter, &before.path))
    });
    changed.max().map(|(_, path)| path.clone())
}

fn files() -> MutexGuard<'static, Option<HashMap<FileId, Snapshot>>> {
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}
