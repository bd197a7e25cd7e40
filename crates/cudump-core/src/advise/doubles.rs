//! Floats that are converted to doubles, computed with, and converted back: mostly by a constant without its `f`.

use std::collections::{BTreeMap, BTreeSet};

use cudump_analysis::{Constant, ConstantOperand};
use cudump_sass::{Access, Class, Flow, Instruction, OperandKind, Operation, Register, Role, Value};
use foldhash::HashMap;

use super::answer::Rule;
use super::subject::{Clue, Subject};
use crate::gpus::Pipes;
use crate::kernel::reading::Values;
use crate::wording::list;

/// With more, it is a function of the library.
const MOST_OPERATIONS_OF_AN_EXPRESSION: usize = 6;
const FUNCTION_FIX: &str = "Give the constants an f, and call expf, powf and their kin";
const LONGEST_CHAIN: usize = 96;
/// How far from a conversion its way back is looked for.
const REACH: usize = 512;

/// The instructions from some conversions to a double up to a value.
#[derive(Clone, Default)]
struct Chain {
    positions: BTreeSet<usize>,
    has_call: bool,
}

pub fn find(subject: &Subject<'_, '_>) -> Vec<Clue> {
    let (listing, mut clues) = (subject.listing, Vec::new());
    let (mut chains, mut at_last_call) = (HashMap::<Register, Chain>::default(), None);
    let mut values = Values::new(subject.unit, subject.function, listing);
    let registers =
        |accesses: &mut dyn Iterator<Item = Access>| Vec::from_iter(accesses.flat_map(|access| access.registers()));
    for (position, instruction) in listing.code.decoded(0..listing.lines.len()) {
        let conversion = conversion(&instruction);
        if chains.is_empty() && conversion.is_none() {
            continue;
        }
        let is_alive = |chain: &&Chain| chain.positions.last().is_some_and(|&last| position - last <= REACH);
        let sources = registers(&mut instruction.reads());
        let mut chain = Chain::default();
        for source in sources.iter().filter_map(|source| chains.get(source)).filter(is_alive) {
            chain.positions.extend(source.positions.iter().take(LONGEST_CHAIN));
            chain.has_call |= source.has_call;
        }
        // A function of the library takes its argument and gives its result in registers that no instruction names.
        if instruction.flow() == Flow::Call {
            at_last_call = chains.values().filter(is_alive).max_by_key(|chain| chain.positions.last()).cloned();
        }
        let is_narrowing = conversion == Some(false);
        if is_narrowing && chain.positions.is_empty() {
            chain = at_last_call
                .take()
                .filter(|chain| is_alive(&chain))
                .map_or(chain, |chain| Chain { has_call: true, ..chain });
        }
        if conversion == Some(true)
            || (!chain.positions.is_empty() && (is_narrowing || instruction.class() == Class::Fp64))
        {
            chain.positions.insert(position);
        }
        let is_comparison = instruction.operation() == Operation::DSETP
            && chain.positions.len() == 2
            && chain
                .positions
                .first()
                .and_then(|&first| listing.code.instruction(first))
                .is_some_and(|first| first.operation() == Operation::F2F);
        if (is_narrowing || is_comparison)
            && chain.positions.iter().all(|&other| subject.loop_at(other) == subject.loop_at(position))
        {
            clues.extend(describe(subject, &mut values, &chain, position));
        }
        let goes_on = !chain.positions.is_empty() && !is_narrowing && instruction.operation() != Operation::DSETP;
        for register in registers(&mut instruction.writes()) {
            if goes_on {
                chains.insert(register, chain.clone())
            } else {
                chains.remove(&register)
            };
        }
    }
    // A function's own tests of its argument are no findings of their own.
    let calls =
        Vec::from_iter(clues.iter().filter(|clue| clue.fix == FUNCTION_FIX).map(|clue| subject.source(clue.position)));
    let is_on_line_of_call =
        |clue: &Clue| Some(subject.source(clue.position)).is_some_and(|line| !line.is_empty() && calls.contains(&line));
    clues.retain(|clue| clue.fix == FUNCTION_FIX || !is_on_line_of_call(clue));
    clues
}

