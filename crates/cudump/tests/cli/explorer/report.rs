//! What `cudump report` puts into its page, and what it leaves out.

use std::fs;

use serde_json::{Value, json};

use super::{NAMES, library_with_a_new_stub, open_kernel, open_report, parts_of, shapes_with_source};
use crate::build::{self, Entry, STORE, fatbin};
use crate::profiles::files::Trace;
use crate::run::{Folder, SAMPLE};
use crate::tuning::{EXIT, HOSTILE, SHAPES, assert_error, cudump};

fn report(folder: &Folder, options: &str) -> Value {
    parts_of(&folder.run(&format!("report -o - {options}")).success())
}

/// The name and target of each kernel whose code is there.
fn with_code(parts: &Value) -> Vec<String> {
    let batch = &parts["kernels/0"];
    let described = batch["kernels"].as_array().unwrap().iter().enumerate().filter_map(|(number, row)| {
        assert_eq!(row["has_code"], parts.get(format!("code/{number}")).is_some());
        let name = &batch["names"][row["name_index"].as_u64().unwrap() as usize]["short"];
        (row["has_code"] == true).then(|| format!("{} {}", name.as_str().unwrap(), row["target"].as_str().unwrap()))
    });
    described.collect()
}

/// Of the kernels that `-k` and `--arch` select.
fn instructions(folder: &Folder, options: &str) -> u64 {
    let answer: Value =
        serde_json::from_str(&folder.run(&format!("kernels input --json {options}")).success()).unwrap();
    answer["kernels"].as_array().unwrap().iter().map(|kernel| kernel["instructions"].as_u64().unwrap()).sum()
}

#[test]
fn the_limit_is_never_spent_on_a_stub() {
    let folder = Folder::with_input(&library_with_a_new_stub());
    for limit in [3, 1000] {
        assert_eq!(with_code(&report(&folder, &format!("input --max-instructions {limit}"))), ["gemm sm_80"]);
    }
}

#[test]
fn tensor_cores_come_first_for_every_target_and_only_time_before_them() {
    let folder = Folder::with_input(SAMPLE);
    let limit = instructions(&folder, "-k tile_product");
    assert_eq!(
        with_code(&report(&folder, &format!("input --max-analysed 0 --max-instructions {limit}"))),
        ["tile_product sm_80", "tile_product sm_90a", "tile_product sm_120"]
    );
    fs::write(folder.path("trace.json"), Trace::default().launch("saxpy", 0, [10, 5], 1).bytes()).unwrap();
    let limit = instructions(&folder, "-k tile_product --arch 120");
    let chosen = with_code(&report(&folder, &format!("input trace.json --max-instructions {limit}")));
    assert!(chosen.contains(&"saxpy sm_80".into()) && !chosen.concat().contains("tile_product"), "{chosen:?}");
}

#[test]
fn kernels_are_spread_over_the_targets() {
    let code = [STORE, EXIT].concat();
    let entry =
        |sm| Entry { payload: build::cubin_of_class(true, sm, &[("a", &code), ("b", &code)]), ..Entry::cubin(sm, "") };
    let folder = Folder::with_input(&fatbin(&[entry(80), entry(86)]));
    assert_eq!(with_code(&report(&folder, "input --max-analysed 0 --max-instructions 4")), ["b sm_80", "a sm_86"]);
}

