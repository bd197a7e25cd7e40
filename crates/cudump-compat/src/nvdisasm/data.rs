//! The contents of the sections that are not code.

use cudump_binary::{Attribute, FieldKind, Note, SectionKind, words};

use super::attributes;
use super::directives::{self, Style};
use super::document::Document;
use super::expression::{data_relocations, data_size, handle_bits};
use super::labels::Label;
use crate::text::{Text, last_hex_digits, little_endian};

const BYTES_PER_LINE: usize = 16;
/// In a call graph, this and the next few numbers start lists. Those of the second and third hold prototypes.
const FIRST_MARKER: u32 = 0xffff_fffc;
/// A tool's note starts with its version, and the offsets of five strings.
pub const TOOL_NOTE_FIELDS: usize = 24;

/// Goes through a section once. What no one describes is shown as bytes.
struct Writer<'a> {
    document: &'a Document<'a>,
    section: usize,
    /// Empty for memory, which has a size but no contents.
    bytes: &'a [u8],
    offset: u64,
    /// Those that are still to be written.
    labels: &'a [(u64, Label)],
    out: &'a mut Vec<u8>,
}

pub fn write(document: &Document<'_>, section: usize, out: &mut Vec<u8>) -> cudump_binary::Result<()> {
    let cubin = document.catalog.cubin;
    let header = &cubin.sections()[section];
    let bytes = if header.has_bytes() { cubin.section_data(section)? } else { &[] };
    let labels = document.labels.starting_at(section, 0);
    let mut writer = Writer { document, section, bytes, offset: 0, labels, out };
    match header.kind {
        SectionKind::INFO => {
            cubin.attributes(section).map_while(Result::ok).for_each(|attribute| writer.attribute(&attribute))
        }
        SectionKind::CALL_GRAPH | SectionKind::PROTOTYPES => writer.pairs(header.kind == SectionKind::PROTOTYPES),
        SectionKind::NOTE => cubin.notes(section).map_while(Result::ok).for_each(|note| writer.note(&note)),
        _ => {
            writer.unplaced_symbols();
            writer.expressions();
        }
    }
    writer.skip_to(header.size);
    writer.labels_until(u64::MAX);
    Ok(())
}

pub fn string_at(strings: &[u8], offset: u32) -> Option<&[u8]> {
    strings.get(offset as usize..)?.split(|&byte| byte == 0).next()
}

