//! The ELF header, and the tables of sections and symbols.

use cudump_binary::{Abi, SectionKind, Symbol};
use foldhash::HashMap;

use super::notes;
use super::subject::{Section, Shown, Subject, to_words};
use super::text::Text;
use crate::cuobjdump::symbols::Words;
use crate::release::SymbolLayout;

const FIRST_CUDA_SECTION_KIND: u32 = 0x7000_0000;

pub fn header(subject: &Subject<'_>, text: &mut Text<'_>) {
    let cubin = subject.cubin;
    let bits = if cubin.is_64_bit() { 64 } else { 32 };
    let target = subject.release.target(cubin);
    let (abi, sm, flags) =
        (cubin.abi_version(), format!("{}{}", target.number, target.variant.suffix()), cubin.flags());
    if cubin.abi() == Abi::Old {
        let (kind, toolkit) = (cubin.file_type(), cubin.file_version());
        return writeln!(
            text,
            "\n{bits}bit elf: type={kind}, abi={abi}, sm={sm}, toolkit={toolkit}, flags = {flags:#x}"
        );
    }
    let kind = match cubin.file_type() {
        1 => "ET_REL",
        2 => "ET_EXEC",
        3 => "ET_DYN",
        _ => "Unknown",
    };
    let toolkit = notes::toolkit(subject);
    writeln!(text, "\n{bits}-bit ELF: type={kind}, ABI={abi}, sm={sm}, toolkit={toolkit}, flags={flags:#x}");
}

pub fn sections(subject: &Subject<'_>, text: &mut Text<'_>) {
    let (heading, kind_width, flags_width) = match subject.cubin.is_64_bit() {
        true => ("                      Type    Flags", 28, 8),
        false => ("        Type        Flags", 17, 7),
    };
    writeln!(text, "Sections:\nIndex Offset   Size ES Align{heading} Link     Info Name");
    let mut kinds = HashMap::default();
    for Section { index, name, header } in subject.sections() {
        let &cudump_binary::Section { offset, size, entry_size, alignment, flags, link, info, .. } = header;
        for (value, width) in [(index as u64, 5), (offset, 6), (size, 6), (entry_size, 2), (alignment, 2)] {
            text.hex_cell("", value, width);
        }
        let kind = kinds.entry(header.kind.0).or_insert_with(|| section_kind(subject, header.kind, kind_width));
        text.parts(&[kind.as_bytes(), b" "]);
        for (value, width) in [(flags, flags_width), (link.into(), 4), (info.into(), 8)] {
            text.hex_cell("", value, width);
        }
        text.parts(&[name, b"\n"]);
    }
}

/// Right-aligned in `width`.
pub fn section_kind(subject: &Subject<'_>, kind: SectionKind, width: usize) -> String {
    match kind.name().filter(|_| !subject.release.unnamed_section_kinds.contains(&kind.0)) {
        Some(name) => format!("{name:>width$}"),
        None => {
            let (number, width) = (kind.0.wrapping_sub(FIRST_CUDA_SECTION_KIND) as i32, width.saturating_sub(3));
            format!("{:>width$}{number:3}", "UNKNOWN: ")
        }
    }
}

pub fn symbols(subject: &Subject<'_>, _: Section<'_>, text: &mut Text<'_>) -> Shown {
    let (value_width, size_width) = if subject.cubin.is_64_bit() { (15, 15) } else { (10, 8) };
    match subject.release.symbols {
        SymbolLayout::Words => writeln!(
            text,
            "   Num  {:>value_width$}  {:>size_width$}  Type          Bind    Vis        {:32}     Ndx  Name",
            "Value", "Size", "Other"
        ),
        SymbolLayout::Constants => {
            let (value, size) = if subject.cubin.is_64_bit() { (15, 14) } else { (9, 8) };
            writeln!(text, " index {:>value$} {:>size$}      info    other  shndx    name  ", "value", "size");
        }
    }
    let mut words = HashMap::default();
    for (index, symbol) in subject.symbols.iter().enumerate() {
        let &Symbol { value, size, raw_section: section, other, .. } = symbol;
        let info = symbol.binding << 4 | symbol.kind.0;
        if subject.has_old_layout() {
            write!(text, "{index:4} {value:value_width$} {size:size_width$} {info:8x} {other:8x} {section:6}     ");
            text.parts(&[if index == 0 { b"(null)" } else { subject.name_of(symbol) }, b"\n"]);
            continue;
        }
        match subject.release.symbols {
            SymbolLayout::Words => {
                for (value, width) in [(index as u64, 6), (value, value_width), (size, size_width)] {
                    text.hex_cell("0x", value, width);
                    text.put(" ");
                }
                text.put(words.entry((info, other)).or_insert_with(|| format!("{}  ", Words(symbol))));
                text.hex_cell("0x", section, 6);
                text.put(" ");
            }
            SymbolLayout::Constants => {
                text.put(" ");
                let cells = [index as u64, value, size, info.into(), other.into(), section.into()];
                for (value, width) in cells.into_iter().zip([3, value_width, size_width, 8, 8, 6]) {
                    text.hex_cell("0x", value, width);
                }
                text.put("    ");
            }
        }
        let name = subject.name_of(symbol);
        let is_null = name.is_empty() && (symbol.name_offset == 0 || subject.release.symbols == SymbolLayout::Words);
        text.parts(&[if is_null { b"(null)" } else { name }, b"\n"]);
    }
    Ok(())
}

/// The sections of symbols, in a cubin that has too many for the symbol table's field.
pub fn wide_indices(subject: &Subject<'_>, section: Section<'_>, text: &mut Text<'_>) -> Shown {
    text.put("index  shndx\n");
    for (symbol, index) in to_words(subject.data(section)?).into_iter().enumerate() {
        writeln!(text, "{symbol:#x}: {index:#x}");
    }
    Ok(())
}
