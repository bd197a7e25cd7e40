//! The fields of an event that are read. Nearly all of a trace's time goes here, so keys are compared as bytes, which a
//! derived `Deserialize` would first check to be UTF-8.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

/// Writers disagree on what is a number and what a string, so a field stays text until it is needed.
pub type Field<'t> = Option<&'t RawValue>;

#[derive(Default)]
pub struct Event<'t> {
    pub phase: Bytes<'t>,
    pub category: Bytes<'t>,
    pub name: Bytes<'t>,
    pub process: Field<'t>,
    pub thread: Field<'t>,
    pub start: Field<'t>,
    pub duration: Field<'t>,
    pub arguments: Arguments<'t>,
}

#[derive(Default)]
pub struct Arguments<'t> {
    pub device: Field<'t>,
    pub stream: Field<'t>,
    pub correlation: Field<'t>,
    pub bytes: Field<'t>,
    pub grid: Field<'t>,
    pub block: Field<'t>,
    pub registers: Field<'t>,
    pub shared: Field<'t>,
    pub blocks_per_multiprocessor: Field<'t>,
    pub name: Field<'t>,
}

/// A string that need not be UTF-8, and may hold control characters. PyTorch has written both.
#[derive(Default)]
pub struct Bytes<'t>(pub Cow<'t, [u8]>);

/// Fills in the event at the start of `text`, which spares copying it, and returns its size.
pub fn parse_event<'t>(text: &'t [u8], event: &mut Event<'t>) -> serde_json::Result<usize> {
    let mut deserializer = serde_json::Deserializer::from_slice(text);
    deserializer.deserialize_map(event)?;
    Ok(deserializer.into_iter::<IgnoredAny>().byte_offset())
}

impl<'t> Visitor<'t> for &mut Event<'t> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an event")
    }

    fn visit_map<M: MapAccess<'t>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(Bytes(key)) = map.next_key()? {
            match &*key {
                b"ph" => self.phase = map.next_value()?,
                b"cat" => self.category = map.next_value()?,
                b"name" => self.name = map.next_value()?,
                b"pid" => self.process = Some(map.next_value()?),
                b"tid" => self.thread = Some(map.next_value()?),
                b"ts" => self.start = Some(map.next_value()?),
                b"dur" => self.duration = Some(map.next_value()?),
                b"args" => map.next_value_seed(&mut self.arguments)?,
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }
}

impl<'t> DeserializeSeed<'t> for &mut Arguments<'t> {
    type Value = ();

    fn deserialize<D: Deserializer<'t>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'t> Visitor<'t> for &mut Arguments<'t> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the arguments of an event")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<M: MapAccess<'t>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(Bytes(key)) = map.next_key()? {
            let field = match &*key {
                b"device" => &mut self.device,
                b"stream" => &mut self.stream,
                b"correlation" => &mut self.correlation,
                b"bytes" => &mut self.bytes,
                b"grid" => &mut self.grid,
                b"block" => &mut self.block,
                b"registers per thread" => &mut self.registers,
                b"shared memory" => &mut self.shared,
                b"blocks per SM" => &mut self.blocks_per_multiprocessor,
                b"name" => &mut self.name,
                _ => {
                    map.next_value::<IgnoredAny>()?;
                    continue;
                }
            };
            *field = Some(map.next_value()?);
        }
        Ok(())
    }
}

impl<'de: 't, 't> Deserialize<'de> for Bytes<'t> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Any;
        impl<'de> Visitor<'de> for Any {
            type Value = Cow<'de, [u8]>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
                Ok(bytes.into())
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                Ok(bytes.to_vec().into())
            }
        }
        deserializer.deserialize_bytes(Any).map(Bytes)
    }
}
