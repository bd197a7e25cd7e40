//! The tables of a little-endian ELF file of either class, as records that can be changed and written back.

use std::ops::Range;

use constants::*;

use crate::{Fault, Result, bytes};

/// The constants of `object`, in the one width that all fields have here.
pub mod constants {
    macro_rules! widened {
        ($($name:ident)*) => { $(pub const $name: u64 = object::elf::$name.0 as u64;)* };
    }
    widened! {
        ET_REL ET_EXEC ET_DYN EM_386 EM_X86_64 EM_ARM EM_AARCH64 EM_PPC64 EM_RISCV PT_LOAD PT_PHDR PT_INTERP PF_R PF_W
        SHT_PROGBITS SHT_SYMTAB SHT_RELA SHT_DYNAMIC SHT_NOTE SHT_NOBITS SHT_REL SHT_DYNSYM SHT_SYMTAB_SHNDX SHT_RELR
        SHT_CREL SHF_WRITE SHF_ALLOC SHF_EXECINSTR SHF_INFO_LINK SHN_XINDEX
        DT_HASH DT_GNU_HASH DT_STRTAB DT_SYMTAB DT_RELA DT_REL DT_RELR DT_JMPREL DT_VERSYM DT_VERNEED DT_VERDEF
        R_386_RELATIVE R_X86_64_RELATIVE R_ARM_RELATIVE R_AARCH64_RELATIVE R_PPC64_RELATIVE R_RISCV_RELATIVE
    }
    /// From here on, a symbol's section number has a special meaning.
    pub const SHN_LORESERVE: u64 = 0xff00;
    pub const SHT_ANDROID_REL: u64 = 0x6000_0001;
    pub const SHT_ANDROID_RELA: u64 = 0x6000_0002;
    pub const SHT_ANDROID_RELR: u64 = 0x6fff_ff00;
}

pub const IDENTITY_SIZE: u64 = 16;
pub const PAGE_SIZE: u64 = 4096;
/// The type and the owner of a note that holds a build ID.
const BUILD_ID: &[u8] = b"\x03\0\0\0GNU\0";
/// Real files have about 15, and each address is looked for among all.
const MAX_SEGMENTS: u64 = 256;

/// One list of fields serves for reading and for writing.
pub trait Record: Default + Copy {
    /// Each field in order, with its width. `word` is the width of an address.
    fn fields(&mut self, word: usize) -> impl IntoIterator<Item = (&mut u64, usize)>;

    fn size(word: usize) -> usize {
        Self::default().fields(word).into_iter().map(|(_, width)| width).sum()
    }

    fn decode(mut bytes: &[u8], word: usize) -> Self {
        let mut record = Self::default();
        for (field, width) in record.fields(word) {
            (*field, bytes) = (number(&bytes[..width]), &bytes[width..]);
        }
        record
    }

    fn encode(records: impl IntoIterator<Item = Self>, word: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        for mut record in records {
            record.fields(word).into_iter().for_each(|(field, width)| bytes.extend(&field.to_le_bytes()[..width]));
        }
        bytes
    }
}

