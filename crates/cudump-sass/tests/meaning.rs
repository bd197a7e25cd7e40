//! What instructions read and write, where control goes, and what kind of work they are.

use cudump_sass::{Access, Class, Flow, Instruction, InstructionSet};

fn decode(sm: u32, word: u128) -> Instruction {
    InstructionSet::for_sm(sm).unwrap().decode(word, 0x100).unwrap()
}

fn list(accesses: impl Iterator<Item = Access>) -> String {
    accesses.map(|access| access.to_string()).collect::<Vec<_>>().join(" ")
}

#[test]
fn reads_and_writes_have_their_widths() {
    let cases = [
        (80, 0x000fe2000c1e1d00_0000000402081981, "@P1 LDG.E.128 R8, [R2.64] ;", "R8..R11", "P1 R2..R3 UR4..UR5"),
        (
            80,
            0x000fe2000000180c_000000080410723c,
            "HMMA.16816.F32 R16, R4, R8, R12 ;",
            "R16..R19",
            "R4..R7 R8..R9 R12..R15",
        ),
        (90, 0x000fe20000000008_000000060402722b, "DFMA R2, R4, R6, R8 ;", "R2..R3", "R4..R5 R6..R7 R8..R9"),
        (90, 0x000fe20007ffe0ff_000000ff02ff7210, "IADD3 RZ, R2, RZ, RZ ;", "", "R2"),
        (80, 0x000fe20000000000_00000015ff057803, "P2R R5, PR, RZ, 0x15 ;", "R5", "PR"),
        (52, 0x7f1_4c18820005071202, "ISCADD R2.CC, R18, c[0x0][0x140], 0x4 ;", "R2 CC", "R18"),
        (52, 0x7f1_4c10080005170003, "IADD.X R3, R0, c[0x0][0x144] ;", "R3", "R0 CC"),
        (35, 0x600310bc7f9c0821, "LDG.E.128 R8, [R2];", "R8..R11", "R2..R3"),
    ];
    for (sm, word, text, writes, reads) in cases {
        let instruction = decode(sm, word);
        assert_eq!(instruction.to_string(), text);
        assert_eq!((list(instruction.writes()), list(instruction.reads())), (writes.into(), reads.into()), "{text}");
    }
}

#[test]
fn reads_follow_from_the_fields_in_rare_combinations_too() {
    let cases = [
        (70, "TEX.SCR.B R0, R2, R4, R6, 0x0, 0x0, 0x0, 1D", "R4 R6"),
        (70, "TLD.SCR.B.LL R0, R2, R4, R6, 1D", "R4..R5 R6"),
        (70, "TLD4.SCR.R R0, R2, R4, 0x0, 0x0, 2D", "R4"),
        (100, "TEX.LL.AOFFI R6, R4, R8, R10, UR4, 2D", "R8..R9 R10..R11 UR4..UR5"),
        (70, "P2R R0, PR, R2, R3", "R2 R3 PR"),
        (100, "UTMALDG.2D.GATHER4 [UR8], [UR4], UR20", "UR8..UR14 UR4..UR5 UR20"),
        (35, "TXD.B.AOFFI R0, R4, R8, 0x0, 2D, 0xf", "R4..R7 R8..R11"),
        (35, "SUSTGA.B.32.IGN.U32 [R2], R4, R6, P1", "R2..R3 R4 R6 P1"),
    ];
    for (sm, text, reads) in cases {
        let instruction = InstructionSet::for_sm(sm).unwrap().encode(text, 0).unwrap();
        assert_eq!(list(instruction.reads()), reads, "{text}");
    }
}

#[test]
fn a_texture_fetch_writes_a_register_for_each_channel() {
    for (mask, writes) in [("", "R6..R7 R4..R5"), (", 0x7", "R6 R4..R5")] {
        let text = format!("TEX.LL R6, R4, R4, R0, UR4, 2D{mask}");
        assert_eq!(list(InstructionSet::for_sm(100).unwrap().encode(&text, 0).unwrap().writes()), writes);
    }
}

#[test]
fn a_wide_swap_on_kepler_touches_pairs() {
    let swap = InstructionSet::for_sm(35).unwrap().encode("ATOM.E.CAS.64 R0, [R2], R4, R6", 0).unwrap();
    let read = Vec::from_iter(swap.reads().flat_map(|access| access.registers()).map(|register| register.number));
    assert_eq!((list(swap.writes()), read), ("R0..R1".into(), vec![2, 3, 4, 5, 6, 7]));
}

#[test]
fn only_matrix_work_is_tensor_core_work() {
    let half_on_the_tensor_pipe = decode(80, 0x000fe200000001ff_00000000ff007435);
    assert_eq!(half_on_the_tensor_pipe.modifiers().collect::<Vec<_>>(), ["MMA"]);
    assert_eq!(half_on_the_tensor_pipe.class(), Class::Fp16);
    assert_eq!(decode(80, 0x000fe2000000180c_000000080410723c).class(), Class::TensorCore);
}

#[test]
fn control_flow_is_told_in_every_family() {
    let cases = [
        (80, 0x000fea000383ffff_ffffffe000009947, Flow::Branch, Some(0xf0)),
        (80, 0x000fea0003800000_000000000000794d, Flow::Exit, None),
        (80, 0x000fea0003800000_0000004000007945, Flow::Prepare, Some(0x150)),
        (52, 0xe2400fffff87000f, Flow::Branch, Some(0x100)),
        (52, 0xf0f800000007000f, Flow::Reconverge, None),
        (35, 0x85800000001c3c02, Flow::Next, None),
        (35, 0x85800000005c3c02, Flow::Reconverge, None),
    ];
    for (sm, word, flow, target) in cases {
        let instruction = decode(sm, word);
        assert_eq!((instruction.flow(), instruction.target()), (flow, target), "{instruction}");
    }
}

#[test]
fn control_words_are_shared_out() {
    let schedules = |sm: u32, words: &[u64]| {
        let (set, code) =
            (InstructionSet::for_sm(sm).unwrap(), words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
        let instructions = set.slots(&code, 0).filter(|slot| !slot.is_control);
        instructions.map(|slot| set.decode(slot.word, slot.address).unwrap().schedule()).collect::<Vec<_>>()
    };
    let maxwell = schedules(52, &[0x001c7c00fe0007f6, 0x4c98078000870001, 0x010000000017f004, 0xf0c8000002170012]);
    let summary: Vec<_> = maxwell.iter().map(|s| (s.stall, s.paired, s.write_barrier)).collect();
    assert_eq!(summary, [(6, false, None), (0, true, None), (15, false, Some(0))]);

    let kepler = schedules(32, &[0x0880a010b0a010ac, 0x64c03c00089c0006, 0x86400000109c0046]);
    assert_eq!(
        kepler.iter().map(|s| (s.stall, s.paired, s.yields)).collect::<Vec<_>>(),
        [(11, false, false), (0, true, false)]
    );
}
