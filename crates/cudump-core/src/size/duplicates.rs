//! Kernels that are there several times, under one name or under several.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use super::answer::{Amount, Duplicate, DuplicateKind, DuplicatePlace};
use super::ledger::{Label, Ledger};
use crate::{names, ordered};

/// One function in one image.
#[derive(Clone, Copy)]
pub struct Copy {
    pub name: Label,
    pub arch: Label,
    pub file: Label,
    pub module: usize,
    pub is_registered: bool,
    pub is_kernel: bool,
    pub hash: Option<u64>,
    pub amount: Amount,
}

#[derive(Default)]
struct Sum {
    names: IndexSet<Label>,
    copies: usize,
    targets: IndexSet<Label>,
    places: BTreeSet<(Label, usize)>,
    wasted: Amount,
}

type Map<K, V> = IndexMap<K, V, RandomState>;

pub fn find(copies: Vec<Copy>, ledger: &Ledger) -> Vec<Duplicate> {
    // What is private to a source file has a hash of that file in its name.
    let mut spellings = IndexSet::<_, RandomState>::default();
    let mut identities = Map::default();
    let mut identity = |name: Label| {
        *identities.entry(name).or_insert_with(|| {
            let mangled = ledger.name(name);
            let is_private = mangled.contains("_GLOBAL__N_")
                || mangled.contains("_INTERNAL_")
                || mangled.starts_with("__nv_static_");
            spellings.insert_full(if is_private { names::demangle(&mangled).into_owned().into() } else { mangled }).0
        })
    };

    // Generated code, which a program loads by itself, may give every kernel the same name.
    let mut by_name = Map::<_, Vec<Copy>>::default();
    for copy in copies {
        by_name
            .entry((identity(copy.name), copy.arch, copy.file, (!copy.is_registered).then_some(copy.module)))
            .or_default()
            .push(copy);
    }
    let (mut sums, mut by_code) = (Map::<_, Sum>::default(), Map::<_, Vec<Copy>>::default());
    for ((name, _, file, _), copies) in by_name {
        let kept = match copies[..] {
            [only] => only,
            _ => sums.entry((DuplicateKind::Repeated, vec![name], Some(file))).or_default().add(&copies),
        };
        kept.hash.into_iter().for_each(|hash| by_code.entry((hash, kept.arch)).or_default().push(kept));
    }
    for copies in by_code.into_values().filter(|copies| copies.len() > 1) {
        let names: BTreeSet<_> = copies.iter().map(|copy| identity(copy.name)).collect();
        sums.entry((DuplicateKind::Identical, names.into_iter().collect(), None)).or_default().add(&copies);
    }

    let sums: Vec<_> = sums.into_iter().collect();
    let work = |(_, sum): &(_, Sum)| sum.names.len() as u64 * 50_000;
    let mut duplicates = ordered::collect(&sums, work, |((kind, ..), sum)| {
        let text = |label: &Label| ledger.name(*label).into_owned();
        let mangled: Vec<_> = sum.names.iter().map(text).collect();
        let names: IndexSet<_> = mangled.iter().map(|name| names::demangle(name).into_owned()).collect();
        Duplicate {
            kind: *kind,
            names: names.into_iter().collect(),
            mangled,
            copies: sum.copies,
            targets: sum.targets.iter().map(text).collect(),
            places: sum
                .places
                .iter()
                .map(|(file, module)| DuplicatePlace { file: text(file), module: *module })
                .collect(),
            wasted: sum.wasted,
        }
    });
    duplicates.sort_by_key(|duplicate| Reverse((duplicate.wasted.stored, duplicate.wasted.unpacked)));
    duplicates
}

impl Sum {
    /// `copies` are those for one target. Returns the one that is no waste.
    fn add(&mut self, copies: &[Copy]) -> Copy {
        let largest = (0..copies.len()).max_by_key(|&index| copies[index].amount.unpacked).unwrap_or(0);
        self.copies = self.copies.max(copies.len());
        for (index, copy) in copies.iter().enumerate() {
            self.names.insert(copy.name);
            self.targets.insert(copy.arch);
            self.places.insert((copy.file, copy.module));
            if index != largest {
                self.wasted += copy.amount;
            }
        }
        copies[largest]
    }
}
