//! Finds the reuse flags after which the operand cache would hand out a value that has since been replaced.

use cudump_sass::{Instruction, Register, RegisterFile, Value};

use super::paths::Calls;
use super::port::Port;
use super::program::Program;
use super::step::Touch;
use crate::Code;

const SLOTS: u8 = 3;
/// How many instructions a value is taken to stay in the cache.
const REACH: usize = 8;

pub struct StaleReuse {
    /// The instruction with the flag.
    pub holder: usize,
    pub slot: u8,
    pub register: Register,
    /// The one that takes the old value.
    pub reader: usize,
    /// Whether the scheduler chooses the control code of either, or of one between them.
    pub has_met_open: bool,
}

pub fn stale_flags(code: &Code<'_>, program: &Program<'_>) -> Vec<StaleReuse> {
    let mut found = Vec::new();
    for (holder, step) in program.steps.iter().enumerate().filter(|(_, step)| step.schedule.reuse_mask != 0) {
        let is_source = |touch: &&Touch| touch.port.reads() && touch.first.file == RegisterFile::General;
        let sources = program.touches(step).iter().filter(is_source).fold(0, |hash, touch| hash | touch.hash());
        if !may_be_written_and_read(program, holder, sources) {
            continue;
        }
        let Some(instruction) = code.instruction(holder) else { continue };
        // From Volta on, the flag counts only if the warp does not yield.
        let counts = code.set.word_size() < 16 || !step.schedule.yields;
        for slot in (0..SLOTS).filter(|slot| counts && step.schedule.reuse_mask >> slot & 1 != 0) {
            let cached = source_in(&instruction, program.touches(step), slot);
            found.extend(cached.and_then(|cached| stale_read(code, program, holder, slot, cached)));
        }
    }
    found
}

/// A quick test, which spares most flags the search for their operand.
fn may_be_written_and_read(program: &Program<'_>, holder: usize, sources: u64) -> bool {
    let mut written = 0;
    program.steps[holder..].iter().take(REACH + 1).any(|step| {
        let is_read = step.touched & written != 0;
        written |= step.written & sources;
        is_read || step.jump.is_some()
    })
}

fn stale_read(code: &Code<'_>, program: &Program<'_>, holder: usize, slot: u8, cached: Touch) -> Option<StaleReuse> {
    let mut pending = vec![(holder, 0, 0, false, Calls::default())];
    while let Some((position, length, mut replaced, mut has_met_open, calls)) = pending.pop() {
        let Some(step) = program.steps.get(position).filter(|_| program.spend(8)) else { continue };
        has_met_open |= step.is_open;
        let touches = program.touches(step);
        let has_register = touches.iter().any(|touch| touch.port != Port::Guard && touch.port.reads());
        if length > 0
            && has_register
            && let Some(source) = source_in(&code.instruction(position)?, touches, slot)
        {
            if source.first == cached.first && source.hash() & replaced != 0 {
                return Some(StaleReuse { holder, slot, register: cached.first, reader: position, has_met_open });
            }
            // Any read in this slot from the same bank takes the entry's place.
            let banks = if code.set.word_size() == 16 { 2 } else { 4 };
            let bank = |offset| source.first.number.wrapping_add(offset) % banks;
            if (0..source.count).any(|offset| bank(offset) == cached.first.number % banks) {
                continue;
            }
        }
        for touch in touches.iter().filter(|touch| touch.port.writes() && touch.shared_with(cached).is_some()) {
            replaced |= touch.hash() & cached.hash();
        }
        let edges = program.edges(position);
        let next = edges.is_none_or(|edges| edges.is_conditional).then_some((position + 1, calls));
        let all = next.into_iter().chain(edges.into_iter().flat_map(|edges| edges.taken(calls)));
        let all = all.take_while(|_| length < REACH && program.spend(1));
        pending.extend(all.map(|(next, calls)| (next, length + 1, replaced, has_met_open, calls)));
    }
    None
}

/// The registers that a flag in this slot would keep.
fn source_in(instruction: &Instruction, touches: &[Touch], slot: u8) -> Option<Touch> {
    let mut schedule = instruction.schedule();
    (schedule.reuse_mask, schedule.yields, schedule.stall) = (1 << slot, false, 1);
    let mut operands = instruction.with_schedule(schedule).operands();
    let register = operands.find(|operand| operand.suffixes().any(|suffix| suffix == "reuse"))?.values().next()?;
    let mut reads = touches.iter().filter(|touch| touch.port.reads() && Value::Register(touch.first) == register);
    let source = *if slot + 1 == SLOTS { reads.next_back() } else { reads.next() }?;
    let has_high_half = source.port == Port::Addend && touches.iter().any(|touch| touch.port == Port::AddendHigh);
    Some(Touch { count: source.count + u8::from(has_high_half), ..source })
}
