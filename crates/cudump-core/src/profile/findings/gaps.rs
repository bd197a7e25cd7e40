//! Why a GPU did nothing.

use cudump_profile::{Call, Device, RangeKind, Span};

use super::cause::{Cause, Evidence};
use super::evidence::{Case, is_blocking};
use crate::nanoseconds::total;
use crate::profile::device_time::DeviceTime;
use crate::profile::host::Sweep;

/// A longer gap is explained by what the host did in it, and a shorter one by how it came about.
const LONG_GAP: u64 = 200_000;
/// A stretch is launch-bound if at least this many launches follow one another, and the GPU idles for half of it.
const LEAST_LAUNCHES: u64 = 10;
/// So many launches that were queued in time end a stretch.
const MOST_QUEUED: u64 = 4;

struct Gap<'r> {
    span: Span,
    device: &'r Device,
    /// That which launched the work after it.
    launch: &'r Call,
    /// Whether it began while that thread was waiting for the GPU.
    is_after_wait: bool,
}

/// Launches that each came too late to keep the GPU busy.
#[derive(Default)]
struct Stretch {
    span: Span,
    launches: u64,
    idle: u64,
    /// Launches since the last late one.
    queued: u64,
}

pub fn find<'r>(case: &mut Case<'_, 'r>, devices: &[DeviceTime<'r>]) {
    let (recording, windows) = (case.selection.recording, &case.selection.windows);
    let (mut long, mut short) = (Vec::new(), Vec::new());
    for time in devices {
        for (whole, next) in time.gaps().filter(|(gap, _)| gap.duration() > 0) {
            let launch = recording.call_of(next);
            for span in windows.within(whole) {
                let (device, is_long) = (time.device, whole.duration() >= LONG_GAP);
                let gap = |launch| Gap { span, device, launch, is_after_wait: false };
                match launch {
                    Some(launch) if is_long && launch.span.end > middle(span) => long.push(gap(launch)),
                    Some(_) if is_long => case.add(Cause::Queued, lost(span), Some((device, span))),
                    None if is_long => case.add(Cause::Unexplained, lost(span), Some((device, span))),
                    Some(launch) if launch.span.end > span.start => short.push(gap(launch)),
                    _ => {}
                }
            }
        }
    }
    explain_long(case, long);
    find_waits(case, &mut short);
    short.sort_unstable_by_key(|gap| (gap.device.id, gap.span));
    for time in devices {
        let own = &short[short.partition_point(|gap| gap.device.id < time.device.id)..];
        find_stretches(case, time, &own[..own.partition_point(|gap| gap.device.id == time.device.id)]);
    }
}

/// What covers most of a gap covers its middle.
fn explain_long(case: &mut Case<'_, '_>, mut gaps: Vec<Gap<'_>>) {
    let recording = case.selection.recording;
    let (mut calls, mut ranges) = (Sweep::calls(recording), Sweep::ranges(recording));
    gaps.sort_unstable_by_key(|gap| middle(gap.span));
    for Gap { span, device, launch, .. } in gaps {
        let covers = |other: Span| other.overlap(span) >= span.duration() / 2;
        // The outermost call is the one that the program made.
        let call = calls.at(middle(span), launch.thread).filter(|call| covers(call.span)).last();
        let range = ranges.at(middle(span), launch.thread).find(|range| covers(range.span));
        let (call, range) = (call.map(|call| case.name(call.name)), range.map(|range| case.name(range.name)));
        case.add(Cause::HostBusy { call, range }, lost(span), Some((device, span)));
    }
}

fn find_waits(case: &mut Case<'_, '_>, gaps: &mut [Gap<'_>]) {
    let recording = case.selection.recording;
    let (mut calls, mut ranges) = (Sweep::calls(recording), Sweep::ranges(recording));
    let blocking: Vec<_> = recording.texts().map(|name| name.len() < 100 && is_blocking(name)).collect();
    gaps.sort_unstable_by_key(|gap| gap.span);
    for gap in gaps {
        let is_wait = |call: &&Call| blocking[call.name.index()] && call.span.start < gap.launch.span.start;
        let Some(call) = calls.at(gap.span.start, gap.launch.thread).filter(is_wait).last() else { continue };
        let range = ranges.at(gap.span.start, gap.launch.thread).find(|range| range.kind != RangeKind::Function);
        let cause =
            Cause::Synchronization { call: case.name(call.name), range: range.map(|range| case.name(range.name)) };
        case.add(cause, lost(gap.span), Some((gap.device, gap.span)));
        gap.is_after_wait = true;
    }
}

/// `late` has the GPU's short gaps that ended with a late launch, in order.
fn find_stretches(case: &mut Case<'_, '_>, time: &DeviceTime<'_>, mut late: &[Gap<'_>]) {
    let mut stretch = Stretch::default();
    for (whole, next) in time.gaps() {
        let parts;
        (parts, late) = late.split_at(late.iter().take_while(|gap| gap.span.end <= whole.end).count());
        let is_interrupted = whole.duration() >= LONG_GAP || parts.iter().any(|gap| gap.is_after_wait);
        if is_interrupted || parts.is_empty() && stretch.queued >= MOST_QUEUED {
            std::mem::take(&mut stretch).end(case, time.device);
        } else if let Some(first) = parts.first() {
            let start = if stretch.launches == 0 { first.span.start } else { stretch.span.start };
            let launches = stretch.launches + stretch.queued + 1;
            let idle = stretch.idle + total(parts.iter().map(|gap| gap.span.duration()));
            stretch = Stretch { span: Span { start, end: next.span.end }, launches, idle, queued: 0 };
        } else if stretch.launches > 0 {
            stretch.queued += 1;
        }
    }
    stretch.end(case, time.device);
}

impl Stretch {
    fn end(self, case: &mut Case<'_, '_>, device: &Device) {
        let whole = self.span.duration();
        if self.launches >= LEAST_LAUNCHES && self.idle >= whole / 2 {
            let evidence =
                Evidence { count: self.launches, at_stake: self.idle, part: whole - self.idle, whole, worst: None };
            case.add(Cause::LaunchBound, evidence, Some((device, self.span)));
        }
    }
}

fn middle(span: Span) -> u64 {
    span.start + span.duration() / 2
}

fn lost(span: Span) -> Evidence {
    Evidence { count: 1, at_stake: span.duration(), ..Evidence::default() }
}
