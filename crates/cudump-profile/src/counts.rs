//! What the hardware counted during a launch, and the code that it ran.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::events::Text;

/// A cubin that the profiler saved.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Module {
    /// As the driver loaded it.
    pub cubin: Arc<[u8]>,
    /// Those that the profiler was asked to import.
    pub sources: Vec<SourceFile>,
}

/// The text of a source file when the profile was recorded.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SourceFile {
    /// As the compiler saw it.
    pub path: String,
    /// In any encoding.
    pub text: Arc<[u8]>,
}

/// What was counted during one launch.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Measurement {
    /// The cubin that has the kernel: an index into the recording's `modules`.
    pub module: Option<u32>,
    /// Those of Nsight Compute that are one number, by their names there.
    pub metrics: Vec<(Text, f64)>,
    /// The kernel, and each function that it called and that has counts.
    pub functions: Vec<FunctionCounts>,
    /// At addresses that lie in no function of a saved cubin.
    pub elsewhere: Counts,
    /// The profiler's own totals of executions, by opcode.
    pub opcodes: Vec<(Text, u64)>,
}

/// The counts of one function's instructions.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FunctionCounts {
    /// An index into the recording's `modules`.
    pub module: u32,
    /// Its symbol there.
    pub name: Text,
    /// By the offset from that symbol.
    pub instructions: BTreeMap<u64, Counts>,
}

/// What was counted at an instruction, or at several together. What was not recorded is `None`.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Counts {
    /// How often a warp was found here.
    pub samples: u64,
    /// What those warps were doing.
    pub stalls: Stalls,
    /// How often a warp ran it.
    pub executions: Option<u64>,
    /// The threads that ran it, and whose predicate was true.
    pub threads: Option<u64>,
    /// The 32-byte sectors of global memory that it asked for.
    pub sectors: Option<Accesses>,
    /// Its passes through the banks of shared memory.
    pub wavefronts: Option<Accesses>,
}

/// Traffic, beside the least that would have moved the same data.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Accesses {
    /// What it took.
    pub actual: u64,
    /// With perfect coalescing, or no bank conflict.
    pub ideal: u64,
}

impl Accesses {
    /// More than the ideal.
    pub fn wasted(self) -> u64 {
        self.actual.saturating_sub(self.ideal)
    }
}

/// Why a sampled warp did not go on, in the profiler's word, such as `long_scoreboard`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Stall(pub(crate) Arc<str>);

impl Stall {
    /// In lower case, with underscores.
    pub fn name(&self) -> &str {
        &self.0
    }

    /// Whether the warp waited for global, local or texture memory.
    pub fn is_long_scoreboard(&self) -> bool {
        matches!(self.name(), "long_scoreboard" | "memory_dependency")
    }

    /// Whether it waited for shared memory, a special function, or another unit without a fixed latency.
    pub fn is_short_scoreboard(&self) -> bool {
        self.name() == "short_scoreboard"
    }

    /// Whether it was issuing, or ready to.
    pub fn is_ready(&self) -> bool {
        matches!(self.name(), "selected" | "not_selected")
    }
}

/// Samples by their reason.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Stalls(Vec<(Stall, u64)>);

impl Stalls {
    /// Those with any samples, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&Stall, u64)> {
        self.0.iter().map(|(stall, samples)| (stall, *samples))
    }

    /// The samples of the reasons that pass a test.
    pub fn sum(&self, is_wanted: impl Fn(&Stall) -> bool) -> u64 {
        self.iter().filter(|(stall, _)| is_wanted(stall)).fold(0, |all, (_, samples)| all.saturating_add(samples))
    }

    /// Counts more samples for a reason.
    pub fn add(&mut self, stall: &Stall, samples: u64) {
        match self.0.binary_search_by(|(known, _)| known.cmp(stall)) {
            Ok(index) => self.0[index].1 = self.0[index].1.saturating_add(samples),
            Err(index) if samples > 0 => self.0.insert(index, (stall.clone(), samples)),
            Err(_) => {}
        }
    }
}

impl Counts {
    /// Adds those of another instruction, or of another launch.
    pub fn add(&mut self, other: &Self) {
        fn either<T: Copy>(ours: Option<T>, theirs: Option<T>, sum: impl Fn(T, T) -> T) -> Option<T> {
            ours.zip(theirs).map(|(ours, theirs)| sum(ours, theirs)).or(ours).or(theirs)
        }
        let accesses = |ours: Accesses, theirs: Accesses| Accesses {
            actual: ours.actual.saturating_add(theirs.actual),
            ideal: ours.ideal.saturating_add(theirs.ideal),
        };
        self.samples = self.samples.saturating_add(other.samples);
        other.stalls.iter().for_each(|(stall, samples)| self.stalls.add(stall, samples));
        self.executions = either(self.executions, other.executions, u64::saturating_add);
        self.threads = either(self.threads, other.threads, u64::saturating_add);
        self.sectors = either(self.sectors, other.sectors, accesses);
        self.wavefronts = either(self.wavefronts, other.wavefronts, accesses);
    }
}

impl Measurement {
    /// Of all instructions together, wherever they lie.
    pub fn total(&self) -> Counts {
        let mut total = self.elsewhere.clone();
        self.functions.iter().flat_map(|function| function.instructions.values()).for_each(|counts| total.add(counts));
        total
    }
}
