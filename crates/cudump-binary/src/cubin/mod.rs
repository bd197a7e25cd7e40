//! Cubins: ELF files of machine code for one architecture.

mod attributes;
mod resources;
mod symbols;

use std::borrow::Cow;

use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, elf};
pub use resources::{ConstantBank, FunctionResources, Resources};
pub use symbols::Symbol;

use crate::bytes::{self, Fields};
use crate::{Error, Result, Target, Variant};

const LE: LittleEndian = LittleEndian;
const NEW_OS_ABI: u8 = 0x41;
const CODE_PREFIX: &[u8] = b".text.";

/// Relocatable cubins give these types to global, local and shared memory, which have no bytes in the file.
const MEMORY_SECTION_TYPES: [u32; 3] = [0x7000_0007, 0x7000_0009, 0x7000_000a];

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
    bytes: Cow<'a, [u8]>,
    is_64_bit: bool,
    abi: Abi,
    flags: u32,
    sections: Vec<Section>,
    names_section: usize,
    tables_end: u64,
    /// The indices of the sections of code.
    code_sections: Vec<usize>,
}

#[derive(Debug)]
struct Section {
    name_offset: u32,
    kind: u32,
    is_code: bool,
    offset: u64,
    size: u64,
    link: u32,
    info: u32,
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
    pub section: usize,
}

impl<'a> Cubin<'a> {
    pub(crate) fn has_magic(data: &[u8]) -> bool {
        data.starts_with(&elf::ELFMAG) && data.get(18..20) == Some(&elf::EM_CUDA.0.to_le_bytes())
    }

    /// Reads a cubin of either ABI, ELF32 or ELF64. Bytes after its end are ignored.
    pub fn parse(bytes: impl Into<Cow<'a, [u8]>>) -> Result<Self> {
        let bytes = bytes.into();
        if !Self::has_magic(&bytes) {
            return Err(Error::new("this is not a cubin: it lacks the ELF header of one"));
        }
        let mut cubin = match bytes[4] {
            1 => Self::read_tables::<elf::FileHeader32<LittleEndian>>(bytes),
            _ => Self::read_tables::<elf::FileHeader64<LittleEndian>>(bytes),
        }?;
        cubin.code_sections = cubin.checked_code_sections()?;
        Ok(cubin)
    }

    fn read_tables<Elf: FileHeader<Endian = LittleEndian>>(bytes: Cow<'a, [u8]>) -> Result<Self> {
        let data = &*bytes;
        let damaged = |error| crate::host::damaged("cubin", error);
        let header = Elf::parse(data).map_err(damaged)?;
        let table_end =
            |offset: Elf::Word, count: u64, size: u16| offset.into().saturating_add(count * u64::from(size));
        let declared_end = table_end(header.e_shoff(LE), header.e_shnum(LE).into(), header.e_shentsize(LE));
        bytes::slice(data, 0, declared_end, "the cubin")?;
        let headers = header.section_headers(LE, data).map_err(damaged)?;
        let sections = headers.iter().map(|section| Section {
            name_offset: section.sh_name(LE),
            kind: section.sh_type(LE).0,
            is_code: section.sh_type(LE) == elf::SHT_PROGBITS && section.sh_flags(LE).contains(elf::SHF_EXECINSTR),
            offset: section.sh_offset(LE).into(),
            size: section.sh_size(LE).into(),
            link: section.sh_link(LE),
            info: section.sh_info(LE),
        });
        let sections_end = table_end(header.e_shoff(LE), headers.len() as u64, header.e_shentsize(LE));
        let segments_end = table_end(header.e_phoff(LE), header.e_phnum(LE).into(), header.e_phentsize(LE));
        Ok(Self {
            is_64_bit: header.is_type_64(),
            abi: if data[7] == NEW_OS_ABI { Abi::New } else { Abi::Old },
            flags: header.e_flags(LE).0,
            sections: sections.collect(),
            names_section: header.shstrndx(LE, data).map_err(damaged)? as usize,
            tables_end: sections_end.max(segments_end),
            code_sections: Vec::new(),
            bytes,
        })
    }

