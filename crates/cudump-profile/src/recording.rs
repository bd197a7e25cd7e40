//! The model that all readers fill.

use std::collections::BTreeMap;

use cudump_binary::Fault;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::counts::{Measurement, Module};
use crate::events::{Activity, Call, Device, Kernel, Range, Shape, Span, Stream, Text, Thread};

/// Which tool wrote a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A database of nvprof or the Visual Profiler.
    Nvprof,
    /// The SQLite export of Nsight Systems.
    NsightSystems,
    /// A trace of PyTorch's profiler.
    PyTorch,
    /// A report of Nsight Compute.
    NsightCompute,
}

impl Format {
    /// In lower case, with hyphens.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nvprof => "nvprof",
            Self::NsightSystems => "nsight-systems",
            Self::PyTorch => "pytorch",
            Self::NsightCompute => "nsight-compute",
        }
    }
}

/// One recorded profile. It has no command line, environment or host name, which are never read.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Recording {
    /// Who wrote it.
    pub format: Format,
    /// Whether events have their true places in time. They do not where each kernel was replayed to be measured.
    pub has_timeline: bool,
    /// The profiler's own clock at time 0, in nanoseconds.
    pub origin: u64,
    /// Those that the file describes, whether or not they did anything.
    pub devices: Vec<Device>,
    /// Those that did something.
    pub streams: Vec<Stream>,
    /// Of the host.
    pub threads: Vec<Thread>,
    /// Each once.
    pub kernels: Vec<Kernel>,
    /// Each once.
    pub shapes: Vec<Shape>,
    /// Of all GPUs, by their start.
    pub activities: Vec<Activity>,
    /// By their start, and outer ones before those within them.
    pub calls: Vec<Call>,
    /// In the same order.
    pub ranges: Vec<Range>,
    /// The cubins that were saved.
    pub modules: Vec<Module>,
    /// One for each launch that has counters or samples.
    pub measurements: Vec<Measurement>,
    /// How many events there were of each kind that the model has no place for.
    pub unread: BTreeMap<String, u64>,
    /// The damage. The rest does not cover it.
    pub faults: Vec<Fault>,
    pub(crate) texts: IndexSet<Box<str>, RandomState>,
    /// Indices into `calls`, in the order of their correlations.
    pub(crate) correlated: Vec<u32>,
}

impl Recording {
    /// A name. It comes from the file, so escape it before showing it.
    pub fn text(&self, text: Text) -> &str {
        &self.texts[text.index()]
    }

    /// All names, each once.
    pub fn texts(&self) -> impl ExactSizeIterator<Item = &str> {
        self.texts.iter().map(|text| &**text)
    }

    /// From the first event to the end of the last.
    pub fn span(&self) -> Span {
        let ends = self.activities.iter().map(|activity| activity.span.end);
        let ends = ends.chain(self.calls.iter().map(|call| call.span.end));
        Span { start: 0, end: ends.chain(self.ranges.iter().map(|range| range.span.end)).max().unwrap_or(0) }
    }

    /// The GPU that did it.
    pub fn device_of(&self, activity: &Activity) -> &Device {
        &self.devices[self.streams[activity.stream as usize].device as usize]
    }

    /// The call that asked for it. Of a runtime call and the driver call within it, this is the outer one.
    pub fn call_of(&self, activity: &Activity) -> Option<&Call> {
        self.call_index_of(activity).map(|index| &self.calls[index])
    }

    /// The place of that call in `calls`.
    pub fn call_index_of(&self, activity: &Activity) -> Option<usize> {
        let (wanted, call) = (Some(activity.correlation?), |&index: &u32| &self.calls[index as usize]);
        let first = self.correlated.partition_point(|index| call(index).correlation < wanted);
        self.correlated.get(first).filter(|index| call(index).correlation == wanted).map(|&index| index as usize)
    }

    /// One of its `metrics`, such as `sm__cycles_elapsed.max`.
    pub fn metric(&self, measurement: &Measurement, name: &str) -> Option<f64> {
        let index = self.texts.get_index_of(name)?;
        measurement.metrics.iter().find(|(name, _)| name.index() == index).map(|&(_, value)| value)
    }
}
