//! The list of every launch and copy.

use std::sync::Arc;

use cudump_profile::{HostMemory, Work};

use super::answer::{Event, Moment};
use super::selection::Selection;

/// `numbers` has what each event's `kernel` is to be, for each kernel of the recording.
pub fn events(file: &Arc<str>, selection: &Selection<'_>, numbers: &[Option<usize>]) -> impl Iterator<Item = Event> {
    let recording = selection.recording;
    selection.activities.iter().map(move |&activity| {
        let (start_ns, duration_ns) = (activity.span.start, activity.span.duration());
        let call = recording.call_of(activity).filter(|_| activity.is_timed);
        let event = Event {
            moment: Moment { file: file.clone(), gpu: recording.device_of(activity).id, start_ns, duration_ns },
            timed: activity.is_timed,
            stream: recording.streams[activity.stream as usize].id,
            kind: "graph",
            kernel: None,
            shape: None,
            bytes: None,
            host_memory: None,
            queued_ns: call.and_then(|call| start_ns.checked_sub(call.span.start)),
        };
        match activity.work {
            Work::Launch(launch) => {
                let shape = launch.shape.map(|index| recording.shapes[index as usize].into());
                Event { kind: "kernel", kernel: numbers[launch.kernel as usize], shape, ..event }
            }
            Work::Copy(copy) => {
                let host_memory = copy.host_memory.map(HostMemory::name);
                Event { kind: copy.direction.name(), bytes: copy.bytes, host_memory, ..event }
            }
            _ => event,
        }
    })
}
