//! The sections that belong to a function, or to another section.

use cudump_binary::{Attribute, Cubin, DraftAttribute, SectionKind};

#[derive(Debug, Clone, Default)]
pub struct Satellites {
    pub attributes: Option<usize>,
    /// Constant bank 0.
    pub parameters: Option<usize>,
    /// `REL` and `RELA`.
    pub relocations: Vec<usize>,
    /// Those that the linker has resolved, and was asked to keep.
    pub resolved_relocations: Vec<usize>,
}

impl Satellites {
    /// One for each section. The first has the attributes of the whole cubin.
    pub fn of_each(cubin: &Cubin<'_>) -> Vec<Self> {
        let mut all = vec![Self::default(); cubin.sections().len()];
        for (index, section) in cubin.sections().iter().enumerate() {
            let Some(owner) = all.get_mut(section.info as usize).filter(|_| !section.is_mercury()) else { continue };
            match section.kind {
                SectionKind::INFO => _ = owner.attributes.get_or_insert(index),
                SectionKind::REL | SectionKind::RELA => owner.relocations.push(index),
                SectionKind::RESOLVED_RELA => owner.resolved_relocations.push(index),
                _ if cubin.section_name(index).starts_with(b".nv.constant0.") => owner.parameters = Some(index),
                _ => {}
            }
        }
        all
    }

    /// As far as they can be read.
    pub fn read_attributes(&self, cubin: &Cubin<'_>) -> Vec<DraftAttribute> {
        let all = self.attributes.into_iter().flat_map(|section| cubin.attributes(section).map_while(Result::ok));
        all.map(|Attribute { id, format, value, .. }| DraftAttribute { id, format, value: value.into() }).collect()
    }
}

/// Whether only debuggers and profilers read a section.
pub fn is_for_debugging(name: &[u8]) -> bool {
    name.starts_with(b".debug_") || name.starts_with(b".nv_debug")
}
