//! The part of a recording that the options ask for.

use std::collections::BTreeMap;

use cudump_profile::{Activity, Call, Kernel, Recording, Span, Work};
use foldhash::HashSet;

use super::options::Options;
use crate::names::Pattern;
use crate::signature::Signature;

/// Spans in order, of which none touches another.
#[derive(Default, Clone)]
pub struct Spans(Vec<Span>);

impl Spans {
    /// The union of spans that come in the order of their starts.
    pub fn union(spans: impl IntoIterator<Item = Span>) -> Self {
        let mut union: Vec<Span> = Vec::new();
        for span in spans {
            match union.last_mut() {
                Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
                _ => union.push(span),
            }
        }
        Self(union)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Span> {
        self.0.iter().copied()
    }

    fn index_of(&self, time: u64) -> Option<usize> {
        let index = self.0.partition_point(|span| span.end < time);
        self.0.get(index).filter(|span| span.start <= time).map(|_| index)
    }

    /// The parts of them that lie within `bounds`.
    pub fn within(&self, bounds: Span) -> impl Iterator<Item = Span> {
        let rest = self.0[self.0.partition_point(|span| span.end <= bounds.start)..].iter();
        let touching = rest.take_while(move |span| span.start < bounds.end);
        touching.map(move |span| Span { start: span.start.max(bounds.start), end: span.end.min(bounds.end) })
    }
}

pub struct Selection<'r> {
    pub recording: &'r Recording,
    /// What is summed up, in the order of the starts.
    pub activities: Vec<&'r Activity>,
    /// The same without the limits of time, since what the host asks for within them may run later.
    pub at_any_time: Vec<&'r Activity>,
    /// The time for which a GPU counts as busy or idle. A range lasts until its work on the GPU is done.
    pub windows: Spans,
    /// Whether some kernels were asked for, and so no other work.
    pub is_kernels_only: bool,
    bounds: Span,
    /// By process, if ranges were asked for.
    ranges: Option<BTreeMap<u32, Spans>>,
    /// Whether a call counts only if its work does.
    needs_work: bool,
}

impl<'r> Selection<'r> {
    pub fn new(recording: &'r Recording, options: &Options) -> Self {
        let start = options.from.unwrap_or(0);
        let bounds = Span { start, end: options.to.unwrap_or(u64::MAX).max(start) };
        let ranges = (!options.ranges.is_empty()).then(|| ranges_by_process(recording, &options.ranges));
        let is_wanted = |kernel| options.kernels.iter().any(|pattern| matches_kernel(pattern, recording, kernel));
        let (is_kernels_only, wanted) =
            (!options.kernels.is_empty(), Vec::from_iter(recording.kernels.iter().map(is_wanted)));

        let mut windows = ranges.clone();
        let mut is_in_ranges = |activity: &Activity| {
            let Some((ranges, windows)) = ranges.as_ref().zip(windows.as_mut()) else { return Some(()) };
            let call = recording.call_of(activity)?;
            let process = recording.threads[call.thread as usize].process;
            let window = &mut windows.get_mut(&process)?.0[ranges.get(&process)?.index_of(call.span.start)?];
            window.end = window.end.max(activity.span.end);
            Some(())
        };
        let activities = recording.activities.iter().filter(|activity| {
            (options.devices.is_empty() || options.devices.contains(&recording.device_of(activity).id))
                && is_in_ranges(activity).is_some()
                && (!is_kernels_only || matches!(activity.work, Work::Launch(launch) if wanted[launch.kernel as usize]))
        });
        let at_any_time = Vec::from_iter(activities);
        let activities =
            at_any_time.iter().copied().filter(|activity| (bounds.start..bounds.end).contains(&activity.span.start));
        let activities = activities.collect();
        let mut windows =
            windows.map_or(vec![bounds], |windows| windows.into_values().flat_map(|spans| spans.0).collect());
        windows.sort_unstable();
        let windows = Spans(Spans::union(windows).within(bounds).collect());
        let needs_work = is_kernels_only || !options.devices.is_empty();
        Self { recording, activities, at_any_time, windows, is_kernels_only, bounds, ranges, needs_work }
    }

    /// Whether a call or a range starts within the selected time.
    pub fn has_on_host(&self, span: Span, thread: u32) -> bool {
        let process = self.recording.threads[thread as usize].process;
        let is_in =
            |ranges: &BTreeMap<_, Spans>| ranges.get(&process).and_then(|spans| spans.index_of(span.start)).is_some();
        (self.bounds.start..self.bounds.end).contains(&span.start) && self.ranges.as_ref().is_none_or(is_in)
    }

    pub fn calls(&self) -> impl Iterator<Item = &'r Call> {
        let with_work = self.activities.iter().filter(|_| self.needs_work).filter_map(|activity| activity.correlation);
        let with_work: HashSet<_> = with_work.collect();
        self.recording.calls.iter().filter(move |call| match self.needs_work {
            true => call.correlation.is_some_and(|correlation| with_work.contains(&correlation)),
            false => self.has_on_host(call.span, call.thread),
        })
    }
}

fn ranges_by_process(recording: &Recording, patterns: &[Pattern]) -> BTreeMap<u32, Spans> {
    let is_wanted = |name| patterns.iter().any(|pattern| matches_range(pattern, name));
    let wanted: Vec<_> = recording.texts().map(is_wanted).collect();
    let mut spans = BTreeMap::<_, Vec<_>>::new();
    for range in recording.ranges.iter().filter(|range| wanted[range.name.index()]) {
        spans.entry(recording.threads[range.thread as usize].process).or_default().push(range.span);
    }
    spans.into_iter().map(|(process, spans)| (process, Spans::union(spans))).collect()
}

pub fn matches_range(pattern: &Pattern, name: &str) -> bool {
    pattern.matches_text(name) || pattern.matches_text(without_counters(name))
}

pub fn matches_kernel(pattern: &Pattern, recording: &Recording, kernel: &Kernel) -> bool {
    let name = recording.text(kernel.name);
    let signature = Signature::new(name);
    [name, signature.name, signature.split().0].iter().any(|text| pattern.matches_text(text))
        || kernel.mangled.is_some_and(|mangled| pattern.matches(recording.text(mangled)))
}

/// PyTorch numbers its steps, as in `ProfilerStep#12`, and for NVTX its operators, as in `aten::mm, seq = 5, op_id = 7`.
pub fn without_counters(name: &str) -> &str {
    let end = [", seq = ", ", op_id = ", ", stashed seq = "].iter().filter_map(|counter| name.find(counter)).min();
    let name = &name[..end.unwrap_or(name.len())];
    name.rsplit_once('#').filter(|(_, number)| number.parse::<u64>().is_ok()).map_or(name, |(name, _)| name)
}
