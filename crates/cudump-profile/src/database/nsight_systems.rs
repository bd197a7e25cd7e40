//! The SQLite export of Nsight Systems.

use cudump_binary::Fault;
use foldhash::{HashMap, HashMapExt};

use super::cupti::{self, PLACE_COLUMNS, SHAPE_COLUMNS, Strings};
use super::tables::{Database, Row};
use crate::builder::{Builder, GpuPlace, correlation};
use crate::events::{Kernel, RangeKind, Work};
use crate::recording::{Format, Recording};

/// The first part of a schema's version rises when old queries would break.
const NEWEST_SCHEMA: u32 = 3;
/// The types of NVTX event that have a start and an end: pushed and popped, or started and ended.
const NVTX_RANGES: [i64; 4] = [59, 60, 70, 71];

struct Reader<'d> {
    database: &'d Database,
    builder: Builder,
    strings: Strings,
    /// A process numbers only the GPUs that it may use. This leads from its number to the machine's.
    gpus: HashMap<(u32, u32), u32>,
}

pub fn read(database: &Database) -> Result<Recording, Fault> {
    check_schema(database)?;
    let mut builder = Builder::new(Format::NsightSystems);
    let strings = Strings::read(database, "StringIds", "id", &mut builder);
    let mut reader = Reader { database, builder, strings, gpus: HashMap::new() };
    for part in [Reader::devices, Reader::kernels, Reader::other_work, Reader::calls, Reader::ranges, Reader::threads] {
        let result = part(&mut reader);
        reader.builder.survive(result);
    }
    Ok(reader.builder.finish())
}

fn check_schema(database: &Database) -> Result<(), Fault> {
    let mut version = None;
    for table in ["EXPORT_META_DATA", "META_DATA_EXPORT"] {
        // It is written last, so a file that was cut off lacks it, and is still worth reading.
        let _ = database.each_row(table, "name value", |row| {
            if row.bytes("name") == Some(b"EXPORT_SCHEMA_VERSION") {
                version = row.string("value");
            }
            Ok(())
        });
    }
    let is_known = |version: &str| {
        version
            .split('.')
            .next()
            .and_then(|major| major.parse::<u32>().ok())
            .is_some_and(|major| major <= NEWEST_SCHEMA)
    };
    match version {
        Some(version) if !is_known(&version) => Err(Fault::unsupported(format_args!(
            "this export has schema {version:.20}, and cudump knows those up to {NEWEST_SCHEMA}.x; use a newer cudump"
        ))),
        _ => Ok(()),
    }
}

/// A global ID has 24 bits for the thread, and above them 24 for the process.
fn process_and_thread(row: &Row<'_>, column: &str) -> (u32, u64) {
    let id = row.integer(column).unwrap_or(0) as u64;
    ((id >> 24) as u32 & 0xff_ffff, id & 0xff_ffff)
}

