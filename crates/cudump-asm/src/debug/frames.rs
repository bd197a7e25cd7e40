//! `.debug_frame`: how long each function is, and from where each rule for unwinding holds.

use cudump_binary::CubinDraft;
use foldhash::HashMap;
use gimli::constants as dw;
use gimli::{DwCfa, Format, Reader as _};

use super::edits::{Edits, Followed, Pointer, Reader, put};

/// The bits of an opcode that hold an operand, where the others are not 0.
const OPERAND: u8 = 0x3f;

pub fn follow(edits: &Edits<'_>, section: usize, draft: &mut CubinDraft) -> Followed {
    let all = edits.reader(section)?;
    let (mut rest, address_size) = (all, draft.word_size());
    // By the offset of each common entry. Before linking, the pointers to them are not filled in.
    let (mut factors, mut last_factor) = (HashMap::default(), 1);
    while !rest.is_empty() {
        let start = rest.offset_from(all) as u64;
        let (length, format) = rest.read_initial_length()?;
        let mut entry = rest.split(length)?;
        if entry.is_empty() {
            continue;
        }
        let id = if format == Format::Dwarf64 { entry.read_i64()? } else { entry.read_i32()?.into() };
        if id == -1 {
            let version = entry.read_u8()?;
            entry.read_null_terminated_slice()?;
            entry.skip(if version >= 4 { 2 } else { 0 })?;
            last_factor = entry.read_uleb128()?.max(1);
            factors.insert(start, last_factor);
        } else if let Some(pointer) = edits.pointer_at(section, entry.offset_from(all)) {
            entry.skip(address_size)?;
            let (at, range) = (entry.offset_from(all), entry.read_address(address_size as u8)?);
            let Pointer { movement, address, .. } = pointer;
            let new_range = movement.boundary(address.wrapping_add(range)).wrapping_sub(movement.boundary(address));
            put(draft, section, at, new_range, address_size);
            let factor = factors.get(&(id as u64)).copied().unwrap_or(last_factor);
            for (at, delta, size) in advances(entry, all, pointer, factor)? {
                put(draft, section, at, delta, size);
            }
        }
    }
    Ok(())
}

/// The operands that must change, each with its offset, its new value and its size.
fn advances(
    mut entry: Reader<'_>,
    all: Reader<'_>,
    pointer: Pointer<'_>,
    factor: u64,
) -> Followed<Vec<(usize, u64, usize)>> {
    let (mut location, mut changes) = (pointer.address, Vec::new());
    while !entry.is_empty() {
        let (at, byte) = (entry.offset_from(all), entry.read_u8()?);
        let opcode = DwCfa(if byte > OPERAND { byte & !OPERAND } else { byte });
        let (delta, size) = match opcode {
            dw::DW_CFA_advance_loc => ((byte & OPERAND).into(), 0),
            dw::DW_CFA_advance_loc1 => (entry.read_u8()?.into(), 1),
            dw::DW_CFA_advance_loc2 => (entry.read_u16()?.into(), 2),
            dw::DW_CFA_advance_loc4 => (entry.read_u32()?, 4),
            _ => {
                skip_operands(opcode, &mut entry)?;
                continue;
            }
        };
        // The compiler goes backwards by letting 32 bits overflow.
        let step = (u64::from(delta).wrapping_mul(factor)) as u32;
        let next = u64::from((location as u32).wrapping_add(step));
        let new_step = pointer.movement.boundary(next).wrapping_sub(pointer.movement.boundary(location)) as u32;
        let new_delta = u64::from(new_step) / factor;
        match size {
            _ if new_step == step => {}
            0 if new_delta <= OPERAND.into() => changes.push((at, u64::from(opcode.0) | new_delta, 1)),
            1.. if new_delta >> (8 * size) == 0 => changes.push((at + 1, new_delta, size)),
            _ => return Err(format!("the step at {at:#x} has no room for its new length").into()),
        }
        location = next;
    }
    Ok(changes)
}

fn skip_operands(opcode: DwCfa, entry: &mut Reader<'_>) -> Followed {
    let (numbers, has_block) = match opcode {
        dw::DW_CFA_nop | dw::DW_CFA_remember_state | dw::DW_CFA_restore_state | dw::DW_CFA_restore => (0, false),
        dw::DW_CFA_offset | dw::DW_CFA_restore_extended | dw::DW_CFA_undefined | dw::DW_CFA_same_value => (1, false),
        dw::DW_CFA_def_cfa_register | dw::DW_CFA_def_cfa_offset | dw::DW_CFA_def_cfa_offset_sf => (1, false),
        dw::DW_CFA_offset_extended | dw::DW_CFA_offset_extended_sf | dw::DW_CFA_register => (2, false),
        dw::DW_CFA_val_offset | dw::DW_CFA_val_offset_sf | dw::DW_CFA_def_cfa | dw::DW_CFA_def_cfa_sf => (2, false),
        dw::DW_CFA_def_cfa_expression => (0, true),
        dw::DW_CFA_expression | dw::DW_CFA_val_expression => (1, true),
        _ => return Err(format!("the operands of {opcode} are unknown").into()),
    };
    (0..numbers).try_for_each(|_| entry.skip_leb128())?;
    if has_block {
        // CUDA 12.0 puts the block's form before its length.
        entry.skip(entry.slice().starts_with(&[dw::DW_FORM_block.0 as u8, 5]).into())?;
        let length = entry.read_uleb128()?;
        entry.skip(length.try_into()?)?;
    }
    Ok(())
}
