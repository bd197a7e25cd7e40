//! What to look at, and how much time is at stake.

mod cause;
mod evidence;
mod gaps;
mod instructions;
mod overlap;

use std::cmp::Reverse;
use std::sync::Arc;

use cudump_binary::Fault;

use self::evidence::{Case, Collector};
use super::answer::{Finding, KernelTime};
use super::device_time::{DeviceTime, has_whole_timeline};
use super::selection::Selection;

/// A finding has at least one part in so many of the time at stake.
const LEAST_SHARE: u64 = 100;

#[derive(Default)]
pub struct Findings(Collector);

impl Findings {
    /// `numbers` leads from the recording's kernels to those of the answer.
    pub fn add(
        &mut self,
        file: &Arc<str>,
        selection: &Selection<'_>,
        devices: &[DeviceTime<'_>],
        numbers: &[Option<usize>],
    ) {
        let mut case = Case { collector: &mut self.0, file, selection, numbers };
        if has_whole_timeline(selection.recording) && !selection.is_kernels_only {
            gaps::find(&mut case, devices);
            devices.iter().for_each(|device| overlap::find_exposed(&mut case, device));
        }
        devices.iter().for_each(|device| overlap::find_small_grids(&mut case, device));
        instructions::find(&mut case);
    }

    /// `whole` is the time of which they are a part.
    pub fn finish<'k>(self, whole: u64, kernel: impl Fn(usize) -> &'k KernelTime) -> (Vec<Finding>, Vec<Fault>) {
        let least = (whole / LEAST_SHARE).max(1);
        let large = self.0.causes.into_iter().filter(|(_, evidence)| evidence.at_stake >= least);
        let mut findings: Vec<_> = large.map(|(cause, evidence)| cause.finding(evidence, &kernel)).collect();
        findings.sort_by_key(|finding| Reverse(finding.at_stake_ns));
        (findings, self.0.faults)
    }
}
