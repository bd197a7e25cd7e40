//! Lists the files in a folder and in the folders that it links to, each once.

use std::collections::{HashSet, VecDeque};
use std::fmt::Display;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use cudump_binary::Fault;
use walkdir::WalkDir;

use super::format::promises_code;
use crate::files_read::FileId;

/// What lies there are no files on a disk, and reading some of them never ends.
const KERNEL_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev"];

#[derive(Default)]
pub struct FolderFiles {
    /// Sorted by path.
    pub files: Vec<Listed>,
    pub faults: Vec<Fault>,
    seen: HashSet<FileId>,
    links: VecDeque<PathBuf>,
}

pub struct Listed {
    pub path: PathBuf,
    pub id: FileId,
    pub size: u64,
}

impl FolderFiles {
    /// Links come last, so that a file goes by its own name where it has one in the folder.
    pub fn of(folder: &Path) -> Self {
        let mut listing = Self::default();
        listing.add_tree(folder);
        while let Some(link) = listing.links.pop_front() {
            listing.follow(link);
        }
        listing.files.sort_by(|first, second| first.path.cmp(&second.path));
        listing
    }

    fn add_tree(&mut self, root: &Path) {
        let mut entries = WalkDir::new(root).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let described = match entry {
                // Only the root is taken for what it links to.
                Ok(entry) if entry.depth() == 0 => fs::metadata(root).map(|metadata| (metadata, entry.into_path())),
                Ok(entry) => entry.path().symlink_metadata().map(|metadata| (metadata, entry.into_path())),
                Err(error) => {
                    let cause = error.io_error().map_or_else(|| error.to_string(), io::Error::to_string);
                    self.cannot_read(error.path().unwrap_or(root), cause);
                    continue;
                }
            };
            match described {
                Ok((metadata, path)) if metadata.is_symlink() => self.links.push_back(path),
                Ok((metadata, path)) if metadata.is_dir() => {
                    if !self.seen.insert(FileId::new(&path, &metadata)) {
                        entries.skip_current_dir();
                    }
                }
                Ok((metadata, path)) => self.add_file(path, &metadata),
                Err(error) => self.cannot_read(root, error),
            }
        }
    }

    fn cannot_read(&mut self, folder: &Path, cause: impl Display) {
        self.faults.push(Fault::io(format_args!("cannot read the folder: {cause}")).in_file(folder));
    }

    fn add_file(&mut self, path: PathBuf, metadata: &Metadata) {
        let id = FileId::new(&path, metadata);
        if metadata.is_file() && self.seen.insert(id.clone()) {
            self.files.push(Listed { path, id, size: metadata.len() });
        }
    }

    fn follow(&mut self, link: PathBuf) {
        let (target, metadata) = match link.canonicalize().and_then(|target| Ok((target, fs::metadata(&link)?))) {
            Ok(found) => found,
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied || promises_code(&link.to_string_lossy()) => {
                return self.faults.push(Fault::io(format_args!("cannot follow the link: {error}")).in_file(link));
            }
            Err(_) => return,
        };
        let is_in_kernel = KERNEL_FOLDERS.iter().any(|folder| target.starts_with(folder));
        if is_in_kernel && !target.starts_with("/dev/shm") || self.seen.contains(&FileId::new(&link, &metadata)) {
            return;
        }
        match target.parent() {
            None => {
                self.faults.push(Fault::over_limit("a link to the whole file system is not followed").in_file(link))
            }
            Some(_) if metadata.is_dir() => self.add_tree(&link),
            Some(_) => self.add_file(link, &metadata),
        }
    }
}
