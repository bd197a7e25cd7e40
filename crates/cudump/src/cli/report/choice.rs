//! Which kernels a report spends its limit on.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use cudump_core::names::template_of;
use indexmap::IndexMap;

use crate::explorer::Row;

/// The rows that are no stubs, the most wanted first.
///
/// What took time in a profile leads. Then come the kernels that have findings, spill or use tensor cores, and then the
/// rest, each with one target before a second of any. Among equals, the targets get equal shares of instructions and
/// their templates take turns, so that no family of a thousand instances crowds out the others.
pub fn ranked(rows: &[Row]) -> Vec<usize> {
    let mut order = Vec::from_iter((0..rows.len()).filter(|&index| !rows[index].summary.stub));
    order.sort_by_key(|&index| (dullness(&rows[index]), Reverse(rows[index].summary.site.architecture)));
    let firsts = first_copies(rows, &order);

    let (mut templates, mut turns, mut places) = (HashMap::new(), HashMap::<_, usize>::new(), Vec::new());
    for index in order {
        let row = &rows[index];
        let tier = (dullness(row) == [true; 3], !firsts.contains(&index));
        let count = templates.len();
        let template = *templates.entry(template_of(row.symbol())).or_insert(count);
        let share = (tier, row.summary.site.architecture);
        places.push((share, next(turns.entry((share, template)).or_default()), index));
    }
    places.sort_by_key(|&(_, turn, _)| turn);

    let mut spent = HashMap::<_, usize>::new();
    let mut ranks = Vec::new();
    for (share @ (tier, _), _, index) in places {
        let (row, spent) = (&rows[index], spent.entry(share).or_default());
        *spent += row.summary.instructions;
        ranks.push((Reverse(row.profiled.map(|(_, time)| time)), tier, *spent, index));
    }
    ranks.sort_unstable();
    ranks.into_iter().map(|(.., index)| index).collect()
}

/// Whether it lacks findings, spills and tensor cores.
fn dullness(Row { findings, summary, .. }: &Row) -> [bool; 3] {
    [findings.unwrap_or(0) == 0, summary.spilled_bytes() == 0, summary.tensor_cores.is_empty()]
}

/// One row of each kernel: its least dull, and among equals that of the target which has had the fewest.
fn first_copies(rows: &[Row], order: &[usize]) -> HashSet<usize> {
    let mut copies = IndexMap::<_, Vec<usize>>::new();
    order.iter().for_each(|&index| copies.entry(rows[index].symbol()).or_default().push(index));
    let (mut picks, target) = (HashMap::<_, usize>::new(), |index: usize| rows[index].summary.site.architecture);
    let pick = |copies: Vec<usize>| {
        let first =
            copies.into_iter().min_by_key(|&index| (dullness(&rows[index]), picks.get(&target(index)).copied()))?;
        next(picks.entry(target(first)).or_default());
        Some(first)
    };
    copies.into_values().filter_map(pick).collect()
}

/// Those of `ranked` that fit, in the order of the rows. Each costs its instructions, and at least `least`.
pub fn within(rows: &[Row], ranked: &[usize], mut budget: usize, least: usize) -> Vec<usize> {
    let fits = |&index: &usize| {
        budget.checked_sub(rows[index].summary.instructions.max(least)).map(|left| budget = left).is_some()
    };
    let mut chosen: Vec<_> = ranked.iter().copied().filter(fits).collect();
    chosen.sort_unstable();
    chosen
}

fn next(counter: &mut usize) -> usize {
    std::mem::replace(counter, *counter + 1)
}
