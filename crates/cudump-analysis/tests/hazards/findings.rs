//! Each kind of hazard, beside the nearest code that has none.

use cudump_analysis::Code;
use cudump_analysis::hazard::{Habit, Unknown, hazards};
use cudump_sass::InstructionSet;

use crate::source::{Source, found, report, turns};

const FAMILIES: [u32; 9] = [52, 70, 75, 80, 86, 90, 100, 110, 120];

#[test]
fn a_load_is_awaited_before_its_register_is_read_or_written() {
    for sm in FAMILIES {
        turns(sm, "LDS R2, [R0] | W1\n FADD R3, R2, R4 | %", "B1", "B0", "missing-wait 0 1 R2");
        turns(sm, "LDS.64 R2, [R0] | W1\n MOV R3, R4 | %", "B1", "", "missing-wait 0 1 R3");
    }
}

#[test]
fn a_store_has_read_its_operands_before_they_are_overwritten() {
    for sm in FAMILIES {
        turns(sm, "STS [R0], R2 | R3\n MOV R2, R4 | %", "B3", "", "missing-wait 0 1 R2");
        turns(sm, "LDS R2, [R0] | W3\n MOV R0, R4 | %", "B3", "", "missing-wait 0 1 R0");
        assert_eq!(found(sm, "STS [R0], R2 |\n FADD R3, R2, R0 |"), [""; 0]);
    }
}

#[test]
fn a_read_barrier_does_not_cover_the_result() {
    turns(90, "LDS R2, [R0] | R0 W1\n FADD R3, R2, R4 | %", "B1", "B0", "missing-wait 0 1 R2");
}

#[test]
fn arithmetic_needs_its_latency() {
    for sm in FAMILIES {
        let (good, bad) = if sm < 70 { ("6", "5") } else { ("4", "3") };
        turns(sm, "FADD R1, R2, R3 | %\n FMUL R4, R1, R3 |", good, bad, "short-stall 0 1 R1");
    }
    turns(
        80,
        "FADD R1, R2, R3 | 2\n MOV R5, R6 | %\n LOP3.LUT R4, R1, R3, RZ, 0xc0, !PT |",
        "3",
        "2",
        "short-stall 0 2 R1",
    );
}

#[test]
fn a_stall_of_zero_drains_unless_it_is_dual_issue() {
    assert_eq!(found(80, "FADD R1, R2, R3 | 0 Y\n FMUL R4, R1, R3 |"), [""; 0]);
    turns(52, "FADD R1, R2, R3 | %\n STS [R0], R1 |", "0 Y", "0", "short-stall 0 1 R1");
}

#[test]
fn a_long_stall_on_maxwell_counts_only_if_it_yields() {
    turns(52, "ISETP.GE.AND P0, PT, R0, R1, PT | %\n @P0 EXIT |", "13", "13 N", "short-stall 0 1 P0");
}

#[test]
fn a_predicate_is_ready_later_as_a_guard() {
    let lines = "ISETP.GE.AND P0, PT, R0, R1, PT | 4\n % |";
    turns(80, lines, "SEL R2, R3, R4, P0", "@P0 FADD R2, R3, R4", "short-stall 0 1 P0");
    turns(80, "ISETP.GE.AND P0, PT, R0, R1, PT | %\n @P0 EXIT |", "13", "12", "short-stall 0 1 P0");
    turns(70, "ISETP.GE.AND P0, PT, R0, R1, PT | %\n @P0 EXIT |", "12", "11", "short-stall 0 1 P0");
}

#[test]
fn carries_and_uniform_registers_count() {
    turns(52, "IADD R0.CC, R2, R4 | %\n IADD.X R1, R3, R5 |", "6", "5", "short-stall 0 1 CC");
    turns(90, "UIADD3 UR4, UR5, UR6, URZ | %\n USHF.L.U32 UR7, UR4, 0x1, URZ |", "4", "3", "short-stall 0 1 UR4");
    turns(
        100,
        "UISETP.GE.AND UP0, UPT, UR4, UR5, UPT | %\n BRA.U UP0, 0x20 |\n EXIT |",
        "9",
        "8",
        "short-stall 0 1 UP0",
    );
    turns(100, "LDCU UR4, c[0x0][0x380] | W0\n IMAD R0, R1, UR4, R2 | %", "B0", "", "missing-wait 0 1 UR4");
    turns(90, "UTMALDG.2D [UR8], [UR4] | R0\n UMOV UR9, 0x1 | %", "B0", "", "missing-wait 0 1 UR9");
}

