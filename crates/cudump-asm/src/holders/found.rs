//! What holds the addresses of a function's code.

use std::collections::BTreeMap;

use cudump_analysis::Catalog;
use cudump_binary::Relocation;

use crate::references::own_address;

/// What an operand stands for.
#[derive(Debug, Clone, Copy)]
pub enum Held {
    Target(u64),
    /// The target that a return or an indirect call counts from.
    Start,
    /// The distance back to the function's start, which `BRX` adds to its register.
    BranchBase,
    /// A return address, as a plain number.
    Number(u64),
    /// The address of a `LEPC`, as a plain number.
    OwnPosition(u64),
    Symbol(Relocation),
}

/// Addresses in the function's own constants.
pub struct JumpTable {
    /// The position of the branch that reads it. Pointers to subroutines have none.
    pub branch: Option<usize>,
    pub offset: u64,
    pub entries: Vec<u64>,
}

#[derive(Default)]
pub struct Holders {
    /// By the position of the instruction.
    pub operands: BTreeMap<usize, Held>,
    /// The relocations that no operand stands for.
    pub noted: BTreeMap<usize, Vec<Relocation>>,
    pub tables: Vec<JumpTable>,
    /// The addresses that may not change, each with the reason. `None` stands for all.
    pub pins: BTreeMap<Option<u64>, String>,
}

impl Holders {
    /// All that need a label.
    pub fn addresses<'a>(&'a self, catalog: &'a Catalog<'_>, section: usize) -> impl Iterator<Item = u64> {
        let relocated = move |relocation| own_address(catalog, section, relocation).filter(|&address| address != 0);
        let operands = self.operands.values().filter_map(move |held| match held {
            Held::Target(address) | Held::Number(address) | Held::OwnPosition(address) => Some(*address),
            Held::Symbol(relocation) => relocated(relocation),
            Held::Start | Held::BranchBase => None,
        });
        let entries = self.tables.iter().flat_map(|table| table.entries.iter().copied());
        operands
            .chain(self.noted.values().flatten().filter_map(relocated))
            .chain(entries)
            .chain(self.pins.keys().flatten().copied())
    }

    pub fn pin(&mut self, address: Option<u64>, reason: &str) {
        if address != Some(0) {
            self.pins.entry(address).or_insert_with(|| reason.into());
        }
    }
}
