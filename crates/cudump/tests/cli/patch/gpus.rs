//! Which GPUs run the edit.

use serde_json::{Value, json};

use super::{assert_warns, cubin, edit, entry, fatbin_with, original, patch, run_in};
use crate::build::{self, Entry, NOP, elf_object, fatbin};
use crate::run::Folder;

fn runs(json: &Value, gpu: &str) -> Value {
    let account = json["gpus"].as_array().unwrap().iter().find(|account| account["gpu"] == gpu);
    account.map_or(Value::Null, |account| json!([account["runs"], account["loads"], account["other_copies"]]))
}

#[test]
fn each_gpu_runs_the_edit_other_code_or_ptx() {
    let input = fatbin(&[entry(75, &original(75)), entry(80, &original(80)), entry(89, &original(89)), Entry::ptx(80)]);
    let (_, json) = patch(&input, &edit(80, 8), "");
    assert_eq!(runs(&json, "sm_70"), Value::Null);
    assert_eq!(runs(&json, "sm_75"), json!(["other_code", ["sm_75"], 0]));
    assert_eq!(runs(&json, "sm_86"), json!(["edit", ["sm_80"], 0]));
    assert_eq!(runs(&json, "sm_87")[0], "unknown");
    assert_eq!(runs(&json, "sm_89"), json!(["other_code", ["sm_89"], 0]));
    assert_eq!(runs(&json, "sm_90"), json!(["ptx", ["compute_80"], 0]));

    let text = run_in(&Folder::with_input(&input), &edit(80, 8), "--dry-run").success();
    let words = Vec::from_iter(text.split_whitespace()).join(" ");
    for row in
        ["changed 1 function: k", "sm_80, sm_86", "the edit", "sm_75, sm_89 other machine code", "PTX (compute_80)"]
    {
        assert!(words.contains(row), "{text}");
    }
}

#[test]
fn a_gpu_may_run_the_edit_in_one_module_only() {
    let with_86 = fatbin(&[entry(80, &original(80)), entry(86, &original(86))]);
    let other = fatbin(&[entry(86, &cubin(86, "k", &NOP, 8))]);
    let (_, json) = patch(&[fatbin_with(&original(80)), with_86, other].concat(), &edit(80, 8), "");
    assert_eq!(runs(&json, "sm_80"), json!(["edit", ["sm_80"], 0]));
    assert_eq!(runs(&json, "sm_86"), json!(["partly", ["sm_80", "sm_86"], 1]));
}

#[test]
fn without_mercury_sections_nothing_is_known_of_the_rest_of_a_family() {
    let (_, json) = patch(&fatbin(&[entry(100, &original(100))]), &edit(100, 8), "");
    assert_eq!([&runs(&json, "sm_100")[0], &runs(&json, "sm_103")[0]], ["edit", "unknown"]);
}

#[test]
fn code_that_is_still_to_be_linked_gets_a_warning() {
    let relocatable = |cubin| build::patched(cubin, 16, &[1]);
    let lto_ir = Entry { kind: 8, sm: 80, payload: vec![1; 8], ..Entry::default() };
    let source = fatbin(&[entry(80, &relocatable(original(80))), lto_ir]);
    let (_, json) = patch(&elf_object(&[("__nv_relfatbin", &source)]), &relocatable(edit(80, 8)), "");
    assert_warns(&json, "takes effect with the next device link");
    assert_warns(&json, "LTO-IR beside it");

    let both = elf_object(&[("__nv_relfatbin", &source), (".nv_fatbin", &fatbin_with(&original(80)))]);
    let (_, json) = patch(&both, &relocatable(edit(80, 8)), "");
    assert_warns(&json, "what was linked from it stays as it is");
    assert_eq!(runs(&json, "sm_80")[0], "other_code");
    assert_warns(&patch(&both, &edit(80, 8), "").1, "a new device link would start from the relocatable code");
}
