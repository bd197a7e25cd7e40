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

#[test]
fn a_register_is_chosen_only_where_it_is_known_to_be_free() {
    let head = ".cudump 1\n.target sm_80\n.relocatable\n.extern helper\n";
    let call = "MOV R20, 32@lo(back)\nMOV R21, 32@hi(back)\nCALL.ABS.NOINC `(helper)\nback: EXIT";
    for (function, message) in [
        (
            format!(".kernel k\n.reg kept%\nMOV kept, RZ\n{call}"),
            "a function that this kernel calls may use any register",
        ),
        (".function f\n.reg kept%\nMOV kept, RZ\nRET.ABS.NODEC R20 0x0".into(), "a caller may use any register"),
        (
            ".kernel k\n.reg kept%\nLDS.64 kept, [RZ]\nEXIT".into(),
            "this uses 2 registers from R2, which is more than `kept` has",
        ),
    ] {
        let error = error_of(&format!("{head}{}", function.replace('%', "")));
        assert!(error.contains(message), "{error}");
        cubin_of(&format!("{head}{}", function.replace('%', " = R16")));
    }
}

#[test]
fn a_name_takes_an_offset() {
    let lines = ".param n u32, x ptr\n.shared tile f32[8]\nMOV R0, c[0x0][x + 4]\nLDS R2, [R0+tile+0x10]\nEXIT";
    let cubin = cubin_of(&format!(".cudump 1\n.target sm_80\n.kernel k\n{lines}"));
    assert_eq!(listing(&cubin, "k")[..2], ["MOV R0, c[0x0][0x16c]", "LDS R2, [R0+0x10]"]);
}

#[test]
fn a_line_that_a_call_would_return_past_is_refused() {
    let kernel = |between| {
        format!(
            ".cudump 1\n.target sm_80\n.kernel k\nMOV R4, `(back)\nCALL.REL.NOINC `(leaf)\n{between}\nback: EXIT\n\
         leaf: MOV R5, RZ\nRET.REL.NODEC R4 `(.start)"
        )
    };
    cubin_of(&kernel(""));
    assert!(error_of(&kernel("MOV R0, RZ")).starts_with("5:1: this call may not return to the line after it"));
    assert!(error_of(&kernel("BRA back")).starts_with("6:5: write a label as `(back)"));
}
