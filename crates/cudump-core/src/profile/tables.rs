//! Adds up the kernels, copies, calls and ranges of any number of recordings.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use cudump_profile::{Activity, Counts, Direction, HostMemory, Launch, RangeKind, Recording, Shape, Text, Work};
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::answer::{CallTime, CopyTime, KernelTime, Measurements, RangeTime, ShapeTime, Times};
use super::host::Sweep;
use super::kernel_names::short_names;
use super::selection::{Selection, without_counters};
use crate::names::{self, Pattern, ShortName};

pub const COMPUTE: &str = "sm__throughput.avg.pct_of_peak_sustained_elapsed";
pub const MEMORY: &str = "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed";
const OCCUPANCY: &str = "sm__warps_active.avg.pct_of_peak_sustained_active";

type Table<K, V> = IndexMap<K, V, RandomState>;

#[derive(Default)]
pub struct Tables {
    /// By the name that the file has. An index here is a kernel's number until the end.
    kernels: Table<String, KernelSum>,
    copies: BTreeMap<(Direction, Option<HostMemory>), (TimeSum, Option<u64>)>,
    calls: Table<String, TimeSum>,
    ranges: Table<String, (TimeSum, u64)>,
}

#[derive(Default)]
struct KernelSum {
    mangled: Option<String>,
    sm: Option<u32>,
    time: TimeSum,
    /// The calls and the time of each.
    shapes: Table<Shape, (u64, u64)>,
    launchers: Table<String, u64>,
    measured: Option<MeasuredSum>,
}

#[derive(Default)]
struct MeasuredSum {
    counts: Counts,
    /// Of compute, memory and occupancy.
    percentages: [Mean; 3],
    metrics: BTreeMap<String, Mean>,
    opcodes: BTreeMap<String, u64>,
}

#[derive(Default, Clone, Copy)]
struct Mean {
    sum: f64,
    weight: f64,
}

/// With Welford's running mean and sum of squared deviations.
#[derive(Default, Clone, Copy)]
struct TimeSum {
    times: Times,
    mean: f64,
    squares: f64,
}

impl Tables {
    /// Returns the number of each of the recording's kernels that has selected launches.
    pub fn add(&mut self, selection: &Selection<'_>, metrics: &[Pattern]) -> Vec<Option<usize>> {
        let recording = selection.recording;
        let mut numbers = vec![None; recording.kernels.len()];
        let is_asked_for = |name| metrics.iter().any(|pattern| pattern.matches_text(name));
        let asked_for: Vec<_> = recording.texts().filter(|_| !metrics.is_empty()).map(is_asked_for).collect();
        for &activity in &selection.activities {
            match activity.work {
                Work::Launch(launch) => {
                    let number =
                        numbers[launch.kernel as usize].get_or_insert_with(|| self.number(recording, activity, launch));
                    self.kernels[*number].add(recording, activity, launch, &asked_for);
                }
                Work::Copy(copy) => {
                    let (time, bytes) =
                        self.copies.entry((copy.direction, copy.host_memory)).or_insert((TimeSum::default(), Some(0)));
                    time.add(activity.is_timed.then_some(activity.span.duration()));
                    *bytes = bytes.zip(copy.bytes).map(|(sum, bytes)| sum.saturating_add(bytes));
                }
                _ => {}
            }
        }
        let mut rows = HashMap::<Text, usize>::default();
        for call in selection.calls() {
            let row = *rows.entry(call.name).or_insert_with(|| row_of(&mut self.calls, recording.text(call.name)));
            self.calls[row].add(Some(call.span.duration()));
        }
        self.add_ranges(selection, &numbers);
        numbers
    }

    fn number(&mut self, recording: &Recording, activity: &Activity, launch: Launch) -> usize {
        let kernel = recording.kernels[launch.kernel as usize];
        let number = row_of(&mut self.kernels, recording.text(kernel.name));
        let sum = &mut self.kernels[number];
        sum.mangled = sum.mangled.take().or_else(|| Some(recording.text(kernel.mangled?).to_owned()));
        sum.sm = sum.sm.or(recording.device_of(activity).sm);
        number
    }

