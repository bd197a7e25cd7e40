//! Chooses the control codes that were left out. It never moves or adds an instruction.

use super::check::too_close;
use super::distances::each_pair;
use super::finding::{Hazard, HazardKind, Unknown};
use super::program::Program;
use super::timing::Timing;
use super::{barriers, double_spacing, reuse, stalls};
use crate::Code;

/// From this stall on, the compiler lets another warp go first.
const SHORTEST_YIELDING_STALL: u8 = 3;

#[derive(Debug, Clone, PartialEq)]
pub enum ScheduleError {
    Unknown(Unknown),
    /// No control code avoids it: it takes a `NOP` or a `WARPGROUP.DEPBAR`.
    Unavoidable(Hazard),
}

impl ScheduleError {
    /// The instruction that it is about.
    pub fn position(&self) -> Option<usize> {
        match self {
            Self::Unknown(unknown) => unknown.position(),
            Self::Unavoidable(hazard) => Some(hazard.consumer),
        }
    }

    /// `place` is as for [`Hazard::problem`].
    pub fn reason(&self, code: &Code<'_>, place: &dyn Fn(usize) -> String) -> String {
        match self {
            Self::Unknown(unknown) => unknown.reason(code, place),
            Self::Unavoidable(hazard) => format!("{}; {}", hazard.problem(code, place), hazard.remedy(code, place)),
        }
    }
}

/// The word of each instruction, as in [`Code::slots`]. `open` says for each whether it gets a control code, and of its
/// scheduling bits only `.reuse` is read. The others change only where a dependency passes through an open one.
pub fn choose_control_codes(code: &Code<'_>, open: &[bool]) -> Result<Vec<u128>, ScheduleError> {
    if !open.contains(&true) {
        return Ok(code.slots.iter().map(|slot| slot.word).collect());
    }
    choose_with(code, open, Timing::of(code.set).ok_or(ScheduleError::Unknown(Unknown::Architecture))?)
}

pub fn choose_with(code: &Code<'_>, open: &[bool], timing: &Timing) -> Result<Vec<u128>, ScheduleError> {
    let unknown_word = |position| ScheduleError::Unknown(Unknown::Word(position));
    let mut program = Program::new(code, &timing.classes).map_err(unknown_word)?;
    clear_open(&mut program, open);
    for stale in reuse::stale_flags(code, &program).into_iter().filter(|stale| stale.has_met_open) {
        program.steps[stale.holder].schedule.reuse_mask &= !(1 << stale.slot);
    }
    let before = Vec::from_iter(program.steps.iter().map(|step| step.schedule));
    barriers::assign(code, &mut program).map_err(ScheduleError::Unavoidable)?;
    // A neighbour that got a barrier or a wait needs the cycles for that too.
    let is_chosen =
        Vec::from_iter(program.steps.iter().zip(before).map(|(step, old)| step.is_open || step.schedule != old));
    stall_at_ends(&mut program, timing);
    assign_stalls(&mut program, timing, &is_chosen).map_err(ScheduleError::Unavoidable)?;
    double_spacing::keep(code, &mut program);
    if program.is_exhausted() {
        return Err(ScheduleError::Unknown(Unknown::Budget));
    }
    let word = |(position, instruction): (usize, cudump_sass::Instruction)| {
        let step = &program.steps[position];
        let mut schedule = step.schedule;
        let is_free =
            step.is_open && step.jump.is_none() && schedule.reuse_mask == 0 && program.class(step).stall.is_none();
        schedule.yields |= is_free && schedule.stall >= SHORTEST_YIELDING_STALL;
        let word = instruction.with_schedule(schedule).word();
        code.set.decode(word, instruction.address()).map(|_| word).map_err(|_| unknown_word(position))
    };
    code.decoded(0..code.slots.len()).map(word).collect()
}

fn clear_open(program: &mut Program<'_>, open: &[bool]) {
    for position in (0..program.steps.len()).filter(|&position| open.get(position) == Some(&true)) {
        let stall = program.class(&program.steps[position]).stall.unwrap_or(1);
        let (is_wide, step) = (program.is_wide, &mut program.steps[position]);
        let schedule = &mut step.schedule;
        // From Volta on, a word that yields shows no `.reuse`.
        schedule.reuse_mask *= u8::from(!is_wide || !(schedule.yields || stall == 0));
        (schedule.stall, schedule.yields, schedule.paired) = (stall, stall == 0, false);
        (schedule.read_barrier, schedule.write_barrier, schedule.wait_mask) = (None, None, 0);
        step.is_open = true;
        // Which instructions may issue together is not known.
        if let Some(before) = position.checked_sub(1).map(|before| &mut program.steps[before].schedule)
            && before.paired
        {
            (before.stall, before.paired) = (1, false);
        }
    }
}

/// Where a path ends, no later instruction asks for the stall that the compiler gives a jump.
fn stall_at_ends(program: &mut Program<'_>, timing: &Timing) {
    for position in 0..program.steps.len() {
        let step = &program.steps[position];
        if step.is_open && program.edges(position).is_some_and(|edges| edges.targets.is_empty()) {
            let missing = timing.least_stall(step.class).saturating_sub(step.cycles());
            let fixes = stalls::lengthen(program, &[position], missing);
            stalls::apply(program, fixes.unwrap_or_default());
        }
    }
}

/// A path that is too short.
struct Shortfall {
    hazard: Hazard,
    needed: u8,
    path: Vec<usize>,
}

/// Longer stalls only lengthen paths, but a pass sees only the shortest of those that meet.
fn assign_stalls(program: &mut Program<'_>, timing: &Timing, is_chosen: &[bool]) -> Result<(), Hazard> {
    while !program.is_exhausted() {
        let (mut shortfalls, steps) = (Vec::new(), &program.steps);
        each_pair(
            program,
            |cause| timing.most_after(cause).safe,
            |pair| {
                let needed = timing.between(pair.cause, steps[pair.second].class, pair.port).safe;
                let has_waited =
                    pair.awaited.first && pair.register.is_some() && !program.class(&steps[pair.first]).is_counted;
                if pair.distance < needed
                    && !has_waited
                    && (is_chosen[pair.second] || pair.path.iter().any(|&position| is_chosen[position]))
                    && program.spend(256)
                {
                    shortfalls.push(Shortfall {
                        hazard: too_close(program, pair, needed),
                        needed,
                        path: pair.path.to_vec(),
                    });
                }
            },
        );
        if shortfalls.is_empty() {
            break;
        }
        shortfalls.sort_by_key(|shortfall| shortfall.hazard.consumer);
        for Shortfall { mut hazard, needed, path } in shortfalls {
            let missing = needed.saturating_sub(stalls::length(program, &path));
            let Some(fixes) = stalls::lengthen(program, &path, missing) else {
                if let HazardKind::ShortStall { cycles, .. } | HazardKind::EarlyWait { cycles, .. } = &mut hazard.kind {
                    *cycles = stalls::longest(program, &path);
                }
                return Err(Hazard { fixes: Vec::new(), ..hazard });
            };
            stalls::apply(program, fixes);
        }
    }
    Ok(())
}
