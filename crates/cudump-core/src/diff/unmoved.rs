//! Tells a name that stays in its files from one that moves between them.

use std::hash::Hash;

use foldhash::{HashMap, HashSet};

/// The names that both builds have once in each of the same files. These belong to their file, even if two files have
/// swapped contents.
pub fn in_the_same_files<'a, Name: Eq + Hash>(sides: [impl Iterator<Item = (Name, &'a str)>; 2]) -> HashSet<Name> {
    let mut files = HashMap::<_, HashMap<&str, [usize; 2]>>::default();
    for (side, names) in sides.into_iter().enumerate() {
        names.for_each(|(name, file)| files.entry(name).or_default().entry(file).or_default()[side] += 1);
    }
    files.retain(|_, files| files.len() > 1 && files.values().all(|&counts| counts == [1, 1]));
    files.into_keys().collect()
}
