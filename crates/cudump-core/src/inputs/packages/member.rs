//! Reads one member of a package, on any thread.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Cursor, Read};

use cudump_binary::{Binary, Fault};

use crate::inputs::file::{Found, Place, note_launch};
use crate::inputs::format::Format;
use crate::inputs::package_marks::{MAX_ZIP_END_SIZE, ends_as_zip};
use crate::progress::Progress;

/// How much of a member is held in memory to tell its format.
pub const HEAD_SIZE: usize = 1 << 20;

pub enum Member {
    /// It may be code or a package.
    Wanted(Place, Result<Binary, Fault>),
    Done(Found),
}

impl Member {
    pub fn read(place: Place, stream: impl Read, progress: &Progress) -> Self {
        match Peeked::new(stream) {
            Ok(peeked) if !peeked.is_wanted(&file_name(&place)) => {
                Self::passed_over(note_launch(place, &peeked.head[..]), peeked)
            }
            Ok(mut peeked) if peeked.is_complete() && !peeked.head.is_empty() => {
                peeked.head.shrink_to_fit();
                Self::Wanted(place, Ok(Binary::from_bytes(peeked.head)))
            }
            Ok(peeked) => Self::spooled(place, peeked.whole(), progress),
            Err(error) => Self::broken(&place, error),
        }
    }

    pub fn spooled(place: Place, mut stream: impl Read, progress: &Progress) -> Self {
        progress.at(place.name());
        Self::Wanted(place, Binary::from_stream(&mut stream as &mut dyn Read))
    }

    /// Damage can make a library start like a file of no interest, and only the checksum at its end tells.
    pub fn passed_over(place: Place, peeked: Peeked<impl Read>) -> Self {
        match peeked.tail() {
            Ok(tail) if ends_as_zip(&tail) => {
                let cause = "a zip behind this much other data is read only as a file on disk; unpack it";
                Self::Done(Found::Fault(place.locate(Fault::unsupported(cause))))
            }
            Ok(_) => Self::Done(Found::Other(place)),
            Err(error) => Self::broken(&place, error),
        }
    }

    pub fn broken(place: &Place, error: impl Display) -> Self {
        Self::Done(Found::Fault(place.locate(Fault::damaged(format_args!("cannot be unpacked ({error})")))))
    }
}

/// With the folders that it is in.
pub fn file_name(place: &Place) -> Cow<'_, str> {
    place.members.last().map_or_else(|| place.path.to_string_lossy(), Cow::from)
}

/// A stream whose first bytes have been read.
pub struct Peeked<R> {
    pub head: Vec<u8>,
    pub rest: R,
}

impl<R: Read> Peeked<R> {
    pub fn new(mut rest: R) -> io::Result<Self> {
        let mut head = Vec::with_capacity(MAX_ZIP_END_SIZE);
        (&mut rest).take(HEAD_SIZE as u64).read_to_end(&mut head)?;
        Ok(Self { head, rest })
    }

    fn is_complete(&self) -> bool {
        self.head.len() < HEAD_SIZE
    }

    pub fn is_wanted(&self, name: &str) -> bool {
        if self.is_complete() {
            Format::of(&self.head, name).is_some()
        } else {
            Format::may_start_with(&self.head, name)
        }
    }

    pub fn whole(self) -> impl Read {
        Cursor::new(self.head).chain(self.rest)
    }

    /// Reads to the end, and returns at least as many of the last bytes as tell a zip. None if the head was all.
    fn tail(mut self) -> io::Result<Vec<u8>> {
        if self.is_complete() {
            return Ok(Vec::new());
        }
        let (mut buffer, mut filled) = (self.head, HEAD_SIZE);
        loop {
            if filled == HEAD_SIZE {
                buffer.copy_within(HEAD_SIZE - MAX_ZIP_END_SIZE.., 0);
                filled = MAX_ZIP_END_SIZE;
            }
            match self.rest.read(&mut buffer[filled..])? {
                0 => break,
                size => filled += size,
            }
        }
        buffer.truncate(filled);
        Ok(buffer)
    }
}
