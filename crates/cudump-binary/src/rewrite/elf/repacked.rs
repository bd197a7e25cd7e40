//! A section of fatbins after packing.

use super::file::ElfFile;
use crate::host::FATBIN_SECTIONS;
use crate::rewrite::pack::Packed;
use crate::{Fault, Result};

/// A fatbin section with its new contents.
pub(super) struct Repacked<'a> {
    pub(super) index: usize,
    pub(super) name: &'static str,
    pub(super) packed: Packed<'a>,
}

impl Repacked<'_> {
    pub(super) fn new_offset(&self, offset: u64, what: &str) -> Result<u64> {
        self.packed.new_offset(offset).ok_or_else(|| {
            let name = self.name;
            Fault::refused(format_args!(
                "{what} leads into the middle of a fatbin ({name}+{offset:#x}), which cannot move"
            ))
        })
    }
}

/// What the values of a section's symbols count from.
pub(super) fn base(file: &ElfFile<'_>, section: usize) -> u64 {
    if file.is_linked() { file.sections[section].address } else { 0 }
}

pub(super) fn fatbin_name(name: &[u8]) -> Option<&'static str> {
    FATBIN_SECTIONS.iter().map(|&(known, _)| known).find(|known| known.as_bytes() == name)
}
