//! Gives a kernel other parameters.

use cudump_binary::{AttributeId, DraftAttribute};
use cudump_sass::Diagnostic;

use super::editor::Editor;
use crate::resources::ParameterPlace;
use crate::source::FunctionText;

/// What a launch can pass. From Volta on it can pass more, with another layout of the attribute.
const MAX_BYTES: u32 = 4096;
/// In `KPARAM_INFO`: the parameter is in the usual constant bank.
const IN_USUAL_BANK: u32 = 0x1f << 12;

impl Editor<'_> {
    pub(super) fn set_parameters(&mut self, text: &FunctionText, section: usize) {
        let (catalog, parameters) = (&self.study.catalog, &text.resources.parameters);
        let size = parameters.iter().map(ParameterPlace::end).max().unwrap_or(0);
        let place = self.study.satellites[section].parameters.zip(catalog.sections[section].launch.parameter_base);
        // The handles of textures and surfaces stand right after the parameters.
        let place = place.filter(|&(bank, _)| catalog.sections[bank].relocations.is_empty());
        let overlap = parameters.windows(2).any(|pair| pair[0].end() > pair[1].offset);
        let mistake = match place {
            None => "the parameters of this function cannot be changed",
            Some(_) if size > MAX_BYTES => "new parameters take at most 4096 bytes",
            Some(_) if overlap => "each parameter must start after the one before it",
            Some((bank, base)) => return self.write_parameters(section, parameters, bank, [base, size]),
        };
        self.mistakes.push(Diagnostic::new(text.span.clone(), mistake));
    }

    fn write_parameters(&mut self, section: usize, parameters: &[ParameterPlace], bank: usize, [base, size]: [u32; 2]) {
        self.draft.sections[bank].data.get_or_insert_default().resize((base + size) as usize, 0);
        let each = parameters.iter().enumerate().rev().map(|(ordinal, parameter)| {
            let words = [0, parameter.offset << 16 | ordinal as u32, parameter.size << 18 | IN_USUAL_BANK];
            DraftAttribute::of_words(AttributeId::KPARAM_INFO, words)
        });
        let is_parameter =
            |old: &DraftAttribute| [AttributeId::KPARAM_INFO, AttributeId::KPARAM_INFO_V2].contains(&old.id);
        self.replace_attributes(section, is_parameter, each.collect());
        self.set_attribute(section, DraftAttribute::of_half(AttributeId::CBANK_PARAM_SIZE, size as u16));
        for place in self.attributes(section).iter_mut().filter(|attribute| attribute.id == AttributeId::PARAM_CBANK) {
            *place = DraftAttribute::of_words(place.id, place.view().words().take(1).chain([size << 16 | base]));
        }
    }
}
