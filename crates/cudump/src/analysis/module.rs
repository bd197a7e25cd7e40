//! What a cubin's symbols, relocations and attributes say about each of its sections.

use std::collections::BTreeMap;

use cudump_binary::{AttributeId, Cubin, Relocation, SectionKind, Symbol, SymbolKind};

use super::constants::bank_of;
use super::launch::Launch;

/// In an annotation: the instruction spills or refills a register.
const SPILL: u32 = 1;
/// Marks the copies of sections that sm_100 and later keep for recompiling. They share bytes with the real ones.
const MERCURY: u64 = 0x1000_0000;

pub struct Module<'a> {
    pub cubin: &'a Cubin<'a>,
    pub symbols: Vec<Symbol<'a>>,
    /// One for each section.
    pub sections: Vec<SectionFacts>,
    /// The parts that could not be read, and are left out.
    pub damage: Vec<String>,
}

#[derive(Default)]
pub struct SectionFacts {
    /// The indices of the symbols that it defines.
    pub symbols: Vec<usize>,
    /// By offset.
    pub relocations: Vec<Relocation>,
    /// Where the jumps through registers or the reconvergence stack lead, by their address. A call leads nowhere.
    pub indirect_jumps: BTreeMap<u64, Vec<u64>>,
    /// The addresses of the instructions that the compiler tagged as spills or refills.
    pub spills: Vec<u64>,
    /// The section of constants that the compiler made for this code, with its jump tables.
    pub own_constants: Option<usize>,
    /// How many registers its function is given.
    pub registers: usize,
    pub launch: Launch,
}

impl<'a> Module<'a> {
    pub fn new(cubin: &'a Cubin<'a>) -> Result<Self, String> {
        let symbols = cubin.symbols().map_err(|error| error.to_string())?;
        let sections = cubin
            .sections()
            .iter()
            .map(|section| SectionFacts {
                registers: section.registers() as usize,
                launch: Launch { barriers: section.barriers(), ..Launch::default() },
                ..SectionFacts::default()
            })
            .collect();
        let mut module = Self { cubin, symbols, sections, damage: Vec::new() };
        module.check_sizes()?;
        for (index, symbol) in module.symbols.iter().enumerate() {
            if let Some(section) = symbol.section().and_then(|section| module.sections.get_mut(section)) {
                section.symbols.push(index);
            }
        }
        for index in 0..cubin.sections().len() {
            if let Err(error) = module.read_section(index) {
                module.damage.push(format!("{}: {error}", String::from_utf8_lossy(cubin.section_name(index))));
            }
        }
        for section in &mut module.sections {
            section.relocations.sort_by_key(|relocation| relocation.offset);
            section.spills.sort_unstable();
            section.launch.parameters.sort_by_key(|parameter| parameter.offset);
        }
        Ok(module)
    }

    pub fn is_mercury(&self, section: usize) -> bool {
        self.cubin.sections()[section].flags & MERCURY != 0
    }

    /// The functions that start in a section, by address.
    pub fn functions_in(&self, section: usize) -> Vec<usize> {
        let mut functions = self.sections[section].symbols.clone();
        functions.retain(|&index| self.symbols[index].kind == SymbolKind::FUNCTION);
        functions.sort_by_key(|&index| self.symbols[index].value);
        functions
    }

    /// Otherwise a small file could stand for any amount of work.
    fn check_sizes(&self) -> Result<(), String> {
        let all = self.cubin.sections().iter().enumerate();
        let in_file = all.filter(|&(index, section)| section.has_bytes() && !self.is_mercury(index));
        let size: usize = in_file.map(|(index, _)| self.cubin.section_data(index).map_or(0, <[u8]>::len)).sum();
        match size > 2 * self.cubin.image().len() {
            true => Err("the sections overlap; the cubin looks damaged".into()),
            false => Ok(()),
        }
    }

    fn read_section(&mut self, index: usize) -> cudump_binary::Result<()> {
        let (cubin, is_mercury) = (self.cubin, self.is_mercury(index));
        let section = &cubin.sections()[index];
        // Bank 0 has the parameters.
        let is_own_constants = bank_of(self, index).is_some_and(|(bank, owner)| bank != 0 && !owner.is_empty());
        let Some(owner) = self.sections.get_mut(section.info as usize).filter(|_| !is_mercury) else { return Ok(()) };
        match section.kind {
            SectionKind::INFO if section.info == 0 => {
                for attribute in cubin.attributes(index) {
                    let attribute = attribute?;
                    let mut words = words(attribute.value).filter(|_| attribute.id == AttributeId::REGISTER_COUNT);
                    let section = words.next().and_then(|symbol| self.symbols.get(symbol as usize)?.section());
                    if let Some((section, count)) =
                        section.and_then(|section| self.sections.get_mut(section)).zip(words.next())
                    {
                        section.registers = count as usize;
                    }
                }
            }
            SectionKind::REL | SectionKind::RELA => owner.relocations.extend(cubin.relocations(index)?),
            SectionKind::INFO => {
                for attribute in cubin.attributes(index) {
                    let attribute = attribute?;
                    owner.read_attribute(attribute.id, attribute.value);
                    owner.launch.read(&attribute);
                }
            }
            _ if is_own_constants => owner.own_constants = Some(index),
            _ => {}
        }
        Ok(())
    }
}

impl SectionFacts {
    fn read_attribute(&mut self, id: AttributeId, value: &[u8]) {
        let mut words = words(value);
        if id == AttributeId::INDIRECT_BRANCH_TARGETS {
            while let (Some(address), Some(_), Some(count)) = (words.next(), words.next(), words.next()) {
                self.indirect_jumps
                    .insert(address.into(), words.by_ref().take(count as usize).map(u64::from).collect());
            }
        } else if id == AttributeId::ANNOTATIONS {
            while let (Some(SPILL), Some(address)) = (words.next(), words.next()) {
                self.spills.push(address.into());
            }
        }
    }

    /// The relocations that start within these addresses.
    pub fn relocations_in(&self, addresses: std::ops::Range<u64>) -> &[Relocation] {
        let position = |address| self.relocations.partition_point(|relocation| relocation.offset < address);
        &self.relocations[position(addresses.start)..position(addresses.end.max(addresses.start))]
    }
}

pub fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
}
