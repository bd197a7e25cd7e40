//! What happened on the GPUs and on the host. There may be millions of events, so they hold indices and no text.

use std::num::NonZeroU64;

/// A stretch of time, in nanoseconds from the recording's first event.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// Its first moment.
    pub start: u64,
    /// The moment after its last. It is never before `start`.
    pub end: u64,
}

impl Span {
    /// In nanoseconds.
    pub fn duration(self) -> u64 {
        self.end - self.start
    }

    /// The nanoseconds that lie in both.
    pub fn overlap(self, other: Self) -> u64 {
        self.end.min(other.end).saturating_sub(self.start.max(other.start))
    }
}

/// A name, which [`Recording::text`](crate::Recording::text) spells.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Text(pub(crate) u32);

impl Text {
    /// Its place among [`Recording::texts`](crate::Recording::texts).
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What an API call has in common with the work that it gave the GPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Correlation(pub(crate) NonZeroU64);

/// A GPU.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Device {
    /// As the profiler numbers it.
    pub id: u32,
    /// Such as `NVIDIA H100 PCIe`.
    pub name: Option<String>,
    /// Its compute capability, such as 90.
    pub sm: Option<u32>,
    /// How many it has.
    pub multiprocessors: Option<u32>,
}

/// A queue of work on a GPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Stream {
    /// An index into the recording's `devices`.
    pub device: u32,
    /// The process that it belongs to, or 0 if the file does not say.
    pub process: u32,
    /// As the profiler numbers it.
    pub id: u64,
}

/// A thread of the host.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Thread {
    /// The ID of its process.
    pub process: u32,
    /// Its own.
    pub id: u64,
    /// Few have one.
    pub name: Option<Text>,
}

/// A kernel that was launched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Kernel {
    /// In full, as the profiler demangled it. If it did not, this is the mangled name.
    pub name: Text,
    /// PyTorch records none, nor do old releases of Nsight Systems.
    pub mangled: Option<Text>,
}

/// What a launch asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Shape {
    /// In blocks.
    pub grid: [u32; 3],
    /// In threads.
    pub block: [u32; 3],
    /// For each thread.
    pub registers: Option<u32>,
    /// Static and dynamic shared memory, in bytes for each block.
    pub shared: Option<u64>,
    /// The dynamic part of that. PyTorch does not record it.
    pub dynamic_shared: Option<u64>,
}

impl Shape {
    /// In the grid.
    pub fn blocks(&self) -> u64 {
        self.grid.iter().fold(1, |all, &side| all.saturating_mul(side.into()))
    }

    /// In a block.
    pub fn threads(&self) -> u32 {
        self.block.iter().fold(1, |all, &side| all.saturating_mul(side))
    }
}

/// Something that a GPU did.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Activity {
    /// On the GPU.
    pub span: Span,
    /// Without this, the file has no time for it, and `span` is empty.
    pub is_timed: bool,
    /// An index into the recording's `streams`.
    pub stream: u32,
    /// Leads to the call that asked for it.
    pub correlation: Option<Correlation>,
    /// What it was.
    pub work: Work,
}

/// The kinds of [`Activity`].
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Work {
    /// A kernel ran.
    Launch(Launch),
    /// Memory was copied or set.
    Copy(Copy),
    /// A CUDA graph ran, and its nodes were not recorded.
    Graph,
}

/// One run of a kernel.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Launch {
    /// An index into the recording's `kernels`.
    pub kernel: u32,
    /// Into its `shapes`.
    pub shape: Option<u32>,
    /// Into its `measurements`.
    pub measurement: Option<u32>,
}

/// One copy or memset.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Copy {
    /// From where to where.
    pub direction: Direction,
    /// At the host's end, if it has one.
    pub host_memory: Option<HostMemory>,
    /// Traces of AMD's GPUs lack it.
    pub bytes: Option<u64>,
}

/// Where a copy goes. CUDA arrays count as device memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Direction {
    /// To the GPU.
    HostToDevice,
    /// From the GPU.
    DeviceToHost,
    /// Within one GPU.
    DeviceToDevice,
    /// From one GPU to another.
    PeerToPeer,
    /// Within the host.
    HostToHost,
    /// A memset, which has no source.
    Set,
    /// The file does not say.
    Unknown,
}

impl Direction {
    /// As CUDA's functions spell it: `HtoD`.
    pub fn name(self) -> &'static str {
        match self {
            Self::HostToDevice => "HtoD",
            Self::DeviceToHost => "DtoH",
            Self::DeviceToDevice => "DtoD",
            Self::PeerToPeer => "PtoP",
            Self::HostToHost => "HtoH",
            Self::Set => "memset",
            Self::Unknown => "unknown",
        }
    }

    /// Whether it goes between the host and a GPU.
    pub fn crosses_bus(self) -> bool {
        matches!(self, Self::HostToDevice | Self::DeviceToHost)
    }
}

/// How the host's end of a copy was allocated.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum HostMemory {
    /// By `malloc`, so the driver copies it through a buffer.
    Pageable,
    /// Locked, so the GPU reaches it directly.
    Pinned,
    /// Unified memory, which the driver migrates.
    Managed,
}

impl HostMemory {
    /// In lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pageable => "pageable",
            Self::Pinned => "pinned",
            Self::Managed => "managed",
        }
    }
}

/// A call of CUDA's runtime or driver.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Call {
    /// On the host.
    pub span: Span,
    /// Such as `cudaMemcpyAsync`.
    pub name: Text,
    /// An index into the recording's `threads`.
    pub thread: u32,
    /// The GPU's work for it has the same.
    pub correlation: Option<Correlation>,
}

/// A named stretch of a host thread's time.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Range {
    /// On the host.
    pub span: Span,
    /// As it was recorded.
    pub name: Text,
    /// An index into the recording's `threads`.
    pub thread: u32,
    /// Who named it.
    pub kind: RangeKind,
}

/// Where a [`Range`] comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum RangeKind {
    /// The program marked it, with NVTX or `record_function`.
    Marked,
    /// An operator of PyTorch.
    Operator,
    /// A function of Python.
    Function,
}

impl RangeKind {
    /// In lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Marked => "marked",
            Self::Operator => "operator",
            Self::Function => "function",
        }
    }
}
