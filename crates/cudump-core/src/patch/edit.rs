//! The edit: which cubins it may stand for, and what it makes of one.

use std::collections::BTreeSet;

use cudump_binary::{Binary, Contents, Cubin, Fault, Object, Step, Target, Variant};

use super::error::Error;
use super::interface::{Interface, is_relocatable};
use crate::inputs::{self, Image, Input};

pub struct Edit {
    cubin: Vec<u8>,
    pub target: Target,
    is_relocatable: bool,
    names: BTreeSet<String>,
}

/// How well a cubin fits the edit. Earlier fields count for more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fitness {
    names: Names,
    /// Whether both or neither are for an `f` target, which a cubin does not always tell.
    has_same_suffix: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Names {
    SomeInCommon,
    AllInEdit,
    Same,
}

impl Edit {
    pub fn read(input: &Input) -> Result<Self, Error> {
        let read = || {
            let file = input
                .bytes()
                .map_or_else(|| inputs::open(input.path()), |bytes| Ok(Binary::from_bytes(bytes.into())))?;
            if !is_cubin(&file) {
                return Err(Fault::unsupported("an edit is one cubin, and this is none"));
            }
            let cubin = Cubin::parse(file.bytes())?.whole()?;
            Ok(Self {
                cubin: if cubin.is_text() { file.bytes() } else { cubin.image() }.to_vec(),
                target: cubin.full_target(),
                is_relocatable: is_relocatable(&cubin),
                names: Interface::of(&cubin)?.names(),
            })
        };
        Ok(read().map_err(|error: Fault| error.within([Step::File(input.path().into())]))?)
    }

    /// By the headers alone.
    pub fn may_replace(&self, image: &Image<'_>) -> bool {
        let is_specific = |target: Target| target.variant == Variant::Specific;
        image.kind.is_cubin()
            && (image.target.number, is_specific(image.target)) == (self.target.number, is_specific(self.target))
    }

    /// `None` if the two have nothing to do with each other.
    pub fn fitness(&self, image: &Image<'_>, cubin: &Cubin<'_>) -> Result<Option<Fitness>, Fault> {
        let theirs = Interface::of(cubin)?.names();
        let names = match () {
            () if is_relocatable(cubin) != self.is_relocatable || theirs.is_disjoint(&self.names) => return Ok(None),
            () if theirs == self.names => Names::Same,
            () if theirs.is_subset(&self.names) => Names::AllInEdit,
            () => Names::SomeInCommon,
        };
        Ok(Some(Fitness { names, has_same_suffix: image.target == self.target }))
    }

    pub fn has(&self, kernel: &str) -> bool {
        self.names.contains(kernel)
    }

    /// For the message that says that there is none.
    pub fn describe_original(&self) -> String {
        let state = if self.is_relocatable { "relocatable" } else { "linked" };
        let names = crate::names::some_of(&Vec::from_iter(&self.names));
        format!("{state} cubin for {} with anything that the edit has ({names})", self.target)
    }

    /// The bytes that take the place of `original`.
    pub fn applied_to(&self, _original: &Cubin<'_>) -> Result<Vec<u8>, Error> {
        Ok(self.cubin.clone())
    }
}

fn is_cubin(file: &Binary) -> bool {
    let is_whole = |object: &Object<'_>| matches!(object.contents(), Ok(Contents::Cubin(bytes)) if bytes.len() == file.bytes().len());
    file.objects().first().is_some_and(is_whole)
}
