//! Gives a new file the owner, group, extended attributes and permissions of the one that it stands for.

use std::io;
use std::path::Path;

/// What to do about an owner or an attribute that the user may not set.
#[derive(Clone, Copy, PartialEq)]
pub enum LostAttribute {
    /// The old file is about to be replaced.
    IsAnError,
    /// It is a copy.
    IsAccepted,
}

/// If they are links, it is the links' own attributes.
#[cfg(unix)]
pub fn copy(old: &Path, new: &Path, loss: LostAttribute) -> io::Result<()> {
    use std::fs;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
    const SET_USER_ID: u32 = 0o4000;
    const SET_GROUP_ID: u32 = 0o2000;

    let check = |what: &str, result: io::Result<()>| match result {
        Err(error) if loss == LostAttribute::IsAnError => {
            Err(io::Error::other(format!("its {what} cannot be kept ({error}); write to another name")))
        }
        _ => Ok(()),
    };
    // The owner comes first, because changing it clears capabilities and the set-ID bits.
    let (wanted, made) = (old.symlink_metadata()?, new.symlink_metadata()?);
    if made.gid() != wanted.gid() {
        check("group", lchown(new, None, Some(wanted.gid())))?;
    }
    if made.uid() != wanted.uid() {
        check("owner", lchown(new, Some(wanted.uid()), None))?;
    }
    if wanted.is_symlink() {
        return Ok(());
    }

    // A file system that has no extended attributes refuses to list them.
    let mut names = Vec::from_iter(xattr::list(old).into_iter().flatten());
    // These are hashes of the old contents.
    names.retain(|name| name != "security.ima" && name != "security.evm");
    // An access list can take away the right to set the others.
    let is_access_list = |name: &std::ffi::OsString| name.as_encoded_bytes().starts_with(b"system.posix_acl");
    names.sort_by_key(is_access_list);
    for inherited in xattr::list(new).into_iter().flatten().filter(is_access_list) {
        check("access list", xattr::remove(new, inherited))?;
    }
    for name in names {
        let copied = xattr::get(old, &name).and_then(|value| match value {
            Some(value) if xattr::get(new, &name)?.as_ref() != Some(&value) => xattr::set(new, &name, &value),
            _ => Ok(()),
        });
        check(&format!("extended attribute {}", name.display()), copied)?;
    }

    // With another owner or group, a set-ID bit would hand out that one's rights.
    let made = new.metadata()?;
    let unsafe_bits =
        (SET_USER_ID * u32::from(made.uid() != wanted.uid())) | (SET_GROUP_ID * u32::from(made.gid() != wanted.gid()));
    fs::set_permissions(new, fs::Permissions::from_mode(wanted.mode() & 0o7777 & !unsafe_bits))
}

/// On Windows a new file takes its rights from its folder. The read-only flag would keep the next run from replacing it.
#[cfg(not(unix))]
pub fn copy(_old: &Path, _new: &Path, _: LostAttribute) -> io::Result<()> {
    Ok(())
}
