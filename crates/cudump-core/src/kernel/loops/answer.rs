//! Loops and roles, as the JSON has them.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::kernel::measured::Figures;
use crate::kernel::site::SourcePlace;

/// A loop. Its figures include one turn of each loop within it, but for those that only wait, and no function that it calls.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LoopSummary {
    /// Its label in a listing, without the dot: `L1`.
    pub name: String,
    /// Where it is entered.
    pub address: u64,
    /// The name of the loop around it.
    pub parent: Option<String>,
    /// From 1.
    pub depth: usize,
    /// The line of its branch back, then that of the call that it was inlined for, and so on.
    pub source: Vec<SourcePlace>,
    /// Whether it only polls, as on an mbarrier or a lock.
    pub only_waits: bool,
    /// Whether it is the one most likely to take the time: by its tensor-core work, or else its size, and its depth.
    pub main: bool,
    /// An index among the kernel's roles.
    pub role: Option<usize>,
    /// On all its paths.
    pub instructions: usize,
    /// Those by class.
    pub mix: BTreeMap<&'static str, usize>,
    /// The stores and loads of its spills.
    pub spilled_bytes: u64,
    /// The loops within it that only wait.
    pub waits: usize,
    /// To issue one turn. It is known from Maxwell on.
    pub cycles: Option<Cycles>,
    /// What a turn on its longest path keeps busy for longest. It is null if the speed of a pipe that it uses is unknown.
    pub bound: Option<Bound>,
    /// What a profile counted in it, and in the loops within it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured: Option<Figures>,
    /// How often a warp came to its start in that profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turns: Option<u64>,
}

/// The stalls of one warp that waits for nothing, summed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Cycles {
    /// On the shortest path.
    pub least: u64,
    /// On the longest.
    pub most: u64,
}

/// However many warps share a scheduler, each of their turns takes at least this long.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Bound {
    /// `issue` for the scheduler itself, or a pipe as `explain` names it.
    pub pipe: &'static str,
    /// For how long it is busy.
    pub cycles: u64,
}

/// The code that only some warps of a kernel run, after they have set their number of registers.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Role {
    /// Of its `setmaxnreg`.
    pub address: u64,
    /// For each thread.
    pub registers: u32,
    /// The most that are live at once.
    pub live_peak: usize,
    /// Of its own code.
    pub instructions: usize,
    /// The stores and loads of its spills.
    pub spilled_bytes: u64,
    /// Those of `tensor`, `tma`, `cp.async`, `tensor memory`, `special` and `global` that it uses.
    pub work: Vec<&'static str>,
}
