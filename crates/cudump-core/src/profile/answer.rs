//! What `profile` finds. Times are in nanoseconds, and sizes in bytes.

use std::collections::BTreeMap;
use std::sync::Arc;

use cudump_binary::Fault;
use cudump_profile::Shape;
use serde::{Serialize, Serializer};

use crate::advise;
use crate::kernel::KernelSummary;
use crate::kernel::measured::Waste;
use crate::names::ShortName;

/// Of a kernel's name in a message.
pub(super) const NAME_WIDTH: usize = 48;

/// The sum of some profiles. Each list of times has the longest first.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Profile {
    /// Those that could be read.
    pub files: Vec<FileSummary>,
    /// Those that did something, once for each file.
    pub gpus: Vec<GpuTime>,
    /// One for each full name.
    pub kernels: Vec<KernelTime>,
    /// With memsets, by direction and kind of host memory.
    pub copies: Vec<CopyTime>,
    /// Of CUDA's runtime and driver.
    pub api_calls: Vec<CallTime>,
    /// Those that the program marked, by their time on the GPUs.
    pub ranges: Vec<RangeTime>,
    /// What to look at, the most at stake first.
    pub findings: Vec<Finding>,
    /// Every launch and copy in the order of their starts, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Vec<Event>>,
    /// What the files do not say, or say and is not read.
    pub notes: Vec<String>,
    /// What could not be read. The rest of the answer does not cover it.
    #[serde(serialize_with = "crate::json::messages")]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub errors: Vec<Fault>,
}

/// One profile.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FileSummary {
    /// Its path.
    pub file: String,
    /// `nvprof`, `nsight-systems`, `pytorch` or `nsight-compute`.
    pub format: &'static str,
    /// From its first event to its last. It is null where kernels were replayed, so that there is no timeline.
    pub span_ns: Option<u64>,
    /// How many it holds.
    pub cubins: usize,
}

/// How busy a GPU was, from its first work to its last within the selected time.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GpuTime {
    /// The profile that it is in.
    pub file: String,
    /// As the profiler numbers it.
    pub id: u32,
    /// Null if the file does not say.
    pub name: Option<String>,
    /// Its compute capability, such as 90.
    pub sm: Option<u32>,
    /// How many it has.
    pub multiprocessors: Option<u32>,
    /// How many had work.
    pub streams: usize,
    /// While it did anything. This and the next two are null without a timeline.
    pub busy_ns: Option<u64>,
    /// While it did nothing.
    pub idle_ns: Option<u64>,
    /// While it ran at least one kernel or graph.
    pub kernel_ns: Option<u64>,
}

/// The durations of some events.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Times {
    /// How many there were.
    pub calls: u64,
    /// Those of them for which the file has no time. The other figures leave them out.
    pub untimed_calls: u64,
    /// Their sum, also where they overlap.
    pub total_ns: u64,
    /// Rounded down.
    pub mean_ns: u64,
    /// The shortest.
    pub min_ns: u64,
    /// The longest.
    pub max_ns: u64,
    /// The standard deviation.
    pub deviation_ns: u64,
}

/// All launches of a kernel.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct KernelTime {
    /// In full, as the profiler demangled it, or as cudump does if the profiler did not.
    pub name: String,
    /// Null if the file does not have it.
    pub mangled: Option<String>,
    /// For people: what tells it from the other kernels of this answer.
    #[serde(serialize_with = "fitted")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub short_name: Arc<ShortName>,
    /// On the GPU.
    #[serde(flatten)]
    pub times: Times,
    /// Each one that it was launched with.
    pub shapes: Vec<ShapeTime>,
    /// The innermost operator or marked range in which most of its time was launched.
    pub launched_by: Option<String>,
    /// What the hardware counted, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured: Option<Measurements>,
    /// Its code in the binaries that were given, if it was found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    /// The compute capability of the GPU that first ran it.
    #[serde(skip)]
    pub sm: Option<u32>,
}

pub(super) fn fitted<S: Serializer>(name: &ShortName, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&name.fit(NAME_WIDTH))
}

/// What a launch asked for.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LaunchShape {
    /// In blocks.
    pub grid: [u32; 3],
    /// In threads.
    pub block: [u32; 3],
    /// For each thread.
    pub registers: Option<u32>,
    /// Static and dynamic shared memory, for each block.
    pub shared: Option<u64>,
    /// The dynamic part of that. PyTorch does not record it.
    pub dynamic_shared: Option<u64>,
}

impl From<Shape> for LaunchShape {
    fn from(Shape { grid, block, registers, shared, dynamic_shared, .. }: Shape) -> Self {
        Self { grid, block, registers, shared, dynamic_shared }
    }
}

/// The launches of a kernel that had one shape.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ShapeTime {
    /// The shape.
    #[serde(flatten)]
    pub shape: LaunchShape,
    /// How many there were.
    pub calls: u64,
    /// On the GPU.
    pub total_ns: u64,
}

