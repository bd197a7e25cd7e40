//! Puts changed members into a static library, and mends the offsets in its index of symbols.

use std::ops::Range;

use object::read::archive::{ArchiveFile, ArchiveKind};

use super::rope::{Rope, Splice, offset_in};
use crate::{Binary, Fault, Object, Result, bytes};

const HEADER_SIZE: u64 = 60;
const SIZE_FIELD: Range<usize> = 48..58;
const FIRST_HEADER: u64 = object::archive::MAGIC.len() as u64;

pub(super) fn rewrite<'a>(
    archive: &'a Binary,
    mut rewrite_member: impl FnMut(&Object<'a>) -> Result<Option<Rope<'a>>>,
) -> Result<Rope<'a>> {
    let data = archive.bytes();
    let kind = ArchiveFile::parse(data).map_or(ArchiveKind::Unknown, |archive| archive.kind());
    let mut splices = Vec::new();
    // Where each changed member ended, and how far what follows it moves, modulo 2^64.
    let mut shifts = vec![(0, 0_u64)];
    for member in archive.objects() {
        let Some(contents) = rewrite_member(&member)? else { continue };
        let old = member.bytes();
        let start = offset_in(data, old) - HEADER_SIZE;
        let mut header = bytes::slice(data, start, HEADER_SIZE, "a member's header")?.to_vec();
        if !matches!(kind, ArchiveKind::Gnu | ArchiveKind::Gnu64 | ArchiveKind::Unknown) || !header.ends_with(b"`\n") {
            return Err(Fault::unsupported(
                "only archives of the GNU format can change their size; make one with GNU ar, or llvm-ar --format=gnu",
            ));
        }
        header[SIZE_FIELD].copy_from_slice(format!("{:<10}", contents.len()).as_bytes());
        let mut new = Rope::from(header);
        new.append(contents);
        new.append(&b"\n"[..(new.len() % 2) as usize]);
        let end = start + HEADER_SIZE + (old.len() as u64).next_multiple_of(2);
        shifts.push((end, shifts[shifts.len() - 1].1.wrapping_add(new.len()).wrapping_sub(end - start)));
        // The last member may lack its padding.
        splices.push((start..end.min(data.len() as u64), new));
    }
    let width = match bytes::slice(data, FIRST_HEADER, 16, "the index").map(<[u8]>::trim_ascii_end) {
        Ok(b"/") => Some(4),
        Ok(b"/SYM64/") => Some(8),
        _ => None,
    };
    if let Some(width) = width.filter(|_| !splices.is_empty()) {
        splices.push(index(data, width, &shifts)?);
    }
    Rope::from(data).spliced(splices)
}

/// The index starts with a count, and the offset of a member for each symbol, all big-endian.
fn index<'a>(data: &[u8], width: u64, shifts: &[(u64, u64)]) -> Result<Splice<'a>> {
    let number = |bytes: &[u8]| bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
    let start = FIRST_HEADER + HEADER_SIZE + width;
    let count = number(bytes::slice(data, start - width, width, "the index of symbols")?);
    let mut offsets = bytes::slice(data, start, count.saturating_mul(width), "the index of symbols")?.to_vec();
    for field in offsets.chunks_exact_mut(width as usize) {
        let old = number(field);
        let (_, shift) = shifts[shifts.partition_point(|&(end, _)| end <= old) - 1];
        let new = old.wrapping_add(shift);
        if width == 4 && new > u32::MAX.into() {
            return Err(Fault::over_limit("the archive would outgrow the 4 GB that its index of symbols reaches"));
        }
        field.copy_from_slice(&new.to_be_bytes()[8 - width as usize..]);
    }
    Ok((start..start + offsets.len() as u64, offsets.into()))
}
