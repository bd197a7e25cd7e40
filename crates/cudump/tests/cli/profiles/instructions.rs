//! The counts of a report in `sass`, `kernels`, `advise` and `check`.

use serde_json::{Value, json};

use super::files::{Measured, Trace, cubin, report};
use super::reports::saxpy;
use super::{assert_rows, rows};
use crate::run::Folder;

/// Has line information and loops.
const SPILL: &[u8] = include_bytes!("../../../../../samples/spill.cubin");
const FILTER: &str = "_Z6filterPKfS0_Pfi";

fn json(input: &[u8], line: &str) -> Value {
    serde_json::from_str(&Folder::with_input(input).run(&format!("{line} input --json")).success()).unwrap()
}

#[test]
fn a_listing_has_the_counts_and_blames_the_loads() {
    let input = report(&cubin(), None, &[saxpy(10_000.0)]);
    let kernels = &json(&input, "sass")["kernels"];
    let counted = rows(&kernels[0]["instructions"], "measured/samples measured/blame measured/waits_for");
    let expected = json!([[0, {"long_scoreboard": 200}, null], [0, {"long_scoreboard": 600}, null], [880, {"selected": 80}, [0xa0, 0xb0]]]);
    assert_eq!(Value::from(&counted.as_array().unwrap()[10..13]), expected);

    let text = Folder::with_input(&input).run("sass input").success();
    assert_rows(&text, &["measured: 1 launch, 10.0 µs, grid 1024, block 128, 1,000 samples (80% long scoreboard)"]);
    let has_line = |parts: &[&str]| text.lines().any(|line| parts.iter().all(|part| line.contains(part)));
    assert!(has_line(&["00b0   60.0%  4.1k", "LDG", "// long scoreboard, 3.0× sectors"]), "{text}");
    assert!(has_line(&["00c0    8.0%", "FFMA", "// waits for 00a0, 00b0"]), "{text}");
}

#[test]
fn a_warp_that_has_exited_waits_for_its_store() {
    // The EXIT is at 00e0, and padding follows.
    let input = report(&cubin(), None, &[Measured::new("saxpy", 10.0).stalled("drain", &[(0xf0, 70)])]);
    let counted = rows(&json(&input, "sass")["kernels"][0]["instructions"], "mnemonic measured/samples measured/blame");
    assert_eq!(Value::from(&counted.as_array().unwrap()[13..]), json!([["STG", 0, {"drain": 70}], ["EXIT", 70, {}]]));
}

#[test]
fn only_the_kernels_that_ran_are_listed_at_their_recorded_shape() {
    let input = report(&cubin(), None, &[Measured { block: [8, 4, 2], ..saxpy(10_000.0) }]);
    let listed =
        rows(&json(&input, "kernels")["kernels"], "mangled recorded/total_ns occupancy/block_size dynamic_shared");
    assert_eq!(listed, json!([["saxpy", 10_000, 64, 512]]));
    assert_eq!(
        rows(&json(&input, "kernels --all --sort time")["kernels"], "recorded/calls"),
        json!([[1], [null], [null]])
    );
    assert_eq!(rows(&json(&input, "kernels -k block_sum")["kernels"], "mangled"), json!([["block_sum"]]));
    assert!(Folder::with_input(&input).run("kernels input").success().contains("10.0 µs  80% long scoreboard"));
    for command in ["check", "advise"] {
        assert_eq!(
            rows(&json(&input, command)["kernels"], "launch/block_size launch/source"),
            json!([[[8, 4, 2], "profile"]])
        );
    }
    assert_eq!(json(&input, "advise --block-size 32")["kernels"][0]["launch"]["source"], "option");
}

#[test]
fn loops_and_lines_add_up_and_the_saved_source_is_shown() {
    let listing = &json(SPILL, "sass -k filter")["kernels"][0];
    let instructions = listing["instructions"].as_array().unwrap();
    let (inner, outer): (Vec<_>, Vec<_>) =
        instructions.iter().partition(|one| one["loop"] == listing["loops"][0]["name"]);
    let address = |instruction: &Value| instruction["address"].as_u64().unwrap();
    let launch = Measured::new(FILTER, 1000.0)
        .stalled("wait", &[(address(outer[0]), 100), (address(inner[1]), 300)])
        .with("inst_executed", &[(address(outer[0]), 4), (listing["loops"][0]["address"].as_u64().unwrap(), 44)]);
    let place = inner[1]["source"].as_array().unwrap().last().unwrap();
    let source: String = (1..100).map(|line| format!("saved line {line};\n")).collect();
    let input = report(SPILL, Some((place["path"].as_str().unwrap(), &source)), &[launch]);

    let kernel = &json(&input, "sass")["kernels"][0];
    assert_eq!(rows(&kernel["loops"], "measured/blame_percent turns main")[0], json!([75.0, 44, true]));
    assert_eq!(rows(&kernel["measured"]["lines"], "line samples")[0], json!([place["line"], 300]));
    let folder = Folder::with_input(&input);
    assert!(folder.run("sass input --source").success().contains(&format!("saved line {};", place["line"])));
    assert!(!folder.run("sass input").success().contains("saved line"));
}

