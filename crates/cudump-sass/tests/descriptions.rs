//! The compiled tables, held against the reference's saved answers and against the descriptions themselves.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use cudump_sass::InstructionSet;
use cudump_spec::{Description, Pattern};

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("descriptions/volta")
}

fn description() -> Description {
    Description::parse(&Description::read_files(&folder()).unwrap()).unwrap()
}

/// (architecture, word, address, text)
fn saved_cases(description: &Description) -> Vec<(u32, u128, u64, String)> {
    let mut cases = Vec::new();
    for line in fs::read_to_string(folder().join("cases.tsv")).unwrap().lines().filter(|line| !line.starts_with('#')) {
        let [on, word, address, text] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let (word, address) = (u128::from_str_radix(word, 16).unwrap(), u64::from_str_radix(address, 16).unwrap());
        cases.extend(description.ranges(on.split(' ')).unwrap().into_iter().map(|sm| (sm, word, address, text.into())));
    }
    cases
}

#[test]
fn saved_words_print_as_the_reference_printed_them() {
    for (sm, word, address, text) in saved_cases(&description()) {
        let printed = InstructionSet::for_sm(sm).unwrap().decode(word, address).map(|instruction| instruction.to_string());
        assert_eq!(printed, Ok(text), "sm_{sm} {word:032x}");
    }
}

#[test]
fn every_form_has_a_saved_word_on_each_of_its_architectures() {
    let description = description();
    let cases = saved_cases(&description);
    for &sm in &description.architectures {
        let set = description.instruction_set(sm).unwrap();
        let found = cases.iter().filter(|case| case.0 == sm).map(|case| set.find(description.opcode.get(case.1), case.1));
        let reached: HashSet<_> = found.flatten().map(|(_, _, location)| location).collect();
        assert!(!reached.is_empty(), "sm_{sm} has no forms");
        for (_, _, location) in set.0.values().flatten() {
            assert!(reached.contains(location), "{location} has no case on sm_{sm}: run `cargo xtask probe {sm}`");
        }
    }
}

#[test]
fn the_tables_decode_and_print_what_the_descriptions_say() {
    let description = description();
    let mut rng = fastrand::Rng::with_seed(7);
    for &sm in &description.architectures {
        let (described, compiled) = (description.instruction_set(sm).unwrap(), InstructionSet::for_sm(sm).unwrap());
        for (&opcode, forms) in &described.0 {
            for (_, domain, _) in forms {
                let [a, b, c] = [(); 3].map(|()| rng.u128(..));
                let members = [a, a & b & c, a | b | c, 0, !0].map(|near| domain.example(Pattern::default(), near).unwrap());
                for word in members.into_iter().chain([description.opcode.set(b, opcode)]) {
                    let address = rng.u64(..1 << 20) * 16;
                    let expected = described.find(opcode, word).map(|(form, ..)| form.print(word, address + 16));
                    let instruction = compiled.decode(word, address).ok();
                    assert_eq!(instruction.is_some(), expected.is_some(), "sm_{sm} {word:032x}");
                    let (Some(instruction), Some(expected)) = (instruction, expected) else { continue };

                    let text = instruction.to_string();
                    let operation = text.strip_prefix(instruction.guard_text()).unwrap().trim_start();
                    assert!([format!("{expected};"), format!("{expected} ;")].contains(&operation.into()), "{text}");

                    let head: Vec<&str> = [instruction.mnemonic()].into_iter().chain(instruction.modifiers()).collect();
                    let shown = instruction.operands().filter(|operand| operand.is_shown());
                    let operands: Vec<String> = shown.map(|operand| operand.to_string()).collect();
                    let assembled = format!("{} {}", head.join("."), operands.join(", "));
                    assert_eq!(assembled.trim_end(), expected.trim_end(), "sm_{sm} {word:032x}");
                }
            }
        }
    }
}
