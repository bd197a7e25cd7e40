//! What is wrong with changed code that each line alone does not show: returns, and registers that were given up.

use cudump_analysis::{Catalog, Code, Jump, JumpKind};
use cudump_sass::Operation;

use crate::apply::{first_number, registers_for};
use crate::holders::unproved_returns;
use crate::source::FunctionText;

/// Each with the position of its instruction.
pub fn faults(text: &FunctionText, catalog: &Catalog<'_>, section: usize, code: &Code<'_>) -> Vec<(usize, String)> {
    let is_pinned = |address: &u64| text.pins.iter().any(|pin| pin.address.is_none_or(|pinned| pinned == *address));
    let calls = unproved_returns(catalog, section, code).into_iter().filter(|address| !is_pinned(address));
    let calls = calls.map(|address| code.slots.count_before(address).saturating_sub(1));
    let advice = "this call may not return to the line after it, since nothing was found that gives it that address; \
        the label of a return address must come right after its call";
    calls.map(|call| (call, advice.into())).chain(beyond_allocation(catalog, section, code)).collect()
}

/// The first instruction that uses a register which, on every path to it, the warp does not have.
fn beyond_allocation(catalog: &Catalog<'_>, section: usize, code: &Code<'_>) -> Option<(usize, String)> {
    let all = || code.decoded(0..code.slots.len());
    let is_unresolved = |jump: &Jump| jump.kind == JumpKind::Branch && jump.targets.is_empty();
    if code.set.sm() < 90
        || all().all(|(_, instruction)| instruction.operation() != Operation::USETMAXREG)
        || code.jumps.iter().any(is_unresolved)
    {
        return None;
    }
    let mut most = vec![0; code.slots.len()];
    let mut pending = vec![(0, catalog.sections[section].registers as u32)];
    while let Some((position, count)) = pending.pop() {
        let Some(known) = most.get_mut(position).filter(|known| **known < count) else { continue };
        *known = count;
        let asked = code.instruction(position).filter(|instruction| instruction.operation() == Operation::USETMAXREG);
        let count = asked.as_ref().and_then(first_number).unwrap_or(count);
        let jump = code.jump_at(position);
        pending.extend(jump.into_iter().flat_map(|jump| &jump.targets).map(|&target| (target, count)));
        pending.extend(jump.is_none_or(Jump::continues).then_some((position + 1, count)));
    }
    all().find_map(|(position, instruction)| {
        let (needed, has) = (registers_for(&instruction), most[position]);
        (has != 0 && needed > has)
            .then(|| (position, format!("with this, a thread needs {needed} registers, but here it has only {has}")))
    })
}
