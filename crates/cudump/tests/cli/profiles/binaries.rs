//! Profiles beside the binary that they were recorded with.

use serde_json::{Value, json};

use super::files::Trace;
use super::{assert_rows, rows};
use crate::run::{Folder, SAMPLE};

fn beside_sample(names: &[&str]) -> Folder {
    let mut trace = Trace::default();
    for (name, index) in names.iter().zip(1..) {
        trace.launch(name, 100 * index, [100 * index + 5, 90 / index], 500);
    }
    let folder = Folder::with_input(&trace.bytes());
    std::fs::write(folder.path("library"), SAMPLE).unwrap();
    folder
}

fn json(folder: &Folder, line: &str) -> Value {
    serde_json::from_str(&folder.run(&format!("{line} --json")).success()).unwrap()
}

#[test]
fn kernels_get_the_code_that_their_gpu_loads() {
    let folder =
        beside_sample(&["tile_product(const __half *, const __half *, float *)", "saxpy", "tile_product(int)"]);
    let kernels = &json(&folder, "profile input --binary library")["kernels"];
    let code = rows(kernels, "code/summary/target code/summary/occupancy/block_size code/doubt");
    let doubt = "it ran with 22 registers, so this is another build";
    assert_eq!(code, json!([["sm_80", 256, null], ["sm_80", 256, doubt], [null, null, null]]));
    let text = folder.run("profile input --binary library").success();
    assert_rows(&text, &["90.0 µs sm_80 22 - 100% HMMA tile_product(const __half *, const __half *, float *)"]);
    assert_rows(&text, &["30.0 µs in 1 kernel whose code was not found."]);
    beside_sample(&["other"])
        .run("profile input --binary library")
        .error(&["no machine code that runs on sm_80 for any kernel"]);
}

#[test]
fn size_tells_what_was_never_launched() {
    let folder = beside_sample(&["tile_product(__half const*, __half const*, float*)", "elsewhere"]);
    let usage = &json(&folder, "size library --used-by input")["usage"];
    let by_kernel = &json(&folder, "size library --by kernel")["breakdowns"][0]["rows"];
    let size = |name: &str| {
        let row = by_kernel.as_array().unwrap().iter().find(|row| row["name"].as_str().unwrap().starts_with(name));
        row.unwrap()["unpacked"].as_u64().unwrap()
    };
    assert_eq!(
        [&usage["launched"]["unpacked"], &usage["never_launched"]["unpacked"]],
        [size("tile"), size("saxpy") + size("block")]
    );
    assert_eq!([&usage["recorded_kernels"], &usage["found_kernels"], &usage["undecided"]["kernels"]], [2, 1, 0]);
    assert_eq!(rows(&usage["never_launched_templates"], "name"), json!([["block_sum"], ["saxpy"]]));
    assert!(folder.run("size library --used-by input").success().contains("2 never launched"));
    assert_eq!(std::fs::read(folder.path("library")).unwrap(), SAMPLE);
}

#[test]
fn a_name_that_is_not_found_leaves_its_template_undecided() {
    let usage =
        &json(&beside_sample(&["tile_product(half_in_another_spelling*)"]), "size library --used-by input")["usage"];
    assert_eq!(
        [&usage["launched"]["kernels"], &usage["undecided"]["kernels"], &usage["never_launched"]["kernels"]],
        [0, 1, 2]
    );
}

#[test]
fn a_damaged_profile_proves_no_kernel_unused() {
    let folder = beside_sample(&["saxpy", "block_sum"]);
    let trace = std::fs::read(folder.path("input")).unwrap();
    std::fs::write(folder.path("input"), &trace[..trace.len() - 50]).unwrap();
    assert!(!folder.run("size library --used-by input").error(&["truncated"]).contains("never launched"));
    beside_sample(&[]).run("size library --used-by input").error(&["the profile has no kernel"]);
}
