//! A cubin: its header, its sections and its functions.

use std::borrow::Cow;

use object::LittleEndian;

use super::sections::Section;
use super::text_blocks::Block;
use crate::bytes::{self, Fields};
use crate::{Fault, Result, Target, Variant};

pub(super) const LE: LittleEndian = LittleEndian;
/// Names may share their bytes, but all together are at most this many times as long as the cubin. Otherwise a small
/// file could stand for any amount of text.
const MAX_NAME_SHARING: usize = 8;
const CODE_PREFIX: &[u8] = b".text.";

/// The layout of a cubin's header flags and notes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Abi {
    /// Up to CUDA 12.9, for sm_90a and earlier.
    Old,
    /// From CUDA 12.8 for sm_100 and later, and from 13.0 for all.
    New,
}

/// A cubin whose header, section table and code have been checked.
#[derive(Debug)]
pub struct Cubin<'a> {
    pub(super) bytes: Cow<'a, [u8]>,
    pub(super) is_64_bit: bool,
    pub(super) abi: Abi,
    pub(super) flags: u32,
    pub(super) sections: Vec<Section>,
    pub(super) names_section: usize,
    pub(super) tables_end: u64,
    /// The indices of the sections of code.
    pub(super) code_sections: Vec<usize>,
    /// The text cubin that the bytes were made of.
    pub(super) text: Option<Vec<Block<'static>>>,
}

impl<'a> Cubin<'a> {
    /// Takes the table of names from the start of each name, and fails once they are too long together.
    pub(super) fn room_for_names(&self) -> impl FnMut(&[u8]) -> Result<()> + use<> {
        let mut room = self.bytes.len().saturating_mul(MAX_NAME_SHARING);
        move |name| {
            let overlap = || Fault::damaged("the names overlap; the cubin looks damaged");
            room = room.checked_sub(bytes::until_nul(name).len()).ok_or_else(overlap)?;
            Ok(())
        }
    }

    /// Fails if its end is missing. `parse` allows that as long as the section table and the code are there.
    #[doc(hidden)]
    pub fn whole(self) -> Result<Self> {
        bytes::slice(&self.bytes, 0, self.declared_size(), "the cubin")?;
        Ok(self)
    }

