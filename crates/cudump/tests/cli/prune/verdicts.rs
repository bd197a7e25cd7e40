//! Pruning never improves a GPU's verdict, and leaves that of a GPU that it is for as it was.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::build::{self, Entry, NOP, STORE};
use crate::run::Folder;
use crate::shipping::files::Unit::{DeviceLink, Ordinary, Relocatable};
use crate::shipping::files::{entry, fatbin, library, linked, ptx, with_code, zip};

const TARGETS: [&str; 11] = [
    "sm_75",
    "sm_80",
    "sm_86",
    "sm_90",
    "sm_90a",
    "sm_100",
    "sm_100a",
    "sm_100f",
    "sm_120",
    "compute_80",
    "compute_90",
];
const GPUS: [&str; 7] = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_103", "sm_120"];
const FROM_GOOD_TO_BAD: [&str; 4] = ["native", "jit", "unknown", "fails"];

fn verdicts(folder: &Folder, file: &str) -> BTreeMap<String, usize> {
    let document: serde_json::Value =
        serde_json::from_str(&folder.run(&format!("runs-on --json {file}")).stdout).unwrap();
    let rank =
        |answer: &serde_json::Value| FROM_GOOD_TO_BAD.iter().position(|&word| answer["verdict"] == word).unwrap();
    document["gpus"]
        .as_array()
        .unwrap()
        .iter()
        .map(|answer| (answer["gpu"].as_str().unwrap().into(), rank(answer)))
        .collect()
}

/// Mostly kernels, but also what nvcc makes of a file with only host code or variables, and of `#if __CUDA_ARCH__`.
fn random_module(random: &mut Rng) -> Vec<u8> {
    let targets: Vec<_> = TARGETS.into_iter().filter(|_| random.u8(..10) < 6).collect();
    let variables = |target: &str| Entry {
        payload: (ptx(&target[8..], &[]) + ".global .b8 table[4];\n").into_bytes(),
        ..entry(target, &[])
    };
    let kind = random.u8(..8);
    let entries = targets.into_iter().filter_map(|target| match (kind, target.starts_with("sm_")) {
        (0, _) => Some(entry(target, &[])),
        (1, is_cubin) => (!is_cubin).then(|| variables(target)),
        (2, _) if !target.contains("90") => Some(entry(target, &[])),
        (3, true) => Some(with_code(target, &[("k", if target.ends_with('a') { &STORE } else { &NOP })])),
        _ => Some(entry(target, &["k"])),
    });
    build::fatbin(&entries.collect::<Vec<_>>())
}

fn random_input(random: &mut Rng) -> Vec<u8> {
    let mut units: Vec<_> = (0..random.u8(1..4)).map(|_| Ordinary(random_module(random))).collect();
    match random.u8(..5) {
        0 => units.push(DeviceLink(&[], fatbin("sm_75", &[]))),
        1 => units.extend([Relocatable("a", fatbin("sm_80 sm_90", &["a"])), DeviceLink(&["a"], fatbin("sm_75", &[]))]),
        _ => {}
    }
    let name = if random.u8(..4) == 0 { "libcublas.so.13" } else { "libk.so" };
    let (object, ampere, hopper) = (linked(&units), build::cubin(80, "a"), build::cubin(90, "h"));
    let members = [(name, &object[..]), ("a.cubin", &ampere), ("h.cubin", &hopper)];
    zip(&members[..if random.u8(..4) == 0 { 3 } else { 1 }])
}

#[test]
fn pruning_for_a_gpu_keeps_its_verdict_and_improves_no_other() {
    let mut pruned = 0;
    for seed in 0..120 {
        let random = &mut Rng::with_seed(seed);
        let folder = Folder::with_input(&random_input(random));
        let gpus = [*random.choice(&GPUS).unwrap(), *random.choice(&GPUS).unwrap()];
        if folder.run(&format!("prune input --gpu {} -o output", gpus.join(","))).status != 0 {
            continue;
        }
        pruned += 1;
        let (before, after) = (verdicts(&folder, "input"), verdicts(&folder, "output"));
        for (gpu, &was) in &before {
            // "Unknown" is a no as well, and a library that dispatches may hide why.
            let is_right = if gpus.contains(&&**gpu) { after[gpu] == was } else { after[gpu] >= was.min(2) };
            assert!(is_right, "seed {seed}, for {gpus:?}: {gpu} went from {was} to {}", after[gpu]);
        }
    }
    assert!(pruned >= 60, "only {pruned} inputs were pruned");
}

