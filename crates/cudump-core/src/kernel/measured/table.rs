//! Measurements as a listing, `kernels` and `advise` show them.

use std::collections::BTreeMap;

use super::answer::{Figures, LineFigures, MeasuredKernel, Recorded, Waste};
use crate::nanoseconds::Nanoseconds;
use crate::wording::{cut, grouped, list, percent, sides};

const LINES_SHOWN: usize = 5;
const PLACE_WIDTH: usize = 36;
/// In percent of the samples. Below it, an instruction's reason is mostly chance.
const LEAST_EXPLAINED: f64 = 1.0;
const LEAST_WASTE: f64 = 1.05;

/// `measured: 2 launches, 524 µs, grid 128x256, block 32x16, 5,120 samples (71% drain)`.
pub fn describe_recorded(recorded: &Recorded) -> String {
    let launches =
        format!("{} launch{}", grouped(recorded.calls as usize), if recorded.calls == 1 { "" } else { "es" });
    let samples = recorded.stalls.values().fold(0, |all: u64, &samples| all.saturating_add(samples));
    let mostly = if recorded.shapes > 1 { "mostly " } else { "" };
    let facts = [
        (recorded.calls > 0).then_some(launches),
        (recorded.total_ns > 0).then(|| Nanoseconds(recorded.total_ns).to_string()),
        recorded.grid.map(|grid| format!("{mostly}grid {}", sides(grid))),
        recorded.block.map(|block| format!("block {}", sides(block))),
        main_stall(&recorded.stalls).map(|stall| format!("{} samples ({stall})", grouped(samples as usize))),
        (recorded.callee_samples > 0)
            .then(|| format!("{} of them in callees", percent(recorded.callee_samples, samples))),
    ];
    format!("measured: {}", list(facts.into_iter().flatten()))
}

/// `71% long scoreboard`. A warp that is ready is not stalled.
pub fn main_stall(stalls: &BTreeMap<String, u64>) -> Option<String> {
    let all: f64 = stalls.values().map(|&samples| samples as f64).sum();
    main_reason(stalls).map(|(reason, samples)| format!("{:.0}% {reason}", 100.0 * samples as f64 / all))
}

fn main_reason(stalls: &BTreeMap<String, u64>) -> Option<(String, u64)> {
    let stalled = stalls.iter().filter(|(reason, _)| !reason.ends_with("selected"));
    stalled.max_by_key(|&(_, samples)| samples).map(|(reason, &samples)| (cut(&reason.replace('_', " "), 24), samples))
}

/// Of the samples. Nothing where there are none.
pub fn share(figures: &Figures) -> String {
    figures.blame_percent.filter(|&percent| percent > 0.0).map(|percent| format!("{percent:.1}%")).unwrap_or_default()
}

/// `524k`: at most five characters.
pub fn short_count(count: u64) -> String {
    let units = ["", "k", "M", "G", "T", "P", "E"].into_iter().zip(0..);
    let mut scaled = units.map(|(unit, power)| (unit, count as f64 / 1000_f64.powi(power)));
    match scaled.find(|&(_, value)| value < 999.5) {
        Some((unit, value)) if !unit.is_empty() && value < 9.95 => format!("{value:.1}{unit}"),
        Some((unit, value)) => format!("{value:.0}{unit}"),
        None => String::new(),
    }
}

fn wastes(figures: &Figures) -> impl Iterator<Item = String> {
    let describe = |(waste, what): (Option<Waste>, &str)| {
        waste.map(Waste::ratio).filter(|&ratio| ratio >= LEAST_WASTE).map(|ratio| format!("{ratio:.1}× {what}"))
    };
    [(figures.sectors, "sectors"), (figures.wavefronts, "bank passes")].into_iter().filter_map(describe)
}

/// What is worth saying beside an instruction. `all` is the function's samples.
pub fn instruction_note(figures: &Figures, all: u64) -> String {
    let is_large = |samples: u64| 100.0 * samples as f64 >= LEAST_EXPLAINED * all as f64;
    let reason = main_reason(&figures.blame).filter(|&(_, samples)| is_large(samples)).map(|(reason, _)| reason);
    let wait = match &figures.waits_for[..] {
        _ if !is_large(figures.samples) => None,
        [] => None,
        few @ ([_] | [_, _]) => Some(format!("waits for {}", list(few.iter().map(|address| format!("{address:04x}"))))),
        [first, others @ ..] => Some(format!("waits for {first:04x} and {} more", others.len())),
    };
    list(reason.into_iter().chain(wastes(figures)).chain(wait))
}

/// The titles, and the lines that are most to blame. There are none without samples or line information.
pub fn line_rows(measured: &MeasuredKernel) -> Vec<Vec<String>> {
    let is_hot = |line: &&LineFigures| line.figures.blame_percent >= Some(LEAST_EXPLAINED);
    let row = |LineFigures { place, figures }: &LineFigures| {
        let reason = main_reason(&figures.blame).map(|(reason, _)| reason);
        let executions = figures.executions.map(short_count).unwrap_or_default();
        vec![
            cut(&place.to_string(), PLACE_WIDTH),
            share(figures),
            executions,
            list(reason.into_iter().chain(wastes(figures))),
        ]
    };
    let rows: Vec<_> = measured.lines.iter().filter(is_hot).take(LINES_SHOWN).map(row).collect();
    let titles = (!rows.is_empty()).then(|| ["line", "samples", "runs", "mostly"].map(String::from).to_vec());
    titles.into_iter().chain(rows).collect()
}

#[cfg(test)]
#[test]
fn counts_take_five_characters() {
    assert_eq!(
        [0, 999, 1000, 9949, 524_288, 999_500, u64::MAX].map(short_count),
        ["0", "999", "1.0k", "9.9k", "524k", "1.0M", "18E"]
    );
}
