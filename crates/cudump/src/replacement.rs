//! A file that takes its name only once it is whole, so that a full disk or a kill costs nothing that was there.

use std::fmt::Display;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use cudump_binary::{Binary, Rewritten};
use tempfile::NamedTempFile;

pub const BUFFER_SIZE: usize = 256 << 10;

pub struct Replacement {
    file: NamedTempFile,
    /// As it was given.
    name: PathBuf,
    /// With links followed: `libk.so` stays a link to `libk.so.1`.
    path: PathBuf,
}

impl Replacement {
    pub fn new(name: &Path) -> Result<Self, String> {
        let path = name.canonicalize().unwrap_or_else(|_| name.into());
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(cannot_write(name, "it is not a regular file"));
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
        let file = tempfile::Builder::new().prefix(".cudump-").tempfile_in(folder);
        let file = file.map_err(|error| cannot_write(name, error.kind()))?;
        Ok(Self { file, name: name.into(), path })
    }

    pub fn file(&self) -> &fs::File {
        self.file.as_file()
    }

    pub fn fault(&self, cause: impl Display) -> String {
        cannot_write(&self.name, cause)
    }

    /// Writes it, reads it back and verifies it.
    pub fn write(&self, rewritten: &Rewritten<'_>) -> Result<(), String> {
        write_verified(rewritten, self.file()).map(drop).map_err(|cause| self.fault(cause))
    }

    /// Gives it the permissions of `model`, and its name.
    pub fn finish(self, model: &Path) -> Result<(), String> {
        let Self { file, name, path } = self;
        let finish = || {
            file.as_file().set_permissions(without_privileges(fs::metadata(model)?.permissions()))?;
            file.as_file().sync_all()?;
            io::Result::Ok(file.persist(&path).map(drop)?)
        };
        finish().map_err(|error| cannot_write(&name, error))
    }
}

/// Returns the file as it was read back.
pub fn write_verified(rewritten: &Rewritten<'_>, file: &fs::File) -> Result<Binary, String> {
    let mut out = BufWriter::with_capacity(BUFFER_SIZE, file);
    rewritten.write_to(&mut out).and_then(|()| out.flush()).map_err(|error| error.to_string())?;
    let written = Binary::from_file(file).and_then(|written| rewritten.verify(&written).map(|()| written));
    written.map_err(wrong_result)
}

pub fn wrong_result(fault: impl Display) -> String {
    format!("the result is wrong, and was thrown away: {fault}")
}

fn cannot_write(name: &Path, cause: impl Display) -> String {
    format!("cannot write '{}': {cause}", name.display())
}

/// The new file may have another owner, whose rights a set-user-ID bit would hand out.
fn without_privileges(permissions: fs::Permissions) -> fs::Permissions {
    #[cfg(unix)]
    let permissions = {
        use std::os::unix::fs::PermissionsExt;
        fs::Permissions::from_mode(permissions.mode() & 0o777)
    };
    permissions
}