    fn add_ranges(&mut self, selection: &Selection<'_>, numbers: &[Option<usize>]) {
        let recording = selection.recording;
        if recording.ranges.is_empty() {
            return;
        }
        let process = |thread: u32| recording.threads[thread as usize].process;
        let requests =
            selection.at_any_time.iter().filter_map(|&activity| Some((recording.call_of(activity)?, activity)));
        let mut requests: Vec<_> = requests.collect();
        requests.sort_unstable_by_key(|(call, _)| call.span.start);

        let (mut sweep, mut launched) = (Sweep::ranges(recording), Table::<_, u64>::default());
        // For each process, the time of each request, with the sum of the GPU's time up to it.
        let mut sums = HashMap::<u32, Vec<(u64, u64)>>::default();
        for (call, activity) in requests {
            let sums = sums.entry(process(call.thread)).or_default();
            sums.push((call.span.start, sums.last().map_or(0, |last| last.1).saturating_add(activity.span.duration())));
            let is_around =
                |range: &&cudump_profile::Range| range.kind != RangeKind::Function && range.span.end >= call.span.end;
            if let (Work::Launch(launch), Some(range)) =
                (activity.work, sweep.at(call.span.start, call.thread).find(is_around))
            {
                let time = launched.entry((launch.kernel, range.name)).or_default();
                *time = time.saturating_add(activity.span.duration());
            }
        }
        for ((kernel, range), time) in launched {
            let Some(number) = numbers[kernel as usize] else { continue };
            let launchers = &mut self.kernels[number].launchers;
            let row = row_of(launchers, without_counters(recording.text(range)));
            launchers[row] = launchers[row].saturating_add(time);
        }

        let mut rows = HashMap::<Text, usize>::default();
        // Until when each row has been counted, by thread and by process, as a range may lie within one of its name.
        let [mut on_host_until, mut on_gpu_until] = [0; 2].map(|_| HashMap::<_, u64>::default());
        let is_wanted = |range: &&cudump_profile::Range| {
            range.kind == RangeKind::Marked && selection.has_on_host(range.span, range.thread)
        };
        for range in recording.ranges.iter().filter(is_wanted) {
            let sums = sums.get(&process(range.thread)).map_or(&[][..], Vec::as_slice);
            let before =
                |time| sums[..sums.partition_point(|&(start, _)| start < time)].last().map_or(0, |last| last.1);
            let name = || without_counters(recording.text(range.name));
            let row = *rows.entry(range.name).or_insert_with(|| row_of(&mut self.ranges, name()));
            let (time, on_gpu) = &mut self.ranges[row];
            let until = on_host_until.entry((row, range.thread)).or_default();
            if range.span.end > *until || range.span.start >= *until {
                time.add(Some(range.span.duration()));
                *until = range.span.end;
            }
            let until = on_gpu_until.entry((row, process(range.thread))).or_default();
            let start = range.span.start.max(*until);
            *until = range.span.end.max(start);
            *on_gpu = on_gpu.saturating_add(before(*until) - before(start));
        }
    }

    /// The longest first, and with each its number.
    pub fn kernels(&self) -> Vec<(usize, KernelTime)> {
        let names: Vec<_> = self.kernels.iter().map(|(name, sum)| (name.as_str(), sum.mangled.as_deref())).collect();
        let kernels = self.kernels.iter().zip(short_names(&names)).map(|((name, sum), short)| sum.finish(name, short));
        let mut kernels: Vec<_> = kernels.enumerate().collect();
        kernels.sort_by(|(_, a), (_, b)| b.times.total_ns.cmp(&a.times.total_ns).then_with(|| a.name.cmp(&b.name)));
        kernels
    }

    pub fn copies(&self) -> Vec<CopyTime> {
        let rows = self.copies.iter().map(|(&(direction, host_memory), &(time, bytes))| {
            let times = time.finish();
            let timed_bytes = bytes.filter(|_| times.total_ns > 0 && times.untimed_calls == 0);
            let bytes_per_second = timed_bytes.map(|bytes| (bytes as f64 * 1e9 / times.total_ns as f64) as u64);
            CopyTime {
                direction: direction.name(),
                host_memory: host_memory.map(HostMemory::name),
                times,
                bytes,
                bytes_per_second,
            }
        });
        longest_first(rows, |row| row.times.total_ns)
    }

    pub fn calls(&self) -> Vec<CallTime> {
        let rows = self.calls.iter().map(|(name, time)| CallTime { name: name.clone(), times: time.finish() });
        longest_first(rows, |row| row.times.total_ns)
    }

    pub fn ranges(&self) -> Vec<RangeTime> {
        let rows = self.ranges.iter().map(|(name, &(time, gpu_ns))| RangeTime {
            name: name.clone(),
            times: time.finish(),
            gpu_ns,
        });
        longest_first(rows, |row| (row.gpu_ns, row.times.total_ns))
    }
}

