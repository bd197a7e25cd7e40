use cudump_analysis::Catalog;
use cudump_analysis::hazard::hazards;
use cudump_asm::{Error, Source};
use cudump_binary::Cubin;

use crate::help::*;

const LOAD_AND_ADD: &str = ".cudump 1\n.target sm_90\n.kernel k
[B------:R-:W1:-:S02] LDS R2, [RZ] ;
[B------:R-:W-:Y:S08] FADD R3, R2, R2 ;
[B------:R-:W-:-:S01] STS [RZ], R3 ;
[B------:R-:W-:-:S05] EXIT ;";

fn without_control_codes(text: &str) -> String {
    let bare = |line: &str| match line.trim_start().starts_with('[') {
        true => format!("{}\n", line.split_once("] ").unwrap().1),
        false => format!("{line}\n"),
    };
    text.lines().map(bare).collect()
}

#[test]
fn a_hazard_names_both_lines_and_the_right_control_code() {
    let Err(Error::Hazards(error)) = assemble(LOAD_AND_ADD) else { panic!() };
    let message = error.to_string();
    let parts = ["5:1: ", "FADD on line 5", "LDS on line 4", "[B-1----:R-:W-:Y:S08]"];
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");

    let allowed = Source::parse(LOAD_AND_ADD).unwrap().assemble(&with_hazards()).unwrap();
    assert_eq!(allowed.warnings, error.diagnostics);
    let mended = LOAD_AND_ADD.replace("[B------:R-:W-:Y:S08]", "[B-1----:R-:W-:Y:S08]");
    assert_eq!(assemble(&mended).unwrap().warnings, []);
}

#[test]
fn only_changed_code_is_checked() {
    let hazardous = Source::parse(LOAD_AND_ADD).unwrap().assemble(&with_hazards()).unwrap().cubin;
    let text = text_of(&hazardous);
    assert!(cubin_of(&text) == hazardous);
    assert!(matches!(assemble(&text.replace("FADD", "FMUL")), Err(Error::Hazards(_))));
}

#[test]
fn a_line_without_a_control_code_gets_one_and_its_neighbours_follow() {
    let fixed = LOAD_AND_ADD.replace("[B------:R-:W-:Y:S08]", "[B-1----:R-:W-:Y:S08]");
    let text =
        text_of(&cubin_of(&fixed.replace("[B------:R-:W-:-:S01] STS", "MUFU.RCP R3, R3 ;\n[B------:R-:W-:-:S01] STS")));
    let line = |part| text.lines().find(|line| line.contains(part)).unwrap().trim_start();
    let barrier = line("MUFU").split_once(":W").unwrap().1.chars().next().unwrap();
    assert!(barrier.is_ascii_digit() && line("STS")[..8].contains(barrier), "{text}");
    assert!(line("LDS").starts_with("[B------:R-:W1:-:S02]"), "{text}");
}

#[test]
fn compiled_code_without_its_control_codes_has_the_same_instructions_and_no_hazard() {
    for name in FIXTURES.into_iter().filter(|&name| name != "kepler") {
        let original = fixture(name);
        let assembled = assemble(&without_control_codes(&text_of(&original))).unwrap();
        assert!(assembled.warnings.is_empty() && !assembled.changed.is_empty(), "{name}: {:?}", assembled.warnings);
        let cubin = Cubin::parse(&assembled.cubin[..]).unwrap();
        let catalog = Catalog::new(&cubin).unwrap();
        for function in cubin.functions() {
            let report = hazards(&code(&catalog, function.section));
            assert!(report.hazards.is_empty() && report.unknown.is_none(), "{name}");
            let listed =
                |cubin| listing(cubin, str::from_utf8(function.name).unwrap()).join("\n").replace(".reuse", "");
            assert_eq!(listed(&assembled.cubin), listed(&original), "{name}");
        }
    }
}

#[test]
fn changed_code_for_kepler_is_said_to_be_unchecked() {
    let assembled = assemble(&edited(&text_of(&fixture("kepler")), "", "FFMA R4, R4, 2", "FFMA R4, R4, 4")).unwrap();
    assert!(assembled.warnings.len() == 1 && assembled.warnings[0].message.starts_with("there may be a hazard"));
}
