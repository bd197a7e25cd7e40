//! Where the finders enter what they see.

use std::sync::Arc;

use cudump_binary::Fault;
use cudump_profile::{Device, Span, Text};
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::cause::{Cause, Evidence};
use crate::profile::answer::Moment;
use crate::profile::selection::{Selection, without_counters};

/// Names are copied for each loss, so a long one is cut first.
const MAX_NAME_LENGTH: usize = 200;

#[derive(Default)]
pub struct Collector {
    pub causes: IndexMap<Cause, Evidence, RandomState>,
    pub faults: Vec<Fault>,
}

/// One recording under examination.
pub struct Case<'c, 'r> {
    pub collector: &'c mut Collector,
    pub file: &'c Arc<str>,
    pub selection: &'c Selection<'r>,
    /// For each of the recording's kernels.
    pub numbers: &'c [Option<usize>],
}

impl Case<'_, '_> {
    /// The longest `moment` of a cause is its worst.
    pub fn add(&mut self, cause: Cause, new: Evidence, moment: Option<(&Device, Span)>) {
        let sum = self.collector.causes.entry(cause).or_default();
        sum.count = sum.count.saturating_add(new.count);
        sum.at_stake = sum.at_stake.saturating_add(new.at_stake);
        (sum.part, sum.whole) = (sum.part.saturating_add(new.part), sum.whole.saturating_add(new.whole));
        if let Some((device, span)) = moment.filter(|_| self.selection.recording.has_timeline)
            && sum.worst.as_ref().is_none_or(|worst| worst.duration_ns < span.duration())
        {
            let (start_ns, duration_ns) = (span.start, span.duration());
            sum.worst = Some(Moment { file: self.file.clone(), gpu: device.id, start_ns, duration_ns });
        }
    }

    /// Of a call or a range.
    pub fn name(&self, text: Text) -> String {
        let name: String = self.selection.recording.text(text).chars().take(MAX_NAME_LENGTH).collect();
        without_counters(&name).to_owned()
    }
}

/// Whether the host waits in a call until the GPU has done its earlier work.
pub fn is_blocking(call: &str) -> bool {
    call.contains("Synchronize") || call.contains("Memcpy") && !call.contains("Async") || call.ends_with("Free")
}
