//! Figures that the instructions alone would get wrong: dynamic shared memory, Triton's launches, local memory behind
//! generic pointers, spills to shared memory and `setmaxnreg`.

use std::fs;

use cudump::{Binary, Query};
use serde_json::{Value, json};

use super::{CALLS, cudump, json, squeezed};
use crate::run::Folder;
use crate::shipping::files::{gzip, tar, zip};

const MEMORY: &[u8] = include_bytes!("memory.cubin");
const DEBUG: &[u8] = include_bytes!("memory-debug.cubin");
const UNLINKED: &[u8] = include_bytes!("memory-unlinked.cubin");
const REGISTERS: &[u8] = include_bytes!("registers.cubin");

fn kernel(name: &str, options: &str, input: &[u8]) -> Value {
    json(&cudump(&format!("kernels --json -k ^{name}$ {options}"), input))["kernels"][0].clone()
}

fn triton_json(name: &str, warps: u32, shared: u32) -> Vec<u8> {
    json!({"name": name, "target": {"backend": "cuda", "arch": 90}, "num_warps": warps, "shared": shared})
        .to_string()
        .into()
}

/// The block size, dynamic shared memory, blocks and whether that is a bound, of each `only_dynamic`.
fn launches(folder: &Folder, arguments: &str) -> Value {
    let answer = json(&folder.run(&format!("kernels --json -k only_dynamic {arguments}")));
    let figures = |kernel: &Value| {
        let occupancy = &kernel["occupancy"];
        json!([occupancy["block_size"], kernel["dynamic_shared"], occupancy["blocks"], occupancy["is_upper_bound"]])
    };
    answer["kernels"].as_array().unwrap().iter().map(figures).collect()
}

fn cache(json: &[u8]) -> Folder {
    let folder = Folder::with_input(b"");
    fs::create_dir(folder.path("cache")).unwrap();
    fs::write(folder.path("cache/k.cubin"), MEMORY).unwrap();
    fs::write(folder.path("cache/k.json"), json).unwrap();
    folder
}

#[test]
fn only_kernels_that_reach_dynamic_shared_memory_have_a_bound() {
    for cubin in [MEMORY, DEBUG, UNLINKED] {
        let uses = [("no_memory", false), ("only_static", false), ("only_dynamic", true), ("static_and_dynamic", true)];
        for (name, is_open) in uses {
            let kernel = kernel(name, "", cubin);
            assert_eq!(kernel["dynamic_shared"], if is_open { json!(null) } else { json!(0) }, "{kernel}");
            assert_eq!(kernel["occupancy"]["is_upper_bound"], is_open);
        }
    }
    assert_eq!(kernel("only_dynamic", "--dynamic-shared 0", MEMORY)["occupancy"]["is_upper_bound"], false);
    let table = cudump("kernels -k only_dynamic", MEMORY).success();
    assert!(table.contains("≤100%") && table.contains("upper bound"), "{table}");
    assert!(!cudump("kernels -k only_static", MEMORY).success().contains('≤'));
    assert!(cudump("sass -k only_dynamic", MEMORY).success().contains("dynamic shared memory of unknown size"));
}

#[test]
fn triton_s_json_gives_the_launch_and_options_override_it() {
    let folder = cache(&triton_json("only_dynamic", 2, 100_000));
    for input in ["cache", "cache/k.cubin"] {
        assert_eq!(launches(&folder, input), json!([[64, 100_000, 2, false]]));
    }
    assert_eq!(launches(&folder, "cache --block-size 128"), json!([[128, 100_000, 2, false]]));
    assert_eq!(launches(&folder, "cache --dynamic-shared 0"), json!([[64, 0, 32, false]]));
    assert!(folder.run("sass cache -k only_dynamic").success().contains("100000 B dynamic shared"));

    assert_eq!(folder.run("report cache/k.cubin -o cache/k.json").status, 2);

    let kernels = Binary::open(folder.path("cache")).unwrap().kernels(&Query::default().name("only_dynamic")).unwrap();
    let resources = kernels[0].resources();
    assert_eq!((resources.dynamic_shared, resources.launch_block_size), (Some(100_000), Some(64)));

    let other = cache(&triton_json("only_dynamic", 2, 200_000));
    let run = folder.run(&format!("diff cache {} --summary", other.path("cache").display()));
    assert!(run.status == 1 && run.stdout.contains("100000 → 200000"), "{run:?}");
}

