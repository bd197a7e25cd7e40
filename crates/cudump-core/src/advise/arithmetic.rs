//! Divisions and exact functions in loops, each of which takes a dozen instructions or more.

use cudump_sass::{Flow, Instruction, Operation, Register};
use foldhash::HashMap;

use super::answer::Rule;
use super::subject::{Clue, Subject};
use crate::kernel::reading::{divides_by_reciprocal, starts_sine};

const INTEGER_FIX: &str = "Make the divisor a constant, or multiply by a reciprocal from the host";

/// A part of the name of one of the compiler's subroutines, what calls it, the fix, and about the cycles of the usual path.
const SUBROUTINES: [(&str, Rule, &str, &str, u32); 12] = [
    ("_div_u64", Rule::IntegerDivision, "64-bit division", "Use 32 bits, or a divisor that is constant", 80),
    ("_div_s64", Rule::IntegerDivision, "64-bit division", "Use 32 bits, or a divisor that is constant", 80),
    ("_rem_u64", Rule::IntegerDivision, "64-bit remainder", "Use 32 bits, or a divisor that is constant", 80),
    ("_rem_s64", Rule::IntegerDivision, "64-bit remainder", "Use 32 bits, or a divisor that is constant", 80),
    ("div_rn_noftz_f32", Rule::SlowPath, "exact float division", "Multiply by the reciprocal, or use __fdividef", 12),
    ("div_rn_ftz_f32", Rule::SlowPath, "exact float division", "Multiply by the reciprocal, or use __fdividef", 12),
    ("rcp_rn_f32", Rule::SlowPath, "exact reciprocal", "Use __fdividef(1, x), or --prec-div=false", 8),
    ("sqrt_rn_f32", Rule::SlowPath, "exact sqrtf", "Use rsqrtf, or --prec-sqrt=false", 10),
    ("div_rn_f64", Rule::SlowPath, "division of doubles", "Multiply by the reciprocal", 40),
    ("dsqrt_rn_f64", Rule::SlowPath, "sqrt of a double", "Use rsqrt, or floats", 40),
    ("dblrcp_rn", Rule::SlowPath, "reciprocal of a double", "Take it out of the loop, or use floats", 30),
    ("trig_reduction", Rule::SlowPath, "sin or cos of a double", "Use sinpi or cospi, or floats", 60),
];

/// How far a register has come on the way from a divisor to its reciprocal.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Estimate,
    Reciprocal,
}

pub fn find(subject: &Subject<'_, '_>) -> Vec<Clue> {
    let (listing, mut clues) = (subject.listing, Vec::new());
    let mut stages = HashMap::<Register, (Stage, usize)>::default();
    for (position, instruction) in listing.code.decoded(0..listing.lines.len()) {
        let division = follow_reciprocal(&mut stages, position, &instruction);
        if subject.loop_at(position).is_none() {
            continue;
        }
        let is_hoisted = |start| subject.loop_at(start) != subject.loop_at(position);
        if division.is_some_and(is_hoisted) {
            clues.push(Clue::new(
                Rule::IntegerDivision,
                position,
                10,
                ["integer division", ", by a variable", INTEGER_FIX],
            ));
        } else if divides_by_reciprocal(&instruction) {
            clues.push(Clue::new(
                Rule::IntegerDivision,
                position,
                30,
                ["integer division", ", by a variable", INTEGER_FIX],
            ));
        } else if starts_sine(&instruction) {
            let evidence = ", with a slow path for large arguments";
            clues.push(Clue::new(
                Rule::SlowPath,
                position,
                24,
                ["exact sinf, cosf or tanf", evidence, "Use __sinf and its kin, or sinpif and cospif"],
            ));
        } else if instruction.flow() == Flow::Call {
            let callee = &listing.lines[position].operation;
            clues.extend(SUBROUTINES.iter().find(|known| callee.contains(known.0)).map(
                |&(_, rule, what, fix, cycles)| {
                    Clue::new(rule, position, cycles, [what, ", which can call a slow path", fix])
                },
            ));
        }
    }
    // A 64-bit division tries 32 bits first.
    let wide = Vec::from_iter(
        clues.iter().filter(|clue| clue.what.starts_with("64-bit")).map(|clue| subject.source(clue.position)),
    );
    clues.retain(|clue| clue.fix != INTEGER_FIX || !wide.contains(&subject.source(clue.position)));
    clues
}

/// Goes by the order of the code. If the instruction multiplies by a finished reciprocal, it tells where that was begun.
fn follow_reciprocal(
    stages: &mut HashMap<Register, (Stage, usize)>,
    position: usize,
    instruction: &Instruction,
) -> Option<usize> {
    let starts = divides_by_reciprocal(instruction);
    if stages.is_empty() && !starts {
        return None;
    }
    let read =
        instruction.reads().flat_map(|access| access.registers()).find_map(|register| stages.get(&register).copied());
    let has = |name| instruction.modifiers().any(|modifier| modifier == name);
    let is_upper_product =
        matches!(instruction.operation(), Operation::IMAD | Operation::UIMAD) && (has("HI") || has("WIDE"));
    let is_copy = matches!(instruction.operation(), Operation::MOV | Operation::UMOV | Operation::R2UR) || has("MOV");
    let next = match read {
        _ if starts => Some((Stage::Estimate, position)),
        Some((Stage::Estimate, start)) => {
            Some((if is_upper_product { Stage::Reciprocal } else { Stage::Estimate }, start))
        }
        Some((Stage::Reciprocal, _)) if is_copy => read,
        _ => None,
    };
    for register in instruction.writes().flat_map(|access| access.registers()) {
        _ = match next {
            Some(next) => stages.insert(register, next),
            None => stages.remove(&register),
        };
    }
    read.filter(|read| read.0 == Stage::Reciprocal && is_upper_product).map(|read| read.1)
}
