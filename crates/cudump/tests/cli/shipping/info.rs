use serde_json::json;

use super::files::{Unit, entry, fatbin, library, linked};
use super::{assert_rows, column, run};
use crate::build;
use crate::run::SAMPLE;

#[test]
fn the_sample_on_one_screen() {
    let text = run("", SAMPLE).success();
    assert_eq!(run("info", SAMPLE).success(), text);
    assert_rows(&text, &["kernels 3 in 1 module", "toolkit CUDA 13.5", "compression zstd", "PTX compute_80 (ISA 9.5)"]);
    let row = |target| text.lines().find(|line| line.trim_start().starts_with(target)).unwrap();
    assert!(row("sm_80 ").ends_with("A100, A30, A800; also RTX 3090, RTX 4090"), "{text}");
    assert!(row("sm_90a ").ends_with("H100, H200, GH200") && row("compute_80 ").ends_with("JIT on sm_80 and later"));
}

#[test]
fn each_target_tells_its_gpus_and_how_many_fatbins_have_it() {
    let file = library(&[
        fatbin("sm_100f sm_100a compute_120f", &["a"]),
        fatbin("sm_100f", &["a", "b"]),
        fatbin("sm_52", &[]),
    ]);
    let input = &run("--json", &file).document()["inputs"][0];
    let targets = &input["linked"]["targets"];
    assert_eq!(column(targets, "target"), json!(["sm_52", "sm_100a", "sm_100f", "compute_120f"]));
    assert_eq!(column(targets, "fatbins"), json!([0, 1, 2, 1]));
    assert_eq!(
        column(targets, "gpus"),
        json!([["sm_52"], ["sm_100"], ["sm_100", "sm_103", "sm_107"], ["sm_120", "sm_121"]])
    );
    assert_rows(&run("", &file).success(), &["kernels 3 in 2 modules, and 1 module without code"]);
}

#[test]
fn relocatable_code_counts_once_and_is_listed_on_request() {
    let file = linked(&[
        Unit::Relocatable("a", fatbin("sm_80 compute_86", &["a"])),
        Unit::DeviceLink(&["a"], fatbin("sm_80", &["a"])),
    ]);
    let text = run("", &file).success();
    assert_rows(&text, &["kernels 1 in 1 module", "PTX compute_86 (ISA 1.7)"]);
    assert!(!text.contains("JIT on") && run("--all", &file).success().contains("JIT on sm_86 and later"));
}

#[test]
fn the_members_of_a_group_share_its_bytes() {
    let group = build::group(&[entry("sm_80", &["a"]), entry("sm_90", &["a"])]);
    let input = &run("--json", &build::fatbin_of_bytes(&group)).document()["inputs"][0];
    assert_eq!(column(&input["linked"]["targets"], "target"), json!(["sm_80", "sm_90"]));
    assert_eq!(input["compression"], json!({ "zstd": group.len() - (64 + 8 + 2 * 64) }));
}

#[test]
fn no_device_code_is_a_no() {
    for file in [build::elf_object(&[(".rodata", b"data")]), b"some text".to_vec()] {
        let run = run("", &file);
        assert_eq!((run.status, &*run.stdout, &*run.stderr), (1, "input: no CUDA device code\n", ""));
    }
}
