//! Writes a wheel or zip again with some members changed. The others are copied without being unpacked.

use std::fs;
use std::io::{self, BufReader, BufWriter, Cursor, Read};

use zip::{ZipArchive, ZipWriter};

use super::changes::{Change, Changes, Fingerprint};
use super::member_list::MemberList;
use super::member_paths::resolved;
use super::size_change::SizeChange;
use crate::progress::Progress;
use crate::replacement::BUFFER_SIZE;

/// The record that ends a zip, without the comment.
const END_RECORD_SIZE: usize = 22;
const MAX_LINK_LENGTH: u64 = 4096;

pub type Zip<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// Refuses a zip that a copy of its members would not replace.
pub fn check(zip: &mut Zip<'_>, bytes: &[u8]) -> Result<(), &'static str> {
    if zip.has_duplicate_names() || zip.has_overlapping_entries().unwrap_or(false) {
        return Err("some members of this zip share a name or their bytes, and a copy would not be the same");
    }
    match bytes.len().checked_sub(END_RECORD_SIZE + zip.comment().len()) {
        Some(end_record) if bytes[end_record..].starts_with(b"PK\x05\x06") => Ok(()),
        _ => Err("data is appended to this zip, and a change could break it; make it before that is added"),
    }
}

pub fn listing(zip: &mut Zip<'_>) -> io::Result<MemberList> {
    let mut listing = MemberList::default();
    for index in 0..zip.len() {
        let (name, is_link) = zip.by_index_raw(index).map(|member| (name_of(&member), member.is_symlink()))?;
        if is_link {
            let mut target = Vec::new();
            zip.by_index(index)?.take(MAX_LINK_LENGTH).read_to_end(&mut target)?;
            listing.add_symbolic_link(&name, &String::from_utf8_lossy(&target));
        } else if MemberList::wants(&name) {
            listing.add_manifest(&name, zip.by_index(index)?)?;
        }
    }
    Ok(listing)
}

pub fn write(old: &mut Zip<'_>, changes: &Changes, output: &fs::File, progress: &Progress) -> io::Result<()> {
    let mut new = ZipWriter::new(BufWriter::with_capacity(BUFFER_SIZE, output));
    for index in 0..old.len() {
        let member = old.by_index_raw(index)?;
        match changes.get(&name_of(&member)) {
            None => new.raw_copy_file(member)?,
            Some(Change::Removed) => {}
            Some(Change::Replaced(staged)) => {
                // It may have grown.
                let is_large = staged.fingerprint.size.max(member.size()) > u64::from(u32::MAX / 2);
                let options = if is_large { member.options().large_file(true) } else { member.options() };
                new.start_file(member.name()?, options)?;
                progress.expect(staged.fingerprint.size);
                let contents = progress.counting(fs::File::open(&staged.path)?);
                io::copy(&mut BufReader::with_capacity(BUFFER_SIZE, contents), &mut new)?;
            }
        }
    }
    new.set_raw_comment(old.comment().into())?;
    new.finish()?.into_inner()?;
    Ok(())
}

/// Holds the new zip against the old one, and returns the sizes of their members.
pub fn verify(old: &mut Zip<'_>, old_bytes: &[u8], new_bytes: &[u8], changes: &Changes) -> io::Result<SizeChange> {
    let mut new = ZipArchive::new(Cursor::new(new_bytes))?;
    let (mut sizes, mut new_indices, mut changed) = (SizeChange::default(), 0..new.len(), 0);
    for index in 0..old.len() {
        let before = old.by_index_raw(index)?;
        let name = name_of(&before);
        let change = changes.get(&name);
        sizes.before = sizes.before.saturating_add(before.size());
        changed += usize::from(change.is_some());
        if let Some(Change::Removed) = change {
            continue;
        }
        let wrong = || io::Error::other(format!("{name} has changed"));
        let new_index = new_indices.next().ok_or_else(wrong)?;
        let after = new.by_index_raw(new_index)?;
        sizes.after = sizes.after.saturating_add(after.size());
        let is_copy = (before.crc32(), before.size()) == (after.crc32(), after.size())
            && stored(&before, old_bytes) == stored(&after, new_bytes);
        let has_name_and_mode =
            name_of(&after) == name && before.unix_mode().is_none_or(|mode| after.unix_mode() == Some(mode));
        drop(after);
        let is_whole = match change {
            Some(Change::Replaced(staged)) => Fingerprint::of(new.by_index(new_index)?)? == staged.fingerprint,
            _ => is_copy,
        };
        if !is_whole || !has_name_and_mode {
            return Err(wrong());
        }
    }
    match changed == changes.iter().count() {
        true => Ok(sizes),
        false => Err(io::Error::other("some of its members cannot be told apart by name")),
    }
}

type Member<'z, 'a> = zip::read::ZipFile<'z, Cursor<&'a [u8]>>;

fn name_of(member: &Member<'_, '_>) -> String {
    resolved("", &member.name().unwrap_or_else(|_| String::from_utf8_lossy(member.name_raw())))
}

fn stored<'b>(member: &Member<'_, '_>, zip: &'b [u8]) -> Option<&'b [u8]> {
    zip.get(member.data_start()? as usize..)?.get(..member.compressed_size() as usize)
}
