//! What people write to pick functions.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use super::demangle::{ID_LENGTH, demangle, demangle_briefly, id_of, template_of};

const SUGGESTIONS: usize = 4;

/// Text that a name holds, mangled or demangled. `*` is any text, and `^` and `$` are the name's start and end.
/// A function's ID matches it too.
#[derive(Debug, Clone)]
pub struct Pattern(String);

impl Pattern {
    /// `^scale$` matches `void scale<float>(float*)` too.
    pub fn matches(&self, mangled: &str) -> bool {
        self.matches_text(mangled)
            || self.is_id_of(mangled)
            || self.matches_text(&demangle(mangled))
            || ((self.0.starts_with('^') || self.0.ends_with('$'))
                && (self.matches_text(&demangle_briefly(mangled))
                    || self.matches_text(template_of(mangled).trim_end_matches("<>"))))
    }

    pub(crate) fn is_id_of(&self, mangled: &str) -> bool {
        self.0.len() == ID_LENGTH && self.0 == id_of(mangled)
    }

    pub fn matches_text(&self, text: &str) -> bool {
        let (pattern, is_at_start) = self.0.strip_prefix('^').map_or((&*self.0, false), |rest| (rest, true));
        let (pattern, is_at_end) = pattern.strip_suffix('$').map_or((pattern, false), |rest| (rest, true));
        let mut pieces = pattern.split('*');
        let first = if is_at_start { pieces.next() } else { Some("") };
        let Some(rest) = first.and_then(|first| text.strip_prefix(first)) else { return false };
        let rest = match is_at_end.then(|| pieces.next_back()) {
            Some(Some(last)) => rest.strip_suffix(last),
            Some(None) => Some(rest).filter(|rest| rest.is_empty()),
            None => Some(rest),
        };
        rest.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
    }
}

impl FromStr for Pattern {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The few names that are most like `wanted`, whatever the case. Those that hold it come first.
pub fn nearest<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let key = |name: &str| name.chars().take(200).collect::<String>().to_lowercase();
    let wanted = key(wanted);
    let mut scored: Vec<_> = names
        .into_iter()
        .map(|name| (f64::from(key(name).contains(&wanted)) + strsim::jaro_winkler(&wanted, &key(name)), name))
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.dedup();
    scored.into_iter().take(SUGGESTIONS).map(|(_, name)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCALE: &str = "_ZN2ns5scaleIfJEEEvPT_i";

    #[test]
    fn patterns_match_either_spelling() {
        let matches = |pattern: &str| Pattern(pattern.into()).matches(SCALE);
        for pattern in ["5scale", "scale<float>(float*, int)", "ns*float", "^ns::scale$", "^void*)$", "scale$", ""] {
            assert!(matches(pattern), "{pattern}");
        }
        assert!(matches(&id_of(SCALE)));
        for pattern in ["Scale", "^scale", "int*scale", "^ns::scal$", "^ns::scale*scale$"] {
            assert!(!matches(pattern), "{pattern}");
        }
    }
}
