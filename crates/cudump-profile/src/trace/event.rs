//! What one event of a trace means.

use std::str::FromStr;

use cudump_binary::Fault;
use foldhash::HashMap;
use serde::Deserialize;

use super::fields::{Arguments, Bytes, Event, Field};
use super::numbers::nanoseconds;
use crate::builder::{Builder, GpuPlace, correlation};
use crate::events::{Copy, Direction, HostMemory, Kernel, RangeKind, Shape, Span, Text, Work};
use crate::recording::{Format, Recording};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeviceProperties<'t> {
    #[serde(borrow)]
    id: Field<'t>,
    name: Option<String>,
    compute_major: Field<'t>,
    compute_minor: Field<'t>,
    num_sms: Field<'t>,
}

#[derive(Clone, Copy)]
enum Category {
    Kernel,
    Memcpy,
    Memset,
    Call,
    Range(RangeKind),
    /// It says again what other events say, or is about the profiler.
    Redundant,
}

/// The short names are those of 2021, which were capitalised. Before then there was none.
const CATEGORIES: [(&str, Category); 17] = [
    ("cpu_op", Category::Range(RangeKind::Operator)),
    ("cuda_runtime", Category::Call),
    ("kernel", Category::Kernel),
    ("python_function", Category::Range(RangeKind::Function)),
    ("user_annotation", Category::Range(RangeKind::Marked)),
    ("cuda_driver", Category::Call),
    ("gpu_memcpy", Category::Memcpy),
    ("gpu_memset", Category::Memset),
    ("gpu_user_annotation", Category::Redundant),
    ("cuda_sync", Category::Redundant),
    ("trace", Category::Redundant),
    ("overhead", Category::Redundant),
    ("operator", Category::Range(RangeKind::Operator)),
    ("runtime", Category::Call),
    ("memcpy", Category::Memcpy),
    ("memset", Category::Memset),
    ("", Category::Range(RangeKind::Operator)),
];

pub struct Events {
    builder: Builder,
    pub has_any: bool,
    pub has_devices: bool,
    thread_names: HashMap<(u32, u64), Text>,
}

impl Events {
    pub fn new() -> Self {
        Self {
            builder: Builder::new(Format::PyTorch),
            has_any: false,
            has_devices: false,
            thread_names: HashMap::default(),
        }
    }

    pub fn has_room(&self) -> Result<(), Fault> {
        self.builder.has_room()
    }

    pub fn add_device(&mut self, properties: DeviceProperties<'_>) {
        let Some(id) = number(properties.id) else { return };
        self.has_devices = true;
        let device = self.builder.device(id);
        // AMD's GPUs have such a version too, which is no compute capability.
        let is_nvidia = !properties.name.as_ref().is_some_and(|name| name.contains("AMD"));
        let version =
            number::<u8>(properties.compute_major).zip(number::<u8>(properties.compute_minor)).filter(|_| is_nvidia);
        device.sm = version.map(|(major, minor)| 10 * u32::from(major) + u32::from(minor));
        (device.name, device.multiprocessors) =
            (properties.name, number(properties.num_sms).or(device.multiprocessors));
    }

    pub fn add(&mut self, event: &Event<'_>) {
        self.has_any |= !event.phase.0.is_empty();
        let arguments = &event.arguments;
        match &*event.phase.0 {
            b"X" => self.add_complete(event, arguments),
            b"B" => self.builder.unread("pairs of begin and end", 1),
            b"M" if *event.name.0 == *b"thread_name" => {
                if let Some(Ok(Bytes(name))) = arguments.name.map(|name| serde_json::from_str(name.get())) {
                    self.builder.spend(size_of::<(u32, u64, Text)>());
                    let thread = (self.identifier(event.process) as u32, self.identifier(event.thread));
                    self.thread_names.insert(thread, self.builder.text(name.trim_ascii()));
                }
            }
            _ => {}
        }
    }

    fn add_complete(&mut self, event: &Event<'_>, arguments: &Arguments<'_>) {
        let known = CATEGORIES.iter().find(|(name, _)| name.as_bytes().eq_ignore_ascii_case(&event.category.0));
        let category = match known {
            Some((_, Category::Redundant)) => return,
            Some(&(_, category)) => category,
            None => return self.builder.unread(&String::from_utf8_lossy(&event.category.0), 1),
        };
        let [start, duration] = [event.start, event.duration].map(|field| nanoseconds(text(field)?));
        let end = start.zip(duration).and_then(|(start, duration)| start.checked_add(duration));
        let Some(span) = self.builder.span(start, end) else { return };
        let (name, bytes) = (&*event.name.0, number(arguments.bytes));
        match category {
            Category::Kernel => self.add_launch(span, event, arguments),
            Category::Memcpy | Category::Memset => {
                let set = Copy { direction: Direction::Set, host_memory: None, bytes };
                let copy =
                    if let Category::Memcpy = category { copy(&String::from_utf8_lossy(name), bytes) } else { set };
                let place = self.place(span, event, arguments);
                self.builder.activity(place, Work::Copy(copy));
            }
            Category::Call | Category::Range(_) => {
                let (process, thread) = (self.identifier(event.process) as u32, self.identifier(event.thread));
                let (name, thread) = (self.builder.text(name), self.builder.thread(process, thread));
                match category {
                    Category::Range(kind) => self.builder.range(span, name, thread, kind),
                    _ => self.builder.call(
                        span,
                        name,
                        thread,
                        correlation(0, number(arguments.correlation).unwrap_or(0)),
                    ),
                }
            }
            Category::Redundant => {}
        }
    }

