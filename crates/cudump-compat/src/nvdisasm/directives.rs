//! The assembler directives that describe a cubin, its sections and its symbols.

use cudump_analysis::Catalog;
use cudump_binary::{Abi, Section, SectionKind, Symbol, SymbolKind};

use super::document::Document;
use super::labels::Label;
use crate::release::Nvdisasm;
use crate::text::Text;

const TITLE_WIDTH: usize = 25;

mod flag {
    pub const LETTERS: [(u64, u8); 4] = [(0x2, b'a'), (0x1, b'w'), (0x4, b'x'), (0x400, b'T')];
    pub const INFO_LINK: u64 = 0x40;
    pub const BARRIERS: u64 = 0x7f << 20;
    pub const NOTE_OF_CUBIN: u64 = 0x100_0000;
    pub const NOTE_OF_TOOL: u64 = 0x200_0000;
}

const ABSOLUTE: u16 = 0xfff1;
const COMMON: u16 = 0xfff2;
const RESERVED_SHARED: u8 = 0xa0;
const MANAGED: u8 = 0x04;

pub fn write_file_header(document: &Document<'_>, out: &mut Vec<u8>) {
    let cubin = document.catalog.cubin;
    match cubin.abi() {
        Abi::Old => out.extend_from_slice(document.flags.as_bytes()),
        _ => out.extend_from_slice(format!("\t.target\t{}\n\n", cubin.target()).as_bytes()),
    }
    let names = ["ET_NONE", "ET_REL", "ET_EXEC", "ET_DYN", "ET_CORE"];
    let name = names
        .get(usize::from(cubin.file_type()))
        .map_or_else(|| unrecognized(cubin.file_type().into()), |&name| name.into());
    out.put(&[b"\t.elftype\t@\"", name.as_bytes(), b"\"\n"]);
}

pub fn write_title(name: &[u8], width: usize, out: &mut Vec<u8>) {
    out.put(&[b"\n\n//--------------------- ", name]);
    out.pad_to(out.len() - name.len() + width);
    out.extend_from_slice(b" --------------------------\n");
}

pub fn write_section_header(document: &Document<'_>, index: usize, out: &mut Vec<u8>) {
    let catalog = document.catalog;
    let (section, name) = (&catalog.cubin.sections()[index], catalog.cubin.section_name(index));
    write_title(name, TITLE_WIDTH, out);
    out.put(&[b"\t.section\t", name, b",\""]);
    out.extend(flag::LETTERS.iter().filter(|letter| section.flags & letter.0 != 0).map(|letter| letter.1));
    out.put(&[b"\",@", type_name(section.kind, document.release).as_bytes(), b"\n"]);
    if let Some(names) = flag_names(section, name) {
        out.put(&[b"\t.sectionflags\t@\"", names.as_bytes(), b"\"\n"]);
    }
    if section.is_code() && section.info >> 24 != 0 {
        out.extend_from_slice(format!("\t.sectioninfo\t@\"SHI_REGISTERS={}\"\n", section.info >> 24).as_bytes());
    }
    let numbers = [(&b"\t.align\t"[..], section.alignment, 1), (b"\t.sectionentsize\t", section.entry_size, 0)];
    for (directive, number, least) in numbers {
        if number > least && section.kind != SectionKind::NOTE {
            out.extend_from_slice(directive);
            out.put_decimal(number);
            out.push(b'\n');
        }
    }
}

fn type_name(kind: SectionKind, release: &Nvdisasm) -> String {
    match kind {
        SectionKind::PROGBITS => "progbits".into(),
        SectionKind::NOBITS => "nobits".into(),
        SectionKind::COMPATIBILITY if !release.names_compatibility_section => "\"\"".into(),
        _ => format!("\"{}\"", kind.name().map_or_else(|| unrecognized(kind.0.into()), |name| format!("SHT_{name}"))),
    }
}

fn flag_names(section: &Section, name: &[u8]) -> Option<String> {
    let flags = flag::LETTERS.iter().fold(section.flags, |flags, letter| flags & !letter.0);
    let (named, text) = match section.kind {
        SectionKind::NOTE if flags & flag::NOTE_OF_TOOL != 0 => (flag::NOTE_OF_TOOL, "SHF_NOTE_NV_TKINFO".into()),
        SectionKind::NOTE if flags & flag::NOTE_OF_CUBIN != 0 => {
            (flag::NOTE_OF_CUBIN, format!("SHF_NOTE_NV_{}", if name.ends_with(b"cuver") { "CUVER" } else { "CUINFO" }))
        }
        _ if flags & flag::BARRIERS != 0 => {
            (flag::BARRIERS, format!("SHF_BARRIERS={}", (flags & flag::BARRIERS) >> 20))
        }
        _ => (0, String::new()),
    };
    let rest = Some(flags & !named & !flag::INFO_LINK).filter(|&rest| rest != 0).map(unrecognized);
    (flags != 0).then(|| [text, rest.unwrap_or_default()].join(" ").trim().to_owned())
}

fn unrecognized(number: u64) -> String {
    format!("unrecognized:{number:x}")
}

/// Whether the linker is still to place the symbol, whose value is its alignment until then.
pub fn is_unplaced(catalog: &Catalog<'_>, index: usize) -> bool {
    let symbol = &catalog.symbols[index];
    let section = symbol.section().and_then(|section| catalog.cubin.sections().get(section));
    let is_shared = section.is_some_and(|section| section.kind == SectionKind::SHARED);
    symbol.kind != SymbolKind::SECTION && (is_shared || symbol.other & 0xe0 == RESERVED_SHARED)
}

