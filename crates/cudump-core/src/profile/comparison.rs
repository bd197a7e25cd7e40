//! How the times of kernels differ between two profiles.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use cudump_binary::Fault;
use serde::Serialize;

use super::answer::{KernelTime, Measurements, Profile, ShapeTime, Times, fitted};
use super::kernel_names::short_names;
use crate::names::ShortName;
use crate::nanoseconds::total;
use crate::signature::Signature;

/// A kernel is held to the limit by itself if it has one part in so many of the time. Shorter ones are mostly noise.
const LEAST_SHARE: u64 = 100;

/// The times of two profiles.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TimeDiff {
    /// What the old kernels would have taken for the new profile's launches. Those that are gone are scaled as the others.
    pub expected_ns: u64,
    /// What the new kernels took.
    pub new_ns: u64,
    /// From the one to the other. It is null if nothing tells that they did the same work.
    pub change_percent: Option<f64>,
    /// Whether that is more than the limit that was given.
    pub too_slow: bool,
    /// The share of their time in which the GPUs were busy, before and now. It is null without timelines.
    pub busy_percent: Option<[f64; 2]>,
    /// The largest gain or loss first.
    pub kernels: Vec<TimeChange>,
}

/// One kernel in two profiles.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TimeChange {
    /// In full, as the newer profile has it.
    pub name: String,
    /// Null if the files do not have it.
    pub mangled: Option<String>,
    /// For people.
    #[serde(serialize_with = "fitted")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub short_name: Arc<ShortName>,
    /// Null if it is new.
    pub old: Option<KernelFigures>,
    /// Null if it is gone.
    pub new: Option<KernelFigures>,
    /// What its new launches would have taken before: each the old mean of its shape, or else of the kernel.
    pub expected_ns: u64,
    /// From that to its new time. It is null unless both profiles have a time for it.
    pub change_percent: Option<f64>,
    /// Whether that is more than the limit that was given, and the kernel has at least 1% of the time.
    pub too_slow: bool,
}

/// A kernel in one of the profiles.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct KernelFigures {
    /// On the GPU.
    #[serde(flatten)]
    pub times: Times,
    /// The shape that took the most time.
    pub shape: Option<ShapeTime>,
    /// What the hardware counted, if anything.
    pub measured: Option<Measurements>,
}

impl TimeDiff {
    /// Whether neither the whole nor any kernel is too slow.
    pub fn passes(&self) -> bool {
        !self.too_slow && !self.kernels.iter().any(|kernel| kernel.too_slow)
    }

    /// Whether each kernel has the same launches and time, as when a profile is compared with itself.
    pub fn is_same(&self) -> bool {
        let figures = |side: &Option<KernelFigures>| side.as_ref().map(|side| (side.times.calls, side.times.total_ns));
        self.kernels.iter().all(|kernel| figures(&kernel.old) == figures(&kernel.new))
    }
}

impl TimeChange {
    /// The time that it now takes more, or with a minus less.
    pub fn loss_ns(&self) -> i128 {
        i128::from(self.new.as_ref().map_or(0, |new| new.times.total_ns)) - i128::from(self.expected_ns)
    }
}

/// `limit` is in percent. With one, a fault comes back if the profiles cannot show that it is kept.
pub fn compare(old: &Profile, new: &Profile, limit: Option<f64>) -> (TimeDiff, Option<Fault>) {
    let pairs = pair(&old.kernels, &new.kernels);
    let length = relative_length(&pairs);
    let names =
        pairs.iter().filter_map(|&[old, new]| new.or(old)).map(|kernel| (&*kernel.name, kernel.mangled.as_deref()));
    let (names, new_ns) = (Vec::from_iter(names), total(new.kernels.iter().map(|kernel| kernel.times.total_ns)));
    let is_over = |percent: Option<f64>| percent.zip(limit).is_some_and(|(percent, limit)| percent > limit);
    let change = |[old, new]: [Option<&KernelTime>; 2], name: &str, mangled: Option<&str>, short_name| {
        let if_gone = |old: &KernelTime| (old.times.total_ns as f64 * length.unwrap_or(1.0)).round() as u64;
        let expected_ns = old.map_or(0, |old| new.map_or_else(|| if_gone(old), |new| expected(old, new)));
        let time = new.map(|new| new.times.total_ns);
        let change_percent = time.and_then(|time| percent_change(expected_ns, time));
        let [old, new] = [old, new].map(|side| {
            side.map(|kernel| KernelFigures {
                times: kernel.times,
                shape: kernel.shapes.first().cloned(),
                measured: kernel.measured.clone(),
            })
        });
        let too_slow = is_over(change_percent) && time >= Some(new_ns / LEAST_SHARE);
        TimeChange {
            name: name.into(),
            mangled: mangled.map(Into::into),
            short_name,
            old,
            new,
            expected_ns,
            change_percent,
            too_slow,
        }
    };
    let named = pairs.iter().zip(&names).zip(short_names(&names));
    let mut kernels: Vec<_> =
        named.map(|((&pair, &(name, mangled)), short)| change(pair, name, mangled, short)).collect();
    kernels.sort_by_key(|kernel| Reverse(kernel.loss_ns().abs()));

    let expected_ns = total(kernels.iter().map(|kernel| kernel.expected_ns));
    let change_percent = length.and(percent_change(expected_ns, new_ns));
    let busy_percent = busy_percent(old).zip(busy_percent(new)).map(Into::into);
    let is_untimed = |kernel: &KernelTime| kernel.times.untimed_calls == kernel.times.calls;
    let fault = if old.kernels.iter().chain(&new.kernels).any(is_untimed) {
        Some("some kernels have no time, so the limit cannot be checked")
    } else if expected_ns == 0 || new_ns == 0 {
        Some("a profile has no kernel, so the limit cannot be checked")
    } else {
        length.is_none().then_some("the profiles have no kernel in common, so the limit cannot be checked")
    };
    let diff =
        TimeDiff { expected_ns, new_ns, change_percent, too_slow: is_over(change_percent), busy_percent, kernels };
    (diff, fault.filter(|_| limit.is_some()).map(Fault::no_match))
}

