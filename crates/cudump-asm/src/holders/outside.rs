//! The places within functions that other sections point to. No label can follow those.

use cudump_analysis::Catalog;
use cudump_binary::Relocation;
use foldhash::HashMap;

use crate::satellites::is_for_debugging;

/// By the section of the function.
pub struct OutsidePins(HashMap<usize, Vec<(Option<u64>, String)>>);

impl OutsidePins {
    pub fn new(catalog: &Catalog<'_>) -> Self {
        let (cubin, mut pins) = (catalog.cubin, HashMap::<_, Vec<_>>::default());
        for (holder, facts) in catalog.sections.iter().enumerate() {
            let name = cubin.section_name(holder);
            for relocation in facts.relocations.iter().filter(|_| !is_for_debugging(name)) {
                let Some(symbol) = catalog.symbols.get(relocation.symbol as usize) else { continue };
                let is_code = |&section: &usize| cubin.sections().get(section).is_some_and(|section| section.is_code());
                let Some(section) = symbol.section().filter(is_code) else { continue };
                let address = match (relocation.addend, addend_in_place(catalog, holder, relocation)) {
                    (Some(0), _) | (None, Some(0)) => continue,
                    (Some(_), _) if section == holder => continue,
                    (Some(addend), _) => Some(symbol.value.wrapping_add_signed(addend)),
                    (None, addend) => addend.map(|addend| symbol.value.wrapping_add(addend)),
                };
                let reason = format!("{} points into this function", String::from_utf8_lossy(name));
                pins.entry(section).or_default().push((address, reason));
            }
        }
        Self(pins)
    }

    pub fn of(&self, section: usize) -> impl Iterator<Item = (Option<u64>, &str)> {
        self.0.get(&section).into_iter().flatten().map(|(address, reason)| (*address, reason.as_str()))
    }
}

/// `None` where the bits are set, but it is not known what they count.
fn addend_in_place(catalog: &Catalog<'_>, section: usize, relocation: &Relocation) -> Option<u64> {
    let effect = relocation.kind.effect()?;
    let bytes = catalog.cubin.section_data(section).ok()?.get(usize::try_from(relocation.offset).ok()?..)?;
    let bits = bytes.iter().take(16).rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)) & effect.mask();
    (bits == 0 || !effect.is_in_instruction).then_some(bits as u64)
}