    fn checked_code_sections(&self) -> Result<Vec<usize>> {
        let names = self.section_data(self.names_section)?;
        let mut code_sections = Vec::new();
        let mut code_size = 0;
        for (index, section) in self.sections.iter().enumerate() {
            if section.name_offset as usize > names.len() {
                return Err(Error::new(format_args!("the name of section {index} lies outside the table of names")));
            }
            if section.is_code {
                code_size += self.section_data(index)?.len() as u64;
                code_sections.push(index);
            }
        }
        // Otherwise a small file could stand for any amount of code.
        if code_size > self.bytes.len() as u64 {
            return Err(Error::new("the sections of code overlap; the cubin looks damaged"));
        }
        Ok(code_sections)
    }

    /// The ELF file without the padding that follows it in a fatbin.
    pub fn image(&self) -> &[u8] {
        let in_file =
            |section: &&Section| section.kind != elf::SHT_NOBITS.0 && !MEMORY_SECTION_TYPES.contains(&section.kind);
        let ends = self.sections.iter().filter(in_file).map(|section| section.offset.saturating_add(section.size));
        let end = ends.fold(self.tables_end, u64::max);
        &self.bytes[..end.min(self.bytes.len() as u64) as usize]
    }

    /// Which layout [`flags`](Self::flags) has.
    pub fn abi(&self) -> Abi {
        self.abi
    }

    /// The ELF header's `e_flags`.
    pub fn flags(&self) -> u32 {
        self.flags
    }

    /// The architecture. Only the fatbin entry tells an `f` target from a plain one.
    pub fn target(&self) -> Target {
        let header = self.header_target();
        let compatibility = self.section_named(b".nv.compat").unwrap_or_default();
        let mut attributes = attributes::parse(compatibility).map_while(Result::ok);
        if attributes
            .any(|attribute| attribute.id == attributes::SPECIFIC_TARGET && attribute.value.first() == Some(&1))
        {
            return Target { variant: Variant::Specific, ..header };
        }
        header
    }

    /// The architecture by the ELF header alone, in which CUDA 13 does not mark an `a` target.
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
                let note = self.section_data((self.flags >> 24) as usize).ok()?;
                let name_size = Fields::<4>(*note.first_chunk()?).u32(0);
                let description = 12 + u64::from(name_size).next_multiple_of(4);
                Some(Fields::<4>(bytes::array(note, description, "the note").ok()?).u16(2).into())
            }
        }
    }

    /// The functions, in the order of their sections.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function<'_>> {
        self.code_sections.iter().map(|&section| {
            let name = self.section_name(section);
            let code = self.section_data(section).expect("parsing checked the sections of code");
            Function { name: name.strip_prefix(CODE_PREFIX).unwrap_or(name), code, section }
        })
    }

    fn section_data(&self, index: usize) -> Result<&[u8]> {
        let missing = || Error::new(format_args!("section {index} is referred to, but there is none"));
        let section = self.sections.get(index).ok_or_else(missing)?;
        bytes::slice(&self.bytes, section.offset, section.size, format_args!("section {index}"))
    }

    fn section_name(&self, index: usize) -> &[u8] {
        bytes::until_nul(self.names_from(index))
    }

    /// The table of names from the start of this section's name. Testing a prefix need not find the name's end.
    fn names_from(&self, index: usize) -> &[u8] {
        let names = self.section_data(self.names_section).expect("parsing checked the table of names");
        &names[self.sections[index].name_offset as usize..]
    }

    fn section_index(&self, name: &[u8]) -> Option<usize> {
        let is_named =
            |&index: &usize| self.names_from(index).strip_prefix(name).is_some_and(|rest| rest.starts_with(b"\0"));
        (0..self.sections.len()).find(is_named)
    }

    fn section_named(&self, name: &[u8]) -> Option<&[u8]> {
        self.section_data(self.section_index(name)?).ok()
    }
}
