//! Tars of every age, read as streams.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};

use cudump_binary::Fault;
use tar::EntryType;

use super::member::Peeked;
use super::sparse::PaxSparse;
use super::unpacker::{Checked, Unpacker, member_of};
use crate::bytes::Bytes;
use crate::inputs::compression::skip_zeros;
use crate::inputs::file::{Dropped, Found, Place};
use crate::inputs::package_marks::{BLOCK_SIZE, LABEL, TYPE_OFFSET, is_tar_header};

/// A tar's long names and attributes are read into memory, whatever size they declare.
const MAX_HEADER_SIZE: u64 = 1 << 20;
const BUFFER_SIZE: usize = 64 << 10;

pub(super) struct Entry<'e> {
    pub name: String,
    pub kind: Kind,
    pub size: u64,
    /// Where its bytes start in the tar.
    pub position: u64,
    pub contents: &'e mut dyn Read,
}

#[derive(PartialEq)]
pub(super) enum Kind {
    File,
    SparseFile,
    Folder,
    HardLink(String),
    SymbolicLink(String),
    Device,
}

/// Whether a tar that stops between two members counts as cut.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum EndMark {
    Required,
    /// Some builders of container images leave it out.
    Optional,
}

type Visit<'v> = &'v mut dyn FnMut(Entry<'_>) -> Result<(), Dropped>;

enum Stop {
    Dropped,
    Damaged(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Damaged(error)
    }
}

impl Unpacker<'_> {
    /// A hard link is another name for a member that has been read.
    pub(super) fn tar(&self, place: &Place, stream: &mut dyn Read, depth: usize) -> Result<(), Dropped> {
        self.tar_entries(place, stream, EndMark::Required, &mut |entry| self.tar_member(place, entry, depth))
    }

    pub(super) fn tar_member(&self, package: &Place, entry: Entry<'_>, depth: usize) -> Result<(), Dropped> {
        let place = member_of(package, &entry.name, entry.size);
        match entry.kind {
            Kind::File => self.member(place, entry.contents, depth),
            // The holes may be terabytes, and are not in the stream whose bytes are counted.
            Kind::SparseFile => match Peeked::new(self.limited(entry.contents)) {
                Ok(peeked) if peeked.is_wanted(&entry.name) => self.spooled(place, peeked.whole(), depth),
                Ok(_) => (self.send)(Found::Other(place)),
                Err(error) => self.cannot_unpack(&place, error),
            },
            _ => Ok(()),
        }
    }

    /// Reads to the very end, where a compressed stream has its checksum.
    pub(super) fn tar_entries(
        &self,
        place: &Place,
        stream: &mut dyn Read,
        end_mark: EndMark,
        visit: Visit<'_>,
    ) -> Result<(), Dropped> {
        let mut stream = BufReader::with_capacity(BUFFER_SIZE, stream);
        let mut read_all = || {
            let mut start = 0;
            // The crate refuses the label of `tar -V`, which has no size.
            let head = stream.fill_buf()?;
            if is_tar_header(head) && head[TYPE_OFFSET] == LABEL {
                stream.consume(BLOCK_SIZE);
                start = BLOCK_SIZE as u64;
            }
            // Zeros end a tar, but another may be appended, and damage may have wiped a header.
            loop {
                start += self.up_to_zeros(&mut stream, start, end_mark, visit)?;
                let Some(zeros) = skip_zeros(&mut stream)? else { return Ok(()) };
                start += zeros;
            }
        };
        match read_all() {
            Ok(()) => Ok(()),
            Err(Stop::Dropped) => Err(Dropped),
            Err(Stop::Damaged(error)) => {
                self.fault(place, Fault::damaged(format_args!("the rest of this package cannot be read ({error})")))
            }
        }
    }

    /// Returns how many bytes it read.
    fn up_to_zeros(&self, stream: &mut dyn Read, start: u64, end_mark: EndMark, visit: Visit<'_>) -> Result<u64, Stop> {
        let (position, header_end) = (Cell::new(0), Cell::new(MAX_HEADER_SIZE));
        let check = |size| {
            position.update(|position| position + size);
            match size {
                0 if end_mark == EndMark::Required => Err(Fault::damaged("the tar ends early; it looks truncated")),
                _ if position.get() > header_end.get() => {
                    Err(Fault::over_limit(format_args!("a member's header is longer than {}", Bytes(MAX_HEADER_SIZE))))
                }
                _ => Ok(()),
            }
        };
        let mut tar = tar::Archive::new(Checked { stream, check });
        for entry in tar.entries()? {
            let mut entry = entry?;
            let is_gnu_sparse = entry.header().entry_type().is_gnu_sparse();
            let stored = if is_gnu_sparse { entry.header().entry_size()? } else { entry.size() };
            header_end.set(position.get().saturating_add(stored).saturating_add(MAX_HEADER_SIZE));
            let Some(kind) = kind_of(&entry) else { continue };
            let (name, size, position) = (name_of(&entry.path_bytes()), entry.size(), start + position.get());
            let visited = match if kind == Kind::File { PaxSparse::of(&mut entry)? } else { None } {
                Some(sparse) => {
                    let (name, size) = (sparse.name.as_deref().map_or(name, name_of), sparse.size);
                    let contents = &mut sparse.filled(&mut entry);
                    visit(Entry { name, kind: Kind::SparseFile, size, position, contents })
                }
                None => visit(Entry { name, kind, size, position, contents: &mut entry }),
            };
            visited.map_err(|Dropped| Stop::Dropped)?;
            if self.is_spent() {
                return Err(io::Error::other(self.excess()).into());
            }
        }
        Ok(position.get())
    }
}

/// `None` for what describes the tar itself.
fn kind_of(entry: &tar::Entry<'_, impl Read>) -> Option<Kind> {
    let target = || String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();
    Some(match entry.header().entry_type() {
        EntryType::XGlobalHeader => return None,
        EntryType::GNUSparse => Kind::SparseFile,
        EntryType::Directory => Kind::Folder,
        // pax may store the bytes with any of a file's names.
        EntryType::Link if entry.size() == 0 => Kind::HardLink(target()),
        EntryType::Symlink => Kind::SymbolicLink(target()),
        EntryType::Char | EntryType::Block | EntryType::Fifo => Kind::Device,
        _ if entry.size() == 0 && entry.path_bytes().ends_with(b"/") => Kind::Folder,
        // POSIX says to take an unknown type for a file.
        _ => Kind::File,
    })
}

fn name_of(path: &[u8]) -> String {
    String::from_utf8_lossy(path.strip_prefix(b"./").unwrap_or(path)).into_owned()
}
