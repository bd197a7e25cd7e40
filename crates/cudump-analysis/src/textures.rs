//! A result that the descriptions, like nvdisasm's live ranges, leave out.

use cudump_sass::{Class, Instruction, Register, RegisterFile, Value};

/// From sm_100 on, where a texture fetch puts the last of four channels.
pub fn fourth_channel(instruction: &Instruction) -> Option<Register> {
    if instruction.set().sm() < 100 || instruction.class() != Class::Texture {
        return None;
    }
    let general = || instruction.writes().filter(|access| access.first.file == RegisterFile::General);
    let mut fourth =
        general().find(|access| access.count == 1).filter(|_| general().any(|access| access.count == 2))?.first;
    let mask = instruction.operands().last().and_then(|mask| mask.values().next());
    fourth.number = fourth.number.checked_add(1)?;
    Some(fourth).filter(|_| !matches!(mask, Some(Value::Integer(channels)) if channels.count_ones() == 3))
}
