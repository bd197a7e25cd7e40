//! `.nv_debug_info_reg_sass`: from where to where each register of the PTX lives in one of the machine.

use cudump_binary::CubinDraft;
use gimli::Reader as _;

use super::edits::{Edits, Followed, put};

pub fn follow(edits: &Edits<'_>, section: usize, draft: &mut CubinDraft) -> Followed {
    let all = edits.reader(section)?;
    let mut rest = all;
    while !rest.is_empty() {
        let name = rest.read_null_terminated_slice()?.to_string_lossy();
        let symbol = edits.study.names.find(&name).map(|index| &edits.study.catalog.symbols[index as usize]);
        let movement = symbol.and_then(|symbol| edits.movements.get(&symbol.section()?));
        for _ in 0..rest.read_u32()? {
            rest.read_u32()?;
            rest.read_null_terminated_slice()?;
            rest.read_u32()?;
            for _ in ["start", "end"] {
                let (at, address) = (rest.offset_from(all), rest.read_u32()?);
                movement.inspect(|movement| put(draft, section, at, movement.boundary(address.into()), 4));
            }
        }
    }
    Ok(())
}
