//! Splits the text of an instruction into tokens.

use std::collections::HashSet;
use std::sync::LazyLock;

use cudump_spec::RegisterClass;
use regex::Regex;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let float = r"[-+](?:INF|[QS]NAN) |-0\.0 |-?[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?\b";
    Regex::new(&format!(r"(?-u)-?0x[0-9a-f]+\b|{float}|\.?\w+|\{{[0-9,]*\}}|[ -~]")).expect("a valid pattern")
});

#[derive(Debug, Clone, PartialEq)]
pub enum Value<'a> {
    Register(&'a RegisterClass, i128),
    Integer(i128),
    Float,
}

#[derive(Debug)]
pub struct Line {
    pub guard: String,
    pub mnemonic: String,
    /// The modifiers, then each operand.
    pub columns: Vec<Vec<String>>,
    pub next: u64,
}

impl Line {
    /// `text` has no semicolon, and `next` is the address after the instruction.
    pub fn parse(text: &str, next: u64) -> Option<Self> {
        let (guard, text) = if text.starts_with('@') { text.split_once(' ')? } else { ("", text) };
        let (head, operands) = text.split_once(' ').unwrap_or((text, ""));
        let (mnemonic, modifiers) = head.split_at(head.find(['.', '[']).unwrap_or(head.len()));
        let columns = std::iter::once(modifiers).chain(operands.split(", ").filter(|operand| !operand.is_empty()));
        let tokens = |column| TOKEN.find_iter(column).map(|token| token.as_str().to_owned()).collect();
        Some(Self { guard: guard.into(), mnemonic: mnemonic.into(), columns: columns.map(tokens).collect(), next })
    }

    pub fn tokens(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().flatten().map(String::as_str)
    }

    /// Whether the two differ in nothing but the values of their registers and numbers.
    pub fn is_like(&self, other: &Self, classes: &[RegisterClass]) -> bool {
        let alike = |(a, b): (&str, &str)| {
            a == b
                || match (value(a, classes), value(b, classes)) {
                    (Some(Value::Register(a, _)), Some(Value::Register(b, _))) => a == b,
                    (Some(Value::Integer(_)), Some(Value::Integer(_))) | (Some(Value::Float), Some(Value::Float)) => {
                        true
                    }
                    _ => false,
                }
        };
        self.mnemonic == other.mnemonic
            && self.columns.iter().map(Vec::len).eq(other.columns.iter().map(Vec::len))
            && self.tokens().zip(other.tokens()).all(alike)
    }

    /// How much of its form the line shows: values that can be told apart count most, then operands and tokens.
    pub fn richness(&self, classes: &[RegisterClass]) -> (usize, usize, usize) {
        let telling = self.tokens().filter(|token| value(token, classes).is_some() && !is_special(token, classes));
        (telling.collect::<HashSet<_>>().len(), self.columns.len(), self.tokens().count())
    }
}

pub fn value<'a>(token: &str, classes: &'a [RegisterClass]) -> Option<Value<'a>> {
    let magnitude = token.strip_prefix(['-', '+']).unwrap_or(token);
    if let Some(hex) = magnitude.strip_prefix("0x") {
        return i128::from_str_radix(hex, 16).ok().map(|n| Value::Integer(if token.starts_with('-') { -n } else { n }));
    }
    if magnitude.starts_with(|first: char| first.is_ascii_digit()) && magnitude.trim().parse::<f64>().is_ok()
        || matches!(magnitude, "INF " | "QNAN " | "SNAN ")
    {
        return Some(Value::Float);
    }
    classes.iter().filter(|class| class.width > 0).find_map(|class| match class.constant.as_deref() == Some(token) {
        true => Some(Value::Register(class, (1 << class.width) - 1)),
        false => token.strip_prefix(&class.name)?.parse().ok().map(|index| Value::Register(class, index)),
    })
}

/// Whether the token is a value that says little about the bits behind it.
pub fn is_special(token: &str, classes: &[RegisterClass]) -> bool {
    matches!(token, "0x0" | "0") || token.ends_with(' ') || classes.iter().any(|c| c.constant.as_deref() == Some(token))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_stay_whole_and_suffixes_stand_apart() {
        let text = "@!P0 TEX.1D -|R2|.H0_H0, [R4.64+-0x10], -1.5e-07, +INF , 2D, {5,4}";
        let line = Line::parse(text, 16).unwrap();
        assert_eq!((line.guard.as_str(), line.mnemonic.as_str()), ("@!P0", "TEX"));
        let columns: Vec<String> = line.columns.iter().map(|column| column.join("/")).collect();
        assert_eq!(columns, [".1D", "-/|/R2/|/.H0_H0", "[/R4/.64/+/-0x10/]", "-1.5e-07", "+INF ", "2D", "{5,4}"]);
    }
}
