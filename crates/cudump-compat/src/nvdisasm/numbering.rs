//! Gives places their labels in the order in which NVIDIA's tool does, because the order makes the numbers.

use cudump_analysis::{Catalog, Evidence};
use cudump_binary::{FieldKind, Relocation, SectionKind, words};

use super::document::Document;
use super::expression::data_relocations;
use super::labels::Labels;
use super::routine::{self, Routine, place_in_code};
use super::{attributes, directives};
use crate::release::Nvdisasm;

const RELOCATABLE: u16 = 1;

/// A jump table of a relocatable cubin, whose entries are shown as differences of labels.
pub struct JumpTable {
    pub position: usize,
    pub constants: usize,
    pub entries: std::ops::Range<u64>,
}

/// What can be done before any code is decoded. Data has numbers of its own.
/// Also returns, for each of `sections`, the addresses of code that its attributes name.
pub fn label_data<'a>(catalog: &'a Catalog<'a>, sections: &[usize], release: &Nvdisasm) -> (Labels<'a>, Vec<Vec<u64>>) {
    let mut labels = Labels::new(catalog);
    let is_data = |section: usize| !catalog.cubin.sections()[section].is_code();
    sections
        .iter()
        .filter(|&&section| is_data(section))
        .for_each(|&section| define_symbols(&mut labels, section, None));
    label_ends(&mut labels, |section| is_data(section) && sections.binary_search(&section).is_ok());
    let addresses = sections.iter().map(|&section| {
        let mut addresses = Vec::new();
        if is_data(section) && catalog.cubin.sections()[section].kind == SectionKind::INFO {
            for attribute in catalog.cubin.attributes(section).map_while(Result::ok) {
                if let Some(value) = attributes::sized_value(&attribute) {
                    labels.offer(section, value.start);
                    labels.offer(section, value.end);
                }
                attributes::visit_fields(&attribute, release, |field| {
                    addresses.extend((field.kind == FieldKind::CodeAddress).then_some(field.value));
                });
            }
        }
        addresses
    });
    let addresses = addresses.collect();
    labels.settle(is_data);
    (labels, addresses)
}

/// `addresses` are those of [`label_data`].
pub fn label_code(document: &mut Document<'_>, addresses: &[Vec<u64>]) {
    let Document { catalog, sections, routines, labels, flow, .. } = document;
    let is_code = |section: usize| catalog.cubin.sections()[section].is_code();
    let routine = |section: usize| routine::find(routines, section);
    let label_addend = |labels: &mut Labels<'_>, relocation: &Relocation| {
        if let Some((routine, address)) = place_in_code(catalog, routines, relocation) {
            labels.require(routine.section, routine.anchor(address));
        }
    };

    for &section in sections.iter().filter(|&&section| is_code(section)) {
        define_symbols(labels, section, routine(section));
    }
    for routine in routines.iter() {
        catalog.sections[routine.section].relocations.iter().for_each(|relocation| label_addend(labels, relocation));
    }
    let tables: Vec<_> = routines.iter().map(|routine| routine.jump_tables(catalog)).collect();
    for (routine, tables) in routines.iter().zip(&tables) {
        let targets = routine.code.references.iter().filter(|&&(position, _)| !routine.is_relocated(catalog, position));
        let targets = targets.filter_map(|&(position, address)| Some((position, routine.target_address(address)?)));
        let targets = targets.map(|(position, address)| (position, Some(address)));
        let mut places: Vec<_> = targets.chain(tables.iter().map(|table| (table.position, None))).collect();
        places.sort_by_key(|place| place.0);
        for (_, address) in places {
            match address {
                Some(target) => labels.require(routine.section, target),
                None => labels.offer(routine.section, 0),
            }
        }
    }

    for (&section, addresses) in sections.iter().zip(addresses).filter(|&(&section, _)| !is_code(section)) {
        // For graphs and life ranges, debug information gets no labels.
        data_relocations(catalog, section)
            .filter(|_| !flow.is_subject)
            .for_each(|relocation| label_addend(labels, &relocation));
        if let Some(routine) = routine(catalog.cubin.sections()[section].info as usize) {
            addresses.iter().for_each(|&address| labels.offer(routine.section, routine.anchor(address)));
        }
    }
    for (routine, mut tables) in routines.iter().zip(tables) {
        tables.sort_by_key(|table| table.entries.start);
        for table in tables {
            let constants = catalog.cubin.section_data(table.constants).unwrap_or_default();
            for address in words(&constants[table.entries.start as usize..table.entries.end as usize]) {
                labels.offer(routine.section, address.into());
            }
        }
    }
    label_ends(labels, |section| routine(section).is_some());
    labels.settle(is_code);
}

