//! The entries of a fatbin: a header, then a payload that may be compressed.

mod cubin_header;
mod cubin_target;
mod encode;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::compression::{Compression, Packed};
use crate::bytes::{self, Fields};
use crate::{Fault, Location, Result, Target, Variant};

const HEADER_SIZE: usize = 0x40;
/// CUDA 4.x has no field for the unpacked size.
const SHORT_HEADER_SIZE: usize = 0x38;
const SHORT_HEADER_VERSION: u16 = 0x0100;

mod field {
    pub const KIND: usize = 0x00;
    pub const HEADER_SIZE: usize = 0x04;
    /// In a member of a group, this takes the place of the header size.
    pub const OFFSET_IN_GROUP: usize = 0x04;
    pub const PAYLOAD_SIZE: usize = 0x08;
    pub const PACKED_SIZE: usize = 0x10;
    /// The offset of {offset, length} of the options, or of a group's table: {count, size}, then the members' headers.
    pub const RECORD: usize = 0x14;
    pub const MINOR_VERSION: usize = 0x18;
    pub const MAJOR_VERSION: usize = 0x1a;
    pub const ARCHITECTURE: usize = 0x1c;
    pub const IDENTIFIER: usize = 0x20;
    pub const IDENTIFIER_LENGTH: usize = 0x24;
    pub const FLAGS: usize = 0x28;
    pub const UNPACKED_SIZE: usize = 0x38;
}

mod flag {
    pub const ADDRESS_64: u64 = 0x1;
    pub const DEBUG: u64 = 0x2;
    pub const LINUX: u64 = 0x10;
    pub const MAC: u64 = 0x20;
    pub const WINDOWS: u64 = 0x40;
    pub const ZLIB: u64 = 0x1000;
    pub const LZ4: u64 = 0x2000;
    pub const ZSTD: u64 = 0x8000;
    pub const ANY_COMPRESSION: u64 = 0xf000;
    pub const OBFUSCATED: u64 = 0x1_0000;
    pub const SPECIFIC_TARGET: u64 = 0x10_0000;
    pub const FAMILY_TARGET: u64 = 0x20_0000;
    pub const MERCURY: u64 = 0x100_0000;
}

const HOST_FLAGS: [(u64, HostSystem); 3] =
    [(flag::LINUX, HostSystem::Linux), (flag::MAC, HostSystem::Mac), (flag::WINDOWS, HostSystem::Windows)];

/// What an entry holds. New releases add kinds, so any number can occur.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct EntryKind(pub u16);

impl EntryKind {
    /// PTX text.
    pub const PTX: Self = Self(1);
    /// An ELF cubin.
    pub const ELF: Self = Self(2);
    /// A cubin from before they were ELF files.
    pub const OLD_CUBIN: Self = Self(4);
    /// NVVM IR for link-time optimisation.
    pub const LTO_IR: Self = Self(8);
    /// Undocumented code for one architecture, which NVIDIA's tools treat as they do a cubin.
    #[doc(hidden)]
    pub const BESIDE_CUBIN: Self = Self(16);
    /// An index, which belongs to no architecture.
    pub const INDEX: Self = Self(32);
    /// PTX text that is linked before use.
    pub const RELOCATABLE_PTX: Self = Self(64);
    /// Tile IR.
    pub const TILE_IR: Self = Self(128);
    /// Entries that are compressed together: see [`Entry::members`].
    pub const GROUP: Self = Self(256);

    /// Whether the payload is PTX text.
    pub fn is_ptx(self) -> bool {
        self == Self::PTX || self == Self::RELOCATABLE_PTX
    }

    /// Whether the payload is a cubin or PTX, the two kinds whose functions can be read.
    pub fn is_readable_code(self) -> bool {
        self.is_cubin() || self.is_ptx()
    }

    /// Whether the payload is one that [`Cubin::parse`](crate::Cubin::parse) reads.
    pub fn is_cubin(self) -> bool {
        self == Self::ELF || self == Self::OLD_CUBIN
    }

    /// Whether entries of this kind are built for an architecture.
    pub fn has_target(self) -> bool {
        self != Self::INDEX && self != Self::GROUP
    }
}

/// The operating system that an entry was built on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum HostSystem {
    Linux,
    Mac,
    Windows,
}

/// One piece of code in a fatbin.
#[derive(Debug, Clone)]
pub struct Entry<'a> {
    location: Location<'a>,
    fields: Fields<HEADER_SIZE>,
    /// The fields and the strings that they point to.
    header: &'a [u8],
    identifier: &'a [u8],
    options: Option<&'a [u8]>,
    profile: Option<&'a [u8]>,
    payload: Payload<'a>,
    /// The later entries of its fatbin.
    following: &'a [u8],
}

