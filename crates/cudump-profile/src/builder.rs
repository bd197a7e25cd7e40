//! Collects what a reader finds, within a limit on memory, and puts it in order.

use std::cmp::Reverse;
use std::num::NonZeroU64;
use std::sync::Arc;

use cudump_binary::Fault;
use foldhash::fast::RandomState;
use foldhash::{HashMap, HashMapExt};
use indexmap::IndexSet;

use crate::counts::Stall;
use crate::events::{
    Activity, Call, Correlation, Device, Kernel, Launch, Range, RangeKind, Shape, Span, Stream, Text, Thread, Work,
};
use crate::recording::{Format, Recording};

/// About 100 million events. This also keeps every index within 32 bits.
const MAX_MEMORY: u64 = 4 << 30;
/// A name's place in the table, beside its text.
const TEXT_OVERHEAD: usize = 48;
/// What a GPU, stream, thread, kernel or shape is charged, with its place in a table.
const TABLE_ENTRY_SIZE: usize = 128;
const MAX_UNREAD_KINDS: usize = 64;
/// Real files have about 20.
const MAX_STALL_REASONS: usize = 64;

pub(crate) struct Builder {
    pub recording: Recording,
    memory: u64,
    devices: HashMap<u32, u32>,
    threads: HashMap<(u32, u64), u32>,
    streams: IndexSet<Stream, RandomState>,
    kernels: IndexSet<Kernel, RandomState>,
    shapes: IndexSet<Shape, RandomState>,
    stalls: Vec<Stall>,
    without_valid_time: u64,
}

/// Where and when the GPU did something. `span` is `None` if the file has no time for it.
pub(crate) struct GpuPlace {
    pub span: Option<Span>,
    pub device: u32,
    pub process: u32,
    pub stream: u64,
    pub correlation: Option<Correlation>,
}

/// Each process numbers its calls from 1. CUPTI's numbers have 32 bits.
pub(crate) fn correlation(process: u32, number: u64) -> Option<Correlation> {
    NonZeroU64::new(number ^ u64::from(process) << 32).filter(|_| number != 0).map(Correlation)
}

impl Builder {
    pub fn new(format: Format) -> Self {
        let recording = Recording {
            format,
            has_timeline: true,
            origin: 0,
            devices: Vec::new(),
            streams: Vec::new(),
            threads: Vec::new(),
            kernels: Vec::new(),
            shapes: Vec::new(),
            activities: Vec::new(),
            calls: Vec::new(),
            ranges: Vec::new(),
            modules: Vec::new(),
            measurements: Vec::new(),
            unread: Default::default(),
            faults: Vec::new(),
            texts: IndexSet::default(),
            correlated: Vec::new(),
        };
        Self {
            recording,
            memory: 0,
            devices: HashMap::new(),
            threads: HashMap::new(),
            streams: IndexSet::default(),
            kernels: IndexSet::default(),
            shapes: IndexSet::default(),
            stalls: Vec::new(),
            without_valid_time: 0,
        }
    }

    pub fn spend(&mut self, bytes: usize) {
        self.memory += bytes as u64;
    }

    /// Readers ask after each event.
    pub fn has_room(&self) -> Result<(), Fault> {
        match self.memory <= MAX_MEMORY {
            true => Ok(()),
            false => Err(Fault::over_limit("its events take more than 4 GiB, so the rest is not read")),
        }
    }

    pub fn text(&mut self, bytes: &[u8]) -> Text {
        let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
        let index = self.recording.texts.get_index_of(&*text).unwrap_or_else(|| {
            self.spend(text.len() + TEXT_OVERHEAD);
            self.recording.texts.insert_full(text.into()).0
        });
        Text(index as u32)
    }

    pub fn stall(&mut self, name: &str) -> Stall {
        let is_known = |stall: &&Stall| stall.name() == name;
        if let Some(known) = self.stalls.iter().find(is_known) {
            return known.clone();
        }
        if self.stalls.len() >= MAX_STALL_REASONS && name != "other" {
            return self.stall("other");
        }
        let stall = Stall(Arc::from(name));
        self.stalls.push(stall.clone());
        stall
    }

    fn device_index(&mut self, id: u32) -> u32 {
        *self.devices.entry(id).or_insert_with(|| {
            self.memory += TABLE_ENTRY_SIZE as u64;
            self.recording.devices.push(Device { id, ..Device::default() });
            self.recording.devices.len() as u32 - 1
        })
    }

    pub fn device(&mut self, id: u32) -> &mut Device {
        let index = self.device_index(id);
        &mut self.recording.devices[index as usize]
    }

    pub fn thread(&mut self, process: u32, id: u64) -> u32 {
        *self.threads.entry((process, id)).or_insert_with(|| {
            self.memory += TABLE_ENTRY_SIZE as u64;
            self.recording.threads.push(Thread { process, id, name: None });
            self.recording.threads.len() as u32 - 1
        })
    }

