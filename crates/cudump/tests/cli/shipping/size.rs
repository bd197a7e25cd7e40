use std::fs;

use serde_json::{Value, json};

use super::files::{Unit, conda, entry, fatbin, library, linked, noise, zip};
use super::{assert_rows, column, run};
use crate::build::{self, Entry, cubin_of_class, elf_object};
use crate::run::{Folder, SAMPLE};

fn with_code(sm: u32, kernels: &[(&str, &[u8])]) -> Entry {
    Entry { payload: cubin_of_class(true, sm, kernels), ..Entry::cubin(sm, "") }
}

fn sizes(options: &str, file: &[u8]) -> Value {
    let run = run(&format!("size --json {options}"), file);
    assert_eq!((run.status, &*run.stderr), (0, ""));
    run.document()
}

/// Follows the names through the first breakdown.
#[track_caller]
fn row<'v>(sizes: &'v Value, names: &[&str]) -> &'v Value {
    names.iter().fold(&sizes["breakdowns"][0], |parent, name| {
        let found = parent["rows"].as_array().unwrap().iter().find(|row| row["name"] == *name);
        found.unwrap_or_else(|| panic!("{name} is not in {}", column(&parent["rows"], "name")))
    })
}

fn assert_adds_up(whole: &Value, rows: &Value) {
    let Some(rows) = rows.as_array() else { return };
    for field in ["stored", "unpacked", "download"] {
        assert_eq!(
            rows.iter().filter_map(|row| row[field].as_u64()).reduce(|a, b| a + b),
            whole[field].as_u64(),
            "{field}"
        );
    }
    rows.iter().for_each(|row| assert_adds_up(row, &row["rows"]));
}

#[test]
fn every_level_adds_up_to_the_file() {
    let group = build::fatbin_of_bytes(&build::group(&[entry("sm_80", &["a"]), entry("compute_80", &["a"])]));
    let mixed = elf_object(&[
        (".nv_fatbin", &[SAMPLE, &[0; 24], &group].concat()),
        (".rodata", &[b"x", SAMPLE].concat()),
        (".debug_info", &[1; 99]),
    ]);
    let relocatable =
        linked(&[Unit::Relocatable("a", SAMPLE.into()), Unit::DeviceLink(&["a"], fatbin("sm_80 lto_80", &["a"]))]);
    let archive = build::archive(&[("a.o", &mixed), ("b.o", &relocatable), ("note", b"odd")]);
    for file in [SAMPLE.to_vec(), build::cubin(80, "k"), build::pe_library(b".nv_fatb", SAMPLE), mixed, archive.clone()]
    {
        for options in ["", "--all --by file,arch,template,kernel,section", "--by section,kernel"] {
            let sizes = sizes(options, &file);
            assert_eq!(sizes["total"]["stored"], file.len());
            sizes["breakdowns"]
                .as_array()
                .unwrap()
                .iter()
                .for_each(|table| assert_adds_up(&sizes["total"], &table["rows"]));
        }
    }
    let members: [(&str, &[u8]); 2] = [("k.a", &archive), ("README", b"text")];
    let wheel = zip(&members);
    let of_wheel = sizes("--by arch,file,kernel", &wheel);
    assert_eq!(
        (&of_wheel["total"]["stored"], &of_wheel["total"]["download"]),
        (&json!(archive.len() + 4), &json!(wheel.len()))
    );
    assert_adds_up(&of_wheel["total"], &of_wheel["breakdowns"][0]["rows"]);
    assert_eq!(sizes("", &conda(&members))["total"]["download"], Value::Null);
}

#[test]
fn instantiations_group_under_their_template() {
    let code = [("_Z5scaleIfEvPT_", &[1; 160][..]), ("_Z5scaleIdEvPT_", &[2; 320]), ("copy.v2", &[3; 16])];
    let sizes = sizes(
        "--by template,kernel,section",
        &library(&[build::fatbin(&[with_code(80, &code), with_code(90, &code)])]),
    );
    assert_eq!(row(&sizes, &["scale<>"])["instances"], 2);
    assert_eq!(row(&sizes, &["scale<>", "void scale<double>(double*)", ".nv_fatbin/.text"])["stored"], 640);
    assert_eq!(row(&sizes, &["copy.v2", "copy.v2", ".nv_fatbin/.nv.constant0"])["stored"], 16);
}