pub fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Header {
    pub kind: u64,
    pub machine: u64,
    pub version: u64,
    pub entry: u64,
    pub segments_at: u64,
    pub sections_at: u64,
    pub flags: u64,
    pub size: u64,
    pub segment_size: u64,
    pub segment_count: u64,
    pub section_size: u64,
    pub section_count: u64,
    pub names: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Segment {
    pub kind: u64,
    pub flags: u64,
    pub offset: u64,
    pub address: u64,
    pub physical_address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub alignment: u64,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Section {
    pub name: u64,
    pub kind: u64,
    pub flags: u64,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: u64,
    pub info: u64,
    pub alignment: u64,
    pub entry_size: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Symbol {
    pub name: u64,
    pub info_and_visibility: u64,
    pub section: u64,
    pub value: u64,
    pub size: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Dynamic {
    pub tag: u64,
    pub value: u64,
}

impl Record for Header {
    fn fields(&mut self, word: usize) -> impl IntoIterator<Item = (&mut u64, usize)> {
        [
            (&mut self.kind, 2),
            (&mut self.machine, 2),
            (&mut self.version, 4),
            (&mut self.entry, word),
            (&mut self.segments_at, word),
            (&mut self.sections_at, word),
            (&mut self.flags, 4),
            (&mut self.size, 2),
            (&mut self.segment_size, 2),
            (&mut self.segment_count, 2),
            (&mut self.section_size, 2),
            (&mut self.section_count, 2),
            (&mut self.names, 2),
        ]
    }
}

impl Record for Segment {
    fn fields(&mut self, word: usize) -> impl IntoIterator<Item = (&mut u64, usize)> {
        let mut fields = [
            (&mut self.kind, 4),
            (&mut self.flags, 4),
            (&mut self.offset, word),
            (&mut self.address, word),
            (&mut self.physical_address, word),
            (&mut self.file_size, word),
            (&mut self.memory_size, word),
            (&mut self.alignment, word),
        ];
        if word == 4 {
            fields[1..7].rotate_left(1);
        }
        fields
    }
}

impl Record for Section {
    fn fields(&mut self, word: usize) -> impl IntoIterator<Item = (&mut u64, usize)> {
        [
            (&mut self.name, 4),
            (&mut self.kind, 4),
            (&mut self.flags, word),
            (&mut self.address, word),
            (&mut self.offset, word),
            (&mut self.size, word),
            (&mut self.link, 4),
            (&mut self.info, 4),
            (&mut self.alignment, word),
            (&mut self.entry_size, word),
        ]
    }
}

impl Record for Symbol {
    fn fields(&mut self, word: usize) -> impl IntoIterator<Item = (&mut u64, usize)> {
        let mut fields = [
            (&mut self.name, 4),
            (&mut self.info_and_visibility, 2),
            (&mut self.section, 2),
            (&mut self.value, word),
            (&mut self.size, word),
        ];
        if word == 4 {
            fields[1..].rotate_left(2);
        }
        fields
    }
}

impl Record for Dynamic {
    fn fields(&mut self, word: usize) -> impl IntoIterator<Item = (&mut u64, usize)> {
        [(&mut self.tag, word), (&mut self.value, word)]
    }
}

impl Segment {
    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset + self.file_size
    }

    /// Whether it loads these bytes of the file at this address.
    pub fn loads(&self, range: Range<u64>, address: u64) -> bool {
        let is_inside = self.offset <= range.start && range.end <= self.range().end;
        self.kind == PT_LOAD && is_inside && address.wrapping_sub(self.address) == range.start - self.offset
    }
}

impl Section {
    /// Its bytes in the file.
    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset + if matches!(self.kind, 0 | SHT_NOBITS) { 0 } else { self.size }
    }

    pub fn is_loaded(&self) -> bool {
        self.flags & SHF_ALLOC != 0
    }
}

pub fn overlap(range: &Range<u64>, other: &Range<u64>) -> bool {
    range.start.max(other.start) < range.end.min(other.end)
}

/// All its segments and sections lie within the file, and no two sections overlap.
pub struct ElfFile<'a> {
    pub data: &'a [u8],
    pub word: usize,
    pub header: Header,
    pub segments: Vec<Segment>,
    pub sections: Vec<Section>,
}

pub fn read_header(data: &[u8]) -> Result<(Header, usize)> {
    let word = match bytes::array::<6>(data, 0, "the ELF header")? {
        [.., class @ (1 | 2), 1] => 4 * usize::from(class),
        _ => return Err(Fault::unsupported("only little-endian ELF files of 32 or 64 bits can change their size")),
    };
    let header = read_table::<Header>(data, word, IDENTITY_SIZE, 1, "the ELF header")?[0];
    match header.kind {
        ET_REL | ET_EXEC | ET_DYN => Ok((header, word)),
        _ => Err(Fault::unsupported("this ELF file is not an executable, library or object")),
    }
}

fn read_table<T: Record>(data: &[u8], word: usize, offset: u64, count: u64, what: &str) -> Result<Vec<T>> {
    let table = bytes::slice(data, offset, count.saturating_mul(T::size(word) as u64), what)?;
    Ok(table.chunks_exact(T::size(word)).map(|record| T::decode(record, word)).collect())
}

impl<'a> ElfFile<'a> {
    pub fn parse(data: &'a [u8]) -> Result<Self> {
        let (header, word) = read_header(data)?;
        let sections = |count| read_table::<Section>(data, word, header.sections_at, count, "the table of sections");
        // A count that does not fit in the header is in section 0.
        let sections = sections(if header.section_count == 0 { sections(1)?[0].size } else { header.section_count })?;
        if header.segment_count > MAX_SEGMENTS {
            return Err(Fault::damaged(format_args!(
                "it has more than {MAX_SEGMENTS} segments; the file looks damaged"
            )));
        }
        let segments: Vec<Segment> =
            read_table(data, word, header.segments_at, header.segment_count, "the table of segments")?;
        for segment in &segments {
            bytes::slice(data, segment.offset, segment.file_size, "a segment")?;
        }
        let mut ranges = Vec::new();
        for section in &sections {
            if !matches!(section.kind, 0 | SHT_NOBITS) && section.size > 0 {
                bytes::slice(data, section.offset, section.size, "a section")?;
                ranges.push(section.range());
            }
        }
        ranges.sort_unstable_by_key(|range| range.start);
        let wraps = |address: u64, size| address.checked_add(size).is_none_or(|end| end > u64::MAX / 2);
        if ranges.windows(2).any(|pair| overlap(&pair[0], &pair[1]))
            || sections.iter().any(|section| wraps(section.address, section.size))
            || segments.iter().any(|segment| wraps(segment.address, segment.memory_size.max(segment.file_size)))
        {
            return Err(Fault::damaged("its sections or segments overlap; the file looks damaged"));
        }
        Ok(Self { data, word, header, segments, sections })
    }

    pub fn is_linked(&self) -> bool {
        self.header.kind != ET_REL
    }

    pub fn build_id_in_first_page(&self) -> Option<&Section> {
        let notes = self.sections.iter().filter(|section| section.kind == SHT_NOTE && section.is_loaded());
        let mut in_first_page = notes.filter(|section| section.range().end <= PAGE_SIZE);
        in_first_page.find(|section| memchr::memmem::find(self.bytes(section), BUILD_ID).is_some())
    }

    /// What follows everything that the headers describe.
    pub fn appended(&self) -> &'a [u8] {
        let table_ends = [
            self.header.sections_at + (self.sections.len() * Section::size(self.word)) as u64,
            self.header.segments_at + (self.segments.len() * Segment::size(self.word)) as u64,
        ];
        let ranges = self.sections.iter().map(Section::range).chain(self.segments.iter().map(Segment::range));
        let end = ranges.filter(|range| !range.is_empty()).map(|range| range.end).chain(table_ends).max();
        self.data.get(end.unwrap_or(0) as usize..).unwrap_or_default()
    }

    pub fn bytes(&self, section: &Section) -> &'a [u8] {
        let range = section.range();
        self.data.get(range.start as usize..range.end as usize).unwrap_or_default()
    }

    pub fn section(&self, index: u64) -> Option<&Section> {
        self.sections.get(usize::try_from(index).ok()?)
    }

    pub fn name(&self, section: &Section) -> &'a [u8] {
        let names = if self.header.names == SHN_XINDEX { self.sections[0].link } else { self.header.names };
        let name = self.section(names).and_then(|names| self.bytes(names).get(section.name as usize..));
        bytes::until_nul(name.unwrap_or_default())
    }

    pub fn records<T: Record>(&self, section: &Section) -> impl Iterator<Item = T> + use<'a, T> {
        let word = self.word;
        self.bytes(section).chunks_exact(T::size(word)).map(move |record| T::decode(record, word))
    }

    pub fn word_at(&self, offset: u64) -> Option<u64> {
        bytes::slice(self.data, offset, self.word as u64, "").ok().map(number)
    }

    /// Where in the file the word at an address is.
    pub fn offset_of(&self, address: u64) -> Option<u64> {
        let has_it = |segment: &&Segment| {
            let distance = address.wrapping_sub(segment.address);
            segment.kind == PT_LOAD && distance.saturating_add(self.word as u64) <= segment.file_size
        };
        self.segments.iter().find(has_it).map(|segment| segment.offset + (address - segment.address))
    }

    /// The symbols of a table, each with its section's number unless that is a special one.
    pub fn symbols(&self, table: usize) -> impl Iterator<Item = (Symbol, Option<usize>)> + use<'a> {
        let extension =
            self.sections.iter().find(|section| section.kind == SHT_SYMTAB_SHNDX && section.link == table as u64);
        let (extension, _) = extension.map_or(&[][..], |extension| self.bytes(extension)).as_chunks::<4>();
        self.records::<Symbol>(&self.sections[table]).enumerate().map(|(index, symbol)| match symbol.section {
            SHN_XINDEX => (symbol, extension.get(index).map(|section| number(section) as usize)),
            section => (symbol, (section < SHN_LORESERVE).then_some(section as usize)),
        })
    }

    /// A file has at most one of each kind.
    pub fn symbol_tables(&self) -> impl Iterator<Item = usize> {
        let position = |kind| self.sections.iter().position(|section| section.kind == kind);
        [SHT_SYMTAB, SHT_DYNSYM].into_iter().filter_map(position)
    }
}
