//! Work that had the GPU to itself and left most of it unused: copies, communication, and small grids.

use cudump_profile::{Activity, HostMemory, Span, Work};

use super::cause::{Cause, Evidence};
use super::evidence::{Case, is_blocking};
use crate::nanoseconds::scaled;
use crate::profile::device_time::{Coverage, DeviceTime};

pub fn find_exposed(case: &mut Case<'_, '_>, time: &DeviceTime<'_>) {
    let (recording, communicates) = (case.selection.recording, communicating(case));
    let is_computing = |activity: &&&Activity| !matches!(activity.work, Work::Copy(_)) && !communicates(activity);
    let computing = Coverage::new(time.all.iter().filter(is_computing).map(|activity| activity.span));
    // Without computation there is nothing to overlap with.
    let computes = time.all.iter().any(|activity| is_computing(&activity));
    // Where several run at once, the first is charged.
    let mut charged_until = 0;
    for &activity in time.selected.iter().filter(|activity| activity.is_timed) {
        let (cause, bytes, beside) = match activity.work {
            Work::Copy(copy) if copy.direction.crosses_bus() => {
                let (direction, is_pageable) = (copy.direction, copy.host_memory == Some(HostMemory::Pageable));
                let call =
                    recording.call_of(activity).map(|call| case.name(call.name)).filter(|call| is_blocking(call));
                let cause = match call {
                    _ if copy.host_memory == Some(HostMemory::Managed) && activity.correlation.is_none() => {
                        Cause::Migration
                    }
                    Some(call) => Cause::BlockingCopy { call, direction, is_pageable },
                    None if is_pageable => Cause::PageableCopy(direction),
                    None if computes => Cause::ExposedCopy(direction),
                    None => continue,
                };
                (cause, copy.bytes.unwrap_or(0), &time.kernels)
            }
            _ if computes && communicates(activity) => (Cause::ExposedCommunication, 0, &computing),
            _ => continue,
        };
        let span = Span { start: activity.span.start.max(charged_until).min(activity.span.end), ..activity.span };
        charged_until = charged_until.max(span.end);
        // A kernel that runs during a migration is waiting for it.
        let exposed = |part: Span| part.duration() - if cause == Cause::Migration { 0 } else { beside.of(part) };
        let at_stake = case.selection.windows.within(span).map(exposed).sum();
        if at_stake > 0 {
            let evidence = Evidence { count: 1, at_stake, part: bytes, whole: activity.span.duration(), worst: None };
            case.add(cause, evidence, Some((time.device, activity.span)));
        }
    }
}

pub fn find_small_grids(case: &mut Case<'_, '_>, time: &DeviceTime<'_>) {
    let (recording, communicates) = (case.selection.recording, communicating(case));
    let Some(multiprocessors) = time.device.multiprocessors else { return };
    let mut busy_until = 0;
    let kernels = time.all.iter().filter(|activity| !matches!(activity.work, Work::Copy(_)));
    let crowded = Coverage::new(kernels.filter_map(|activity| {
        let overlap = Span { start: activity.span.start, end: activity.span.end.min(busy_until) };
        busy_until = busy_until.max(activity.span.end);
        (overlap.start < overlap.end).then_some(overlap)
    }));
    // NCCL takes few blocks on purpose.
    for &activity in time.selected.iter().filter(|activity| !communicates(activity)) {
        let Work::Launch(launch) = activity.work else { continue };
        let blocks = launch.shape.map(|shape| recording.shapes[shape as usize].blocks());
        let blocks = blocks.filter(|blocks| (1..multiprocessors.into()).contains(blocks));
        if let Some((blocks, kernel)) = blocks.zip(case.numbers[launch.kernel as usize]) {
            let parts = case.selection.windows.within(activity.span);
            let alone: u64 = parts.map(|part| part.duration() - crowded.of(part)).sum();
            let at_stake = alone - scaled(alone, blocks, multiprocessors.into());
            if at_stake > 0 {
                let evidence = Evidence { count: 1, at_stake, part: blocks, whole: 1, worst: None };
                case.add(Cause::SmallGrid { kernel, multiprocessors }, evidence, Some((time.device, activity.span)));
            }
        }
    }
}

/// Tells whether an activity is a kernel of NCCL.
fn communicating<'r>(case: &Case<'_, 'r>) -> impl Fn(&Activity) -> bool + use<'r> {
    let recording = case.selection.recording;
    move |activity| {
        let Work::Launch(launch) = activity.work else { return false };
        let name = recording.text(recording.kernels[launch.kernel as usize].name);
        let name = name.strip_prefix("void ").or_else(|| name.strip_prefix("_Z")).unwrap_or(name);
        name.trim_start_matches(|character: char| character.is_ascii_digit()).starts_with("nccl")
    }
}
