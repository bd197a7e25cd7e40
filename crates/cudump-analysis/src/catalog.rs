//! What a cubin's symbols, relocations and attributes say about each of its sections.

use std::collections::{BTreeMap, BTreeSet};

use cudump_binary::{
    Annotation, Attribute, AttributeId, Cubin, Fault, Relocation, SectionKind, Step, Symbol, SymbolKind, constant_bank,
    words,
};

use crate::launch::Launch;

/// In the top bits of `st_other`: the variable is in shared memory.
const IN_SHARED_MEMORY: u8 = 2;
/// `ET_REL`.
const RELOCATABLE: u16 = 1;
/// The driver supplies these functions, and they add nothing to a kernel's stack.
const DRIVER_FUNCTIONS: [&[u8]; 5] = [b"vprintf", b"vfprintf", b"__assertfail", b"malloc", b"free"];

pub struct Catalog<'a> {
    pub cubin: &'a Cubin<'a>,
    pub symbols: Vec<Symbol<'a>>,
    /// One for each section.
    pub sections: Vec<SectionFacts>,
    /// Whether it has the section of shared memory that the linker and debug builds add.
    pub has_shared_for_debugger: bool,
    /// The parts that could not be read, and are left out.
    pub damage: Vec<Fault>,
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
    /// The addresses of the instructions at which a warp's threads meet. `__syncwarp()` may leave only a `NOP`.
    pub warp_meetings: Vec<u64>,
    /// The section of constants that the compiler made for this code, with its jump tables.
    pub own_constants: Option<usize>,
    /// The section of its kernel's static shared memory.
    pub shared_memory: Option<usize>,
    /// How many registers its function is given.
    pub registers: usize,
    /// The bytes of stack that its function takes itself.
    pub frame_size: u32,
    pub launch: Launch,
    /// Whether it names a function of another section or cubin, or is known to call itself.
    pub makes_calls: bool,
    /// Whether it names a function that is neither in this cubin nor the driver's.
    pub calls_elsewhere: bool,
    /// The sections of those that are in this cubin.
    callees: Vec<usize>,
}

impl<'a> Catalog<'a> {
    pub fn new(cubin: &'a Cubin<'a>) -> Result<Self, Fault> {
        let symbols = cubin.symbols()?;
        let sections = cubin
            .sections()
            .iter()
            .map(|section| SectionFacts {
                registers: section.registers() as usize,
                launch: Launch { barriers: section.barriers(), ..Launch::default() },
                ..SectionFacts::default()
            })
            .collect();
        let has_shared_for_debugger = cubin.section_index(b".nv_debug.shared").is_some();
        let mut catalog = Self { cubin, symbols, sections, has_shared_for_debugger, damage: Vec::new() };
        catalog.check_sizes()?;
        for (index, symbol) in catalog.symbols.iter().enumerate() {
            if let Some(section) = symbol.section().and_then(|section| catalog.sections.get_mut(section)) {
                section.symbols.push(index);
            }
        }
        for index in 0..cubin.sections().len() {
            if let Err(error) = catalog.read_section(index) {
                catalog
                    .damage
                    .push(error.within([Step::Section(String::from_utf8_lossy(cubin.section_name(index)).into())]));
            }
        }
        for section in &mut catalog.sections {
            section.relocations.sort_by_key(|relocation| relocation.offset);
            section.spills.sort_unstable();
            section.warp_meetings.sort_unstable();
            section.launch.parameters.sort_by_key(|parameter| parameter.offset);
        }
        for section in 0..catalog.sections.len() {
            let named = catalog.sections[section].relocations.iter().map(|relocation| relocation.symbol);
            let named: Vec<_> = named.filter(|_| cubin.sections()[section].is_code()).collect();
            named.into_iter().for_each(|symbol| catalog.note_call(section, symbol, false));
        }
        Ok(catalog)
    }

    /// The other sections of code that this one calls by name, directly or not.
    pub fn reached_from(&self, section: usize) -> BTreeSet<usize> {
        self.reached_from_any(&BTreeSet::from([section]))
    }

