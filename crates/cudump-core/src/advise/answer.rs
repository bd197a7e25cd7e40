//! What `advise` takes, and what it finds.

use std::sync::Arc;

use cudump_binary::Fault;
use serde::Serialize;
use strum::{Display, EnumString, VariantArray, VariantNames};

use crate::gpus::Gpu;
use crate::kernel::loops::{LoopSummary, Role};
use crate::kernel::measured::{MeasuredKernel, Recorded};
use crate::kernel::{FunctionName, Site, SourcePlace};
use crate::launch::{LaunchOptions, LaunchSummary};
use crate::query::Query;

/// What to advise on.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Which functions. Device functions are always included.
    pub query: Query,
    /// How they are launched.
    pub launch: LaunchOptions,
    /// Only the code that this GPU loads, with its occupancy and pipes. The default is each target's own GPU.
    pub gpu: Option<&'static Gpu>,
    /// A finding of one of these rules fails.
    pub fail_on: Vec<Rule>,
}

/// A cause of slowness.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Display, EnumString, VariantArray, VariantNames)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Rule {
    /// The lanes of a warp reach different words of one bank of shared memory.
    BankConflict,
    /// A warp's access to global memory touches sectors of which it uses little.
    Uncoalesced,
    /// A thread's neighbouring loads or stores could be one.
    Vectorize,
    /// Floats are converted to doubles, computed with, and converted back.
    Fp64,
    /// A loop divides integers by a variable.
    IntegerDivision,
    /// A loop has a division or a function of floats that is exact, and so long.
    SlowPath,
    /// An array with a variable index is in local memory.
    LocalArray,
    /// Registers are spilled to local memory.
    Spills,
    /// The lanes of a warp make different numbers of turns.
    DivergentLoop,
    /// A few registers or bytes of shared memory cost a whole block.
    Occupancy,
    /// It was built for the debugger.
    DebugBuild,
}

/// What makes some functions slow.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Advice {
    /// Whether everything could be read, and no finding fails. A kernel may still have something `unknown`.
    pub passed: bool,
    /// Kernels and device functions, once for each target.
    pub kernels: Vec<AdvisedKernel>,
    /// The costliest first.
    pub findings: Vec<Finding>,
    /// What could not be read. The rest of the answer does not cover it.
    #[serde(serialize_with = "crate::json::messages")]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub errors: Vec<Fault>,
}

/// A function, with its loops and accesses.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AdvisedKernel {
    /// Its name.
    #[serde(flatten)]
    pub name: Arc<FunctionName>,
    /// Where it is.
    #[serde(flatten)]
    pub site: Site,
    /// Whether the host can launch it.
    pub kernel: bool,
    /// Whether it only returns, prints or traps.
    pub stub: bool,
    /// That with which its threads were followed. Those of a device function are not.
    pub launch: Option<LaunchSummary>,
    /// Why its threads were not followed to the end, so that findings on accesses and divergence may lack.
    pub unknown: Option<String>,
    /// Each is followed by those within it.
    pub loops: Vec<LoopSummary>,
    /// Those of a kernel whose warps trade registers.
    pub roles: Vec<Role>,
    /// To shared and global memory, in the order of the code. A `cp.async` has one for each. Those that no thread makes in
    /// this launch are left out.
    pub accesses: Vec<MemoryAccess>,
    /// Its launches, if its cubin is in a profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded: Option<Recorded>,
    /// What that profile counted in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured: Option<MeasuredKernel>,
}

/// A load, a store or an atomic.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MemoryAccess {
    /// Of its instruction.
    pub address: u64,
    /// Without modifiers.
    pub mnemonic: &'static str,
    /// `shared`, `global`, or `generic` if that is not known.
    pub space: &'static str,
    /// For the block's worst warp, its passes through the banks or its sectors of 32 bytes. It is null if that is not known.
    pub transactions: Option<u32>,
    /// The least and the most that it can be, where it depends on alignment or on which lanes are active.
    pub range: Option<[u32; 2]>,
    /// How many that warp's bytes would take at best.
    pub ideal: Option<u32>,
    /// The name of the innermost loop that it is in.
    pub r#loop: Option<String>,
    /// Its line, then that of the call that it was inlined for, and so on.
    pub source: Vec<SourcePlace>,
}

/// How a [`Finding`] is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Display)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Basis {
    /// From the machine code.
    Predicted,
    /// The hardware counted it in the profile that holds the cubin.
    Measured,
}

/// Something that costs time.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    /// The rule that found it.
    pub rule: Rule,
    /// How the waste is known.
    pub basis: Basis,
    /// The share of a profile's samples for which its instructions are to blame.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub samples_percent: Option<f64>,
    /// Whether that is one of the rules to fail on.
    pub fails: bool,
    /// The function's name.
    #[serde(flatten)]
    pub name: Arc<FunctionName>,
    /// Where the function is.
    #[serde(flatten)]
    pub site: Site,
    /// Of the costliest of its instructions.
    pub address: u64,
    /// Of all of them.
    pub addresses: Vec<u64>,
    /// The line of that instruction, then that of the call that it was inlined for, and so on.
    pub source: Vec<SourcePlace>,
    /// The name of the innermost loop that it is in.
    pub r#loop: Option<String>,
    /// The evidence.
    pub message: String,
    /// What to do.
    pub fix: String,
    /// What it takes for given.
    pub assumptions: Vec<String>,
    /// For a conflict or an uncoalesced access, each lane's address in the worst warp, from some multiple of 128.
    pub lanes: Vec<Option<u32>>,
    /// For ranking: about the cycles that a warp wastes, if each loop makes 8 turns or as many as a profile counted.
    pub cost: u64,
}

impl Finding {
    /// The evidence, the fix and the assumptions, as sentences.
    pub fn text(&self) -> String {
        let assumptions = (!self.assumptions.is_empty()).then(|| format!(" (if {})", self.assumptions.join(" and ")));
        format!("{}{}. {}.", self.message, assumptions.unwrap_or_default(), self.fix)
    }
}
