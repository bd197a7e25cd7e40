//! The names of a kernel's parameters, which only its source has.

use cudump_analysis::LineTable;

use crate::kernel::source_text::SourceTexts;
use crate::kernel::unit::{Function, Unit};
use crate::names;

/// A function's first instruction has the line of its name or of its brace.
const REACH: u64 = 24;

/// `None` unless the declaration is found, with as many parameters as the cubin has.
pub fn find(unit: &Unit<'_>, function: &Function, sources: &SourceTexts) -> Option<Vec<String>> {
    let row = unit.places(LineTable::Source, function.section, 0).last()?;
    let file = sources.get(&unit.source_path(row))?;
    let lines = |first: u64, last: u64| {
        let code = (first..last).filter_map(|line| file.line(line)?.split("//").next());
        code.map(|line| format!("{line} ")).collect::<String>()
    };
    let after = row.line.saturating_add(1);
    let (before, after) = (lines(after.saturating_sub(REACH), after), lines(after, after.saturating_add(REACH)));
    let template = names::template_of(&function.name.mangled);
    let opening = format!("{}(", template.trim_end_matches("<>").rsplit("::").next()?);
    let names = declared(&format!("{}{after}", &before[before.rfind(&opening)? + opening.len()..]))?;
    Some(names).filter(|names| names.len() == unit.catalog.sections[function.section].launch.parameters.len())
}

/// The text starts after the opening parenthesis.
fn declared(text: &str) -> Option<Vec<String>> {
    let (mut names, mut depth, mut start) = (Vec::new(), 0, 0);
    for (index, character) in text.char_indices() {
        match character {
            ',' | ')' if depth == 0 => {
                let declaration = text[start..index].split(['=', '[']).next()?.trim();
                let (_, name) = declaration.rsplit_once([' ', '*', '&'])?;
                name.chars().all(|letter| letter.is_alphanumeric() || letter == '_').then_some(())?;
                names.push(Some(name.to_owned()).filter(|name| !name.is_empty())?);
                start = index + 1;
                if character == ')' {
                    return Some(names);
                }
            }
            '(' | '<' | '[' => depth += 1,
            ')' | '>' | ']' => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
#[test]
fn names_are_the_last_words() {
    assert_eq!(declared("const float *__restrict__ in, pair<int, int> at, int n = 4) {").unwrap(), ["in", "at", "n"]);
    assert!(declared("float *, int n)").is_none() && declared("int n").is_none());
}
