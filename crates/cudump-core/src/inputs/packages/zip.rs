//! Zips, and the wheels and conda packages that are zips.

use std::io::{self, BufReader, Cursor, Read};

use cudump_binary::Fault;
use flate2::CrcReader;
use zip::ZipArchive;
use zip::read::ZipFileEntry;

use super::member::{Member, file_name};
use super::unpacker::{Unpacker, member_of};
use crate::inputs::compression::{Compression, MAX_LZMA_KIBIBYTES};
use crate::inputs::file::{Dropped, Found, Place};
use crate::inputs::package_marks::u16_at;
use crate::ordered;

const LOCAL_MAGIC: &[u8] = b"PK\x03\x04";
const CENTRAL_MAGIC: &[u8] = b"PK\x01\x02";
const LOCAL_HEADER_SIZE: usize = 30;
const CENTRAL_HEADER_SIZE: usize = 46;

type Zip<'a> = ZipArchive<Cursor<&'a [u8]>>;

pub fn is_conda(zip: &Zip<'_>) -> bool {
    zip.index_for_name("metadata.json").is_some()
        && zip.file_names_raw().any(|name| name.starts_with(b"pkg-") && name.ends_with(b".tar.zst"))
}

impl Unpacker<'_> {
    pub(super) fn zip(&self, place: &Place, bytes: &[u8], depth: usize) -> Result<(), Dropped> {
        let zip = match ZipArchive::new(Cursor::new(bytes)) {
            Ok(zip) => zip,
            Err(error) => return self.damaged_zip(place, error),
        };
        (self.send)(Found::Package(place.clone()))?;
        self.zip_members(place, &zip, bytes, place.members.is_empty() && !is_conda(&zip), depth)
    }

    /// The zip at the end of a program, which has been reported as a file.
    pub(super) fn appended_zip(&self, place: &Place, bytes: &[u8], depth: usize) -> Result<(), Dropped> {
        match ZipArchive::new(Cursor::new(bytes)) {
            Ok(zip) => self.zip_members(place, &zip, bytes, false, depth),
            Err(error) => self.damaged_zip(place, error),
        }
    }

    fn zip_members(
        &self,
        place: &Place,
        zip: &Zip<'_>,
        bytes: &[u8],
        tells_downloads: bool,
        depth: usize,
    ) -> Result<(), Dropped> {
        let (listing, is_conda) = (zip.metadata(), is_conda(zip));
        let entries: Vec<_> = (0..zip.len()).filter_map(|index| listing.entry(index).ok()).collect();
        if zip.has_duplicate_names() {
            self.fault(
                place,
                Fault::unsupported("some members of this zip share a name, and only the last of each is read"),
            )?;
        } else if has_unlisted_members(&entries, zip.central_directory_start(), bytes) {
            self.damaged_zip(place, "its directory does not list all of its members")?;
        }
        let size = entries.iter().map(|entry| entry.size()).fold(0, u64::saturating_add);
        self.progress.expect(size);
        // One wrong bit can make a file look like a folder or a link, but not an empty one.
        let entries = Vec::from_iter(entries.iter().filter(|entry| entry.is_file() || entry.size() > 0));
        let place_of = |entry: &ZipFileEntry<'_>| {
            let name = entry.name().unwrap_or_else(|_| String::from_utf8_lossy(entry.name_raw()));
            Place {
                download: tells_downloads.then(|| entry.compressed_size()),
                ..member_of(place, &name, entry.size())
            }
        };
        // No member gives more than it declares, so if all fit the limit they need no counting.
        if !is_conda && size <= self.limit.saturating_sub(self.unpacked.get()) {
            let progress = self.progress;
            let read = |entry: &&ZipFileEntry<'_>| match contents(entry, bytes) {
                Ok(stream) => Member::read(place_of(entry), progress.counting(stream), progress),
                Err(error) => Member::broken(&place_of(entry), error),
            };
            self.unpacked.update(|unpacked| unpacked + size);
            let take = |member| match self.take(member, depth) {
                Ok(()) if self.is_spent() => Err(Ok(())),
                taken => taken.map_err(Err),
            };
            return ordered::for_each_file(&entries, |entry| entry.size(), read, take).or_else(|end| end);
        }
        for entry in entries {
            let member = place_of(entry);
            match contents(entry, bytes).map(|stream| self.limited(self.progress.counting(stream))) {
                Err(error) => self.cannot_unpack(&member, error)?,
                // The tars are no more than the way in which conda stores its files.
                Ok(stream) if is_conda && file_name(&member).ends_with(".tar.zst") => {
                    match Compression::Zstd.decoder(BufReader::new(stream)) {
                        Ok(tar) => self.tar(place, &mut self.limited(tar), depth)?,
                        Err(error) => self.cannot_unpack(&member, error)?,
                    }
                }
                Ok(stream) => self.member(member, stream, depth)?,
            }
            if self.is_spent() {
                break;
            }
        }
        Ok(())
    }

    fn damaged_zip(&self, place: &Place, cause: impl std::fmt::Display) -> Result<(), Dropped> {
        self.fault(place, Fault::damaged(format_args!("this zip is truncated or damaged ({cause})")))
    }
}