#[test]
fn a_barrier_takes_two_cycles_to_be_set() {
    for sm in FAMILIES {
        turns(sm, "LDS R2, [R0] | W1 %\n FADD R3, R2, R4 | B1", "2", "1", "early-wait 0 1");
    }
}

#[test]
fn loads_from_shared_memory_return_in_order_and_others_do_not_share_it() {
    turns(80, "LDS R2, [R0] |\n % R3, [R0] | W0\n FADD R4, R2, R2 | B0", "LDS", "LDL", "missing-wait 0 2 R2");
    assert_eq!(found(80, "STS [R0], R2 |\n LDS R2, [R1] | W0\n MOV R0, R2 | B0"), [""; 0]);
}

#[test]
fn depbar_leaves_the_last_few_outstanding() {
    let lines = "LDS R2, [R0] | W5\n LDS R3, [R0] | W5\n LDS R4, [R0] | W5\n DEPBAR.LE SB5, % |\n FADD R5, R2, R3 |";
    turns(52, lines, "0x1", "0x2", "missing-wait 1 4 R3");
    turns(80, lines, "0x1", "0x2", "missing-wait 1 4 R3");
    turns(52, "LDS R2, [R0] | W1\n DEPBAR % |\n FADD R5, R2, R3 |", "{1}", "{0}", "missing-wait 0 2 R2");
}

#[test]
fn a_warpgroup_waits_for_its_group() {
    let lines = "HGMMA.64x8x16.F32 R24, gdesc[UR4], R24 |
        HGMMA.64x8x16.F32 R24, gdesc[UR8], R24, gsb0 |
        HGMMA.64x8x16.F32 R32, gdesc[UR8], R32, gsb0 |
        WARPGROUP.DEPBAR.LE gsb0, 0x1 |
        FADD R0, %, R1 |";
    turns(90, lines, "R27", "R35", "missing-wait 2 4 R35");
}

#[test]
fn a_matrix_result_takes_more_than_one_stall() {
    let lines = "HMMA.16816.F32 R0, R4, R8, R0 |\n NOP | %\n HMMA.16816.F32 R0, R4, R8, R0 |";
    turns(80, lines, "9", "6", "short-stall 0 2 R0");
}

#[test]
fn a_rare_pair_that_is_closer_than_any_compiled_one_is_unknown() {
    let report = report(80, "HMMA.1688.F16 R0, R4, R8, R0 | 13\n HMMA.1688.F16 R0, R4, R8, R0 |");
    assert!(report.hazards.is_empty() && matches!(report.unknown, Some(Unknown::Distance(_))), "{report:?}");
}

#[test]
fn no_result_is_ready_in_the_next_cycle() {
    for sm in &FAMILIES[2..] {
        turns(*sm, "IMAD.HI.U32 R1, R2, R3, RZ | %\n IMAD R4, R1, R3, RZ |", "4", "1", "short-stall 0 1 R1");
    }
}

#[test]
fn what_compilers_do_before_an_overwrite_is_no_error() {
    for (sm, lines) in [
        (120, "HMMA.16816.F32 R0, R4, R8, R12 | 1\n LDS R12, [R16] | W0"),
        (120, "HMMA.16816.F32 R0, R4, R8, R12 | 11\n HMMA.16816.F32 R12, R4, R8, RZ |"),
        (52, "@!P0 DFMA R0, R2, R4, R6 | W0 2\n DSETP.GEU.AND P0, PT, R8, R10, PT | W1"),
        (52, "@P0 STS [R0], R1 | 1\n ISETP.GE.AND P0, PT, R2, R3, PT |"),
    ] {
        assert_eq!(report(sm, lines).hazards, [], "{lines}");
    }
}

