//! The causes of lost time, and their words.

use cudump_profile::{Direction, Stall};

use crate::bytes::Bytes;
use crate::kernel::measured::explain_stall;
use crate::nanoseconds::Nanoseconds;
use crate::profile::answer::{Finding, KernelTime, Moment, NAME_WIDTH, Rule};
use crate::wording::{count, cut, grouped};

/// Losses with one cause make one finding, whatever their GPU or file. A kernel is its number in the tables.
#[derive(PartialEq, Eq, Hash)]
pub enum Cause {
    /// The thread that launched the next work was in this call and range for most of the gap.
    HostBusy {
        call: Option<String>,
        range: Option<String>,
    },
    /// The next work had been launched already.
    Queued,
    /// Its launch was not recorded.
    Unexplained,
    Synchronization {
        call: String,
        range: Option<String>,
    },
    LaunchBound,
    BlockingCopy {
        call: String,
        direction: Direction,
        is_pageable: bool,
    },
    PageableCopy(Direction),
    Migration,
    ExposedCopy(Direction),
    ExposedCommunication,
    SmallGrid {
        kernel: usize,
        multiprocessors: u32,
    },
    Stall {
        kernel: usize,
        stall: Stall,
        culprits: Option<Culprits>,
    },
    Uncoalesced {
        kernel: usize,
        culprits: Culprits,
    },
    BankConflict {
        kernel: usize,
        culprits: Culprits,
    },
}

/// The instructions of one mnemonic and one source line.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Culprits {
    pub mnemonic: &'static str,
    pub line: Option<String>,
    /// Of the worst.
    pub address: u64,
}

/// All that was seen of a cause.
#[derive(Default)]
pub struct Evidence {
    pub count: u64,
    pub at_stake: u64,
    /// Two figures whose ratio the message gives: bytes and time, blocks and launches, or samples and all samples.
    pub part: u64,
    pub whole: u64,
    pub worst: Option<Moment>,
}

