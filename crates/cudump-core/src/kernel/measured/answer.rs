//! Measurements, as the JSON has them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use cudump_profile::{Accesses, Counts, Stalls};
use serde::Serialize;

use super::charges::{Measured, MeasuredInstruction};
use crate::inputs::RecordedFunction;
use crate::kernel::site::SourcePlace;
use crate::kernel::unit::{Function, Unit};

/// The launches of a kernel in the profile that holds its cubin.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Recorded {
    /// How many there were.
    pub calls: u64,
    /// Their time in nanoseconds, or 0 if it was not measured.
    pub total_ns: u64,
    /// The blocks of the shape that took the most time.
    pub grid: Option<[u32; 3]>,
    /// Its threads.
    pub block: Option<[u32; 3]>,
    /// How many shapes there were.
    pub shapes: usize,
    /// Their samples by reason.
    pub stalls: BTreeMap<String, u64>,
    /// Those of the samples that lie in other functions.
    pub callee_samples: u64,
}

/// What a profile counted at one instruction or at several, in all launches. What was not recorded is null.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Figures {
    /// How often a warp was found here.
    pub samples: u64,
    /// Those by their reason.
    pub stalls: BTreeMap<String, u64>,
    /// The samples that it is to blame for, by reason. A wait counts for what was awaited, and not for what waited.
    pub blame: BTreeMap<String, u64>,
    /// The sum of those, as a share of the function's samples.
    pub blame_percent: Option<f64>,
    /// How often a warp ran it.
    pub executions: Option<u64>,
    /// The threads that ran it, and whose predicate was true.
    pub threads: Option<u64>,
    /// The 32-byte sectors of global memory that it asked for.
    pub sectors: Option<Waste>,
    /// Its passes through the banks of shared memory.
    pub wavefronts: Option<Waste>,
    /// For one instruction, the addresses of those to which its waits were charged.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waits_for: Vec<u64>,
}

/// Traffic, beside the least that would have moved the same data.
#[derive(Debug, Clone, Copy, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Waste {
    /// What it took.
    pub actual: u64,
    /// With perfect coalescing, or no bank conflict.
    pub ideal: u64,
}

/// What a profile counted in a function.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MeasuredKernel {
    /// Of all its instructions.
    #[serde(flatten)]
    pub total: Figures,
    /// The most to blame first. Code that was inlined from a library's header counts for the line that called it.
    pub lines: Vec<LineFigures>,
}

/// What a profile counted for one source line.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LineFigures {
    /// The line.
    #[serde(flatten)]
    pub place: SourcePlace,
    /// Of its instructions.
    #[serde(flatten)]
    pub figures: Figures,
}

impl From<Accesses> for Waste {
    fn from(Accesses { actual, ideal }: Accesses) -> Self {
        Self { actual, ideal }
    }
}

impl Waste {
    /// 1 if nothing is wasted.
    pub fn ratio(self) -> f64 {
        self.actual as f64 / self.ideal.max(1) as f64
    }
}

impl From<&RecordedFunction> for Recorded {
    fn from(function: &RecordedFunction) -> Self {
        let mut own = Counts::default();
        function.instructions.values().for_each(|counts| own.add(counts));
        let total = if function.launches.is_empty() { &own } else { &function.total };
        let (grid, block) = function.shape().map(|shape| (shape.grid, shape.block)).unzip();
        let (calls, total_ns, shapes) = (function.calls(), function.total_ns(), function.launches.len());
        Self {
            calls,
            total_ns,
            grid,
            block,
            shapes,
            stalls: by_name(&total.stalls),
            callee_samples: total.samples.saturating_sub(own.samples),
        }
    }
}

impl Measured {
    /// The sum of the instructions at these addresses.
    pub fn sum(&self, addresses: impl IntoIterator<Item = u64>) -> Figures {
        let (mut counts, mut blame) = (Counts::default(), Stalls::default());
        for instruction in addresses.into_iter().filter_map(|address| self.instructions.get(&address)) {
            counts.add(&instruction.counts);
            instruction.blame.iter().for_each(|(stall, samples)| blame.add(stall, samples));
        }
        Figures {
            samples: counts.samples,
            stalls: by_name(&counts.stalls),
            blame: by_name(&blame),
            blame_percent: (self.total.samples > 0)
                .then(|| 100.0 * blame.sum(|_| true) as f64 / self.total.samples as f64),
            executions: counts.executions,
            threads: counts.threads,
            sectors: counts.sectors.map(Into::into),
            wavefronts: counts.wavefronts.map(Into::into),
            waits_for: Vec::new(),
        }
    }

    pub fn at(&self, address: u64) -> Option<Figures> {
        let MeasuredInstruction { waits_for, .. } = self.instructions.get(&address)?;
        let waits_for = std::collections::BTreeSet::from_iter(waits_for.iter().copied());
        Some(Figures { waits_for: waits_for.into_iter().collect(), ..self.sum([address]) })
    }

    /// How often a warp ran an instruction, if that was recorded.
    pub fn executions(&self, address: u64) -> Option<u64> {
        self.instructions.get(&address)?.counts.executions
    }

    pub fn by_line(&self, unit: &Unit<'_>, function: &Function) -> MeasuredKernel {
        let mut addresses = BTreeMap::<_, Vec<_>>::new();
        for &address in self.instructions.keys() {
            own_line(unit, function, address)
                .into_iter()
                .for_each(|line| addresses.entry(line).or_default().push(address));
        }
        let line = |(place, addresses)| LineFigures { place, figures: self.sum(addresses) };
        let mut lines: Vec<_> = addresses.into_iter().map(line).collect();
        lines.sort_by_key(|LineFigures { figures, .. }| {
            Reverse((figures.blame_percent.map(f64::to_bits), figures.executions))
        });
        MeasuredKernel { total: self.sum(self.instructions.keys().copied()), lines }
    }
}

/// The line that the user wrote, for code that was built with line information.
pub fn own_line(unit: &Unit<'_>, function: &Function, address: u64) -> Option<SourcePlace> {
    SourcePlace::own(&Vec::from_iter(unit.source_places(function.section, address))).cloned()
}

fn by_name(stalls: &Stalls) -> BTreeMap<String, u64> {
    stalls.iter().map(|(stall, samples)| (stall.name().to_owned(), samples)).collect()
}
