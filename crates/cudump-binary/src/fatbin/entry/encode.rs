//! Makes new bytes for an entry: with another compression, another cubin, or fewer members.

use super::{Entry, EntryKind, HEADER_SIZE, Payload, SHORT_HEADER_SIZE, SHORT_HEADER_VERSION, field, flag, put};
use crate::bytes::{self, Fields};
use crate::fatbin::compression::{Compression, Effort};
use crate::{Cubin, Fault, Result, Target, Variant};

const ALIGNMENT: usize = 8;

impl<'a> Entry<'a> {
    /// Tells the entries of one file apart, members of groups too.
    pub(crate) fn id(&self) -> usize {
        self.header.as_ptr().addr()
    }

    /// The header and the payload as they lie in the file. A member of a group has none of its own.
    pub(crate) fn parts(&self) -> [&'a [u8]; 2] {
        match &self.payload {
            Payload::Own(packed) => [self.header, packed.stored],
            Payload::InGroup(_) => [&[], &[]],
        }
    }

    /// The whole entry with its payload in zstd, unless that gains nothing or the header has no way to say so.
    pub(crate) fn encode_as_zstd(&self) -> Result<Option<Vec<u8>>> {
        let [header, stored] = self.parts();
        let is_code = self.kind() == EntryKind::ELF || self.kind().is_ptx();
        if !is_code || !self.has_long_header() || self.has(flag::OBFUSCATED) {
            return Ok(None);
        }
        let entry = self.with_payload(header.to_vec(), &self.unpack()?, Compression::Zstd, Effort::Usual)?;
        Ok(Some(entry).filter(|entry| entry.len() < header.len() + stored.len()))
    }

    /// A PTX entry for the same host system as this one.
    pub(crate) fn encode_other_ptx(&self, target: Target, version: (u16, u16), text: &str) -> Result<Vec<u8>> {
        let host = self.fields.u64(field::FLAGS) & (flag::ADDRESS_64 | flag::LINUX | flag::MAC | flag::WINDOWS);
        let variant = match target.variant {
            Variant::Specific => flag::SPECIFIC_TARGET,
            Variant::Family => flag::FAMILY_TARGET,
            _ => 0,
        };
        // NVIDIA's readers refuse PTX without a record of its options, so there is one that points to an empty text.
        let mut header = vec![0; HEADER_SIZE + 16];
        put(&mut header, field::RECORD, (HEADER_SIZE as u32).to_le_bytes());
        put(&mut header, HEADER_SIZE, (HEADER_SIZE as u32 + 8).to_le_bytes());
        put(&mut header, field::KIND, (u32::from(EntryKind::PTX.0) | 0x0101 << 16).to_le_bytes());
        put(&mut header, field::MAJOR_VERSION, version.0.to_le_bytes());
        put(&mut header, field::MINOR_VERSION, version.1.to_le_bytes());
        put(&mut header, field::ARCHITECTURE, target.number.to_le_bytes());
        put(&mut header, field::FLAGS, (host | variant).to_le_bytes());
        self.with_payload(header, &[text.as_bytes(), b"\0"].concat(), Compression::None, Effort::Usual)
    }

    /// This entry with another cubin, compressed by the same method: older drivers read no zstd.
    pub(crate) fn encode_cubin(&self, cubin: &Cubin<'_>, effort: Effort) -> Result<Vec<u8>> {
        self.with_payload(self.header_for(cubin), cubin.image(), self.compression(), effort)
    }

    /// This group with only the members that `keeps` accepts, and with those cubins that `new_cubin` has.
    pub(crate) fn encode_group<'c>(
        &self,
        keeps: impl Fn(&Self) -> bool,
        new_cubin: impl Fn(&Self) -> Option<&'c Cubin<'c>>,
        effort: Effort,
    ) -> Result<Vec<u8>> {
        let table = self.fields.u32(field::RECORD) as usize;
        if table < HEADER_SIZE || self.identifier().is_some() {
            return Err(Fault::unsupported("this group of entries has an unknown layout").within(self.location));
        }
        let (mut headers, mut payload, mut count) = (Vec::new(), Vec::new(), 0_u32);
        for member in self.members()?.iter().filter(|member| keeps(member)) {
            let (cubin, start) = (new_cubin(member), payload.len());
            let mut header = cubin.map_or_else(|| member.header.to_vec(), |cubin| member.header_for(cubin));
            match cubin {
                Some(cubin) => payload.extend(cubin.image()),
                None => payload.extend(&*member.unpack()?),
            }
            payload.resize(payload.len().next_multiple_of(ALIGNMENT), 0);
            put(&mut header, field::OFFSET_IN_GROUP, (start as u32).to_le_bytes());
            if cubin.is_some() {
                put(&mut header, field::PAYLOAD_SIZE, ((payload.len() - start) as u64).to_le_bytes());
            }
            headers.extend(header);
            count += 1;
        }
        let table_size = 8 + headers.len() as u32;
        let mut header = [&self.header[..table], &count.to_le_bytes(), &table_size.to_le_bytes(), &headers].concat();
        header.resize(header.len().next_multiple_of(ALIGNMENT), 0);
        self.with_payload(header, &payload, self.compression(), effort)
    }

    fn with_payload(&self, mut entry: Vec<u8>, payload: &[u8], method: Compression, effort: Effort) -> Result<Vec<u8>> {
        let header_size = entry.len();
        method.pack(payload, effort, &mut entry).map_err(|error| error.within(self.location))?;
        let (method_flag, packed_size, unpacked_size) = match method {
            Compression::Zstd => (flag::ZSTD, entry.len() - header_size, payload.len()),
            Compression::Lz4 => (flag::LZ4, entry.len() - header_size, payload.len()),
            Compression::Zlib => (flag::ZLIB, 0, payload.len()),
            _ => (0, 0, 0),
        };
        let packed_size = u32::try_from(packed_size);
        let packed_size =
            packed_size.map_err(|_| Fault::over_limit("it is too large to compress").within(self.location))?;
        let stored_size = (entry.len() - header_size).next_multiple_of(ALIGNMENT);
        entry.resize(header_size + stored_size, 0);
        let fields = Fields::<SHORT_HEADER_SIZE>(bytes::array(&entry, 0, "the header")?);
        let flags = fields.u64(field::FLAGS) & !flag::ANY_COMPRESSION | method_flag;
        put(&mut entry, field::HEADER_SIZE, (header_size as u32).to_le_bytes());
        put(&mut entry, field::PAYLOAD_SIZE, (stored_size as u64).to_le_bytes());
        put(&mut entry, field::PACKED_SIZE, packed_size.to_le_bytes());
        put(&mut entry, field::FLAGS, flags.to_le_bytes());
        if header_size >= HEADER_SIZE && fields.u16(2) != SHORT_HEADER_VERSION {
            put(&mut entry, field::UNPACKED_SIZE, (unpacked_size as u64).to_le_bytes());
        }
        Ok(entry)
    }
}
