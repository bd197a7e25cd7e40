//! Whether threads pass anything to each other through shared memory. Where an address is not known, they may.

use foldhash::HashSet;

use crate::event::{Access, Event};
use crate::place::Space;
use crate::program::AccessKind;
use crate::symbolic::{Algebra, ThreadSet};

/// Whether one side touches a word that the other writes.
pub fn may_exchange(algebra: &Algebra, events: &[Event], sides: [ThreadSet; 2]) -> bool {
    let words =
        |threads, is_load: bool| words(algebra, events, threads, |access| (access.kind == AccessKind::Load) == is_load);
    let meet = |a: &Option<HashSet<u32>>, b: &Option<HashSet<u32>>| match (a, b) {
        (Some(a), Some(b)) => !a.is_disjoint(b),
        _ => [a, b].iter().all(|words| words.as_ref().is_none_or(|words| !words.is_empty())),
    };
    let [[read, written], [other_read, other_written]] =
        sides.map(|threads| [words(threads, true), words(threads, false)]);
    meet(&written, &other_read) || meet(&written, &other_written) || meet(&read, &other_written)
}

pub fn may_be_read(algebra: &Algebra, events: &[Event], threads: ThreadSet, address: u32) -> bool {
    let reads = |access: &Access| matches!(access.kind, AccessKind::Load | AccessKind::Atomic);
    words(algebra, events, threads, reads).is_none_or(|words| words.contains(&(address / 4)))
}

/// `None` for any.
fn words(
    algebra: &Algebra,
    events: &[Event],
    threads: ThreadSet,
    is_wanted: impl Fn(&Access) -> bool,
) -> Option<HashSet<u32>> {
    let (mut words, mut seen) = (HashSet::default(), HashSet::default());
    for event in events {
        let access = match event {
            Event::Unmodelled { .. } => return None,
            Event::Access(access) if matches!(access.space, Space::Shared | Space::Generic) && is_wanted(access) => {
                access
            }
            _ => continue,
        };
        let own = *algebra.may(access.active) & threads;
        if !own.is_empty() && seen.insert((access.address, access.active, access.width)) {
            let starts = algebra.as_known(access.address).filter(|_| access.space == Space::Shared)?;
            let firsts = own.iter().map(|thread| algebra.numbers.get(starts, thread) / 4);
            words.extend(firsts.flat_map(|first| first..first + access.width.div_ceil(4)));
        }
    }
    Some(words)
}
