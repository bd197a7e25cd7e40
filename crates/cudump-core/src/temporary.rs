//! Temporary files and folders that have a name, and so must be removed if the program is interrupted.
//!
//! Signals belong to the program, so this only keeps the list. See `signals.rs`.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{fs, io, mem};

use tempfile::NamedTempFile;

/// Other threads may still be filling a folder while it is removed.
const REMOVAL_ATTEMPTS: usize = 100;
static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static BEFORE_CREATION: OnceLock<fn()> = OnceLock::new();

/// A `NamedTempFile` or `TempDir` that is also removed on Ctrl-C.
pub struct Temporary<T> {
    // In this order, so that the file is gone before it leaves the list.
    inner: T,
    _listing: Registration,
}

struct Registration(PathBuf);

impl<T: AsRef<Path>> Temporary<T> {
    /// An interruption waits for `create`, so there is no moment at which the file exists and is not listed.
    pub fn new(create: impl FnOnce() -> io::Result<T>) -> io::Result<Self> {
        BEFORE_CREATION.get().into_iter().for_each(|prepare| prepare());
        let mut paths = paths();
        let inner = create()?;
        let path = inner.as_ref().to_owned();
        paths.push(path.clone());
        Ok(Self { inner, _listing: Registration(path) })
    }

    /// An interruption waits for `rename`, which gives the file its lasting name.
    pub fn keep<R>(self, rename: impl FnOnce(T) -> R) -> R {
        let Self { inner, _listing } = self;
        let _paths = paths();
        rename(inner)
    }
}

impl<F> Temporary<NamedTempFile<F>> {
    /// Replaces whatever has that name. Not `persist`, which on Windows fails for a path of over 260 characters.
    pub fn rename(self, path: &Path) -> io::Result<()> {
        self.keep(|file| {
            let mut closed = file.into_temp_path();
            fs::rename(&closed, path).map(|()| closed.disable_cleanup(true))
        })
    }
}

impl<T> Deref for Temporary<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        paths().retain(|path| *path != self.0);
    }
}

/// Lets a program put off watching for signals until there is something to remove.
pub fn before_each_temporary(prepare: fn()) {
    BEFORE_CREATION.get_or_init(|| prepare);
}

/// For a program that is about to end: whoever then makes or keeps a temporary file waits for ever.
pub fn remove_temporaries() {
    let paths = paths();
    for path in paths.iter() {
        for _ in 0..REMOVAL_ATTEMPTS {
            let Ok(metadata) = path.symlink_metadata() else { break };
            let _ = if metadata.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        }
    }
    mem::forget(paths);
}

fn paths() -> MutexGuard<'static, Vec<PathBuf>> {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}