fn define_symbols(labels: &mut Labels<'_>, section: usize, routine: Option<&Routine<'_>>) {
    let catalog = labels.catalog;
    let mut symbols = catalog.sections[section].symbols.clone();
    symbols.retain(|&index| !labels.name(index).is_empty() && !directives::is_unplaced(catalog, index));
    if routine.is_some() {
        symbols.reverse();
    }
    let header = &catalog.cubin.sections()[section];
    if header.kind == SectionKind::NOTE || attributes::is_described(header.kind) {
        return;
    }
    for index in symbols {
        let offset = catalog.symbols[index].value;
        labels.define(
            section,
            routine.and_then(|routine| routine.target_address(offset as i64)).unwrap_or(offset),
            index,
        );
    }
}

fn label_ends(labels: &mut Labels<'_>, is_wanted: impl Fn(usize) -> bool) {
    let catalog = labels.catalog;
    for (index, symbol) in catalog.symbols.iter().enumerate() {
        let section = symbol.section().filter(|&section| section < catalog.sections.len() && is_wanted(section));
        if let Some(section) = section.filter(|_| symbol.size > 0 && !directives::is_unplaced(catalog, index)) {
            labels.offer_end(section, index);
        }
    }
}

impl Routine<'_> {
    /// Where the label for a branch's target stands: after a control word, not before it.
    pub fn target_address(&self, address: i64) -> Option<u64> {
        let address = u64::try_from(address).ok()?;
        let at_end = (address == self.code.bytes.len() as u64).then_some(address);
        self.code.at(address).map(|position| self.code.slots.at(self.leader(position)).address).or(at_end)
    }

    /// Where the label stands from which any address is counted: at the instruction or pair that holds it.
    pub fn anchor(&self, address: u64) -> u64 {
        self.target_address(address.min(self.code.bytes.len() as u64) as i64).unwrap_or_else(|| {
            let after = self.code.slots.count_before(address.saturating_add(1));
            after.checked_sub(1).map_or(0, |position| self.code.slots.at(self.leader(position)).address)
        })
    }

    pub fn is_relocated(&self, catalog: &Catalog<'_>, position: usize) -> bool {
        let facts = &catalog.sections[self.section];
        !facts.relocations.is_empty()
            && !facts.relocations_in(self.code.slots.at(position).address..self.code.end_of(position)).is_empty()
    }

    pub fn jump_tables(&self, catalog: &Catalog<'_>) -> Vec<JumpTable> {
        if catalog.cubin.file_type() != RELOCATABLE {
            return Vec::new();
        }
        let table = |index: usize| {
            let jump = Some(&self.code.jumps[index]).filter(|jump| jump.evidence != Evidence::Instruction)?;
            let table = self.code.jump_table(index, catalog, self.section)?;
            let load = self.code.slots.at(table.load).address..self.code.end_of(table.load);
            let relocation = catalog.sections[self.section].relocations_in(load).first()?;
            let symbol = catalog.symbols.get(relocation.symbol as usize)?;
            let (constants, end) = (symbol.section()?, symbol.value.checked_add(symbol.size)?);
            let fits = end <= catalog.cubin.section_data(constants).ok()?.len() as u64;
            fits.then_some(JumpTable { position: jump.position, constants, entries: symbol.value..end })
        };
        let mut tables: Vec<_> = (0..self.code.jumps.len()).filter_map(table).collect();
        tables.dedup_by_key(|table| table.entries.start);
        tables
    }
}
