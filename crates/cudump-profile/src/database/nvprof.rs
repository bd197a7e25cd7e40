//! The databases of nvprof and the Visual Profiler.

use cudump_binary::Fault;
use foldhash::{HashMap, HashMapExt};

use super::cupti::{self, PLACE_COLUMNS, SHAPE_COLUMNS, Strings};
use super::nvprof_counts;
use super::tables::{Database, Row};
use crate::builder::{Builder, GpuPlace, correlation};
use crate::events::{Copy, Direction, HostMemory, Kernel, RangeKind, Text, Work};
use crate::recording::{Format, Recording};

/// The last that nvprof itself reads.
const NEWEST_VERSION: i64 = 14;
/// A call has only a number, which is its line here. `cargo xtask profiles` asks nvprof for the names.
const CALL_NAMES: [(&str, &str, &str); 2] = [
    ("CUPTI_ACTIVITY_KIND_RUNTIME", "runtime", include_str!("runtime_calls.txt")),
    ("CUPTI_ACTIVITY_KIND_DRIVER", "driver", include_str!("driver_calls.txt")),
];
const MARKER_STARTS: u32 = 2;
const MARKER_ENDS: u32 = 4;

struct Reader<'d> {
    database: &'d Database,
    builder: Builder,
    strings: Strings,
    /// By the correlation of their launch.
    measurements: HashMap<u32, u32>,
}

pub fn read(database: &Database) -> Result<Recording, Fault> {
    let mut version = None;
    let read = database.each_row("Version", "version", |row| {
        version = row.integer("version");
        Ok(())
    });
    if let Some(version) = version.filter(|&version| version > NEWEST_VERSION) {
        return Err(Fault::unsupported(format_args!(
            "this database has version {version}, and cudump knows nvprof's up to {NEWEST_VERSION}; use a newer cudump"
        )));
    }
    let mut builder = Builder::new(Format::Nvprof);
    builder.survive(read);
    let mut strings = Strings::read(database, "StringTable", "_id_", &mut builder);
    let measurements = nvprof_counts::read(database, &mut strings, &mut builder);
    let mut reader = Reader { database, builder, strings, measurements };
    for part in [Reader::devices, Reader::kernels, Reader::copies, Reader::migrations, Reader::calls, Reader::ranges] {
        let result = part(&mut reader);
        reader.builder.survive(result);
    }
    Ok(reader.builder.finish())
}

/// A file has one process.
fn place(row: &Row<'_>, builder: &mut Builder) -> Option<GpuPlace> {
    Some(GpuPlace {
        span: Some(cupti::span(row, builder)?),
        device: row.id("deviceId"),
        process: 0,
        stream: row.id("streamId").into(),
        correlation: correlation(0, row.id("correlationId").into()),
    })
}

