//! Adds up the device code of files.

use std::collections::{BTreeMap, BTreeSet};

use cudump_binary::{Compression, EntryKind, Fault, Target};
use serde::Serialize;

use crate::gpus::{Fit, Gpu};
use crate::inputs::{Contents, File, Image, Module, Origin, Part};
use crate::ordered;
use crate::progress::Progress;
use crate::version::Version;

/// An image without code is no larger than this, so a larger one need not be unpacked.
const MAY_BE_EMPTY: u64 = 32 << 10;

/// The device code of one or more files.
#[derive(Debug, Clone, Serialize, Default)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CodeSummary {
    /// Each counts once in its module, however many targets it has. Those in data sections count apart.
    pub kernels: usize,
    /// Those in data sections.
    pub kernels_in_data: usize,
    /// Those of `kernels` that the driver can compile from PTX.
    pub kernels_with_ptx: usize,
    /// Those with code, outside data sections.
    pub modules: usize,
    /// Those that pruning left without any entry.
    pub emptied_modules: usize,
    /// The CUDA releases that built it.
    pub toolkits: BTreeSet<Version>,
    /// Stored bytes by method.
    pub compression: BTreeMap<&'static str, u64>,
    /// The code that the runtime registers, or that stands alone.
    pub linked: CodeGroup,
    /// The code from before device linking.
    pub relocatable: CodeGroup,
    /// The code in data sections, which the program loads by itself.
    pub in_data: CodeGroup,
    /// The newest ISA version of each PTX target that has kernels.
    #[serde(skip)]
    pub ptx_of_kernels: BTreeMap<Target, Option<Version>>,
}

/// The fatbins of one sort, by target.
#[derive(Debug, Clone, Serialize, Default)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CodeGroup {
    /// A cubin or PTX text that stands alone counts as one.
    pub fatbins: usize,
    /// Those of them that hold no function, like the one that nvcc adds when it links.
    pub empty_fatbins: usize,
    /// Those of them that are another file's kernels for another target.
    #[serde(skip)]
    pub twins: usize,
    /// Its bytes in the file.
    pub stored: u64,
    /// Its bytes when decompressed.
    pub unpacked: u64,
    /// Machine code first, then PTX.
    pub targets: Vec<TargetRow>,
}

/// The code for one target.
#[derive(Debug, Serialize, Clone)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TargetRow {
    /// As nvcc's `code=` spells it: `sm_90a`, `compute_90`.
    pub target: String,
    /// `cubin`, `ptx`, `lto-ir`, `tile-ir` or `other`.
    pub kind: &'static str,
    /// How many fatbins have code for this target.
    pub fatbins: usize,
    /// Its bytes in the file.
    pub stored: u64,
    /// Its bytes when decompressed.
    pub unpacked: u64,
    /// The newest.
    pub ptx_version: Option<Version>,
    /// Those that can load it.
    pub gpus: Vec<String>,
    /// The target, without its kind.
    #[serde(skip)]
    pub architecture: Target,
}

