//! What all formats of package share: the limits, and what becomes of a member.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, Read};
use std::path::Path;

use cudump_binary::{Binary, Fault};

use super::member::{Member, Peeked, file_name};
use crate::bytes::Bytes;
use crate::inputs::compression::Compression;
use crate::inputs::file::{Dropped, File, Found, Place, Send};
use crate::inputs::format::Format;
use crate::inputs::ptx;
use crate::progress::Progress;

/// Enough for a wheel in a conda package in a zip.
pub const MAX_NESTING: usize = 4;
/// A package may unpack to this many times its size, and this much more. Real ones stay under a ratio of 20.
pub const MAX_RATIO: u64 = 200;
pub const ALLOWANCE: u64 = 1 << 30;

/// Unpacks one file on disk.
pub struct Unpacker<'s> {
    pub progress: &'s Progress,
    pub send: Send<'s>,
    pub limit: u64,
    pub unpacked: Cell<u64>,
    /// How many members were taken for code or a package.
    pub spooled_members: Cell<usize>,
}

impl<'s> Unpacker<'s> {
    pub fn new(size: u64, progress: &'s Progress, send: Send<'s>) -> Self {
        Self {
            progress,
            send,
            limit: size.saturating_mul(MAX_RATIO).saturating_add(ALLOWANCE),
            unpacked: 0.into(),
            spooled_members: 0.into(),
        }
    }

    pub fn file(&self, file: File, format: Format) -> Result<(), Dropped> {
        self.nested(file, format, 0)
    }

    fn nested(&self, file: File, format: Format, depth: usize) -> Result<(), Dropped> {
        let (place, bytes) = (&file.place, file.binary.bytes());
        self.progress.at(place.name());
        match format {
            Format::Binary => self.binary(file, depth),
            Format::Utf16Ptx => {
                let binary = Binary::from_bytes(ptx::from_utf16(bytes).unwrap_or_default().into_bytes());
                (self.send)(Found::File(File { binary, ..file }))
            }
            Format::Unread(format) => self.fault(
                place,
                Fault::unsupported(format_args!("cudump does not read {format}; unpack it, and give the folder")),
            ),
            Format::NotAsNamed => {
                self.fault(place, Fault::damaged("the file is not what its name says; it looks truncated or damaged"))
            }
            _ if depth >= MAX_NESTING => self.too_deep(place),
            Format::Zip => self.zip(place, bytes, depth + 1),
            Format::Deb => self.deb(&file, depth + 1),
            Format::Tar => {
                self.progress.expect(place.size);
                (self.send)(Found::Package(place.clone()))?;
                self.tar_or_image(place, &mut self.limited(self.progress.counting(bytes)), Some(bytes), depth + 1)
            }
            Format::Compressed(compression) => self.compressed(place, compression, bytes, depth + 1),
        }
    }

    /// A tar, or one file, that is compressed as a whole.
    fn compressed(&self, place: &Place, compression: Compression, bytes: &[u8], depth: usize) -> Result<(), Dropped> {
        self.progress.expect(place.size);
        let stream = compression.decoder(io::BufReader::new(self.progress.counting(bytes)));
        let name = file_name(place);
        let name = Path::new(&*name).file_stem().unwrap_or_default().to_string_lossy();
        let peeked = match stream.and_then(|stream| Peeked::new(self.limited(stream))) {
            Ok(peeked) => peeked,
            Err(error) => return self.cannot_unpack(place, error),
        };
        if !peeked.is_wanted(&name) {
            return self.take(Member::passed_over(place.clone(), peeked), depth);
        }
        (self.send)(Found::Package(place.clone()))?;
        match Format::of(&peeked.head, &name) {
            Some(Format::Tar) => self.tar_or_image(place, &mut peeked.whole(), None, depth),
            _ => self.spooled(member_of(place, &name, 0), peeked.whole(), depth),
        }
    }

    pub fn member(&self, place: Place, stream: impl Read, depth: usize) -> Result<(), Dropped> {
        self.take(Member::read(place, stream, self.progress), depth)
    }

    pub fn spooled(&self, place: Place, stream: impl Read, depth: usize) -> Result<(), Dropped> {
        self.take(Member::spooled(place, stream, self.progress), depth)
    }

    pub fn take(&self, member: Member, depth: usize) -> Result<(), Dropped> {
        match member {
            Member::Wanted(place, binary) => {
                self.spooled_members.update(|count| count + 1);
                binary.map_or_else(|cause| self.fault(&place, cause), |binary| self.whole(place.clone(), binary, depth))
            }
            Member::Done(found) => (self.send)(found),
        }
    }

    /// `place` has the size that the package declares, or 0.
    pub fn whole(&self, place: Place, binary: Binary, depth: usize) -> Result<(), Dropped> {
        let size = binary.bytes().len() as u64;
        if size < place.size {
            return self.fault(&place, Fault::damaged("ends early; the package looks truncated"));
        }
        let place = Place { size, ..place };
        match Format::of(binary.bytes(), &file_name(&place)) {
            Some(format) => self.nested(File { place, binary }, format, depth),
            None => (self.send)(Found::Other(place)),
        }
    }

    pub fn limited<'r>(&'r self, stream: impl Read + 'r) -> Box<dyn Read + 'r> {
        Box::new(Checked {
            stream,
            check: |size| {
                self.unpacked.update(|unpacked| unpacked + size);
                if self.is_spent() { Err(self.excess()) } else { Ok(()) }
            },
        })
    }

    pub fn is_spent(&self) -> bool {
        self.unpacked.get() > self.limit
    }

    pub fn excess(&self) -> Fault {
        Fault::over_limit(format_args!(
            "the package unpacks to more than {}, which is the limit for one of its size",
            Bytes(self.limit)
        ))
    }

    pub fn too_deep(&self, place: &Place) -> Result<(), Dropped> {
        self.fault(place, Fault::over_limit(format_args!("packages lie more than {MAX_NESTING} deep in one another")))
    }

    pub fn cannot_unpack(&self, place: &Place, error: impl Display) -> Result<(), Dropped> {
        self.take(Member::broken(place, error), 0)
    }

    pub fn fault(&self, place: &Place, cause: Fault) -> Result<(), Dropped> {
        (self.send)(Found::Fault(place.locate(cause)))
    }
}

/// A stream, and a check that is told the size of each read and may end it.
pub struct Checked<R, Check> {
    pub stream: R,
    pub check: Check,
}

pub fn member_of(package: &Place, name: &str, size: u64) -> Place {
    Place { members: [&package.members[..], &[name.to_owned()]].concat(), size, download: None, ..package.clone() }
}

impl<R: Read, Check: FnMut(u64) -> Result<(), Fault>> Read for Checked<R, Check> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() {
            return Ok(0);
        }
        let size = self.stream.read(buffer)?;
        (self.check)(size as u64).map(|()| size).map_err(io::Error::other)
    }
}
