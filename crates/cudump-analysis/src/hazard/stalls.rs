//! Makes a path take longer.

use cudump_sass::Schedule;

use super::finding::Fix;
use super::program::Program;
use super::timing::LONGEST_STALL;

/// A longer stall must yield: from Volta on to be valid, and on Maxwell to count in full.
const LONGEST_UNYIELDING_STALL: u8 = 11;

pub fn length(program: &Program<'_>, path: &[usize]) -> u8 {
    path.iter().fold(0, |sum, &position| sum.saturating_add(program.steps[position].cycles()))
}

/// Its length with all that its control codes can hold.
pub fn longest(program: &Program<'_>, path: &[usize]) -> u8 {
    let steps = path.iter().map(|&position| &program.steps[position]);
    steps.fold(0, |sum, step| sum.saturating_add(program.class(step).stall.map_or(LONGEST_STALL, |_| step.cycles())))
}

/// The stalls that add `missing` cycles, or `None` if they cannot hold that many. A late stall delays the fewest
/// instructions, so the open ones take what they can from the end of the path, and then the others.
pub fn lengthen(program: &Program<'_>, path: &[usize], mut missing: u8) -> Option<Vec<Fix>> {
    let backwards = |is_open| path.iter().rev().filter(move |&&position| program.steps[position].is_open == is_open);
    let mut fixes: Vec<Fix> = Vec::new();
    for &position in backwards(true).chain(backwards(false)) {
        let step = &program.steps[position];
        let added = missing.min(LONGEST_STALL.saturating_sub(step.cycles()));
        if added > 0 && program.class(step).stall.is_none() && fixes.iter().all(|fix| fix.position != position) {
            fixes.push(Fix { position, schedule: with_stall(step.schedule, step.cycles() + added, program.is_wide) });
            missing -= added;
        }
    }
    (missing == 0).then_some(fixes)
}

pub fn apply(program: &mut Program<'_>, fixes: Vec<Fix>) {
    fixes.into_iter().for_each(|fix| program.steps[fix.position].schedule = fix.schedule);
}

fn with_stall(mut schedule: Schedule, stall: u8, is_wide: bool) -> Schedule {
    (schedule.stall, schedule.paired) = (stall, false);
    if stall > LONGEST_UNYIELDING_STALL {
        schedule.yields = true;
        // From Volta on, no word has a reuse flag and yields.
        schedule.reuse_mask *= u8::from(!is_wide);
    }
    schedule
}
