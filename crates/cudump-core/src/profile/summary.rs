//! Goes through the profiles one at a time, and makes the answer.

use std::collections::BTreeSet;
use std::sync::Arc;

use cudump_binary::Fault;
use cudump_profile::{RangeKind, Recording, Work};

use super::answer::{FileSummary, Profile};
use super::device_time::DeviceTime;
use super::findings::Findings;
use super::options::Options;
use super::selection::{Selection, matches_kernel, matches_range, without_counters};
use super::tables::Tables;
use super::{binary, listing};
use crate::inputs::{Input, each_recording};
use crate::names;
use crate::nanoseconds::{Nanoseconds, total};
use crate::progress::Progress;
use crate::signature::Signature;
use crate::wording::{count, cut, grouped, list};

/// Sums up profiles of any format, or folders of them. Kernels of one name count together, whatever their file.
pub fn profile(inputs: &[Input], options: &Options, progress: &Progress) -> Profile {
    let mut answer = Profile { trace: options.trace.then(Vec::new), ..Profile::default() };
    let (mut tables, mut findings, mut misses) = (Tables::default(), Findings::default(), Misses::new(options));
    answer.errors = each_recording(inputs, progress, |file, recording| {
        let (selection, file) = (Selection::new(recording, options), Arc::from(file));
        let (numbers, devices) = (tables.add(&selection, &options.metrics), DeviceTime::all(&selection));
        findings.add(&file, &selection, &devices, &numbers);
        misses.add(recording);
        answer.trace.iter_mut().for_each(|trace| trace.extend(listing::events(&file, &selection, &numbers)));
        answer.gpus.extend(devices.iter().map(|device| device.summary(&file, recording, &selection.windows)));
        for note in notes(&selection, &devices) {
            answer.notes.extend((!answer.notes.contains(&note)).then_some(note));
        }
        answer.files.push(FileSummary {
            file: file.to_string(),
            format: recording.format.name(),
            span_ns: recording.has_timeline.then(|| recording.span().end),
            cubins: recording.modules.len(),
        });
    });

    let kernels = tables.kernels();
    let mut places = vec![0; kernels.len()];
    kernels.iter().enumerate().for_each(|(place, &(number, _))| places[number] = place);
    answer.kernels = kernels.into_iter().map(|(_, kernel)| kernel).collect();
    answer.trace.iter_mut().flatten().for_each(|event| event.kernel = event.kernel.map(|number| places[number]));
    (answer.copies, answer.api_calls, answer.ranges) = (tables.copies(), tables.calls(), tables.ranges());

    let in_kernels = total(answer.kernels.iter().map(|kernel| kernel.times.total_ns));
    let on_gpus = total(answer.gpus.iter().flat_map(|gpu| [gpu.busy_ns, gpu.idle_ns]).flatten());
    let whole = if on_gpus == 0 || !options.kernels.is_empty() { in_kernels } else { on_gpus };
    let faults;
    (answer.findings, faults) = findings.finish(whole, |number| &answer.kernels[places[number]]);
    answer.errors.extend(faults);
    if !options.binaries.is_empty() {
        answer.errors.extend(binary::join(&mut answer.kernels, &options.binaries, progress));
    }
    if !answer.files.is_empty() {
        answer.errors.extend(misses.faults(&answer));
    }
    answer
}

fn notes(selection: &Selection<'_>, devices: &[DeviceTime<'_>]) -> Vec<String> {
    let Selection { recording, activities, .. } = selection;
    let mut notes = Vec::new();
    let graphs: Vec<_> = activities.iter().filter(|activity| activity.work == Work::Graph).collect();
    if !graphs.is_empty() {
        let time = Nanoseconds(total(graphs.iter().map(|graph| graph.span.duration())));
        notes.push(format!(
            "{} took {time}, and the kernels in them were not recorded; record with --cuda-graph-trace=node",
            count(graphs.len(), "graph run")
        ));
    }
    let untimed = activities.iter().filter(|activity| !activity.is_timed).count();
    if untimed > 0 {
        let advice = if recording.has_timeline { "" } else { "; collect the metric gpu__time_duration.sum" };
        notes.push(format!("no time was recorded for {} of the launches and copies{advice}", grouped(untimed)));
    }
    if devices.iter().any(|time| time.device.multiprocessors.is_none()) {
        notes.push("the number of multiprocessors was not recorded, so grids are not judged".into());
    }
    if !recording.unread.is_empty() {
        let kinds = recording.unread.iter().map(|(kind, &events)| format!("{kind} ({})", grouped(events as usize)));
        notes.push(format!("not read: {}", list(kinds)));
    }
    notes
}

