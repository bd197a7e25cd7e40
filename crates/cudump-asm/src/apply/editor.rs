//! A cubin that is being changed, and the ways to change its attributes.

use std::collections::BTreeMap;

use cudump_binary::{AttributeId, CubinDraft, DraftAttribute, DraftSection, Fault, SectionKind};
use cudump_sass::Diagnostic;

use crate::references::own_symbol;
use crate::study::Study;

/// `SHF_INFO_LINK`: the section belongs to the one that its `info` names.
pub const BELONGS: u64 = 0x40;

pub struct Editor<'a> {
    /// Of the cubin as it was.
    pub study: &'a Study<'a>,
    pub draft: CubinDraft,
    pub mistakes: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// These are refused as hazards are.
    pub traps: Vec<Diagnostic>,
    /// The sections of each caller and callee, in a linked cubin.
    pub new_calls: Vec<(usize, usize)>,
    /// Those that were opened for a change, by the section that they are about. 0 is the whole cubin.
    attributes: BTreeMap<usize, Vec<DraftAttribute>>,
}

impl<'a> Editor<'a> {
    pub fn new(study: &'a Study<'a>, draft: CubinDraft) -> Self {
        let (mistakes, warnings, traps, new_calls, attributes) = Default::default();
        Self { study, draft, mistakes, warnings, traps, new_calls, attributes }
    }

    pub fn attributes(&mut self, owner: usize) -> &mut Vec<DraftAttribute> {
        self.attributes
            .entry(owner)
            .or_insert_with(|| self.study.satellites[owner].read_attributes(self.study.catalog.cubin))
    }

    /// Puts new attributes where the first of the old ones stood.
    pub fn replace_attributes(
        &mut self,
        owner: usize,
        is_old: impl Fn(&DraftAttribute) -> bool,
        new: Vec<DraftAttribute>,
    ) {
        let attributes = self.attributes(owner);
        let first = attributes.iter().position(&is_old).unwrap_or(attributes.len());
        attributes.retain(|attribute| !is_old(attribute));
        attributes.splice(first..first, new);
    }

    pub fn set_attribute(&mut self, owner: usize, attribute: DraftAttribute) {
        let id = attribute.id;
        self.replace_attributes(owner, |old| old.id == id, vec![attribute]);
    }

    /// Changes a figure that the cubin's own attributes give for a function, such as its registers, if there is one.
    pub fn change_figure(&mut self, section: usize, id: AttributeId, change: impl Fn(u32) -> u32) {
        let symbol = own_symbol(&self.study.catalog, section);
        for attribute in self.attributes(0).iter_mut().filter(|attribute| attribute.id == id) {
            if let Some((own, figure)) = attribute.view().symbol_and_figure().filter(|&(own, _)| Some(own) == symbol) {
                *attribute = DraftAttribute::of_words(id, [own, change(figure)]);
            }
        }
    }

    /// As they are now.
    pub fn registers_and_frame(&mut self, section: usize) -> [u32; 2] {
        let (symbol, in_header) = (own_symbol(&self.study.catalog, section), self.draft.sections[section].info >> 24);
        let figures = self
            .attributes(0)
            .iter()
            .filter_map(|attribute| Some((attribute.id, attribute.view().symbol_and_figure()?)));
        let figure = |id| {
            figures.clone().find(|&(other, (own, _))| other == id && Some(own) == symbol).map(|(_, (_, figure))| figure)
        };
        [figure(AttributeId::REGCOUNT).unwrap_or(in_header), figure(AttributeId::FRAME_SIZE).unwrap_or(0)]
    }

    /// Adds a section that belongs to a function, and is named after it.
    pub fn add_satellite(&mut self, owner: usize, prefix: &str, section: DraftSection) -> usize {
        let name = self.draft.section_name(owner);
        let name = [prefix.as_bytes(), name.strip_prefix(b".text.").unwrap_or(name)].concat();
        self.draft.add_section(&name, DraftSection { info: owner as u32, flags: section.flags | BELONGS, ..section })
    }

    /// Writes the attributes that were opened.
    pub fn store_attributes(&mut self) -> Result<(), Fault> {
        for (owner, attributes) in std::mem::take(&mut self.attributes) {
            let section = match self.study.satellites[owner].attributes {
                Some(section) => section,
                None if attributes.is_empty() => continue,
                None => self.add_satellite(owner, ".nv.info.", attribute_section(&self.draft)),
            };
            self.draft.set_attributes(section, &attributes)?;
        }
        Ok(())
    }
}

pub fn attribute_section(draft: &CubinDraft) -> DraftSection {
    let link = draft.symbol_table().unwrap_or(0) as u32;
    DraftSection { kind: SectionKind::INFO.0, link, alignment: 4, data: Some(Vec::new()), ..DraftSection::default() }
}
