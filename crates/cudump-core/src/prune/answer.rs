//! What `prune` reports.

use cudump_binary::Fault;
use serde::Serialize;

use crate::code_name::CodeName;
use crate::losses::Loss;
use crate::repack::SizeChange;

/// What pruning did, or in a dry run would do.
#[derive(Debug, Clone, Serialize, Default)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Pruning {
    /// As it was given.
    pub input: String,
    /// None in a dry run.
    pub output: Option<String>,
    /// For a folder, of all its files.
    pub size: SizeChange,
    /// Of all the members of a package, unpacked.
    pub installed_size: Option<SizeChange>,
    /// The input itself, or those of its files that have device code.
    pub files: Vec<PrunedFile>,
    /// The GPUs that were asked for, and then the others that lose something.
    pub gpus: Vec<GpuAccount>,
    /// The oldest driver branch that reads the result, if entries were recompressed.
    pub oldest_driver: Option<u32>,
    /// What was left as it is, and why.
    #[serde(serialize_with = "crate::json::messages")]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub warnings: Vec<Fault>,
    /// The members that could not be read. They are copied as they are.
    #[serde(serialize_with = "crate::json::messages")]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub errors: Vec<Fault>,
}

/// What pruning does to one file.
#[derive(Debug, Clone, Serialize, Default)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PrunedFile {
    /// Its name in a package or folder.
    pub member: Option<String>,
    /// Before and after.
    pub size: SizeChange,
    /// Whether it is one cubin or PTX text, which stays or goes as a whole.
    pub loose: bool,
    /// What stays and goes of each.
    pub targets: Vec<TargetTally>,
    /// How many entries got smaller with zstd.
    pub recompressed: usize,
    /// The modules that had code or variables, and have none left.
    pub emptied: Vec<Emptied>,
    /// How many fatbins and cubins lie among other data, where they have to stay as they are.
    pub left_in_data: usize,
}

/// How many entries of a target stay and go.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TargetTally {
    /// As nvcc's `code=` spells it: `sm_90a`, `compute_90`.
    pub target: String,
    /// Whether it is from before device linking.
    pub relocatable: bool,
    /// How many stay.
    pub kept: usize,
    /// How many go.
    pub removed: usize,
    #[serde(skip)]
    #[doc(hidden)]
    pub code: CodeName,
}

/// A module that has nothing left.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Emptied {
    /// From 1 in its file.
    pub module: usize,
    /// The path to it in its file.
    pub location: String,
    /// Mangled.
    pub kernels: Vec<String>,
}

/// What pruning does to one GPU.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GpuAccount {
    /// Such as `sm_89`.
    pub gpu: String,
    /// Whether `--gpu` named it.
    pub asked: bool,
    /// For a GPU that was asked for: how many modules failed on it before.
    pub failing_before: Option<usize>,
    /// None if it loses nothing.
    pub loss: Option<Loss>,
}

impl PrunedFile {
    /// Whether anything was removed or recompressed.
    pub fn is_changed(&self) -> bool {
        self.recompressed > 0 || self.targets.iter().any(|tally| tally.removed > 0)
    }
}
