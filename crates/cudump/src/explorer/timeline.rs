//! One profile's events in lanes. Within a lane none overlap, so the page finds those in sight by bisection.

use std::collections::{BTreeMap, HashMap};

use cudump_core::names;
use cudump_core::profile::model::{
    Activity, Direction, HostMemory, RangeKind, Recording, Shape, Span, Text, Thread, Work,
};
use serde::Serialize;

use super::page::Part;
use super::paths::Paths;

/// Deeper events are counted, and not shown.
const MAX_LANES: usize = 64;

#[derive(Serialize)]
struct Timeline {
    end_ns: u64,
    /// Otherwise each kernel was replayed, and the launches are laid end to end.
    has_true_times: bool,
    labels: Vec<Label>,
    tracks: Vec<Track>,
    /// The events that have no time, or no lane.
    left_out: usize,
}

#[derive(Serialize)]
struct Label {
    kind: &'static str,
    name: String,
    details: String,
}

#[derive(Serialize)]
struct Track {
    /// A GPU or a thread.
    owner: String,
    title: String,
    lanes: Vec<Lane>,
}

/// Columns, which pack and parse far faster than a million objects.
#[derive(Default, Serialize)]
struct Lane {
    /// From the end of the event before.
    pauses: Vec<u64>,
    durations: Vec<u64>,
    labels: Vec<usize>,
    /// The number of a call, which the work that it asked for has too. 0 is none.
    calls: Vec<usize>,
    #[serde(skip)]
    end: u64,
}

/// What tells one label from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Launch { kernel: u32, shape: Option<u32> },
    Copy { direction: Direction, host_memory: Option<HostMemory>, bytes: Option<u64> },
    Graph,
    Gap,
    Call(Text),
    Range { name: Text, kind: &'static str },
}

/// In the order in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TrackKey {
    Gpu { device: u32, stream: Option<(u64, u32)> },
    Host { thread: u32, holds: Holds },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holds {
    Ranges,
    Calls,
    Functions,
}

struct Builder<'a> {
    recording: &'a Recording,
    paths: &'a Paths,
    numbers: HashMap<Key, usize>,
    labels: Vec<Label>,
    tracks: BTreeMap<TrackKey, Vec<Lane>>,
    left_out: usize,
}

pub fn part(recording: &Recording, paths: &Paths) -> Part {
    let (numbers, labels, tracks, left_out) = Default::default();
    let mut builder = Builder { recording, paths, numbers, labels, tracks, left_out };
    let mut busy_until = HashMap::new();
    for activity in &recording.activities {
        if !activity.is_timed {
            builder.left_out += 1;
            continue;
        }
        let (stream, span) = (recording.streams[activity.stream as usize], activity.span);
        let until = busy_until.entry(stream.device).or_insert(span.start);
        if *until < span.start && recording.has_timeline {
            let gap = Span { start: *until, end: span.start };
            builder.add(TrackKey::Gpu { device: stream.device, stream: None }, gap, Key::Gap, None);
        }
        *until = span.end.max(*until);
        let track = TrackKey::Gpu { device: stream.device, stream: Some((stream.id, activity.stream)) };
        builder.add(track, span, key_of(activity), recording.call_index_of(activity));
    }
    for (index, call) in recording.calls.iter().enumerate() {
        let track = TrackKey::Host { thread: call.thread, holds: Holds::Calls };
        builder.add(track, call.span, Key::Call(call.name), Some(index));
    }
    for range in &recording.ranges {
        let holds = if range.kind == RangeKind::Function { Holds::Functions } else { Holds::Ranges };
        let key = Key::Range { name: range.name, kind: range.kind.name() };
        builder.add(TrackKey::Host { thread: range.thread, holds }, range.span, key, None);
    }
    let Builder { labels, tracks, left_out, .. } = builder;
    let tracks = tracks.into_iter().map(|(key, lanes)| Track::new(key, lanes, recording, paths)).collect();
    Part::of(&Timeline {
        end_ns: recording.span().end,
        has_true_times: recording.has_timeline,
        labels,
        tracks,
        left_out,
    })
}