#[test]
fn only_what_is_cut_out_of_compressed_bytes_is_an_estimate() {
    let packed = with_code(90, &[("a", &[0; 4096]), ("b", &[0; 1024])]).with_flags(build::LZ4);
    let file = build::fatbin(&[
        with_code(80, &[("a", &noise(1, 40_000))]),
        with_code(86, &[("a", &[0; 40_000])]),
        packed.clone(),
    ]);
    let wheel = zip(&[("k", &file)]);
    let sizes = sizes("--by file,arch,kernel", &wheel);
    let marks =
        |names: &[&str]| ["stored_is_estimate", "download_is_estimate"].map(|mark| row(&sizes, names)[mark] == true);
    assert_eq!([marks(&["k"]), marks(&["k", "sm_90"])], [[false, false], [false, true]]);
    assert_eq!([marks(&["k", "sm_80", "a"]), marks(&["k", "sm_90", "a"])], [[false, true], [true, true]]);
    let target = row(&sizes, &["k", "sm_90"]);
    assert_eq!(
        (&target["stored"], &target["unpacked"]),
        (&json!(packed.to_bytes().len()), &json!(64 + packed.payload.len()))
    );
    // The noise is nearly all of the download, although the zeros are as large.
    assert!((38_000..42_000).contains(&row(&sizes, &["k", "sm_80"])["download"].as_u64().unwrap()));
    assert!(run("size --by arch,kernel", &file).success().contains(" ~"));
}

#[test]
fn relocatable_code_is_one_row_unless_all_is_asked_for() {
    let source = fatbin("compute_80", &["a"]);
    let file = linked(&[Unit::Relocatable("a", source.clone()), Unit::DeviceLink(&["a"], fatbin("sm_80", &["a"]))]);
    assert_eq!(row(&sizes("--by arch", &file), &["[relocatable code]"])["stored"], source.len() - 16);
    assert_eq!(row(&sizes("--by arch --all", &file), &["compute_80"])["stored"], source.len() - 16);
}

#[test]
fn finds_repeated_kernels_and_identical_code() {
    let (same, other) = (noise(1, 1600), noise(2, 1600));
    let module = |kernels: &[(&str, &[u8])]| build::fatbin(&[with_code(80, kernels), with_code(90, kernels)]);
    let file = library(&[
        module(&[("_ZN15_GLOBAL__N_aaaa4fillEv", &noise(3, 8000)), ("left", &same), ("alone", &other)]),
        module(&[("_ZN15_GLOBAL__N_bbbb4fillEv", &noise(4, 8000)), ("right", &same)]),
    ]);
    let duplicates = &sizes("", &file)["duplicates"];
    assert_eq!(column(duplicates, "kind"), json!(["repeated", "identical"]));
    assert_eq!(column(duplicates, "names"), json!([["(anonymous namespace)::fill()"], ["left", "right"]]));
    assert_eq!(column(&duplicates[0]["places"], "module"), json!([1, 2]));
    assert!((16_000..18_000).contains(&duplicates[0]["wasted"]["stored"].as_u64().unwrap()));
}

#[test]
fn kernels_with_other_constants_are_not_identical() {
    let code = noise(1, 1600);
    let kinds = |right: &[u8]| {
        let constants: [(&str, u64, &[u8]); 2] =
            [(".nv.constant2.left", 1, b"same"), (".nv.constant2.right", 1, right)];
        let cubin = build::cubin_with_sections(true, 80, &[("left", &code), ("right", &code)], &constants);
        column(&sizes("", &cubin)["duplicates"], "kind")
    };
    assert_eq!([kinds(b"same"), kinds(b"else")], [json!(["identical"]), json!([])]);
}

#[test]
fn tells_what_dropping_a_target_saves_and_costs() {
    let targets = ["sm_70", "sm_80", "sm_86", "sm_90", "compute_90"];
    let file = library(&[fatbin(&targets.join(" "), &["k"]), fatbin("sm_70", &[])]);
    let drop = &sizes("", &file)["savings"]["drop"];
    assert_eq!(column(drop, "target"), json!(targets));
    assert_eq!(drop[1]["saves"]["stored"], entry("sm_80", &["k"]).to_bytes().len());
    let later = ["sm_100", "sm_101", "sm_103", "sm_107", "sm_110", "sm_120", "sm_121"];
    assert_eq!(column(drop, "then_fails"), json!([["sm_70", "sm_75"], ["sm_80"], [], [], later]));
    assert_eq!(column(drop, "then_jit"), json!([[], [], [], ["sm_90"], []]));
}