    pub fn reached_from_any(&self, sections: &BTreeSet<usize>) -> BTreeSet<usize> {
        let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(sections.iter().copied()));
        while let Some(caller) = pending.pop() {
            let callees = self.sections[caller].callees.iter();
            pending.extend(callees.filter(|&&callee| !sections.contains(&callee) && reached.insert(callee)));
        }
        reached
    }

    /// Before linking, the shared variables of templates and of the file's scope are in no kernel's own section.
    pub fn unplaced_shared(&self, section: usize) -> u64 {
        let named: BTreeSet<_> =
            self.sections[section].relocations.iter().map(|relocation| relocation.symbol as usize).collect();
        let is_own = |home: usize| self.cubin.sections().get(home).is_some_and(|home| home.info as usize == section);
        let shared = named.into_iter().filter_map(|index| self.symbols.get(index));
        let unplaced = shared.filter(|symbol| {
            symbol.other >> 5 == IN_SHARED_MEMORY && symbol.section().is_some_and(|home| !is_own(home))
        });
        unplaced.fold(0, |sum, symbol| symbol.size.saturating_add(sum))
    }

    /// Before linking, an `extern __shared__` array is a symbol without a section.
    pub fn names_extern_shared(&self, section: usize) -> bool {
        let named = self.sections[section].relocations.iter();
        let mut named = named.filter_map(|relocation| self.symbols.get(relocation.symbol as usize));
        named.any(|symbol| symbol.other >> 5 == IN_SHARED_MEMORY && symbol.section().is_none())
    }

    /// A function's own name in its code may be just the base of a return address.
    fn note_call(&mut self, caller: usize, symbol: u32, is_surely_call: bool) {
        let Some(callee) = self.symbols.get(symbol as usize).filter(|symbol| symbol.kind == SymbolKind::FUNCTION)
        else {
            return;
        };
        let home = callee.section().filter(|&home| self.cubin.sections().get(home).is_some_and(|home| home.is_code()));
        if let Some(facts) = self.sections.get_mut(caller).filter(|_| !callee.is_kernel()) {
            facts.makes_calls |= home != Some(caller) || (is_surely_call && callee.value == 0);
            facts.calls_elsewhere |= home.is_none() && !DRIVER_FUNCTIONS.iter().any(|name| callee.is_named(name));
            facts.callees.extend(home.filter(|&home| home != caller && facts.callees.last() != Some(&home)));
        }
    }

    /// The number of the bank that a section of constants is.
    pub fn constant_bank(&self, section: usize) -> Option<u32> {
        constant_bank(self.cubin.section_name(section)).map(|(bank, _)| bank)
    }

    pub fn is_linked(&self) -> bool {
        self.cubin.file_type() != RELOCATABLE
    }

    pub fn is_mercury(&self, section: usize) -> bool {
        self.cubin.sections()[section].is_mercury()
    }

    /// The functions that start in a section, by address.
    pub fn functions_in(&self, section: usize) -> Vec<usize> {
        let mut functions = self.sections[section].symbols.clone();
        functions.retain(|&index| self.symbols[index].kind == SymbolKind::FUNCTION);
        functions.sort_by_key(|&index| self.symbols[index].value);
        functions
    }

    /// Otherwise a small file could stand for any amount of work.
    fn check_sizes(&self) -> Result<(), Fault> {
        let all = self.cubin.sections().iter().enumerate();
        let in_file = all.filter(|&(index, section)| section.has_bytes() && !self.is_mercury(index));
        let size: usize = in_file.map(|(index, _)| self.cubin.section_data(index).map_or(0, <[u8]>::len)).sum();
        match size > 2 * self.cubin.image().len() {
            true => Err(Fault::damaged("the sections overlap; the cubin looks damaged")),
            false => Ok(()),
        }
    }

    fn read_section(&mut self, index: usize) -> cudump_binary::Result<()> {
        let (cubin, is_mercury) = (self.cubin, self.is_mercury(index));
        let section = &cubin.sections()[index];
        // Bank 0 has the parameters.
        let is_own_constants =
            constant_bank(cubin.section_name(index)).is_some_and(|(bank, owner)| bank != 0 && !owner.is_empty());
        let Some(owner) = self.sections.get_mut(section.info as usize).filter(|_| !is_mercury) else { return Ok(()) };
        match section.kind {
            SectionKind::INFO if section.info == 0 => {
                for attribute in cubin.attributes(index) {
                    let attribute = attribute?;
                    let Some((symbol, figure)) = attribute.symbol_and_figure() else { continue };
                    let section = self.symbols.get(symbol as usize).and_then(Symbol::section);
                    match (attribute.id, section.and_then(|section| self.sections.get_mut(section))) {
                        (AttributeId::REGCOUNT, Some(facts)) => facts.registers = figure as usize,
                        (AttributeId::FRAME_SIZE, Some(facts)) => facts.frame_size = figure.max(facts.frame_size),
                        _ => {}
                    }
                }
            }
            // Later lists in it follow a mark, and are of calls through pointers.
            SectionKind::CALL_GRAPH => {
                let words: Vec<_> = words(cubin.section_data(index)?).collect();
                for &[caller, callee] in words.as_chunks().0.iter().skip(1).take_while(|pair| pair[0] != 0) {
                    if let Some(caller) = self.symbols.get(caller as usize).and_then(Symbol::section) {
                        self.note_call(caller, callee, true);
                    }
                }
            }
            SectionKind::REL | SectionKind::RELA => owner.relocations.extend(cubin.relocations(index)?),
            SectionKind::INFO => {
                for attribute in cubin.attributes(index) {
                    let attribute = attribute?;
                    owner.read_attribute(&attribute);
                    owner.launch.read(&attribute);
                }
            }
            _ if cubin.section_name(index).starts_with(b".nv.shared.") => owner.shared_memory = Some(index),
            _ if is_own_constants => owner.own_constants = Some(index),
            _ => {}
        }
        Ok(())
    }
}

impl SectionFacts {
    fn read_attribute(&mut self, attribute: &Attribute<'_>) {
        if attribute.id == AttributeId::INDIRECT_BRANCH_TARGETS {
            for branch in attribute.indirect_branches().flatten() {
                self.indirect_jumps.insert(branch.address.into(), branch.targets.into_iter().map(u64::from).collect());
            }
        } else if attribute.id == AttributeId::COOP_GROUP_INSTR_OFFSETS {
            self.warp_meetings.extend(attribute.words().map(u64::from));
        } else if attribute.id == AttributeId::ANNOTATIONS {
            for annotation in attribute.annotations().flatten() {
                match annotation {
                    Annotation::Spill(address) => self.spills.push(address.into()),
                    Annotation::Unknown(_) => break,
                    Annotation::Instruction(..) | Annotation::Function(_) => {}
                }
            }
        }
    }

    /// The relocations that start within these addresses.
    pub fn relocations_in(&self, addresses: std::ops::Range<u64>) -> &[Relocation] {
        let position = |address| self.relocations.partition_point(|relocation| relocation.offset < address);
        &self.relocations[position(addresses.start)..position(addresses.end.max(addresses.start))]
    }
}
