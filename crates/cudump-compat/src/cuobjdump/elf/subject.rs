//! The cubin and section that a view is of.

use std::fmt::Display;

use cudump_binary::{Cubin, Symbol};
use foldhash::HashMap;

use super::text::Text;
use crate::release::{Cuobjdump, Layout};

#[derive(Clone, Copy)]
pub struct Section<'a> {
    pub index: usize,
    pub name: &'a [u8],
    pub header: &'a cudump_binary::Section,
}

pub type Shown<T = ()> = Result<T, Damage>;

/// A cubin, with what its sections refer to each other by.
pub struct Subject<'a> {
    pub cubin: &'a Cubin<'a>,
    pub release: &'a Cuobjdump,
    pub symbols: Vec<Symbol<'a>>,
    /// The first section of each name.
    pub indices: HashMap<&'a [u8], usize>,
}

impl<'a> Subject<'a> {
    pub fn has_old_layout(&self) -> bool {
        self.release.layout == Layout::Old
    }

    pub fn section(&self, index: usize) -> Section<'a> {
        Section { index, name: self.cubin.section_name(index), header: &self.cubin.sections()[index] }
    }

    pub fn sections(&self) -> impl Iterator<Item = Section<'a>> {
        (1..self.cubin.sections().len()).map(|index| self.section(index))
    }

    pub fn named(&self, name: &[u8]) -> Option<Section<'a>> {
        self.indices.get(name).map(|&index| self.section(index))
    }

    pub fn relocations_of(&self, section: Section<'_>) -> impl Iterator<Item = Section<'a>> {
        let prefixes: [&[u8]; 3] = [b".rel", b".rela", b".nv.resolvedrela"];
        prefixes.into_iter().filter_map(move |prefix| self.named(&[prefix, section.name].concat()))
    }

    pub fn data(&self, section: Section<'_>) -> Shown<&'a [u8]> {
        Ok(self.cubin.section_data(section.index)?)
    }

    pub fn symbol_name(&self, index: u32) -> Shown<&'a [u8]> {
        let symbol = self.symbols.get(index as usize).ok_or_else(|| format!("there is no symbol {index:#x}"))?;
        Ok(self.name_of(symbol))
    }

    /// The symbol of a section may leave its name to that.
    pub fn name_of(&self, symbol: &Symbol<'a>) -> &'a [u8] {
        match (symbol.name(), symbol.section()) {
            (b"", Some(section)) if symbol.kind == cudump_binary::SymbolKind::SECTION => {
                self.cubin.section_name(section)
            }
            (name, _) => name,
        }
    }
}

/// How a section is shown.
#[derive(Clone, Copy)]
pub struct View {
    /// What stands before the section's name.
    pub heading: &'static str,
    pub show: Show,
    pub has_relocations: bool,
}

impl View {
    pub const fn plain(show: Show) -> Self {
        Self { heading: "\n\n", show, has_relocations: false }
    }

    pub const fn directive(show: Show) -> Self {
        Self { heading: "\n.section ", ..Self::plain(show) }
    }

    pub const fn relocated(self) -> Self {
        Self { has_relocations: true, ..self }
    }
}

/// Why the rest of a section cannot be shown.
pub struct Damage(pub String);

impl<E: Display> From<E> for Damage {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

/// The string that starts at `offset`.
pub fn string_at(strings: &[u8], offset: u32) -> Shown<&[u8]> {
    let rest = strings.get(offset as usize..).ok_or_else(|| format!("there is no string at {offset:#x}"))?;
    Ok(rest.split(|&byte| byte == 0).next().unwrap_or_default())
}

/// The whole little-endian words.
pub fn to_words(data: &[u8]) -> Vec<u32> {
    cudump_binary::words(data).collect()
}

pub type Show = fn(&Subject<'_>, Section<'_>, &mut Text<'_>) -> Shown;