    fn add_launch(&mut self, span: Span, event: &Event<'_>, arguments: &Arguments<'_>) {
        let shape = sides(arguments.grid).zip(sides(arguments.block)).map(|(grid, block)| Shape {
            grid,
            block,
            registers: number(arguments.registers),
            shared: number(arguments.shared),
            dynamic_shared: None,
        });
        let place = self.place(span, event, arguments);
        // Some traces describe no GPU, and still divide each grid by its multiprocessors.
        let device = self.builder.device(place.device);
        if let (None, Some(shape)) = (device.multiprocessors, shape) {
            let ratio = number::<f64>(arguments.blocks_per_multiprocessor).map(|each| shape.blocks() as f64 / each);
            let is_whole = |ratio: &f64| (1.0..65536.0).contains(ratio) && (ratio - ratio.round()).abs() < 0.02;
            device.multiprocessors = ratio.filter(is_whole).map(|ratio| ratio.round() as u32);
        }
        let name = self.builder.text(&event.name.0);
        let mangled = event.name.0.starts_with(b"_Z").then_some(name);
        self.builder.launch(place, Kernel { name, mangled }, shape, None);
    }

    /// On a GPU's rows, the process is the device and the thread the stream.
    fn place(&mut self, span: Span, event: &Event<'_>, arguments: &Arguments<'_>) -> GpuPlace {
        GpuPlace {
            span: Some(span),
            device: number(arguments.device).or_else(|| number(event.process)).unwrap_or(0),
            process: 0,
            stream: number(arguments.stream).unwrap_or_else(|| self.identifier(event.thread)),
            correlation: correlation(0, number(arguments.correlation).unwrap_or(0)),
        }
    }

    /// Old traces have `"stream 7"` or `"CPU functions"`. A name without a number gets one that no system gives out.
    fn identifier(&mut self, field: Field<'_>) -> u64 {
        let Some(text) = text(field) else { return 0 };
        let number = text.rsplit(' ').next().and_then(|number| number.parse::<i64>().ok());
        number.map_or_else(|| (!self.builder.text(text.as_bytes()).0).into(), |number| number as u64)
    }

    pub fn finish(mut self) -> Recording {
        for ((process, thread), name) in self.thread_names {
            self.builder.name_thread(process, thread, name);
        }
        self.builder.finish()
    }
}

/// pandas writes a whole number as `7.0` if its column has a gap.
fn text(field: Field<'_>) -> Option<&str> {
    let text = field?.get().trim_matches('"');
    Some(text.strip_suffix(".0").unwrap_or(text))
}

fn number<T: FromStr>(field: Field<'_>) -> Option<T> {
    text(field)?.parse().ok()
}

fn sides(field: Field<'_>) -> Option<[u32; 3]> {
    let [x, y, z]: [Field<'_>; 3] = serde_json::from_str(field?.get()).ok()?;
    Some([number(x)?, number(y)?, number(z)?])
}

/// From a name such as `Memcpy HtoD (Pageable -> Device)`.
fn copy(name: &str, bytes: Option<u64>) -> Copy {
    let direction = match name.split(' ').nth(1).unwrap_or_default() {
        "HtoD" | "HtoA" => Direction::HostToDevice,
        "DtoH" | "AtoH" => Direction::DeviceToHost,
        "DtoD" | "AtoA" | "AtoD" | "DtoA" => Direction::DeviceToDevice,
        "PtoP" => Direction::PeerToPeer,
        "HtoH" => Direction::HostToHost,
        _ => Direction::Unknown,
    };
    let (source, destination) = name.split_once("->").unwrap_or_default();
    let host = if direction == Direction::HostToDevice { source } else { destination };
    let kinds = [("Pageable", HostMemory::Pageable), ("Pinned", HostMemory::Pinned), ("Managed", HostMemory::Managed)];
    let kind = kinds.into_iter().find(|(word, _)| direction.crosses_bus() && host.contains(word));
    Copy { direction, host_memory: kind.map(|(_, kind)| kind), bytes }
}
