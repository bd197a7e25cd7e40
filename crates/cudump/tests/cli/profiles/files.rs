//! Writers of the four formats.

use std::io::Write;

use serde_json::{Value, json};

use crate::run::SAMPLE;

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The sample's kernels for sm_80.
pub fn cubin() -> Vec<u8> {
    cudump::Binary::from_bytes(SAMPLE).unwrap().entries()[0].unpack().unwrap()
}

/// A trace of PyTorch on two A100s. Times are in microseconds, and each piece of work is asked for by a call of 4 µs.
#[derive(Default)]
pub struct Trace {
    events: Vec<Value>,
    pub device: u32,
    pub stream: u32,
    pub thread: u32,
}

impl Trace {
    pub fn host(&mut self, category: &str, name: &str, start: u64, duration: u64) -> &mut Self {
        let event = json!({"ph": "X", "cat": category, "name": name, "pid": 9, "tid": self.thread, "ts": start, "dur": duration});
        self.events.push(event);
        self
    }

    fn work(
        &mut self,
        call: (&str, u64),
        category: &str,
        name: &str,
        time: [u64; 2],
        mut arguments: Value,
    ) -> &mut Self {
        let correlation = self.events.len() + 1;
        self.host("cuda_runtime", call.0, call.1, 4).events.last_mut().unwrap()["args"] =
            json!({"correlation": correlation});
        (arguments["correlation"], arguments["device"]) = (correlation.into(), self.device.into());
        arguments["stream"] = self.stream.into();
        self.events
            .push(json!({"ph": "X", "cat": category, "name": name, "ts": time[0], "dur": time[1], "args": arguments}));
        self
    }

    /// `time` is its start and its duration.
    pub fn launch(&mut self, name: &str, called: u64, time: [u64; 2], blocks: u32) -> &mut Self {
        let shape =
            json!({"grid": [blocks, 1, 1], "block": [32, 8, 1], "registers per thread": 22, "shared memory": 0});
        self.work(("cudaLaunchKernel", called), "kernel", name, time, shape)
    }

    pub fn copy(&mut self, call: &str, what: &str, time: [u64; 2], bytes: u64) -> &mut Self {
        self.work((call, time[0] - 4), "gpu_memcpy", &format!("Memcpy {what}"), time, json!({"bytes": bytes}))
    }

    pub fn bytes(&self) -> Vec<u8> {
        let gpu = |id| json!({"id": id, "name": "A100", "computeMajor": 8, "computeMinor": 0, "numSms": 108});
        // Sorted keys would put `ph` last, where PyTorch has it first.
        let events = self
            .events
            .iter()
            .map(|event| format!("{{\"ph\": \"X\", {}", &event.to_string().replace(",\"ph\":\"X\"", "")[1..]));
        let events = events.collect::<Vec<_>>().join(",\n  ");
        format!("{{\"deviceProperties\": [{}, {}],\n\"traceEvents\": [\n  {events}\n]}}", gpu(0), gpu(1)).into_bytes()
    }
}

/// Each line of `tables` is `NAME(columns) (row), (row)`, where `~` stands for `CUPTI_ACTIVITY_KIND_`.
pub fn database(tables: &str, more: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let mut script = String::from("PRAGMA page_size = 512; PRAGMA synchronous = OFF; BEGIN;");
    for line in tables.replace('~', "CUPTI_ACTIVITY_KIND_").lines().filter(|line| !line.trim().is_empty()) {
        let (table, rows) = line.split_once(") ").unwrap();
        script += &format!("CREATE TABLE {table}); INSERT INTO {table}) VALUES {rows};");
    }
    let path = folder.path().join("profile");
    rusqlite::Connection::open(&path).unwrap().execute_batch(&format!("{script} {more}; COMMIT")).unwrap();
    std::fs::read(path).unwrap()
}

/// A protobuf message.
#[derive(Default, Clone)]
pub struct Message(Vec<u8>);

impl Message {
    fn varint(mut self, mut value: u64) -> Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    fn integer(self, field: u64, value: u64) -> Self {
        self.varint(field << 3).varint(value)
    }

    fn real(self, field: u64, value: f64) -> Self {
        Self([&self.varint(field << 3 | 1).0[..], &value.to_le_bytes()].concat())
    }

    fn bytes(self, field: u64, bytes: impl AsRef<[u8]>) -> Self {
        Self([&self.varint(field << 3 | 2).varint(bytes.as_ref().len() as u64).0, bytes.as_ref()].concat())
    }