/// What the hardware counted in all launches of a kernel. What was not recorded is null. Percentages are means by time.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Measurements {
    /// Of the peak of the busiest unit of a multiprocessor.
    pub compute_percent: Option<f64>,
    /// Of the peak of the busiest part of the memory system.
    pub memory_percent: Option<f64>,
    /// Of the warps that the multiprocessors can hold.
    pub occupancy_percent: Option<f64>,
    /// Of warps.
    pub samples: u64,
    /// Those samples by the profiler's name for their reason.
    pub stalls: BTreeMap<String, u64>,
    /// Instructions, counted once for a warp.
    pub executions: Option<u64>,
    /// The profiler's own totals of those, by opcode.
    pub opcodes: BTreeMap<String, u64>,
    /// The 32-byte sectors of global memory that instructions asked for.
    pub sectors: Option<Waste>,
    /// Passes through the banks of shared memory.
    pub wavefronts: Option<Waste>,
    /// Those that were asked for, each as the mean of the launches.
    pub metrics: BTreeMap<String, f64>,
}

/// A kernel's code in a binary.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Code {
    /// As `kernels` has it, with the occupancy of the launch shape that took the most time.
    pub summary: KernelSummary,
    /// Why this may not be the code that ran.
    pub doubt: Option<String>,
    /// What `advise` finds at that shape. It is null where there is a doubt, or the kernel has under 1% of the time.
    pub advice: Option<Vec<advise::Finding>>,
}

/// The copies of one kind.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CopyTime {
    /// `HtoD`, `DtoH`, `DtoD`, `PtoP`, `HtoH`, `memset` or `unknown`.
    pub direction: &'static str,
    /// `pageable`, `pinned` or `managed`.
    pub host_memory: Option<&'static str>,
    /// On the GPU.
    #[serde(flatten)]
    pub times: Times,
    /// Null unless the file has the size of each.
    pub bytes: Option<u64>,
    /// While they ran.
    pub bytes_per_second: Option<u64>,
}

/// All calls of one function.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CallTime {
    /// Without a version, such as `_v2`.
    pub name: String,
    /// On the host.
    #[serde(flatten)]
    pub times: Times,
}

/// All ranges of one name.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RangeTime {
    /// Without the counters that PyTorch appends, such as `#12`.
    pub name: String,
    /// On the host.
    #[serde(flatten)]
    pub times: Times,
    /// Of the kernels and copies that the process asked for meanwhile.
    pub gpu_ns: u64,
}

/// Something that is worth a look.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub rule: Rule,
    /// About the most GPU time that a fix could gain. Those of a kernel's findings may overlap.
    pub at_stake_ns: u64,
    /// What was seen.
    pub message: String,
    /// What may help.
    pub fix: &'static str,
    /// How many gaps, copies, launches or instructions it is about.
    pub count: u64,
    /// The full name of the kernel that it is about.
    pub kernel: Option<String>,
    /// The address of the instruction that is most to blame.
    pub address: Option<u64>,
    /// When it was worst.
    pub worst: Option<Moment>,
}

/// The kinds of [`Finding`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Rule {
    /// A GPU had nothing to do for long.
    Idle,
    /// It ran dry because the host waited for it.
    Synchronization,
    /// It finished its work faster than the host launched more.
    LaunchBound,
    /// The host waited for a copy, and no kernel ran meanwhile.
    BlockingCopy,
    /// A copy went through pageable memory, and no kernel ran meanwhile.
    PageableCopy,
    /// Unified memory migrated.
    Migration,
    /// Copies or communication ran with no computation beside them.
    NoOverlap,
    /// A kernel ran alone with fewer blocks than the GPU has multiprocessors.
    SmallGrid,
    /// Many of a kernel's samples have one cause.
    Stall,
    /// Accesses to global memory took more sectors than they had to.
    Uncoalesced,
    /// Accesses to shared memory took more passes than they had to.
    BankConflict,
}

/// A stretch of a GPU's time.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Moment {
    /// The profile that it is in.
    pub file: Arc<str>,
    /// The GPU's ID there.
    pub gpu: u32,
    /// From the file's first event. Without a timeline, launches are laid end to end.
    pub start_ns: u64,
    /// How long it lasted.
    pub duration_ns: u64,
}

/// One launch or copy.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Event {
    /// When and where.
    #[serde(flatten)]
    pub moment: Moment,
    /// Otherwise the file has no time for it.
    pub timed: bool,
    /// As the profiler numbers it.
    pub stream: u64,
    /// `kernel`, `graph`, or the direction of a copy.
    pub kind: &'static str,
    /// For a kernel, its index in `kernels`.
    pub kernel: Option<usize>,
    /// For a kernel.
    pub shape: Option<LaunchShape>,
    /// For a copy.
    pub bytes: Option<u64>,
    /// For a copy: `pageable`, `pinned` or `managed`.
    pub host_memory: Option<&'static str>,
    /// From the start of the call that asked for it to its own.
    pub queued_ns: Option<u64>,
}
