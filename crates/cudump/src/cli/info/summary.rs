//! Adds up the device code of files.

use std::collections::{BTreeMap, BTreeSet};

use cudump_binary::{Compression, EntryKind, Target};
use serde::Serialize;

use crate::gpus::{Fit, Gpu, Version};
use crate::inputs::{File, Image, Module, Origin, Part};
use crate::ordered;
use crate::show::Progress;

#[derive(Serialize, Default)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Summary {
    /// Each counts once in its module, however many targets it has. Those in data sections count apart.
    pub kernels: usize,
    pub kernels_in_data: usize,
    /// Those with code, outside data sections.
    pub modules: usize,
    pub toolkits: BTreeSet<Version>,
    /// Stored bytes by method.
    pub compression: BTreeMap<&'static str, u64>,
    pub linked: Code,
    pub relocatable: Code,
    pub in_data: Code,
}

#[derive(Serialize, Default)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Code {
    /// A cubin or PTX text that stands alone counts as one.
    pub fatbins: usize,
    /// Those of them that hold no function, like the one that nvcc adds when it links.
    pub empty_fatbins: usize,
    pub stored: u64,
    pub unpacked: u64,
    pub targets: Vec<Row>,
}

#[derive(Serialize, Clone)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Row {
    pub target: String,
    /// `cubin`, `ptx`, `lto-ir`, `tile-ir` or `other`.
    pub kind: &'static str,
    /// How many fatbins that are not empty have this target.
    pub fatbins: usize,
    pub stored: u64,
    pub unpacked: u64,
    /// The newest.
    pub ptx_version: Option<Version>,
    /// Those that can load it.
    pub gpus: Vec<String>,
    #[serde(skip)]
    pub architecture: Target,
}

impl Summary {
    pub fn of(file: &File, progress: &Progress, errors: &mut Vec<String>) -> Self {
        let modules = file.modules(errors);
        let work = Module::least_size;
        progress.expect(modules.iter().map(work).sum());
        let all_contents = ordered::collect(&modules, work, |module| {
            let contents = module.contents();
            progress.advance(work(module));
            contents
        });
        let mut summary = Self::default();
        for (module, contents) in modules.iter().zip(all_contents) {
            let contents = contents.map_err(|error| errors.push(file.place.fault(error))).ok();
            let has_code = contents.is_none_or(|contents| contents.has_code);
            let kernels = contents.map_or(0, |contents| contents.kernels.len());
            summary.toolkits.extend(contents.and_then(|contents| contents.toolkit));
            if module.origin == Origin::Data {
                summary.kernels_in_data += kernels;
            } else {
                summary.kernels += kernels;
                summary.modules += usize::from(has_code);
            }
            module.parts().for_each(|part| summary.add_part(module.origin, part, has_code));
        }
        summary
    }

    pub fn has_code(&self) -> bool {
        self.linked.fatbins + self.relocatable.fatbins + self.in_data.fatbins > 0
    }

    pub fn stored(&self) -> u64 {
        self.linked.stored + self.relocatable.stored + self.in_data.stored
    }

    pub fn add(&mut self, other: &Self) {
        self.kernels += other.kernels;
        self.kernels_in_data += other.kernels_in_data;
        self.modules += other.modules;
        self.toolkits.extend(&other.toolkits);
        other.compression.iter().for_each(|(method, size)| *self.compression.entry(method).or_default() += size);
        self.linked.add(&other.linked);
        self.relocatable.add(&other.relocatable);
        self.in_data.add(&other.in_data);
    }

    fn add_part(&mut self, origin: Origin, part: &Part<'_>, has_code: bool) {
        let images = part.images();
        let has_code = has_code && !images.is_empty();
        let mut code = Code { fatbins: 1, empty_fatbins: usize::from(!has_code), ..Code::default() };
        for image in images {
            let row = Row::of(&image);
            *self.compression.entry(method_name(image.compression())).or_default() += row.stored;
            code.add_row(row);
        }
        code.targets.iter_mut().for_each(|row| row.fatbins = usize::from(has_code));
        match origin {
            Origin::Data => self.in_data.add(&code),
            _ if part.is_relocatable => self.relocatable.add(&code),
            _ => self.linked.add(&code),
        }
    }
}

impl Code {
    fn add(&mut self, other: &Self) {
        self.fatbins += other.fatbins;
        self.empty_fatbins += other.empty_fatbins;
        other.targets.iter().for_each(|row| self.add_row(row.clone()));
    }

    fn add_row(&mut self, row: Row) {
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

impl Row {
    fn of(image: &Image<'_>) -> Self {
        let loads = |gpu: &&Gpu| match image.kind {
            kind if kind.is_cubin() => gpu.runs_cubin(image.target) == Fit::Yes,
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

fn method_name(method: Compression) -> &'static str {
    match method {
        Compression::None => "none",
        Compression::Zlib => "zlib",
        Compression::Lz4 => "lz4",
        Compression::Zstd => "zstd",
        _ => "unknown",
    }
}
