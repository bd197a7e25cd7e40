//! The names under which cubins and PTX files are listed.

use std::path::Path;

use cudump_binary::{EntryKind, Error, Target, Variant};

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
    cubins: usize,
    ptx_files: usize,
}

impl Namer {
    pub fn new(file: &Path) -> Self {
        Self { file_stem: stem(file.as_os_str().as_encoded_bytes()), cubins: 0, ptx_files: 0 }
    }

    pub fn name(&mut self, kind: Kind, code: &Code<'_>) -> Result<Name, Error> {
        let target = code.target()?;
        let (count, ending) = match (kind, target.variant) {
            // NVIDIA takes the architecture from the cubin itself, which does not know that it is for a family.
            (Kind::Cubin, Variant::Family) => {
                (&mut self.cubins, format!(".{}.cubin", Target { variant: Variant::Plain, ..target }))
            }
            (Kind::Cubin, _) => (&mut self.cubins, format!(".{target}.cubin")),
            (Kind::Ptx, _) => (&mut self.ptx_files, format!(".{target}.ptx")),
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
