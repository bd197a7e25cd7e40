//! The parts of a draft.

use object::elf;

use crate::SectionKind;
use crate::bytes::until_nul;
use crate::cubin::sections::MERCURY;

/// A cubin that can be changed.
#[derive(Debug, Clone, Default)]
pub struct CubinDraft {
    pub header: DraftHeader,
    pub sections: Vec<DraftSection>,
    pub segments: Vec<DraftSegment>,
    /// Bytes that nothing else accounts for, by offset. They are lost when the layout changes.
    pub strays: Vec<(u64, Vec<u8>)>,
    /// Whether parts were added or removed, so that the offsets no longer hold.
    pub needs_layout: bool,
}

/// The ELF header, without what follows from the rest.
#[derive(Debug, Clone, Default)]
pub struct DraftHeader {
    pub is_64_bit: bool,
    pub os_abi: u8,
    pub abi_version: u8,
    /// `e_type`.
    pub kind: u16,
    pub version: u32,
    pub flags: u32,
    pub names_section: u32,
    pub sections_offset: u64,
    pub segments_offset: u64,
    pub file_size: u64,
}

/// A section's header, and its bytes.
#[derive(Debug, Clone, Default)]
pub struct DraftSection {
    pub name_offset: u32,
    pub kind: u32,
    pub flags: u64,
    pub address: u64,
    pub offset: u64,
    /// In the layout that `offset` is of.
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub alignment: u64,
    pub entry_size: u64,
    /// `None` for memory, which has no bytes in the file.
    pub data: Option<Vec<u8>>,
    /// For memory whose size is to change.
    pub new_size: Option<u64>,
}

/// A program header.
#[derive(Debug, Clone, Default)]
pub struct DraftSegment {
    pub kind: u32,
    pub flags: u32,
    pub offset: u64,
    pub address: u64,
    pub physical_address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub alignment: u64,
}

impl DraftSection {
    /// The size that it will be written with.
    pub fn wanted_size(&self) -> u64 {
        self.data.as_ref().map_or(self.new_size.unwrap_or(self.size), |data| data.len() as u64)
    }

    pub fn bytes(&self) -> &[u8] {
        self.data.as_deref().unwrap_or_default()
    }

    pub fn is_code(&self) -> bool {
        self.kind == SectionKind::PROGBITS.0 && self.flags & elf::SHF_EXECINSTR.0 != 0
    }

    /// Whether it is one of the copies that sm_100 and later keep for recompiling.
    pub fn is_mercury(&self) -> bool {
        self.flags & MERCURY != 0
    }
}

impl CubinDraft {
    /// Offsets and sizes come from untrusted text, so a draft is at most this large.
    pub const MAX_SIZE: u64 = 1 << 30;

    /// Empty if there is none.
    pub fn section_name(&self, index: usize) -> &[u8] {
        let names = self.sections.get(self.header.names_section as usize).map_or(&[][..], DraftSection::bytes);
        let name = self.sections.get(index).and_then(|section| names.get(section.name_offset as usize..));
        until_nul(name.unwrap_or_default())
    }

    /// The first section with this name.
    pub fn section_index(&self, name: &[u8]) -> Option<usize> {
        (0..self.sections.len()).find(|&index| self.section_name(index) == name)
    }

    /// The bytes of an address, and of most fields of the tables.
    pub fn word_size(&self) -> usize {
        if self.header.is_64_bit { 8 } else { 4 }
    }

    /// Of the ELF header, a section header and a program header.
    pub(super) fn header_sizes(&self) -> [u64; 3] {
        if self.header.is_64_bit { [64, 64, 56] } else { [52, 40, 32] }
    }
}
