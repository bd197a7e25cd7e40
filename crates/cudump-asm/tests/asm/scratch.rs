use cudump_analysis::Catalog;
use cudump_binary::{Cubin, CubinDraft};

use crate::help::*;

const SCALE: &str = "
.kernel scale
.param x ptr, a f32
.shared flag u32, tile f32[256]
.reg i, value = R7
.reg64 address
.pred is_first
S2R i, SR_TID.X
LDC.64 address, c[0x0][x]
ISETP.EQ.AND is_first, PT, i, RZ, PT
LDC value, c[0x0][blockDim.x]
@!is_first STS [i+tile], address.hi
EXIT
";

#[test]
fn a_kernel_needs_only_a_name_parameters_and_instructions() {
    let cubin = cubin_of(&format!(".cudump 1\n.target sm_90a{SCALE}"));
    let expected = [
        "S2R R10, SR_TID.X",
        "LDC.64 R8, c[0x0][0x210]",
        "ISETP.EQ.AND P0, PT, R10, RZ, PT",
        "LDC R7, c[0x0][RZ]",
        "@!P0 STS [R10+0x410], R9",
        "EXIT",
    ];
    assert_eq!(listing(&cubin, "scale"), expected);
    let text = text_of(&cubin);
    assert!(text.contains(".param param1 b32 ") && text.contains(".registers 13\n    .shared 1040\n"), "{text}");
    assert!(cubin_of(&text) == cubin);
}

#[test]
fn each_loaded_section_is_in_a_segment_of_its_kind() {
    for target in ["sm_52", "sm_80", "sm_90\n.toolkit 13.0", "sm_100f", "sm_120a"] {
        let cubin = Cubin::parse(cubin_of(&format!(".cudump 1\n.target {target}{SCALE}.kernel second\nEXIT"))).unwrap();
        assert!(target.starts_with(&cubin.full_target().to_string()), "{target}");
        let draft = CubinDraft::read(&cubin).unwrap();
        assert!(draft.strays.is_empty());
        for section in draft.sections.iter().filter(|section| section.flags & 2 != 0) {
            let flags = [0, 0, 4, 6, 0, 0, 5][section.flags as usize & 7];
            let mut segments = draft.segments.iter().filter(|segment| segment.flags == flags);
            assert!(
                segments
                    .any(|one| one.offset <= section.offset
                        && section.offset + section.size <= one.offset + one.memory_size),
                "{target}"
            );
        }
    }
}

#[test]
fn a_relocatable_kernel_calls_a_function_of_another_cubin() {
    let call = "MOV R20, 32@lo(back)\nMOV R21, 32@hi(back)\nCALL.ABS.NOINC `(helper)\nback: EXIT";
    let cubin =
        Cubin::parse(cubin_of(&format!(".cudump 1\n.target sm_80\n.relocatable\n.extern helper\n.kernel k\n{call}")))
            .unwrap();
    let (catalog, section) = (Catalog::new(&cubin).unwrap(), cubin.section_index(b".text.k").unwrap());
    let relocations = catalog.sections[section].relocations.iter();
    let relocations =
        relocations.map(|one| (one.kind.name().unwrap(), catalog.symbols[one.symbol as usize].name(), one.addend));
    let expected = [
        ("R_CUDA_ABS32_LO_32", &b"k"[..], Some(0x30)),
        ("R_CUDA_ABS32_HI_32", b"k", Some(0x30)),
        ("R_CUDA_ABS47_34", b"helper", None),
    ];
    assert!(relocations.eq(expected) && cubin.file_type() == 1 && catalog.sections[section].calls_elsewhere);
}

#[test]
fn a_kernel_is_added_to_a_cubin() {
    let text = text_of(&fixture("blackwell"));
    let cubin = cubin_of(&edited(&text, "", "\n.kernel cases", &format!("{SCALE}.kernel cases")));
    assert_eq!(listing(&cubin, "scale").len(), 6);
    assert_eq!(listing(&cubin, "cases"), listing(&fixture("blackwell"), "cases"));
}
