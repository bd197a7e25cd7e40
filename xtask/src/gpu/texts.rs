//! Edits to the text of `sass --editable`.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// An instruction's line: its waits, its read barrier, its write barrier, its yield and stall, and the rest.
static LINE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^ *\[B(.{6}):R(.):W(.):(.:S\d\d)\] (.*)$").unwrap());
const NOP: &str = "\n    [B------:R-:W-:-:S01] NOP ;";

/// Puts so many after every third instruction, so that all distances change.
pub fn with_nops(text: &str, count: usize) -> String {
    let mut number = 0;
    let longer = LINE.replace_all(text, |line: &Captures<'_>| {
        number += 1;
        // A reuse flag is meant for the very next instruction, and a call returns to it.
        let count = if number % 3 == 0 && !line[5].contains(".reuse") && !line[5].contains("CALL") { count } else { 0 };
        format!("{}{}", &line[0], NOP.repeat(count))
    });
    longer.into_owned()
}

pub fn without_control_codes(text: &str) -> String {
    LINE.replace_all(text, |line: &Captures<'_>| format!("    {}", line[5].replace(".reuse", ""))).into_owned()
}

/// Nothing waits for the first global load.
pub fn without_wait(text: &str) -> String {
    let mut barrier = None;
    let edited = LINE.replace_all(text, |line: &Captures<'_>| {
        let waits = barrier.as_ref().map_or(line[1].into(), |barrier: &String| line[1].replace(barrier, "-"));
        barrier = barrier.take().or_else(|| line[5].starts_with("LDG").then(|| line[3].to_owned()));
        format!("    [B{waits}:R{}:W{}:{}] {}", &line[2], &line[3], &line[4], &line[5])
    });
    edited.into_owned()
}

/// The integer arithmetic that follows the `constant` stalls for one cycle, but for that of addresses.
pub fn with_short_stalls(text: &str, constant: &str) -> String {
    let mut has_started = false;
    let edited = LINE.replace_all(text, |line: &Captures<'_>| {
        has_started |= line[5].contains(constant);
        let is_arithmetic = ["IMAD ", "SHF.", "LEA.HI ", "LOP3."].iter().any(|start| line[5].starts_with(start));
        let stall = if has_started && is_arithmetic { "-:S01" } else { &line[4] };
        format!("    [B{}:R{}:W{}:{stall}] {}", &line[1], &line[2], &line[3], &line[5])
    });
    edited.into_owned()
}

/// `scratch.sass` as the architecture spells it.
pub fn from_scratch(sm: u32) -> String {
    let mut text =
        include_str!("scratch.sass").replace("LOAD_DESCRIPTOR", if sm >= 100 { "LDCU.64" } else { "ULDC.64" });
    if sm < 80 {
        text = text.lines().filter(|line| !line.contains("descriptor")).map(|line| format!("{line}\n")).collect();
        text = text
            .replace("G.E ", "G.E.SYS ")
            .replace("desc[memory][address.64]", "[address]")
            .replace(".DEFER_BLOCKING", "");
    }
    format!(".cudump 1\n.target sm_{sm}\n{text}")
}