impl CodeSummary {
    pub(super) fn of(file: &File, modules: &[Module<'_>], progress: &Progress, errors: &mut Vec<Fault>) -> Self {
        progress.expect(modules.iter().map(Module::least_size).sum());
        let of_modules = ordered::collect(modules, Module::least_size, |module| {
            let summary = Self::of_module(module);
            progress.advance(module.least_size());
            summary
        });
        let mut summary = Self::default();
        of_modules.iter().for_each(|module| summary.add(module));
        errors.extend(modules.iter().filter_map(|module| Some(file.place.locate(module.contents().err()?))));
        summary
    }

    fn of_module(module: &Module<'_>) -> Self {
        let contents = module.contents().ok();
        let has_code = contents.is_none_or(|contents| contents.has_code);
        let kernels = contents.map_or(0, |contents| contents.kernels.len());
        let mut summary = Self::default();
        summary.toolkits.extend(contents.and_then(|contents| contents.toolkit));
        module.parts().for_each(|part| summary.add_part(module.origin, part, has_code));
        if module.origin == Origin::Data {
            return Self { kernels_in_data: kernels, ..summary };
        }
        for image in ptx_of_kernels(module).iter().filter(|_| kernels > 0) {
            summary.kernels_with_ptx = kernels;
            summary.ptx_of_kernels.insert(image.target, image.ptx_version());
        }
        let is_emptied = !has_code && contents.is_some_and(|contents| contents.is_emptied);
        Self { kernels, modules: usize::from(has_code), emptied_modules: usize::from(is_emptied), ..summary }
    }

    /// Whether there is any fatbin, cubin or PTX text.
    pub fn has_code(&self) -> bool {
        self.linked.fatbins + self.relocatable.fatbins + self.in_data.fatbins > 0
    }

    /// The bytes that all of it takes in the files.
    pub fn stored(&self) -> u64 {
        self.linked.stored + self.relocatable.stored + self.in_data.stored
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.kernels += other.kernels;
        self.kernels_in_data += other.kernels_in_data;
        self.kernels_with_ptx += other.kernels_with_ptx;
        self.modules += other.modules;
        self.emptied_modules += other.emptied_modules;
        for (&target, &version) in &other.ptx_of_kernels {
            let newest = self.ptx_of_kernels.entry(target).or_default();
            *newest = version.max(*newest);
        }
        self.toolkits.extend(&other.toolkits);
        other.compression.iter().for_each(|(method, size)| *self.compression.entry(method).or_default() += size);
        self.linked.add(&other.linked);
        self.relocatable.add(&other.relocatable);
        self.in_data.add(&other.in_data);
    }

    fn add_part(&mut self, origin: Origin, part: &Part<'_>, has_code: bool) {
        let images = part.images();
        let has_code = has_code && !images.is_empty();
        let mut code = CodeGroup { fatbins: 1, empty_fatbins: usize::from(!has_code), ..CodeGroup::default() };
        for image in images {
            let is_empty = || small_contents(&image).is_some_and(|contents| !contents.has_code);
            let is_counted = has_code && (!image.kind.has_target() || !is_empty());
            let row = TargetRow { fatbins: usize::from(is_counted), ..TargetRow::of(&image) };
            *self.compression.entry(method_name(image.compression())).or_default() += row.stored;
            code.add_row(row);
        }
        code.targets.iter_mut().for_each(|row| row.fatbins = row.fatbins.min(1));
        match origin {
            Origin::Data => self.in_data.add(&code),
            _ if part.is_relocatable => self.relocatable.add(&code),
            _ => self.linked.add(&code),
        }
    }
}

impl CodeGroup {
    fn add(&mut self, other: &Self) {
        self.fatbins += other.fatbins;
        self.empty_fatbins += other.empty_fatbins;
        other.targets.iter().for_each(|row| self.add_row(row.clone()));
    }

    fn add_row(&mut self, row: TargetRow) {
        self.stored += row.stored;
        self.unpacked = self.unpacked.saturating_add(row.unpacked);
        match self.targets.binary_search_by(|other| other.order().cmp(&row.order())) {
            Err(position) => self.targets.insert(position, row),
            Ok(position) => {
                let sum = &mut self.targets[position];
                sum.fatbins += row.fatbins;
                sum.stored += row.stored;
                sum.unpacked = sum.unpacked.saturating_add(row.unpacked);
                sum.ptx_version = sum.ptx_version.max(row.ptx_version);
            }
        }
    }
}

impl TargetRow {
    fn of(image: &Image<'_>) -> Self {
        let loads = |gpu: &&Gpu| match image.kind {
            kind if kind.is_cubin() => gpu.runs_image(image) == Fit::Yes,
            kind => kind.is_ptx() && gpu.compiles_ptx(image.target),
        };
        let kind = match image.kind {
            kind if kind.is_cubin() => "cubin",
            kind if kind.is_ptx() => "ptx",
            EntryKind::LTO_IR => "lto-ir",
            EntryKind::TILE_IR => "tile-ir",
            _ => "other",
        };
        Self {
            target: image.target_name(),
            kind,
            fatbins: 0,
            stored: image.header_size() + image.stored_size,
            unpacked: image.unpacked_size().saturating_add(image.header_size()),
            ptx_version: image.ptx_version(),
            gpus: Gpu::all().iter().filter(loads).map(Gpu::to_string).collect(),
            architecture: image.target,
        }
    }

    fn order(&self) -> impl Ord {
        (self.kind != "cubin", self.kind != "ptx", self.kind, self.architecture, &self.target)
    }
}

/// The driver links relocatable PTX only if every source file has some.
fn ptx_of_kernels<'a>(module: &Module<'a>) -> Vec<Image<'a>> {
    let ptx = |part: &Part<'a>| part.images().into_iter().filter(|image| image.kind.is_ptx());
    let can_link = module.relocatable.iter().all(|part| ptx(part).next().is_some());
    let images = module.parts().filter(|part| can_link || !part.is_relocatable).flat_map(ptx);
    images.filter(|image| small_contents(image).is_none_or(|contents| !contents.kernels.is_empty())).collect()
}

fn small_contents(image: &Image<'_>) -> Option<Contents> {
    (image.size_hint() <= MAY_BE_EMPTY).then(|| image.contents().ok()).flatten()
}

fn method_name(method: Compression) -> &'static str {
    match method {
        Compression::None => "none",
        Compression::Zlib => "zlib",
        Compression::Lz4 => "lz4",
        Compression::Zstd => "zstd",
        _ => "unknown",
    }
}
