//! An empty cubin, and empty functions, to which a text is applied like to any others. The attributes are those that
//! ptxas gives to the simplest kernel.

use cudump_binary::{
    AttributeId, CubinDraft, DraftAttribute, DraftHeader, DraftSection, DraftSegment, DraftSymbol, Fault, Note,
    SectionKind, SymbolKind, Target, Variant,
};

use super::editor::{BELONGS, attribute_section};
use crate::resources::parameter_base;
use crate::source::FunctionText;

const OLDEST_ARCHITECTURE: u32 = 30;
const RELOCATABLE: u16 = 1;
const EXECUTABLE: u16 = 2;
const ALLOCATED: u64 = 2;
const CODE: u64 = 6;
const GLOBAL: u8 = 1;
const KERNEL: u8 = 0x10;
/// The type of constant bank 0 before linking.
const UNLINKED_PARAMETERS: u32 = 0x7000_0064;

/// The first release of CUDA whose cubins have the new ABI for all architectures.
const NEW_ABI_TOOLKIT: u32 = 130;

/// The oldest release that has the target and a linker for it, as 129 for 12.9. Any driver for the GPU loads its cubins.
pub fn oldest_toolkit(Target { number, variant }: Target) -> u32 {
    match (number, variant) {
        (88 | 110, _) => 130,
        (103 | 121, _) | (_, Variant::Family) => 129,
        (100.., _) => 128,
        (90, _) => 120,
        (89, _) => 118,
        (87, _) => 114,
        (86, _) => 111,
        _ => 110,
    }
}

pub fn empty_cubin(target: Target, toolkit: u32, is_relocatable: bool) -> Result<CubinDraft, Fault> {
    if target.number < OLDEST_ARCHITECTURE {
        return Err(Fault::unsupported(
            "a cubin can be written from scratch from sm_30 on; for this one, edit an existing cubin",
        ));
    }
    let (number, is_specific) = (target.number, target.variant == Variant::Specific);
    let kind = if is_relocatable { RELOCATABLE } else { EXECUTABLE };
    // Unified textures and 64-bit addresses, between the virtual and the real architecture.
    let flags = number << 16 | u32::from(is_specific) << 11 | 0x500 | number;
    let header = DraftHeader {
        is_64_bit: true,
        os_abi: 0x33,
        abi_version: 7,
        kind,
        version: toolkit,
        flags,
        names_section: 1,
        ..Default::default()
    };
    let table = |kind: SectionKind, data: &[u8], alignment| DraftSection {
        kind: kind.0,
        alignment,
        data: Some(data.into()),
        ..Default::default()
    };
    let names = DraftSection { name_offset: 1, ..table(SectionKind::STRTAB, b"\0.shstrtab\0", 1) };
    let mut draft = CubinDraft { header, sections: vec![DraftSection::default(), names], ..Default::default() };
    let strings = draft.add_section(b".strtab", table(SectionKind::STRTAB, &[0], 1)) as u32;
    let symbols = DraftSection { link: strings, info: 1, entry_size: 24, ..table(SectionKind::SYMTAB, &[0; 24], 8) };
    let symbols = draft.add_section(b".symtab", symbols) as u32;
    draft.add_section(b".nv.info", attribute_section(&draft));
    // Each mark starts a list: of calls, of addresses taken, of calls through pointers, and of their targets.
    let marks: Vec<_> = [0, -1, 0, -2, 0, -3, 0, -4].into_iter().flat_map(i32::to_le_bytes).collect();
    draft.add_section(
        b".nv.callgraph",
        DraftSection { link: symbols, entry_size: 8, ..table(SectionKind::CALL_GRAPH, &marks, 4) },
    );
    if number >= 100 || toolkit >= NEW_ABI_TOOLKIT {
        add_notes(&mut draft, target, toolkit)?;
    }
    if !is_relocatable {
        let of_table =
            |kind| DraftSegment { kind, flags: 4, alignment: 8, file_size: 1, memory_size: 1, ..Default::default() };
        draft.segments = vec![of_table(6), of_table(1)];
    }
    Ok(draft)
}

/// What the new ABI has in place of the old one's header flags.
fn add_notes(draft: &mut CubinDraft, target: Target, toolkit: u32) -> Result<(), Fault> {
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let note = |kind: u32, flags: u64, description: &[u8]| {
        let data = [&words(&[12, description.len() as u32, kind])[..], b"NVIDIA Corp\0", description].concat();
        DraftSection { kind: SectionKind::NOTE.0, flags, alignment: 4, data: Some(data), ..Default::default() }
    };
    // The offsets of the input's name, and of the tool's name, version, branch and arguments.
    let mut tool = [words(&[2, 0, 1, 0, 0, 8]), format!("\0cudump\0-arch {target} \0").into()].concat();
    tool.resize(tool.len().next_multiple_of(4), 0);
    let link = draft.add_section(b".note.nv.tkinfo", note(Note::TOOL, 0x200_0000, &tool)) as u32;
    let compatibility = DraftSection { kind: SectionKind::COMPATIBILITY.0, link: 0, ..attribute_section(draft) };
    let info = draft.add_section(b".nv.compat", compatibility);
    let is_specific = target.variant == Variant::Specific;
    let marks =
        [(9, is_specific.into()), (2, 1), (3, 0)].map(|(id, value)| DraftAttribute::of_byte(AttributeId(id), value));
    draft.set_attributes(info, &marks)?;
    let cuda = note(Note::CUDA, 0x100_0000 | BELONGS, &words(&[target.number << 16 | 2, toolkit]));
    let cuda = draft.add_section(b".note.nv.cuinfo", DraftSection { link, info: info as u32, ..cuda }) as u32;
    let flags = cuda << 24 | target.number << 8 | u32::from(is_specific) << 3 | 4;
    draft.header = DraftHeader { os_abi: 0x41, abi_version: 8, version: 1, flags, ..draft.header };
    Ok(())
}

