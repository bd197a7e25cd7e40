//! What becomes of the files in a package or folder. New contents wait on disk until all changes are known.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{env, fs};

use cudump_binary::{Fault, Rewritten};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::replacement::{self, BUFFER_SIZE};
use crate::temporary::Temporary;

pub struct Changes {
    /// By the name within the package or folder, with `/` between its steps.
    by_name: BTreeMap<String, Change>,
    /// Where the waiting room is made, when it is first needed.
    parent: PathBuf,
    waiting_room: Option<Temporary<TempDir>>,
    staged_count: usize,
    /// For messages. `None` in a dry run.
    output: Option<PathBuf>,
}

#[derive(Clone)]
pub enum Change {
    Replaced(Staged),
    Removed,
}

#[derive(Clone)]
pub struct Staged {
    pub path: PathBuf,
    pub fingerprint: Fingerprint,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Fingerprint {
    pub sha256: [u8; 32],
    pub size: u64,
}

impl Fingerprint {
    pub fn of(mut contents: impl Read) -> io::Result<Self> {
        let (mut hash, mut size, mut buffer) = (Sha256::new(), 0_u64, vec![0; BUFFER_SIZE / 4]);
        while let length @ 1.. = contents.read(&mut buffer)? {
            hash.update(&buffer[..length]);
            size += length as u64;
        }
        Ok(Self { sha256: hash.finalize().into(), size })
    }
}

impl Changes {
    /// `parent` is a folder on the file system of `output`.
    pub fn for_output(output: &Path, parent: &Path) -> Self {
        Self { output: Some(output.into()), parent: parent.into(), ..Self::for_dry_run() }
    }

    pub fn for_dry_run() -> Self {
        Self { by_name: BTreeMap::new(), parent: env::temp_dir(), waiting_room: None, staged_count: 0, output: None }
    }

    pub fn get(&self, name: &str) -> Option<&Change> {
        self.by_name.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Change)> {
        self.by_name.iter().map(|(name, change)| (name.as_str(), change))
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    pub fn insert(&mut self, name: &str, change: Change) {
        self.by_name.insert(name.into(), change);
    }

    pub fn replace_by_rewritten(&mut self, name: &str, rewritten: &Rewritten<'_>) -> Result<(), Fault> {
        let path = self.next_path()?;
        let file = fs::File::create_new(&path).map_err(|error| self.fault(error))?;
        let written = replacement::write_verified(rewritten, &file).map_err(|cause| self.fault(cause))?;
        self.replace(name, path, written.bytes())
    }

    pub fn replace_by_bytes(&mut self, name: &str, contents: &[u8]) -> Result<(), Fault> {
        let path = self.next_path()?;
        fs::write(&path, contents).map_err(|error| self.fault(error))?;
        self.replace(name, path, contents)
    }

    /// A failure to write.
    pub fn fault(&self, cause: impl Display) -> Fault {
        match &self.output {
            Some(output) => replacement::cannot_write(output, cause),
            None => Fault::no_temporary_space(&self.parent, cause),
        }
    }

    fn replace(&mut self, name: &str, path: PathBuf, contents: &[u8]) -> Result<(), Fault> {
        let fingerprint = Fingerprint::of(contents).map_err(|error| self.fault(error))?;
        self.insert(name, Change::Replaced(Staged { path, fingerprint }));
        Ok(())
    }

    /// No name from the input is used, so none can lead out of the waiting room.
    fn next_path(&mut self) -> Result<PathBuf, Fault> {
        let room = match self.waiting_room.take() {
            Some(room) => room,
            None => replacement::private_folder_in(&self.parent).map_err(|error| self.fault(error))?,
        };
        self.staged_count += 1;
        Ok(self.waiting_room.insert(room).path().join(self.staged_count.to_string()))
    }
}
