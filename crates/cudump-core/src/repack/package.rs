//! The kinds of package that can be written.

use std::fs;
use std::io::{self, Cursor};

use cudump_binary::Binary;
use zip::ZipArchive;

use super::changes::Changes;
use super::member_list::MemberList;
use super::size_change::SizeChange;
use super::{conda, wheel};
use crate::inputs;
use crate::progress::Progress;

pub enum Package<'a> {
    Zip(wheel::Zip<'a>),
    Conda(conda::Package<'a>),
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8], command: &str, progress: &Progress) -> io::Result<(Self, MemberList)> {
        let other_kind = || {
            io::Error::other(format!(
                "of packages, only wheels, zips and conda packages can be written; unpack this one, and {command} the folder"
            ))
        };
        let mut listing = MemberList::default();
        if bytes.starts_with(b"PK") {
            let mut zip = ZipArchive::new(Cursor::new(bytes))?;
            wheel::check(&mut zip, bytes).map_err(io::Error::other)?;
            if !inputs::is_conda(&zip) {
                return wheel::listing(&mut zip).map(|listing| (Self::Zip(zip), listing));
            }
        } else if !bytes.starts_with(b"BZh") {
            return Err(other_kind());
        }
        match conda::Package::read(bytes, &mut listing, progress)? {
            package if package.is_conda() => Ok((Self::Conda(package), listing)),
            _ => Err(other_kind()),
        }
    }

    /// Returns the file as it reads back.
    pub fn write(&mut self, changes: &Changes, output: &fs::File, progress: &Progress) -> io::Result<Binary> {
        match self {
            Self::Zip(zip) => wheel::write(zip, changes, output, progress)?,
            Self::Conda(package) => package.write(changes, output, progress)?,
        }
        Binary::from_file(output).map_err(io::Error::other)
    }

    /// Returns the sizes of the members.
    pub fn verify(self, old: &[u8], new: &[u8], changes: &Changes, progress: &Progress) -> io::Result<SizeChange> {
        match self {
            Self::Zip(mut zip) => wheel::verify(&mut zip, old, new, changes),
            Self::Conda(package) => package.verify(new, changes, progress),
        }
    }
}
