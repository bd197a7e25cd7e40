//! Packs payloads, and unpacks them without believing the sizes that they declare.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Read, Write};

use crate::{Fault, Result, bytes};

/// Far above any real entry: the largest cubins have 75 MB.
pub(super) const MAX_UNPACKED_SIZE: u64 = 1 << 30;

/// The most that one stored byte can grow to: a length byte in LZ4, and in zstd a 128 KiB run in a block of 4 bytes.
const LZ4_MAX_RATIO: u64 = 255;
const ZSTD_MAX_RATIO: u64 = 32_768;

/// How a payload is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Compression {
    None,
    Zlib,
    Lz4,
    Zstd,
    Unknown { flags: u64 },
}

/// How hard to compress.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Effort {
    Usual,
    /// For what must fit into the place of something that was compressed however hard.
    Highest,
}

impl Compression {
    /// Appends the packed `payload` to `out`.
    pub(super) fn pack(self, payload: &[u8], effort: Effort, out: &mut Vec<u8>) -> Result<()> {
        let mut pack = || match self {
            Self::None => out.write_all(payload),
            Self::Lz4 => out.write_all(&lz4_flex::block::compress(payload)),
            Self::Zlib => {
                let mut encoder = flate2::write::ZlibEncoder::new(&mut *out, flate2::Compression::best());
                encoder.write_all(payload).and_then(|()| encoder.try_finish())
            }
            Self::Zstd => {
                // On a cubin of 3 MB, level 12 gained 1% in twice the time, and level 19 gained 14% in 40 times the time.
                let level = if effort == Effort::Usual { 9 } else { 22 };
                let mut encoder = zstd::stream::write::Encoder::new(&mut *out, level)?;
                encoder.set_pledged_src_size(Some(payload.len() as u64))?;
                encoder.write_all(payload).and_then(|()| encoder.do_finish())
            }
            Self::Unknown { .. } => Err(io::Error::other("the method is unknown")),
        };
        pack().map_err(|error| Fault::unsupported(format_args!("cannot compress it: {error}")))
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Packed<'a> {
    pub method: Compression,
    /// The payload with its padding.
    pub stored: &'a [u8],
    /// The payload without its padding, or 0 where the method finds its own end.
    pub packed_size: u32,
    /// 0 in CUDA 4.x, which does not declare it.
    pub unpacked_size: u64,
}

impl<'a> Packed<'a> {
    pub fn unpack(&self) -> Result<Cow<'a, [u8]>> {
        self.unpack_over(Vec::new())
    }

    /// Uses the memory of `spare`, if that is large enough.
    pub fn unpack_over(&self, spare: Vec<u8>) -> Result<Cow<'a, [u8]>> {
        let unpacked = match self.method {
            Compression::None => return Ok(Cow::Borrowed(self.stored)),
            Compression::Unknown { flags } => {
                return Err(Fault::unsupported(format_args!("unknown compression (flags {flags:#x})")));
            }
            Compression::Zlib => self.inflate()?,
            Compression::Lz4 => {
                let (packed, mut buffer) = self.prepare(LZ4_MAX_RATIO, spare)?;
                buffer.resize(self.unpacked_size as usize, 0);
                let size =
                    lz4_flex::block::decompress_into(packed, &mut buffer).map_err(|error| damaged("LZ4", error))?;
                buffer.truncate(size);
                buffer
            }
            Compression::Zstd => {
                let (packed, mut buffer) = self.prepare(ZSTD_MAX_RATIO, spare)?;
                let mut decoder = zstd::bulk::Decompressor::new().map_err(Fault::damaged)?;
                if decoder.decompress_to_buffer(packed, &mut buffer).ok() != Some(self.unpacked_size as usize) {
                    // How damage shows must not depend on the room that a buffer happens to have.
                    buffer.clear();
                    buffer.shrink_to(self.unpacked_size as usize);
                    decoder.decompress_to_buffer(packed, &mut buffer).map_err(|error| damaged("zstd", error))?;
                }
                buffer
            }
        };
        if self.unpacked_size != 0 && unpacked.len() as u64 != self.unpacked_size {
            let (found, declared) = (unpacked.len(), self.unpacked_size);
            return Err(Fault::damaged(format_args!("the data unpacks to {found} bytes, not the declared {declared}")));
        }
        Ok(Cow::Owned(unpacked))
    }

    /// The first `size` bytes, or more where the method cannot stop early.
    pub fn unpack_start(&self, size: usize) -> Result<Cow<'a, [u8]>> {
        match self.method {
            Compression::None => Ok(Cow::Borrowed(&self.stored[..size.min(self.stored.len())])),
            Compression::Zstd => {
                let mut start = Vec::with_capacity(size);
                let decoder = zstd::stream::read::Decoder::with_buffer(self.stored).map_err(Fault::damaged)?;
                let read = decoder.single_frame().take(size as u64).read_to_end(&mut start);
                read.map(|_| Cow::Owned(start)).map_err(|error| damaged("zstd", error))
            }
            _ => self.unpack(),
        }
    }

    /// The compressed bytes, and an empty buffer with room for the declared size if they can really grow to it.
    fn prepare(&self, max_ratio: u64, mut buffer: Vec<u8>) -> Result<(&'a [u8], Vec<u8>)> {
        let packed = bytes::slice(self.stored, 0, self.packed_size.into(), "the compressed data")?;
        let declared = self.unpacked_size;
        if declared > u64::from(self.packed_size) * max_ratio {
            return Err(Fault::damaged(format_args!(
                "{} bytes cannot unpack to the declared {declared}",
                packed.len()
            )));
        }
        if declared > MAX_UNPACKED_SIZE {
            return Err(too_large());
        }
        buffer.clear();
        if buffer.capacity() as u64 >= declared {
            return Ok((packed, buffer));
        }
        buffer = Vec::new();
        let no_memory = |_| Fault::over_limit(format_args!("there is no memory for the {declared} unpacked bytes"));
        // The same code for the next target is about as large, and may get this buffer.
        buffer.try_reserve_exact((declared + declared / 8) as usize).map_err(no_memory)?;
        Ok((packed, buffer))
    }

    fn inflate(&self) -> Result<Vec<u8>> {
        let mut unpacked = Vec::new();
        let limit = if self.unpacked_size == 0 { MAX_UNPACKED_SIZE } else { self.unpacked_size.min(MAX_UNPACKED_SIZE) };
        let mut decoder = flate2::bufread::ZlibDecoder::new(self.stored).take(limit + 1);
        decoder.read_to_end(&mut unpacked).map_err(|error| damaged("zlib", error))?;
        match decoder.limit() {
            0 if limit == MAX_UNPACKED_SIZE => Err(too_large()),
            0 => Err(Fault::damaged(format_args!("the data unpacks to more than the declared {limit} bytes"))),
            _ => Ok(unpacked),
        }
    }
}

fn damaged(method: &str, error: impl Display) -> Fault {
    Fault::damaged(format_args!("the {method} data is damaged ({error})"))
}

fn too_large() -> Fault {
    Fault::over_limit(format_args!("the entry unpacks to more than the limit of {} MiB", MAX_UNPACKED_SIZE >> 20))
}
