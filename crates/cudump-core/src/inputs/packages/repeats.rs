//! Members of a tar that a later one of the same name replaces, as after `tar -r` or `tar -u`.

use std::collections::{HashMap, HashSet};
use std::io::Cursor;

use cudump_binary::Fault;
use flate2::CrcReader;

use super::image_manifest::normalized;
use super::tar::{Entry, Kind};
use super::unpacker::{Unpacker, member_of};
use crate::inputs::file::{Dropped, Place};

#[derive(Default)]
pub(super) struct Repeats {
    /// The positions of the members that are known to be replaced.
    replaced: HashSet<u64>,
    /// The size and checksum of each member that was taken for code or a package.
    taken: HashMap<String, (u64, u32)>,
}

impl Repeats {
    /// Reads the headers of a tar that is not compressed. A file with a hard link lives on under that name.
    pub fn of(tar: &[u8]) -> Self {
        let mut archive = tar::Archive::new(Cursor::new(tar));
        archive.set_ignore_zeros(true);
        let (mut latest, mut replaced) = (HashMap::new(), HashSet::new());
        let name_of = |path: &[u8]| normalized(&String::from_utf8_lossy(path));
        for entry in archive.entries_with_seek().into_iter().flatten().map_while(Result::ok) {
            let name = name_of(&entry.path_bytes());
            let target = entry.link_name_bytes().filter(|_| entry.header().entry_type().is_hard_link());
            if let Some(target) = target.map(|target| name_of(&target)) {
                if target == name {
                    continue;
                }
                latest.remove(&target);
            }
            replaced.extend(latest.insert(name, entry.raw_file_position()));
        }
        Self { replaced, ..Self::default() }
    }

    pub fn is_replaced(&self, entry: &Entry<'_>) -> bool {
        self.replaced.contains(&entry.position)
    }
}

impl Unpacker<'_> {
    /// A stream shows that a member is replaced only when it has been taken, which leaves the answer in doubt.
    pub(super) fn streamed_member(
        &self,
        package: &Place,
        entry: Entry<'_>,
        repeats: &mut Repeats,
        depth: usize,
    ) -> Result<(), Dropped> {
        let (name, size, spooled) = (normalized(&entry.name), entry.size, self.spooled_members.get());
        let replaces = || {
            let cause = "this replaces an earlier member of a compressed tar; unpack that, and give the folder";
            self.fault(&member_of(package, &name, size), Fault::unsupported(cause))
        };
        if entry.kind != Kind::File {
            let is_itself = matches!(&entry.kind, Kind::HardLink(target) if normalized(target) == name);
            if !is_itself && repeats.taken.contains_key(&name) {
                replaces()?;
            }
            return self.tar_member(package, entry, depth);
        }
        let mut contents = CrcReader::new(entry.contents);
        self.tar_member(package, Entry { contents: &mut contents, ..entry }, depth)?;
        let fingerprint = (size, contents.crc().sum());
        if repeats.taken.get(&name).is_some_and(|&earlier| earlier != fingerprint) {
            replaces()?;
        }
        if self.spooled_members.get() > spooled {
            repeats.taken.insert(name, fingerprint);
        }
        Ok(())
    }
}
