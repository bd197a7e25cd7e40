//! What `patch` reports.

use cudump_binary::Fault;
use serde::Serialize;

use crate::repack::SizeChange;

/// What patching did, or in a dry run would do.
#[derive(Debug, Clone, Serialize, Default)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Patching {
    /// As it was given.
    pub input: String,
    /// The same.
    pub edit: String,
    /// None in a dry run.
    pub output: Option<String>,
    /// For a folder, of all its files.
    pub size: SizeChange,
    /// Of all the members of a package, unpacked.
    pub installed_size: Option<SizeChange>,
    /// The cubins that were replaced.
    pub patched: Vec<PatchedImage>,
    /// The modules that have a changed kernel too, and stay as they are.
    pub other_copies: Vec<OtherCopy>,
    /// Each GPU that loads anything of the patched modules or the other copies.
    pub gpus: Vec<GpuAccount>,
    /// What may keep the edit from taking effect, and what else had to change.
    #[serde(serialize_with = "crate::json::messages")]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub warnings: Vec<Fault>,
    /// The members that could not be read. They are copied as they are, and may hold the old code.
    #[serde(serialize_with = "crate::json::messages")]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub errors: Vec<Fault>,
}

/// A cubin that was replaced.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PatchedImage {
    /// The name of its file in a package or folder.
    pub member: Option<String>,
    /// From 1 in its file.
    pub module: usize,
    /// The path to it in the input, as `--at` takes it.
    pub place: String,
    /// Such as `sm_90a`.
    pub target: String,
    /// Whether it is from before device linking.
    pub relocatable: bool,
    /// Of the cubin, unpacked.
    pub size: SizeChange,
    /// The functions whose machine code is changed or new, mangled.
    pub functions: Vec<String>,
}

/// A module with a kernel of the same name as a changed one, as each source file that uses a template has.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct OtherCopy {
    /// The name of its file in a package or folder.
    pub member: Option<String>,
    /// From 1 in its file.
    pub module: usize,
    /// The path to it in its file.
    pub location: String,
    /// Those of the changed kernels that it has, mangled.
    pub kernels: Vec<String>,
}

/// What one GPU runs from now on.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GpuAccount {
    /// Such as `sm_89`.
    pub gpu: String,
    /// Of the patched modules.
    pub runs: Runs,
    /// The targets that it loads of them, such as `sm_86` or `compute_80`.
    pub loads: Vec<String>,
    /// How many of the other copies it may load.
    pub other_copies: usize,
}

/// What a GPU takes of the patched modules.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Runs {
    /// The edited machine code.
    Edit,
    /// The edit in some of the modules, and not in others.
    Partly,
    /// It may take the edited cubin, but that is not known.
    Unknown,
    /// Other machine code, which lacks the edit.
    OtherCode,
    /// What the driver compiles from PTX, which lacks the edit.
    Ptx,
    /// They have no code for it.
    Nothing,
}
