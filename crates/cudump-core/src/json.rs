//! The frame of every JSON document.

use std::io::{self, BufWriter, Write};

use cudump_binary::Fault;
use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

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
    let mut text = BufWriter::new(WithoutControls(&mut *out));
    serde_json::to_writer_pretty(&mut text, value)?;
    text.into_inner()?;
    writeln!(out)
}

/// A document with one long list, whose items are serialised on any thread and written as they come.
pub(crate) struct StreamedList<'a> {
    out: &'a mut dyn Write,
    is_empty: bool,
}

impl<'a> StreamedList<'a> {
    pub fn start(command: &str, field: &str, out: &'a mut dyn Write) -> io::Result<Self> {
        write!(out, "{{\n  \"format_version\": {FORMAT_VERSION},\n  \"command\": \"{command}\",\n  \"{field}\": [")?;
        Ok(Self { out, is_empty: true })
    }

    /// `size` is a guess at that of its text.
    pub fn item(item: &impl Serialize, size: usize) -> Vec<u8> {
        let mut text = Vec::with_capacity(size);
        let formatter = LinePerObject { depth: 0 };
        item.serialize(&mut serde_json::Serializer::with_formatter(&mut text, formatter)).expect("all keys are text");
        text
    }

    pub fn add(&mut self, item: &[u8]) -> io::Result<()> {
        self.out.write_all(if std::mem::take(&mut self.is_empty) { b"" } else { b"," })?;
        WithoutControls(&mut *self.out).write_all(item)
    }

    pub fn finish(self, errors: &[Fault]) -> io::Result<()> {
        self.out.write_all(b"\n  ],\n  \"errors\": ")?;
        serde_json::to_writer(WithoutControls(&mut *self.out), &Vec::from_iter(errors.iter().map(Fault::to_string)))?;
        self.out.write_all(b"\n}\n")
    }
}

/// Starts a line for an item and for each object directly within it, such as an instruction.
struct LinePerObject {
    depth: usize,
}

impl Formatter for LinePerObject {
    fn begin_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth += 1;
        out.write_all(match self.depth {
            1 => b"\n    {",
            2 => b"\n      {",
            _ => b"{",
        })
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        out.write_all(b"}")
    }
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
