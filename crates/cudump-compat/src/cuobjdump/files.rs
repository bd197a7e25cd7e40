//! Saves what is extracted. Each thing gets a file of its own in the working directory, and nowhere else.

use std::collections::HashSet;

use cudump_core::outcome::{Outcome, Stop};
use cudump_core::{devices, files_read, replacement};

use super::names::{MAX_NAME_LENGTH, Name};

/// Hands out file names that differ even where the file system ignores case. The sets hold them in lower case.
pub struct Files {
    /// The names that entries have by themselves, which no renamed entry may take from them.
    natural: HashSet<String>,
    taken: HashSet<String>,
}

impl Files {
    pub fn new(names: impl IntoIterator<Item = Name>) -> Self {
        let natural = names.into_iter().map(|name| file_name(&name, 0).to_lowercase()).collect();
        Self { natural, taken: HashSet::new() }
    }

    /// Returns the name that the file got.
    pub fn save(&mut self, name: &Name, contents: &[u8]) -> Outcome<String> {
        let file_name = self.take(name);
        replacement::save(file_name.as_ref(), contents, None)
            .map_err(|error| Stop::fatal(format_args!("cannot write '{file_name}': {error}")))?;
        Ok(file_name)
    }

    fn take(&mut self, name: &Name) -> String {
        let candidates = (0..).map(|attempt| (attempt, file_name(name, attempt)));
        let mut free = candidates.filter(|(attempt, candidate)| {
            let key = candidate.to_lowercase();
            (*attempt == 0 || !self.natural.contains(&key))
                && self.taken.insert(key)
                && !files_read::contains(candidate.as_ref())
        });
        free.next().expect("the attempts never end").1
    }
}

/// The first attempt is the listed name where the file system allows it. Later ones add the entry's number.
fn file_name(name: &Name, attempt: usize) -> String {
    let Name { number, ending, .. } = name;
    let ending = match attempt {
        0 if !name.shows_number => ending.clone(),
        0 | 1 => format!(".{number}{ending}"),
        _ => format!(".{number}-{attempt}{ending}"),
    };
    let is_forbidden =
        |c: char| c.is_control() || std::path::is_separator(c) || (cfg!(windows) && "<>:\"|?*".contains(c));
    let mut stem = String::from_utf8_lossy(&name.stem).replace(is_forbidden, "_");
    if cfg!(windows) && devices::is_reserved_name(&stem) {
        stem.insert(0, '_');
    }
    while stem.len() + ending.len() > MAX_NAME_LENGTH {
        stem.pop();
    }
    stem + &ending
}
