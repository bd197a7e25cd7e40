//! The answer of `size`, which is also its JSON.

use std::collections::BTreeSet;
use std::ops::AddAssign;

use cudump_binary::Fault;
use serde::Serialize;
use strum::{EnumString, VariantNames};

use crate::version::Version;

/// What `size` can divide bytes by.
#[derive(Debug, Clone, Copy, PartialEq, EnumString, VariantNames, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Dimension {
    /// The target, such as `sm_90a` or `compute_90`.
    Arch,
    /// The file in a package or folder.
    File,
    /// A kernel's name without its template arguments.
    Template,
    /// Each kernel or device function.
    Kernel,
    /// The section of a cubin or host file.
    Section,
}

/// Where the bytes go.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Sizes {
    /// In the order given.
    pub inputs: Vec<InputSize>,
    /// Of all inputs.
    pub total: Amount,
    /// The part of the total that is fatbins, cubins and PTX.
    pub device_code: Amount,
    /// The older build, if one was given.
    pub against: Option<Against>,
    /// The limit that was given.
    pub max: Option<u64>,
    /// One for each way of dividing.
    pub breakdowns: Vec<Breakdown>,
    /// The kernels that are there several times.
    pub duplicates: Vec<Duplicate>,
    /// What would make it smaller.
    pub savings: Savings,
    /// Which kernels were launched, if profiles were given and could be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// What could not be read. The rest of the answer does not cover it.
    #[serde(serialize_with = "crate::json::messages")]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub errors: Vec<Fault>,
}

/// One of the inputs.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct InputSize {
    /// As it was given.
    pub path: String,
    /// On disk.
    pub size: u64,
    /// Whether it is larger than `max`.
    pub over_max: bool,
}

/// The older build.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Against {
    /// As it was given.
    pub path: String,
    /// On disk.
    pub size: u64,
    /// Of all its files.
    pub total: Amount,
}

/// All bytes, divided in one way.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Breakdown {
    /// The dimension of each level of rows, outermost first.
    pub by: Vec<Dimension>,
    /// They add up to the total.
    pub rows: Vec<Row>,
}

/// The bytes of one file, target, template, kernel or section.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Row {
    /// In brackets if the dimension does not apply to these bytes.
    pub name: String,
    /// For a kernel. There are several if each source file has its own copy.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mangled: Vec<String>,
    /// For a template: how many functions were made of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instances: Option<usize>,
    /// In the inputs.
    #[serde(flatten)]
    pub amount: Amount,
    /// In the older build, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<Amount>,
    /// Its bytes by the next dimension.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rows: Vec<Row>,
}

/// Some bytes, measured in three ways.
#[derive(Serialize, Debug, Clone, Copy, Default, PartialEq)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Amount {
    /// In the files as they are installed.
    pub stored: u64,
    /// With the fatbins' entries decompressed.
    pub unpacked: u64,
    /// In the wheel. `None` for what is in none.
    pub download: Option<u64>,
    /// Whether `stored` is a share of compressed bytes.
    pub stored_is_estimate: bool,
    /// The same for `download`.
    pub download_is_estimate: bool,
}

impl Amount {
    pub(super) fn plain(size: u64, download: Option<u64>) -> Self {
        Self { stored: size, unpacked: size, download, ..Self::default() }
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.stored = self.stored.saturating_add(other.stored);
        self.unpacked = self.unpacked.saturating_add(other.unpacked);
        self.download = self.download.into_iter().chain(other.download).reduce(u64::saturating_add);
        self.stored_is_estimate |= other.stored_is_estimate;
        self.download_is_estimate |= other.download_is_estimate;
    }
}

/// A kernel that is there several times.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Duplicate {
    /// In what sense the copies are the same.
    pub kind: DuplicateKind,
    /// Demangled.
    pub names: Vec<String>,
    /// As in the symbol table.
    pub mangled: Vec<String>,
    /// The most that one target has.
    pub copies: usize,
    /// Those for which there are copies.
    pub targets: Vec<String>,
    /// The modules that have them.
    pub places: Vec<DuplicatePlace>,
    /// Of all copies but the largest for each target.
    pub wasted: Amount,
}

/// In what sense kernels are the same.
#[derive(Debug, Serialize, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum DuplicateKind {
    /// Several modules of a file have a kernel of this name.
    Repeated,
    /// The machine code is the same, byte for byte.
    Identical,
}

/// A module that has a copy.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DuplicatePlace {
    /// As in the rows by file.
    pub file: String,
    /// From 1 in its file.
    pub module: usize,
}

/// The kernels by whether some profiles have them. The bytes are their own, for all targets and with their PTX.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Usage {
    /// How many the profiles name.
    pub recorded_kernels: usize,
    /// How many of those are in the inputs.
    pub found_kernels: usize,
    /// Those that were launched.
    pub launched: KernelBytes,
    /// Those that were not. Another run may need them.
    pub never_launched: KernelBytes,
    /// Those of a template of which a profile has an instantiation that was not found by its demangled name.
    pub undecided: KernelBytes,
    /// Those that were never launched, the largest first.
    pub never_launched_templates: Vec<Row>,
    /// What the profiles cannot show.
    pub notes: Vec<String>,
}

/// Some kernels.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct KernelBytes {
    /// How many names they have.
    pub kernels: usize,
    /// Their size.
    #[serde(flatten)]
    pub amount: Amount,
}

/// What would make it smaller.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Savings {
    /// Leaving out each target.
    pub drop: Vec<TargetSaving>,
    /// Compressing with zstd, if that would help.
    pub recompress: Option<Recompression>,
    /// What `-lineinfo` and `-G` added to the cubins and PTX.
    pub debug_information: Option<Amount>,
}

/// What leaving out one target would save and cost.
#[derive(Debug, Clone, Serialize, Default)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TargetSaving {
    /// As nvcc's `code=` spells it: `sm_90a`, `compute_90`.
    pub target: String,
    /// The bytes that would go.
    pub saves: Amount,
    /// The GPUs on which some module would then need JIT compilation.
    pub then_jit: Vec<String>,
    /// Those on which one would no longer run.
    pub then_fails: Vec<String>,
    /// Those that would get stubs in place of real kernels.
    pub then_stubs: Vec<String>,
    /// The mangled names of those kernels.
    pub stub_kernels: BTreeSet<String>,
    /// The GPUs that would get other code of NVIDIA's libraries, which is not checked for stubs.
    pub then_unchecked: Vec<String>,
}

/// What `prune --recompress` would do, estimated from samples.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Recompression {
    /// The bytes that would go.
    pub saves: Amount,
    /// The oldest driver that could then load it.
    pub needs_driver: Option<u32>,
    /// The CUDA version of that driver.
    pub needs_cuda: Version,
}
