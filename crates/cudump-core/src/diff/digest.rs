//! Hashes of all that a function's listing is made from, so that equal functions need not be listed.

use std::hash::Hash;

use xxhash_rust::xxh3::Xxh3Default;

use crate::kernel::Unit;
use crate::names;

/// Of what all functions of a cubin share: the instruction set, and where things are in the constant banks.
pub fn of_shared(unit: &Unit<'_>) -> u128 {
    let mut hasher = Xxh3Default::new();
    unit.set.sm().hash(&mut hasher);
    for (bank, section) in unit.banks().shared_sections() {
        bank.hash(&mut hasher);
        add_symbols_and_relocations(unit, section, &mut hasher);
    }
    hasher.digest128()
}

/// `hashes` are [`of_shared`], and those of its code and of its own constants.
pub fn of_function(unit: &Unit<'_>, section: usize, hashes: [u128; 3]) -> u128 {
    let (facts, mut hasher) = (&unit.catalog.sections[section], Xxh3Default::new());
    (hashes, &facts.indirect_jumps).hash(&mut hasher);
    add_symbols_and_relocations(unit, section, &mut hasher);
    if let Some(constants) = facts.own_constants {
        unit.catalog.constant_bank(constants).hash(&mut hasher);
        add_symbols_and_relocations(unit, constants, &mut hasher);
    }
    hasher.digest128()
}

fn add_symbols_and_relocations(unit: &Unit<'_>, section: usize, hasher: &mut Xxh3Default) {
    let facts = &unit.catalog.sections[section];
    let add_symbol = |index: usize, hasher: &mut Xxh3Default| {
        let symbol = unit.catalog.symbols.get(index);
        let place = symbol.map(|symbol| (symbol.value, symbol.size, symbol.kind, symbol.section() == Some(section)));
        let name = String::from_utf8_lossy(symbol.map_or(b"", |symbol| symbol.name()));
        (place, names::without_hashes(&name), symbol.and_then(|symbol| unit.string_of(symbol))).hash(hasher);
    };
    (facts.symbols.len(), facts.relocations.len()).hash(hasher);
    facts.symbols.iter().for_each(|&index| add_symbol(index, hasher));
    for relocation in &facts.relocations {
        (relocation.offset, relocation.kind.0, relocation.addend).hash(hasher);
        add_symbol(relocation.symbol as usize, hasher);
    }
}
