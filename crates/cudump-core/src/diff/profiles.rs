//! The times of two profiles.

use cudump_binary::Fault;

use super::answer::Diff;
use super::options::Options;
use crate::inputs::{Input, is_recording};
use crate::profile::{self, TimeDiff, compare, profile};
use crate::progress::Progress;

/// What the inputs say as profiles.
#[doc(hidden)]
pub struct Timing {
    /// `None` unless both are profiles that can be read.
    pub times: Option<TimeDiff>,
    /// Whether there is machine code to compare too.
    pub has_code: bool,
    pub faults: Vec<Fault>,
}

#[doc(hidden)]
impl Timing {
    pub fn new(inputs: [&Input; 2], options: &Options, progress: &Progress) -> Self {
        let are_profiles = inputs.into_iter().all(is_recording);
        if !are_profiles || options.new_query().is_some() {
            let refusal = options.max_slowdown.map(|_| {
                Fault::invalid_option(
                    "a limit on the slowdown needs two files that are profiles, with their kernels paired by name",
                )
            });
            return Self { times: None, has_code: true, faults: refusal.into_iter().collect() };
        }
        let wanted = profile::Options { kernels: options.query.patterns.clone(), ..Default::default() };
        let [old, new] = inputs.map(|input| profile(std::slice::from_ref(input), &wanted, progress));
        let mut faults = [&old.errors[..], &new.errors].concat();
        let [Some(old_file), Some(new_file)] = [&old, &new].map(|side| side.files.first()) else {
            return Self { times: None, has_code: false, faults };
        };
        let has_code = old_file.cubins > 0 && new_file.cubins > 0;
        if !has_code && !options.fail_on.is_empty() {
            faults.push(Fault::no_match("the profiles hold no code, so only their times can be a gate"));
        }
        let (times, fault) = compare(&old, &new, options.max_slowdown);
        faults.extend(fault);
        Self { times: Some(times), has_code, faults }
    }

    /// Adds itself to the comparison of the code.
    pub fn join(&self, code: Diff) -> Diff {
        let same = (code.same || !self.has_code) && self.times.as_ref().is_none_or(TimeDiff::is_same);
        Diff { same: same && self.faults.is_empty(), times: self.times.clone(), ..code }
    }

    /// Its faults and those of the code, which has met the same damage.
    pub fn with_faults(&self, others: Vec<Fault>) -> Vec<Fault> {
        indexmap::IndexSet::<Fault>::from_iter(self.faults.iter().cloned().chain(others)).into_iter().collect()
    }
}
