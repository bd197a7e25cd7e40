//! The directives at the end of the text, which give all of the cubin but its functions.

use std::collections::BTreeMap;

use base64::Engine;
use cudump_binary::{CubinDraft, DraftHeader, DraftSection, DraftSegment};
use cudump_sass::Diagnostic;

use super::cursor::{Cursor, Parsed};
use crate::fingerprint::{Fingerprint, Original};
use crate::source::{Container, Span};
use crate::words::{BASE64, quoted};

pub const DIRECTIVES: [&str; 10] =
    [".elf", ".end", ".segment", ".section", ".stray", ".code", ".text_cubin", ".words", ".zero", ".base64"];

#[derive(Default)]
pub struct ContainerReader {
    draft: CubinDraft,
    /// Of `.elf` or `.text_cubin`.
    span: Option<Span>,
    /// Of each section, as its directive has it.
    names: Vec<(Vec<u8>, Span)>,
    /// The hash and the fingerprints of each section of code.
    code: BTreeMap<usize, (u128, Vec<u8>)>,
    text_cubin: Option<Vec<u8>>,
    receiver: Receiver,
    size: u64,
    has_end: bool,
    has_failed: bool,
}

/// What the next bytes belong to.
#[derive(Default, Clone, Copy)]
enum Receiver {
    #[default]
    Nothing,
    Section,
    Code,
    Stray,
    TextCubin,
}

impl ContainerReader {
    pub fn line(&mut self, mut line: Cursor<'_>) -> Parsed<()> {
        let word = line.peek();
        let span = line.advance(word.len());
        self.directive(word, span, &mut line).and_then(|()| line.finish()).inspect_err(|_| self.has_failed = true)
    }

    fn directive(&mut self, word: &str, span: Span, line: &mut Cursor<'_>) -> Parsed<()> {
        let (half, whole, long) = (u16::MAX.into(), u32::MAX.into(), u64::MAX);
        match word {
            ".elf" => {
                let keys = [("class", 64), ("os_abi", 0xff), ("abi", 0xff), ("type", half), ("version", whole)];
                let [class, os_abi, abi_version, kind, version] = fields(line, keys)?;
                let size = CubinDraft::MAX_SIZE;
                let keys =
                    [("flags", whole), ("names", whole), ("sections_at", long), ("segments_at", long), ("size", size)];
                let [flags, names_section, sections_offset, segments_offset, file_size] = fields(line, keys)?;
                self.draft.header = DraftHeader {
                    is_64_bit: class == 64,
                    os_abi: os_abi as u8,
                    abi_version: abi_version as u8,
                    kind: kind as u16,
                    version: version as u32,
                    flags: flags as u32,
                    names_section: names_section as u32,
                    sections_offset,
                    segments_offset,
                    file_size,
                };
                self.span = Some(span);
            }
            ".segment" => {
                let [kind, flags] = fields(line, [("type", whole), ("flags", whole)])?.map(|field| field as u32);
                let keys =
                    ["offset", "address", "physical", "file_size", "memory_size", "align"].map(|key| (key, long));
                let [offset, address, physical_address, file_size, memory_size, alignment] = fields(line, keys)?;
                let segment =
                    DraftSegment { kind, flags, offset, address, physical_address, file_size, memory_size, alignment };
                self.draft.segments.push(segment);
            }
            ".section" => {
                self.receiver = Receiver::Section;
                self.draft.sections.push(DraftSection::default());
                self.names.push(line.string("the section's name")?);
                let keys = ["name_at", "type", "link", "info"].map(|key| (key, whole));
                let [name_offset, kind, link, info] = fields(line, keys)?.map(|field| field as u32);
                let keys = ["flags", "address", "offset", "size", "align", "entry_size"].map(|key| (key, long));
                let [flags, address, offset, size, alignment, entry_size] = fields(line, keys)?;
                let data = (!line.skip_word("no_bytes")).then(Vec::new);
                self.draft.sections.pop();
                self.draft.sections.push(DraftSection {
                    name_offset,
                    kind,
                    flags,
                    address,
                    offset,
                    size,
                    link,
                    info,
                    alignment,
                    entry_size,
                    data,
                    new_size: None,
                });
            }
            ".code" => {
                let hash = line.wide_number("a hash", u128::MAX)?;
                let size = self.draft.sections.last().filter(|section| section.is_code()).map(|section| section.size);
                let size =
                    size.ok_or_else(|| Diagnostic::new(span.clone(), "expected a section of code before this"))?;
                self.receiver = Receiver::Section;
                self.receive(size, &span)?.resize(size as usize, 0);
                self.code.insert(self.draft.sections.len() - 1, (hash, Vec::new()));
                self.receiver = Receiver::Code;
            }
            ".stray" => {
                self.receiver = Receiver::Stray;
                self.draft.strays.push((line.number("an offset", CubinDraft::MAX_SIZE)?, Vec::new()));
            }
            ".text_cubin" => {
                (self.text_cubin, self.receiver, self.span) = (Some(Vec::new()), Receiver::TextCubin, Some(span))
            }
            ".end" => (self.has_end, self.receiver) = (true, Receiver::Nothing),
            ".zero" => {
                let count = line.number("a number of bytes", CubinDraft::MAX_SIZE)?;
                self.receive(count, &span)?.extend(std::iter::repeat_n(0, count as usize));
            }
            ".words" => {
                while !line.is_at_end() {
                    let word = line.number("a word of 32 bits", u32::MAX)?;
                    self.receive(4, &span)?.extend(word.to_le_bytes());
                    line.skip(",");
                }
            }
            _ => {
                let digits = line.expression("bytes in base64")?;
                let bytes = BASE64.decode(&line.text[digits.clone()]);
                let bytes = bytes.map_err(|error| Diagnostic::new(digits, format!("this is not base64: {error}")))?;
                self.receive(bytes.len() as u64, &span)?.extend(bytes);
            }
        }
        Ok(())
    }