/// How much more work the new run did, going by the kernels that both have. Without any, equal launches are equal work.
fn relative_length(pairs: &[[Option<&KernelTime>; 2]]) -> Option<f64> {
    let common = pairs.iter().filter_map(|&[old, new]| old.zip(new));
    let (before, now) =
        (total(common.clone().map(|(old, _)| old.times.total_ns)), total(common.map(|(old, new)| expected(old, new))));
    let [old_calls, new_calls] =
        [0, 1].map(|side| total(pairs.iter().filter_map(|pair| Some(pair[side]?.times.calls))));
    if before > 0 { Some(now as f64 / before as f64) } else { (old_calls == new_calls).then_some(1.0) }
}

/// By their names, then whatever the demangler, and then in spite of other parameters.
fn pair<'k>(old: &'k [KernelTime], new: &'k [KernelTime]) -> Vec<[Option<&'k KernelTime>; 2]> {
    let keys: [fn(&str) -> String; 3] = [
        str::to_owned,
        |name| Signature::new(name).key() + "(" + &Signature::new(name).parameters_key(),
        |name| Signature::new(name).key(),
    ];
    let (mut pairs, mut left) = (Vec::new(), [old, new].map(Vec::from_iter));
    for key in keys {
        let keys = left.each_ref().map(|side| Vec::from_iter(side.iter().map(|kernel| key(&kernel.name))));
        let mut groups = HashMap::<_, [Vec<_>; 2]>::new();
        for side in 0..2 {
            keys[side]
                .iter()
                .zip(&left[side])
                .for_each(|(key, &kernel)| groups.entry(key).or_default()[side].push(kernel));
        }
        let partners = |key| match groups[key].each_ref().map(Vec::as_slice) {
            [&[old], &[new]] => Some([Some(old), Some(new)]),
            _ => None,
        };
        pairs.extend(keys[1].iter().filter_map(partners));
        left = [0, 1].map(|side| {
            left[side]
                .iter()
                .zip(&keys[side])
                .filter(|(_, key)| partners(key).is_none())
                .map(|(&kernel, _)| kernel)
                .collect()
        });
    }
    let [gone, added] = left;
    pairs.extend(added.into_iter().map(|new| [None, Some(new)]).chain(gone.into_iter().map(|old| [Some(old), None])));
    pairs
}

/// Two runs seldom have the same number of launches, or the same mix of sizes.
fn expected(old: &KernelTime, new: &KernelTime) -> u64 {
    let timed = |times: Times| times.calls - times.untimed_calls;
    let mean = |total_ns: u64, calls: u64| total_ns as f64 / calls.max(1) as f64;
    let overall = mean(old.times.total_ns, timed(old.times));
    if old.times.untimed_calls + new.times.untimed_calls > 0 {
        return (overall * timed(new.times) as f64).round() as u64;
    }
    let mut by_shape = HashMap::<_, (u64, u64)>::new();
    for time in &old.shapes {
        let sum = by_shape.entry((time.shape.grid, time.shape.block)).or_default();
        *sum = (sum.0.saturating_add(time.total_ns), sum.1 + time.calls);
    }
    let (mut expected, mut other_calls) = (0.0, new.times.calls);
    for time in &new.shapes {
        if let Some(&(total_ns, calls)) = by_shape.get(&(time.shape.grid, time.shape.block)) {
            (expected, other_calls) = (expected + mean(total_ns, calls) * time.calls as f64, other_calls - time.calls);
        }
    }
    (expected + overall * other_calls as f64).round() as u64
}

fn percent_change(old: u64, new: u64) -> Option<f64> {
    (old > 0 && new > 0).then(|| 100.0 * (new as f64 - old as f64) / old as f64)
}

fn busy_percent(profile: &Profile) -> Option<f64> {
    let busy = total(profile.gpus.iter().filter_map(|gpu| gpu.busy_ns)) as f64;
    let idle = total(profile.gpus.iter().filter_map(|gpu| gpu.idle_ns)) as f64;
    (busy > 0.0).then(|| 100.0 * busy / (busy + idle))
}
