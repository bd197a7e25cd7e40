//! What a profile says of the functions in one of its cubins.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::hash::{Hash, Hasher};

use cudump_profile::{Activity, Counts, Recording, Shape, SourceFile, Work};
use indexmap::IndexMap;

/// All launches of a kernel together.
#[derive(Debug, Default)]
pub struct RecordedFunction {
    /// Each shape once, that with the most time first. A device function has none.
    pub launches: Vec<RecordedLaunches>,
    /// By the offset from its symbol.
    pub instructions: BTreeMap<u64, Counts>,
    /// During its launches, also in the functions that it called.
    pub total: Counts,
}

/// The launches of a kernel that had one shape.
#[derive(Debug, Clone, Copy)]
pub struct RecordedLaunches {
    pub shape: Option<Shape>,
    pub calls: u64,
    pub total_ns: u64,
}

#[derive(Debug, Default)]
pub struct RecordedModule {
    /// From 1 in its profile.
    pub number: usize,
    /// The compute capability of the GPU that ran it.
    pub sm: Option<u32>,
    /// By symbol: those that were launched or have counts.
    pub functions: HashMap<String, RecordedFunction>,
    pub sources: Vec<SourceFile>,
}

impl RecordedModule {
    /// One for each of the recording's modules, from the launches among `activities`.
    pub fn all<'r>(recording: &'r Recording, activities: impl IntoIterator<Item = &'r Activity>) -> Vec<Self> {
        let new = |(module, number): (&cudump_profile::Module, _)| Self {
            number,
            sources: module.sources.clone(),
            ..Self::default()
        };
        let mut modules: Vec<_> = recording.modules.iter().zip(1..).map(new).collect();
        let mut launches = IndexMap::<_, RecordedLaunches>::new();
        for activity in activities {
            let Work::Launch(launch) = activity.work else { continue };
            let Some(measurement) = launch.measurement.map(|index| &recording.measurements[index as usize]) else {
                continue;
            };
            for counted in &measurement.functions {
                let function = modules[counted.module as usize].function(recording.text(counted.name));
                for (&offset, counts) in &counted.instructions {
                    function.instructions.entry(offset).or_default().add(counts);
                }
            }
            if let Some((module, name)) = measurement.module.zip(recording.kernels[launch.kernel as usize].mangled) {
                modules[module as usize].function(recording.text(name)).total.add(&measurement.total());
                modules[module as usize].sm = recording.device_of(activity).sm;
                let shape = launch.shape.map(|index| recording.shapes[index as usize]);
                let sum = launches.entry((module, name, launch.shape)).or_insert(RecordedLaunches {
                    shape,
                    calls: 0,
                    total_ns: 0,
                });
                (sum.calls, sum.total_ns) = (sum.calls + 1, sum.total_ns.saturating_add(activity.span.duration()));
            }
        }
        launches.sort_by_key(|_, sum| Reverse(sum.total_ns));
        for ((module, name, _), sum) in launches {
            modules[module as usize].function(recording.text(name)).launches.push(sum);
        }
        modules
    }

    fn function(&mut self, name: &str) -> &mut RecordedFunction {
        self.functions.entry(name.to_owned()).or_default()
    }
}

impl RecordedFunction {
    /// That with the most time.
    pub fn shape(&self) -> Option<Shape> {
        self.launches.iter().find_map(|launches| launches.shape)
    }

    pub fn calls(&self) -> u64 {
        self.launches.iter().map(|launches| launches.calls).sum()
    }

    pub fn total_ns(&self) -> u64 {
        self.launches.iter().fold(0, |total, launches| total.saturating_add(launches.total_ns))
    }
}

/// It is a part of a place, whose other parts tell the profile.
impl PartialEq for RecordedModule {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for RecordedModule {}

impl Hash for RecordedModule {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.number.hash(hasher);
    }
}
