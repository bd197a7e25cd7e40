//! Finds all that holds an address of a function's code, and what cannot be proved to hold none.

mod found;
mod outside;
mod returns;
mod tables;

use cudump_analysis::{Catalog, Code};
use cudump_binary::{AttributeFormat, DraftAttribute, FieldKind, Relocation, ValuePart};
use cudump_sass::Flow;

pub use self::found::{Held, Holders, JumpTable};
pub use self::outside::OutsidePins;
use crate::marks::Marks;
use crate::places::Places;
use crate::references::{SymbolNames, jumps_absolutely, own_address, own_symbol, usual_relocation};

/// The addresses after the calls for which nothing was found to hold them.
pub fn unproved_returns(catalog: &Catalog<'_>, section: usize, code: &Code<'_>) -> Vec<u64> {
    let mut holders = Holders::default();
    returns::find(catalog, section, code, &mut holders);
    holders.pins.into_keys().flatten().collect()
}

/// A function, with what its cubin says of it.
pub struct Subject<'a> {
    pub catalog: &'a Catalog<'a>,
    pub names: &'a SymbolNames<'a>,
    pub section: usize,
    pub code: &'a Code<'a>,
    /// With the padding as instructions.
    pub places: &'a Places,
    pub attributes: &'a [DraftAttribute],
    pub marks: &'a Marks,
}

impl Subject<'_> {
    pub fn holders(&self, outside: &OutsidePins) -> Holders {
        let mut holders = Holders::default();
        self.relocations(&mut holders);
        self.targets(&mut holders);
        returns::find(self.catalog, self.section, self.code, &mut holders);
        tables::find(self.catalog, self.section, self.code, self.places, &mut holders);
        self.unread_attributes(&mut holders);
        for (address, reason) in outside.of(self.section) {
            holders.pin(address.filter(|&address| self.places.label_at(address).is_some()), reason);
        }
        if let Some(&position) = self.code.unknown.first() {
            let address = self.code.slots.at(position).address;
            holders.pin(None, &format!("the word at {address:#x} is no known instruction, and may be a branch"));
        }
        holders
    }

    fn relocations(&self, holders: &mut Holders) {
        for relocation in &self.catalog.sections[self.section].relocations {
            let Some(position) = self.places.instruction_at(relocation.offset) else {
                holders.pin(None, &format!("the relocation at {:#x} is of no instruction", relocation.offset));
                continue;
            };
            let own = own_address(self.catalog, self.section, relocation);
            if own.is_some_and(|address| self.places.label_at(address).is_none()) {
                holders.pin(None, &format!("the relocation at {:#x} leads to no instruction", relocation.offset));
            }
            match self.as_operand(position, relocation, own).filter(|_| !holders.operands.contains_key(&position)) {
                Some(held) => _ = holders.operands.insert(position, held),
                None => holders.noted.entry(position).or_default().push(*relocation),
            }
        }
    }

    fn as_operand(&self, position: usize, relocation: &Relocation, own: Option<u64>) -> Option<Held> {
        let part = relocation.kind.effect()?.part;
        let instruction = self.code.instruction(position)?;
        let (usual, _) = usual_relocation(&instruction, part, relocation.symbol, relocation.addend.unwrap_or(0))?;
        let can_be_named = match own {
            Some(address) => {
                own_symbol(self.catalog, self.section) == Some(relocation.symbol)
                    && self.places.label_at(address).is_some()
                    && (part != ValuePart::Whole || jumps_absolutely(&instruction))
            }
            None => self.names.unique(self.catalog, relocation.symbol).is_some(),
        };
        (usual == *relocation && can_be_named).then_some(Held::Symbol(*relocation))
    }

    fn targets(&self, holders: &mut Holders) {
        for &(position, target) in &self.code.references {
            let is_relocated = holders.operands.contains_key(&position) || holders.noted.contains_key(&position);
            let flow = self.code.instruction(position).map(|instruction| instruction.flow());
            match u64::try_from(target).ok().filter(|&target| self.places.label_at(target).is_some()) {
                _ if is_relocated => {}
                Some(0) if matches!(flow, Some(Flow::Call | Flow::Return)) => {
                    _ = holders.operands.insert(position, Held::Start)
                }
                Some(target) => _ = holders.operands.insert(position, Held::Target(target)),
                None => {
                    let address = self.code.slots.at(position).address;
                    holders.pin(None, &format!("the target of the instruction at {address:#x} is no instruction"));
                }
            }
        }
    }

    fn unread_attributes(&self, holders: &mut Holders) {
        let unread = self.attributes.iter().zip(&self.marks.is_covered).filter(|(_, is_covered)| !**is_covered);
        for (attribute, _) in unread.filter(|(attribute, _)| attribute.format == AttributeFormat::Sized) {
            let name = attribute.id.name().map_or_else(|| format!("the attribute {:#x}", attribute.id.0), String::from);
            if attribute.id.layout().is_none() {
                let words = attribute.view().words().map(u64::from);
                for address in words.filter(|&word| word != 0 && self.places.label_at(word).is_some()) {
                    holders.pin(Some(address), &format!("{name} has this number, and its meaning is unknown"));
                }
            } else if attribute.view().fields().iter().any(|field| field.kind == FieldKind::CodeAddress) {
                holders.pin(None, &format!("{name} has addresses that could not be read"));
            }
        }
    }
}