    fn framed(&self) -> Vec<u8> {
        [&(self.0.len() as u32).to_le_bytes(), &self.0[..]].concat()
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

fn message() -> Message {
    Message::default()
}

/// A launch on an A100, with metrics that are one number, and metrics by the offset of an instruction.
#[derive(Clone)]
pub struct Measured {
    pub kernel: &'static str,
    pub block: [u64; 3],
    pub numbers: Vec<(&'static str, f64)>,
    pub counts: Vec<(String, Vec<(u64, u64)>)>,
}

impl Measured {
    pub fn new(kernel: &'static str, nanoseconds: f64) -> Self {
        let numbers = vec![
            ("gpu__time_duration.sum", nanoseconds),
            ("device__attribute_compute_capability_major", 8.0),
            ("device__attribute_compute_capability_minor", 0.0),
            ("device__attribute_multiprocessor_count", 108.0),
            ("launch__shared_mem_per_block_static", 0.0),
            ("launch__shared_mem_per_block_dynamic", 512.0),
        ];
        Self { kernel, block: [128, 1, 1], numbers, counts: Vec::new() }
    }

    pub fn with(mut self, metric: &str, counts: &[(u64, u64)]) -> Self {
        self.counts.push((metric.into(), counts.into()));
        self
    }

    pub fn stalled(self, reason: &str, samples: &[(u64, u64)]) -> Self {
        self.with(&format!("smsp__pcsamp_warps_issue_stalled_{reason}"), samples)
    }
}

/// A report of Nsight Compute. As with lazy loading, the address of a kernel comes only after its launch.
pub fn report(cubin: &[u8], source: Option<(&str, &str)>, launches: &[Measured]) -> Vec<u8> {
    const MODULE: u64 = 0x12_0000_0001;
    let block = |header: Message, payload: &[u8]| {
        let process = message().integer(1, 77).bytes(3, "/home/someone/program --secret");
        [&header.integer(5, payload.len() as u64).bytes(6, process).framed(), payload].concat()
    };
    let module_block = |module: Message| block(message().integer(1, 1), &module.integer(1, MODULE).framed());
    let sources =
        source.iter().fold(message(), |all, (path, text)| all.bytes(1, message().bytes(1, path).bytes(2, text)));
    let mut file = [
        b"NVR\0".to_vec(),
        message().integer(1, 7).framed(),
        module_block(message().bytes(4, cubin).bytes(8, sources)),
    ]
    .concat();

    let mut names: Vec<String> = Vec::new();
    for launch in launches {
        let base = 0x7f00_0000_0000 + (xxhash_rust::xxh3::xxh3_64(launch.kernel.as_bytes()) & 0xffff_0000);
        let known = names.len();
        let mut metric = |name: &str| {
            names.extend((!names.iter().any(|known| known == name)).then(|| name.to_owned()));
            message().integer(1, names.iter().position(|known| known == name).unwrap() as u64)
        };
        let sides = |[x, y, z]: [u64; 3]| message().integer(1, x).integer(2, y).integer(3, z);
        let instance = |key, value| message().bytes(1, message().integer(5, key)).bytes(2, message().integer(5, value));
        let mut result =
            message().bytes(5, launch.kernel).bytes(10, sides([1024, 1, 1])).bytes(11, sides(launch.block));
        result = result.bytes(13, metric("device__attribute_display_name").bytes(2, message().bytes(1, "A100")));
        result = result.bytes(13, metric("launch__function_pcs").bytes(3, instance(0, base)));
        for &(name, value) in &launch.numbers {
            result = result.bytes(13, metric(name).bytes(2, message().real(3, value)));
        }
        for (name, counts) in &launch.counts {
            let add = |all: Message, &(offset, count)| all.bytes(3, instance(base + offset, count));
            result = result.bytes(13, counts.iter().fold(metric(name), add));
        }
        let new_names = names[known..].iter().fold(message(), |all, name| all.bytes(1, name));
        let result = result.bytes(15, message().integer(1, MODULE)).integer(23, 7);
        file.extend(block(message().integer(2, 1).bytes(4, new_names), &result.framed()));
        file.extend(module_block(
            message().bytes(9, message().bytes(1, message().bytes(1, launch.kernel).integer(2, base))),
        ));
    }
    file
}
