//! Recorded profiles: their summary as JSON, and their events as tuples.

use std::collections::BTreeMap;

use cudump_core::ordered::with_deep_stack;
use cudump_core::profile::model::{Counts, Measurement, Recording, Work};
use cudump_core::wording::safe;
use cudump_core::{Pattern, Progress};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString};

use crate::commands::answer;
use crate::convert::{IN_MEMORY, Partial, PathOrBytes};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ProfileFields {
    names: Vec<String>,
    ranges: Vec<String>,
    devices: Vec<u32>,
    start_ns: Option<u64>,
    end_ns: Option<u64>,
    trace: bool,
    metrics: Vec<String>,
    binaries: Vec<PathOrBytes>,
}

#[pyfunction]
pub fn profile(python: Python<'_>, sources: Vec<PathOrBytes>, fields: ProfileFields) -> String {
    let inputs = |sources: &[PathOrBytes]| Vec::from_iter(sources.iter().map(|source| source.input(IN_MEMORY)));
    let patterns = |texts: &[String]| texts.iter().flat_map(|text| text.parse::<Pattern>()).collect();
    let mut options = cudump_core::profile::Options::default();
    (options.kernels, options.ranges) = (patterns(&fields.names), patterns(&fields.ranges));
    (options.from, options.to, options.devices) = (fields.start_ns, fields.end_ns, fields.devices);
    (options.trace, options.metrics, options.binaries) =
        (fields.trace, patterns(&fields.metrics), inputs(&fields.binaries));
    let sources = inputs(&sources);
    answer(python, "profile", |progress| cudump_core::profile(&sources, &options, progress))
}

/// Each event is a tuple of the fields of its Python type, in their order. There is none if nothing could be read.
#[pyfunction]
pub fn recording(python: Python<'_>, source: PathOrBytes) -> PyResult<Partial<Option<Bound<'_, PyDict>>>> {
    let input = source.input(IN_MEMORY);
    match python.detach(|| with_deep_stack(|| cudump_core::profile::recording(&input, &Progress::hidden()))) {
        Ok(recording) => Ok((Some(events(python, &recording)?), recording.faults.iter().map(safe).collect())),
        Err(fault) => Ok((None, vec![safe(fault)])),
    }
}

fn events<'py>(python: Python<'py>, recording: &Recording) -> PyResult<Bound<'py, PyDict>> {
    // Millions of events share a few names.
    let texts: Vec<_> = recording.texts().map(|text| PyString::new(python, text)).collect();
    let [launches, copies, graphs] = [(); 3].map(|()| PyList::empty(python));
    for activity in &recording.activities {
        let duration = activity.is_timed.then(|| activity.span.duration());
        let call = recording.call_index_of(activity);
        let stream = recording.streams[activity.stream as usize].id;
        let place = (activity.span.start, duration, recording.device_of(activity).id, stream, call);
        match activity.work {
            Work::Launch(launch) => {
                let kernel = recording.kernels[launch.kernel as usize];
                let (name, mangled) = (&texts[kernel.name.index()], kernel.mangled.map(|name| &texts[name.index()]));
                launches.append((place, name, mangled, launch.shape, launch.measurement))?;
            }
            Work::Copy(copy) => {
                copies.append((place, copy.direction.name(), copy.host_memory.map(|kind| kind.name()), copy.bytes))?;
            }
            _ => graphs.append(place)?,
        }
    }
    let thread = |index: u32| &recording.threads[index as usize];
    let calls = recording.calls.iter().map(|call| {
        let thread = thread(call.thread);
        (&texts[call.name.index()], call.span.start, call.span.duration(), thread.process, thread.id)
    });
    let ranges = recording.ranges.iter().map(|range| {
        let thread = thread(range.thread);
        (
            &texts[range.name.index()],
            range.span.start,
            range.span.duration(),
            thread.process,
            thread.id,
            range.kind.name(),
        )
    });
    let devices = recording.devices.iter().map(|device| (device.id, &device.name, device.sm, device.multiprocessors));
    let sides = <(u32, u32, u32)>::from;
    let shapes = recording.shapes.iter();
    let shapes = shapes
        .map(|shape| (sides(shape.grid), sides(shape.block), shape.registers, shape.shared, shape.dynamic_shared));
    let cubins = recording.modules.iter().map(|module| PyBytes::new(python, &module.cubin));

    let fields = PyDict::new(python);
    fields.set_item("format", recording.format.name())?;
    fields.set_item("has_timeline", recording.has_timeline)?;
    fields.set_item("devices", PyList::new(python, devices)?)?;
    fields.set_item("shapes", PyList::new(python, shapes)?)?;
    fields.set_item("calls", PyList::new(python, calls)?)?;
    fields.set_item("ranges", PyList::new(python, ranges)?)?;
    fields.set_item("cubins", PyList::new(python, cubins)?)?;
    let measurements = recording.measurements.iter().map(|measurement| measured(recording, measurement));
    fields.set_item("measurements", PyList::new(python, measurements)?)?;
    for (key, events) in [("launches", launches), ("copies", copies), ("graphs", graphs)] {
        fields.set_item(key, events)?;
    }
    Ok(fields)
}

type Traffic = Option<(u64, u64)>;
type CountFields<'r> = (u64, BTreeMap<&'r str, u64>, Option<u64>, Option<u64>, Traffic, Traffic);
type Functions<'r> = BTreeMap<&'r str, BTreeMap<u64, CountFields<'r>>>;

fn measured<'r>(
    recording: &'r Recording,
    measurement: &'r Measurement,
) -> (Option<u32>, BTreeMap<&'r str, f64>, Functions<'r>) {
    let fields = |counts: &'r Counts| {
        let stalls = counts.stalls.iter().map(|(stall, samples)| (stall.name(), samples)).collect();
        let [sectors, wavefronts] =
            [counts.sectors, counts.wavefronts].map(|traffic| traffic.map(|it| (it.actual, it.ideal)));
        (counts.samples, stalls, counts.executions, counts.threads, sectors, wavefronts)
    };
    let functions = measurement.functions.iter().map(|function| {
        let instructions = function.instructions.iter().map(|(&offset, counts)| (offset, fields(counts)));
        (recording.text(function.name), instructions.collect())
    });
    let metrics = measurement.metrics.iter().map(|&(name, value)| (recording.text(name), value));
    (measurement.module, metrics.collect(), functions.collect())
}