/// What the entries of a fatbin from before CUDA 4.0 have in common.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub source: &'a [u8],
    pub host: HostSystem,
    pub is_64_bit: bool,
}

#[derive(Debug, Clone)]
enum Payload<'a> {
    Own(Packed<'a>),
    InGroup(Arc<Group<'a>>),
}

/// A payload that is unpacked once for all its members, and freed with the last of them.
#[derive(Debug)]
struct Group<'a> {
    packed: Packed<'a>,
    unpacked: OnceLock<Result<Cow<'a, [u8]>>>,
    /// Set once the members are read: see [`Entry::is_ordinary`].
    has_ordinary_member: OnceLock<bool>,
}

impl<'a> Entry<'a> {
    /// Returns the entry and the bytes after it.
    pub(super) fn parse(location: Location<'a>, data: &'a [u8]) -> Result<(Self, &'a [u8])> {
        let short = Fields::<SHORT_HEADER_SIZE>(bytes::array(data, 0, "the header").map_err(|e| e.within(location))?);
        let mut fields = Fields([0; HEADER_SIZE]);
        fields.0[..SHORT_HEADER_SIZE].copy_from_slice(&short.0);
        let location = Location { target: target_of(&fields), ..location };
        Self::parse_rest(location, fields, data).map_err(|error| error.within(location))
    }

    fn parse_rest(location: Location<'a>, mut fields: Fields<HEADER_SIZE>, data: &'a [u8]) -> Result<(Self, &'a [u8])> {
        let header = bytes::slice(data, 0, fields.u32(field::HEADER_SIZE).into(), "the header")?;
        if header.len() < SHORT_HEADER_SIZE {
            return Err(Fault::damaged(format_args!(
                "a header of {} bytes is too short; the file looks damaged",
                header.len()
            )));
        }
        let is_short = fields.u16(2) == SHORT_HEADER_VERSION;
        if let Some(long) = header.first_chunk().filter(|_| !is_short) {
            fields = Fields(*long);
        }
        let body = &data[header.len()..];
        let stored = bytes::slice(body, 0, fields.u64(field::PAYLOAD_SIZE), "the payload")?;
        let (entry, _) = Self::with_strings(location, fields, header, Payload::Own(packed(&fields, stored)))?;
        let following = &body[stored.len()..];
        Ok((Self { following, ..entry }, following))
    }

    /// Also returns where in the header the strings end.
    fn with_strings(
        location: Location<'a>,
        fields: Fields<HEADER_SIZE>,
        header: &'a [u8],
        payload: Payload<'a>,
    ) -> Result<(Self, u64)> {
        let mut end = HEADER_SIZE as u64;
        let mut string = |offset: u32, length: u32, what| {
            if offset != 0 {
                end = end.max(u64::from(offset) + u64::from(length) + 1);
            }
            bytes::slice(header, offset.into(), length.into(), what).map(bytes::until_nul)
        };
        let identifier = string(fields.u32(field::IDENTIFIER), fields.u32(field::IDENTIFIER_LENGTH), "the identifier")?;
        let options = match fields.u32(field::RECORD) {
            0 => None,
            _ if EntryKind(fields.u16(field::KIND)) == EntryKind::GROUP => None,
            offset => {
                let record = Fields::<8>(bytes::array(header, offset.into(), "the options record")?);
                Some(string(record.u32(0), record.u32(4), "the options")?).filter(|_| record.u32(0) != 0)
            }
        };
        Ok((Self { location, fields, header, identifier, options, profile: None, payload, following: &[] }, end))
    }

    /// Fills in the header that such an entry lacks.
    pub(crate) fn of_old_fatbin(
        location: Location<'a>,
        kind: EntryKind,
        profile: &'a [u8],
        origin: Origin<'a>,
        payload: &'a [u8],
    ) -> Result<Self> {
        let name = String::from_utf8_lossy(&profile[..profile.len().min(40)]);
        let number = name.split(['_', '@']).nth(1).and_then(Target::from_number_and_suffix);
        let unknown = || Fault::damaged(format_args!("'{name}' is no architecture")).within(location);
        let target = number.ok_or_else(unknown)?;
        let host = HOST_FLAGS.into_iter().find(|&(_, host)| host == origin.host).map_or(0, |(flag, _)| flag);
        let flags = host | if origin.is_64_bit { flag::ADDRESS_64 } else { 0 };
        let mut fields = Fields([0; HEADER_SIZE]);
        fields.0[field::KIND..][..2].copy_from_slice(&kind.0.to_le_bytes());
        fields.0[field::ARCHITECTURE..][..4].copy_from_slice(&target.number.to_le_bytes());
        fields.0[field::FLAGS..][..8].copy_from_slice(&flags.to_le_bytes());
        let (location, payload) =
            (Location { target: Some(target), ..location }, Payload::Own(packed(&fields, payload)));
        Ok(Self {
            location,
            fields,
            header: &[],
            identifier: origin.source,
            options: None,
            profile: Some(profile),
            payload,
            following: &[],
        })
    }

