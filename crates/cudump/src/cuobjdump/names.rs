//! The names under which cubins and PTX files are listed.

use cudump_binary::{Entry, EntryKind, Error, Target, Variant};

use super::Input;
use super::items::Code;

/// The two kinds of code that can be listed and extracted.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Cubin,
    Ptx,
}

impl Kind {
    pub fn of(code: &Code<'_>) -> Option<Self> {
        match code.kind() {
            EntryKind::ELF => Some(Self::Cubin),
            kind => kind.is_ptx().then_some(Self::Ptx),
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Cubin => "ELF",
            Self::Ptx => "PTX",
        }
    }
}

/// `libkernels` `.3` `.sm_90a.cubin`. A name that comes from source files has no number in it, and so may repeat.
pub struct Name {
    pub kind: Kind,
    /// The position in the list of this kind, from 1.
    pub number: usize,
    pub stem: Vec<u8>,
    pub shows_number: bool,
    pub ending: String,
}

impl Name {
    pub fn to_bytes(&self) -> Vec<u8> {
        let number = if self.shows_number { format!(".{}", self.number) } else { String::new() };
        [&self.stem, number.as_bytes(), self.ending.as_bytes()].concat()
    }
}

/// Names the code of one file, in order.
pub struct Namer {
    file_stem: Vec<u8>,
    /// Release 13.5 refuses a file with code below sm_50, so the names that scripts know for it are those of 12.9.
    follows_release_12: bool,
    cubins: usize,
    ptx_files: usize,
}

impl Namer {
    pub fn new(input: &Input<'_>) -> Self {
        let is_refused = |entry: &Entry<'_>| entry.kind().has_target() && entry.target().number < 50;
        let follows_release_12 = input.items.code(input.selection).any(|code| code.entry().is_some_and(is_refused));
        Self { file_stem: stem(input.path.as_os_str().as_encoded_bytes()), follows_release_12, cubins: 0, ptx_files: 0 }
    }

    /// NVIDIA takes it from the cubin itself, which does not know that it is for a family.
    fn cubin_target(&self, code: &Code<'_>) -> Result<Target, Error> {
        let target = code.target()?;
        // CUDA 8 and 9 set a flag on Pascal cubins that 12.9 takes for the mark of an `a` target.
        let has_flag = || code.cubin().is_ok_and(|cubin| cubin.flags() & 0x800 != 0);
        let variant = match target.variant {
            Variant::Family => Variant::Plain,
            _ if self.follows_release_12 && target.number / 10 == 6 && has_flag() => Variant::Specific,
            variant => variant,
        };
        Ok(Target { variant, ..target })
    }

    pub fn name(&mut self, kind: Kind, code: &Code<'_>) -> Result<Name, Error> {
        let (ending, count) = match kind {
            Kind::Cubin => (format!(".{}.cubin", self.cubin_target(code)?), &mut self.cubins),
            Kind::Ptx => (format!(".{}.ptx", code.target()?), &mut self.ptx_files),
        };
        *count += 1;
        let identifier = code.entry().and_then(|entry| entry.identifier());
        let stem = identifier.map_or_else(|| self.file_stem.clone(), stem);
        Ok(Name { kind, number: *count, stem, shows_number: code.entry().is_some() && identifier.is_none(), ending })
    }
}

/// `a-b` for `src/a.cu src/b.cu`. NVIDIA treats a single path with a space in it the same way.
fn stem(paths: &[u8]) -> Vec<u8> {
    let is_separator = |&byte: &u8| std::path::is_separator(byte.into());
    let stems = paths.split(|&byte| byte == b' ').filter(|path| !path.is_empty()).map(|path| {
        let name = path.rsplit(is_separator).next().unwrap_or(path);
        &name[..name.iter().rposition(|&byte| byte == b'.').unwrap_or(name.len())]
    });
    stems.collect::<Vec<_>>().join(&b'-')
}
