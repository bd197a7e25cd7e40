//! Numbers, lists and names as they appear in messages.

use std::fmt::Display;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub fn escaped(bytes: &[u8], allowed: &[char]) -> String {
    let original = String::from_utf8_lossy(bytes);
    // With no early exit, this runs on vectors.
    if bytes.iter().fold(true, |is_plain, byte| is_plain & (b' '..=b'~').contains(byte)) {
        return original.into_owned();
    }
    let mut text = String::with_capacity(bytes.len());
    for character in original.chars() {
        // The others turn the direction of the text around them.
        let is_active =
            character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if is_active && !allowed.contains(&character) {
            text.extend(character.escape_unicode());
        } else {
            text.push(character);
        }
    }
    text
}

/// `text` with its control characters made visible. All text from a file goes through this before it is shown.
pub fn safe(text: impl Display) -> String {
    escaped(text.to_string().as_bytes(), &[])
}

/// `12,345`.
pub fn grouped(number: usize) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// `1 kernel`, `2,048 kernels`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// `12.3%`.
pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// `32x8`, without the sides of 1 at the end.
pub fn sides(sides: [u32; 3]) -> String {
    let used = sides.iter().rposition(|&side| side != 1).unwrap_or(0);
    sides[..=used].iter().map(u32::to_string).collect::<Vec<_>>().join("x")
}

/// `a, b, c`.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Paths and instantiations mostly differ at their ends, so both are kept.
pub fn cut(text: &str, width: usize) -> String {
    fn take(characters: impl Iterator<Item = char>, mut room: usize) -> Vec<char> {
        let fits = |c: &char| room.checked_sub(c.width().unwrap_or(0)).map(|left| room = left).is_some();
        characters.take_while(fits).collect()
    }
    if text.width() <= width {
        return text.to_owned();
    }
    let (start, end) = (take(text.chars(), width - 1 - width / 3), take(text.chars().rev(), width / 3));
    start.into_iter().chain(['…']).chain(end.into_iter().rev()).collect()
}

/// Runs of letters, digits and `inner`, and each other character alone.
pub fn words<'a>(mut text: &'a str, inner: &'a [char]) -> impl Iterator<Item = &'a str> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?.len_utf8();
        let end = text
            .find(|character: char| !character.is_ascii_alphanumeric() && !inner.contains(&character))
            .unwrap_or(text.len());
        let word;
        (word, text) = text.split_at(end.max(first));
        Some(word)
    })
}

/// The message for the first of `count` unknown words.
pub fn describe_unknown(word: u128, size: usize, address: u64, count: usize) -> String {
    let marked = if count == 1 { "it is".to_owned() } else { format!("it and {} more are", count - 1) };
    format!(
        "unknown instruction 0x{word:0digits$x} at address {address:#06x}; {marked} marked UNKNOWN",
        digits = 2 * size
    )
}
