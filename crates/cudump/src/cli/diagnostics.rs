//! Shows what the assembler says about a text.

use cudump_core::assemble::{Diagnostic, Error, excerpt};

use super::ui::Ui;

pub struct SourceText<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl SourceText<'_> {
    pub fn warn(&self, warnings: &[Diagnostic], ui: &mut Ui) {
        for warning in warnings {
            ui.warning(format_args!("{}:{warning}", self.name));
            ui.quote(&excerpt(self.text, warning));
        }
    }

    /// Sets the status to that of a gate for hazards, and to that of bad input for all else.
    pub fn fail(&self, error: &Error, ui: &mut Ui) {
        let (Error::Source(all) | Error::Hazards(all)) = error else { return ui.error(error) };
        let is_hazard = matches!(error, Error::Hazards(_));
        for diagnostic in &all.diagnostics {
            let message = format!("{}:{diagnostic}", self.name);
            if is_hazard {
                ui.refusal(message)
            } else {
                ui.error(message)
            }
            ui.quote(&excerpt(self.text, diagnostic));
        }
        if is_hazard {
            ui.hint("leave out a line's control code to have it chosen; --allow-hazards writes the code as it is");
        }
    }
}
