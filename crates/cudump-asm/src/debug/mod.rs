//! Keeps the sections for debuggers and profilers in step with code that has moved.

mod edits;
mod frames;
mod line_program;
mod lines;
mod registers;

use cudump_binary::{CubinDraft, Fault, RelocatedValue, Step};

pub use self::edits::Edits;
use self::edits::put;
use crate::satellites::is_for_debugging;

pub fn follow(edits: &Edits<'_>, draft: &mut CubinDraft) -> Result<(), Fault> {
    let cubin = edits.study.catalog.cubin;
    let sections = || (0..cubin.sections().len()).filter(|&index| is_for_debugging(cubin.section_name(index)));
    for section in sections() {
        relocations(edits, section, draft)?;
    }
    for section in sections() {
        let name = cubin.section_name(section);
        let followed = match name {
            b".debug_frame" => frames::follow(edits, section, draft),
            b".debug_line" | b".nv_debug_line_sass" => lines::follow(edits, section, draft),
            b".nv_debug_info_reg_sass" => registers::follow(edits, section, draft),
            _ => Ok(()),
        };
        followed
            .map_err(|error| Fault::damaged(error).within([Step::Section(String::from_utf8_lossy(name).into())]))?;
    }
    Ok(())
}

/// Most addresses in DWARF are a function's symbol and an addend.
fn relocations(edits: &Edits<'_>, section: usize, draft: &mut CubinDraft) -> Result<(), Fault> {
    for &table in &edits.study.satellites[section].relocations {
        let mut relocations = edits.study.catalog.cubin.relocations(table)?;
        for relocation in &mut relocations {
            let effect = relocation.kind.effect().filter(|effect| effect.value == RelocatedValue::Address);
            let Some((effect, pointer)) = effect.zip(edits.pointer(section, relocation)) else { continue };
            let addend =
                pointer.movement.boundary(pointer.address).wrapping_sub(pointer.movement.boundary(pointer.base));
            // Where a table has the addend, the place itself may have a copy of it.
            if pointer.in_place == pointer.address.wrapping_sub(pointer.base) {
                put(draft, section, relocation.offset as usize, addend, effect.mask().count_ones() as usize / 8);
            }
            relocation.addend = relocation.addend.map(|_| addend as i64);
        }
        draft.set_relocations(table, &relocations);
    }
    Ok(())
}