    /// The entries in an [`EntryKind::GROUP`], as `fatbinary --concat` makes them. Other entries have none.
    pub fn members(&self) -> Result<Vec<Self>> {
        match &self.payload {
            Payload::Own(packed) if self.kind() == EntryKind::GROUP => {
                self.parse_members(*packed).map_err(|error| error.within(self.location))
            }
            _ => Ok(Vec::new()),
        }
    }

    fn parse_members(&self, packed: Packed<'a>) -> Result<Vec<Self>> {
        let offset = u64::from(self.fields.u32(field::RECORD));
        let table = Fields::<8>(bytes::array(self.header, offset, "the table of members")?);
        let whole = bytes::slice(self.header, offset, table.u32(4).into(), "the table of members")?;
        let mut rest = whole.get(table.0.len()..).unwrap_or_default();
        let group = Arc::new(Group { packed, unpacked: OnceLock::new(), has_ordinary_member: OnceLock::new() });
        let mut room = packed.unpacked_size.max(packed.stored.len() as u64);
        let members = (0..table.u32(0)).map(|_| {
            let fields = Fields(bytes::array(rest, 0, "a member's header")?);
            // Otherwise each header could stand for all the group's code again.
            let overlap = || Fault::damaged("the members of this group are larger than it; the file looks damaged");
            room = room.checked_sub(fields.u64(field::PAYLOAD_SIZE)).ok_or_else(overlap)?;
            let location = Location { target: target_of(&fields), ..self.location };
            let (member, end) = Self::with_strings(location, fields, rest, Payload::InGroup(group.clone()))?;
            let header;
            (header, rest) = rest.split_at(rest.len().min(end.next_multiple_of(8) as usize));
            Ok(Self { header, ..member })
        });
        let members: Vec<_> = members.collect::<Result<_>>()?;
        group.has_ordinary_member.get_or_init(|| members.iter().any(Self::is_ordinary));
        Ok(members)
    }