#[test]
fn advice_is_confirmed_refuted_or_added_by_the_counts() {
    let planted = include_bytes!("../advise/planted.cubin");
    let predicted = json(planted, "advise --block-size 32,8");
    let finding = predicted["findings"].as_array().unwrap().iter().find(|one| one["rule"] == "bank-conflict").unwrap();
    let name: &'static str = finding["mangled"].as_str().unwrap().to_owned().leak();
    let each =
        |count| Vec::from_iter(finding["addresses"].as_array().unwrap().iter().map(|at| (at.as_u64().unwrap(), count)));
    let conflicts = |counts: &[(&str, u64)]| {
        let launch = Measured { block: [32, 8, 1], ..Measured::new(name, 1000.0) };
        let launch = counts.iter().fold(launch, |launch, &(metric, count)| launch.with(metric, &each(count)));
        let all = rows(&json(&report(planted, None, &[launch]), "advise")["findings"], "rule basis address");
        let is_it =
            |one: &&Value| one[0] == "bank-conflict" && finding["addresses"].as_array().unwrap().contains(&one[2]);
        Vec::from_iter(all.as_array().unwrap().iter().filter(is_it).map(|one| one[1].clone()))
    };
    let (actual, ideal) = ("memory_l1_wavefronts_shared", "memory_l1_wavefronts_shared_ideal");
    assert_eq!(conflicts(&[]), ["predicted"]);
    assert_eq!(conflicts(&[(actual, 3200), (ideal, 100)]), ["measured"]);
    assert!(conflicts(&[(actual, 100), (ideal, 100)]).is_empty() && conflicts(&[("inst_executed", 0)]).is_empty());

    // Where an address depends on data or on a parameter, only the counts can tell.
    let accesses = predicted["kernels"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|kernel| kernel["accesses"].as_array().unwrap().iter().map(move |access| (kernel, access)));
    let is_quiet = |kernel: &Value| {
        predicted["findings"]
            .as_array()
            .unwrap()
            .iter()
            .all(|one| one["mangled"] != kernel["mangled"] || one["rule"] != "uncoalesced")
    };
    let (kernel, open) = accesses
        .clone()
        .find(|(kernel, access)| access["space"] == "global" && access["transactions"].is_null() && is_quiet(kernel))
        .unwrap();
    let at = open["address"].as_u64().unwrap();
    let launch =
        Measured { block: [32, 8, 1], ..Measured::new(kernel["mangled"].as_str().unwrap().to_owned().leak(), 1000.0) }
            .with("memory_l2_theoretical_sectors_global", &[(at, 800)])
            .with("memory_l2_theoretical_sectors_global_ideal", &[(at, 100)]);
    let text = Folder::with_input(&report(planted, None, &[launch])).run("advise input").success();
    assert!(text.contains("[measured]") && text.contains("uncoalesced, 8.0 times the sectors needed"), "{text}");
}

#[test]
fn hot_kernels_of_a_trace_get_advice_from_the_binary() {
    let mut trace = Trace::default();
    trace.launch("filter(float const*, float const*, float*, int)", 0, [5, 900], 500);
    let trace = String::from_utf8(trace.bytes())
        .unwrap()
        .replace("Major\":8", "Major\":9")
        .replace("thread\":22", "thread\":32");
    let folder = Folder::with_input(trace.as_bytes());
    std::fs::write(folder.path("library"), SPILL).unwrap();
    let answer: Value = serde_json::from_str(&folder.run("profile input --binary library --json").success()).unwrap();
    let expected = &json(SPILL, "advise -k filter --block-size 32,8 --grid-size 500")["findings"];
    assert_eq!(rows(&answer["kernels"][0]["code"]["advice"], "rule message"), rows(expected, "rule message"));
    assert!(
        folder
            .run("profile input --binary library")
            .success()
            .contains(expected[0]["fix"].as_str().unwrap().split(' ').next().unwrap())
    );
}