    /// Where this many more bytes go.
    fn receive(&mut self, count: u64, span: &Span) -> Parsed<&mut Vec<u8>> {
        self.size = self.size.saturating_add(count);
        if self.size > CubinDraft::MAX_SIZE {
            return Err(Diagnostic::new(span.clone(), "the sections have more than 1 GiB together"));
        }
        let bytes = match self.receiver {
            Receiver::Nothing => None,
            Receiver::Section => self.draft.sections.last_mut().and_then(|section| section.data.as_mut()),
            Receiver::Code => self.code.values_mut().next_back().map(|(_, bytes)| bytes),
            Receiver::Stray => self.draft.strays.last_mut().map(|(_, bytes)| bytes),
            Receiver::TextCubin => self.text_cubin.as_mut(),
        };
        bytes.ok_or_else(|| Diagnostic::new(span.clone(), "expected a section that has bytes before this"))
    }

    pub fn span(&self) -> Option<Span> {
        self.span.clone()
    }

    /// `None` if there is none, or if it has mistakes.
    pub fn finish(self, mistakes: &mut Vec<Diagnostic>) -> Option<Container> {
        if self.has_failed {
            return None;
        }
        let Some(span) = self.span else {
            mistakes.extend(
                self.names.first().map(|(_, span)| Diagnostic::new(span.clone(), "expected `.elf` before this")),
            );
            return None;
        };
        let count = mistakes.len();
        for (index, (name, span)) in self.names.into_iter().enumerate() {
            let section = &self.draft.sections[index];
            // Text that was cut short, or that lost a line, must not pass for an edit.
            if let Some(data) = section.data.as_ref().filter(|data| data.len() as u64 != section.size) {
                let message = format!("this section has {} bytes, but its size is {}", data.len(), section.size);
                mistakes.push(Diagnostic::new(span, message));
            } else if self.draft.section_name(index) != name && mistakes.len() == count {
                let stored = quoted(self.draft.section_name(index));
                mistakes.push(Diagnostic::new(span, format!("the table of names calls this section {stored}")));
            }
        }
        if !self.has_end {
            mistakes.push(Diagnostic::new(span.clone(), "the `.end` of this is missing; the text looks cut short"));
        }
        let original = |(section, (hash, bytes)): (usize, (u128, Vec<u8>))| {
            (section, Original { hash, fingerprints: bytes.as_chunks().0.iter().copied().map(Fingerprint).collect() })
        };
        let originals = self.code.into_iter().map(original).collect();
        let container = self.text_cubin.map_or(Container::Elf { draft: self.draft, originals }, Container::Text);
        (mistakes.len() == count).then_some(container)
    }
}

/// `key=number` for these keys in this order, each with its limit. One that is left out is 0.
fn fields<const N: usize>(line: &mut Cursor<'_>, keys: [(&str, u64); N]) -> Parsed<[u64; N]> {
    let mut values = [0; N];
    for (value, (key, limit)) in values.iter_mut().zip(keys) {
        if line.skip_word(key) {
            line.skip("=");
            *value = line.number("a number", limit)?;
        }
    }
    Ok(values)
}
