//! What a decoded instruction tells apart from its text.

use cudump_sass::{Instruction, InstructionSet, OperandKind, RegisterFile, Value};

fn decode(sm: u32, word: u128, address: u64) -> Instruction {
    InstructionSet::for_sm(sm).unwrap().decode(word, address).unwrap()
}

fn values(instruction: &Instruction) -> Vec<Vec<String>> {
    let spell = |value| match value {
        Value::Register(register) => register.to_string(),
        other => format!("{other:?}"),
    };
    instruction.operands().map(|operand| operand.values().map(spell).collect()).collect()
}

#[test]
fn a_load_has_the_operands_that_its_text_leaves_out() {
    let load = decode(90, 0x000ea2000c1e1d00_0000000402027981, 0);
    assert_eq!(load.to_string(), "LDG.E.128 R2, desc[UR4][R2.64] ;");
    assert_eq!(load.modifiers().collect::<Vec<_>>(), ["E", "128"]);
    assert_eq!(values(&load), [vec!["PT"], vec!["R2"], vec!["UR4", "R2", "Integer(0)"], vec!["PT"]]);
    assert_eq!(load.operands().map(|operand| operand.is_shown()).collect::<Vec<_>>(), [false, true, true, false]);
    let address = load.operands().nth(2).unwrap();
    assert_eq!((address.kind(), address.suffixes().collect::<Vec<_>>()), (OperandKind::Address, vec!["64"]));
}

#[test]
fn decorations_of_operands_are_flags() {
    let add = decode(80, 0x040fe20000000300_3fc0000002037421, 0);
    assert_eq!(add.to_string(), "FADD R3, -|R2|.reuse, 1.5 ;");
    let [result, a, b] = add.operands().collect::<Vec<_>>()[..] else { panic!("three operands") };
    assert!(a.is_negated() && a.is_absolute() && !a.is_inverted());
    assert!(!result.is_negated() && !result.is_absolute());
    assert_eq!(a.suffixes().collect::<Vec<_>>(), ["reuse"]);
    assert_eq!((b.kind(), b.values().next()), (OperandKind::Immediate, Some(Value::Float(1.5))));
}

#[test]
fn constants_and_names_are_kinds_of_their_own() {
    let kinds = |instruction: Instruction| instruction.operands().nth(1).unwrap().kind();
    assert_eq!(kinds(decode(80, 0x000fe40000000f00_00000a0000017a02, 0)), OperandKind::Constant);
    assert_eq!(kinds(decode(80, 0x000e220000002100_0000000000007919, 0)), OperandKind::Name);
}

#[test]
fn a_branch_knows_its_guard_and_target() {
    let branch = decode(80, 0x000fea000383ffff_ffffffe000009947, 0x120);
    assert_eq!(branch.to_string(), "@!P1 BRA 0x110 ;");
    let guard = branch.guard().unwrap();
    assert_eq!((guard.predicate.file, guard.predicate.number, guard.negated), (RegisterFile::Predicate, 1, true));
    assert_eq!(branch.operands().last().unwrap().values().next(), Some(Value::Target(0x110)));
    assert_eq!(decode(80, 0x000fc00000000000_0000000000007918, 0).guard(), None);
}

#[test]
fn scheduling_fields_are_decoded() {
    let schedule = decode(90, 0x004ea2000c1e1900_0000000402027981, 0).schedule();
    assert_eq!((schedule.stall, schedule.yields, schedule.wait_mask), (1, false, 0b100));
    assert_eq!((schedule.read_barrier, schedule.write_barrier), (None, Some(2)));
}

#[test]
fn bits_that_print_nothing_are_kept() {
    // On sm_80 the descriptor register is in the word, and not in the text.
    let load = decode(80, 0x000ea2000c1e1900_0000000402027981, 0);
    assert_eq!(load.to_string(), "LDG.E R2, [R2.64] ;");
    assert_eq!(load.unprinted_bits() as u64, 4 << 32);
}

#[test]
fn an_idle_schedule_drops_the_space_before_the_semicolon() {
    assert_eq!(decode(90, 0x000fc00000000000_0000000000007918, 0).to_string(), "NOP;");
    assert_eq!(decode(90, 0x000fe20000000000_0000000000007918, 0).to_string(), "NOP ;");
}

#[test]
fn unknown_words_and_architectures_are_not_guessed() {
    let sm_90 = InstructionSet::for_sm(90).unwrap();
    assert!(sm_90.decode(0, 0).is_err());
    // LDG with the reserved size 7.
    assert!(sm_90.decode(0x000ea2000c1e1f00_0000000402027981, 0).is_err());
    assert!(InstructionSet::for_sm(999).is_none());
}