#[test]
fn dropping_a_target_improves_no_verdict() {
    let image = |target, special: &[u8]| with_code(target, &[("plain", &STORE), ("special", special)]);
    let folder =
        Folder::with_input(&build::fatbin(&[image("sm_90", &NOP), image("sm_100", &NOP), image("sm_100a", &STORE)]));
    for choice in ["--drop sm_100a", "--keep sm_90,sm_100"] {
        assert_eq!(folder.run(&format!("prune input {choice} -o output")).status, 0);
        let after = verdicts(&folder, "output");
        assert_eq!(["sm_90", "sm_100", "sm_103"].map(|gpu| FROM_GOOD_TO_BAD[after[gpu]]), ["native", "fails", "fails"]);
        assert!(!folder.run("info output").stdout.contains("100a"));
    }
    // The note outlives a second pruning.
    assert_eq!(folder.run("prune output --gpu b300 -o again").status, 0);
    assert!(folder.run("runs-on again --gpu b300").stdout.contains("special"));
}

#[test]
fn a_library_that_dispatches_loses_its_modules_for_other_gpus_and_says_for_which() {
    let large = with_code("sm_90a", &[("k", &STORE.repeat(1000))]);
    let input = zip(&[("libcublas.so.13", &library(&[fatbin("sm_80 sm_90", &["k"]), build::fatbin(&[large])]))]);
    let folder = Folder::with_input(&input);
    assert_eq!(folder.run("prune input --gpu a100 -o output").status, 0);
    let after = verdicts(&folder, "output");
    assert_eq!([after["sm_80"], after["sm_86"]].map(|rank| FROM_GOOD_TO_BAD[rank]), ["native", "unknown"]);
    assert!(!folder.run("info output").stdout.contains("90a"));
    // An emptied module cannot be the one that serves a GPU which nothing else fits.
    assert_eq!(FROM_GOOD_TO_BAD[after["sm_90"]], "fails");
}

#[test]
fn the_note_has_the_header_that_fatbinary_gives_ptx() {
    let large = with_code("sm_90a", &[("k", &STORE.repeat(1000))]);
    let input = library(&[fatbin("sm_80", &["k"]), build::fatbin(&[large])]);
    let folder = Folder::with_input(&zip(&[("libcublas.so.13", &input)]));
    assert_eq!(folder.run("prune input --gpu a100 -o output").status, 0);
    let mut pruned = Vec::new();
    let mut package =
        zip::ZipArchive::new(std::io::Cursor::new(std::fs::read(folder.path("output")).unwrap())).unwrap();
    std::io::copy(&mut package.by_index(0).unwrap(), &mut pruned).unwrap();
    let header = &pruned[memchr::memmem::find(&pruned, b"// cudump 1").unwrap() - 0x50..];
    assert_eq!([header[0], header[4], header[0x14], header[0x40], header[0x44]], [1, 0x50, 0x40, 0x48, 0]);
}

#[test]
fn reads_the_note_of_the_first_version() {
    let text =
        "// cudump 1: this module had no code for sm_80 sm_89\n.version 8.0\n.target sm_90a\n.address_size 64\n\0";
    let note = build::fatbin(&[Entry { payload: text.into(), ..entry("compute_90a", &[]) }]);
    let folder = Folder::with_input(&zip(&[("libcudnn.so.9", &library(&[fatbin("sm_80 sm_90", &["k"]), note]))]));
    let verdicts = verdicts(&folder, "input");
    assert_eq!(["sm_80", "sm_89", "sm_90"].map(|gpu| FROM_GOOD_TO_BAD[verdicts[gpu]]), ["native", "native", "unknown"]);
}