impl Reader<'_> {
    fn devices(&mut self) -> Result<(), Fault> {
        let mut by_cuda_number = HashMap::new();
        self.database.each_row("TARGET_INFO_CUDA_DEVICE", "gpuId? cudaId? pid? numMultiprocessors?", |row| {
            if let Some(gpu) = row.number("gpuId") {
                self.gpus.insert((row.id("pid"), row.id("cudaId")), gpu);
                self.builder.device(gpu).multiprocessors = row.number("numMultiprocessors");
            }
            self.builder.has_room()
        })?;
        let result = self.database.each_row(
            "TARGET_INFO_GPU",
            "id name? smCount? computeMajor? computeMinor? cuDevice?",
            |row| {
                by_cuda_number.extend(row.number::<u32>("cuDevice").map(|number| ((0, number), row.id("id"))));
                let device = self.builder.device(row.id("id"));
                device.name = row.string("name");
                device.sm = cupti::compute_capability(row, "computeMajor", "computeMinor");
                device.multiprocessors = row.number("smCount").or(device.multiprocessors);
                self.builder.has_room()
            },
        );
        self.gpus.extend(by_cuda_number);
        result
    }

    fn place(&mut self, row: &Row<'_>) -> Option<GpuPlace> {
        let ((process, _), device) = (process_and_thread(row, "globalPid"), row.id("deviceId"));
        let gpu = self.gpus.get(&(process, device)).or_else(|| self.gpus.get(&(0, device)));
        Some(GpuPlace {
            device: gpu.copied().unwrap_or(device),
            span: Some(cupti::span(row, &mut self.builder)?),
            process,
            stream: row.id("streamId").into(),
            correlation: correlation(process, row.id("correlationId").into()),
        })
    }

    fn kernels(&mut self) -> Result<(), Fault> {
        let columns = format!("{PLACE_COLUMNS} {SHAPE_COLUMNS} demangledName mangledName?");
        self.database.each_row("CUPTI_ACTIVITY_KIND_KERNEL", &columns, |row| {
            if let Some(place) = self.place(row) {
                let name = self.strings.require(row, "demangledName", &mut self.builder);
                let mangled = self.strings.get(row, "mangledName", &mut self.builder);
                self.builder.launch(place, Kernel { name, mangled }, cupti::shape(row), None);
            }
            self.builder.has_room()
        })
    }

    fn other_work(&mut self) -> Result<(), Fault> {
        let mut read = |table, columns, work: fn(&Row<'_>) -> Work| {
            self.database.each_row(table, &format!("{PLACE_COLUMNS} {columns}"), |row| {
                if let Some(place) = self.place(row) {
                    self.builder.activity(place, work(row));
                }
                self.builder.has_room()
            })
        };
        let copy = |row: &Row<'_>| Work::Copy(cupti::copy(row, 0));
        let copies = read("CUPTI_ACTIVITY_KIND_MEMCPY", "bytes? copyKind? srcKind? dstKind?", copy);
        let memsets = read("CUPTI_ACTIVITY_KIND_MEMSET", "bytes?", |row| Work::Copy(cupti::memset(row)));
        copies.and(memsets).and(read("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "", |_| Work::Graph))
    }

    fn calls(&mut self) -> Result<(), Fault> {
        let mut names = HashMap::new();
        self.database.each_row("CUPTI_ACTIVITY_KIND_RUNTIME", "start end nameId globalTid? correlationId?", |row| {
            let builder = &mut self.builder;
            if let Some(span) = cupti::span(row, builder) {
                let versioned = self.strings.require(row, "nameId", builder);
                let name = *names.entry(versioned).or_insert_with(|| {
                    let name = without_version(builder.recording.text(versioned)).to_owned();
                    builder.text(name.as_bytes())
                });
                let (process, thread) = process_and_thread(row, "globalTid");
                let thread = builder.thread(process, thread);
                builder.call(span, name, thread, correlation(process, row.id("correlationId").into()));
            }
            builder.has_room()
        })
    }

    fn ranges(&mut self) -> Result<(), Fault> {
        self.database.each_row("NVTX_EVENTS", "start end eventType text? textId? globalTid?", |row| {
            let builder = &mut self.builder;
            let is_range = row.integer("eventType").is_some_and(|kind| NVTX_RANGES.contains(&kind));
            // One that was still open at the end has no end, and one from before the capture has a negative start.
            if let (true, Some(start), Some(end @ 0..)) = (is_range, row.integer("start"), row.integer("end"))
                && let Some(span) = builder.span(Some(start.max(0)), Some(end))
            {
                let name = self.strings.get(row, "textId", builder);
                let name = name.unwrap_or_else(|| builder.text(row.bytes("text").unwrap_or_default()));
                let (process, thread) = process_and_thread(row, "globalTid");
                let thread = builder.thread(process, thread);
                builder.range(span, name, thread, RangeKind::Marked);
            }
            builder.has_room()
        })
    }

    fn threads(&mut self) -> Result<(), Fault> {
        let known: foldhash::HashSet<_> =
            self.builder.recording.threads.iter().map(|thread| (thread.process, thread.id)).collect();
        self.database.each_row("ThreadNames", "nameId? globalTid?", |row| {
            let (process, thread) = process_and_thread(row, "globalTid");
            if known.contains(&(process, thread))
                && let Some(name) = self.strings.get(row, "nameId", &mut self.builder)
            {
                self.builder.name_thread(process, thread, name);
            }
            Ok(())
        })
    }
}

/// `cudaMalloc_v3020` has the release that brought it, and `cuMemAlloc_v2` a revision that no caller writes.
fn without_version(mut name: &str) -> &str {
    while let Some((start, version)) = name.rsplit_once("_v")
        && version.parse::<u32>().is_ok()
    {
        name = start;
    }
    name
}
