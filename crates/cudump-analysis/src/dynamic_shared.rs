//! Tells whether a kernel may use dynamic shared memory. A linked cubin has no record of it.
//!
//! What it has is a trace: where `extern __shared__` is declared, the compiler pads each kernel's static shared memory
//! to where the dynamic part would start. Whether a padded kernel goes beyond that point is told from its code.

use std::collections::HashMap;

use cudump_sass::{Class, Instruction, InstructionSet, OperandKind, RegisterFile, Value};

use crate::{Catalog, Code, Effects, Immediate, RegisterSet};

/// Dynamic shared memory starts at a multiple of this.
const ALIGNMENT: u64 = 16;
/// More than any GPU has, so a larger number is no offset in shared memory.
const MAX_OFFSET: u64 = 1 << 19;
/// Tesla keeps parameters in shared memory, and its text cubins have no alignments.
const FIRST_WITH_PADDING: u32 = 20;
/// From here on, linking puts the driver's part at the start of a kernel's section of shared memory.
const FIRST_WITH_RESERVE: u32 = 90;
const RESERVED: u64 = 1024;

/// A kernel's section of shared memory, in bytes.
#[derive(Clone, Copy)]
pub struct StaticShared {
    /// The driver's part, which comes first.
    pub reserved: u64,
    pub size: u64,
}

impl StaticShared {
    pub fn of(catalog: &Catalog<'_>, section: usize) -> Self {
        let reserved = if catalog.is_linked() { shared_base(catalog.cubin.header_target().number) } else { 0 };
        let whole = catalog.sections[section].shared_memory.map_or(0, |shared| catalog.cubin.sections()[shared].size);
        Self { reserved, size: whole.saturating_sub(reserved) }
    }
}

/// The address of a linked kernel's first shared variable.
pub fn shared_base(architecture: u32) -> u64 {
    if architecture >= FIRST_WITH_RESERVE { RESERVED } else { 0 }
}

/// Whether an instruction of this class can have an address in shared memory.
pub fn may_reach_shared(class: Class) -> bool {
    matches!(class, Class::SharedMemory | Class::GenericMemory | Class::AsyncCopy)
}

/// For a linked kernel whose code, or that of its callees, has an instruction that [`may_reach_shared`].
pub fn may_use_dynamic_shared(set: &'static InstructionSet, catalog: &Catalog<'_>, section: usize) -> bool {
    let (facts, fixed) = (&catalog.sections[section], StaticShared::of(catalog, section));
    if catalog.cubin.header_target().number < FIRST_WITH_PADDING {
        return true;
    }
    let memory = facts.shared_memory.map(|index| &catalog.cubin.sections()[index]);
    if !memory.is_some_and(|memory| memory.alignment >= ALIGNMENT && memory.size.is_multiple_of(ALIGNMENT)) {
        return false;
    }
    // Addresses are not followed into other sections.
    if fixed.size == 0 || facts.makes_calls {
        return true;
    }
    // The linker and debug builds load offsets without the driver's part, so there a move of its size can be one.
    let base = Some(fixed.reserved).filter(|_| !catalog.has_shared_for_debugger);
    reaches_beyond(&Code::of_section(set, catalog, section), fixed.size, base)
}

/// Whether a number from `size` on flows into a shared address, or is stored in shared memory, as an allocator stores
/// the start of its heap. A move of `base` is the start of the static part.
fn reaches_beyond(code: &Code<'_>, size: u64, base: Option<u64>) -> bool {
    let is_beyond =
        |value: Value| matches!(value, Value::Integer(number) if (size.into()..MAX_OFFSET.into()).contains(&number));
    let addresses = RegisterSet::of(RegisterFile::General, 0..256) | RegisterSet::of(RegisterFile::Uniform, 0..256);
    // The registers whose values were computed from such a number: here, and where earlier jumps lead.
    let (mut derived, mut at_targets) = (RegisterSet::default(), HashMap::<usize, RegisterSet>::new());
    let mut is_spilled = false;
    for (position, instruction) in code.decoded(0..code.slots.len()) {
        derived = derived | at_targets.remove(&position).unwrap_or_default();
        let is_derived = |value: Value| match value {
            Value::Register(register) => derived.contains(register),
            value => is_beyond(value),
        };
        if may_reach_shared(instruction.class()) && values(&instruction, OperandKind::Address).any(is_derived) {
            return true;
        }
        let effects = Effects::of(&instruction);
        let reads_derived = effects.reads & derived != RegisterSet::default();
        let writes_derived = match (Immediate::of(&instruction, &code.slots.at(position)), instruction.class()) {
            (Some(moved), _) => Some(moved.bits.into()) != base && is_beyond(Value::Integer(moved.bits.into())),
            (_, Class::Integer | Class::Move | Class::Warp) => {
                reads_derived || values(&instruction, OperandKind::Immediate).any(is_beyond)
            }
            (_, Class::LocalMemory) => {
                is_spilled |= reads_derived;
                is_spilled
            }
            (_, Class::SharedMemory) if reads_derived => return true,
            _ => false,
        };
        if writes_derived {
            derived = derived | (effects.writes & addresses);
        } else if !effects.is_conditional {
            derived = derived - effects.writes;
        }
        for &target in code.jump_at(position).iter().flat_map(|jump| &jump.targets) {
            let there = at_targets.entry(target).or_default();
            *there = *there | derived;
        }
    }
    false
}

fn values(instruction: &Instruction, kind: OperandKind) -> impl Iterator<Item = Value> {
    instruction.operands().filter(move |operand| operand.kind() == kind).flat_map(|operand| operand.values())
}
