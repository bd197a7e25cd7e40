//! `check --only hazard`, on compiled kernels and on ones with a planted hazard.

use serde_json::{Value, json};

use crate::build::cubin_of_class;
use crate::run::{Folder, Run, SAMPLE};

const CARELESS: &str = "[B------:R-:W1:-:S02] LDS R2, [R0];
    [B------:R-:W-:-:S04] FADD R3, R2, R4;
    [B------:R-:W-:-:S05] EXIT;";

fn cubin(sm: u32, source: &str) -> Vec<u8> {
    let folder = Folder::with_input(source.as_bytes());
    folder.run(&format!("asm --raw --arch {sm} input -o code")).success();
    cubin_of_class(true, sm, &[("edited", &folder.new_files()["code"])])
}

fn check(options: &str, input: &[u8]) -> Run {
    Folder::with_input(input).run(&format!("check input --only hazard {options}"))
}

#[track_caller]
fn answer(input: &[u8], status: i32) -> Value {
    let run = check("--json", input);
    assert_eq!(run.status, status, "{run:?}");
    serde_json::from_str(&run.stdout).unwrap()
}

#[test]
fn compiled_kernels_are_clean() {
    let answer = answer(SAMPLE, 0);
    let kernels = answer["kernels"].as_array().unwrap();
    assert!(!kernels.is_empty() && kernels.iter().all(|kernel| kernel["verdicts"]["hazard"] == "clean"), "{answer}");
    assert_eq!((&answer["passed"], &answer["findings"]), (&json!(true), &json!([])));
}

#[test]
fn a_hazard_is_shown_with_both_instructions_and_its_fix() {
    let run = check("", &cubin(80, CARELESS));
    assert_eq!(run.status, 1);
    for part in [
        "error[hazard]: FADD at 0x10 reads R2 without waiting for LDS at 0x0, which writes it\n",
        "0000 [B------:R-:W1:-:S02] LDS R2, [R0]\n",
        "0010 [B------:R-:W-:-:S04] FADD R3, R2, R4\n",
        "fix: give FADD at 0x10 the control code [B-1----:R-:W-:-:S04]\n",
    ] {
        assert!(run.stdout.contains(part), "{part} is not in {}", run.stdout);
    }
}

#[test]
fn the_control_code_in_the_answer_fixes_it() {
    let found = answer(&cubin(80, CARELESS), 1);
    assert_eq!((&found["passed"], &found["kernels"][0]["verdicts"]["hazard"]), (&json!(false), &json!("found")));
    let [finding] = &found["findings"].as_array().unwrap()[..] else { panic!("{found}") };
    let fields = ["rule", "kind", "severity", "mangled", "address", "register"].map(|name| &finding[name]);
    assert_eq!(json!(fields), json!(["hazard", "missing-wait", "error", "edited", 16, "R2"]));
    assert_eq!(finding["related"]["address"], 0);

    let [wrong, right] = [finding, &finding["fixed"][0]].map(|place| place["control_code"].as_str().unwrap());
    assert_eq!(answer(&cubin(80, &CARELESS.replace(wrong, right)), 0)["kernels"][0]["verdicts"]["hazard"], "clean");
}

#[test]
fn an_allowed_hazard_is_shown_and_does_not_fail() {
    let careless = cubin(80, CARELESS);
    assert!(check("--allow edited", &careless).success().contains("error[hazard] (allowed): FADD at 0x10"));
    assert_eq!(check("--allow another", &careless).status, 1);
}

#[test]
fn what_cannot_be_checked_is_unknown_with_its_reason() {
    for (input, reason) in [
        (include_bytes!("tuning/shapes-kepler.cubin").to_vec(), "the latencies of sm_35 are not known"),
        (cubin_of_class(true, 80, &[("edited", &[0xff; 16])]), "the word at 0x0 is no known instruction"),
    ] {
        let kernel = &answer(&input, 0)["kernels"][0];
        assert_eq!((&kernel["verdicts"]["hazard"], &kernel["reasons"]["hazard"]), (&json!("unknown"), &json!(reason)));
    }
}
