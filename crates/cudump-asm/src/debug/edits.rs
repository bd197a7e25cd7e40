//! The functions whose code has changed, and the pointers to them.

use std::collections::BTreeMap;

use cudump_binary::{CubinDraft, Relocation};
use gimli::{EndianSlice, LittleEndian};

use crate::movement::Movement;
use crate::study::Study;

pub type Reader<'a> = EndianSlice<'a, LittleEndian>;
pub type Followed<T = ()> = Result<T, Box<dyn std::error::Error>>;

pub struct Edits<'a> {
    /// Of the cubin before the edit.
    pub study: &'a Study<'a>,
    /// By section.
    pub movements: &'a BTreeMap<usize, Movement>,
}

/// An address in a function that has changed, as it was before.
#[derive(Clone, Copy)]
pub struct Pointer<'a> {
    pub section: usize,
    pub movement: &'a Movement,
    pub address: u64,
    /// That of its symbol.
    pub base: u64,
    /// The number in the place that is relocated.
    pub in_place: u64,
}

impl<'a> Edits<'a> {
    pub fn reader(&self, section: usize) -> Followed<Reader<'a>> {
        Ok(Reader::new(self.study.catalog.cubin.section_data(section)?, LittleEndian))
    }

    pub fn pointer(&self, holder: usize, relocation: &Relocation) -> Option<Pointer<'a>> {
        let catalog = &self.study.catalog;
        let symbol = catalog.symbols.get(relocation.symbol as usize)?;
        let (&section, movement) = self.movements.get_key_value(&symbol.section()?)?;
        let size =
            relocation.kind.effect().filter(|effect| !effect.is_in_instruction)?.mask().count_ones() as usize / 8;
        let bytes =
            catalog.cubin.section_data(holder).ok()?.get(usize::try_from(relocation.offset).ok()?..)?.get(..size)?;
        let in_place = bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
        let address = symbol.value.wrapping_add(relocation.addend.map_or(in_place, |addend| addend as u64));
        Some(Pointer { section, movement, address, base: symbol.value, in_place })
    }

    pub fn pointer_at(&self, holder: usize, offset: usize) -> Option<Pointer<'a>> {
        let relocations = self.study.catalog.sections[holder].relocations_in(offset as u64..offset as u64 + 1);
        relocations.iter().find_map(|relocation| self.pointer(holder, relocation))
    }
}

/// Overwrites a number in a section.
pub fn put(draft: &mut CubinDraft, section: usize, offset: usize, number: u64, size: usize) {
    let data = draft.sections[section].data.as_mut();
    if let Some(place) = data.and_then(|data| data.get_mut(offset..)?.get_mut(..size)) {
        place.copy_from_slice(&number.to_le_bytes()[..size]);
    }
}
