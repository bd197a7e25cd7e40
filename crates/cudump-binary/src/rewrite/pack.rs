//! Packs what is left of a section's fatbins towards its start.

use std::ops::Range;

use super::changes::Changes;
use super::rope::{Rope, offset_in};
use crate::{Fatbin, FatbinSection, Fault, Location, Result};

const SIZE_FIELD: Range<usize> = 8..16;

pub(super) struct Packed<'a> {
    pub rope: Rope<'a>,
    /// Where each fatbin was and is, in order.
    moves: Vec<(Range<u64>, Range<u64>)>,
    /// The zeros in front of fatbins that could not move.
    pub wasted: u64,
}

impl<'a> Packed<'a> {
    /// `is_pinned` tells by its offset whether a fatbin has to stay where it is. The first always stays: a pointer to
    /// it cannot be told from one to the end of whatever lies before.
    pub fn new(
        data: &'a [u8],
        location: Location<'a>,
        alignment: u64,
        is_pinned: impl Fn(u64) -> bool,
        changes: &Changes,
    ) -> Result<Self> {
        let mut packed = Self { rope: Rope::default(), moves: Vec::new(), wasted: 0 };
        for fatbin in FatbinSection::new(location, data, false).fatbins() {
            let fatbin = fatbin?;
            let old = offset_in(data, fatbin.bytes());
            let old = old..old + fatbin.bytes().len() as u64;
            // A fatbin needs no more alignment than it had.
            let free = packed.rope.len().next_multiple_of(1 << (old.start | alignment.max(1)).trailing_zeros());
            let start = if packed.moves.is_empty() || is_pinned(old.start) { old.start } else { free };
            if start < packed.rope.len() {
                let cause = "a fatbin would grow into one that no wrapper points to, and which therefore cannot move";
                return Err(Fault::refused(cause).within(location));
            }
            packed.wasted += if packed.moves.is_empty() { 0 } else { start - free };
            packed.rope.pad_to(start);
            packed.rope.append(rewritten(&fatbin, changes)?);
            packed.moves.push((old, start..packed.rope.len()));
        }
        Ok(packed)
    }

    pub fn is_start(&self, offset: u64) -> bool {
        self.moves.binary_search_by_key(&offset, |(old, _)| old.start).is_ok()
    }

    /// Where each fatbin was.
    pub fn old_starts(&self) -> impl Iterator<Item = u64> {
        self.moves.iter().map(|(old, _)| old.start)
    }

    /// What has become of an offset. One inside a fatbin has no counterpart.
    pub fn new_offset(&self, offset: u64) -> Option<u64> {
        match self.moves[..self.moves.partition_point(|(old, _)| old.start <= offset)].last() {
            None => Some(offset),
            Some((old, new)) if offset == old.start => Some(new.start),
            Some((old, new)) => (offset >= old.end).then_some(new.end),
        }
    }

    /// The same for where something ends, which may also be where the next fatbin starts.
    pub fn new_end(&self, end: u64) -> Option<u64> {
        let before = &self.moves[..self.moves.partition_point(|(old, _)| old.start < end)];
        before.last().map_or(Some(end), |(old, new)| (end >= old.end).then_some(new.end))
    }
}

pub(super) fn rewritten<'a>(fatbin: &Fatbin<'a>, changes: &Changes) -> Result<Rope<'a>> {
    if !changes.touch(fatbin) {
        return Ok(fatbin.bytes().into());
    }
    let mut entries = Rope::default();
    for entry in fatbin.entries() {
        let entry = entry?;
        match changes.replaced.get(&entry.id()) {
            _ if changes.removed.contains(&entry.id()) => {}
            Some(replacement) => entries.append(replacement.clone()),
            None => entry.parts().into_iter().for_each(|part| entries.append(part)),
        }
    }
    let mut header = fatbin.header().to_vec();
    header[SIZE_FIELD].copy_from_slice(&entries.len().to_le_bytes());
    let mut rope = Rope::from(header);
    rope.append(entries);
    Ok(rope)
}
