//! From sm_101 on, newer releases of ptxas keep double-precision instructions apart with `NOP`s. Nothing says whether
//! a GPU needs that, so the scheduler keeps the distance wherever the `NOP`s are there.

use cudump_sass::{Instruction, Operation};

use super::program::Program;
use super::stalls;
use crate::Code;

const FIRST_SM: u32 = 101;
const CYCLES: u8 = 64;

pub fn keep(code: &Code<'_>, program: &mut Program<'_>) {
    if code.set.sm() < FIRST_SM {
        return;
    }
    let (mut path, mut has_open_nop) = (Vec::new(), false);
    for (position, instruction) in code.decoded(0..code.slots.len()) {
        let is_spaced = is_double(&instruction, program, position);
        let step = &program.steps[position];
        // A jump may lead to the next one.
        if has_open_nop && (is_spaced || step.jump.is_some()) {
            let missing = CYCLES.min(stalls::longest(program, &path)).saturating_sub(stalls::length(program, &path));
            let fixes = stalls::lengthen(program, &path, missing).unwrap_or_default();
            stalls::apply(program, fixes);
            has_open_nop = false;
        }
        if is_spaced || path.len() >= usize::from(CYCLES) {
            path.clear();
            has_open_nop = false;
        }
        if is_spaced || !path.is_empty() {
            path.push(position);
            has_open_nop |= program.steps[position].is_open && instruction.operation() == Operation::NOP;
        }
    }
}

/// Where double precision is fast, it has a fixed latency and no spacing.
fn is_double(instruction: &Instruction, program: &Program<'_>, position: usize) -> bool {
    match instruction.mnemonic() {
        "DADD" | "DMUL" | "DFMA" | "DSETP" | "DMMA" | "CLMAD" => {
            program.class(&program.steps[position]).results.is_some()
        }
        "F2F" | "F2I" | "I2F" | "FRND" => instruction.modifiers().any(|modifier| modifier.ends_with("64")),
        _ => false,
    }
}
