//! Fatbins of CUDA 4.0 and later: one module's code for several architectures.

mod compression;
mod entry;

use std::iter;

pub use compression::Compression;
pub(crate) use compression::Effort;
pub(crate) use entry::Origin;
pub use entry::{Entry, EntryKind, HostSystem};

use crate::bytes::{self, Fields};
use crate::{Fault, Location, Result};

pub(crate) const MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();
const VERSION: u16 = 1;
const HEADER_SIZE: usize = 16;

/// Fatbins that lie one after another, perhaps with zeros between them.
#[derive(Debug, Clone)]
pub struct FatbinSection<'a> {
    location: Location<'a>,
    data: &'a [u8],
    declared_size: u64,
    relocatable: bool,
    /// Why the bytes could not be found.
    fault: Option<Fault>,
}

/// One module's code for several architectures.
#[derive(Debug, Clone, Copy)]
pub struct Fatbin<'a> {
    location: Location<'a>,
    /// The header and the entries.
    bytes: &'a [u8],
    /// The entries. Fewer bytes than declared are there if the file was cut.
    data: &'a [u8],
    declared_size: u64,
}

impl<'a> FatbinSection<'a> {
    pub(crate) fn new(location: Location<'a>, data: &'a [u8], relocatable: bool) -> Self {
        Self { location, data, declared_size: data.len() as u64, relocatable, fault: None }
    }

    /// A fatbin that stands alone. `location` has its number.
    pub(crate) fn of_one(location: Location<'a>, data: Result<&'a [u8]>) -> Self {
        let fault = data.clone().err().map(|error| error.within(location));
        Self { fault, ..Self::new(location, data.unwrap_or_default(), false) }
    }

    pub(crate) fn with_declared_size(self, declared_size: u64) -> Self {
        Self { declared_size, ..self }
    }

    /// Whether this is code from before device linking, which the driver uses only where no linked code fits.
    pub fn is_relocatable(&self) -> bool {
        self.relocatable
    }

    pub(crate) fn bytes(&self) -> &'a [u8] {
        self.data
    }

    /// The fatbins in order. After an error, reading goes on at the next fatbin that can be found.
    pub fn fatbins(&self) -> impl Iterator<Item = Result<Fatbin<'a>>> + use<'a> {
        let Self { location, data, declared_size, .. } = *self;
        let mut rest = data;
        let mut number = location.fatbin.map_or(0, |first| first - 1);
        let mut unreported_cut = declared_size > data.len() as u64;
        self.fault.clone().map(Err).into_iter().chain(iter::from_fn(move || {
            let Some(start) = rest.iter().position(|&byte| byte != 0) else {
                let error = || Fault::truncated("the section", declared_size, data.len()).within(location);
                return std::mem::take(&mut unreported_cut).then(|| Err(error()));
            };
            number += 1;
            let location = Location { fatbin: Some(number), ..location };
            let candidate = &rest[start..];
            Some(match Fatbin::parse(location, candidate) {
                Ok((fatbin, after)) => {
                    unreported_cut &= !fatbin.is_cut();
                    rest = after;
                    Ok(fatbin)
                }
                Err(error) => {
                    let next = memchr::memmem::find(&candidate[1..], &MAGIC);
                    rest = next.map_or(&[], |next| &candidate[1 + next..]);
                    Err(error.within(location))
                }
            })
        }))
    }
}

impl<'a> Fatbin<'a> {
    /// Returns the fatbin and the bytes after it.
    pub(crate) fn parse(location: Location<'a>, data: &'a [u8]) -> Result<(Self, &'a [u8])> {
        let all = data;
        if !data.starts_with(&MAGIC) {
            return Err(Fault::damaged("the header lacks the fatbin magic number; the file looks damaged"));
        }
        let header = Fields::<HEADER_SIZE>(bytes::array(data, 0, "the header")?);
        let (version, header_size, declared_size) = (header.u16(4), header.u16(6), header.u64(8));
        if version != VERSION || usize::from(header_size) < HEADER_SIZE {
            return Err(Fault::unsupported(format_args!(
                "unknown kind of header: version {version}, {header_size} bytes"
            )));
        }
        let body = &data[bytes::slice(data, 0, header_size.into(), "the header")?.len()..];
        let (data, after) = body.split_at(bytes::present(body, 0, declared_size).len());
        Ok((Self { location, bytes: &all[..all.len() - after.len()], data, declared_size }, after))
    }

    /// Where the fatbin lies in its file.
    pub fn location(&self) -> Location<'a> {
        self.location
    }

    /// The header and the entries, which make a fatbin file.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    pub(crate) fn header(&self) -> &'a [u8] {
        &self.bytes[..self.bytes.len() - self.data.len()]
    }

    fn is_cut(&self) -> bool {
        self.declared_size > self.data.len() as u64
    }

    /// The entries in order. An error ends them, because each is found from the sizes in the one before.
    pub fn entries(&self) -> impl Iterator<Item = Result<Entry<'a>>> + use<'a> {
        let fatbin = *self;
        let mut rest = Some(self.data);
        let mut number = 0;
        iter::from_fn(move || {
            let data = rest.take()?;
            if data.is_empty() {
                let error = || Fault::truncated("it", fatbin.declared_size, fatbin.data.len()).within(fatbin.location);
                return fatbin.is_cut().then(|| Err(error()));
            }
            number += 1;
            Some(Entry::parse(Location { entry: Some(number), ..fatbin.location }, data).map(|(entry, after)| {
                rest = Some(after);
                entry
            }))
        })
    }
}
