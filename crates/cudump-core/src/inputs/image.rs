//! One module's code for one target: a fatbin's entry, or a cubin or PTX text that stands alone.

use std::borrow::Cow;

use cudump_binary::{Abi, Compression, Cubin, Entry, EntryKind, Fault, Location, Target, Variant};

use super::ptx;
use crate::code_name::CodeName;
use crate::shares::shares;
use crate::version::Version;

#[derive(Clone)]
pub struct Image<'a> {
    pub kind: EntryKind,
    /// With its `a` or `f`, even where only the cubin has the `a` and its entry's header does not. For all but cubins it is
    /// virtual.
    pub target: Target,
    pub location: Location<'a>,
    /// Which member it is, from 0, if the entry at `location` is a group.
    pub member: Option<usize>,
    /// Whether it is from before device linking.
    pub is_relocatable: bool,
    /// The bytes of its payload in the file. The members of a group share theirs by their unpacked sizes.
    pub stored_size: u64,
    source: Payload<'a>,
}

#[derive(Clone)]
enum Payload<'a> {
    Entry(Box<Entry<'a>>),
    Bare(&'a [u8]),
}

impl<'a> Image<'a> {
    pub(super) fn of_entry(entry: Entry<'a>, is_relocatable: bool) -> Self {
        // An `a` in either place binds: the driver goes by the header to choose code, and the cubin must then fit.
        let target = if entry.target().variant == Variant::Specific { entry.target() } else { entry.cubin_target() };
        let bare = Self::bare(entry.kind(), target, entry.stored_payload(), entry.location());
        Self { is_relocatable, source: Payload::Entry(Box::new(entry)), ..bare }
    }

    pub(super) fn of_group(group: &Entry<'a>, is_relocatable: bool) -> Result<Vec<Self>, Fault> {
        let members: Vec<_> = group.members()?.into_iter().map(|entry| Self::of_entry(entry, is_relocatable)).collect();
        let shares = shares(group.stored_payload().len() as u64, members.iter().map(Self::unpacked_size).collect());
        let numbered = members.into_iter().zip(shares).enumerate();
        Ok(numbered.map(|(index, (image, stored_size))| Self { member: Some(index), stored_size, ..image }).collect())
    }

    pub(super) fn of_cubin(bytes: &'a [u8], location: Location<'a>) -> Result<Self, Fault> {
        let cubin = Cubin::parse(bytes).and_then(Cubin::whole).map_err(|error| error.within(location))?;
        let kind = if cubin.is_text() { EntryKind::OLD_CUBIN } else { EntryKind::ELF };
        Ok(Self::bare(kind, cubin.full_target(), bytes, location))
    }

    pub(super) fn of_ptx(bytes: &'a [u8], location: Location<'a>) -> Option<Result<Self, Fault>> {
        let image = Self::bare(EntryKind::PTX, ptx::header(bytes)?.1, bytes, location);
        let cut = || Fault::damaged("this PTX text ends within a function; it looks truncated").within(location);
        Some(if ptx::is_cut(bytes) { Err(cut()) } else { Ok(image) })
    }

    /// A file of Tile IR names no target, so its number is 0.
    pub(super) fn of_tile_ir(bytes: &'a [u8], location: Location<'a>) -> Option<Result<Self, Fault>> {
        let target = Target { number: 0, variant: cudump_binary::Variant::Plain };
        bytes.starts_with(TILE_IR_MAGIC).then(|| Ok(Self::bare(EntryKind::TILE_IR, target, bytes, location)))
    }

    fn bare(kind: EntryKind, target: Target, bytes: &'a [u8], location: Location<'a>) -> Self {
        let stored_size = bytes.len() as u64;
        Self { kind, target, location, member: None, is_relocatable: false, stored_size, source: Payload::Bare(bytes) }
    }

    pub fn entry(&self) -> Option<&Entry<'a>> {
        match &self.source {
            Payload::Entry(entry) => Some(entry),
            Payload::Bare(_) => None,
        }
    }

    /// As nvcc's `code=` spells it: `sm_90a`, `compute_90`, `lto_90`.
    pub fn target_name(&self) -> String {
        let Target { number, variant } = self.target;
        let prefix = match self.kind {
            kind if kind.is_cubin() => "sm".into(),
            kind if kind.is_ptx() => "compute".into(),
            EntryKind::LTO_IR => "lto".into(),
            EntryKind::TILE_IR if number == 0 => return "tile".into(),
            EntryKind::TILE_IR => "tile".into(),
            EntryKind::INDEX => return "index".into(),
            EntryKind(number) => format!("kind{number}"),
        };
        format!("{prefix}_{number}{}", variant.suffix())
    }

    /// The old kinds of cubin and PTX count as today's.
    pub fn code_name(&self) -> CodeName {
        let kind = match self.kind {
            kind if kind.is_cubin() => EntryKind::ELF,
            kind if kind.is_ptx() => EntryKind::PTX,
            kind => kind,
        };
        CodeName { kind, target: self.target }
    }

    /// Tells it from the other images of its file. The members of a group share their stored bytes.
    pub fn identity(&self) -> impl Eq + std::hash::Hash + use<> {
        (self.stored().as_ptr().addr(), self.member)
    }

    pub fn ptx_version(&self) -> Option<Version> {
        match &self.source {
            _ if !self.kind.is_ptx() => None,
            Payload::Entry(entry) if entry.profile().is_none() => {
                let (major, minor) = entry.code_version();
                Some(Version(major.into(), minor.into()))
            }
            _ => Some(ptx::header(self.stored())?.0),
        }
    }

    pub fn compression(&self) -> Compression {
        self.entry().map_or(Compression::None, Entry::compression)
    }

    /// The payload in the file. The members of a group share theirs.
    pub fn stored(&self) -> &'a [u8] {
        match &self.source {
            Payload::Entry(entry) => entry.stored_payload(),
            Payload::Bare(bytes) => bytes,
        }
    }

    pub fn header_size(&self) -> u64 {
        self.entry().map_or(0, Entry::header_size)
    }

    /// As the header declares it.
    pub fn unpacked_size(&self) -> u64 {
        let found = |entry: &Entry<'_>| entry.unpack().ok().map(|payload| payload.len() as u64);
        let size = self.entry().and_then(|entry| entry.unpacked_size().or_else(|| found(entry)));
        size.unwrap_or(self.stored().len() as u64)
    }

    /// About how many bytes unpacking goes through.
    pub fn size_hint(&self) -> u64 {
        self.entry().map_or(self.stored().len() as u64, Entry::size_hint)
    }

    /// Text comes without its terminator and padding.
    pub fn unpack(&self) -> Result<Cow<'a, [u8]>, Fault> {
        match &self.source {
            Payload::Bare(bytes) => Ok(Cow::Borrowed(bytes)),
            Payload::Entry(entry) if self.kind.is_ptx() || self.kind == EntryKind::OLD_CUBIN => entry.unpack_text(),
            Payload::Entry(entry) => entry.unpack(),
        }
    }

    /// Whether it is a cubin of today's ABI without Mercury sections. It is unpacked only if its entry claims none.
    pub fn lacks_mercury(&self) -> bool {
        !self.entry().is_some_and(Entry::claims_mercury)
            && self.cubin().is_ok_and(|cubin| cubin.abi() == Abi::New && !cubin.claims_mercury())
    }

    pub fn cubin(&self) -> Result<Cubin<'a>, Fault> {
        Cubin::parse(self.unpack()?).map_err(|error| error.within(self.location))
    }
}

pub(super) const TILE_IR_MAGIC: &[u8] = b"\x7fTileIR\0";
