//! From text to a cubin, or to bare instructions.

use std::borrow::Cow;

use cudump_asm::Source;
pub use cudump_asm::{Assembled, Error, Options};
use cudump_binary::{Fault, Target};
use cudump_sass::InstructionSet;
pub use cudump_sass::{Assembly, AssemblyError, Diagnostic};
use unicode_width::UnicodeWidthStr;

use crate::wording::safe;

/// How much of a long line is shown before a mistake, and from it on.
const SHOWN_CHARACTERS: usize = 100;

/// Makes a cubin, as `cudump asm` does, from what [`editable`](crate::editable()) gives or from a kernel written by hand.
/// The text is UTF-8, or UTF-16 with a byte order mark.
///
/// ```
/// use cudump_core::assemble::{Options, assemble};
///
/// let cubin = assemble(".cudump 1\n.target sm_90\n.kernel nothing\nEXIT", &Options::default())?.cubin;
/// assert!(cubin.starts_with(b"\x7fELF"));
///
/// let error = assemble(".cudump 1\n.target sm_90\n.kernel k\nBRA `(away)", &Options::default()).unwrap_err();
/// assert_eq!(error.to_string(), "4:7: there is no label `away`");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn assemble(source: impl AsRef<[u8]>, options: &Options) -> Result<Assembled, Error> {
    Source::parse(&decoded(source.as_ref()))?.assemble(options)
}

/// Assembles code that starts at address 0, as `cudump asm --raw` does. [`InstructionSet::assemble`] says what the text
/// may contain.
///
/// ```
/// use cudump_core::assemble::assemble_raw;
///
/// let assembly = assemble_raw("FADD R0, R1, 0.5\nEXIT", "sm_90a".parse()?)?;
/// assert_eq!(assembly.code.len(), 32);
///
/// let error = assemble_raw("FADD R0, R1", "sm_90a".parse()?).unwrap_err();
/// assert_eq!(error.to_string(), "1:12: expected `,` and another operand");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn assemble_raw(source: impl AsRef<[u8]>, target: Target) -> Result<Assembly, Error> {
    let set = InstructionSet::for_sm(target.number).ok_or_else(|| Fault::cannot_assemble(target))?;
    Ok(set.assemble(&decoded(source.as_ref()))?)
}

/// The text that the spans of diagnostics count in.
#[doc(hidden)]
pub fn decoded(source: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(source).0
}

/// The line that a diagnostic is about, made safe to show, and one that marks its span with carets.
#[doc(hidden)]
pub fn excerpt(text: &str, diagnostic: &Diagnostic) -> [String; 2] {
    let (before, rest) = text.split_at_checked(diagnostic.span.start).unwrap_or((text, ""));
    let is_in_line = |character: &char| !matches!(character, '\n' | '\r');
    let before: Vec<_> = before.chars().rev().take_while(is_in_line).take(SHOWN_CHARACTERS).collect();
    let rest: String = rest.chars().take_while(is_in_line).take(SHOWN_CHARACTERS).collect();
    let shown = |text: &str| safe(text.replace('\t', "    "));
    let before = shown(before.into_iter().rev().collect::<String>().trim_start());
    let marked = shown(rest.get(..diagnostic.span.len()).unwrap_or(&rest));
    let carets = format!("{}{}", " ".repeat(before.width()), "^".repeat(marked.width().max(1)));
    [before + shown(&rest).trim_end(), carets]
}