    /// Where the entry lies in its file.
    pub fn location(&self) -> Location<'a> {
        self.location
    }

    /// What the payload is.
    pub fn kind(&self) -> EntryKind {
        EntryKind(self.fields.u16(field::KIND))
    }

    /// The architecture that the header names. For PTX it is the virtual one: `sm_80` stands for `compute_80`.
    pub fn target(&self) -> Target {
        target_of(&self.fields).unwrap_or(Target { number: 0, variant: Variant::Plain })
    }

    /// The name of the architecture in an [`OldFatbin`](crate::OldFatbin), such as `sm_20@compute_20`.
    #[doc(hidden)]
    pub fn profile(&self) -> Option<&'a [u8]> {
        self.profile
    }

    /// The major and minor version of the payload's format. An entry with a [`profile`](Self::profile) has none.
    #[doc(hidden)]
    pub fn code_version(&self) -> (u16, u16) {
        (self.fields.u16(field::MAJOR_VERSION), self.fields.u16(field::MINOR_VERSION))
    }

    /// The operating system that it was built for, if the entry says.
    #[doc(hidden)]
    pub fn host_system(&self) -> Option<HostSystem> {
        HOST_FLAGS.into_iter().find(|&(flag, _)| self.has(flag)).map(|(_, system)| system)
    }

    /// Whether addresses have 64 bits and not 32.
    #[doc(hidden)]
    pub fn is_64_bit(&self) -> bool {
        self.has(flag::ADDRESS_64)
    }

    /// Whether it was built for debugging.
    pub fn has_debug_info(&self) -> bool {
        self.has(flag::DEBUG)
    }

    /// Whether the payload is compressed by itself. A member of a group is not.
    #[doc(hidden)]
    pub fn is_compressed(&self) -> bool {
        self.has(flag::ANY_COMPRESSION)
    }

    /// The paths of the source files, separated by spaces. Most entries have none.
    #[doc(hidden)]
    pub fn identifier(&self) -> Option<&'a [u8]> {
        Some(self.identifier).filter(|identifier| !identifier.is_empty())
    }

    /// The options with which the driver is to compile the payload.
    #[doc(hidden)]
    pub fn options(&self) -> Option<&'a [u8]> {
        self.options
    }

    /// About how many bytes [`unpack`](Self::unpack) goes through, as the headers declare it. It is small enough to add up.
    #[doc(hidden)]
    pub fn size_hint(&self) -> u64 {
        self.packed().unpacked_size.max(self.stored_payload().len() as u64).min(super::compression::MAX_UNPACKED_SIZE)
    }

    /// The payload as it is in the file, with its padding. For a member of a group, it is the group's.
    pub fn stored_payload(&self) -> &'a [u8] {
        self.packed().stored
    }

    /// The bytes before the payload. A member of a group has its header in the group's.
    #[doc(hidden)]
    pub fn header_size(&self) -> u64 {
        if let Payload::Own(_) = self.payload { self.header.len() as u64 } else { 0 }
    }

    /// How [`stored_payload`](Self::stored_payload) is compressed.
    pub fn compression(&self) -> Compression {
        match &self.payload {
            Payload::Own(_) => compression_of(self.fields.u64(field::FLAGS)),
            Payload::InGroup(group) => group.packed.method,
        }
    }

    /// The size of the payload without compression, as the header declares it. That of CUDA 4.x does not.
    pub fn unpacked_size(&self) -> Option<u64> {
        match &self.payload {
            Payload::InGroup(_) => Some(self.fields.u64(field::PAYLOAD_SIZE)),
            Payload::Own(packed) if self.is_compressed() => Some(packed.unpacked_size).filter(|&size| size != 0),
            Payload::Own(packed) => Some(packed.stored.len() as u64),
        }
    }

    fn packed(&self) -> &Packed<'a> {
        match &self.payload {
            Payload::Own(packed) => packed,
            Payload::InGroup(group) => &group.packed,
        }
    }

    /// The payload, which may end in padding. LTO-IR is obfuscated, and comes back as it is stored.
    pub fn unpack(&self) -> Result<Cow<'a, [u8]>> {
        self.unpack_over(Vec::new())
    }

    /// The same, in the memory of `spare` if that helps. Fresh memory costs a tenth as much as unpacking does.
    #[doc(hidden)]
    pub fn unpack_over(&self, spare: Vec<u8>) -> Result<Cow<'a, [u8]>> {
        let payload = match &self.payload {
            Payload::Own(packed) => packed.unpack_over(spare),
            Payload::InGroup(group) => self.copy_from(group),
        };
        payload.map_err(|error| error.within(self.location))
    }

    /// The payload of a PTX entry or a text cubin, without its terminator and padding.
    pub fn unpack_text(&self) -> Result<Cow<'a, [u8]>> {
        Ok(match self.unpack()? {
            Cow::Borrowed(text) => Cow::Borrowed(bytes::until_nul(text)),
            Cow::Owned(mut text) => {
                text.truncate(bytes::until_nul(&text).len());
                Cow::Owned(text)
            }
        })
    }

    fn copy_from(&self, group: &Group<'a>) -> Result<Cow<'a, [u8]>> {
        let all = group.unpacked.get_or_init(|| group.packed.unpack()).as_ref().map_err(Fault::clone)?;
        let (offset, size) = (self.fields.u32(field::OFFSET_IN_GROUP), self.fields.u64(field::PAYLOAD_SIZE));
        Ok(Cow::Owned(bytes::slice(all, offset.into(), size, "the group")?.to_vec()))
    }

    fn has_long_header(&self) -> bool {
        self.header.len() >= HEADER_SIZE && self.fields.u16(2) != SHORT_HEADER_VERSION
    }

    fn has(&self, flag: u64) -> bool {
        self.fields.u64(field::FLAGS) & flag != 0
    }
}

fn put<const N: usize>(header: &mut [u8], offset: usize, value: [u8; N]) {
    header[offset..][..N].copy_from_slice(&value);
}

fn target_of(fields: &Fields<HEADER_SIZE>) -> Option<Target> {
    let variant = match fields.u64(field::FLAGS) {
        flags if flags & flag::SPECIFIC_TARGET != 0 => Variant::Specific,
        flags if flags & flag::FAMILY_TARGET != 0 => Variant::Family,
        _ => Variant::Plain,
    };
    EntryKind(fields.u16(field::KIND)).has_target().then(|| Target { number: fields.u32(field::ARCHITECTURE), variant })
}

fn compression_of(flags: u64) -> Compression {
    match flags & flag::ANY_COMPRESSION {
        0 => Compression::None,
        flag::ZLIB => Compression::Zlib,
        flag::LZ4 => Compression::Lz4,
        flag::ZSTD => Compression::Zstd,
        flags => Compression::Unknown { flags },
    }
}

fn packed<'a>(fields: &Fields<HEADER_SIZE>, stored: &'a [u8]) -> Packed<'a> {
    let flags = fields.u64(field::FLAGS);
    let method = if flags & flag::OBFUSCATED != 0 { Compression::None } else { compression_of(flags) };
    let (packed_size, unpacked_size) = (fields.u32(field::PACKED_SIZE), fields.u64(field::UNPACKED_SIZE));
    Packed { method, stored, packed_size, unpacked_size }
}