#[test]
fn triton_s_json_is_found_anywhere_in_a_package() {
    let (small, large) = (triton_json("only_dynamic", 2, 50_000), triton_json("only_dynamic", 4, 200_000));
    let members: [(&str, &[u8]); 5] = [
        ("a/k.json", &small),
        ("b/k.cubin", MEMORY),
        ("a/k.cubin", MEMORY),
        ("c/k.cubin", MEMORY),
        ("b/k.json", &large),
    ];
    for package in [zip(&members), gzip(&tar(&members))] {
        let expected = json!([[128, 200_000, 1, false], [64, 50_000, 4, false], [128, null, 16, true]]);
        assert_eq!(launches(&Folder::with_input(&package), "input"), expected);
    }
}

#[test]
fn triton_s_json_as_windows_saves_it() {
    let text = format!("\u{feff}{}\r\n", String::from_utf8(triton_json("only_dynamic", 2, 100_000)).unwrap());
    for saved in [text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.into_bytes()] {
        assert_eq!(launches(&cache(&saved), "cache"), json!([[64, 100_000, 2, false]]));
    }
}

#[test]
fn other_json_beside_a_cubin_says_nothing() {
    let negative = br#"{"name": "only_dynamic", "num_warps": 4, "shared": -1}"#.to_vec();
    for text in [triton_json("another", 2, 1000), triton_json("only_dynamic", 0, 1000), negative, b"{".to_vec()] {
        assert_eq!(launches(&cache(&text), "cache"), json!([[128, null, 16, true]]));
    }
}

#[test]
fn local_memory_behind_a_generic_pointer_fails_the_gate() {
    for cubin in [MEMORY, DEBUG, UNLINKED] {
        let run = cudump("kernels -k generic_pointer --fail-on local-memory", cubin);
        assert!(run.status == 1 && run.stdout.contains("256 B of stack in local memory"), "{run:?}");
        cudump("kernels -k no_memory -k only_ --fail-on local-memory", cubin).success();
    }
}

#[test]
fn the_gate_on_local_memory_does_not_pass_a_callee_that_it_cannot_see() {
    let run = cudump("kernels -k calls_elsewhere --fail-on local-memory", UNLINKED);
    assert!(run.status == 2 && run.stderr.contains("its local memory is unknown"), "{run:?}");
}

#[test]
fn spills_to_shared_memory_are_not_local() {
    for name in ["spills_to_shared", "spills_to_both"] {
        let said = include_str!("registers.listing").split_once(&format!("properties for {name}\n")).unwrap().1;
        let said: Vec<u64> = said.lines().next().unwrap().split(' ').filter_map(|word| word.parse().ok()).collect();
        let kernel = kernel(name, "", REGISTERS);
        assert_eq!(kernel["spills"], json!({"stores": said[1], "loads": said[2]}));
        assert_eq!(kernel["uses_local_memory"], said[0] > 0);
    }
    assert_eq!(kernel("spills_to_shared", "", REGISTERS)["shared_spills"], json!({"stores": 24, "loads": 28}));
    cudump("kernels -k spills_to_shared --fail-on spills,local-memory", REGISTERS).success();
    let text = cudump("sass -k spills_to_shared", REGISTERS).success();
    assert!(
        text.contains("24 B of spill stores to shared memory") && text.contains("// spill load from shared memory")
    );
}

#[test]
fn live_registers_are_held_against_what_setmaxnreg_gives() {
    assert_eq!(kernel("reallocates", "", REGISTERS)["reallocated_registers"], json!([24, 104]));
    let text = cudump("sass --live -k reallocates", REGISTERS).success();
    assert!(text.contains("24 or 104 registers by setmaxnreg (64 at launch), at most "), "{text}");
    assert!(squeezed(&cudump("kernels -k reallocates", REGISTERS).success()).contains(" 64 (104) "));
}

#[test]
fn spills_of_a_callee_in_another_section_have_their_lines() {
    for cubin in [CALLS, include_bytes!("calls-unlinked.cubin")] {
        let text = cudump("sass -k recurses", cubin).success();
        assert!(text.contains("\nspills at calls.cu:") && !text.contains("-lineinfo"), "{text}");
    }
}