#[test]
fn a_counted_wait_for_a_later_load_takes_longer_than_arithmetic() {
    let lines = "IADD R2, R0, R1 | 1\n LDS R3, [R0] | W5 1\n LDS R4, [R0] | W5 1\n % | 2\n IADD R5, R2, R1 |";
    turns(52, lines, "DEPBAR.LE SB5, 0x1", "DEPBAR.LE SB4, 0x1", "short-stall 0 4 R2");
}

#[test]
fn complementary_guards_exclude_each_other_until_the_predicate_changes() {
    turns(80, "@P0 LDS R2, [R0] | W0\n % MOV R2, RZ |", "@!P0", "@!P1", "missing-wait 0 1 R2");
    let lines = "@P0 LDS R2, [R0] | W0\n ISETP.GE.AND %, PT, R4, R5, PT |\n @!P0 MOV R2, RZ |";
    turns(80, lines, "P1", "P0", "missing-wait 0 2 R2");
}

#[test]
fn every_path_counts() {
    let skip = "LDS R2, [R0] | W0\n @P0 BRA `(end) | %\n NOP | B0\n end: FADD R3, R2, R2 |";
    turns(80, skip, "B0", "", "missing-wait 0 3 R2");
    let again = "again: FADD R3, R2, R3 | %\n LDS R2, [R0] | W0\n @P0 BRA `(again) |";
    turns(80, again, "B0", "", "missing-wait 1 0 R2");
    let short = "again: @P1 FADD R3, R2, R3 |\n ISETP.GE.AND P1, PT, R0, R1, PT | %\n @P0 BRA `(again) | 5";
    turns(80, short, "8", "7", "short-stall 1 0 P1");
    let either = "LDS R2, [R0] |\n @P0 BRA `(other) |\n LDS R3, [R0] | W0\n BRA `(end) |
        other: LDS R3, [R0] | W1\n end: FADD R4, R2, R2 | %";
    turns(80, either, "B01", "B0", "missing-wait 0 5 R2");
}

#[test]
fn the_reconvergence_stack_is_followed_without_a_cubin() {
    let lines = "SSY `(end) |\n LDS R2, [R0] | W0\n SYNC |\n EXIT |\n end: FADD R3, R2, R2 | %\n EXIT |";
    turns(52, lines, "B0", "", "missing-wait 1 4 R2");
}