#[test]
fn estimates_what_zstd_saves() {
    let half_noise = with_code(80, &[("a", &[noise(1, 50_000), vec![0; 50_000]].concat())]);
    let recompress = &sizes("", &build::fatbin(std::slice::from_ref(&half_noise)))["savings"]["recompress"];
    assert!((49_000..51_000).contains(&recompress["saves"]["stored"].as_u64().unwrap()), "{recompress}");
    assert_eq!(recompress["needs_driver"], 550);
    assert_eq!(sizes("", &build::fatbin(&[half_noise.with_flags(build::ZSTD)]))["savings"]["recompress"], Value::Null);
}

#[test]
fn against_shows_only_what_changed() {
    let build = |grows: usize, other| {
        build::fatbin(&[with_code(80, &[("stays", &[1; 64]), ("grows", &vec![2; grows]), (other, &[3; 160])])])
    };
    let folder = Folder::with_input(&build(3200, "comes"));
    fs::write(folder.path("old"), build(1200, "going")).unwrap();
    let text = folder.run("size input --against old --by file,kernel").success();
    let line = |name| text.lines().find(|line| line.trim_start().starts_with(name)).unwrap_or_default();
    assert!(
        line("grows").contains("+2.00 kB") && line("comes").ends_with("new") && line("going").ends_with("gone"),
        "{text}"
    );
    assert!(line("total").contains("+2.00 kB") && line("stays").is_empty() && line("old").is_empty(), "{text}");
    assert_eq!(folder.run("size old --against old").success().lines().count(), 1);
}

#[test]
fn max_is_a_gate_on_the_size_on_disk() {
    let wheel = zip(&[("k", &build::fatbin(&[with_code(80, &[("a", &[0; 100_000])])]))]);
    run(&format!("size --max {}", wheel.len()), &wheel).success();
    let over = run(&format!("size --max {}", wheel.len() - 3), &wheel);
    assert_eq!(over.status, 1);
    assert_rows(&over.stdout, &[&format!("input is 3 B over the limit of {} B", wheel.len() - 3)]);
}

#[test]
fn line_and_debug_information_is_a_cost_of_its_own() {
    let sections: [(&str, u64, &[u8]); 4] = [
        (".debug_line", 1, &[1; 3000]),
        (".nv_debug_ptx_txt.77", 1, &[2; 20_000]),
        (".rela.nv_debug_line_sass", 1, &[0; 48]),
        (".debug_frame", 1, &[3; 500]),
    ];
    let cubin = build::cubin_with_sections(true, 80, &[("k", &[4; 1600])], &sections);
    assert_eq!(sizes("", &cubin)["savings"]["debug_information"]["stored"], 23_048);
    assert_eq!(row(&sizes("--by kernel", &cubin), &["[line and debug information]"])["stored"], 23_048);
    let text = run("size", &cubin).success();
    assert!(text.lines().next().unwrap().ends_with("its line and debug information"), "{text}");
    assert_rows(&text, &["no -lineinfo or -G 23.0 kB profilers and debuggers show no source lines"]);

    let (location, dwarf) = ("\t.loc\t1 2 3\n", ".file 1 \"k.cu\"\n.section .debug_str\n{\n.b8 1\n}\n");
    let ptx =
        |location: &str, dwarf| format!("{}.entry k()\n{{\n.local .b8 a;\n{location}ret;\n}}\n{dwarf}", build::PTX);
    let debug_information = |ptx: String| sizes("", ptx.as_bytes())["savings"]["debug_information"]["stored"].clone();
    assert_eq!(debug_information(ptx(location, dwarf)), location.len() + dwarf.len());
    assert_eq!(debug_information(ptx("", "")), Value::Null);
}

#[test]
fn long_names_do_not_widen_a_table_in_a_pipe() {
    let name = "k".repeat(3000);
    let wheel = zip(&[(&name, &library(&vec![fatbin("sm_80 sm_90", &[&name]); 2])), ("b", SAMPLE)]);
    for command in ["size", "size --by file,kernel", "info", "prune --gpu a100 --dry-run"] {
        let text = run(command, &wheel).success();
        assert!(text.contains("kkk…kkk") && text.lines().all(|line| line.chars().count() <= 120), "{text}");
    }
}

#[test]
fn loose_files_can_be_dropped_too() {
    let wheel = zip(&[("a", &build::cubin(80, "k")), ("b", &build::cubin(86, "k"))]);
    assert_eq!(column(&sizes("", &wheel)["savings"]["drop"], "then_fails"), json!([["sm_80"], []]));
}
