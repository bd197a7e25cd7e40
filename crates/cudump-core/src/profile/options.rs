use crate::inputs::Input;
use crate::names::Pattern;

/// Which part of the profiles to sum up, and what to add. An empty list selects everything.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Only what starts at or after this many nanoseconds from a file's first event.
    pub from: Option<u64>,
    /// Only what starts before.
    pub to: Option<u64>,
    /// Only what a process did, and gave its GPUs, during the ranges with these names.
    pub ranges: Vec<Pattern>,
    /// Only the GPUs with these IDs.
    pub devices: Vec<u32>,
    /// Only these kernels, and the calls that launched them.
    pub kernels: Vec<Pattern>,
    /// Whether to list every launch and copy.
    pub trace: bool,
    /// The metrics of Nsight Compute to add to each kernel.
    pub metrics: Vec<Pattern>,
    /// Binaries or packages in which to look for the kernels' code.
    pub binaries: Vec<Input>,
}
