//! The units that the driver loads.

use std::sync::OnceLock;

use cudump_binary::{Entry, Fault, Location};

use super::contents::Contents;
use super::image::Image;
use super::part::{Part, PartImages};
use super::prune_note::PruneNote;

/// A cubin without functions is smaller than this.
pub const MAX_EMPTY_SIZE: u64 = 16 << 10;

/// A fatbin with the relocatable fatbins that it was linked from, or a cubin or PTX text that stands alone.
pub struct Module<'a> {
    /// From 1 in its file.
    pub number: usize,
    pub origin: Origin,
    /// One, or none for code that has not been through device linking. There are more where a file does not tell which
    /// of several links a relocatable fatbin went into.
    pub linked: Vec<Part<'a>>,
    pub relocatable: Vec<Part<'a>>,
    /// Whether it was linked from relocatable fatbins that are not in this file.
    pub is_incomplete: bool,
    contents: OnceLock<Result<Contents, Fault>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The CUDA runtime registers it when the program starts.
    Registered,
    /// It is a file of its own.
    Bare,
    /// It lies in a data section, and the program decides whether to load it.
    Data,
}

impl<'a> Module<'a> {
    pub(super) fn new(origin: Origin, linked: Vec<Part<'a>>, relocatable: Vec<Part<'a>>) -> Self {
        Self { number: 0, origin, linked, relocatable, is_incomplete: false, contents: OnceLock::new() }
    }

    /// The linked parts, then the relocatable ones.
    pub fn parts(&self) -> impl Iterator<Item = &Part<'a>> {
        self.linked.iter().chain(&self.relocatable)
    }

    /// The linked parts. The relocatable ones follow with `all`, and where there is no linked code.
    pub fn shown_parts(&self, all: bool) -> impl Iterator<Item = &Part<'a>> {
        let all = all || self.linked.iter().all(|part| part.images().is_empty());
        self.parts().filter(move |part| all || !part.is_relocatable)
    }

    /// The images of [`shown_parts`](Self::shown_parts).
    pub fn images(&self, all: bool) -> impl Iterator<Item = Image<'a>> {
        self.shown_parts(all).flat_map(Part::images)
    }

    pub fn location(&self) -> Location<'a> {
        self.parts().next().map(|part| part.location).unwrap_or_default()
    }

    /// The paths of its source files with spaces between them, which few compilers record.
    pub fn source(&self) -> Option<String> {
        let identifier = self.images(false).find_map(|image| image.entry()?.identifier())?;
        Some(String::from_utf8_lossy(identifier).trim().to_owned())
    }

    /// The module as it would be with only some of its images.
    pub fn with_only(&self, keeps: impl Fn(&Image<'a>) -> bool) -> Self {
        let part = |part: &Part<'a>| Part {
            source: PartImages::Images(part.images().into_iter().filter(&keeps).collect()),
            host: part.host.clone(),
            ..*part
        };
        let (linked, relocatable) =
            (self.linked.iter().map(part).collect(), self.relocatable.iter().map(part).collect());
        Self { linked, relocatable, contents: OnceLock::new(), ..*self }
    }

    /// About how many bytes [`contents`](Self::contents) goes through.
    pub fn least_size(&self) -> u64 {
        let sizes = self.shown_parts(false).filter_map(|part| part.images().iter().map(Image::size_hint).min());
        sizes.fold(0, u64::saturating_add)
    }

    /// Unpacks one image of each part that it needs, the first time.
    pub fn contents(&self) -> Result<&Contents, Fault> {
        let read = || {
            let mut contents = Contents::of_parts(&self.linked)?;
            if !contents.has_code && !self.relocatable.is_empty() {
                let relocatable = Contents::of_parts(&self.relocatable)?;
                let has_variables = contents.has_variables || relocatable.has_variables;
                contents = Contents { has_variables, ..relocatable };
            }
            contents.is_emptied = contents.is_emptied && !self.registers_nothing();
            Ok(contents)
        };
        self.contents.get_or_init(read).as_ref().map_err(Fault::clone)
    }

    /// Whether it can be looked into, and has no kernel.
    pub fn lacks_kernels(&self) -> bool {
        self.images(true).all(|image| image.kind.is_readable_code())
            && self.contents().is_ok_and(|contents| contents.kernels.is_empty())
    }

    /// The module without the cubins of nothing that its device link made, if there are any. nvcc links for its default
    /// target unless it is told another, whatever the objects were built for.
    pub fn without_empty_links(&self) -> Option<Self> {
        if self.relocatable.is_empty() && !self.is_incomplete {
            return None;
        }
        let is_empty = |image: &Image<'a>| {
            !image.is_relocatable && image.size_hint() <= MAX_EMPTY_SIZE && image.holds_nothing().unwrap_or(false)
        };
        let has_any = self.linked.iter().any(|part| part.images().iter().any(is_empty));
        // The link also drops device functions that no kernel calls.
        let has_more = || self.contents().is_ok_and(|contents| !contents.kernels.is_empty() || contents.has_variables);
        (has_any && has_more()).then(|| self.with_only(|image| !is_empty(image)))
    }

    /// Whether `prune` emptied it and noted that it never had code for this GPU.
    pub fn was_not_for(&self, sm: u32) -> bool {
        self.entries().any(|entry| PruneNote::says_no_code(&entry, sm))
    }

    /// The kernels of which `prune` noted that this GPU gets no real code.
    pub fn lost_kernels(&self, sm: u32) -> impl Iterator<Item = &'a str> {
        self.entries().flat_map(move |entry| PruneNote::lost_kernels(&entry, sm))
    }

    fn entries(&self) -> impl Iterator<Item = Entry<'a>> {
        self.parts().filter_map(Part::fatbin).flat_map(|fatbin| fatbin.entries().flatten())
    }

    /// Whether it was found in a host file without section headers, which does not show what it registers.
    pub fn is_unplaced(&self) -> bool {
        self.origin == Origin::Data && self.location().section.is_none()
    }

    /// Whether the host shows that it has no kernel or variable here, whatever the images hold.
    pub fn registers_nothing(&self) -> bool {
        let ([part], [], false) = (&self.linked[..], &self.relocatable[..], self.is_incomplete) else { return false };
        let (Some(host), Some(fatbin)) = (&part.host, part.fatbin()) else { return false };
        host.registers_only_fatbins() || host.is_device_link(&fatbin)
    }
}
