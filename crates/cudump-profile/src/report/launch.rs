//! One measured launch of a report.

use std::collections::BTreeMap;

use cudump_binary::Fault;
use foldhash::HashMap;

use super::fields::{launch, metric};
use super::wire::{Message, Value};
use crate::builder::{Builder, GpuPlace};
use crate::counts::{Counts, Measurement, Stall};
use crate::events::{Kernel, Shape, Span, Text};

const STALL_PREFIX: &str = "smsp__pcsamp_warps_issue_stalled_";

/// What is done with a metric's values for each key.
#[derive(Clone)]
pub enum Role {
    None,
    Stall(Stall),
    Count(fn(&mut Counts, u64)),
    Opcodes,
    FunctionAddresses,
}

/// The counts of a launch, which wait for the addresses of functions that later blocks give.
pub struct Unplaced {
    pub kernel: Text,
    /// Of the kernel's first instruction.
    pub entry: Option<u64>,
    /// Of each function that it may have run.
    pub function_addresses: Vec<u64>,
    pub counts: BTreeMap<u64, Counts>,
}

/// Reads launches, and lays them end to end, as a report has no timeline.
#[derive(Default)]
pub struct Launches {
    /// By their numbers in the file.
    metrics: Vec<(Text, Role)>,
    clock: u64,
}

impl Launches {
    pub fn add_metric(&mut self, name: &[u8], builder: &mut Builder) {
        let text = builder.text(name);
        // Before 2021, sectors and wavefronts had the shorter names.
        let role = match str::from_utf8(name).unwrap_or_default() {
            "smsp__pcsamp_sample_count" => Role::Count(|counts, value| counts.samples = value),
            "inst_executed" => Role::Count(|counts, value| counts.executions = Some(value)),
            "thread_inst_executed_true" => Role::Count(|counts, value| counts.threads = Some(value)),
            "memory_l2_theoretical_sectors_global" | "memory_l2_sectors_global" => {
                Role::Count(|counts, value| counts.sectors.get_or_insert_default().actual = value)
            }
            "memory_l2_theoretical_sectors_global_ideal" | "memory_l2_sectors_global_ideal" => {
                Role::Count(|counts, value| counts.sectors.get_or_insert_default().ideal = value)
            }
            "memory_l1_wavefronts_shared" | "memory_l1_sectors_shared" => {
                Role::Count(|counts, value| counts.wavefronts.get_or_insert_default().actual = value)
            }
            "memory_l1_wavefronts_shared_ideal" | "memory_l1_sectors_shared_ideal" => {
                Role::Count(|counts, value| counts.wavefronts.get_or_insert_default().ideal = value)
            }
            "sass__inst_executed_per_opcode" => Role::Opcodes,
            "launch__function_pcs" => Role::FunctionAddresses,
            name => match name.strip_prefix(STALL_PREFIX) {
                // That is a part of the same samples.
                Some(reason) if !reason.ends_with("_not_issued") => Role::Stall(builder.stall(reason)),
                _ => Role::None,
            },
        };
        builder.spend(size_of::<(Text, Role)>());
        self.metrics.push((text, role));
    }

