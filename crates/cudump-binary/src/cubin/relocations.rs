//! The places in a cubin that the linker or the driver fills in.

use object::{LittleEndian, elf};

use super::file::{Cubin, LE};
use super::relocation_table::RelocationKind;
use super::sections::SectionKind;
use crate::{Result, bytes};

/// A place that is to hold a symbol's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Relocation {
    /// Where it lies in the section that the relocations' [`info`](crate::Section::info) names.
    pub offset: u64,
    /// Which bits it fills, and with what part of the value.
    pub kind: RelocationKind,
    /// The index of the symbol.
    pub symbol: u32,
    /// `None` where the addend stands in the place itself.
    pub addend: Option<i64>,
}

#[doc(hidden)]
impl Cubin<'_> {
    /// The entries of a section of relocations. Those of any type but `REL` have addends.
    pub fn relocations(&self, section: usize) -> Result<Vec<Relocation>> {
        Ok(parse(self.section_data(section)?, self.is_64_bit, self.sections[section].kind))
    }
}

pub(super) fn parse(data: &[u8], is_64_bit: bool, kind: SectionKind) -> Vec<Relocation> {
    let new = |offset, kind, symbol, addend| Relocation { offset, kind: RelocationKind(kind), symbol, addend };
    let narrow = |rela: elf::Rela32<LittleEndian>, addend| {
        new(rela.r_offset.get(LE).into(), rela.r_type(LE).0, rela.r_sym(LE), addend)
    };
    let wide = |rela: elf::Rela64<LittleEndian>, addend| {
        new(rela.r_offset.get(LE), rela.r_type(LE, false).0, rela.r_sym(LE, false), addend)
    };
    match (is_64_bit, kind == SectionKind::REL) {
        (false, true) => bytes::records::<elf::Rel32<_>>(data).iter().map(|&rel| narrow(rel.into(), None)).collect(),
        (true, true) => bytes::records::<elf::Rel64<_>>(data).iter().map(|&rel| wide(rel.into(), None)).collect(),
        (false, false) => {
            bytes::records(data).iter().map(|&rela| narrow(rela, Some(rela.r_addend.get(LE).into()))).collect()
        }
        (true, false) => bytes::records(data).iter().map(|&rela| wide(rela, Some(rela.r_addend.get(LE)))).collect(),
    }
}
