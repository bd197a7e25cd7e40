//! Where the instructions of a function went in an edit.
//!
//! Whatever the code's meaning depends on has a label or a mark in the text. This is for the rest, such as the line
//! tables, which would need a label on every other line. It lines up the fingerprints of both versions.

use std::collections::VecDeque;

use foldhash::HashMap;
use imara_diff::{Algorithm, Diff, InternedInput};

use crate::fingerprint::Fingerprint;
use crate::places::Places;

pub struct Movement {
    pub old: Places,
    pub new: Places,
    /// For each new instruction, the old one that it is, or that it replaces.
    pub sources: Vec<Option<usize>>,
    /// The reverse of that.
    destinations: Vec<Option<usize>>,
    /// For each old instruction and for their end, the new one that stands in its place. These never go backwards.
    boundaries: Vec<usize>,
    /// The new addresses of the symbols that are labels in the text, by their old ones.
    pub labelled: HashMap<u64, u64>,
}

impl Movement {
    pub fn new(old: Places, new: Places, before: &[Fingerprint], after: &[Fingerprint]) -> Self {
        let mut input = InternedInput::default();
        input.update_before(before.iter().copied());
        input.update_after(after.iter().copied());
        let diff = Diff::compute(Algorithm::Myers, &input);
        let (mut sources, mut destinations) = (vec![None; after.len()], vec![None; before.len()]);
        let mut boundaries = vec![after.len(); before.len() + 1];
        let kept_before = (0..before.len()).filter(|&position| !diff.is_removed(position as u32));
        for (from, to) in kept_before.zip((0..after.len()).filter(|&position| !diff.is_added(position as u32))) {
            (sources[to], destinations[from], boundaries[from]) = (Some(from), Some(to), to);
        }

        // An instruction that left one place and came to another has moved.
        let mut left: HashMap<Fingerprint, VecDeque<usize>> = HashMap::default();
        for from in (0..before.len()).filter(|&from| destinations[from].is_none()) {
            left.entry(before[from]).or_default().push_back(from);
        }
        for to in (0..after.len()).filter(|&to| diff.is_added(to as u32)) {
            sources[to] = left.get_mut(&after[to]).and_then(VecDeque::pop_front);
            sources[to].inspect(|&from| destinations[from] = Some(to));
        }

        // Of the others, those in the same place replace each other.
        for hunk in diff.hunks() {
            let [gone, come] = [hunk.before, hunk.after].map(|range| range.start as usize..range.end as usize);
            let mut unclaimed = come.clone();
            for from in gone.clone() {
                boundaries[from] = come.end.min(come.start + from - gone.start);
                if destinations[from].is_none() {
                    destinations[from] = unclaimed.find(|&to| sources[to].is_none());
                    destinations[from].inspect(|&to| sources[to] = Some(from));
                }
            }
        }
        Self { old, new, sources, destinations, boundaries, labelled: HashMap::default() }
    }

    /// The new address of the instruction that had this one.
    pub fn instruction(&self, address: u64) -> Option<u64> {
        Some(self.new.addresses[self.destinations[self.old.instruction_at(address)?]?])
    }

    /// The new address of the start or the end of a range. What was inserted there belongs to the range before,
    /// unless a subroutine's label says otherwise.
    pub fn boundary(&self, address: u64) -> u64 {
        let (old, new) = (&self.old, &self.new);
        if let Some(&labelled) = self.labelled.get(&address) {
            return labelled;
        }
        match address {
            0 => 0,
            _ if address >= old.size => address.saturating_add(new.size) - old.size,
            _ if address >= old.end() => new.size.min(new.end() + address - old.end()),
            _ => {
                let from = old.position(address);
                let to = self.boundaries[from];
                let follows_control_word = address > old.starts[from];
                new.addresses.get(to).filter(|_| follows_control_word).copied().unwrap_or(new.starts[to])
            }
        }
    }

    /// The first instruction that does not stand where it did.
    pub fn first_moved(&self) -> Option<usize> {
        let has_moved =
            |to: usize| self.sources[to].is_some_and(|from| self.old.addresses[from] != self.new.addresses[to]);
        (0..self.sources.len()).find(|&to| has_moved(to))
    }
}