    /// Files also name the threads that did nothing, which are left out.
    pub fn name_thread(&mut self, process: u32, id: u64, name: Text) {
        if let Some(&index) = self.threads.get(&(process, id)) {
            self.recording.threads[index as usize].name = Some(name);
        }
    }

    /// `None`, and a fault in the end, for a time that is missing, negative or runs backwards.
    pub fn span(&mut self, start: Option<i64>, end: Option<i64>) -> Option<Span> {
        let span = start.zip(end).filter(|&(start, end)| (0..=end).contains(&start));
        self.without_valid_time += u64::from(span.is_none());
        span.map(|(start, end)| Span { start: start as u64, end: end as u64 })
    }

    pub fn launch(&mut self, place: GpuPlace, kernel: Kernel, shape: Option<Shape>, measurement: Option<u32>) {
        let (kernel, is_new_kernel) = self.kernels.insert_full(kernel);
        // Profilers write zeros for what they did not learn.
        let shape = shape.filter(|shape| shape.blocks() > 0 && shape.threads() > 0);
        let shape = shape.map(|shape| self.shapes.insert_full(shape));
        self.spend(TABLE_ENTRY_SIZE * (usize::from(is_new_kernel) + usize::from(shape.is_some_and(|shape| shape.1))));
        let shape = shape.map(|(index, _)| index as u32);
        self.activity(place, Work::Launch(Launch { kernel: kernel as u32, shape, measurement }));
    }

    pub fn activity(&mut self, place: GpuPlace, work: Work) {
        let stream = Stream { device: self.device_index(place.device), process: place.process, id: place.stream };
        let (stream, is_new) = self.streams.insert_full(stream);
        self.spend(size_of::<Activity>() + TABLE_ENTRY_SIZE * usize::from(is_new));
        // CUPTI writes zeros where it could not take the time.
        let span = place.span.filter(|&span| span != Span::default());
        self.recording.activities.push(Activity {
            span: span.unwrap_or_default(),
            is_timed: span.is_some(),
            stream: stream as u32,
            correlation: place.correlation,
            work,
        });
    }

    pub fn call(&mut self, span: Span, name: Text, thread: u32, correlation: Option<Correlation>) {
        self.spend(size_of::<Call>() + size_of::<u32>());
        self.recording.calls.push(Call { span, name, thread, correlation });
    }

    pub fn range(&mut self, span: Span, name: Text, thread: u32, kind: RangeKind) {
        self.spend(size_of::<Range>());
        self.recording.ranges.push(Range { span, name, thread, kind });
    }

    pub fn unread(&mut self, kind: &str, events: u64) {
        let unread = &mut self.recording.unread;
        let kind = if unread.len() < MAX_UNREAD_KINDS || unread.contains_key(kind) { kind } else { "other" };
        let count = unread.entry(kind.chars().take(80).collect()).or_default();
        *count = count.saturating_add(events);
    }

    /// Goes on after a part that could not be read.
    pub fn survive(&mut self, result: Result<(), Fault>) {
        let faults = &mut self.recording.faults;
        faults.extend(result.err().filter(|fault| !faults.contains(fault)));
    }

    pub fn finish(self) -> Recording {
        let mut recording = self.recording;
        recording.streams = self.streams.into_iter().collect();
        recording.kernels = self.kernels.into_iter().collect();
        recording.shapes = self.shapes.into_iter().collect();
        if self.without_valid_time > 0 {
            let cause = format_args!("events without a valid time are left out: {}", self.without_valid_time);
            recording.faults.push(Fault::damaged(cause));
        }

        let Recording { activities, calls, ranges, .. } = &mut recording;
        let origin = spans(activities, calls, ranges).filter(|span| span.end > 0).map(|span| span.start).min();
        let origin = origin.unwrap_or(0);
        for span in spans(activities, calls, ranges) {
            *span = Span { start: span.start.saturating_sub(origin), end: span.end.saturating_sub(origin) };
        }
        // Unstable, because that takes no memory.
        activities.sort_unstable_by_key(|activity| (activity.span, activity.stream, activity.correlation));
        calls.sort_unstable_by_key(|call| (call.span.start, Reverse(call.span.end), call.correlation));
        ranges.sort_unstable_by_key(|range| (range.span.start, Reverse(range.span.end), range.name));

        let mut correlated =
            Vec::from_iter((0..calls.len() as u32).filter(|&at| calls[at as usize].correlation.is_some()));
        correlated.sort_unstable_by_key(|&index| (calls[index as usize].correlation, index));
        Recording { origin, correlated, ..recording }
    }
}

fn spans<'a>(
    activities: &'a mut [Activity],
    calls: &'a mut [Call],
    ranges: &'a mut [Range],
) -> impl Iterator<Item = &'a mut Span> {
    let on_host = calls.iter_mut().map(|call| &mut call.span).chain(ranges.iter_mut().map(|range| &mut range.span));
    activities.iter_mut().map(|activity| &mut activity.span).chain(on_host)
}