/// Adds functions without code, and the symbols of those that are defined elsewhere.
pub fn add_functions(
    draft: &mut CubinDraft,
    target: Target,
    toolkit: u32,
    functions: &[&FunctionText],
    externs: &[&[u8]],
) -> Result<(), Fault> {
    let no_table = || Fault::unsupported("no function can be added to this cubin");
    let (symbols, figures) = draft.symbol_table().zip(draft.section_index(b".nv.info")).ok_or_else(no_table)?;
    let was_empty = draft.sections[symbols].bytes().len() <= 24;
    let named = |prefix: &str, function: &FunctionText| [prefix.as_bytes(), &function.name].concat();
    let with_symbol = |draft: &mut CubinDraft, name: &[u8], section| {
        let section = draft.add_section(name, section);
        draft
            .add_symbol(&DraftSymbol { name, kind: SymbolKind::SECTION.0, section, ..Default::default() })
            .map(|symbol| (section, symbol))
    };
    let program = DraftSection { kind: SectionKind::PROGBITS.0, data: Some(Vec::new()), ..Default::default() };
    let (alignment, base) = (if target.number >= 70 { 128 } else { 64 }, parameter_base(target.number));
    let mut sections = Vec::new();
    for function in functions {
        let code = DraftSection { flags: CODE, link: symbols as u32, alignment, ..program.clone() };
        sections.push(with_symbol(draft, &named(".text.", function), code)?.0);
    }
    for (function, &section) in functions.iter().zip(&sections) {
        let mut attributes = workarounds(target.number);
        attributes.push(DraftAttribute::of_words(AttributeId::CUDA_API_VERSION, [toolkit]));
        if function.is_kernel {
            let kind = if draft.header.kind == RELOCATABLE { UNLINKED_PARAMETERS } else { program.kind };
            let data = Some(vec![0; base as usize]);
            let bank = DraftSection {
                kind,
                flags: ALLOCATED | BELONGS,
                info: section as u32,
                alignment: 4,
                data,
                ..Default::default()
            };
            let (_, bank) = with_symbol(draft, &named(".nv.constant0.", function), bank)?;
            let has_parameters = !function.resources.parameters.is_empty();
            attributes.extend(has_parameters.then(|| DraftAttribute::of_words(AttributeId::PARAM_CBANK, [bank, base])));
            attributes
                .push(DraftAttribute::of_half(AttributeId::MAXREG_COUNT, if target.number == 30 { 63 } else { 255 }));
        }
        let own = DraftSection { flags: BELONGS, info: section as u32, ..attribute_section(draft) };
        let own = draft.add_section(&named(".nv.info.", function), own);
        draft.set_attributes(own, &attributes)?;
    }

    let mut all_figures = draft.attributes(figures)?;
    let global = DraftSymbol { kind: SymbolKind::FUNCTION.0, binding: GLOBAL, ..Default::default() };
    for (index, (function, &section)) in functions.iter().zip(&sections).enumerate() {
        let other = if function.is_kernel { KERNEL } else { 0 };
        let symbol = draft.add_symbol(&DraftSymbol { name: &function.name, other, section, ..global })?;
        draft.sections[section].info = symbol;
        if was_empty && index == 0 {
            draft.sections[symbols].info = symbol;
        }
        let ids = [AttributeId::REGCOUNT, AttributeId::FRAME_SIZE, AttributeId::MIN_STACK_SIZE];
        let count = if function.is_kernel && draft.header.kind != RELOCATABLE { 3 } else { 2 };
        all_figures.extend(ids[..count].iter().map(|&id| DraftAttribute::of_words(id, [symbol, 0])));
    }
    externs.iter().try_for_each(|name| draft.add_symbol(&DraftSymbol { name, ..global }).map(drop))?;
    draft.set_attributes(figures, &all_figures)
}

/// They tell the driver which faults of the chip the code allows for.
fn workarounds(architecture: u32) -> Vec<DraftAttribute> {
    let numbered = |number| DraftAttribute::of_words(AttributeId::SW_WAR, [number]);
    match architecture {
        50..70 => [AttributeId::SW2393858_WAR, AttributeId::SW1850030_WAR].map(DraftAttribute::flag).into(),
        70..80 => vec![numbered(1)],
        80 | 86 | 88 => vec![DraftAttribute::flag(AttributeId::SW2861232_WAR)],
        87 => vec![numbered(2), DraftAttribute::flag(AttributeId::SW2861232_WAR)],
        90..120 => vec![numbered(8)],
        _ => Vec::new(),
    }
}