impl Writer<'_> {
    fn attribute(&mut self, attribute: &Attribute<'_>) {
        let (document, start) = (self.document, attribute.offset as u64);
        self.skip_to(start);
        self.out.put(&[
            b"\n\n\t//----- nvinfo : ",
            document.release.attribute_name(attribute.id).as_bytes(),
            b"\n\t.align\t\t4\n",
        ]);
        self.skip_to(start + 2);
        if let Some(value) = attributes::sized_value(attribute) {
            self.start_item(2);
            for (before, offset) in [(&b"("[..], value.end), (b" - ", value.start)] {
                self.out.extend_from_slice(before);
                let label = self.labels.iter().take_while(|place| place.0 <= offset).last();
                label.filter(|place| place.0 == offset).inspect(|place| document.labels.write(place.1, self.out));
            }
            self.out.extend_from_slice(b")\n");
        }
        let owner = document.routine(document.catalog.cubin.sections()[self.section].info as usize);
        attributes::visit_fields(attribute, document.release, |field| {
            if let Some(element) = field.element {
                self.out.extend_from_slice(b"\n\n\t//   ....[");
                self.out.put_decimal(element as u64);
                self.out.extend_from_slice(b"]....\n");
            }
            match (field.kind, owner) {
                (FieldKind::Byte, _) => self.skip_to(field.offset as u64 + 1),
                (FieldKind::Symbol, _) if field.value != 0 => self.symbol(field.value as u32),
                (FieldKind::CodeAddress, Some(routine)) => {
                    self.start_item(4);
                    document.write_address(routine, field.value, self.out);
                    self.out.push(b'\n');
                }
                _ if attributes::is_short(attribute, &field) => self.number(field.kind.size(), 1),
                (field, _) => self.number(field.size(), 2 * field.size()),
            }
        });
    }

    /// A call graph is lists of a function and another, or a function and a prototype.
    fn pairs(&mut self, mut is_prototype: bool) {
        let cubin = self.document.catalog.cubin;
        let symbols = cubin.sections().get(cubin.sections()[self.section].link as usize);
        let names = symbols.and_then(|symbols| cubin.section_data(symbols.link as usize).ok()).unwrap_or_default();
        for (index, word) in words(self.bytes).enumerate() {
            match string_at(names, word).filter(|_| is_prototype && index % 2 == 1) {
                _ if word == 0 || word >= FIRST_MARKER => {
                    is_prototype = if word == 0 { is_prototype } else { matches!(word - FIRST_MARKER, 1 | 2) };
                    self.out.extend_from_slice(b"\t.align\t\t4\n");
                    self.number(4, 8);
                }
                Some(text) => {
                    self.out.extend_from_slice(b"\t.align\t\t4\n");
                    self.start_item(4);
                    self.out.put(&[b"str_index@(\"", text, b"\")\n"]);
                }
                None => self.symbol(word),
            }
        }
    }

    /// Of a note that NVIDIA's tool knows, it shows the contents alone.
    fn note(&mut self, note: &Note<'_>) {
        let start = self.offset + 12 + (note.owner.len() as u64 + 1).next_multiple_of(4);
        let end = start + (note.description.len() as u64).next_multiple_of(4);
        if end > self.bytes.len() as u64 {
            return;
        }
        match (note.kind, note.description.split_at_checked(TOOL_NOTE_FIELDS)) {
            (Note::TOOL, Some((fields, strings))) => {
                self.offset = start;
                if self.document.release.marks_tool_notes {
                    self.out.extend_from_slice(b"\t.tkinfo\n");
                }
                self.number(4, 8);
                self.offset = start + TOOL_NOTE_FIELDS as u64;
                for offset in words(fields).skip(1) {
                    self.start_line(".string");
                    self.out.put(&[b"\"", string_at(strings, offset).unwrap_or_default(), b"\"\n"]);
                }
                self.out.push(b'\n');
                self.offset = end;
            }
            (Note::CUDA, _) => {
                self.offset = start;
                // From version 2 on, it has three fields and padding.
                let count = if note.description.len() == 8 { 3 } else { note.description.len() / 2 };
                (0..count).for_each(|_| self.number(2, 4));
            }
            _ => {}
        }
        self.skip_to(end);
    }

    fn unplaced_symbols(&mut self) {
        let catalog = self.document.catalog;
        let last_first = catalog.sections[self.section].symbols.iter().rev();
        for &index in last_first.filter(|&&index| directives::is_unplaced(catalog, index)) {
            self.document.write_definition(Label::Symbol(index), Style::Tabs, self.out);
            self.zeros(catalog.symbols[index].size);
        }
    }

    /// Relocations, and the entries of jump tables.
    fn expressions(&mut self) {
        let (document, catalog) = (self.document, self.document.catalog);
        let header = &catalog.cubin.sections()[self.section];
        let owner = document.routine(header.info as usize).filter(|_| !header.is_code());
        let tables = owner.map(|routine| routine.jump_tables(catalog)).unwrap_or_default();
        let entries = tables
            .iter()
            .filter(|table| table.constants == self.section)
            .flat_map(|table| table.entries.clone().step_by(4));
        let relocations =
            data_relocations(catalog, self.section).map(|relocation| (relocation.offset, Some(relocation)));
        let mut places: Vec<_> = relocations.chain(entries.map(|offset| (offset, None))).collect();
        places.sort_by_key(|place| place.0);

        for (offset, relocation) in places {
            let effect = relocation.and_then(|relocation| relocation.kind.effect());
            let size = effect.map_or(4, data_size);
            let stored = self.bytes.get(offset as usize..).and_then(|rest| rest.get(..size as usize));
            let Some(stored) = stored.filter(|_| offset >= self.offset).map(little_endian) else { continue };
            self.skip_to(offset);
            if relocation.is_some() && size > 1 && header.alignment > 1 {
                self.out.put(&[b"\t.align\t\t", if size == 8 { b"8\n" } else { b"4\n" }]);
            }
            self.start_item(size as usize);
            match (relocation, effect.and_then(handle_bits), owner) {
                (Some(relocation), Some(bits), _) => {
                    self.out.extend_from_slice(format!("[{bits}({stored:#x})=").as_bytes());
                    document.write_relocation(&relocation, false, self.out);
                    self.out.push(b']');
                }
                (Some(relocation), ..) => document.write_relocation(&relocation, false, self.out),
                (None, _, routine) => {
                    for (before, address) in [(&b"("[..], stored), (b" - ", 0)] {
                        let label = routine.and_then(|routine| document.labels.at(routine.section, address));
                        self.out.extend_from_slice(before);
                        label.into_iter().for_each(|label| document.labels.write(label, self.out));
                    }
                    self.out.push(b')');
                }
            }
            self.out.push(b'\n');
        }
    }

    fn symbol(&mut self, index: u32) {
        match self.document.labels.name(index as usize) {
            b"" => self.number(4, 8),
            name => {
                self.out.extend_from_slice(b"\t.align\t\t4\n");
                self.start_item(4);
                self.out.put(&[b"index@(", name, b")\n"]);
            }
        }
    }

    fn number(&mut self, size: usize, digits: usize) {
        let value = little_endian(&self.bytes[self.offset as usize..][..size]);
        self.start_item(size);
        self.out.extend_from_slice(b"0x");
        self.out.put_hex(value, digits);
        self.out.push(b'\n');
    }

    fn start_item(&mut self, size: usize) {
        self.labels_until(self.offset);
        match size {
            1 => self.start_line(".byte"),
            2 => self.start_line(".short"),
            4 => self.start_line(".word"),
            _ => self.start_line(".dword"),
        }
        self.offset += size as u64;
    }

    #[inline(always)]
    fn start_line(&mut self, directive: &str) {
        self.out.extend_from_slice(b"        /*");
        match self.offset {
            ..=0xffff => self.out.extend_from_slice(&last_hex_digits(self.offset)),
            _ => self.out.put_hex(self.offset, 4),
        }
        self.out.put(&[b"*/ \t", directive.as_bytes(), b"\t"]);
    }

    #[inline]
    fn labels_until(&mut self, last: u64) {
        while let Some((&(_, label), later)) = self.labels.split_first().filter(|(next, _)| next.0 <= last) {
            self.labels = later;
            self.document.write_definition(label, Style::Tabs, self.out);
        }
    }

    fn skip_to(&mut self, end: u64) {
        while self.offset < end {
            self.labels_until(self.offset);
            let stop = self.labels.first().map_or(end, |&(offset, _)| offset.min(end));
            let run = self.bytes.get(self.offset as usize..stop as usize).unwrap_or_default();
            if run.iter().all(|&byte| byte == 0) {
                self.zeros(stop - self.offset);
                continue;
            }
            for line in run.chunks(BYTES_PER_LINE) {
                self.start_line(".byte");
                for &byte in line {
                    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
                    self.out.extend_from_slice(&[b'0', b'x', digit(byte >> 4), digit(byte & 0xf), b',', b' ']);
                }
                self.out.truncate(self.out.len() - 2);
                self.out.push(b'\n');
                self.offset += line.len() as u64;
            }
        }
    }

    fn zeros(&mut self, count: u64) {
        self.out.extend_from_slice(b"\t.zero\t\t");
        self.out.put_decimal(count);
        self.out.push(b'\n');
        self.offset = self.offset.saturating_add(count);
    }
}
