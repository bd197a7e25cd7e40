//! A cubin's sections.

use object::elf;

/// In `sh_flags`.
pub(super) const MERCURY: u64 = 0x1000_0000;

/// The header of a section.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Section {
    pub(super) name_offset: u32,
    /// `sh_type`.
    pub kind: SectionKind,
    /// `sh_flags`.
    pub flags: u64,
    /// `sh_addr`.
    pub address: u64,
    /// Where its bytes start in the cubin.
    pub offset: u64,
    /// In bytes. Memory has a size, but no bytes in the file.
    pub size: u64,
    /// `sh_link`.
    pub link: u32,
    /// `sh_info`: mostly the section that this one belongs to.
    pub info: u32,
    /// `sh_addralign`.
    pub alignment: u64,
    /// `sh_entsize`.
    pub entry_size: u64,
}

/// The type of a section. New releases add types, so any number can occur.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SectionKind(pub u32);

#[allow(missing_docs)]
impl SectionKind {
    pub const PROGBITS: Self = Self(elf::SHT_PROGBITS.0);
    pub const SYMTAB: Self = Self(elf::SHT_SYMTAB.0);
    pub const STRTAB: Self = Self(elf::SHT_STRTAB.0);
    pub const RELA: Self = Self(elf::SHT_RELA.0);
    pub const NOTE: Self = Self(elf::SHT_NOTE.0);
    pub const NOBITS: Self = Self(elf::SHT_NOBITS.0);
    pub const REL: Self = Self(elf::SHT_REL.0);
    pub const SYMTAB_SHNDX: Self = Self(elf::SHT_SYMTAB_SHNDX.0);
    /// [`Attribute`](crate::Attribute)s of the cubin or of one function.
    pub const INFO: Self = Self(0x7000_0000);
    pub const CALL_GRAPH: Self = Self(0x7000_0001);
    pub const PROTOTYPES: Self = Self(0x7000_0002);
    pub const RESOLVED_RELA: Self = Self(0x7000_0003);
    pub const RELOCATION_ACTIONS: Self = Self(0x7000_000b);
    pub const COMPATIBILITY: Self = Self(0x7000_0086);
    /// Code for the host, which the tile compiler adds.
    pub const EMBEDDED_HOST: Self = Self(0x7000_0087);
    /// Relocatable cubins give these types to memory, which is `NOBITS` in linked ones.
    pub const GLOBAL: Self = Self(0x7000_0007);
    pub const LOCAL: Self = Self(0x7000_0009);
    pub const SHARED: Self = Self(0x7000_000a);
}

impl Section {
    /// Whether it holds machine code.
    pub fn is_code(&self) -> bool {
        self.kind == SectionKind::PROGBITS && self.flags & elf::SHF_EXECINSTR.0 != 0
    }

    /// Whether it is one of the copies that sm_100 and later keep for recompiling. Some share bytes with the real ones.
    pub fn is_mercury(&self) -> bool {
        self.flags & MERCURY != 0
    }

    /// Whether its bytes are in the file.
    pub fn has_bytes(&self) -> bool {
        ![SectionKind::NOBITS, SectionKind::GLOBAL, SectionKind::LOCAL, SectionKind::SHARED].contains(&self.kind)
    }

    /// For code in an old cubin: the registers per thread.
    pub fn registers(&self) -> u32 {
        self.info >> 24
    }

    /// For code in an old cubin: how many barriers it uses.
    pub fn barriers(&self) -> u32 {
        (self.flags >> 20) as u32 & 0x7f
    }

    /// For code: the index of its function's symbol.
    pub fn function_symbol(&self) -> u32 {
        self.info & 0xff_ffff
    }
}
