//! Writes a conda package again with some files changed: a `.conda`, which is a zip of two tars, or a `.tar.bz2`.

use std::fs;
use std::io::{self, BufWriter, Cursor, Read, Write};

use bzip2::bufread::MultiBzDecoder;
use bzip2::write::BzEncoder;
use zip::{ZipArchive, ZipWriter};

use super::changes::Changes;
use super::member_list::MemberList;
use super::size_change::SizeChange;
use super::tars::{self, Inventory};
use crate::progress::Progress;
use crate::replacement::BUFFER_SIZE;

/// Higher levels take many times as long for a few percent.
const ZSTD_LEVEL: i32 = 12;
/// The largest that decoders accept unasked. It finds the code that libraries of one package have in common.
const ZSTD_WINDOW_LOG: u32 = 27;

pub struct Package<'a> {
    bytes: &'a [u8],
    inventory: Inventory,
}

impl<'a> Package<'a> {
    pub fn read(bytes: &'a [u8], listing: &mut MemberList, progress: &Progress) -> io::Result<Self> {
        let mut inventory = Inventory::default();
        progress.expect(bytes.len() as u64);
        if is_zip(bytes) {
            let mut zip = ZipArchive::new(Cursor::new(bytes))?;
            for index in 0..zip.len() {
                let member = zip.by_index(index)?;
                if is_tar(member.name_raw()) {
                    inventory.add(zstd::Decoder::new(progress.counting(member))?, listing)?;
                }
            }
        } else {
            inventory.add(unpacked_bzip2(bytes, progress), listing)?;
        }
        Ok(Self { bytes, inventory })
    }

    /// Any tar may be compressed with bzip2.
    pub fn is_conda(&self) -> bool {
        self.inventory.has("info/index.json")
    }

    pub fn write(&self, changes: &Changes, output: &fs::File, progress: &Progress) -> io::Result<()> {
        let mut output = BufWriter::with_capacity(BUFFER_SIZE, output);
        progress.expect(self.bytes.len() as u64);
        if changes.is_empty() {
            output.write_all(self.bytes)?;
        } else if is_zip(self.bytes) {
            self.write_zip(changes, &mut output, progress)?;
        } else {
            let packer = BzEncoder::new(&mut output, bzip2::Compression::best());
            tars::rewrite(unpacked_bzip2(self.bytes, progress), changes, packer)?.finish()?;
        }
        output.flush()
    }

    /// Holds the new package against the old one, and returns the sizes of their files.
    pub fn verify(mut self, written: &[u8], changes: &Changes, progress: &Progress) -> io::Result<SizeChange> {
        let before = self.inventory.installed_size();
        self.inventory.apply(changes)?;
        match Package::read(written, &mut MemberList::default(), progress)?.inventory == self.inventory {
            true => Ok(SizeChange { before, after: self.inventory.installed_size() }),
            false => Err(io::Error::other("its files are not those that were meant")),
        }
    }

    fn write_zip(&self, changes: &Changes, output: impl Write + io::Seek, progress: &Progress) -> io::Result<()> {
        let (mut old, mut new) = (ZipArchive::new(Cursor::new(self.bytes))?, ZipWriter::new(output));
        for index in 0..old.len() {
            if !is_tar(old.by_index_raw(index)?.name_raw()) {
                new.raw_copy_file(old.by_index_raw(index)?)?;
                continue;
            }
            let member = old.by_index(index)?;
            // It may be packed less tightly than it was.
            let may_be_large = member.size() > u64::from(u32::MAX / 4);
            new.start_file(member.name()?, member.options().large_file(may_be_large))?;
            let mut packer = zstd::Encoder::new(&mut new, ZSTD_LEVEL)?;
            packer.long_distance_matching(true)?;
            packer.window_log(ZSTD_WINDOW_LOG)?;
            tars::rewrite(zstd::Decoder::new(progress.counting(member))?, changes, packer)?.finish()?;
        }
        new.finish()?;
        Ok(())
    }
}

fn is_zip(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK")
}

fn is_tar(name: &[u8]) -> bool {
    name.ends_with(b".tar.zst")
}

fn unpacked_bzip2<'a>(bytes: &'a [u8], progress: &Progress) -> impl Read + use<'a> {
    MultiBzDecoder::new(io::BufReader::new(progress.counting(bytes)))
}
