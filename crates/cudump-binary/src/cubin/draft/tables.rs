//! Changes a draft's symbols, relocations and attributes.

use super::parts::CubinDraft;
use super::write::push_fields;
use crate::cubin::{attributes, relocations};
use crate::{Attribute, AttributeFormat, AttributeId, Fault, Relocation, RelocationKind, Result, SectionKind};

/// A symbol to be added.
#[derive(Debug, Clone, Default)]
pub struct DraftSymbol<'a> {
    pub name: &'a [u8],
    pub kind: u8,
    pub binding: u8,
    pub other: u8,
    pub section: usize,
    pub value: u64,
    pub size: u64,
}

/// An attribute that owns its value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DraftAttribute {
    pub id: AttributeId,
    pub format: AttributeFormat,
    pub value: Vec<u8>,
}

impl DraftAttribute {
    pub fn of_words(id: AttributeId, words: impl IntoIterator<Item = u32>) -> Self {
        Self { id, format: AttributeFormat::Sized, value: words.into_iter().flat_map(u32::to_le_bytes).collect() }
    }

    pub fn of_half(id: AttributeId, value: u16) -> Self {
        Self { id, format: AttributeFormat::Half, value: value.to_le_bytes().into() }
    }

    pub fn of_byte(id: AttributeId, value: u8) -> Self {
        Self { id, format: AttributeFormat::Byte, value: vec![value] }
    }

    pub fn flag(id: AttributeId) -> Self {
        Self { id, format: AttributeFormat::Flag, value: Vec::new() }
    }

    /// For the methods that read a value.
    pub fn view(&self) -> Attribute<'_> {
        Attribute { offset: 0, id: self.id, format: self.format, value: &self.value }
    }
}

impl Relocation {
    #[doc(hidden)]
    pub fn new(offset: u64, kind: RelocationKind, symbol: u32, addend: Option<i64>) -> Self {
        Self { offset, kind, symbol, addend }
    }
}

impl CubinDraft {
    pub fn symbol_table(&self) -> Option<usize> {
        self.sections.iter().position(|section| section.kind == SectionKind::SYMTAB.0)
    }

    /// Returns its index.
    pub fn add_symbol(&mut self, symbol: &DraftSymbol<'_>) -> Result<u32> {
        let table = self.symbol_table().ok_or_else(|| Fault::damaged("the cubin has no table of symbols"))?;
        let section = u16::try_from(symbol.section).ok().filter(|&section| section < object::elf::SHN_LORESERVE);
        let section = section.ok_or_else(|| Fault::over_limit("the cubin has too many sections for a new symbol"))?;
        let name = [(self.add_string(self.sections[table].link as usize, symbol.name).into(), 4)];
        let kinds = [((symbol.binding << 4 | symbol.kind).into(), 1), (symbol.other.into(), 1), (section.into(), 2)];
        let place = [(symbol.value, self.word_size()), (symbol.size, self.word_size())];
        let fields = if self.header.is_64_bit { [&name[..], &kinds, &place] } else { [&name[..], &place, &kinds] };
        let (fields, size) = (fields.concat(), self.symbol_size());
        let data = self.sections[table].data.get_or_insert_default();
        push_fields(data, &fields);
        Ok((data.len() / size - 1) as u32)
    }

    pub fn move_symbol(&mut self, index: usize, value: u64, size: u64) {
        let (word, mut fields) = (self.word_size(), Vec::new());
        push_fields(&mut fields, &[(value, word), (size, word)]);
        let start = index * self.symbol_size() + word;
        let table = self.symbol_table().and_then(|table| self.sections[table].data.as_mut());
        if let Some(place) = table.and_then(|table| table.get_mut(start..start + fields.len())) {
            place.copy_from_slice(&fields);
        }
    }

    fn symbol_size(&self) -> usize {
        8 + 2 * self.word_size()
    }

    pub fn relocations(&self, section: usize) -> Vec<Relocation> {
        let section = &self.sections[section];
        relocations::parse(section.bytes(), self.header.is_64_bit, SectionKind(section.kind))
    }

    /// Replaces all entries of a section of relocations.
    pub fn set_relocations<'a>(&mut self, section: usize, relocations: impl IntoIterator<Item = &'a Relocation>) {
        let (word, mut data) = (self.word_size(), Vec::new());
        let addend_size = if self.sections[section].kind == SectionKind::REL.0 { 0 } else { word };
        for &Relocation { offset, kind, symbol, addend } in relocations {
            let info = u64::from(symbol) << if word == 8 { 32 } else { 8 } | u64::from(kind.0);
            push_fields(&mut data, &[(offset, word), (info, word), (addend.unwrap_or(0) as u64, addend_size)]);
        }
        self.sections[section].data = Some(data);
    }

    pub fn attributes(&self, section: usize) -> Result<Vec<DraftAttribute>> {
        let own =
            |Attribute { id, format, value, .. }: Attribute<'_>| DraftAttribute { id, format, value: value.into() };
        attributes::parse(self.sections[section].bytes()).map(|attribute| attribute.map(own)).collect()
    }

    pub fn set_attributes(&mut self, section: usize, attributes: &[DraftAttribute]) -> Result<()> {
        let mut data = Vec::new();
        for DraftAttribute { id, format, value } in attributes {
            data.extend([*format as u8, id.0]);
            if *format == AttributeFormat::Sized {
                let too_long =
                    || Fault::over_limit(format_args!("{} is over 64 KiB", id.name().unwrap_or("an attribute")));
                data.extend(u16::try_from(value.len()).map_err(|_| too_long())?.to_le_bytes());
                data.extend(value);
            } else {
                data.extend(value.iter().chain(&[0, 0]).take(2));
            }
        }
        self.sections[section].data = Some(data);
        Ok(())
    }
}
