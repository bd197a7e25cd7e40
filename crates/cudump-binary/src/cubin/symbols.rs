//! A cubin's symbols, and the relocations that name them.

use object::read::elf::Sym;
use object::{LittleEndian, U32, elf};

use super::{Cubin, LE};
use crate::{Error, Result, bytes};

/// In `st_other`: the function can be launched.
const KERNEL: u8 = 0x10;

/// An entry of a cubin's symbol table.
#[derive(Debug, Clone, Copy)]
pub struct Symbol<'a> {
    /// The table of names from the start of this one.
    names: &'a [u8],
    section: Option<usize>,
    pub(super) kind: u8,
    other: u8,
}

impl<'a> Symbol<'a> {
    /// The mangled name.
    pub fn name(&self) -> &'a [u8] {
        bytes::until_nul(self.names)
    }

    /// Compares the name without reading more of it than `name` is long.
    pub fn is_named(&self, name: &[u8]) -> bool {
        self.names.strip_prefix(name).is_some_and(|rest| rest.starts_with(b"\0"))
    }

    /// The index of the section that defines it.
    pub fn section(&self) -> Option<usize> {
        self.section
    }

    /// Whether it is a function that the host can launch.
    pub fn is_kernel(&self) -> bool {
        self.kind == elf::STT_FUNC.0 && self.other & KERNEL != 0
    }
}

impl Cubin<'_> {
    /// The symbol table, in order.
    pub fn symbols(&self) -> Result<Vec<Symbol<'_>>> {
        let symbols = match self.is_64_bit {
            true => self.read_symbols::<elf::Sym64<LittleEndian>>(),
            false => self.read_symbols::<elf::Sym32<LittleEndian>>(),
        };
        symbols.map_err(|error| error.within("the symbol table"))
    }

    fn read_symbols<S: Sym<Endian = LittleEndian>>(&self) -> Result<Vec<Symbol<'_>>> {
        let of_kind = |kind: elf::SectionType| self.sections.iter().position(|section| section.kind == kind.0);
        let Some(table) = of_kind(elf::SHT_SYMTAB) else { return Ok(Vec::new()) };
        let names = self.section_data(self.sections[table].link as usize)?;
        let wide_indices = of_kind(elf::SHT_SYMTAB_SHNDX).map(|index| self.section_data(index)).transpose()?;
        let wide_indices = bytes::records::<U32<LittleEndian>>(wide_indices.unwrap_or_default());
        let symbols = bytes::records::<S>(self.section_data(table)?).iter().enumerate().map(|(index, symbol)| {
            let outside = || Error::new(format_args!("the name of symbol {index} lies outside the table of names"));
            let section = match symbol.st_shndx(LE) {
                elf::SHN_XINDEX => wide_indices.get(index).map(|index| index.get(LE) as usize),
                section => Some(section.0).filter(|index| (1..0xff00).contains(index)).map(usize::from),
            };
            let names = names.get(symbol.st_name(LE) as usize..).ok_or_else(outside)?;
            Ok(Symbol { names, section, kind: symbol.st_type().0, other: symbol.st_other().0 })
        });
        symbols.collect()
    }

    /// The index of the symbol that each relocation of an `SHT_REL` section names.
    pub(super) fn relocated_symbols(&self, section: usize) -> Result<Vec<u32>> {
        let data = self.section_data(section)?;
        Ok(match self.is_64_bit {
            true => bytes::records::<elf::Rel64<LittleEndian>>(data).iter().map(|rel| rel.r_sym(LE)).collect(),
            false => bytes::records::<elf::Rel32<LittleEndian>>(data).iter().map(|rel| rel.r_sym(LE)).collect(),
        })
    }
}
