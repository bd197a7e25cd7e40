//! The edit: which cubins it may stand for, and what it makes of one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cudump_asm::{Assembled, Origin, Source};
use cudump_binary::{Binary, Contents, Cubin, Fault, Object, Target, Variant};

use super::error::Error;
use super::interface::{Interface, is_relocatable};
use crate::assemble::{self, decoded};
use crate::inputs::{self, Image, Input};
use crate::names::some_of;

pub struct Edit {
    path: PathBuf,
    form: Form,
    target: Target,
    /// Of the cubin that a text was printed from.
    origin: Option<Origin>,
    /// The kernels of a cubin, or the functions of a text.
    names: BTreeSet<String>,
}

enum Form {
    /// It replaces a cubin. Perhaps it was assembled from text.
    Cubin { new: NewCubin, is_relocatable: bool },
    /// They replace those of their names in a cubin.
    Functions { source: Box<Source>, text: String, options: assemble::Options },
}

#[derive(Clone)]
pub struct NewCubin {
    pub bytes: Vec<u8>,
    /// The assembler's.
    pub warnings: Vec<Fault>,
}

/// How well a cubin fits the edit. Earlier fields count for more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fitness {
    is_origin: bool,
    names: Names,
    /// Whether both or neither are for an `f` target, which a cubin does not always tell.
    has_same_suffix: bool,
    /// Linked code is what runs, and what `sass` shows unasked.
    is_linked: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Names {
    SomeInCommon,
    AllInEdit,
    /// Or the cubin has all the functions of a text.
    Same,
}

impl Edit {
    pub fn read(input: &Input, options: assemble::Options) -> Result<Self, Error> {
        let path = input.path().to_owned();
        let locate = |error: Fault| Error::from(error.in_file(input.path()));
        let file = input.bytes().map_or_else(|| inputs::open(&path), |bytes| Ok(Binary::from_bytes(bytes.into())));
        let file = file.map_err(locate)?;
        if is_cubin(&file) {
            return Self::of_cubin(path, NewCubin { bytes: file.bytes().into(), warnings: Vec::new() }).map_err(locate);
        }
        let text = decoded(file.bytes()).into_owned();
        if text.contains('\0') {
            let cause = "an edit is one cubin, or text from sass --editable, and this is neither";
            return Err(locate(Fault::unsupported(cause)));
        }
        let in_text = |error| Error::Text { error, text: text.clone() };
        let source = Source::parse(&text).map_err(|error| in_text(error.into()))?;
        let (target, origin) = (source.target(), source.origin());
        if source.is_whole_cubin() {
            let new = NewCubin::of(source.assemble(&options).map_err(in_text)?, &path);
            return Ok(Self { origin, ..Self::of_cubin(path, new).map_err(locate)? });
        }
        let names: BTreeSet<_> = source.function_names().map(|name| String::from_utf8_lossy(name).into()).collect();
        if names.is_empty() {
            let mistakes = source.assemble(&options).err();
            return Err(mistakes.map_or_else(|| locate(Fault::no_match("this text has no function")), in_text));
        }
        Ok(Self { path, form: Form::Functions { source: source.into(), text, options }, target, origin, names })
    }

    fn of_cubin(path: PathBuf, mut new: NewCubin) -> Result<Self, Fault> {
        let cubin = Cubin::parse(&new.bytes[..])?.whole()?;
        let (target, is_relocatable, names) =
            (cubin.full_target(), is_relocatable(&cubin), Interface::of(&cubin)?.names());
        if !cubin.is_text() {
            new.bytes.truncate(cubin.image().len());
        }
        Ok(Self { path, form: Form::Cubin { new, is_relocatable }, target, origin: None, names })
    }

    /// By the headers alone.
    pub fn may_replace(&self, image: &Image<'_>) -> bool {
        let is_specific = |target: Target| target.variant == Variant::Specific;
        image.kind.is_cubin()
            && (image.target.number, is_specific(image.target)) == (self.target.number, is_specific(self.target))
    }

    /// `None` if the two have nothing to do with each other.
    pub fn fitness(&self, image: &Image<'_>, cubin: &Cubin<'_>) -> Result<Option<Fitness>, Fault> {
        let theirs = match self.form {
            Form::Cubin { is_relocatable: wanted, .. } if is_relocatable(cubin) != wanted => return Ok(None),
            Form::Cubin { .. } => Interface::of(cubin)?.names(),
            Form::Functions { .. } => {
                let names = cubin.functions().map(|function| String::from_utf8_lossy(function.name).into_owned());
                names.filter(|name| self.has(name)).collect()
            }
        };
        let names = match self.form {
            _ if theirs.is_disjoint(&self.names) => None,
            _ if theirs == self.names => Some(Names::Same),
            Form::Cubin { .. } if theirs.is_subset(&self.names) => Some(Names::AllInEdit),
            _ => Some(Names::SomeInCommon),
        };
        let is_origin = self.is_from(cubin) == Some(true);
        let (has_same_suffix, is_linked) = (image.target == self.target, !is_relocatable(cubin));
        let names = names.or(is_origin.then_some(Names::SomeInCommon));
        Ok(names.map(|names| Fitness { is_origin, names, has_same_suffix, is_linked }))
    }

    /// Whether the text was printed from this cubin, if it tells.
    pub fn is_from(&self, cubin: &Cubin<'_>) -> Option<bool> {
        self.origin.map(|origin| origin.matches(cubin.image()))
    }

    pub fn has(&self, kernel: &str) -> bool {
        self.names.contains(kernel)
    }

    /// For the message that says that there is none.
    pub fn describe_original(&self) -> String {
        let state = match self.form {
            Form::Cubin { is_relocatable: true, .. } => "relocatable ",
            Form::Cubin { .. } => "linked ",
            Form::Functions { .. } => "",
        };
        let names = some_of(&Vec::from_iter(&self.names));
        format!("{state}cubin for {} with anything that the edit has ({names})", self.target)
    }

    /// What takes the place of `cubin`, which is that of `image`.
    pub fn applied_to(&self, image: &Image<'_>, cubin: &Cubin<'_>) -> Result<NewCubin, Error> {
        match &self.form {
            Form::Cubin { new, .. } => Ok(new.clone()),
            Form::Functions { source, text, options } => {
                // The image of a text cubin is the ELF file that it was turned into.
                let bytes = if cubin.is_text() { image.unpack()? } else { cubin.image().into() };
                match source.apply_to(&bytes, options) {
                    Ok(assembled) => Ok(NewCubin::of(assembled, &self.path)),
                    Err(assemble::Error::Cubin(fault)) => Err(fault.into()),
                    Err(error) => Err(Error::Text { error, text: text.clone() }),
                }
            }
        }
    }
}

impl NewCubin {
    fn of(assembled: Assembled, path: &Path) -> Self {
        let warning = |warning| Fault::refused(format_args!("{}:{warning}", path.display()));
        Self { bytes: assembled.cubin, warnings: assembled.warnings.iter().map(warning).collect() }
    }
}

fn is_cubin(file: &Binary) -> bool {
    let is_whole = |object: &Object<'_>| matches!(object.contents(), Ok(Contents::Cubin(bytes)) if bytes.len() == file.bytes().len());
    file.objects().first().is_some_and(is_whole)
}
