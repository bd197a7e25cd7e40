//! `sinf`, `cosf` and `tanf`, which are inlined together with a slow path that has a loop and a table in local memory.

use cudump_analysis::Code;
use cudump_sass::{Instruction, Operation, Value};

/// Beyond this, they reduce their argument the long way.
const LIMIT: f64 = 105_615.0;
/// The slow path ends within this many instructions.
const LENGTH: usize = 128;

/// Whether it is the test with which they start.
pub fn starts_sine(instruction: &Instruction) -> bool {
    instruction.operation() == Operation::FSETP
        && instruction.operands().flat_map(|operand| operand.values()).any(|value| value == Value::Float(LIMIT))
}

/// Whether a branch soon after such a test leads past the instruction.
pub fn is_within_sine(code: &Code<'_>, position: usize) -> bool {
    let test =
        code.decoded(position.saturating_sub(LENGTH)..position).rfind(|(_, instruction)| starts_sine(instruction));
    test.is_some_and(|(start, _)| {
        (start..position)
            .filter_map(|between| code.jump_at(between))
            .flat_map(|jump| &jump.targets)
            .any(|&target| target > position)
    })
}