    /// The bytes that it was parsed from.
    #[doc(hidden)]
    pub fn into_bytes(self) -> Cow<'a, [u8]> {
        self.bytes
    }

    fn declared_size(&self) -> u64 {
        let in_file = self.sections.iter().filter(|section| section.has_bytes());
        in_file.map(|section| section.offset.saturating_add(section.size)).fold(self.tables_end, u64::max)
    }

    /// The ELF file without the padding that follows it in a fatbin.
    pub fn image(&self) -> &[u8] {
        bytes::present(&self.bytes, 0, self.declared_size())
    }

    /// Whether it is an ELF64 file.
    #[doc(hidden)]
    pub fn is_64_bit(&self) -> bool {
        self.is_64_bit
    }

    /// The ELF header's `e_type`: 1 before device linking, and 2 after it.
    #[doc(hidden)]
    pub fn file_type(&self) -> u16 {
        u16::from_le_bytes([self.bytes[16], self.bytes[17]])
    }

    /// The version of the ABI in the ELF header.
    #[doc(hidden)]
    pub fn abi_version(&self) -> u8 {
        self.bytes[8]
    }

    /// The ELF header's `e_version`, which in the old ABI is the toolkit's: 129 for CUDA 12.9.
    #[doc(hidden)]
    pub fn file_version(&self) -> u32 {
        u32::from_le_bytes([self.bytes[20], self.bytes[21], self.bytes[22], self.bytes[23]])
    }

    /// Which layout [`flags`](Self::flags) has.
    #[doc(hidden)]
    pub fn abi(&self) -> Abi {
        self.abi
    }

    /// The ELF header's `e_flags`.
    #[doc(hidden)]
    pub fn flags(&self) -> u32 {
        self.flags
    }

    /// Whether its header says that it has Mercury sections. `fatbinary` goes by that alone.
    #[doc(hidden)]
    pub fn claims_mercury(&self) -> bool {
        self.abi == Abi::New && self.flags & Self::WITH_MERCURY != 0
    }

    /// In `e_flags`.
    #[doc(hidden)]
    pub const WITH_MERCURY: u32 = 2;

    /// The architecture by the ELF header alone, in which CUDA 13 does not mark an `a` target.
    #[doc(hidden)]
    pub fn header_target(&self) -> Target {
        let (number, specific_flag) = match self.abi {
            Abi::Old => (self.flags & 0xff, 0x800),
            Abi::New => (self.flags >> 8 & 0xffff, 0x8),
        };
        // Before sm_90 the same bit has other meanings.
        let is_specific = number >= 90 && self.flags & specific_flag != 0;
        Target { number, variant: if is_specific { Variant::Specific } else { Variant::Plain } }
    }

    /// The number of the virtual architecture whose PTX the code was compiled from, if the cubin says.
    pub fn virtual_architecture(&self) -> Option<u32> {
        match self.abi {
            Abi::Old => Some(self.flags >> 16 & 0xff),
            Abi::New => {
                let note = self.notes(self.cuda_note_section()?).next()?.ok()?;
                Some(Fields::<4>(*note.description.first_chunk()?).u16(2).into())
            }
        }
    }

    /// The index of the section whose note is a [`Note::CUDA`]. It links to that of the [`Note::TOOL`]s.
    #[doc(hidden)]
    pub fn cuda_note_section(&self) -> Option<usize> {
        Some((self.flags >> 24) as usize).filter(|&index| self.abi == Abi::New && index != 0)
    }

    /// The functions, in the order of their sections.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function<'_>> {
        self.code_sections.iter().map(|&section| {
            let name = self.section_name(section);
            let code = self.section_data(section).expect("parsing checked the sections of code");
            Function { name: name.strip_prefix(CODE_PREFIX).unwrap_or(name), code, section }
        })
    }
}

/// A section of code: a kernel or a device function, with any subroutines that were placed after it.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Function<'a> {
    /// The mangled name.
    pub name: &'a [u8],
    /// The machine code, whose addresses start at 0.
    pub code: &'a [u8],
    /// The index of the ELF section.
    #[doc(hidden)]
    pub section: usize,
}

#[doc(hidden)]
impl Cubin<'_> {
    /// The section table, in order.
    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// The bytes that a section's header points to.
    pub fn section_data(&self, index: usize) -> Result<&[u8]> {
        let missing = || Fault::damaged(format_args!("section {index} is referred to, but there is none"));
        let section = self.sections.get(index).ok_or_else(missing)?;
        bytes::slice(&self.bytes, section.offset, section.size, format_args!("section {index}"))
    }

    /// A section's name, which is empty if there is no such section.
    pub fn section_name(&self, index: usize) -> &[u8] {
        bytes::until_nul(self.names_from(index))
    }

    /// The first section with this name.
    pub fn section_index(&self, name: &[u8]) -> Option<usize> {
        let is_named =
            |&index: &usize| self.names_from(index).strip_prefix(name).is_some_and(|rest| rest.starts_with(b"\0"));
        (0..self.sections.len()).find(is_named)
    }

    /// The table of names from the start of this section's name. Testing a prefix need not find the name's end.
    pub(super) fn names_from(&self, index: usize) -> &[u8] {
        let names = self.section_data(self.names_section).expect("parsing checked the table of names");
        self.sections.get(index).map_or(&[], |section| &names[section.name_offset as usize..])
    }

    pub(super) fn section_named(&self, name: &[u8]) -> Option<&[u8]> {
        self.section_data(self.section_index(name)?).ok()
    }
}
