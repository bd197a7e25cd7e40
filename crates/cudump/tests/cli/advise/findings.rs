use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{MATMUL, PLANTED, items, json};
use crate::run::Folder;

fn rules<'a>(advice: &'a Value, kernel: &str) -> Vec<&'a str> {
    let own = items(advice, "findings").filter(|finding| finding["mangled"] == kernel);
    Vec::from_iter(BTreeSet::from_iter(own.map(|finding| finding["rule"].as_str().unwrap())))
}

#[test]
fn each_planted_problem_is_named_and_no_twin_has_one() {
    let planted = [
        ("conflict", "bank-conflict", "32-way bank conflict. Pad the rows to 33 floats"),
        ("wide_conflict", "bank-conflict", "STS.128: 4-way"),
        ("matrix_conflict", "bank-conflict", "LDSM: 8-way"),
        ("strided", "uncoalesced", "32 sectors where 4 would do, from a stride of 128 bytes"),
        ("strided_by_parameter", "uncoalesced", "from a stride of parameter 2"),
        ("neighbours", "vectorize", "4 neighbouring LDG could be one load of 16 bytes"),
        ("doubles", "fp64", "fp64 in a loop (DFMA, 3 F2F), from the constant 0.1. Write 0.1f"),
        ("division", "integer-division", "integer division in a loop"),
        ("wide_division", "integer-division", "64-bit remainder"),
        ("slow_division", "slow-path", "exact float division"),
        ("slow_sine", "slow-path", "sinf"),
        ("histogram", "local-array", "a variable index"),
        ("divergent", "divergent-loop", "each thread's own data"),
        ("divergent_by_lane", "divergent-loop", "from 1 to 31 turns"),
        ("power", "fp64", "Write 2.5f"),
        ("counted", "fp64", "Write 0.1f"),
        ("slow_root", "slow-path", "sqrt of a double"),
        ("byte_conflict", "bank-conflict", "8-way bank conflict. Pad the rows by 4 bytes"),
        ("few_bytes", "occupancy", "Stay within 37888 B"),
    ];
    let advice = json(PLANTED, "advise --block-size 256");
    for kernel in items(&advice, "kernels") {
        let name = kernel["mangled"].as_str().unwrap();
        let Some((_, rule, words)) = planted.iter().find(|one| one.0 == name) else {
            assert!(
                name.ends_with("_fixed") && rules(&advice, name).is_empty() && kernel["unknown"].is_null(),
                "{name}"
            );
            continue;
        };
        assert_eq!(rules(&advice, name), [*rule], "{name}");
        assert!(name != "power" || items(&advice, "findings").filter(|one| one["mangled"] == name).count() == 1);
        let text =
            |finding: &Value| format!("{}. {}", finding["message"].as_str().unwrap(), finding["fix"].as_str().unwrap());
        let mut own = items(&advice, "findings").filter(|finding| finding["mangled"] == name);
        assert!(
            own.any(|finding| text(finding).contains(words)
                && items(finding, "source").any(|place| place["path"] == "planted.cu")),
            "{name}"
        );
    }
    assert!(items(&advice, "findings").map(|finding| finding["cost"].as_u64()).is_sorted_by(|a, b| a >= b));
}

#[test]
fn each_step_of_the_walk_through_gets_its_finding() {
    let advice = json(MATMUL, "advise");
    assert_eq!(rules(&advice, "naive"), ["uncoalesced"]);
    assert_eq!(rules(&advice, "tiled"), ["bank-conflict", "vectorize"]);
    assert_eq!(rules(&advice, "padded"), ["vectorize"]);
    assert_eq!(rules(&advice, "vectorised"), [""; 0]);
}

#[test]
fn traffic_is_counted_where_it_is_known_and_null_where_not() {
    let traffic = |line: &str| {
        let advice = json(PLANTED, &format!("advise --block-size 256 {line}"));
        Value::from_iter(
            items(&advice["kernels"][0], "accesses").map(|one| json!([one["mnemonic"], one["transactions"]])),
        )
    };
    assert_eq!(traffic("-k ^strided$"), json!([["LDG", 32], ["STG", 4]]));
    assert_eq!(traffic("-k gather"), json!([["LDG", 4], ["LDG", null], ["STG", 4]]));
    assert_eq!(traffic("-k by_parameter"), json!([["LDG", null], ["STG", 4]]));
    assert_eq!(traffic("-k by_parameter --param 2=2"), json!([["LDG", 8], ["STG", 4]]));
    assert_eq!(rules(&json(PLANTED, "advise -k by_parameter --param 2=1"), "strided_by_parameter"), [""; 0]);
}

#[test]
fn spills_are_found_and_a_debug_build_hides_all_else() {
    assert!(
        rules(&json(include_bytes!("../../../../../samples/spill.cubin"), "advise"), "_Z6filterPKfS0_Pfi")
            .contains(&"spills")
    );
    let advice = json(include_bytes!("../tuning/memory-debug.cubin"), "advise");
    assert_eq!(
        BTreeSet::from_iter(items(&advice, "findings").map(|one| one["rule"].as_str())),
        [Some("debug-build")].into()
    );
}

#[test]
fn only_the_rules_that_are_named_fail() {
    let folder = Folder::with_input(MATMUL);
    for (options, status) in [
        ("", 0),
        ("--fail-on bank-conflict", 1),
        ("--fail-on bank-conflict -k padded", 0),
        ("--fail-on spills,fp64", 0),
    ] {
        assert_eq!(folder.run(&format!("advise input {options}")).status, status, "{options}");
    }
    folder.run("advise input -k nothing").error(&["nothing"]);
    folder.run("advise input --gpu t4").error(&["sm_75"]);
    assert!(folder.run("advise input --gpu a10").success().contains("8-way bank conflict"));
}

#[test]
fn sarif_places_a_finding_at_its_line() {
    let output = Folder::with_input(MATMUL).run("advise input -k tiled --sarif").success();
    let result = &serde_json::from_str::<Value>(&output).unwrap()["runs"][0]["results"][0];
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(
        (&result["ruleId"], &place["artifactLocation"]["uri"], &place["region"]["startLine"]),
        (&json!("bank-conflict"), &json!("matmul.cu"), &json!(26))
    );
}

#[test]
fn the_advice_fits_100_columns() {
    let text = Folder::with_input(PLANTED).run_narrow("advise input -n 0").success();
    assert!(text.lines().all(|line| line.chars().count() <= 100) && text.contains("planted.cu:10"), "{text}");
}

#[test]
fn a_stride_in_bytes_is_no_finding() {
    let findings = |scale: u32| {
        let text = format!(
            ".cudump 1\n.target sm_90\n.kernel fill\n.param x ptr, stride u32\n.reg i\n.reg64 address\n.ureg64 global
            ULDC.64 global, c[0x0][descriptor]
            S2R i, SR_TID.X
            LDC.64 address, c[0x0][x]
            IMAD i, i, c[0x0][stride], RZ
            IMAD.WIDE.U32 address, i, {scale}, address
            STG.E desc[global][address.64], i
            EXIT"
        );
        let folder = Folder::with_input(text.as_bytes());
        folder.run("asm input -o cubin").success();
        items(&json(&std::fs::read(folder.path("cubin")).unwrap(), "advise --block-size 32"), "findings").count()
    };
    assert_eq!([findings(4), findings(1)], [1, 0]);
}
