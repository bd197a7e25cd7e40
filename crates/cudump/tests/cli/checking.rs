//! The rules of `check` that follow threads, as the command shows them. `cudump-threads` tests what they find.

use serde_json::{Value, json};

use crate::run::{Folder, Run};

const KERNELS: &[u8] = include_bytes!("../../../cudump-threads/tests/kernels/kernels.fatbin");

fn check(options: &str) -> Run {
    Folder::with_input(KERNELS).run(&format!("check input --arch 90 {options}"))
}

#[track_caller]
fn answer(options: &str, status: i32) -> Value {
    let run = check(options);
    assert_eq!(run.status, status, "{run:?}");
    serde_json::from_str(&run.stdout).unwrap()
}

#[test]
fn a_race_is_shown_with_its_lines_threads_address_and_fix() {
    let run = check("-k reused_buffer_broken --block-size 128");
    assert_eq!(run.status, 1);
    for part in [
        "error[race]: thread 0 writes byte 0 of shared memory with no barrier since thread 127 reads it\n",
        "// faults.cu:19",
        "// faults.cu:17",
        "fix: put __syncthreads() between the two\n",
        "1 function: 1 with errors\n",
    ] {
        let is_mirrored = run
            .stdout
            .contains(&part.replace("0 writes byte 0", "127 writes byte 508").replace("127 reads", "0 reads"));
        assert!(run.stdout.contains(part) || is_mirrored, "{part} is not in {}", run.stdout);
    }
    assert!(check("-k reused_buffer_fixed --block-size 128").success().ends_with("1 function: 1 clean\n"));
    assert!(
        check("-k reused_buffer_broken --block-size 128 --allow reused").success().contains("error[race] (allowed)")
    );
}

#[test]
fn the_answer_has_the_launch_and_the_place() {
    let options = "-k grid_tail_broken --block-size 128 --grid-size 8 --buffer 0=4000,1=4KiB --only out-of-bounds";
    let found = answer(&format!("{options} --json"), 1);
    assert_eq!(found["kernels"][0]["verdicts"], json!({"out-of-bounds": "found"}));
    assert_eq!(
        found["kernels"][0]["launch"],
        json!({"block_size": [128, 1, 1], "source": "option", "dynamic_shared": 0})
    );
    let fields = ["rule", "kind", "severity", "threads", "memory", "condition"].map(|name| &found["findings"][0][name]);
    let memory = json!({"space": "global", "offset": 4000});
    assert_eq!(json!(fields), json!(["out-of-bounds", "past-end", "error", [[104, 0, 0]], memory, "in block (7,0,0)"]));

    let result = &answer(&format!("{options} --sarif"), 1)["runs"][0]["results"][0];
    assert_eq!((&result["ruleId"], &result["level"]), (&json!("out-of-bounds"), &json!("error")));
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "faults.cu");
}

#[test]
fn unknown_names_the_option_that_settles_it() {
    for (options, rule, option, settled) in [
        ("-k reused_buffer_fixed", "race", "--block-size", "--block-size 128"),
        ("-k dynamic_rows --block-size 64", "out-of-bounds", "--dynamic-shared", "--dynamic-shared 256"),
        ("-k ^by_contract --block-size 128", "out-of-bounds", "--param", "--param 2=32"),
    ] {
        let open = &answer(&format!("{options} --json"), 0)["kernels"][0];
        assert_eq!(open["verdicts"][rule], "unknown");
        assert!(open["reasons"][rule].as_str().unwrap().contains(option), "{open}");
        assert_eq!(answer(&format!("{options} {settled} --json"), 0)["kernels"][0]["verdicts"][rule], "clean");
    }
}

#[test]
fn with_an_assumed_block_a_fault_is_a_warning() {
    let shown = check("-k vector_load_broken").success();
    assert!(shown.contains("warning[misaligned]") && shown.contains("with an assumed block of 256"), "{shown}");
}

#[test]
fn a_launch_that_cannot_be_is_an_error() {
    for (options, why) in [
        ("--block-size 512", "its launch bounds allow at most 256 threads"),
        ("--block-size 64,32", "a block has 1 to 1024 threads"),
        ("--dynamic-shared 1MiB", "no block on sm_90 has that much"),
        ("--grid-size 1,70000", "no GPU can launch a grid of 1,70000"),
        ("--param 3=1", "there is no parameter 3"),
        ("--param 2=0x100000000", "does not fit the 32 bits of parameter 2"),
        ("--param 2=0.5", "only integers matter"),
        ("--buffer 2=16", "parameter 2 is no pointer"),
        ("--block-size 0", "write it like 256 or 32,8"),
    ] {
        let run = check(&format!("-k transpose {options}"));
        assert!(run.status == 2 && run.stderr.contains(why), "{options}: {run:?}");
    }
}