impl Reader<'_> {
    fn devices(&mut self) -> Result<(), Fault> {
        let columns = "id name? numMultiprocessors? computeCapabilityMajor? computeCapabilityMinor?";
        self.database.each_row("CUPTI_ACTIVITY_KIND_DEVICE", columns, |row| {
            let name = self.strings.get(row, "name", &mut self.builder);
            let name = name.map(|name| self.builder.recording.text(name).chars().take(256).collect());
            let device = self.builder.device(row.id("id"));
            device.name = name;
            device.sm = cupti::compute_capability(row, "computeCapabilityMajor", "computeCapabilityMinor");
            device.multiprocessors = row.number("numMultiprocessors");
            self.builder.has_room()
        })
    }

    fn kernels(&mut self) -> Result<(), Fault> {
        let columns = format!("{PLACE_COLUMNS} {SHAPE_COLUMNS} name");
        let results = ["KERNEL", "CONCURRENT_KERNEL", "CDP_KERNEL"].map(|kind| {
            self.database.each_row(&format!("CUPTI_ACTIVITY_KIND_{kind}"), &columns, |row| {
                if let Some(place) = place(row, &mut self.builder) {
                    let name = self.strings.require(row, "name", &mut self.builder);
                    // A kernel that the GPU launched has its parent's correlation.
                    let measurement = self.measurements.remove(&row.id("correlationId"));
                    self.builder.launch(place, Kernel { name, mangled: Some(name) }, cupti::shape(row), measurement);
                }
                self.builder.has_room()
            })
        });
        results.into_iter().collect()
    }

    fn copies(&mut self) -> Result<(), Fault> {
        let columns = format!("{PLACE_COLUMNS} bytes? copyKind? srcKind? dstKind?");
        let results = ["MEMCPY", "MEMCPY2", "MEMSET"].map(|kind| {
            self.database.each_row(&format!("CUPTI_ACTIVITY_KIND_{kind}"), &columns, |row| {
                if let Some(place) = place(row, &mut self.builder) {
                    let copy = if kind == "MEMSET" { cupti::memset(row) } else { cupti::copy(row, 1) };
                    self.builder.activity(place, Work::Copy(copy));
                }
                self.builder.has_room()
            })
        });
        results.into_iter().collect()
    }

    /// The other counters of unified memory are page faults.
    fn migrations(&mut self) -> Result<(), Fault> {
        let columns = "counterKind value start? end? srcId? dstId?";
        self.database.each_row("CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER", columns, |row| {
            let (direction, device) = match row.integer("counterKind") {
                Some(1) => (Direction::HostToDevice, "dstId"),
                Some(2) => (Direction::DeviceToHost, "srcId"),
                Some(8) => (Direction::PeerToPeer, "dstId"),
                _ => return Ok(()),
            };
            if let Some(place) = place(row, &mut self.builder) {
                let copy = Copy { direction, host_memory: Some(HostMemory::Managed), bytes: row.number("value") };
                self.builder.activity(GpuPlace { device: row.id(device), ..place }, Work::Copy(copy));
            }
            self.builder.has_room()
        })
    }

    fn calls(&mut self) -> Result<(), Fault> {
        let results = CALL_NAMES.map(|(table, api, names)| {
            let (builder, names) = (&mut self.builder, Vec::from_iter(names.lines()));
            self.database.each_row(table, "start end cbid processId? threadId? correlationId?", |row| {
                if let Some(span) = cupti::span(row, builder) {
                    let number = row.id("cbid") as usize;
                    let name = match names.get(number.wrapping_sub(1)) {
                        Some(name) => builder.text(name.as_bytes()),
                        None => builder.text(format!("({api} call {number})").as_bytes()),
                    };
                    let thread = builder.thread(row.id("processId"), row.id("threadId").into());
                    builder.call(span, name, thread, correlation(0, row.id("correlationId").into()));
                }
                builder.has_room()
            })
        });
        results.into_iter().collect()
    }

    /// A range is two rows with one ID. Its object is the IDs of a process and a thread.
    fn ranges(&mut self) -> Result<(), Fault> {
        let mut starts: HashMap<u32, (Option<i64>, Text, u32)> = HashMap::new();
        let mut ends = Vec::new();
        let result = self.database.each_row("CUPTI_ACTIVITY_KIND_MARKER", "flags timestamp id name objectId?", |row| {
            let builder = &mut self.builder;
            if row.id("flags") & MARKER_STARTS != 0 {
                let object = row.bytes("objectId").unwrap_or_default().as_chunks().0;
                let word = |index: usize| object.get(index).map_or(0, |&word| u32::from_le_bytes(word));
                let name = self.strings.get(row, "name", builder).unwrap_or_else(|| builder.text(b""));
                starts.insert(row.id("id"), (row.integer("timestamp"), name, builder.thread(word(0), word(1).into())));
            } else if row.id("flags") & MARKER_ENDS != 0 {
                ends.push((row.id("id"), row.integer("timestamp")));
            }
            builder.spend(size_of::<(u32, Option<i64>, Text, u32)>());
            builder.has_room()
        });
        for (id, end) in ends {
            if let Some((start, name, thread)) = starts.remove(&id)
                && let Some(span) = self.builder.span(start, end)
            {
                self.builder.range(span, name, thread, RangeKind::Marked);
            }
        }
        result
    }
}
