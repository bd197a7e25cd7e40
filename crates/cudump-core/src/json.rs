//! The frame of every JSON document.

use std::io::{self, Write};

use cudump_binary::Fault;
use serde::{Serialize, Serializer};

pub const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Document<'a, T> {
    /// It rises when a field of any document goes or changes its meaning, and not when one is added.
    format_version: u32,
    command: &'a str,
    #[serde(flatten)]
    result: &'a T,
}

impl<'a, T: Serialize> Document<'a, T> {
    pub fn new(command: &'a str, result: &'a T) -> Self {
        Self { format_version: FORMAT_VERSION, command, result }
    }

    /// On one line.
    pub fn to_text(&self) -> String {
        serde_json::to_string(self).expect("all keys are text")
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        write(out, self)
    }
}

pub(crate) fn write(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(WithoutControls(&mut *out), value)?;
    writeln!(out)
}

/// Escapes the control characters that JSON leaves as they are, and a terminal would obey. JSON comes in whole characters.
struct WithoutControls<W>(W);

impl<W: Write> Write for WithoutControls<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match bytes {
            [code @ 0x7f, ..] | [0xc2, code @ 0x80..=0x9f, ..] => {
                write!(self.0, "\\u{code:04x}").map(|()| char::from(*code).len_utf8())
            }
            [] => Ok(0),
            [_, rest @ ..] => self.0.write(&bytes[..1 + memchr::memchr2(0x7f, 0xc2, rest).unwrap_or(rest.len())]),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// In JSON, a fault is its message.
pub(crate) fn messages<S: Serializer>(faults: &[Fault], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(faults.iter().map(Fault::to_string))
}
