//! The header of an entry whose cubin is replaced. It repeats some facts of the cubin, as `fatbinary` writes them.

use super::{Entry, EntryKind, HEADER_SIZE, field, flag, put};
use crate::Cubin;

const RECORD_SIZE: usize = 8;

impl Entry<'_> {
    /// Whether the header says that its cubin has Mercury sections.
    #[doc(hidden)]
    pub fn claims_mercury(&self) -> bool {
        self.has(flag::MERCURY)
    }

    /// The sizes and the compression are still to be filled in.
    pub(super) fn header_for(&self, cubin: &Cubin<'_>) -> Vec<u8> {
        let mut header = self.header.to_vec();
        if self.kind() != EntryKind::ELF || !self.has_long_header() {
            return header;
        }
        let has_mercury = cubin.claims_mercury();
        let compatibility = cubin.section_index(b".nv.compat").and_then(|index| cubin.section_data(index).ok());
        let attributes = compatibility.filter(|attributes| has_mercury && !attributes.is_empty());
        if attributes != self.copied_attributes() && self.options.is_none_or(<[u8]>::is_empty) {
            header = self.header_with_attributes(attributes);
        }
        let flags = self.fields.u64(field::FLAGS) & !flag::MERCURY | if has_mercury { flag::MERCURY } else { 0 };
        put(&mut header, field::FLAGS, flags.to_le_bytes());
        put(&mut header, field::MINOR_VERSION, u16::from(cubin.abi_version()).to_le_bytes());
        header
    }

    fn header_with_attributes(&self, attributes: Option<&[u8]>) -> Vec<u8> {
        let mut header = self.header[..HEADER_SIZE].to_vec();
        put(&mut header, field::RECORD, [0; 4]);
        put(&mut header, field::IDENTIFIER, [0; 8]);
        if let Some(identifier) = self.identifier() {
            put(&mut header, field::IDENTIFIER, (HEADER_SIZE as u32).to_le_bytes());
            put(&mut header, field::IDENTIFIER_LENGTH, (identifier.len() as u32).to_le_bytes());
            header.extend(identifier);
            header.resize((header.len() + 1).next_multiple_of(8), 0);
        }
        if let Some(attributes) = attributes {
            let record = header.len();
            put(&mut header, field::RECORD, (record as u32).to_le_bytes());
            header.extend(
                [record + RECORD_SIZE, attributes.len()].map(|word| (word as u32).to_le_bytes()).as_flattened(),
            );
            // They follow the terminator of the empty options.
            header.push(0);
            header.extend(attributes);
            header.resize(header.len().next_multiple_of(8), 0);
        }
        header
    }
}
