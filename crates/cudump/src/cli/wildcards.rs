//! Expands `*` and `?` in the names of inputs, which the shells of Windows leave to the program.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use glob::MatchOptions;

/// No argument can hold this.
const MARK: &str = "\0";

/// `arguments` start with the program's name. As in a Unix shell, a pattern that matches nothing stays as it is.
pub fn expand(definition: &clap::Command, arguments: &[OsString]) -> Vec<OsString> {
    let expanded = arguments.iter().enumerate().flat_map(|(position, argument)| {
        let is_pattern = has_wildcard(argument.as_ref()) && names_an_input(definition, arguments, position);
        let found = argument.to_str().filter(|_| is_pattern).map(matching_paths).unwrap_or_default();
        if found.is_empty() { vec![argument.clone()] } else { found }
    });
    expanded.collect()
}

/// The `?` of `\\?\C:\` is none.
fn has_wildcard(path: &Path) -> bool {
    path.components().any(|step| matches!(step, Component::Normal(name) if name.to_string_lossy().contains(['*', '?'])))
}

/// A kernel's pattern has wildcards too, so the parser is asked what it makes of a mark in this place.
fn names_an_input(definition: &clap::Command, arguments: &[OsString], position: usize) -> bool {
    let mut marked = arguments.to_vec();
    marked[position] = MARK.into();
    let Ok(matches) = definition.clone().try_get_matches_from(marked) else { return false };
    let Some((_, command)) = matches.subcommand() else { return false };
    let inputs = command.ids().filter(|id| *id != "output");
    inputs
        .filter_map(|id| command.try_get_many::<PathBuf>(id.as_str()).ok()?)
        .flatten()
        .any(|path| path == Path::new(MARK))
}

fn matching_paths(pattern: &str) -> Vec<OsString> {
    // A bracket may be in a file's name, and means nothing to Windows.
    let pattern = pattern.replace('[', "[[]");
    let found = glob::glob_with(&pattern, MatchOptions { case_sensitive: false, ..MatchOptions::new() });
    // A folder that cannot be listed is passed on, for the command to report.
    let paths = found.into_iter().flatten().map(|found| found.unwrap_or_else(|error| error.path().into()));
    paths.map(PathBuf::into_os_string).collect()
}
