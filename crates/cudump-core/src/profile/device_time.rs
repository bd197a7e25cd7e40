//! When each GPU was busy.

use std::collections::{BTreeMap, BTreeSet};

use cudump_profile::{Activity, Device, Recording, Span, Work};

use super::answer::GpuTime;
use super::selection::{Selection, Spans};

/// A union of spans that tells quickly how much of any span it covers.
pub struct Coverage {
    spans: Vec<Span>,
    /// The time of those before each.
    before: Vec<u64>,
}

impl Coverage {
    /// The spans come in the order of their starts.
    pub fn new(spans: impl IntoIterator<Item = Span>) -> Self {
        let spans: Vec<_> = Spans::union(spans).iter().collect();
        let before = spans.iter().scan(0, |sum, span| Some(std::mem::replace(sum, *sum + span.duration()))).collect();
        Self { spans, before }
    }

    fn until(&self, time: u64) -> u64 {
        let last = self.spans.partition_point(|span| span.start < time).checked_sub(1);
        last.map_or(0, |last| self.before[last] + self.spans[last].end.min(time) - self.spans[last].start)
    }

    pub fn of(&self, span: Span) -> u64 {
        self.until(span.end) - self.until(span.start)
    }
}

/// In a damaged one, a gap may be events that were lost.
pub fn has_whole_timeline(recording: &Recording) -> bool {
    recording.has_timeline && recording.faults.is_empty()
}

/// A GPU that has selected work.
pub struct DeviceTime<'r> {
    pub device: &'r Device,
    /// All that has a time, whether it is selected or not, in the order of the starts.
    pub all: Vec<&'r Activity>,
    pub selected: Vec<&'r Activity>,
    /// When it ran a kernel or a graph.
    pub kernels: Coverage,
}

impl<'r> DeviceTime<'r> {
    pub fn all(selection: &Selection<'r>) -> Vec<Self> {
        let recording = selection.recording;
        let device = |activity: &Activity| recording.streams[activity.stream as usize].device;
        let mut devices = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for &activity in &selection.activities {
            devices.entry(device(activity)).or_default().1.push(activity);
        }
        // What started earlier may keep a GPU busy.
        for &activity in
            selection.at_any_time.iter().filter(|activity| selection.windows.within(activity.span).next().is_some())
        {
            devices.entry(device(activity)).or_default();
        }
        for activity in recording.activities.iter().filter(|activity| activity.is_timed) {
            devices.get_mut(&device(activity)).into_iter().for_each(|(all, _)| all.push(activity));
        }
        let new = |(index, (all, selected)): (u32, (Vec<&'r Activity>, _))| {
            let computing = all.iter().filter(|activity| !matches!(activity.work, Work::Copy(_)));
            let kernels = Coverage::new(computing.map(|activity| activity.span));
            Self { device: &recording.devices[index as usize], all, selected, kernels }
        };
        let mut devices: Vec<_> = devices.into_iter().map(new).collect();
        devices.sort_by_key(|time| time.device.id);
        devices
    }

    pub fn summary(&self, file: &str, recording: &Recording, windows: &Spans) -> GpuTime {
        let busy = Coverage::new(self.all.iter().map(|activity| activity.span));
        let [first, last] = [busy.spans.first(), busy.spans.last()].map(|span| span.copied().unwrap_or_default());
        let sum = |measure: &dyn Fn(Span) -> u64| {
            has_whole_timeline(recording)
                .then(|| windows.within(Span { start: first.start, end: last.end }).map(measure).sum())
        };
        GpuTime {
            file: file.into(),
            id: self.device.id,
            name: self.device.name.clone(),
            sm: self.device.sm,
            multiprocessors: self.device.multiprocessors,
            streams: BTreeSet::from_iter(self.selected.iter().map(|activity| activity.stream)).len(),
            busy_ns: sum(&|window| busy.of(window)),
            idle_ns: sum(&|window| window.duration() - busy.of(window)),
            kernel_ns: sum(&|window| self.kernels.of(window)),
        }
    }

    /// Each activity but the first, with the time before it in which the GPU did nothing. That may be empty.
    pub fn gaps(&self) -> impl Iterator<Item = (Span, &'r Activity)> {
        let mut busy_until = self.all.first().map_or(0, |first| first.span.end);
        self.all.iter().skip(1).map(move |&activity| {
            let gap = Span { start: busy_until.min(activity.span.start), end: activity.span.start };
            busy_until = busy_until.max(activity.span.end);
            (gap, activity)
        })
    }
}
