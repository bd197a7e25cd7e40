//! From sm_100 on, a cubin has a second form of its code, from which a driver may build it again. That would undo an
//! edit, so it goes.

use std::collections::BTreeSet;

use cudump_binary::{Cubin, CubinDraft, DraftSection, Fault, SectionKind};

const NAME_PREFIXES: [&[u8]; 2] = [b".nv.merc", b".nv.capmerc"];
/// The header flag that the compiler sets where it does not write that form.
const WITHOUT_MERCURY: u32 = 4;

/// `cubin` is the draft as it was last written.
pub fn remove_mercury(draft: &mut CubinDraft, cubin: &Cubin<'_>) -> Result<(), Fault> {
    // An empty header keeps the numbers of the sections after it.
    draft
        .sections
        .iter_mut()
        .filter(|section| section.is_mercury())
        .for_each(|section| *section = DraftSection::default());
    draft.sections.truncate(draft.sections.iter().rposition(|section| section.kind != 0).map_or(0, |last| last + 1));
    draft.needs_layout = true;
    if cubin.claims_mercury() {
        draft.header.flags = draft.header.flags & !Cubin::WITH_MERCURY | WITHOUT_MERCURY;
    }

    let of_symbols = cubin.symbols()?.into_iter().map(|symbol| symbol.name_offset);
    let of_sections = draft.sections.iter().map(|section| section.name_offset);
    let (of_symbols, of_sections) = (BTreeSet::from_iter(of_symbols), BTreeSet::from_iter(of_sections));
    let strings = draft.symbol_table().map(|table| draft.sections[table].link as usize);
    for (index, table) in draft.sections.iter_mut().enumerate().filter(|(_, table)| table.kind == SectionKind::STRTAB.0)
    {
        let uses = [
            (Some(index) == strings).then_some(&of_symbols),
            (index == draft.header.names_section as usize).then_some(&of_sections),
        ];
        let mut start = 0;
        for name in table.data.iter_mut().flat_map(|data| data.split_mut(|&byte| byte == 0)) {
            let end = start + name.len() as u32;
            let is_used = uses.iter().flatten().any(|used| used.range(start..end).next().is_some());
            if !is_used && NAME_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
                name.fill(0);
            }
            start = end + 1;
        }
    }
    Ok(())
}
