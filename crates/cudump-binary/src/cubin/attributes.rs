//! The records of `.nv.info` and `.nv.compat`.

use std::iter;

use crate::bytes::{self, Fields};
use crate::{Error, Result};

/// In `.nv.compat`: 1 for an `a` target.
pub(super) const SPECIFIC_TARGET: u8 = 0x09;
/// In `.nv.info`: a symbol's index, and the bytes of stack that it needs with all that it calls.
pub(super) const MIN_STACK_SIZE: u8 = 0x12;
/// In `.nv.info`: a symbol's index, and its registers.
pub(super) const REGISTER_COUNT: u8 = 0x2f;

pub(super) struct Attribute<'a> {
    pub id: u8,
    pub value: &'a [u8],
}

/// An error ends the records, because each is found from the size of the one before.
pub(super) fn parse(mut data: &[u8]) -> impl Iterator<Item = Result<Attribute<'_>>> {
    iter::from_fn(move || {
        let record = std::mem::take(&mut data);
        (!record.is_empty()).then(|| {
            let header = Fields::<4>(bytes::array(record, 0, "an attribute")?);
            let [format, id, ..] = header.0;
            let (offset, size) = match format {
                1 => (2, 0),
                2 => (2, 1),
                3 => (2, 2),
                4 => (4, header.u16(2)),
                _ => return Err(Error::new(format_args!("attribute {id:#x} has the unknown format {format}"))),
            };
            let value = bytes::slice(record, offset, size.into(), "an attribute")?;
            data = &record[(offset as usize + value.len()).max(4)..];
            Ok(Attribute { id, value })
        })
    })
}
