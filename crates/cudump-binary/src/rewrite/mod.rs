//! Writes a file again without some of its fatbin entries, with smaller ones, or with other cubins.

mod archive;
mod changes;
mod cubins;
mod elf;
mod in_place;
mod pack;
mod rope;
mod signatures;
mod verify;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Write};
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use changes::{Changes, fatbins};
pub use cubins::CubinEdits;
use object::FileKind;
use rope::Rope;

use crate::backing::{Backing, no_room};
use crate::fatbin::Effort;
use crate::{Binary, Contents, Cubin, Entry, Fault, Location, Object, Result, Target, fatbin};

/// The kinds of file that [`Edits`] can be applied to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rewritable {
    /// A bare fatbin, or several.
    Fatbin,
    /// An ELF object.
    Object,
    /// A static library.
    Archive,
    /// An ELF shared library or executable.
    Linked,
}

/// What is to become of the entries of one [`Binary`]. Those that it does not name stay as they are.
#[derive(Debug, Default)]
pub struct Edits<'a> {
    removed: HashSet<usize>,
    /// Where in the spool the new bytes of an entry are.
    replaced: HashMap<usize, Range<usize>>,
    /// The PTX of those that are replaced by another entry, and not by a smaller form of themselves.
    texts: HashMap<usize, String>,
    /// A temporary file and its length, because all new entries together may not fit in memory.
    spool: Option<(File, usize)>,
    binary: PhantomData<&'a Binary>,
}

/// A smaller form of an entry, for [`Edits::replace`].
#[derive(Debug)]
pub struct Recompressed<'a> {
    id: usize,
    bytes: Vec<u8>,
    binary: PhantomData<&'a Binary>,
}

/// A file that is ready to be written. It borrows most of its bytes from the original.
#[derive(Debug)]
pub struct Rewritten<'a> {
    original: &'a Binary,
    changes: Changes,
    rope: Rope<'a>,
    notes: Vec<String>,
}

impl Rewritable {
    /// The error says why a file of another kind cannot be shrunk.
    pub fn of(data: &[u8]) -> Result<Self> {
        let refusal = |what| Fault::unsupported(format_args!("this is {what}, which cannot be shrunk"));
        let foreign_host = |what| {
            Fault::unsupported(format_args!(
                "this is {what}, and only ELF files can be shrunk; build it again with fewer -gencode options"
            ))
        };
        if data.starts_with(&fatbin::MAGIC) {
            return Ok(Self::Fatbin);
        }
        if Cubin::has_magic(data) || Cubin::starts_as_text(data) {
            return Err(refusal("a cubin, the code for one architecture"));
        }
        if data.starts_with(&object::elf::ELFMAG) {
            return elf::is_linked(data).map(|is_linked| if is_linked { Self::Linked } else { Self::Object });
        }
        if data.starts_with(&object::archive::THIN_MAGIC) {
            return Err(Fault::unsupported(
                "this is a thin archive, which holds no code itself; prune the files that it names",
            ));
        }
        match FileKind::parse(data) {
            _ if data.starts_with(&object::archive::MAGIC) => Ok(Self::Archive),
            _ if data.starts_with(b"MZ") => Err(foreign_host("a Windows (PE) file")),
            Ok(FileKind::Coff | FileKind::CoffBig) => Err(foreign_host("a Windows (COFF) object")),
            Ok(FileKind::MachO32 | FileKind::MachO64 | FileKind::MachOFat32 | FileKind::MachOFat64) => {
                Err(foreign_host("a macOS (Mach-O) file"))
            }
            _ => Err(Fault::unsupported("this is not an executable, library, object or fatbin")),
        }
    }
}

impl<'a> Recompressed<'a> {
    /// Compresses a cubin or PTX with zstd. `None` for other entries, and where it would not get smaller.
    pub fn of(entry: &Entry<'a>) -> Result<Option<Self>> {
        Ok(entry.encode_as_zstd()?.map(|bytes| Self { id: entry.id(), bytes, binary: PhantomData }))
    }

    /// Its bytes in the file, with the header.
    pub fn size(&self) -> u64 {
        self.bytes.len() as u64
    }
}

impl<'a> Edits<'a> {
    /// Leaves out an entry, which may be a member of a group. A fatbin that loses all its entries keeps its header.
    pub fn remove(&mut self, entry: &Entry<'a>) {
        self.removed.insert(entry.id());
    }

    /// Stores an entry in its smaller form.
    pub fn replace(&mut self, entry: &Recompressed<'a>) -> Result<()> {
        self.store(entry.id, &entry.bytes)
    }

