//! The instructions that differ.

use anstyle::{AnsiColor, Style};
use cudump_core::diff::{Hunk, Side};
use cudump_core::kernel::{KernelSummary, SourcePlace, SourceTexts};
use cudump_core::style::{DIM, GOOD, LABEL, NAME, PLAIN};

use crate::terminal::Screen;

pub const WORSE: Style = AnsiColor::Red.on_default();
const NOTE_COLUMN: usize = 52;

/// With `sources`, each run of instructions stands under its source line.
pub fn hunks(kernel: &KernelSummary, hunks: &[Hunk], sources: Option<&SourceTexts>, screen: Screen) -> String {
    let mut out = String::new();
    let title = format!("@@ {}  {}", kernel.name.short(), kernel.site.target);
    for hunk in hunks {
        let mut changed = hunk.lines.iter().filter(|line| line.old_address.and(line.new_address).is_none());
        let first_place = changed.find_map(|line| line.source.as_ref()).map(|place| format!("  {place}"));
        let place = screen.paint(DIM, format_args!("module {}{}", kernel.site.module, first_place.unwrap_or_default()));
        out += &format!("\n{}  {place}\n", screen.paint(NAME.bold(), &title));
        let mut shown: Option<(&SourcePlace, bool)> = None;
        for line in &hunk.lines {
            let (sign, style) = match (line.old_address, line.new_address) {
                (_, None) => ('-', WORSE),
                (None, _) => ('+', GOOD),
                _ => (' ', PLAIN),
            };
            if let Some(label) = &line.label {
                let sign = match line.label_only_in {
                    Some(Side::Old) => screen.paint(WORSE, '-'),
                    Some(Side::New) => screen.paint(GOOD, '+'),
                    None => " ".into(),
                };
                out += &format!("{sign}      {}\n", screen.paint(LABEL, format_args!("{label}:")));
            }
            let is_old = line.new_address.is_none();
            if let Some((sources, place)) = sources.zip(line.source.as_ref())
                && shown.replace((place, is_old)) != Some((place, is_old))
            {
                // The file on disk is taken to be that of the new build.
                let file = sources.get(&place.path).filter(|_| !is_old);
                let text = file.as_ref().and_then(|file| file.line(place.line)).unwrap_or_default();
                out += &format!("         {}\n", screen.paint(DIM, format!("// {place}  {}", text.trim()).trim_end()));
            }
            let address = line.new_address.or(line.old_address).unwrap_or(0);
            screen.markup.push(style, &format!("{sign}{address:04x}    {}", line.text), &mut out);
            if !line.note.is_empty() {
                out += &" ".repeat(NOTE_COLUMN.saturating_sub(line.text.len()).max(2));
                screen.markup.push(DIM, &format!("// {}", line.note), &mut out);
            }
            out.push('\n');
        }
    }
    out
}