impl KernelSum {
    fn add(&mut self, recording: &Recording, activity: &Activity, launch: Launch, asked_for: &[bool]) {
        let duration = activity.span.duration();
        self.time.add(activity.is_timed.then_some(duration));
        if let Some(shape) = launch.shape {
            let (calls, time) = self.shapes.entry(recording.shapes[shape as usize]).or_default();
            (*calls, *time) = (*calls + 1, time.saturating_add(duration));
        }
        let Some(measurement) = launch.measurement.map(|index| &recording.measurements[index as usize]) else { return };
        let sum = self.measured.get_or_insert_default();
        sum.counts.add(&measurement.total());
        for &(opcode, executions) in &measurement.opcodes {
            let total = sum.opcodes.entry(recording.text(opcode).to_owned()).or_default();
            *total = total.saturating_add(executions);
        }
        for (mean, name) in sum.percentages.iter_mut().zip([COMPUTE, MEMORY, OCCUPANCY]) {
            recording.metric(measurement, name).into_iter().for_each(|value| mean.add(value, duration.max(1) as f64));
        }
        for &(name, value) in measurement.metrics.iter().filter(|(name, _)| asked_for.get(name.index()) == Some(&true))
        {
            sum.metrics.entry(recording.text(name).to_owned()).or_default().add(value, 1.0);
        }
    }

    fn finish(&self, name: &str, short_name: Arc<ShortName>) -> KernelTime {
        let shape =
            |(&shape, &(calls, total_ns)): (&Shape, &(u64, u64))| ShapeTime { shape: shape.into(), calls, total_ns };
        KernelTime {
            name: names::demangle(name).into(),
            mangled: self.mangled.clone(),
            short_name,
            times: self.time.finish(),
            shapes: longest_first(self.shapes.iter().map(shape), |row| (row.total_ns, row.calls)),
            launched_by: self.launchers.iter().max_by_key(|&(_, time)| time).map(|(name, _)| name.clone()),
            measured: self.measured.as_ref().map(MeasuredSum::finish),
            code: None,
            sm: self.sm,
        }
    }
}

impl MeasuredSum {
    fn finish(&self) -> Measurements {
        let [compute_percent, memory_percent, occupancy_percent] = self.percentages.map(Mean::value);
        Measurements {
            compute_percent,
            memory_percent,
            occupancy_percent,
            samples: self.counts.samples,
            stalls: self.counts.stalls.iter().map(|(stall, samples)| (stall.name().to_owned(), samples)).collect(),
            executions: self.counts.executions,
            opcodes: self.opcodes.clone(),
            sectors: self.counts.sectors.map(Into::into),
            wavefronts: self.counts.wavefronts.map(Into::into),
            metrics: self.metrics.iter().filter_map(|(name, mean)| Some((name.clone(), mean.value()?))).collect(),
        }
    }
}

impl Mean {
    fn add(&mut self, value: f64, weight: f64) {
        (self.sum, self.weight) = (self.sum + value * weight, self.weight + weight);
    }

    fn value(self) -> Option<f64> {
        Some(self.sum / self.weight).filter(|mean| mean.is_finite())
    }
}

impl TimeSum {
    fn add(&mut self, duration: Option<u64>) {
        let times = &mut self.times;
        times.calls += 1;
        let Some(duration) = duration else { return times.untimed_calls += 1 };
        let count = times.calls - times.untimed_calls;
        times.total_ns = times.total_ns.saturating_add(duration);
        times.min_ns = if count == 1 { duration } else { times.min_ns.min(duration) };
        times.max_ns = times.max_ns.max(duration);
        let distance = duration as f64 - self.mean;
        self.mean += distance / count as f64;
        self.squares += distance * (duration as f64 - self.mean);
    }

    fn finish(self) -> Times {
        let count = (self.times.calls - self.times.untimed_calls).max(1);
        let deviation_ns = (self.squares / (count - 1).max(1) as f64).sqrt().round() as u64;
        Times { mean_ns: self.times.total_ns / count, deviation_ns, ..self.times }
    }
}

fn row_of<V: Default>(table: &mut Table<String, V>, name: &str) -> usize {
    table.get_index_of(name).unwrap_or_else(|| table.insert_full(name.to_owned(), V::default()).0)
}

fn longest_first<T, K: Ord>(rows: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<T> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|row| Reverse(key(row)));
    rows
}
