//! The address of a load or a store, as a programmer would write it.

use cudump_sass::{Class, Instruction, Operand, Operation, Role};

use super::polynomial::{AtomKind, Polynomial};
use super::values::{CLUSTER_RANK, Values};

const LONGEST: usize = 100;
/// From sm_90 on, a kernel's own shared memory starts after that of the driver.
const RESERVED_SHARED: u32 = 0x400;

pub fn describe(values: &mut Values<'_>, position: usize, instruction: &Instruction) -> Option<String> {
    let class = instruction.class();
    let is_copy = instruction.operation() == Operation::LDGSTS;
    let is_access =
        matches!(class, Class::GlobalMemory | Class::SharedMemory | Class::LocalMemory | Class::GenericMemory);
    if !(is_access || is_copy) || instruction.set().sm() < 50 {
        return None;
    }
    let addresses = instruction.operands().filter(|operand| operand.role() == Role::Address).enumerate();
    let mut texts = addresses.map(|(index, operand)| {
        let sum = sum(values, position, &operand)?;
        let is_shared = class == Class::SharedMemory || (is_copy && index == 0);
        // Registers that were loaded or merged tell no more than the instruction does.
        let (opaque, named): (Vec<_>, Vec<_>) = sum.atoms().partition(|atom| atom.kind == AtomKind::Opaque);
        (opaque.len() <= 1 && named.iter().any(|atom| *atom.text != *CLUSTER_RANK)).then_some(())?;
        let sum = if is_shared { from_start_of_shared(sum, instruction.set().sm())? } else { sum };
        Some(sum.describe()).filter(|text| text.len() <= LONGEST)
    });
    match (texts.next()?, texts.next().flatten()) {
        (_, Some(source)) => Some(format!("cp.async from {source}")),
        (Some(target), _) if is_copy => Some(format!("cp.async to {target}")),
        (None, _) if is_copy => Some("cp.async".into()),
        (text, _) => text,
    }
}

/// The low word.
fn sum(values: &mut Values<'_>, position: usize, operand: &Operand) -> Option<Polynomial> {
    let address = operand.address()?;
    let stride = operand.suffixes().find_map(|suffix| suffix.strip_prefix('X')?.parse().ok()).unwrap_or(1);
    let mut registers = [(address.base, stride), (address.uniform_base, 1)].into_iter();
    registers.try_fold(Polynomial::number(address.offset as u32), |sum, (register, factor)| match register {
        Some(register) => sum.plus(factor, &values.read(position, register)),
        None => Some(sum),
    })
}

fn from_start_of_shared(sum: Polynomial, sm: u32) -> Option<Polynomial> {
    let has_start = sum.atoms().any(|atom| *atom.text == *CLUSTER_RANK);
    if sm >= 90 && !has_start {
        return Some(sum);
    }
    let start = Polynomial::atom(AtomKind::Pointer, "shared", &[]);
    let reserved = Polynomial::number(if has_start { RESERVED_SHARED } else { 0 });
    sum.without(CLUSTER_RANK).plus(1, &start)?.plus(u32::MAX, &reserved)
}
