//! The answer of `diff`, which is also its JSON.

use cudump_binary::Fault;
use serde::Serialize;

use super::alignment::ChangeKind;
use super::hunks::Hunk;
use super::pairing::Pair;
use super::ptx::PtxKernel;
use super::variables::ChangedVariable;
use crate::kernel::KernelSummary;
use crate::kernels::Offender;
use crate::profile::TimeDiff;

/// How two builds differ.
#[derive(Debug, Clone, Serialize, Default)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Diff {
    /// Whether all was read, and nothing differs.
    pub same: bool,
    /// The counts for each target.
    pub targets: Vec<TargetTotals>,
    /// The functions that only the new build has.
    pub added: Vec<KernelSummary>,
    /// Those that only the old one has.
    pub removed: Vec<KernelSummary>,
    /// Those that differ.
    pub changed: Vec<Change>,
    /// The variables that start with other values. They are not compared if a pattern picks kernels.
    pub changed_variables: Vec<ChangedVariable>,
    /// The kernels that have only PTX, where that came, went or changed.
    pub changed_ptx: Vec<PtxKernel>,
    /// One for each gate that a function fails.
    pub regressions: Vec<Offender>,
    /// The times, if both inputs are profiles.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub times: Option<TimeDiff>,
    /// What could not be read. The rest of the answer does not cover it.
    #[serde(serialize_with = "crate::json::messages")]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub errors: Vec<Fault>,
}

/// The functions of one target.
#[derive(Debug, Clone, Serialize, Default)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TargetTotals {
    /// As nvcc's `code=` spells it: `sm_90a`, `compute_90`.
    pub target: String,
    /// That of the old side, if it was chosen to be another.
    pub old_target: Option<String>,
    /// How many are the same.
    pub unchanged: usize,
    /// How many differ.
    pub changed: usize,
    /// How many only the new build has.
    pub added: usize,
    /// How many only the old one has.
    pub removed: usize,
    /// The bytes of machine code before.
    pub old_code_size: u64,
    /// The bytes now.
    pub new_code_size: u64,
}

/// A function that differs.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Change {
    /// Its figures before.
    pub old: KernelSummary,
    /// Its figures now.
    pub new: KernelSummary,
    /// The most significant kind of difference.
    pub kind: ChangeKind,
    /// How many of the old instructions have no equal.
    pub removed_instructions: usize,
    /// How many of the new ones have none.
    pub added_instructions: usize,
    /// The instructions that differ, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hunks: Option<Vec<Hunk>>,
    #[serde(skip)]
    pub(super) pair: Pair,
}
