//! Finds every pointer into the fatbin sections: in relocations, and in the wrappers themselves.

use std::collections::{BTreeMap, HashMap};

use super::file::constants::*;
use super::file::{ElfFile, Section, number};
use crate::host::{DEVICE_LINK_VERSION, WRAPPER_MAGIC, WRAPPER_POINTER, WRAPPER_SECTION};
use crate::{Fault, Result};

#[derive(Debug, Clone, Copy)]
pub struct Pointer {
    /// Which of the fatbin sections.
    pub section: usize,
    /// From the start of that section, like `base`.
    pub target: u64,
    /// The symbol that the word is added to, which moves by itself.
    pub base: Option<u64>,
    /// It may count from the end of an x86 instruction, 4 bytes on.
    pub is_in_code: bool,
    /// Whether it lies in a wrapper, or in a wrapper's list of sources, and so certainly means a fatbin.
    pub is_for_runtime: bool,
}

struct Search<'i, 'a> {
    file: &'i ElfFile<'a>,
    /// The numbers of the fatbin sections.
    sections: &'i [usize],
    /// The symbols in those, by table and number: which section, and the offset in it.
    symbols: HashMap<(u64, u64), (usize, u64)>,
    found: BTreeMap<u64, Pointer>,
    /// Where the addend of each relative relocation is, by the place in the file that it is for.
    addends: HashMap<u64, u64>,
}

/// The pointers by their places in the file.
pub fn find(file: &ElfFile<'_>, sections: &[usize]) -> Result<BTreeMap<u64, Pointer>> {
    let mut search =
        Search { file, sections, symbols: HashMap::new(), found: BTreeMap::new(), addends: HashMap::new() };
    for table in file.symbol_tables() {
        for ((symbol, home), index) in file.symbols(table).zip(0..) {
            if let Some(section) = sections.iter().position(|&section| Some(section) == home) {
                let offset = symbol.value.wrapping_sub(super::repacked::base(file, sections[section]));
                search.symbols.insert((table as u64, index), (section, offset));
            }
        }
    }
    for section in &file.sections {
        match section.kind {
            SHT_REL | SHT_RELA => search.relocations(section)?,
            SHT_RELR | SHT_ANDROID_RELR => search.bitmaps(section),
            SHT_CREL | SHT_ANDROID_REL | SHT_ANDROID_RELA => {
                return Err(Fault::unsupported(
                    "its relocations are packed (CREL or Android's), and cannot be rewritten",
                ));
            }
            _ => {}
        }
    }
    let has_wrappers = |section: &&Section| file.is_linked() && file.name(section) == WRAPPER_SECTION.as_bytes();
    file.sections.iter().filter(has_wrappers).for_each(|section| search.wrappers(section));
    Ok(search.found)
}

impl Search<'_, '_> {
    fn relocations(&mut self, table: &Section) -> Result<()> {
        let (file, word) = (self.file, self.file.word);
        let size = if table.kind == SHT_RELA { 3 * word } else { 2 * word };
        let relative = (file.is_linked() && table.is_loaded()).then(|| relative_type(file)).transpose()?;
        let changed = file.section(table.info).filter(|_| relative.is_none());
        for (record, at) in file.bytes(table).chunks_exact(size).zip((table.offset..).step_by(size)) {
            let (place, info) = (number(&record[..word]), number(&record[word..2 * word]));
            let (symbol, kind) = if word == 8 { (info >> 32, info & 0xffff_ffff) } else { (info >> 8, info & 0xff) };
            let in_place = || match file.is_linked() {
                true => file.offset_of(place),
                false => changed.map(|changed| changed.offset.saturating_add(place)),
            };
            let is_in_fatbin = match file.is_linked() {
                true => table.is_loaded() && kind != 0 && self.locate(place).is_some(),
                false => self.sections.contains(&(table.info as usize)),
            };
            if is_in_fatbin {
                return Err(Fault::refused("a relocation changes the bytes of a fatbin, which therefore cannot move"));
            }
            let addend = || if table.kind == SHT_RELA { Some(at + 2 * word as u64) } else { in_place() };
            if Some(kind) == relative {
                self.addends.extend(in_place().zip(addend()));
                // Linkers other than lld keep a copy of the addend in place.
                if let Some(address) = addend().and_then(|field| self.absolute(field)) {
                    in_place().filter(|&field| file.word_at(field) == Some(address)).map(|field| self.absolute(field));
                }
            } else if let Some(&(section, base)) = self.symbols.get(&(table.link, symbol)) {
                // In a linked file, the word in place already has the symbol's value in it.
                let field = addend().filter(|_| table.kind == SHT_RELA || relative.is_some() || !file.is_linked());
                let Some((field, addend)) = field.and_then(|field| Some((field, file.word_at(field)?))) else {
                    continue;
                };
                let addend = if word == 4 { i64::from(addend as i32) as u64 } else { addend };
                let is_in_code = changed.is_some_and(|changed| changed.flags & SHF_EXECINSTR != 0);
                let target = base.wrapping_add(addend);
                self.found
                    .insert(field, Pointer { section, target, base: Some(base), is_in_code, is_for_runtime: false });
            }
        }
        Ok(())
    }