/// What was asked for and is in no file. That is an error, so that a misspelt name cannot pass for an idle GPU.
struct Misses<'o> {
    options: &'o Options,
    kernels: Vec<&'o names::Pattern>,
    ranges: Vec<&'o names::Pattern>,
    kernel_names: BTreeSet<String>,
    range_names: BTreeSet<String>,
    devices: BTreeSet<u32>,
}

impl<'o> Misses<'o> {
    fn new(options: &'o Options) -> Self {
        let (kernels, ranges) = (options.kernels.iter().collect(), options.ranges.iter().collect());
        Self {
            options,
            kernels,
            ranges,
            kernel_names: BTreeSet::new(),
            range_names: BTreeSet::new(),
            devices: BTreeSet::new(),
        }
    }

    fn add(&mut self, recording: &Recording) {
        self.devices.extend(recording.streams.iter().map(|stream| recording.devices[stream.device as usize].id));
        self.kernels
            .retain(|pattern| !recording.kernels.iter().any(|kernel| matches_kernel(pattern, recording, kernel)));
        for kernel in recording.kernels.iter().filter(|_| !self.kernels.is_empty()) {
            self.kernel_names.insert(cut(Signature::new(&names::demangle(recording.text(kernel.name))).split().0, 80));
        }
        if !self.ranges.is_empty() {
            let names: BTreeSet<_> =
                recording.ranges.iter().map(|range| (range.name, range.kind == RangeKind::Function)).collect();
            self.ranges.retain(|pattern| !names.iter().any(|&(name, _)| matches_range(pattern, recording.text(name))));
            let suggested = names.iter().filter(|&&(_, is_function)| !is_function);
            self.range_names.extend(suggested.map(|&(name, _)| cut(without_counters(recording.text(name)), 80)));
        }
    }

    fn faults(&self, answer: &Profile) -> Vec<Fault> {
        let miss = |what: &str, pattern: &names::Pattern, known: &BTreeSet<String>| {
            let wanted = pattern.to_string();
            match names::nearest(wanted.trim_matches(['^', '$', '*']), known.iter().map(String::as_str)) {
                nearest if nearest.is_empty() => format!("no {what} matches '{pattern}'; none was recorded"),
                nearest => format!("no {what} matches '{pattern}'; the nearest names are {}", list(nearest)),
            }
        };
        let kernels = self.kernels.iter().map(|pattern| miss("kernel", pattern, &self.kernel_names));
        let ranges = self.ranges.iter().map(|pattern| miss("range", pattern, &self.range_names));
        let devices = self.options.devices.iter().filter(|id| !self.devices.contains(id)).map(|id| {
            match self.devices.is_empty() {
                true => format!("GPU {id} did nothing, nor did any other"),
                false => format!("GPU {id} did nothing; those that did are {}", list(&self.devices)),
            }
        });
        let recorded = || {
            answer
                .kernels
                .iter()
                .filter_map(|kernel| kernel.measured.as_ref())
                .flat_map(|measured| measured.metrics.keys())
        };
        let metrics = self.options.metrics.iter().filter(|pattern| !recorded().any(|name| pattern.matches_text(name)));
        let metrics =
            metrics.map(|pattern| format!("no metric matches '{pattern}'; --metric '*' shows all that were recorded"));
        let Options { from, to, .. } = *self.options;
        let timeless = answer.files.iter().filter(|file| file.span_ns.is_none() && from.or(to).is_some());
        let timeless =
            timeless.map(|file| format!("{} has no timeline, so it cannot be narrowed to a time", file.file));
        let backwards = from.zip(to).filter(|(from, to)| from > to).map(|_| "the time ends before it starts".into());
        kernels
            .chain(ranges)
            .chain(devices)
            .chain(metrics)
            .chain(timeless)
            .chain(backwards)
            .map(Fault::no_match)
            .collect()
    }
}
