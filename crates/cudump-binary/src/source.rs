//! The bytes of a file, mapped into memory.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use memmap2::Mmap;

use crate::{Error, Result};

#[derive(Debug)]
pub(crate) enum Source {
    Mapped(Mmap),
    Owned(Vec<u8>),
}

impl Source {
    /// Maps a regular file, or a temporary copy of what a pipe delivers.
    pub fn open(path: &Path) -> Result<Self> {
        if !is_pipe(path) {
            return Self::open_regular(path);
        }
        let spool = || {
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut File::open(path)?, &mut copy)?;
            io::Result::Ok(copy)
        };
        Self::map(&spool().map_err(|error| Error::new(format_args!("cannot read the pipe: {error}")))?)
    }

    pub fn open_regular(path: &Path) -> Result<Self> {
        let cannot_open = |error| Error::new(format_args!("cannot open the file: {error}"));
        let metadata = fs::metadata(path).map_err(cannot_open)?;
        if metadata.is_dir() {
            return Err(Error::new("this is a directory, not a file"));
        }
        if !metadata.is_file() {
            return Err(Error::new("this is not a regular file"));
        }
        Self::map(&File::open(path).map_err(cannot_open)?)
    }

    pub fn map(file: &File) -> Result<Self> {
        // SAFETY: the map is read-only, and every read of it is bounds-checked. Like any reader of a mapped file, this
        // assumes that no other process rewrites or shortens the file meanwhile.
        #[allow(unsafe_code)]
        let map =
            unsafe { Mmap::map(file) }.map_err(|error| Error::new(format_args!("cannot map the file: {error}")))?;
        if map.is_empty() { Err(Error::new("the file is empty")) } else { Ok(Self::Mapped(map)) }
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Owned(bytes) => bytes,
        }
    }
}

#[cfg(unix)]
fn is_pipe(path: &Path) -> bool {
    use std::os::unix::fs::FileTypeExt;
    fs::metadata(path).is_ok_and(|metadata| metadata.file_type().is_fifo())
}

#[cfg(not(unix))]
fn is_pipe(_: &Path) -> bool {
    false
}
