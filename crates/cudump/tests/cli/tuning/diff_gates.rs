//! `diff` of kernels that differ in name, target or parameters, and as a gate.

use serde_json::json;

use super::diff::diff;
use super::{EXIT, FIXED, SPILL, assert_error, cudump, json, squeezed, subtract};
use crate::build::cubin_of_class;
use crate::run::SAMPLE;

fn cubin(names: &[&str], code: &[[u8; 16]]) -> Vec<u8> {
    let code = code.concat();
    cubin_of_class(true, 80, &Vec::from_iter(names.iter().map(|&name| (name, &code[..]))))
}

#[test]
fn two_kernels_of_one_file_are_compared() {
    let run = cudump("diff -k saxpy --new-kernel block_sum --arch 90 --json", SAMPLE);
    let answer = json(&run);
    let change = &answer["changed"][0];
    assert_eq!((run.status, &change["old"]["name"], &change["new"]["name"]), (1, &json!("saxpy"), &json!("block_sum")));
    assert_eq!((&answer["added"], &answer["removed"]), (&json!([]), &json!([])));

    let twins = cubin(&["first", "first_copy"], &[EXIT]);
    assert_eq!(cudump("diff -k first --new-kernel copy", &twins).success(), "no change in 1 kernel\n");
    assert_error(cudump("diff -k firs --new-kernel copy", &twins), "there are 2 kernels; pick one with -k");
    assert_error(cudump("diff -k first --new-kernel last", &twins), "no kernel matches 'last'");
}

#[test]
fn two_targets_are_compared() {
    let run = cudump("diff --arch 80 --new-arch 120 --summary", SAMPLE);
    assert!(run.status == 1 && squeezed(&run.stdout).contains("\nsm_80 → sm_120 - 3 - -"), "{run:?}");
    assert_error(cudump("diff --new-arch 120", SAMPLE), "pick one with --arch: sm_80, sm_90a, sm_120");
    assert!(diff("", &cubin(&["fill"], &[EXIT]), SPILL).stderr.contains("add --arch sm_80 --new-arch sm_90"));
}

#[test]
fn a_kernel_with_other_parameters_is_changed_unless_overloads_leave_a_doubt() {
    let old = cubin(&["_Z4fillPf"], &[EXIT]);
    let run = diff("", &old, &cubin(&["_Z4fillPfi"], &[EXIT]));
    assert!(run.status == 1 && run.stdout.contains("other parameters, the same operations"), "{run:?}");
    let answer = json(&diff("--json", &old, &cubin(&["_Z4fillPfi", "_Z4fillPd"], &[EXIT])));
    assert!(answer["changed"] == json!([]) && answer["added"].as_array().unwrap().len() == 2);
}

#[test]
fn a_gate_fails_on_its_regressions_alone() {
    for (gates, old, new, reason) in [
        ("more-spills,more-stack,more-shared,more-fp64,lost-tensor-cores,new-stub,removed", SPILL, FIXED, None),
        ("less-occupancy,more-registers", FIXED, SPILL, None),
        ("more-spills", FIXED, SPILL, Some("spilled bytes 0 → 236")),
        ("more-stack", FIXED, SPILL, Some("bytes of stack 0 → 80")),
        ("more-instructions", FIXED, SPILL, Some("→ 178")),
        ("less-occupancy", SPILL, FIXED, Some("occupancy 100% → 63%")),
        ("more-registers", SPILL, FIXED, Some("registers 32 → 48")),
        ("removed", SAMPLE, SPILL, Some("was removed")),
        ("more-spills", SAMPLE, SPILL, Some("is new, and has 124 B")),
        ("lost-tensor-cores -k tile --new-kernel saxpy", SAMPLE, SAMPLE, Some("no longer uses tensor cores")),
        ("more-shared -k saxpy --new-kernel block_sum", SAMPLE, SAMPLE, Some("shared memory 0 → 16")),
    ] {
        let run = diff(&format!("--summary --fail-on {gates}"), old, new);
        assert_eq!(run.status, i32::from(reason.is_some()), "{gates}");
        assert!(run.stdout.contains(reason.unwrap_or("passed: no regression")), "{run:?}");
    }
    let run = diff("--json --fail-on more-spills", FIXED, SPILL);
    assert_eq!((run.status, &json(&run)["regressions"][0]["gate"]), (1, &json!("more-spills")));
    assert_eq!(diff("--fail-on more-spills", SPILL, b"damaged").status, 2);
}

#[test]
fn hunks_have_their_source_lines() {
    let text = diff("--source", SPILL, FIXED).stdout;
    assert!(text.contains("module 1  spill.cu:7\n") && text.contains(" // spill.cu:12\n-"), "{text}");
    let answer = json(&diff("--json", SPILL, FIXED));
    assert_eq!(answer["changed"][0]["hunks"][0]["lines"][0]["source"]["line"], 7);
}

#[test]
fn a_comment_has_tables_and_folded_hunks() {
    let run = diff("--format markdown --fail-on more-spills", FIXED, SPILL);
    let parts =
        ["### CUDA kernels: 1 changed, 1 the same", "| `filter` | sm_90 | spilled bytes 0 → 236 |", "**0 → 236**"];
    assert!(run.status == 1 && parts.iter().all(|part| run.stdout.contains(part)), "{}", run.stdout);
    assert!(run.stdout.contains("```diff\n@@ filter") && run.stdout.ends_with("</details>\n"));
}

#[test]
fn a_comment_keeps_names_text_and_stays_within_githubs_limit() {
    let names: Vec<_> = (0..400).map(|number| format!("`|<img>\n```@everyone{number}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let (old, new) = (cubin(&names, &[EXIT]), cubin(&names, &[subtract(0, 1, 2), EXIT]));
    let text = diff("--format markdown", &old, &new).stdout;
    assert!(text.len() < 65_536 && text.contains("do not fit in a comment"));
    let prose: String = text.split("\n```").step_by(2).collect();
    assert!(prose.lines().filter(|line| line.contains("<img>")).all(|row| row.matches('`').count() == 2), "{prose}");
    assert!(prose.lines().filter(|line| line.starts_with("| `")).all(|row| row.matches('|').count() == 5), "{prose}");
}
