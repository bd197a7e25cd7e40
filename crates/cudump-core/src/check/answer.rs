//! What `check` is asked, and what it finds.

use std::collections::BTreeMap;
use std::sync::Arc;

use cudump_binary::Fault;
use serde::Serialize;
use strum::{Display, EnumString, VariantArray, VariantNames};

pub use crate::kernel::SourcePlace;
use crate::kernel::{FunctionName, Site};
use crate::launch::{LaunchOptions, LaunchSummary};
use crate::names::Pattern;
use crate::query::Query;

/// What to check.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Which functions. Device functions are always included, and so is all that the chosen ones call by name.
    pub query: Query,
    /// Which rules. Without any, all of them.
    pub only: Vec<Rule>,
    /// The functions whose findings do not make the check fail.
    pub allow: Vec<Pattern>,
    /// How the kernels are launched.
    pub launch: LaunchOptions,
    /// How many times the usual budget a kernel may take. 0 counts as 1.
    pub effort: u32,
}

/// A kind of fault.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, EnumString, VariantArray, VariantNames,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Rule {
    /// Two threads on one byte of shared memory, one of them writing, with no barrier between.
    Race,
    /// An access outside shared, local or constant memory, or outside a buffer of a given size.
    OutOfBounds,
    /// An access whose address is no multiple of its width.
    Misaligned,
    /// A barrier that only part of the block reaches, or a mask that names absent lanes.
    DivergentBarrier,
    /// Shared memory or a register that is read, with effect, before any write.
    Uninitialized,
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
    /// The launch that the threads were followed with, if they were.
    pub launch: Option<LaunchSummary>,
    /// One for each rule that was asked for. A device function has only that of `hazard`: the other rules cover it as
    /// part of each kernel that calls it.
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
    /// Which of the rule's faults it is, such as `read-after-write`, `past-end` or `missing-wait`.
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
    /// The `threadIdx` of a thread that does it, and of the other one if it takes two.
    pub threads: Vec<[u32; 3]>,
    /// The byte that it is about.
    pub memory: Option<MemoryPlace>,
    /// What is wrong.
    pub message: String,
    /// When it happens, unless it always does. For a warning, why it is no error.
    pub condition: Option<String>,
    /// How to fix it.
    pub fix: String,
    /// The instructions that the fix changes, as they should be.
    pub fixed: Vec<Located>,
}

/// A byte of memory.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MemoryPlace {
    /// `shared`, `local`, `constant` or `global`.
    pub space: String,
    /// From the start of the block's shared memory, the thread's stack, the bank or the buffer.
    pub offset: i64,
}

/// An instruction of a finding.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Located {
    /// From the start of its section.
    pub address: u64,
    /// The symbol of the function that holds it, if that is another section than the finding's.
    pub function: Option<String>,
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
