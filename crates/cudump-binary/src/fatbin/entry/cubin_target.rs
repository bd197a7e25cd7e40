//! The target of the cubin in an entry, which the entry's header may understate.
//!
//! For `code=sm_120`, nvcc builds tile kernels as `sm_120a` and still writes `sm_120` into the header. The number is always
//! right, for `fatbinary` checks it.

use std::iter;

use super::{Entry, EntryKind, Payload, field};
use crate::bytes::{self, Fields};
use crate::{Cubin, Target, Variant, cubin};

/// It has `a` code, but unlike later architectures no copy of `.nv.compat` in the header.
const FIRST_WITH_SPECIFIC_CODE: u32 = 90;
/// The code version of the cubins of CUDA 13, the first release with tile kernels.
const NEW_ABI: (u16, u16) = (1, 8);
/// One block of zstd, which is the least that can be unpacked. A cubin starts with the names of its sections.
const START_SIZE: usize = 128 << 10;
/// Only the cubins of tile kernels have this section.
const TILE_SECTION: &[u8] = b"\0.nv.host\0";
/// More than nvcc has targets after sm_90. Without a limit, a fatbin could cost the square of its entries.
const MAX_NEIGHBOURS: usize = 16;

impl<'a> Entry<'a> {
    /// [`target`](Self::target), with the `a` that the cubin itself has or lacks. Headers settle it for all but a few
    /// entries for sm_90, of which the start is unpacked.
    pub fn cubin_target(&self) -> Target {
        let header = self.target();
        let is_specific = match self.copied_attributes() {
            Some(attributes) => cubin::marks_specific_target(attributes),
            None if header.variant != Variant::Specific && self.may_hold_tile_kernels() => {
                let cubin = self.unpack().and_then(Cubin::parse);
                cubin.ok().map(|cubin| cubin.target().variant == Variant::Specific)
            }
            None => None,
        };
        match (is_specific, header.variant) {
            (Some(true), _) => Target { variant: Variant::Specific, ..header },
            (Some(false), Variant::Specific) => Target { variant: Variant::Plain, ..header },
            _ => header,
        }
    }

    /// The header's copy of `.nv.compat`, which follows the terminator of a cubin's empty options.
    pub(super) fn copied_attributes(&self) -> Option<&'a [u8]> {
        self.options.filter(|options| options.is_empty() && self.kind() == EntryKind::ELF)?;
        let record = Fields::<8>(bytes::array(self.header, self.fields.u32(field::RECORD).into(), "the record").ok()?);
        let copy = bytes::slice(self.header, u64::from(record.u32(0)) + 1, record.u32(4).into(), "the attributes");
        copy.ok().filter(|copy| !copy.is_empty())
    }

    fn may_hold_tile_kernels(&self) -> bool {
        let is_recent = self.code_version() == NEW_ABI && self.target().number >= FIRST_WITH_SPECIFIC_CODE;
        if self.kind() != EntryKind::ELF || !is_recent {
            return false;
        }
        match &self.payload {
            Payload::InGroup(group) => group.has_ordinary_member.get() != Some(&true),
            Payload::Own(_) if self.later_entries().any(|entry| entry.is_ordinary()) => false,
            Payload::Own(_) if self.size_hint() <= START_SIZE as u64 => true,
            Payload::Own(packed) => {
                packed.unpack_start(START_SIZE).is_ok_and(|start| memchr::memmem::find(&start, TILE_SECTION).is_some())
            }
        }
    }

    /// Whether the header shows that its fatbin has no tile kernels. Those have a fatbin to themselves, with no PTX, and
    /// from sm_90 on nothing but `a` code.
    pub(super) fn is_ordinary(&self) -> bool {
        self.kind().is_ptx() || self.copied_attributes().and_then(cubin::marks_specific_target) == Some(false)
    }

    fn later_entries(&self) -> impl Iterator<Item = Self> {
        let first_of = |data| Self::parse(self.location, data).ok().map(|(entry, _)| entry);
        iter::successors(first_of(self.following), move |entry| first_of(entry.following)).take(MAX_NEIGHBOURS)
    }
}