    /// Puts a PTX text in the place of an entry. A fatbin cannot grow, so the entry must be larger.
    pub fn replace_with_ptx(
        &mut self,
        entry: &Entry<'a>,
        target: Target,
        version: (u16, u16),
        text: &str,
    ) -> Result<()> {
        let bytes = entry.encode_other_ptx(target, version, text)?;
        self.removed.remove(&entry.id());
        self.texts.insert(entry.id(), text.into());
        self.store(entry.id(), &bytes)
    }

    fn store(&mut self, id: usize, bytes: &[u8]) -> Result<()> {
        let (file, length) = match &mut self.spool {
            Some(spool) => spool,
            none => none.insert((tempfile::tempfile().map_err(no_room)?, 0)),
        };
        file.write_all(bytes).map_err(no_room)?;
        self.replaced.insert(id, *length..*length + bytes.len());
        *length += bytes.len();
        Ok(())
    }

    /// Lays out the new file. Any damage to a fatbin is an error, because what cannot be read cannot be moved.
    pub fn apply(mut self, original: &'a Binary) -> Result<Rewritten<'a>> {
        let kind = Rewritable::of(original.bytes())?;
        for object in original.objects() {
            for fatbin in fatbins(&object)? {
                fatbin.entries().try_for_each(|entry| self.settle_group(&entry?))?;
            }
        }
        let spool = self.spool.map(|(file, _)| Backing::map(&file).map(Arc::new)).transpose()?;
        let stored = |(id, range)| Some((id, Rope::shared(spool.clone()?, range)));
        let changes = Changes {
            removed: self.removed,
            texts: self.texts,
            replaced: self.replaced.into_iter().filter_map(stored).collect(),
            ..Changes::default()
        };
        let mut notes = Vec::new();
        let rope = changes.lay_out(original, kind, &mut notes)?;
        Ok(Rewritten { original, changes, rope, notes })
    }

    /// Makes the removal of members a change to their group.
    fn settle_group(&mut self, group: &Entry<'a>) -> Result<()> {
        let members = group.members()?;
        let keeps = |member: &Entry<'a>| !self.removed.contains(&member.id());
        match members.iter().filter(|member| keeps(member)).count() {
            kept if kept == members.len() => Ok(()),
            0 => {
                self.remove(group);
                Ok(())
            }
            _ => {
                let encode = |effort| group.encode_group(keeps, |_| None, effort);
                let bytes = match encode(Effort::Usual)? {
                    bytes if bytes.len() <= group.parts().iter().map(|part| part.len()).sum() => bytes,
                    _ => encode(Effort::Highest)?,
                };
                self.store(group.id(), &bytes)
            }
        }
    }
}

impl Changes {
    /// Packs the fatbins anew, and moves what is in their way.
    fn lay_out<'a>(&self, original: &'a Binary, kind: Rewritable, notes: &mut Vec<String>) -> Result<Rope<'a>> {
        let mut rewrite = |object: &Object<'a>| self.rewrite(object, notes);
        match kind {
            Rewritable::Archive => archive::rewrite(original, rewrite),
            _ => Ok(rewrite(&original.objects()[0])?.unwrap_or_else(|| original.bytes().into())),
        }
    }

    /// `None` if the object stays as it is.
    fn rewrite<'a>(&self, object: &Object<'a>, notes: &mut Vec<String>) -> Result<Option<Rope<'a>>> {
        let data = object.bytes();
        if let Some(cubin) = self.bare_cubin(data).filter(|_| matches!(object.contents(), Ok(Contents::Cubin(_)))) {
            return Ok(Some(cubin.to_vec().into()));
        }
        let in_data = in_place::among_data(data, object, self)?;
        if !fatbins(object)?.iter().any(|fatbin| self.touch(fatbin)) {
            return (!in_data.is_empty()).then(|| Rope::from(data).spliced(in_data)).transpose();
        }
        let rope = Rewritable::of(data).and_then(|kind| match kind {
            Rewritable::Fatbin => Ok(pack::Packed::new(data, Location::default(), 8, |_| false, self)?.rope),
            _ => elf::rewrite(data, self, in_data, notes),
        });
        rope.map(Some).map_err(|error| error.within(object.location()))
    }
}

impl Rewritten<'_> {
    /// The size of the new file.
    pub fn size(&self) -> u64 {
        self.rope.len()
    }

    /// Why freed bytes stay in the file as zeros, if they do.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Writes the new file, in pieces of any size.
    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        self.rope.write_to(out)
    }

    /// Reads what was written as any other file, and compares it with the original: the entries, the wrappers that
    /// point to their fatbins, and the host's code and segments.
    pub fn verify(&self, written: &Binary) -> Result<()> {
        if !self.rope.equals(written.bytes()) {
            return Err(Fault::refused("it does not hold the bytes that were written"));
        }
        verify::compare(self.original, written, &self.changes)
    }
}
