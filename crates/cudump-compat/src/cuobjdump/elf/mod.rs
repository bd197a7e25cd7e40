//! `-elf` for one cubin: its tables, then the contents of its sections. NVIDIA tells most sections by their names.

mod attribute_values;
mod attributes;
mod dwarf;
mod linking;
mod notes;
mod subject;
mod tables;
mod text;

use std::io::{self, Write};

use cudump_binary::{Abi, Cubin, SectionKind};
use subject::{Damage, Section, Shown, Subject, View};
use text::Text;

use crate::console::Output;
use crate::release::{Cuobjdump, Layout};

/// The text of a larger cubin goes straight to the output, so that it is never held.
const LARGEST_HELD: usize = 12 << 20;
const TEXT_PER_BYTE: usize = 5;

/// The text of a cubin, where it is small enough to be formatted ahead of its turn.
pub struct Elf(Option<(Vec<u8>, Vec<String>)>);

impl Elf {
    pub fn new(cubin: &Cubin<'_>, release: &Cuobjdump) -> Self {
        let size = cubin.image().len();
        if size > LARGEST_HELD {
            return Self(None);
        }
        let mut text = Text::held(size * TEXT_PER_BYTE);
        let faults = format(cubin, release, &mut text);
        Self(text.finish().ok().map(|bytes| (bytes, faults)))
    }

    /// Returns a description of each damaged part.
    pub fn write(self, cubin: &Cubin<'_>, release: &Cuobjdump, out: &mut Output) -> io::Result<Vec<String>> {
        let (bytes, faults) = match self.0 {
            Some(formatted) => formatted,
            None => {
                let mut text = Text::streamed(out);
                let faults = format(cubin, release, &mut text);
                (text.finish()?, faults)
            }
        };
        out.write_all(&bytes).map(|()| faults)
    }
}

const TABLES: [(&str, View); 3] = [
    (".strtab", View::directive(|_, _, _| Ok(()))),
    (".shstrtab", View::directive(|_, _, _| Ok(()))),
    (".symtab", View::directive(tables::symbols)),
];

fn format(cubin: &Cubin<'_>, release: &Cuobjdump, text: &mut Text<'_>) -> Vec<String> {
    let mut faults = Vec::new();
    let symbols = cubin.symbols().map_err(|error| faults.push(error.to_string())).unwrap_or_default();
    let indices = (1..cubin.sections().len()).rev().map(|index| (cubin.section_name(index), index)).collect();
    let subject = Subject { cubin, release, symbols, indices };
    if !subject.has_old_layout() {
        tables::header(&subject, text);
        tables::sections(&subject, text);
    }

    let named = |&(name, view): &(&str, View)| Some((subject.named(name.as_bytes())?, view));
    let each = |view: fn(Section<'_>) -> Option<View>| {
        subject.sections().filter_map(move |section| Some((section, view(section)?)))
    };
    let parts = (TABLES.iter().filter_map(named))
        .chain(each(wide_indices_view))
        .chain(each(data_view))
        .chain(each(code_view))
        .chain(dwarf::VIEWS.iter().filter_map(named))
        .chain(named(&dwarf::TILE_LINES).filter(|_| release.shows_tile_sections))
        .chain(each(dwarf::ptx_view))
        .chain(each(dwarf::tile_text_view).filter(|_| release.shows_tile_sections))
        .chain(named(&(".debug_frame", dwarf::frames_view(&subject))));
    for (section, view) in parts {
        let relocations = subject.relocations_of(section).filter(|_| view.has_relocations);
        let mut show = |section: Section<'_>, view: View, has_type: bool| {
            text.parts(&[view.heading.as_bytes(), section.name]);
            if has_type {
                write!(text, "\t{}", tables::section_kind(&subject, section.header.kind, 0));
            }
            text.put("\n");
            if let Err(Damage(cause)) = (view.show)(&subject, section, text) {
                text.end_line();
                faults.push(format!("{}: {cause}", String::from_utf8_lossy(section.name)));
            }
        };
        show(section, view, subject.has_old_layout());
        relocations.for_each(|section| show(section, View::directive(linking::relocations), true));
        if text.has_failed() {
            break;
        }
    }
    faults
}

fn wide_indices_view(section: Section<'_>) -> Option<View> {
    (section.header.kind == SectionKind::SYMTAB_SHNDX).then_some(View::directive(tables::wide_indices))
}

fn data_view(Section { name, .. }: Section<'_>) -> Option<View> {
    match name {
        b".nv.uft.entry" | b".nv.udt.entry" => Some(View::plain(linking::unified_entries)),
        b".nv.global.init" | b".nv.uft" | b".nv.udt" | b".nv.uidx" => Some(View::plain(words).relocated()),
        _ if name.starts_with(b".nv.constant") => Some(View::plain(words).relocated()),
        _ if name.starts_with(b".nv.shared.") || name.starts_with(b".nv.local.") => {
            Some(View::plain(memory).relocated())
        }
        _ => None,
    }
}

/// Code, and what describes it.
fn code_view(Section { name, header, .. }: Section<'_>) -> Option<View> {
    match name {
        _ if header.kind == SectionKind::NOTE => Some(View { heading: "\n\n.section ", ..View::plain(notes::show) }),
        _ if name.starts_with(b".text.") => Some(View::plain(code).relocated()),
        _ if name.starts_with(b".nv.info") => (header.size != 0).then_some(View::plain(attributes::information)),
        b".nv.compat" => Some(View::plain(attributes::compatibility)),
        b".nv.callgraph" => Some(View::plain(linking::call_graph)),
        b".nv.prototype" => Some(View::plain(linking::prototypes)),
        b".nv.rel.action" => Some(View::plain(linking::relocation_actions)),
        b".nv.metadata" => Some(View::plain(linking::metadata)),
        _ => None,
    }
}

fn words(subject: &Subject<'_>, section: Section<'_>, text: &mut Text<'_>) -> Shown {
    if !section.header.has_bytes() {
        return memory(subject, section, text);
    }
    let data = subject.data(section)?;
    match subject.release.layout {
        Layout::Modern => text.hex_dump(data),
        Layout::Old => text.old_hex_dump(data, if section.header.is_code() { 4 } else { 5 }),
    }
    Ok(())
}

fn memory(_: &Subject<'_>, _: Section<'_>, text: &mut Text<'_>) -> Shown {
    text.put("   No data to be dumped. \n");
    Ok(())
}

fn code(subject: &Subject<'_>, section: Section<'_>, text: &mut Text<'_>) -> Shown {
    let function = &section.name[".text".len()..];
    let size = |prefix: &[u8]| subject.named(&[prefix, function].concat()).map_or(0, |memory| memory.header.size);
    if subject.cubin.abi() == Abi::Old {
        write!(text, "bar = {}\treg = {}\t", section.header.barriers(), section.header.registers());
    }
    writeln!(text, "lmem={}\tsmem={}", size(b".nv.local"), size(b".nv.shared"));
    words(subject, section, text)
}