fn key_of(activity: &Activity) -> Key {
    match activity.work {
        Work::Launch(launch) => Key::Launch { kernel: launch.kernel, shape: launch.shape },
        Work::Copy(copy) => Key::Copy { direction: copy.direction, host_memory: copy.host_memory, bytes: copy.bytes },
        _ => Key::Graph,
    }
}

impl Builder<'_> {
    /// Events come by their starts, and outer ones first, so the first free lane is an event's depth.
    fn add(&mut self, track: TrackKey, span: Span, key: Key, call: Option<usize>) {
        let lanes = self.tracks.entry(track).or_default();
        let depth = lanes.iter().position(|lane| lane.end <= span.start).unwrap_or(lanes.len());
        if depth == MAX_LANES {
            self.left_out += 1;
            return;
        }
        lanes.resize_with(lanes.len().max(depth + 1), Lane::default);
        let label = *self.numbers.entry(key).or_insert_with(|| {
            self.labels.push(Label::new(key, self.recording, self.paths));
            self.labels.len() - 1
        });
        let lane = &mut lanes[depth];
        lane.pauses.push(span.start - std::mem::replace(&mut lane.end, span.end));
        lane.durations.push(span.duration());
        lane.labels.push(label);
        lane.calls.push(call.map_or(0, |index| index + 1));
    }
}

impl Label {
    fn new(key: Key, recording: &Recording, paths: &Paths) -> Self {
        let plain = |kind, name: &str| Self { kind, name: name.into(), details: String::new() };
        match key {
            Key::Launch { kernel, shape } => Self {
                details: shape.map(|index| describe(recording.shapes[index as usize])).unwrap_or_default(),
                ..plain("kernel", &names::demangle(recording.text(recording.kernels[kernel as usize].name)))
            },
            Key::Copy { direction, host_memory, bytes } => {
                let size = bytes.map(|bytes| cudump_core::bytes::Bytes(bytes).to_string());
                let details = Vec::from_iter(size.into_iter().chain(host_memory.map(|memory| memory.name().into())));
                Self { details: details.join(", "), ..plain("copy", direction.name()) }
            }
            Key::Graph => plain("graph", "CUDA graph"),
            Key::Gap => plain("gap", "idle"),
            Key::Call(name) => plain("call", recording.text(name)),
            Key::Range { name, kind: kind @ "function" } => plain(kind, &paths.file(recording.text(name))),
            Key::Range { name, kind } => plain(kind, &paths.text(recording.text(name))),
        }
    }
}

fn describe(shape: Shape) -> String {
    let sides = |[x, y, z]: [u32; 3]| format!("{x}×{y}×{z}");
    let mut parts = vec![format!("grid {}", sides(shape.grid)), format!("block {}", sides(shape.block))];
    parts.extend(shape.registers.map(|count| format!("{count} registers")));
    parts.extend(shape.shared.map(|bytes| format!("{bytes} B shared")));
    parts.join(", ")
}

impl Track {
    fn new(key: TrackKey, lanes: Vec<Lane>, recording: &Recording, paths: &Paths) -> Self {
        let (owner, title) = match key {
            TrackKey::Gpu { device, stream } => {
                let device = &recording.devices[device as usize];
                let owner = format!("GPU {}  {}", device.id, device.name.as_deref().unwrap_or_default());
                (owner, stream.map_or("gaps".into(), |(id, _)| format!("stream {id}")))
            }
            TrackKey::Host { thread, holds } => {
                let Thread { process, id, name, .. } = &recording.threads[thread as usize];
                let name = name.map(|name| paths.text(recording.text(name))).unwrap_or_default();
                let title = match holds {
                    Holds::Ranges => "ranges",
                    Holds::Calls => "CUDA calls",
                    Holds::Functions => "Python",
                };
                (format!("Thread {id} of process {process}  {name}"), title.into())
            }
        };
        Self { owner: owner.trim_end().into(), title, lanes }
    }
}
