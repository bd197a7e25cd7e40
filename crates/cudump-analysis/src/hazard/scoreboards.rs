//! Follows what is outstanding along all paths to a fixed point, and finds the instructions that do not wait for it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::in_flight::{InFlight, Observer};
use super::outstanding::Outstanding;
use super::program::Program;

#[derive(Default)]
struct Entry {
    /// Sorted by key.
    outstanding: Vec<Outstanding>,
    /// Whether the block has been run with all of them.
    is_current: bool,
}

pub fn follow(program: &Program<'_>, observer: &mut impl Observer) {
    // What is outstanding at the start of each block, by the position where it starts.
    let mut entries: Vec<Option<Box<Entry>>> = Vec::from_iter(program.steps.iter().map(|_| None));
    let jumps = program.paths.all().iter();
    let starts = jumps.flat_map(|edges| edges.targets.iter().copied().chain([edges.position + 1])).chain([0]);
    for start in starts.filter(|&start| start < program.steps.len()) {
        entries[start].get_or_insert_default();
    }
    // Every block is run once, so code that only an unknown jump reaches is checked too.
    let mut this_round = BinaryHeap::from_iter((0..entries.len()).filter(|&at| entries[at].is_some()).map(Reverse));
    let (mut next_round, mut state) = (Vec::new(), InFlight::default());
    while let Some(Reverse(start)) = this_round.pop() {
        if let Some(entry) = &mut entries[start] {
            entry.is_current = true;
            state.outstanding.clone_from(&entry.outstanding);
        }
        state.rehash();
        let end = (start + 1..entries.len()).find(|&position| entries[position].is_some()).unwrap_or(entries.len());
        for position in start..end {
            if !program.spend(1 + state.outstanding.len()) {
                return;
            }
            state.issue(program, position, observer);
        }
        state.outstanding.retain(|outstanding| observer.follows(outstanding));
        let mut pass_on = |target: usize, outstanding: &Outstanding| {
            if let Some(Some(entry)) = entries.get_mut(target)
                && join(&mut entry.outstanding, outstanding, program)
                && std::mem::take(&mut entry.is_current)
            {
                if target > start { this_round.push(Reverse(target)) } else { next_round.push(Reverse(target)) }
            }
        };
        let edges = program.edges(end - 1);
        let work = edges.map_or(0, |edges| edges.targets.len());
        for outstanding in state.outstanding.iter().take_while(|_| program.spend(work)) {
            if edges.is_none_or(|edges| edges.is_conditional) {
                pass_on(end, outstanding);
            }
            if let Some(edges) = edges {
                let taken = edges.taken(outstanding.calls);
                taken.for_each(|(target, calls)| pass_on(target, &Outstanding { calls, ..*outstanding }));
            }
        }
        if this_round.is_empty() {
            this_round.extend(next_round.drain(..));
        }
    }
}

/// Adds to a sorted list, and tells whether that was news.
fn join(list: &mut Vec<Outstanding>, new: &Outstanding, program: &Program<'_>) -> bool {
    let key = new.key();
    let is_last = list.last().is_none_or(|last| last.key() < key);
    let start = if is_last { list.len() } else { list.partition_point(|old| old.key() < key) };
    let count = list[start..].iter().take_while(|old| old.key() == key).count();
    let alike = &mut list[start..start + count];
    if !program.spend(8 + count) || alike.iter().any(|old| old.is_no_safer_than(new)) {
        return false;
    }
    match alike.iter_mut().find(|old| new.is_no_safer_than(old)) {
        Some(old) => *old = *new,
        None => {
            program.spend(list.len() - start);
            list.insert(start, *new);
        }
    }
    true
}
