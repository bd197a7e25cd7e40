//! What the compiler always does though no register shows why. Code that does otherwise is not proved to work.

use cudump_sass::{Operation, RegisterFile};

use super::finding::{Habit, Unknown};
use super::program::Program;
use super::step::Step;
use super::timing::Timing;
use crate::{Code, RegisterSet};

/// How far after a fence its wait is looked for.
const WAIT_REACH: usize = 256;

pub fn first_departure(code: &Code<'_>, program: &Program<'_>, timing: &Timing) -> Option<Unknown> {
    let counted = program.counted_barriers();
    let departure = |(position, step): (usize, &Step)| {
        let class = program.class(step);
        let habit = if class.commits && is(code, position, Operation::LDGDEPBAR) {
            let is_missed =
                step.raised() == 0 || (counted != 0 && step.raised() & counted == 0 && !is_awaited(program, position));
            is_missed.then_some(Habit::CountedGroup)
        } else if class.completes {
            // Of two fences in a row, the wait for the second serves both.
            let is_repeated = position + 1 < program.steps.len()
                && is(code, position, Operation::FENCE)
                && code.instruction(position).zip(code.instruction(position + 1)).is_some_and(|(this, next)| {
                    next.operation() == Operation::FENCE
                        && next.guard().is_none()
                        && next.modifiers().eq(this.modifiers())
                });
            (!step.drains() && !is_repeated && !is_awaited(program, position)).then_some(Habit::Awaited)
        } else if step.jump.is_some() || step.counted_wait.is_some() {
            let least = timing.least_stall(step.class);
            (step.cycles() < least).then_some(Habit::Stall(least))
        } else {
            None
        };
        habit.map(|habit| Unknown::Habit(position, habit))
    };
    program.steps.iter().enumerate().find_map(departure).or_else(|| missing_arrival(code, program))
}

fn is(code: &Code<'_>, position: usize, operation: Operation) -> bool {
    code.instruction(position).is_some_and(|instruction| instruction.operation() == operation)
}

/// A jump may lead to the wait.
fn is_awaited(program: &Program<'_>, position: usize) -> bool {
    let raised = program.steps[position].raised();
    let goes_on = |step: &Step| step.jump.is_some_and(|index| !program.paths.all()[index as usize].targets.is_empty());
    let mut later = program.steps[position + 1..].iter().take(WAIT_REACH);
    raised != 0 && later.any(|step| step.watched() & raised != 0 || goes_on(step))
}

/// A warpgroup's matrix instruction sees what other instructions wrote only after `WARPGROUP.ARRIVE`.
fn missing_arrival(code: &Code<'_>, program: &Program<'_>) -> Option<Unknown> {
    let last = program.steps.iter().rposition(|step| program.class(step).is_grouped)?;
    let (mut has_arrived, mut written) = (false, RegisterSet::default());
    for (position, instruction) in code.decoded(0..last + 1) {
        let step = &program.steps[position];
        if program.class(step).is_grouped {
            let mut read = instruction.reads().flat_map(|access| access.registers());
            if !has_arrived || read.any(|register| register.file == RegisterFile::General && written.contains(register))
            {
                return Some(Unknown::Habit(position, Habit::Arrival));
            }
        } else if instruction.operation() == Operation::WARPGROUP
            && instruction.modifiers().any(|name| name == "ARRIVE")
        {
            (has_arrived, written) = (true, RegisterSet::default());
        } else if program.edges(position).is_some_and(|edges| !edges.is_conditional) {
            written = RegisterSet::default();
        } else if !step.never_runs() {
            instruction.writes().for_each(|access| written.add(access));
        }
    }
    None
}
