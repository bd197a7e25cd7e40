//! Makes the attributes that list instructions say what the marks in the text do.

use std::collections::BTreeSet;

use cudump_binary::{AttributeId, DraftAttribute};
use foldhash::HashMap;

use super::editor::Editor;
use crate::encode::Encoded;
use crate::marks::{EVIDENT, Mark, Marks, evident};
use crate::movement::Movement;
use crate::references::is_kernel;

impl Editor<'_> {
    pub(super) fn marks(&mut self, section: usize, code: &Encoded<'_>, movement: &Movement, has_changed: bool) {
        let attributes = self.study.satellites[section].read_attributes(self.study.catalog.cubin);
        let old = Marks::read(&attributes, &movement.old);
        let mut new = code.marks.clone();
        for id in EVIDENT.into_iter().filter(|id| code.marks.iter().all(|mark| mark.id != id.0)) {
            match has_changed {
                true => new.extend(self.evident_marks(section, id, code, movement, &old)),
                false => new.extend(old.of(id).cloned()),
            }
        }
        self.count_mbarriers(section, &old.all, &new);
        for id in BTreeSet::from_iter(old.all.iter().chain(&new).map(|mark| mark.id)).into_iter().map(AttributeId) {
            let (mut before, mut after): (Vec<_>, Vec<_>) =
                (old.of(id).collect(), new.iter().filter(|mark| mark.id == id.0).collect());
            let was_sorted = before.is_sorted_by_key(|mark| mark.address);
            let ranks: HashMap<_, _> =
                before.iter().enumerate().map(|(rank, mark)| (movement.instruction(mark.address), rank)).collect();
            before.sort();
            after.sort();
            if before == after {
                continue;
            }
            if !was_sorted {
                after.sort_by_key(|mark| ranks.get(&Some(mark.address)).copied().unwrap_or(usize::MAX));
            }
            let is_of_kind = |attribute: &DraftAttribute| {
                attribute.id == id
                    || (id == AttributeId::COOP_GROUP_INSTR_OFFSETS
                        && attribute.id == AttributeId::COOP_GROUP_MASK_REGIDS)
            };
            let covered = attributes
                .iter()
                .zip(&old.is_covered)
                .filter(|(attribute, is_covered)| **is_covered && is_of_kind(attribute));
            let covered: Vec<_> = covered.map(|(attribute, _)| attribute).collect();
            self.replace_attributes(section, |attribute| covered.contains(&attribute), old.join(id, &after));
        }
    }

    /// Where the compiler wrote no such list for instructions that would be in it, none is added.
    fn evident_marks(
        &self,
        section: usize,
        id: AttributeId,
        code: &Encoded<'_>,
        movement: &Movement,
        old: &Marks,
    ) -> Vec<Mark> {
        let set = self.study.set;
        let found: Vec<_> =
            code.instructions(set).filter(|(_, instruction)| evident(instruction) == Some(id)).collect();
        let architectures = if id == AttributeId::EXIT_INSTR_OFFSETS { 30..=u32::MAX } else { 30..=62 };
        let is_usual = architectures.contains(&set.sm()) && is_kernel(&self.study.catalog, section);
        let is_listed = old.of(id).next().is_some()
            || (is_usual && found.iter().all(|&(position, _)| movement.sources[position].is_none()));
        found
            .iter()
            .filter(|_| is_listed)
            .map(|(_, instruction)| Mark::new(id, instruction.address(), Vec::new()))
            .collect()
    }
}