impl Cause {
    pub fn finding<'k>(self, evidence: Evidence, kernel: impl Fn(usize) -> &'k KernelTime) -> Finding {
        let (number, address) = match &self {
            Self::SmallGrid { kernel, .. } => (Some(*kernel), None),
            Self::Stall { kernel, culprits, .. } => (Some(*kernel), culprits.as_ref().map(|culprits| culprits.address)),
            Self::Uncoalesced { kernel, culprits } | Self::BankConflict { kernel, culprits } => {
                (Some(*kernel), Some(culprits.address))
            }
            _ => (None, None),
        };
        let kernel = number.map(kernel);
        let (rule, message, fix) = self.words(&evidence);
        Finding {
            rule,
            at_stake_ns: evidence.at_stake,
            message: kernel.map(|kernel| kernel.short_name.fit(NAME_WIDTH) + ": ").unwrap_or_default() + &message,
            fix,
            count: evidence.count,
            kernel: kernel.map(|kernel| kernel.name.clone()),
            address,
            worst: evidence.worst,
        }
    }

    fn words(&self, evidence: &Evidence) -> (Rule, String, &'static str) {
        let &Evidence { count: number, part, whole, .. } = evidence;
        let (gaps, ratio) = (count(number as usize, "gap"), part as f64 / whole.max(1) as f64);
        let them = if number == 1 { "it" } else { "them" };
        let name = |name: &str| cut(name, NAME_WIDTH);
        let within =
            |range: &Option<String>| range.as_ref().map(|range| format!(" in {}", name(range))).unwrap_or_default();
        let copies = |direction: &Direction| {
            let noun = if number == 1 { "copy" } else { "copies" };
            let size = if part > 0 {
                format!(" ({} at {}/s)", Bytes(part), Bytes((ratio * 1e9) as u64))
            } else {
                String::new()
            };
            format!("{} {} {noun}{size}", grouped(number as usize), direction.name())
        };
        let place = |culprits: &Culprits| {
            let times = if number > 1 { format!(" ×{number}") } else { String::new() };
            match &culprits.line {
                Some(line) => format!("{}{times} at {}", culprits.mnemonic, name(line)),
                None if number > 1 => format!("{}{times} (the worst at {:04x})", culprits.mnemonic, culprits.address),
                None => format!("{} at {:04x}", culprits.mnemonic, culprits.address),
            }
        };
        match self {
            Self::HostBusy { call: Some(call), range } => (
                Rule::Idle,
                format!("{gaps} while the host was mostly in {}{}", name(call), within(range)),
                fix_for_call(call),
            ),
            Self::HostBusy { range: range @ Some(_), .. } => (
                Rule::Idle,
                format!("{gaps} while the host ran its own code{}", within(range)),
                "Shorten that work, or do it on another thread or while the GPU has work queued.",
            ),
            Self::HostBusy { .. } => (
                Rule::Idle,
                format!("{gaps} while the host was in no recorded call or range"),
                "Mark the host's phases with NVTX or record_function to see which it is.",
            ),
            Self::Queued => (
                Rule::Idle,
                format!("{gaps} although the next work had been launched"),
                "Look for what it waited on: an event, another GPU, another process, or the profiler.",
            ),
            Self::Unexplained => (
                Rule::Idle,
                format!("{gaps} before work whose launch was not recorded"),
                "Unified memory migrates without a call. For other work, record the API calls too.",
            ),
            Self::Synchronization { call, range } => (
                Rule::Synchronization,
                format!("{gaps} after the host waited in {}{}", name(call), within(range)),
                "Queue more work before waiting, or wait less often.",
            ),
            Self::LaunchBound => (
                Rule::LaunchBound,
                format!(
                    "{} launches of {} on average came only every {}",
                    grouped(number as usize),
                    Nanoseconds(part / number.max(1)),
                    Nanoseconds(whole / number.max(1))
                ),
                "Capture them in a CUDA graph, fuse them, or give each more work.",
            ),
            Self::BlockingCopy { call, direction, is_pageable } => (
                Rule::BlockingCopy,
                format!(
                    "{}{} blocked the host in {}",
                    copies(direction),
                    if *is_pageable { " of pageable memory" } else { "" },
                    name(call)
                ),
                if *is_pageable {
                    "Pin the host's memory, and copy asynchronously on a stream of its own."
                } else {
                    "Copy asynchronously on a stream of its own."
                },
            ),
            Self::PageableCopy(direction) => (
                Rule::PageableCopy,
                format!("{} of pageable memory had no kernel beside {them} for that time", copies(direction)),
                "Pin the host's memory, with cudaMallocHost or pin_memory, so that the copies can overlap.",
            ),
            Self::Migration => (
                Rule::Migration,
                format!("{} of unified memory moved in {}", Bytes(part), count(number as usize, "migration")),
                "Prefetch it with cudaMemPrefetchAsync.",
            ),
            Self::ExposedCopy(direction) => (
                Rule::NoOverlap,
                format!("{} had no kernel beside {them} for that time", copies(direction)),
                "Copy the next piece on another stream while the kernels work on this one.",
            ),
            Self::ExposedCommunication => (
                Rule::NoOverlap,
                format!("{} had no other kernel beside {them} for that time", count(number as usize, "NCCL kernel")),
                "Overlap them with computation, or look for a slower rank that they wait for.",
            ),
            Self::SmallGrid { multiprocessors, .. } => (
                Rule::SmallGrid,
                format!("ran alone with {} on {multiprocessors} SMs", count(ratio.round() as usize, "block")),
                "Divide the work among more blocks, or run other kernels beside it.",
            ),
            Self::Stall { stall, culprits, .. } => {
                let (meaning, fix) = explain_stall(stall).unwrap_or(("", "See this reason in the profiler's manual."));
                let reason = stall.name().replace('_', " ");
                let is_wait = stall.is_long_scoreboard() || stall.is_short_scoreboard();
                let what = match culprits {
                    Some(culprits) if is_wait => format!("wait for {}", place(culprits)),
                    _ if meaning.is_empty() => "stall".into(),
                    Some(culprits) if reason.contains("throttle") || ["pipe busy", "drain"].contains(&&*reason) => {
                        format!("wait for {meaning}, most in {}", place(culprits))
                    }
                    _ => format!("wait for {meaning}"),
                };
                (Rule::Stall, format!("{:.0}% of samples {what} ({})", 100.0 * ratio, name(&reason)), fix)
            }
            Self::Uncoalesced { culprits, .. } => (
                Rule::Uncoalesced,
                format!("{} took {ratio:.2} times the sectors needed", place(culprits)),
                "Have neighbouring threads use neighbouring addresses, from a multiple of 32 bytes.",
            ),
            Self::BankConflict { culprits, .. } => (
                Rule::BankConflict,
                format!("{} took {ratio:.2} times the passes needed", place(culprits)),
                "Pad or swizzle the rows, so that a warp's threads use different banks.",
            ),
        }
    }
}

fn fix_for_call(call: &str) -> &'static str {
    let has = |words: &[&str]| words.iter().any(|word| call.contains(word));
    if has(&["Malloc", "Alloc", "Free", "Register"]) {
        "Allocate once beforehand, or from a pool."
    } else if has(&["Memcpy"]) {
        "Pin the host's memory, and queue work before the copy."
    } else if has(&["Synchronize"]) {
        "It waited for something else, such as another GPU. Queue work for this one first."
    } else if has(&["Launch", "Module", "Library", "Func"]) {
        "A kernel's first launch loads its code. Warm up before recording."
    } else {
        "Make that call once beforehand, or while the GPU has work queued."
    }
}