/// A wrong count or length ends the directory early. In a cut zip, the directory found may be that of a stored member.
fn has_unlisted_members(entries: &[ZipFileEntry<'_>], directory_start: u64, bytes: &[u8]) -> bool {
    let is_first_listed = entries.iter().any(|entry| entry.header_start() == 0);
    let after_directory = match entries.iter().map(|entry| entry.central_header_start()).max() {
        None => from(bytes, directory_start),
        Some(last) => {
            let header = from(bytes, last);
            let lengths = [28, 30, 32].map(|offset| u16_at(header, offset).unwrap_or(0));
            header.get(CENTRAL_HEADER_SIZE + lengths.iter().sum::<usize>()..).unwrap_or_default()
        }
    };
    bytes.starts_with(LOCAL_MAGIC) && !is_first_listed || after_directory.starts_with(CENTRAL_MAGIC)
}

/// The `zip` crate's own readers put no bound on LZMA's memory, and refuse zstd's long windows.
fn contents<'a>(entry: &ZipFileEntry<'_>, zip: &'a [u8]) -> io::Result<impl Read + use<'a>> {
    if entry.encrypted() {
        return Err(io::Error::other("it is encrypted"));
    }
    let cut = || io::Error::other("it lies outside the zip");
    let header = from(zip, entry.header_start());
    let [Some(method), Some(name_length), Some(extra_length)] = [8, 26, 28].map(|offset| u16_at(header, offset)) else {
        return Err(cut());
    };
    let central = from(zip, entry.central_header_start());
    let central_name = u16_at(central, 28).and_then(|length| central.get(CENTRAL_HEADER_SIZE..)?.get(..length));
    let name = header[LOCAL_HEADER_SIZE..].get(..name_length);
    if !header.starts_with(LOCAL_MAGIC) || u16_at(central, 10) != Some(method) || name != central_name {
        return Err(io::Error::other("its header does not match the zip's directory"));
    }
    let stored = header.get(LOCAL_HEADER_SIZE + name_length + extra_length..);
    let stored = stored.and_then(|rest| rest.get(..usize::try_from(entry.compressed_size()).ok()?)).ok_or_else(cut)?;
    let stream: Box<dyn Read> = match method {
        _ if stored.is_empty() => Box::new(stored),
        0 => Box::new(stored),
        8 => Box::new(flate2::bufread::DeflateDecoder::new(stored)),
        9 => Box::new(deflate64::Deflate64Decoder::with_buffer(stored)),
        12 => Compression::Bzip2.decoder(stored)?,
        14 => {
            // A version and a length come before LZMA's own header, which here lacks the size.
            let (settings, data) = stored.get(4..).and_then(|rest| rest.split_at_checked(5)).ok_or_else(cut)?;
            let header = Cursor::new([settings, &entry.size().to_le_bytes()].concat());
            Box::new(lzma_rust2::LzmaReader::new_mem_limit(header.chain(data), MAX_LZMA_KIBIBYTES, None)?)
        }
        20 | 93 => Compression::Zstd.decoder(stored)?,
        95 => Compression::Xz.decoder(stored)?,
        _ => return Err(io::Error::other(format!("cudump does not read zip's compression method {method}"))),
    };
    Ok(Verified { stream: CrcReader::new(stream), bytes_left: entry.size(), crc: entry.crc32() })
}

/// A member, which at its end must have had the size and checksum that the directory gives.
struct Verified<R> {
    stream: CrcReader<R>,
    bytes_left: u64,
    crc: u32,
}

impl<R: Read> Read for Verified<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.stream.read(buffer)?;
        let wrong_size = || io::Error::other("it has another size than the zip's directory gives");
        self.bytes_left = self.bytes_left.checked_sub(size as u64).ok_or_else(wrong_size)?;
        match size == 0 && !buffer.is_empty() {
            true if self.bytes_left > 0 => Err(wrong_size()),
            true if self.stream.crc().sum() != self.crc => Err(io::Error::other("its checksum is wrong")),
            _ => Ok(size),
        }
    }
}

fn from(bytes: &[u8], offset: u64) -> &[u8] {
    usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..)).unwrap_or_default()
}
