//! The words and names of the text, which the printer and the parser share.

use std::fmt::Write;

use base64::engine::GeneralPurpose;

/// What the first line says. A later release reads every earlier version.
pub const FORMAT_VERSION: u64 = 1;
/// The label at a function's first byte, whatever stands there.
pub const START: &str = ".start";
/// After a label: the address of its instruction, and not of the control word before that.
pub const EXACT: &str = "@exact";
/// How the labels start that stand for the address of a `LEPC`.
pub const OWN_POSITION: &str = ".Lpc";
/// The usual alphabet could spell a comment.
pub const BASE64: GeneralPurpose = base64::engine::general_purpose::URL_SAFE_NO_PAD;

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

/// The name, if it can be written without quotes.
pub fn plain(name: &[u8]) -> Option<&str> {
    let is_plain =
        name.first().is_some_and(|first| !first.is_ascii_digit()) && name.iter().all(|&byte| is_name_byte(byte));
    str::from_utf8(name).ok().filter(|name| is_plain && *name != ".")
}

/// In quotes, and with nothing that a terminal would act on.
pub fn quoted(name: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in name {
        match byte {
            b' '..=b'~' if !matches!(byte, b'"' | b'\\') => text.push(byte.into()),
            _ => _ = write!(text, "\\x{byte:02x}"),
        }
    }
    text + "\""
}

pub fn plain_or_quoted(name: &[u8]) -> String {
    plain(name).map_or_else(|| quoted(name), String::from)
}
