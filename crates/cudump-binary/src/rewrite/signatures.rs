//! What covers all the bytes of a host file, so that a change in place would break it: signatures and checksums.

use std::io::{self, Write};

use object::read::macho::{MachHeader, MachOFile};
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader, PeFile};
use object::{File, LittleEndian, macho, pe};

use super::elf;
use super::rope::Rope;
use crate::{Fault, FaultKind, Result};

/// From the signature `PE`, in both widths.
const CHECKSUM_FIELD: u64 = 4 + 20 + 64;

pub(super) fn refuse_signed(object: &[u8]) -> Result<()> {
    let remedy = match File::parse(object) {
        Ok(File::Pe32(file)) if has_certificate(&file) => "signtool remove /s",
        Ok(File::Pe64(file)) if has_certificate(&file) => "signtool remove /s",
        Ok(File::MachO32(file)) if has_code_signature(&file) => "codesign --remove-signature",
        Ok(File::MachO64(file)) if has_code_signature(&file) => "codesign --remove-signature",
        Ok(File::Elf32(_) | File::Elf64(_)) => {
            // The tables of a big-endian file are not read.
            return elf::refuse_appended_data(object)
                .or_else(|error| if error.kind() == FaultKind::Unsupported { Ok(()) } else { Err(error) });
        }
        _ => return Ok(()),
    };
    Err(Fault::refused(format_args!(
        "it is signed, and a change would break the signature; remove that first ({remedy}), and sign the result"
    )))
}

fn has_certificate<Pe: ImageNtHeaders>(file: &PeFile<'_, Pe>) -> bool {
    let directory = file.data_directory(pe::IMAGE_DIRECTORY_ENTRY_SECURITY);
    directory.is_some_and(|directory| directory.size.get(LittleEndian) > 0)
}

fn has_code_signature<Mach: MachHeader>(file: &MachOFile<'_, Mach>) -> bool {
    let commands = file.macho_load_commands().into_iter().flatten();
    commands.map_while(Result::ok).any(|command| command.cmd() == macho::LC_CODE_SIGNATURE)
}

/// Brings the checksum of a PE file up to date, if `old` has one.
pub(super) fn with_checksum<'a>(old: &[u8], new: Rope<'a>) -> Result<Rope<'a>> {
    let (headers, checksum) = match File::parse(old) {
        Ok(File::Pe32(file)) => {
            (file.dos_header().nt_headers_offset(), file.nt_headers().optional_header().check_sum())
        }
        Ok(File::Pe64(file)) => {
            (file.dos_header().nt_headers_offset(), file.nt_headers().optional_header().check_sum())
        }
        _ => return Ok(new),
    };
    if checksum == 0 {
        return Ok(new);
    }
    let field = u64::from(headers) + CHECKSUM_FIELD;
    let with = |checksum: u32| new.spliced(vec![(field..field + 4, checksum.to_le_bytes().to_vec().into())]);
    let mut words = WordSum::default();
    with(0)?.write_to(&mut words).map_err(Fault::io)?;
    // Carries wrap round, which makes it a remainder that is never 0.
    let folded = words.sum.checked_sub(1).map_or(0, |sum| sum % 0xffff + 1);
    with((folded + words.length) as u32)
}

/// Adds up little-endian words of 16 bits.
#[derive(Default)]
struct WordSum {
    sum: u64,
    length: u64,
}

impl Write for WordSum {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sum += bytes.iter().zip(self.length..).map(|(&byte, at)| u64::from(byte) << (at % 2 * 8)).sum::<u64>();
        self.length += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