    /// RELR: an even word is an address, and an odd one has a bit for each of the words that follow.
    fn bitmaps(&mut self, table: &Section) {
        let word = self.file.word as u64;
        let mut next = 0_u64;
        for entry in self.file.bytes(table).chunks_exact(self.file.word).map(number) {
            let (first, bits, count) = if entry & 1 == 0 { (entry, 1, 1) } else { (next, entry >> 1, 8 * word - 1) };
            for index in (0..count).filter(|index| bits >> index & 1 == 1) {
                self.file.offset_of(first.wrapping_add(index * word)).map(|field| self.absolute(field));
            }
            next = first.wrapping_add(count * word);
        }
    }

    /// A program that is loaded at a fixed address has no relocations for them.
    fn wrappers(&mut self, section: &Section) {
        let (file, word) = (self.file, self.file.word as u64);
        let (quads, _) = file.bytes(section).as_chunks::<4>();
        for (pair, at) in quads.windows(2).zip((section.offset..).step_by(4)) {
            if pair[0] != WRAPPER_MAGIC.to_le_bytes() {
                continue;
            }
            self.for_runtime(at + WRAPPER_POINTER);
            // That of a device link also has a list of the fatbins that went into it.
            let list = file.word_at(self.addend_of(at + WRAPPER_POINTER + word));
            let list = list.filter(|&list| list != 0 && number(&pair[1]) == DEVICE_LINK_VERSION);
            let mut place = list.and_then(|list| file.offset_of(list));
            while let Some(item) = place {
                place = self.for_runtime(item).then_some(item + word);
            }
        }
    }

    /// Marks the pointer at this place. Returns whether there is one that was not marked before.
    fn for_runtime(&mut self, place: u64) -> bool {
        if self.file.header.kind == ET_EXEC && !self.found.contains_key(&place) {
            self.absolute(place);
        }
        let mut is_new = false;
        for field in [place, self.addend_of(place)] {
            is_new |=
                self.found.get_mut(&field).is_some_and(|pointer| !std::mem::replace(&mut pointer.is_for_runtime, true));
        }
        is_new
    }

    /// Where the value is that the word at `place` has once it is loaded.
    fn addend_of(&self, place: u64) -> u64 {
        self.addends.get(&place).copied().unwrap_or(place)
    }

    /// Notes the word at `field` if it is an address in a fatbin section, and returns it.
    fn absolute(&mut self, field: u64) -> Option<u64> {
        let address = self.file.word_at(field)?;
        let (section, target) = self.locate(address)?;
        self.found.insert(field, Pointer { section, target, base: None, is_in_code: false, is_for_runtime: false });
        Some(address)
    }

    fn locate(&self, address: u64) -> Option<(usize, u64)> {
        self.sections.iter().enumerate().find_map(|(position, &index)| {
            let section = &self.file.sections[index];
            let offset = address.wrapping_sub(section.address);
            (section.is_loaded() && offset < section.size).then_some((position, offset))
        })
    }
}

fn relative_type(file: &ElfFile<'_>) -> Result<u64> {
    match file.header.machine {
        EM_X86_64 => Ok(R_X86_64_RELATIVE),
        EM_AARCH64 => Ok(R_AARCH64_RELATIVE),
        EM_PPC64 => Ok(R_PPC64_RELATIVE),
        EM_386 => Ok(R_386_RELATIVE),
        EM_ARM => Ok(R_ARM_RELATIVE),
        EM_RISCV => Ok(R_RISCV_RELATIVE),
        other => Err(Fault::unsupported(format_args!(
            "the relocations of its processor (ELF machine {other}) are not known"
        ))),
    }
}