/// How a symbol's directives are set out.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Tabs,
    Spaces,
    /// In a graph, where NVIDIA's tool loses the value of `.other`.
    Node,
}

impl Document<'_> {
    /// The label's own line, after the directives of a symbol.
    pub fn write_definition(&self, label: Label, style: Style, out: &mut Vec<u8>) {
        if let Label::Symbol(index) = label {
            self.write_symbol(index, style, out);
        }
        self.labels.write(label, out);
        out.extend_from_slice(b":\n");
    }

    fn write_symbol(&self, index: usize, style: Style, out: &mut Vec<u8>) {
        let (symbol, name) = (&self.catalog.symbols[index], self.labels.name(index));
        if symbol.kind == SymbolKind::SECTION {
            return;
        }
        let directive =
            |directive: &str, rest: &[&[u8]], out: &mut Vec<u8>| write_directive(directive, name, rest, style, out);
        match symbol.binding {
            1 => directive(".global", &[], out),
            2 => directive(".weak", &[], out),
            _ => {}
        }
        if let Some(kind) = kind_name(symbol.kind) {
            directive(".type", &[b",@", kind.as_bytes()], out);
        }
        if is_unplaced(self.catalog, index) {
            directive(".size", &[format!(", {}, {}", symbol.size, symbol.value).as_bytes()], out);
        } else if let Some(end) = self.labels.end(index) {
            let mut label = Vec::new();
            self.labels.write(end, &mut label);
            directive(".size", &[b",(", &label, b" - ", name, b")"], out);
        }
        if symbol.other != 0 {
            let value = if style == Style::Node { "<no object>".into() } else { other_names(symbol) };
            directive(".other", &[b",", value.as_bytes()], out);
        }
        if name != symbol.name() {
            out.put(&[b"\t.map_symbolname ", name, b" ", symbol.name(), b"\n"]);
        }
    }

    /// The symbols that no section defines.
    pub fn write_external_symbols(&self, out: &mut Vec<u8>) {
        let mut lines = Vec::new();
        for (index, symbol) in self.catalog.symbols.iter().enumerate().filter(|(_, symbol)| symbol.section().is_none())
        {
            let name = self.labels.name(index);
            let directive = |directive: &str, rest: &[&[u8]], out: &mut Vec<u8>| {
                write_directive(directive, name, rest, Style::Tabs, out)
            };
            if symbol.raw_section == ABSOLUTE {
                directive(".global", &[], &mut lines);
                lines.put(&[name, format!(" = {:#x}\n", symbol.value).as_bytes()]);
                continue;
            }
            if symbol.raw_section == COMMON {
                directive(".comm", &[format!(", {}, {}", symbol.size, symbol.value).as_bytes()], &mut lines);
            }
            let Some(kind) = kind_name(symbol.kind) else { continue };
            directive(".type", &[b",@", kind.as_bytes()], &mut lines);
            if symbol.other != 0 {
                directive(".other", &[b",", other_names(symbol).as_bytes()], &mut lines);
            }
            if symbol.size != 0 && symbol.raw_section != COMMON {
                directive(".size", &[format!(",{:#x}", symbol.size).as_bytes()], &mut lines);
            }
        }
        if !lines.is_empty() {
            write_title(b"SYMBOLS", 0, out);
            out.put(&[b"\n", &lines]);
        }
    }
}

fn write_directive(directive: &str, name: &[u8], rest: &[&[u8]], style: Style, out: &mut Vec<u8>) {
    if style == Style::Spaces {
        let start = out.len();
        out.put(&[b"        ", directive.as_bytes()]);
        out.pad_to(start + 24);
    } else {
        out.put(&[b"\t", directive.as_bytes(), b"\t\t"]);
    }
    out.extend_from_slice(name);
    out.put(rest);
    out.push(b'\n');
}

fn kind_name(kind: SymbolKind) -> Option<String> {
    Some(match kind {
        SymbolKind::NONE | SymbolKind::SECTION => return None,
        SymbolKind::OBJECT => "object".into(),
        SymbolKind::FUNCTION => "function".into(),
        SymbolKind::TEXTURE => "\"STT_CUDA_TEXTURE\"".into(),
        SymbolKind::SAMPLER => "\"STT_CUDA_SAMPLER\"".into(),
        SymbolKind::SURFACE => "\"STT_CUDA_SURFACE\"".into(),
        SymbolKind::CUDA_OBJECT => "\"STT_CUDA_OBJECT\"".into(),
        SymbolKind(number) => format!("\"{}\"", unrecognized(number.into())),
    })
}

fn other_names(symbol: &Symbol<'_>) -> String {
    let spaces = ["", "GLOBAL", "SHARED", "LOCAL", "CONSTANT", "RESERVED_SHARED"];
    let flags = [(0x10, "ENTRY"), (0x08, "OBSCURE")].into_iter().filter(|flag| symbol.other & flag.0 != 0);
    let space = spaces.get(usize::from(symbol.other >> 5)).copied().filter(|space| !space.is_empty());
    let names: String =
        space.into_iter().chain(flags.map(|flag| flag.1)).map(|name| format!("STO_CUDA_{name} ")).collect();
    let visibility = ["DEFAULT", "INTERNAL", "HIDDEN", "PROTECTED"][usize::from(symbol.other & 3)];
    let managed = if symbol.other & MANAGED != 0 { " STO_CUDA_MANAGED" } else { "" };
    format!("@\"{names}STV_{visibility}{managed}\"")
}