#[test]
fn a_finding_brings_a_kernel_in() {
    let folder = Folder::with_input(include_bytes!("../../../../cudump-threads/tests/kernels/kernels.fatbin"));
    let limit = instructions(&folder, "-k reused_buffer_broken --arch 90")
        .max(instructions(&folder, "-k reused_buffer_fixed --arch 90"));
    let parts =
        report(&folder, &format!("input -k reused_buffer --arch 90 --block-size 128 --max-instructions {limit}"));
    let chosen = with_code(&parts);
    assert!(chosen.len() == 1 && chosen[0].starts_with("reused_buffer_broken"), "{chosen:?}");
    assert!(parts.to_string().contains(r#""rule":"race""#));
}

#[test]
fn source_text_is_in_the_page_only_when_asked() {
    let folder = shapes_with_source();
    assert!(!report(&folder, "input").to_string().contains("row_sums[row]"));
    assert!(report(&folder, "input --source").to_string().contains("row_sums[row]"));
}

#[test]
fn folders_are_in_the_page_only_when_asked() {
    let mut cubin = SHAPES.to_vec();
    for start in Vec::from_iter(memchr::memmem::find_iter(SHAPES, b"shapes.cu\0")) {
        cubin[start..][..9].copy_from_slice(b"/eve/k.cu");
    }
    let folder =
        Folder::with_input(Trace::default().host("python_function", "/home/bob/run.py(3): f", 0, 9).bytes().as_slice());
    fs::create_dir(folder.path("alice")).unwrap();
    fs::write(folder.path("alice/k.cubin"), cubin).unwrap();
    let [shared, private] =
        ["", "--paths"].map(|option| report(&folder, &format!("alice/k.cubin input {option}")).to_string());
    for (folder, name) in [("alice/", "k.cubin"), ("/eve/", "k.cu"), ("/home/bob/", "run.py(3): f")] {
        assert!(private.contains(&format!("{folder}{name}")), "{folder}");
        assert!(!shared.contains(folder) && shared.contains(&format!("\"{name}\"")), "{folder}");
    }
}

#[test]
fn no_page_is_written_of_nothing() {
    assert_error(cudump("report -o - -k gemm", SAMPLE), "no kernel matches 'gemm'");
    assert_error(Folder::with_input(SAMPLE).run("report - -o -"), "reads its input several times");
    assert_error(Folder::with_input(SAMPLE).run("report absent -o -"), "absent");
    assert!(cudump("report -o -", &fatbin(&[Entry::ptx(80)])).success().starts_with("<!doctype html>"));
}

#[test]
#[ignore = "needs chromium"]
fn the_table_tells_which_kernels_have_code() {
    let folder = Folder::with_input(&library_with_a_new_stub());
    let mut browser = open_report(&folder, "");
    assert_eq!(browser.texts("#kernels td:nth-child(-n+3)"), ["gemm", "sm_80", "in page", "gemm", "sm_86", "stub"]);
    open_kernel(&mut browser, "gemm");
    assert_eq!(browser.texts("#sass .mnemonic"), ["STG.E", "STG.E", "EXIT"]);
    browser.click("#siblings a", "sm_86 stub");
    browser.wait_for_text("#no-code", "For sm_86 this is a stub");
}

#[test]
#[ignore = "needs chromium"]
fn ten_thousand_kernels_make_few_rows_and_the_rest_give_a_command() {
    let (names, code) = (Vec::from_iter((0..10_000).map(|number| format!("k{number:04}"))), [STORE, EXIT].concat());
    let kernels: Vec<_> = names.iter().map(|name| (name.as_str(), &code[..])).collect();
    let folder = Folder::with_input(&build::cubin_of_class(true, 80, &kernels));
    let mut browser = open_report(&folder, "--max-instructions 100 --max-analysed 0");
    assert_eq!(browser.texts(NAMES).len(), 100);
    assert!(browser.texts("#left-out")[0].contains("of 9,950 kernels"));
    open_kernel(&mut browser, "k9876");
    browser.click("#no-code button", "Copy");
    let command = browser.copied("the command");
    let listing = folder.run(&command.replace("cudump view", "sass")).success();
    assert!(command.starts_with("cudump view input -k ") && listing.starts_with("k9876 "), "{command}: {listing}");
}

#[test]
#[ignore = "needs chromium"]
fn markup_in_names_and_source_stays_text() {
    let shapes = Entry { payload: SHAPES.into(), ..Entry::cubin(90, "") };
    let payload = build::cubin_of_class(true, 80, &[(HOSTILE, &[STORE, EXIT].concat())]);
    let folder = Folder::with_input(&fatbin(&[Entry { payload, ..Entry::cubin(80, "") }, shapes]));
    fs::write(folder.path("shapes.cu"), format!("{HOSTILE}\n").repeat(60)).unwrap();
    let mut browser = open_report(&folder, "--source");
    assert!(browser.texts(NAMES).contains(&HOSTILE.into()));
    open_kernel(&mut browser, "<img");
    assert_eq!(browser.texts("#name"), [HOSTILE]);
    browser.visit(&super::page_address(&folder), "#totals.complete");
    open_kernel(&mut browser, "nested");
    assert!(browser.texts("#source .row")[1].ends_with(HOSTILE));
    assert_eq!(browser.value("document.images.length"), json!(0));
}