#[test]
fn subroutines_are_entered_and_return_to_their_own_call() {
    let lines = "LDS R2, [R0] | W0\n MOV R8, 0x30 |\n CALL.REL.NOINC `(f) |\n FADD R3, R2, R2 | B0
        MOV R8, 0x60 |\n CALL.REL.NOINC `(f) |\n FADD R4, R2, R5 |\n EXIT |
        f: % | W1\n RET.REL.NODEC R8 0x0 |";
    turns(80, lines, "NOP", "FADD R6, R2, R2", "missing-wait 0 8 R2");
    assert!(found(80, &lines.replace('%', "S2R R5, SR_TID.X")).contains(&"missing-wait 8 6 R5".into()));
}

#[test]
fn nothing_is_outstanding_when_control_leaves_the_section() {
    turns(80, "LDS R4, [R0] | W0\n RET.ABS.NODEC R20 0x0 | %", "B0", "", "missing-wait 0 1 R0");
    turns(80, "STL [R1], R4 | R0\n CALL.ABS.NOINC 0x0 | %\n EXIT |", "B0", "", "missing-wait 0 1 R1");
}

#[test]
fn a_reuse_flag_is_stale_if_the_register_changes_before_the_same_slot_reads_it() {
    for sm in [52, 80, 120] {
        turns(sm, "FADD R2, %, R3 | 6\n FMUL R4, R2, R5 |", "R2", "R2.reuse", "stale-reuse 0 1 R2");
        turns(sm, "FMUL R2, R2.reuse, R3 | 6\n FMUL R4, % |", "R6, R2", "R2, R6", "stale-reuse 0 1 R2");
    }
}

#[test]
fn the_sentence_names_both_instructions_and_the_right_control_code() {
    let sentence = |lines| {
        let source = Source::new(90, lines);
        hazards(&source.code()).hazards[0].sentence(&source.code())
    };
    assert_eq!(
        sentence("LDS R2, [R0] | W1\n FADD R3, R2, R4 | B0 4"),
        "FADD at 0x10 reads R2 without waiting for LDS at 0x0, which writes it; \
         give FADD at 0x10 the control code [B01----:R-:W-:-:S04]"
    );
    assert_eq!(
        sentence("STS [R0], R2 | 1\n MOV R2, RZ | 1"),
        "MOV at 0x10 overwrites R2 without waiting for STS at 0x0, which reads it; \
         give STS at 0x0 the control code [B------:R0:W-:-:S02], and MOV at 0x10 the control code [B0-----:R-:W-:-:S01]"
    );
    assert_eq!(
        sentence("FADD R1, R2, R3 | 1\n FMUL R4, R1, R3 |"),
        "FMUL at 0x10 reads R1 1 cycle after FADD at 0x0 writes it, and needs 4; \
         give FADD at 0x0 the control code [B------:R-:W-:-:S04]"
    );
}

#[test]
fn what_is_not_known_is_not_clean() {
    let of_words = |sm, bytes: &[u8]| hazards(&Code::of_words(InstructionSet::for_sm(sm).unwrap(), bytes, 0)).unknown;
    assert_eq!(of_words(35, &[]), Some(Unknown::Architecture));
    assert_eq!(of_words(90, &[0xff; 16]), Some(Unknown::Word(0)));
    assert_eq!(report(80, "NOP |\n KILL |").unknown, Some(Unknown::Operation(1)));
    assert_eq!(report(80, "LDS R4, [R0] | W0\n BRX R2 |").unknown, Some(Unknown::Jump(1)));
    assert_eq!(report(80, "LDS R4, [R0] | W0\n BRX R2 | B0").unknown, None);
}

#[test]
fn what_the_compiler_never_writes_is_not_clean() {
    let habit = |sm, lines: &str| match report(sm, lines).unknown {
        Some(Unknown::Habit(position, habit)) => Some((position, habit)),
        other => other.map(|other| panic!("{other:?}")),
    };
    for (sm, lines, right, wrong, expected) in [
        (80, "LDGDEPBAR | %\n NOP |\n DEPBAR.LE SB0, 0x0 |", "W0", "W1", (0, Habit::CountedGroup)),
        (80, "LDGDEPBAR | %\n NOP |", "W0", "", (0, Habit::CountedGroup)),
        (90, "FENCE.VIEW.ASYNC.S | W0\n NOP | %", "B0", "", (0, Habit::Awaited)),
        (100, "FENCE.VIEW.ASYNC.S |\n FENCE.VIEW.ASYNC.S | W0\n NOP | %", "B0", "", (1, Habit::Awaited)),
        (90, "NOP |\n EXIT | %", "5", "1", (1, Habit::Stall(5))),
        (90, "% |\n HGMMA.64x8x16.F32 R24, gdesc[UR4], R24, gsb0 |", "WARPGROUP.ARRIVE", "NOP", (1, Habit::Arrival)),
        (
            90,
            "WARPGROUP.ARRIVE |\n MOV %, RZ |\n HGMMA.64x8x16.F32 R24, gdesc[UR4], R24, gsb0 |",
            "R4",
            "R25",
            (2, Habit::Arrival),
        ),
    ] {
        assert_eq!(habit(sm, &lines.replace('%', right)), None, "{lines}");
        assert_eq!(habit(sm, &lines.replace('%', wrong)), Some(expected), "{lines}");
    }
}

#[test]
fn a_fetch_of_four_channels_writes_four_registers() {
    let lines = |mask| format!("TEX.LL R6, R4, R4, R0, UR4, 2D{mask} | W5\n FADD R9, R7, R7 |");
    assert_eq!(found(100, &lines("")), ["missing-wait 0 1 R7"]);
    assert_eq!(found(100, &lines(", 0x7")), [""; 0]);
}
