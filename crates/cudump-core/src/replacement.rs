//! Files that take their name only once they are whole, so that a full disk or a kill costs nothing that was there.

use std::fmt::Display;
use std::fs::{self, Permissions};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use cudump_binary::{Binary, Fault, Rewritten};
use tempfile::{NamedTempFile, TempDir};

use crate::devices::is_device_path;
use crate::file_attributes::{self, LostAttribute};
use crate::temporary::Temporary;

pub const BUFFER_SIZE: usize = 256 << 10;
pub const TEMPORARY_PREFIX: &str = ".cudump-";
const PRIVATE: u32 = 0o600;
const FOR_ALL: u32 = 0o666;

/// Replaces a link instead of writing through it. Whoever may read a file `like` this may read it, and nobody else.
pub fn save(path: &Path, contents: &[u8], like: Option<&Permissions>) -> io::Result<()> {
    let file = beside(path, like.map_or(FOR_ALL, |like| mode_of(like) & FOR_ALL | PRIVATE))?;
    file.as_file().write_all(contents)?;
    if !holds(file.path(), contents)? {
        return Err(io::Error::other("it reads back differently"));
    }
    file.rename(path)
}

pub fn holds(path: &Path, contents: &[u8]) -> io::Result<bool> {
    let (mut file, mut buffer) = (fs::File::open(path)?, vec![0; contents.len().min(BUFFER_SIZE)]);
    if file.metadata()?.len() != contents.len() as u64 {
        return Ok(false);
    }
    for chunk in contents.chunks(BUFFER_SIZE) {
        file.read_exact(&mut buffer[..chunk.len()])?;
        if buffer[..chunk.len()] != *chunk {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The file that an output's name leads to, so that `libk.so` stays a link to `libk.so.1`. `None` for what renaming
/// would destroy: a pipe, a device, or a link to no file that has a name, as `/dev/stdout` may be.
pub fn replaceable(name: &Path) -> Option<PathBuf> {
    if is_device_path(name) {
        return None;
    }
    let path = name.canonicalize().unwrap_or_else(|_| name.into());
    (!path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file())).then_some(path)
}

/// For what is not [`replaceable`]. A device of Windows has no length to cut.
pub fn write_through(name: &Path, contents: &[u8]) -> io::Result<()> {
    fs::File::options().write(true).create(true).truncate(!is_device_path(name)).open(name)?.write_all(contents)
}

/// A pruned or patched file, which is too large to hold in memory.
pub struct Replacement {
    file: Temporary<NamedTempFile>,
    /// As it was given.
    name: PathBuf,
    /// With links followed.
    path: PathBuf,
}

impl Replacement {
    pub fn new(name: &Path) -> Result<Self, Fault> {
        let path = replaceable(name).ok_or_else(|| cannot_write(name, "it is not a regular file"))?;
        let file = beside(&path, PRIVATE).map_err(|error| cannot_write(name, error))?;
        Ok(Self { file, name: name.into(), path })
    }

    pub fn file(&self) -> &fs::File {
        self.file.as_file()
    }

    pub fn name(&self) -> &Path {
        &self.name
    }

    pub fn folder(&self) -> &Path {
        folder_of(&self.path)
    }

    pub fn fault(&self, cause: impl Display) -> Fault {
        cannot_write(&self.name, cause)
    }

    /// Writes it, reads it back and verifies it.
    pub fn write(&self, rewritten: &Rewritten<'_>) -> Result<(), Fault> {
        write_verified(rewritten, self.file()).map(drop).map_err(|cause| self.fault(cause))
    }

    /// Gives it the owner, attributes and permissions of `model`, and its name.
    pub fn finish(self, model: &Path) -> Result<(), Fault> {
        let Self { file, name, path } = self;
        let finish = || {
            match replaceable(model) {
                Some(model) if model == path => file_attributes::copy(&model, file.path(), LostAttribute::IsAnError)?,
                Some(model) => file_attributes::copy(&model, file.path(), LostAttribute::IsAccepted)?,
                // The input was a pipe.
                None => file.as_file().set_permissions(fs::metadata(model)?.permissions())?,
            }
            file.as_file().sync_all()?;
            file.rename(&path)
        };
        finish().map_err(|error| cannot_write(&name, error))
    }
}

/// Returns the file as it was read back.
pub fn write_verified(rewritten: &Rewritten<'_>, file: &fs::File) -> Result<Binary, Fault> {
    let mut out = BufWriter::with_capacity(BUFFER_SIZE, file);
    rewritten.write_to(&mut out).and_then(|()| out.flush()).map_err(Fault::io)?;
    let written = Binary::from_file(file).and_then(|written| rewritten.verify(&written).map(|()| written));
    written.map_err(wrong_result)
}

pub fn wrong_result(fault: impl Display) -> Fault {
    Fault::refused(format_args!("the result is wrong, and was thrown away: {fault}"))
}

pub fn cannot_write(name: &Path, cause: impl Display) -> Fault {
    Fault::io(format_args!("cannot write '{}': {cause}", name.display()))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref())
}

pub fn private_folder_in(parent: &Path) -> io::Result<Temporary<TempDir>> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    Temporary::new(|| builder.prefix(TEMPORARY_PREFIX).tempdir_in(parent))
}

#[cfg_attr(not(unix), allow(unused_variables))]
fn beside(path: &Path, mode: u32) -> io::Result<Temporary<NamedTempFile>> {
    let mut options = fs::File::options();
    options.read(true).write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    // Unlike `tempfile_in`, this keeps the temporary name out of the error.
    Temporary::new(|| {
        tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder_of(path), |path| options.open(path))
    })
}

#[cfg(unix)]
fn mode_of(permissions: &Permissions) -> u32 {
    std::os::unix::fs::PermissionsExt::mode(permissions)
}

#[cfg(not(unix))]
fn mode_of(_: &Permissions) -> u32 {
    FOR_ALL
}
