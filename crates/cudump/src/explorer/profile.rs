//! The sum of the profiles: the time of each kernel, and what to look at.

use cudump_core::Progress;
use cudump_core::profile::{Finding, KernelTime, Options, Profile, profile};
use serde_json::json;

use super::page::Part;
use super::rows::NAME_WIDTH;
use super::subject::Subject;

/// With the code of each kernel that the binaries have.
pub fn sum_up(subject: &Subject, progress: &Progress) -> Profile {
    if subject.profiles.is_empty() {
        return Profile::default();
    }
    let mut options = Options::default();
    options.binaries = subject.binaries.clone();
    profile(&Vec::from_iter(subject.profiles.iter().map(|(input, _)| input.clone())), &options, progress)
}

pub fn part(profile: &Profile, subject: &Subject) -> Part {
    let text = |text: &str| subject.paths.text(text);
    let number_of =
        |file: &str| subject.profiles.iter().position(|(input, _)| input.path().display().to_string() == file);
    let kernel = |kernel: &KernelTime| {
        json!({
            "name": kernel.name,
            "short": kernel.short_name.fit(NAME_WIDTH),
            "calls": kernel.times.calls,
            "total_ns": kernel.times.total_ns,
            "mean_ns": kernel.times.mean_ns,
            "launched_by": kernel.launched_by.as_deref().map(text),
            "samples": kernel.measured.as_ref().map_or(0, |measured| measured.samples),
            "doubt": kernel.code.as_ref().and_then(|code| code.doubt.as_ref()),
        })
    };
    let finding = |finding: &Finding| {
        json!({
            "rule": finding.rule,
            "at_stake_ns": finding.at_stake_ns,
            "message": text(&finding.message),
            "fix": finding.fix,
            "kernel": profile.kernels.iter().position(|kernel| Some(&kernel.name) == finding.kernel.as_ref()),
            "address": finding.address,
            "worst": finding.worst.as_ref().and_then(|worst| Some((number_of(&worst.file)?, worst.start_ns, worst.duration_ns))),
        })
    };
    let notes = profile.notes.iter().map(|note| text(note)).chain(subject.messages(&profile.errors));
    Part::of(&json!({
        "kernels": Vec::from_iter(profile.kernels.iter().map(kernel)),
        "findings": Vec::from_iter(profile.findings.iter().map(finding)),
        "notes": Vec::from_iter(notes),
    }))
}
