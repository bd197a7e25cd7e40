//! The control codes that the scheduler chooses.

use cudump_analysis::hazard::{ScheduleError, Unknown, by_address, choose_control_codes, hazards};

use crate::source::{Source, control_code};

/// The control codes of all instructions, which must have no hazard.
#[track_caller]
fn chosen(sm: u32, lines: &str) -> Vec<String> {
    let source = Source::new(sm, lines);
    let code = source.code().with_words(&choose_control_codes(&source.code(), &source.open).unwrap());
    assert_eq!(hazards(&code).hazards, []);
    code.decoded(0..code.slots.len()).map(|(_, known)| known.control_code().unwrap().to_string()).collect()
}

#[track_caller]
fn chooses<const N: usize>(sm: u32, lines: &str, expected: [&str; N]) {
    assert_eq!(chosen(sm, lines), expected.map(control_code));
}

#[test]
fn a_kernel_gets_what_the_compiler_would_give_it() {
    let lines = "S2R R0, SR_TID.X\n ISETP.GE.AND P0, PT, R0, 0x10, PT\n @P0 EXIT\n LDS R1, [R0]\n FADD R1, R1, R1
        STS [R0], R1\n EXIT";
    chooses(80, lines, ["W0 2", "B0 13", "5", "W0 2", "B0 5 Y", "1", "5"]);
}

#[test]
fn neighbours_change_only_where_they_must() {
    chooses(80, "FADD R1, R2, R3 | 1\n FMUL R4, R1, R3\n EXIT | 7", ["4", "1", "7"]);
    chooses(80, "STS [R0], R1 | 1\n MOV R1, RZ\n EXIT | 7", ["R0 2", "B0 1", "7"]);
    chooses(80, "LDS R1, [R0]\n FADD R2, R1, R1 | 3\n EXIT | 7", ["W0 2", "B0 3", "7"]);
    // The open instruction may have replaced the one that waited.
    chooses(80, "LDS R1, [R0] | W4 3\n NOP\n FADD R2, R1, R1 | 3", ["W4 3", "1", "B4 3"]);
}

#[test]
fn a_neighbour_that_gets_a_wait_gets_the_cycles_for_it() {
    let lines = "LDS R1, [R0]\n LDS R2, [R0] | W0 1\n FADD R3, R1, R1 | 3";
    chooses(80, lines, ["W0 1", "W0 2", "B0 3"]);
}

#[test]
fn nops_keep_slow_doubles_as_far_apart_as_the_compiler_does() {
    let lines = "DADD R0, R2, R4\n NOP\n NOP\n NOP\n NOP\n F2F.F64.F32 R6, R8";
    let stalls = |sm, lines| chosen(sm, lines).iter().map(|code| code[18..20].parse::<u8>().unwrap()).sum::<u8>();
    let without_nops = lines.replace("NOP", "MOV R9, RZ");
    assert_eq!([stalls(110, lines), stalls(120, lines)], [64 + 1; 2]);
    assert!(stalls(100, lines) < 16 && stalls(120, &without_nops) < 16);
}

#[test]
fn a_hazard_that_no_open_instruction_is_part_of_stays() {
    let source = Source::new(80, "NOP\n NOP | 15\n LDS R1, [R0] | W0 2\n FADD R2, R1, R1 | 1\n FADD R3, R2, R2 | 1");
    let (code, words) = (source.code(), choose_control_codes(&source.code(), &source.open).unwrap());
    assert_eq!(words[1..], Vec::from_iter(code.slots.iter().skip(1).map(|slot| slot.word)));
    assert_eq!(hazards(&code.with_words(&words)).hazards.len(), 2);
}

#[test]
fn a_reuse_flag_goes_when_it_is_stale_and_stays_otherwise() {
    let flags = |between: &str| {
        let source = Source::new(80, &format!("FMUL R4, R2.reuse, R3 | 1\n {between}\n FMUL R5, R2, R6 | 1"));
        let code = source.code().with_words(&choose_control_codes(&source.code(), &source.open).unwrap());
        code.instruction(0).unwrap().schedule().reuse_mask
    };
    assert_eq!([flags("MOV R7, 0x1"), flags("MOV R2, 0x1")], [1, 0]);
}

#[test]
fn a_pair_is_split_for_an_open_instruction() {
    assert_eq!(chosen(52, "FADD R1, R2, R3 | 0\n LDS R4, [R0]\n EXIT |")[0], control_code("1"));
}

#[test]
fn groups_of_copies_get_the_barrier_that_depbar_names() {
    let lines = "LDGSTS.E [R0], desc[UR4][R2.64]\n LDGDEPBAR\n LDS R4, [R1]\n DEPBAR.LE SB0, 0x0\n STS [R1], R4";
    let codes = chosen(90, lines);
    assert!(codes[1].contains(":W0:") && codes[2].contains(":W1:"), "{codes:?}");
    assert!(chosen(90, &lines.replace("SB0", "SB3"))[1].contains(":W3:"));
}

#[test]
fn calls_fences_and_exits_wait_as_compiled_ones_do() {
    let waits = |sm, lines: &str| chosen(sm, lines).last().unwrap()[2..8].replace('-', "");
    assert_eq!(waits(90, "LDS R4, [R0]\n CALL.ABS.NOINC 0x0"), "0");
    assert_eq!(waits(90, "STS [R0], R4\n MEMBAR.SC.GPU"), "0");
    assert_eq!(waits(90, "FENCE.VIEW.ASYNC.S\n UTMASTG.2D [UR8], [UR4]"), "0");
    assert_eq!(waits(107, "UTMACCTL.IV [UR4]\n UTMACMDFLUSH\n NOP"), "0");
    assert_eq!(waits(107, "UTMACMDFLUSH\n NOP"), "");
    assert_eq!(waits(100, "UTCSHIFT.DOWN tmem[UR4]\n @P0 EXIT"), "");
    assert_eq!(waits(100, "LDCU UR4, c[0x0][0x380]\n @P0 EXIT"), "0");
    assert_eq!(waits(100, "LDS R4, [R0]\n @P0 EXIT"), "");
    assert_eq!(chosen(80, "ERRBAR"), [control_code("0 Y")]);
    assert_eq!(chosen(52, "BAR.SYNC 0x0"), [control_code("15 N")]);
}

#[test]
fn what_takes_another_instruction_is_an_error_with_its_place() {
    let error = |sm, lines| {
        let source = Source::new(sm, lines);
        let error = choose_control_codes(&source.code(), &source.open).unwrap_err();
        (error.position(), error.reason(&source.code(), &by_address(&source.code())))
    };
    let (position, reason) = error(80, "HMMA.16816.F32 R0, R4, R8, R0\n FADD R10, R0, R0");
    assert_eq!(position, Some(1));
    assert!(reason.contains("15 cycles after HMMA at 0x0") && reason.ends_with("put a NOP with a stall between them"));
    let (position, reason) = error(90, "HGMMA.64x8x16.F32 R24, gdesc[UR4], R24, gsb0\n FADD R10, R24, R0");
    assert!(position == Some(1) && reason.ends_with("WARPGROUP.DEPBAR"), "{reason}");

    let kepler = Source::new(35, "NOP");
    assert_eq!(choose_control_codes(&kepler.code(), &[true]), Err(ScheduleError::Unknown(Unknown::Architecture)));
}
