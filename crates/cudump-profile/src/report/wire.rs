//! Protobuf's wire format, read in place. A decoder that builds messages would copy every cubin, and would let two bytes
//! of a file stand for a whole struct.

use cudump_binary::Fault;

/// A message whose own fields are well formed. Those within them are checked when they are asked for.
#[derive(Clone, Copy, Default)]
pub struct Message<'a>(&'a [u8]);

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Integer(u64),
    Real(f64),
    Bytes(&'a [u8]),
}

impl<'a> Message<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self, Fault> {
        let mut rest = bytes;
        while !rest.is_empty() {
            take_field(&mut rest).ok_or_else(|| Fault::damaged("a message of the report is damaged"))?;
        }
        Ok(Self(bytes))
    }

    pub fn fields(self) -> impl Iterator<Item = (u64, Value<'a>)> {
        let mut rest = self.0;
        std::iter::from_fn(move || take_field(&mut rest))
    }

    pub fn integer(self, number: u64) -> Option<u64> {
        self.fields().find_map(|field| match field {
            (found, Value::Integer(value)) if found == number => Some(value),
            _ => None,
        })
    }

    pub fn all_bytes(self, number: u64) -> impl Iterator<Item = &'a [u8]> {
        self.fields().filter_map(move |field| match field {
            (found, Value::Bytes(bytes)) if found == number => Some(bytes),
            _ => None,
        })
    }

    pub fn bytes(self, number: u64) -> Option<&'a [u8]> {
        self.all_bytes(number).next()
    }

    pub fn messages(self, number: u64) -> impl Iterator<Item = Result<Self, Fault>> {
        self.all_bytes(number).map(Self::new)
    }

    /// One that is absent is empty.
    pub fn message(self, number: u64) -> Result<Self, Fault> {
        Self::new(self.bytes(number).unwrap_or_default())
    }
}

fn take_field<'a>(rest: &mut &'a [u8]) -> Option<(u64, Value<'a>)> {
    let key = take_varint(rest)?;
    let value = match key & 7 {
        0 => Value::Integer(take_varint(rest)?),
        1 => Value::Real(f64::from_le_bytes(*rest.split_off(..8)?.first_chunk()?)),
        2 => {
            let length = usize::try_from(take_varint(rest)?).ok()?;
            Value::Bytes(rest.split_off(..length)?)
        }
        5 => Value::Real(f32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?).into()),
        _ => return None,
    };
    Some((key >> 3, value)).filter(|&(number, _)| number > 0)
}

fn take_varint(rest: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *rest.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}
