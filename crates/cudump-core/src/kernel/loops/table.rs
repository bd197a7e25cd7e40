//! The cells of the tables of loops and roles, which a listing and `advise` both show.

use std::cmp::Reverse;

use super::answer::{Bound, Cycles, LoopSummary, Role};
use crate::kernel::measured::{share, short_count};
use crate::kernel::site::SourcePlace;
use crate::wording::{count, cut, list};

const MAX_INDENT: usize = 4;
const SOURCE_WIDTH: usize = 22;

/// Titles and cells, without the columns that are empty. Loops that only wait are folded into those around them.
pub fn loop_rows(loops: &[LoopSummary]) -> Vec<Vec<String>> {
    let titles =
        ["loop", "source", "role", "samples", "turns", "instr", "mix", "spills", "cycles", "bound by", "waits"];
    let row = |one: &LoopSummary| {
        let mut mix = Vec::from_iter(&one.mix);
        mix.sort_by_key(|(class, count)| Reverse((**class == "tensor", **count)));
        let cycles = one
            .cycles
            .map(|Cycles { least, most }| if least == most { most.to_string() } else { format!("{least}-{most}") });
        let bound = one.bound.map(|Bound { pipe, cycles }| {
            format!("{} {cycles}", pipe.trim_end_matches("-core").trim_end_matches("-function"))
        });
        vec![
            format!(
                "{}{}{}",
                " ".repeat((one.depth - 1).min(MAX_INDENT)),
                cut(&one.name, 12),
                if one.main { " main" } else { "" }
            ),
            SourcePlace::own(&one.source).map(|place| cut(&place.to_string(), SOURCE_WIDTH)).unwrap_or_default(),
            one.role.map(|role| (role + 1).to_string()).unwrap_or_default(),
            one.measured.as_ref().map(share).unwrap_or_default(),
            one.turns.map(short_count).unwrap_or_default(),
            one.instructions.to_string(),
            list(mix.iter().take(2).map(|(class, count)| format!("{count} {class}"))),
            bytes(one.spilled_bytes),
            cycles.clone().unwrap_or_default(),
            bound.or(cycles.map(|_| "unknown".into())).unwrap_or_default(),
            if one.waits == 0 { String::new() } else { one.waits.to_string() },
        ]
    };
    with_titles(&titles, loops.iter().filter(|one| !one.only_waits).map(row).collect())
}

pub fn role_rows(roles: &[Role]) -> Vec<Vec<String>> {
    let row = |(index, role): (usize, &Role)| {
        let figures = [role.registers as usize, role.live_peak, role.instructions].map(|figure| figure.to_string());
        let start = [(index + 1).to_string(), format!("{:04x}", role.address)];
        Vec::from_iter(start.into_iter().chain(figures).chain([bytes(role.spilled_bytes), list(&role.work)]))
    };
    with_titles(
        &["role", "from", "regs", "live", "instr", "spills", "uses"],
        roles.iter().enumerate().map(row).collect(),
    )
}

/// `15 loops that only wait are folded`.
pub fn folded(loops: &[LoopSummary]) -> Option<String> {
    let waits = Some(loops.iter().filter(|one| one.only_waits).count()).filter(|&waits| waits > 0)?;
    Some(format!("{} only wait{}", count(waits, "more loop"), if waits == 1 { "s" } else { "" }))
}

/// Whether the column with this title is set to the right.
pub fn is_number(title: &str) -> bool {
    matches!(title, "instr" | "spills" | "cycles" | "waits" | "regs" | "live" | "samples" | "turns" | "runs")
}

fn bytes(count: u64) -> String {
    if count == 0 { String::new() } else { format!("{count} B") }
}

fn with_titles(titles: &[&str], rows: Vec<Vec<String>>) -> Vec<Vec<String>> {
    let is_used = Vec::from_iter((0..titles.len()).map(|column| rows.iter().any(|row| !row[column].is_empty())));
    let used = |row: Vec<String>| row.into_iter().zip(&is_used).filter(|cell| *cell.1).map(|cell| cell.0).collect();
    let titles = (!rows.is_empty()).then(|| titles.iter().map(ToString::to_string).collect());
    titles.into_iter().chain(rows).map(used).collect()
}