    /// Adds the launch and its measurement. `module` leads from an ID in the file to an index.
    pub fn add(
        &mut self,
        message: Message<'_>,
        process: u32,
        module: impl Fn(u64) -> Option<u32>,
        builder: &mut Builder,
    ) -> Result<Unplaced, Fault> {
        let mangled = message.bytes(launch::MANGLED_NAME).ok_or_else(|| Fault::damaged("a launch has no name"))?;
        let mangled = builder.text(mangled);
        let name = message.bytes(launch::DEMANGLED_NAME).filter(|name| !name.is_empty());
        let kernel = Kernel { name: name.map_or(mangled, |name| builder.text(name)), mangled: Some(mangled) };
        let module = message.message(launch::MODULE)?.integer(launch::MODULE_ID).and_then(module);

        let mut measurement = Measurement { module, ..Measurement::default() };
        let mut unplaced =
            Unplaced { kernel: mangled, entry: None, function_addresses: Vec::new(), counts: BTreeMap::new() };
        let mut device_name = None;
        for metric in message.messages(launch::METRIC) {
            let metric = metric?;
            let known = self.metrics.get(metric.integer(metric::NAME).unwrap_or(0) as usize);
            let (name, role) = known.ok_or_else(|| Fault::damaged("a metric has a name that the report lacks"))?;
            let value = metric.message(metric::VALUE)?;
            if let Some(number) = number(value) {
                builder.spend(size_of::<(Text, f64)>());
                measurement.metrics.push((*name, real(number)));
            } else if builder.recording.text(*name) == "device__attribute_display_name" {
                device_name = value.bytes(metric::TEXT).map(|name| String::from_utf8_lossy(name).into_owned());
            }
            if !matches!(role, Role::None) {
                read_instances(metric, role, &mut measurement, &mut unplaced, builder)?;
            }
            builder.has_room()?;
        }
        unplaced.entry = unplaced.function_addresses.first().copied();
        settle(&mut unplaced.counts, &measurement, builder);

        let [grid, block] = [launch::GRID, launch::BLOCK].map(|field| message.message(field).map(sides));
        let recording = &builder.recording;
        let values: HashMap<_, _> =
            measurement.metrics.iter().map(|&(name, value)| (recording.text(name), value)).collect();
        let count = |name: &str| values.get(name).filter(|value| **value >= 0.0).map(|value| value.round() as u64);
        let small = |name: &str| count(name).and_then(|count| u32::try_from(count).ok());
        let dynamic_shared = count("launch__shared_mem_per_block_dynamic");
        let shared = count("launch__shared_mem_per_block_static").zip(dynamic_shared);
        let shape = grid?.zip(block?).map(|(grid, block)| Shape {
            grid,
            block,
            registers: small("launch__registers_per_thread"),
            shared: shared.map(|(fixed, dynamic)| fixed.saturating_add(dynamic)),
            dynamic_shared,
        });
        // The report says this twice, which shows whether numbers lead to the right names.
        if shape.zip(small("launch__block_dim_x")).is_some_and(|(shape, side)| shape.block[0] != side) {
            return Err(Fault::unsupported("the metrics of a launch do not fit their names, so it is left out"));
        }
        let duration = count("gpu__time_duration.sum");
        let span = duration.map(|duration| Span { start: self.clock, end: self.clock.saturating_add(duration) });
        let id = small("device__attribute_device_index").or(small("launch__device_id")).unwrap_or(0);
        let [major, minor] =
            ["major", "minor"].map(|part| count(&format!("device__attribute_compute_capability_{part}")));
        let multiprocessors = small("device__attribute_multiprocessor_count");

        let device = builder.device(id);
        device.name = device_name.or(device.name.take());
        device.sm =
            major.zip(minor).map(|(major, minor)| 10 * major.min(255) as u32 + minor.min(9) as u32).or(device.sm);
        device.multiprocessors = multiprocessors.or(device.multiprocessors);
        self.clock = span.map_or(self.clock, |span| span.end);
        let stream = message.integer(launch::STREAM).unwrap_or(0);
        let index = builder.recording.measurements.len() as u32;
        builder.spend(size_of::<Measurement>() + size_of::<Unplaced>());
        builder.recording.measurements.push(measurement);
        builder.launch(GpuPlace { span, device: id, process, stream, correlation: None }, kernel, shape, Some(index));
        Ok(unplaced)
    }
}

fn read_instances(
    metric: Message<'_>,
    role: &Role,
    measurement: &mut Measurement,
    unplaced: &mut Unplaced,
    builder: &mut Builder,
) -> Result<(), Fault> {
    for instance in metric.messages(metric::INSTANCE) {
        let instance = instance?;
        let key = instance.message(metric::INSTANCE_KEY)?;
        let Some(value) = number(instance.message(metric::INSTANCE_VALUE)?).map(whole) else { continue };
        let (address, known) = (number(key).map(whole), unplaced.counts.len());
        match (role, address) {
            (Role::Count(set), Some(address)) => set(unplaced.counts.entry(address).or_default(), value),
            (Role::Stall(stall), Some(address)) if value > 0 => {
                unplaced.counts.entry(address).or_default().stalls.add(stall, value);
            }
            (Role::FunctionAddresses, _) => unplaced.function_addresses.push(value),
            (Role::Opcodes, _) => {
                measurement.opcodes.extend(key.bytes(metric::TEXT).map(|opcode| (builder.text(opcode), value)));
            }
            _ => continue,
        }
        builder.spend(size_of::<(Stall, u64)>() + (unplaced.counts.len() - known) * 2 * size_of::<Counts>());
        builder.has_room()?;
    }
    Ok(())
}

/// A report has zeros for the kind of memory that an instruction does not use. Old ones, and those with only some
/// metrics, have no count of samples beside their reasons.
fn settle(counts: &mut BTreeMap<u64, Counts>, measurement: &Measurement, builder: &Builder) {
    let has_samples = builder.recording.metric(measurement, "smsp__pcsamp_sample_count").is_some();
    for counts in counts.values_mut() {
        counts.sectors.take_if(|sectors| sectors.actual == 0 || sectors.ideal == 0);
        counts.wavefronts.take_if(|wavefronts| wavefronts.actual == 0 || wavefronts.ideal == 0);
        if !has_samples && counts.samples == 0 {
            counts.samples = counts.stalls.sum(|_| true);
        }
    }
}

fn sides(message: Message<'_>) -> Option<[u32; 3]> {
    let side = |field| u32::try_from(message.integer(field)?).ok();
    Some([side(1)?, side(2)?, side(3)?])
}

fn number(value: Message<'_>) -> Option<Value<'_>> {
    let is_number = |&(field, value): &(u64, Value<'_>)| metric::NUMBERS.contains(&field) && real(value).is_finite();
    value.fields().find(is_number).map(|(_, value)| value)
}

fn real(value: Value<'_>) -> f64 {
    match value {
        Value::Integer(integer) => integer as f64,
        Value::Real(real) => real,
        Value::Bytes(_) => f64::NAN,
    }
}

fn whole(value: Value<'_>) -> u64 {
    if let Value::Integer(integer) = value { integer } else { real(value).round() as u64 }
}
