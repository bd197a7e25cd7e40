//! The attributes that tell the driver how to launch a kernel.

use cudump_binary::{AttributeId, DraftAttribute};
use cudump_sass::Diagnostic;

use super::editor::Editor;
use super::needs::Needs;
use crate::references::is_kernel;
use crate::source::FunctionText;

const MAX_THREADS: u32 = 1024;
const FIRST_WITH_CLUSTERS: u32 = 90;

impl Editor<'_> {
    /// Adds what the compiler writes for a kernel with such instructions.
    pub(super) fn announce(&mut self, section: usize, needs: &Needs) {
        let reads_block_z = needs.reads_block_z && self.study.set.sm() < FIRST_WITH_CLUSTERS;
        let wanted = [
            reads_block_z.then(|| DraftAttribute::flag(AttributeId::CTAIDZ_USED)),
            needs.reallocated.map(|_| DraftAttribute::flag(AttributeId::REG_RECONFIG)),
            needs.exits_early.then(|| DraftAttribute::of_byte(AttributeId::PREEXIT_USED, 1)),
        ];
        for attribute in wanted.into_iter().flatten() {
            let add = |editor: &mut Self, kernel| {
                let is_set = |old: &DraftAttribute| {
                    old.id == attribute.id
                        && old.value.first().is_none_or(|&byte| byte != 0 || attribute.value.is_empty())
                };
                if !editor.attributes(kernel).iter().any(is_set) {
                    editor.set_attribute(kernel, attribute.clone());
                }
            };
            match is_kernel(&self.study.catalog, section) {
                true => add(self, section),
                false => self.raise_in_callers(section, add),
            }
        }
    }

    /// A shape that starts with 0 is removed.
    pub(super) fn set_shape(&mut self, text: &FunctionText, section: usize, id: AttributeId, shape: [u32; 3]) {
        let (is_cluster, is_given) = (id == AttributeId::CTA_PER_CLUSTER, shape[0] != 0);
        let mistake = match shape.into_iter().fold(1, u32::saturating_mul) {
            _ if !is_given => None,
            0 => Some("a shape cannot have a side of 0"),
            _ if is_cluster => (self.study.set.sm() < FIRST_WITH_CLUSTERS).then_some("clusters need sm_90 or later"),
            threads => (threads > MAX_THREADS).then_some("a block has at most 1024 threads"),
        };
        self.mistakes.extend(mistake.map(|mistake| Diagnostic::new(text.span.clone(), mistake)));
        let explicit = is_cluster.then(|| DraftAttribute::flag(AttributeId::EXPLICIT_CLUSTER));
        let new = [DraftAttribute::of_words(id, shape)].into_iter().chain(explicit).filter(|_| is_given);
        let is_old = |old: &DraftAttribute| old.id == id || (is_cluster && old.id == AttributeId::EXPLICIT_CLUSTER);
        self.replace_attributes(section, is_old, new.collect());
    }
}