/// Whether it makes a double, if it does that or makes a float of one.
fn conversion(instruction: &Instruction) -> Option<bool> {
    if instruction.operation() == Operation::I2F {
        // 64-bit integers need a double, as in the slow path of `sinf`.
        let has = |wanted| instruction.modifiers().any(|name| name == wanted);
        return (has("F64") && !has("S64") && !has("U64")).then_some(true);
    }
    let mut types = instruction
        .modifiers()
        .filter(|_| instruction.operation() == Operation::F2F)
        .filter(|name| name.starts_with('F') && *name != "FTZ");
    match (types.next()?, types.next()?) {
        ("F64", "F32") => Some(true),
        ("F32", "F64") => Some(false),
        _ => None,
    }
}

fn describe(subject: &Subject<'_, '_>, values: &mut Values<'_>, chain: &Chain, end: usize) -> Option<Clue> {
    let instructions = Vec::from_iter(
        chain.positions.iter().filter_map(|&position| Some((position, subject.listing.code.instruction(position)?))),
    );
    let operations = Vec::from_iter(instructions.iter().filter(|one| one.1.class() == Class::Fp64));
    (chain.has_call || !operations.is_empty()).then_some(())?;
    let mut counts = BTreeMap::<_, usize>::new();
    instructions.iter().for_each(|one| *counts.entry(one.1.mnemonic()).or_default() += 1);
    let counts =
        list(counts.iter().map(|(name, &count)| if count == 1 { name.to_string() } else { format!("{count} {name}") }));
    let cause = operations.iter().find_map(|(position, instruction)| cause(subject, values, *position, instruction));
    let (cause, fix) = match cause {
        _ if chain.has_call || operations.len() > MOST_OPERATIONS_OF_AN_EXPRESSION => {
            (", as in a function or a division of doubles".into(), FUNCTION_FIX.into())
        }
        Some(Cause::Constant(value)) if !value.is_finite() => return None,
        Some(Cause::Constant(value)) => (format!(", from the constant {value:?}"), format!("Write {value:?}f")),
        Some(Cause::Parameter(number)) => {
            (format!(", from parameter {number}, a double"), "Make it a float, unless the precision is needed".into())
        }
        None => (String::new(), "Keep it in floats, unless the precision is needed".into()),
    };
    let pipes = Pipes::of(subject.sm);
    let cycles =
        pipes.and_then(|pipes| Some(pipes.cycles(pipes.fp64?.min(16)))).unwrap_or(8) * instructions.len() as u32;
    let position = operations.first().map_or(end, |first| first.0);
    Some(Clue::new(Rule::Fp64, position, cycles, ["fp64", &format!(" ({counts}){cause}"), &fix]))
}

enum Cause {
    Constant(f64),
    Parameter(u32),
}

/// The first of its operands that was a double from the start.
fn cause(
    subject: &Subject<'_, '_>,
    values: &mut Values<'_>,
    position: usize,
    instruction: &Instruction,
) -> Option<Cause> {
    instruction.operands().filter(|operand| operand.role() == Role::Source).find_map(|operand| {
        match (operand.kind(), operand.values().next()?) {
            (OperandKind::Immediate, Value::Float(value)) => Some(Cause::Constant(value)),
            (OperandKind::Constant, _) => {
                match subject.unit.banks().find(subject.function.section, ConstantOperand::of(&operand)?)? {
                    Constant::Literal(bytes) => Some(Cause::Constant(f64::from_le_bytes(*bytes.first_chunk()?))),
                    Constant::Parameter { number, .. } => Some(Cause::Parameter(number)),
                    _ => None,
                }
            }
            (OperandKind::Register, Value::Register(first)) if !first.is_constant => {
                let pair = instruction.reads().find(|access| access.first == first && access.count == 2)?;
                let words: Option<Vec<_>> =
                    pair.registers().map(|register| values.constant(position, register)).collect();
                let constant =
                    words.map(|words| Cause::Constant(f64::from_bits(u64::from(words[1]) << 32 | u64::from(words[0]))));
                constant.or_else(|| values.parameter(position, first).map(Cause::Parameter))
            }
            _ => None,
        }
    })
}
