//! A cubin, opened for printing or for applying a text to it.

use cudump_analysis::{Catalog, Code};
use cudump_binary::{Cubin, DraftAttribute, Fault};
use cudump_sass::InstructionSet;

use crate::fingerprint::{Fingerprint, Original, hash};
use crate::holders::{Holders, OutsidePins, Subject};
use crate::marks::Marks;
use crate::places::{Places, bare_trap, padding};
use crate::references::SymbolNames;
use crate::satellites::Satellites;

pub struct Study<'a> {
    pub catalog: Catalog<'a>,
    pub set: &'static InstructionSet,
    pub names: SymbolNames<'a>,
    pub satellites: Vec<Satellites>,
    outside: OutsidePins,
}

/// A function's code, and all that holds its addresses.
pub struct StudiedFunction<'a> {
    pub code: Code<'a>,
    /// With the padding as instructions.
    pub places: Places,
    pub attributes: Vec<DraftAttribute>,
    pub marks: Marks,
    pub holders: Holders,
    /// How many instructions there are before the padding.
    pub length: usize,
}

impl<'a> Study<'a> {
    pub fn new(cubin: &'a Cubin<'a>) -> Result<Self, Fault> {
        let target = cubin.target();
        let set = InstructionSet::for_sm(target.number).ok_or_else(|| Fault::cannot_assemble(target))?;
        let mut catalog = Catalog::new(cubin)?;
        // What could not be read may hold addresses.
        if let Some(fault) = catalog.damage.pop() {
            return Err(fault);
        }
        let (names, outside) = (SymbolNames::new(&catalog), OutsidePins::new(&catalog));
        Ok(Self { catalog, set, names, satellites: Satellites::of_each(cubin), outside })
    }

    /// `None` if its instructions, laid out again, would not give its bytes.
    pub fn function(&self, section: usize) -> Option<StudiedFunction<'a>> {
        let (set, catalog) = (self.set, &self.catalog);
        let mut code = Code::of_section(set, catalog, section);
        if let Some(trap) = bare_trap(set).filter(|trap| code.bytes.ends_with(trap)) {
            let length = code.slots.len().saturating_sub(trap.len() / set.word_size());
            code.slots.truncate(length);
            code.references.retain(|reference| reference.0 < length);
            code.jumps.retain(|jump| jump.position < length);
            code.functions.retain(|function| function.0 < length);
        }
        let places = Places::new(set, code.slots.iter().map(|slot| slot.size.into()));
        let places = Places { size: code.bytes.len() as u64, ..places };
        let words: Vec<_> = code.slots.iter().map(|slot| slot.word).collect();
        let is_misaligned = code.slots.iter().any(|slot| set.size_of(slot.word) != slot.size.into());
        if is_misaligned || places.fill(set, &words) != code.bytes {
            return None;
        }
        let attributes = self.satellites[section].read_attributes(catalog.cubin);
        let marks = Marks::read(&attributes, &places);
        let subject = Subject {
            catalog,
            names: &self.names,
            section,
            code: &code,
            places: &places,
            attributes: &attributes,
            marks: &marks,
        };
        let holders = subject.holders(&self.outside);

        let nop = padding(set);
        let named = holders
            .addresses(catalog, section)
            .chain(marks.all.iter().flat_map(|mark| mark.targets.iter().copied().chain([mark.address])));
        let symbols = catalog.sections[section]
            .symbols
            .iter()
            .map(|&index| catalog.symbols[index].value)
            .filter(|&value| value != 0);
        let last_named = named
            .chain(symbols)
            .filter_map(|address| places.label_at(address))
            .chain(holders.noted.keys().copied())
            .max();
        let length = words
            .iter()
            .rposition(|&word| Some(word) != nop)
            .max(last_named)
            .map_or(0, |last| words.len().min(last + 1));
        Some(StudiedFunction { code, places, attributes, marks, holders, length })
    }
}

impl StudiedFunction<'_> {
    pub fn original(&self) -> Original {
        let slots = self.code.slots.iter().take(self.length).enumerate();
        let fingerprints = slots.map(|(position, slot)| {
            Fingerprint::of(self.code.set, slot.word, slot.size.into(), self.holders.operands.contains_key(&position))
        });
        Original { hash: hash(self.code.bytes), fingerprints: fingerprints.collect() }
    }
}
