//! The cubins, and the counts by instruction, that `nvprof --analysis-metrics` adds to a database.

use cudump_binary::Fault;
use foldhash::{HashMap, HashMapExt};

use super::cupti::Strings;
use super::tables::{Database, Row};
use crate::builder::Builder;
use crate::counts::{Accesses, Counts, FunctionCounts, Measurement, Module};
use crate::events::Text;

/// By CUPTI's numbers. Its `none`, for a warp that is issuing, goes by the name that newer profilers give it.
const STALL_REASONS: [&str; 13] = [
    "invalid",
    "selected",
    "instruction_fetch",
    "execution_dependency",
    "memory_dependency",
    "texture",
    "synchronization",
    "constant_memory",
    "pipe_busy",
    "memory_throttle",
    "not_selected",
    "other",
    "sleeping",
];

struct Reader<'r> {
    database: &'r Database,
    builder: &'r mut Builder,
    /// The module and name of each function, by its ID.
    functions: HashMap<u32, (u32, Text)>,
    /// By the correlation of their launch.
    measurements: HashMap<u32, u32>,
    /// Where a measurement has a function.
    positions: HashMap<(u32, u32), usize>,
}

/// Returns the index of each measurement by the correlation of its launch.
pub fn read(database: &Database, strings: &mut Strings, builder: &mut Builder) -> HashMap<u32, u32> {
    let (functions, measurements, positions) = Default::default();
    let mut reader = Reader { database, builder, functions, measurements, positions };
    let results = [
        reader.code(strings),
        reader.counts("PC_SAMPLING", "samples stallReason", |row, builder, counts| {
            counts.samples = row.number("samples").unwrap_or(0);
            let reason = STALL_REASONS.get(row.id("stallReason") as usize).unwrap_or(&"other");
            counts.stalls.add(&builder.stall(reason), counts.samples);
        }),
        reader.counts("INSTRUCTION_EXECUTION", "executed notPredOffThreadsExecuted?", |row, _, counts| {
            counts.executions = Some(row.id("executed").into());
            counts.threads = row.number("notPredOffThreadsExecuted");
        }),
        reader.counts("GLOBAL_ACCESS", "l2_transactions? theoreticalL2Transactions?", |row, _, counts| {
            counts.sectors = accesses(row, "l2_transactions", "theoreticalL2Transactions");
        }),
        reader.counts("SHARED_ACCESS", "sharedTransactions? theoreticalSharedTransactions?", |row, _, counts| {
            counts.wavefronts = accesses(row, "sharedTransactions", "theoreticalSharedTransactions");
        }),
        reader.metrics("METRIC"),
        reader.metrics("EVENT"),
    ];
    results.into_iter().for_each(|result| reader.builder.survive(result));
    reader.builder.recording.has_timeline &= reader.measurements.is_empty();
    reader.measurements
}

fn accesses(row: &Row<'_>, actual: &str, ideal: &str) -> Option<Accesses> {
    Some(Accesses { actual: row.number(actual)?, ideal: row.number(ideal)? })
}

impl Reader<'_> {
    fn code(&mut self, strings: &mut Strings) -> Result<(), Fault> {
        let mut modules = HashMap::new();
        self.database.each_row("CUPTI_ACTIVITY_KIND_MODULE", "id cubin", |row| {
            if let Some(cubin) = row.bytes("cubin").filter(|cubin| !cubin.is_empty()) {
                self.builder.spend(cubin.len() + size_of::<Module>());
                modules.insert(row.id("id"), self.builder.recording.modules.len() as u32);
                self.builder.recording.modules.push(Module { cubin: cubin.into(), sources: Vec::new() });
            }
            self.builder.has_room()
        })?;
        self.database.each_row("CUPTI_ACTIVITY_KIND_FUNCTION", "id moduleId name", |row| {
            let module = modules.get(&row.id("moduleId")).copied();
            let function = module.zip(strings.get(row, "name", self.builder));
            self.functions.extend(function.map(|function| (row.id("id"), function)));
            self.builder.has_room()
        })
    }

    fn counts(
        &mut self,
        kind: &str,
        columns: &str,
        fill: fn(&Row<'_>, &mut Builder, &mut Counts),
    ) -> Result<(), Fault> {
        let columns = format!("correlationId functionId? pcOffset {columns}");
        self.database.each_row(&format!("CUPTI_ACTIVITY_KIND_{kind}"), &columns, |row| {
            let mut counts = Counts::default();
            fill(row, self.builder, &mut counts);
            self.builder.spend(2 * size_of::<Counts>() + size_of::<Measurement>());
            let measurements = &mut self.builder.recording.measurements;
            let index = *self.measurements.entry(row.id("correlationId")).or_insert_with(|| {
                measurements.push(Measurement::default());
                measurements.len() as u32 - 1
            });
            let (measurement, function) = (&mut measurements[index as usize], row.id("functionId"));
            match self.functions.get(&function) {
                Some(&(module, name)) => {
                    let position = *self.positions.entry((index, function)).or_insert_with(|| {
                        measurement.functions.push(FunctionCounts { module, name, instructions: Default::default() });
                        measurement.functions.len() - 1
                    });
                    measurement.module.get_or_insert(module);
                    measurement.functions[position]
                        .instructions
                        .entry(row.id("pcOffset").into())
                        .or_default()
                        .add(&counts);
                }
                None => measurement.elsewhere.add(&counts),
            }
            self.builder.has_room()
        })
    }

    /// They have numbers that differ from chip to chip, and no names. To collect them, nvprof replays each kernel.
    fn metrics(&mut self, kind: &str) -> Result<(), Fault> {
        self.database.each_row(&format!("CUPTI_ACTIVITY_KIND_{kind}"), "", |_| {
            self.builder.recording.has_timeline = false;
            self.builder.unread(&format!("nvprof's {}s", kind.to_lowercase()), 1);
            Ok(())
        })
    }
}
