//! What `check` finds.

use std::collections::BTreeMap;
use std::sync::Arc;

use cudump_binary::Fault;
use serde::Serialize;
use strum::{Display, EnumString, VariantArray, VariantNames};

pub use crate::kernel::SourcePlace;
use crate::kernel::{FunctionName, Site};

/// A kind of fault.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, EnumString, VariantArray, VariantNames,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Rule {
    /// A control code that lets an instruction issue too early, or a stale reuse flag.
    Hazard,
}

/// The verdicts on some functions, and the faults in them.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Check {
    /// Whether everything could be read, and no finding is an error that was not allowed. A verdict may be unknown.
    pub passed: bool,
    /// Kernels and device functions, once for each target.
    pub kernels: Vec<CheckedKernel>,
    /// In the order of the kernels.
    pub findings: Vec<Finding>,
    /// What could not be read. The rest of the answer does not cover it.
    #[serde(serialize_with = "crate::json::messages")]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub errors: Vec<Fault>,
}

/// A function and its verdicts.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CheckedKernel {
    /// Its name.
    #[serde(flatten)]
    pub name: Arc<FunctionName>,
    /// Where it is.
    #[serde(flatten)]
    pub site: Site,
    /// Whether the host can launch it.
    pub kernel: bool,
    /// One for each rule that was asked for. A function in another section that it calls has its own.
    #[cfg_attr(test, schemars(with = "BTreeMap<String, Verdict>"))]
    pub verdicts: BTreeMap<Rule, Verdict>,
    /// For each rule that could not be settled, why not.
    #[cfg_attr(test, schemars(with = "BTreeMap<String, String>"))]
    pub reasons: BTreeMap<Rule, String>,
}

/// What a rule says of a function.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// No path has such a fault.
    Clean,
    /// There is an error.
    Found,
    /// None was found, and there may be one.
    Unknown,
}

/// How sure a finding is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Display)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Severity {
    /// It is a fault.
    Error,
    /// It may be one.
    Warning,
}

/// A fault in a function.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    /// The rule that found it.
    pub rule: Rule,
    /// For a hazard: `missing-wait`, `short-stall`, `early-wait` or `stale-reuse`.
    pub kind: &'static str,
    /// How sure it is.
    pub severity: Severity,
    /// Whether its function is one whose findings were allowed.
    pub allowed: bool,
    /// The function's name.
    #[serde(flatten)]
    pub name: Arc<FunctionName>,
    /// Where the function is.
    #[serde(flatten)]
    pub site: Site,
    /// The instruction that comes too early or goes wrong.
    #[serde(flatten)]
    pub instruction: Located,
    /// The other instruction, if it takes two.
    pub related: Option<Located>,
    /// The register that it is about.
    pub register: Option<String>,
    /// What is wrong.
    pub message: String,
    /// How to fix it.
    pub fix: String,
    /// The instructions that the fix changes, as they should be.
    pub fixed: Vec<Located>,
}

/// An instruction of a finding.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Located {
    /// From the start of its section.
    pub address: u64,
    /// Such as `[B------:R-:W2:-:S01]`.
    pub control_code: Option<String>,
    /// As in a listing.
    pub text: String,
    /// Its line, then that of the call that it was inlined for, and so on. Empty without line information.
    pub source: Vec<SourcePlace>,
}

impl Finding {
    /// Whether it makes the check fail.
    pub fn fails(&self) -> bool {
        self.severity == Severity::Error && !self.allowed
    }
}
