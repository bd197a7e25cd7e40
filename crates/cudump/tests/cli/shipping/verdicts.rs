//! A yes needs evidence, and a no means that something will break.

use serde_json::{Value, json};

use super::files::Unit::{DeviceLink, Ordinary, Relocatable};
use super::files::{entry, fatbin, library, linked, ptx, with_code, zip};
use super::{assert_rows, column, run};
use crate::build::{self, Entry, NOP, STORE, patched};
use crate::run::Folder;

fn document(options: &str, file: &[u8]) -> Value {
    run(&format!("runs-on --json {options}"), file).document()
}

/// The verdict, and the reason for the first module that has one.
#[track_caller]
fn verdict(options: &str, file: &[u8]) -> String {
    let answer = &document(options, file)["gpus"][0];
    let words = [&answer["verdict"], &answer["findings"][0]["reason"]].map(Value::as_str);
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn one(targets: &str) -> Vec<u8> {
    fatbin(targets, &["k"])
}

fn from_toolkit(version: u8, sm: u32) -> Entry {
    Entry { payload: patched(build::cubin(sm, "k"), 20, &[version]), ..Entry::cubin(sm, "k") }
}

#[test]
fn an_emptied_module_fails_unless_its_host_registers_nothing() {
    let emptied = library(&[one("sm_80"), one("")]);
    assert_eq!(verdict("--gpu a100", &emptied), "fails emptied");
    assert_eq!(document("--gpu a100", &emptied)["advice"][0]["kind"], "unpruned");

    let importing = |names: &[&str]| {
        let mut object = object::write::Object::new(
            object::BinaryFormat::Elf,
            object::Architecture::X86_64,
            object::Endianness::Little,
        );
        let section = object.add_section(Vec::new(), ".nv_fatbin".into(), object::SectionKind::ReadOnlyData);
        object.append_section_data(section, &one(""), 8);
        for name in names {
            object.add_symbol(object::write::Symbol {
                name: name.as_bytes().into(),
                value: 0,
                size: 0,
                kind: object::SymbolKind::Text,
                scope: object::SymbolScope::Dynamic,
                weak: false,
                section: object::write::SymbolSection::Undefined,
                flags: object::SymbolFlags::None,
            });
        }
        build::archive(&[("a.o", &object.write().unwrap()), ("b.o", &library(&[one("sm_80")]))])
    };
    assert_eq!(verdict("--gpu a100", &importing(&["__cudaRegisterFatBinary"])), "native");
    assert_eq!(verdict("--gpu a100", &importing(&["__cudaRegisterFatBinary", "__cudaRegisterVar"])), "fails emptied");
}

#[test]
fn a_module_of_variables_has_to_load() {
    let text = ptx("90", &[]) + ".visible .const .align 4 .b8 table[1024];\n";
    let variables = build::fatbin(&[Entry { payload: text.into_bytes(), ..entry("compute_90", &[]) }]);
    assert_eq!(verdict("--gpu t4", &library(&[one("sm_75"), variables])), "fails no_image");
    assert_eq!(verdict("--gpu t4", &library(&[one("sm_75"), fatbin("compute_90", &[])])), "native");
}

#[test]
fn an_empty_cubin_is_no_evidence_for_a_yes() {
    assert_eq!(verdict("--gpu t4", &linked(&[DeviceLink(&[], fatbin("sm_75", &[]))])), "unknown");
    let linked_for_default = linked(&[Relocatable("a", one("sm_90")), DeviceLink(&["a"], fatbin("sm_75", &[]))]);
    assert_eq!(verdict("--gpu t4", &linked_for_default), "fails no_image");
    assert_eq!(verdict("--gpu h100", &linked_for_default), "jit jit");

    let for_hopper = build::fatbin(&[entry("sm_80", &[]), entry("sm_90", &["k"])]);
    assert_eq!(verdict("--gpu a100", &for_hopper), "fails empty_image");
    assert_eq!(verdict("--gpu a100", &linked(&[Ordinary(for_hopper), Ordinary(one("sm_80"))])), "native");
}

#[test]
fn kernels_that_the_link_left_out_fail() {
    let link = build::fatbin(&[entry("sm_80", &["a"]), entry("sm_90", &["a", "b"])]);
    let sources = [Relocatable("a", fatbin("sm_80 sm_90", &["a"])), Relocatable("b", fatbin("sm_90", &["b"]))];
    let [a, b] = sources;
    let file = linked(&[a, b, DeviceLink(&["a", "b"], link)]);
    assert_eq!(verdict("--gpu h100", &file), "native");
    assert_eq!(verdict("--gpu a100", &file), "fails not_linked");
    assert_eq!(column(&document("--gpu a100", &file)["gpus"][0]["findings"][0]["kernels"], "name"), json!(["b"]));
}

#[test]
fn damage_to_the_image_that_is_loaded_is_no_yes() {
    let large = with_code("sm_80", &[("k", &STORE.repeat(4096))]).with_flags(build::ZSTD);
    let file = patched(build::fatbin(&[large]), 16 + 64, b"junk");
    let run = run("runs-on --json --gpu a100", &file);
    assert_eq!((run.status, &run.document()["gpus"][0]["verdict"]), (2, &json!("unknown")));
}

#[test]
fn a_stub_fails_where_its_generation_has_real_code() {
    let image = |target, special: &[u8]| with_code(target, &[("plain", &STORE), ("special", special)]);
    let file = build::fatbin(&[image("sm_90", &NOP), image("sm_100", &NOP), image("sm_100a", &STORE)]);
    assert_eq!([verdict("--gpu h100", &file), verdict("--gpu b200", &file)], ["native", "native"]);
    assert_eq!(verdict("--gpu b300 --allow special", &file), "native");
    assert_eq!(run("prune --dry-run --json --gpu b300", &file).document()["gpus"][0]["failing_before"], 1);
    let failed = run("runs-on --gpu b300", &file);
    assert_eq!(failed.status, 1);
    assert_rows(
        &failed.stdout,
        &[
            "sm_103 (B300, GB300): fails for 1 kernel",
            "stubs in sm_100, real only in sm_100a: 1 kernel does not run in input",
            "special",
            "build with -gencode arch=compute_103a,code=sm_103a",
        ],
    );
}

#[test]
fn a_stub_with_a_twin_for_the_gpu_is_not_launched() {
    let image = |target, volta: &[u8], turing: &[u8]| with_code(target, &[("mha_sm70", volta), ("mha_sm75", turing)]);
    let with = |turing| build::fatbin(&[image("sm_70", &STORE, &NOP), image("sm_75", &NOP, turing)]);
    assert_eq!(verdict("--gpu t4", &with(&STORE)), "native");
    assert_eq!(verdict("--gpu t4", &with(&NOP)), "fails stub");
}

#[test]
fn a_program_picks_among_loose_cubins() {
    let (ampere, hopper) = (build::cubin(80, "a"), build::cubin(90, "h"));
    let cubins =
        zip(&[("k/sm80/k.cubin", &ampere), ("k/sm90/k.cubin", &hopper), ("k/k.ptx", ptx("90", &["h"]).as_bytes())]);
    let answer = &document("--gpu h100", &cubins)["gpus"][0];
    assert_eq!((&answer["verdict"], &answer["modules"]["for_other_gpus"]), (&json!("native"), &json!(2)));
    assert_eq!(verdict("--gpu b200", &cubins), "jit jit");
    assert_rows(&run("runs-on --gpu t4", &cubins).stdout, &["no code for sm_75: nothing runs in k (3 kernels)"]);
}

#[test]
fn one_package_does_not_speak_for_the_cubins_of_another() {
    let (ampere, hopper) = (build::cubin(80, "a"), build::cubin(90, "h"));
    let installed = zip(&[("env/a/k.cubin", &ampere), ("env/h/k.cubin", &hopper), ("env/h-1.dist-info/RECORD", b"")]);
    let answer = document("--gpu h100", &installed);
    assert_eq!(column(&answer["gpus"][0]["libraries"], "verdict"), json!(["fails", "native"]));
    assert_eq!(answer["advice"][0]["message"], "install a build of a with code for sm_90");
}

#[test]
fn a_library_that_dispatches_needs_only_some_code_and_is_not_rebuilt() {
    let modules = [one("sm_80 sm_90"), one("sm_90a"), one("compute_75")];
    let named = |name, modules: &[Vec<u8>]| zip(&[(name, &library(modules))]);
    assert_eq!(verdict("--gpu a100 --no-jit", &named("libcublasLt.so.13", &modules)), "native");
    assert_eq!(verdict("--gpu a100", &named("libmine.so", &modules)), "fails no_image");
    assert_eq!(verdict("--gpu a100", &named("libcublas.so.13", &[one("sm_80"), one("")])), "unknown emptied");

    let answer = document("--gpu v100", &named("libcublas.so.13", &[build::fatbin(&[from_toolkit(130, 80)])]));
    assert_eq!(answer["fix"], Value::Null);
    assert_eq!(
        answer["advice"][0]["message"],
        "install a release of cuBLAS with code for sm_70 (CUDA 12.9 or earlier)"
    );
}

#[test]
fn old_modules_do_not_carry_a_library_whose_release_dropped_the_gpu() {
    let of_toolkit = |version, sm| build::fatbin(&[from_toolkit(version, sm)]);
    let with = |toolkit| zip(&[("libcusparse.so.12", &library(&[of_toolkit(toolkit, 80), of_toolkit(118, 70)]))]);
    assert_eq!(verdict("--gpu v100", &with(129)), "native");
    assert_eq!(verdict("--gpu v100", &with(130)), "fails no_image");
    run("prune --dry-run --gpu v100", &with(130)).error(&["no code in it runs on sm_70"]);
}

#[test]
fn an_old_driver_is_the_only_fault_of_a_library_that_has_code_for_the_gpu() {
    let modules = [90, 100].map(|sm| build::fatbin(&[from_toolkit(130, sm)]));
    let answer = document("--gpu h100 --driver 570.86", &zip(&[("libcublas.so.13", &library(&modules))]));
    assert_eq!(column(&answer["gpus"][0]["findings"], "reason"), json!(["driver_before_toolkit"]));
    assert_eq!(column(&answer["advice"], "kind"), json!(["driver"]));
}

#[test]
fn a_loose_file_without_kernels_does_not_speak_for_those_with() {
    let helper = b".version 7.0\n.target sm_75\n.visible .func f()\n{\nret;\n}\n";
    let set = zip(&[("a.cubin", &build::cubin(80, "a")), ("f.ptx", helper)]);
    assert_eq!([verdict("--gpu a100", &set), verdict("--gpu h100", &set)], ["native", "fails no_image"]);
    assert_eq!(verdict("--gpu h100", &zip(&[("f.ptx", helper)])), "jit jit");
    let pruned = run("prune --dry-run --json --gpu h100", &set).document();
    assert_eq!(column(&pruned["files"][0]["targets"], "removed"), json!([0]));
}

#[test]
fn a_library_that_is_cut_within_its_magic_number_is_no_yes() {
    let package = zip(&[("good.so", &library(&[one("sm_80")])), ("cut.so", b"\x7fEL")]);
    assert_eq!(verdict("--gpu a100", &package), "unknown");
}

#[test]
fn advice_fits_the_cause() {
    let answer = document("--gpu a100 --driver 520", &build::fatbin(&[from_toolkit(128, 80)]));
    assert_eq!((&answer["advice"][0]["kind"], &answer["fix"]), (&json!("driver"), &Value::Null));
    let answer = document("--gpu b200 --driver 550", &build::fatbin(&[from_toolkit(124, 80)]));
    assert_eq!(answer["advice"][0]["message"], "install driver 570 (CUDA 12.8) or later");
}

#[test]
fn one_toolkit_and_pytorch_accept_the_list_of_architectures() {
    let fix =
        |gpus: &str, entries: &[Entry]| document(&format!("--gpu {gpus}"), &build::fatbin(entries))["fix"].clone();
    let old = fix("5090", &[from_toolkit(90, 30), from_toolkit(90, 60)]);
    assert_eq!((&old["torch_cuda_arch_list"], &old["toolkit"]), (&json!("6.0;12.0"), &json!("12.8")));
    let new = fix("v100", &[from_toolkit(130, 110), from_toolkit(130, 90)]);
    assert_eq!((&new["torch_cuda_arch_list"], &new["toolkit"]), (&json!("7.0;9.0"), &json!("12.9")));

    let apart = fix("k80,5090", &[from_toolkit(124, 80)]);
    assert_eq!(apart["gencode"], json!(["-gencode arch=compute_120,code=sm_120"]));
    assert!(apart["notes"].to_string().contains("sm_37 needs a build of its own, with CUDA 11.8 or earlier"));
    assert_eq!(fix("3.0", &[from_toolkit(124, 80)])["torch_cuda_arch_list"], "");
}

#[test]
fn many_failing_libraries_fit_one_screen() {
    let kernels: Vec<_> = (0..50).map(|number| format!("kernel_{number}")).collect();
    let kernels: Vec<_> = kernels.iter().map(String::as_str).collect();
    let names: Vec<_> = (0..40).map(|number| format!("lib{number}.so")).collect();
    let file = library(&[fatbin("sm_80", &kernels)]);
    let wheel = zip(&names.iter().map(|name| (&**name, &file[..])).collect::<Vec<_>>());
    let text = Folder::with_input(&wheel).run("runs-on input --gpu t4").stdout;
    assert!(text.lines().count() <= 24, "{text}");
    assert_rows(
        &text,
        &["sm_75 (T4, RTX 2080): fails, nothing runs", "no code for sm_75: likewise in 37 more libraries (--all)"],
    );
}

/// A library whose host code has these strings.
fn registering(names: &str, entries: &[Entry]) -> Vec<u8> {
    let strings = names.replace(' ', "\0") + "\0";
    build::elf_object(&[(".nv_fatbin", &build::fatbin(entries)), (".rodata", strings.as_bytes())])
}

#[test]
fn a_kernel_that_the_host_registers_must_be_in_the_image() {
    let (few, all) = (entry("sm_80", &["plain"]), entry("sm_89", &["plain", "special"]));
    let file = registering("plain special", &[few.clone(), all.clone()]);
    assert_eq!([verdict("--gpu a100", &file), verdict("--gpu 4090", &file)], ["fails missing_kernel", "native"]);
    assert_eq!(column(&document("--gpu a100", &file)["gpus"][0]["findings"][0]["kernels"], "name"), json!(["special"]));
    assert_eq!(verdict("--gpu a100 --allow special", &file), "native");
    assert_eq!(
        verdict("--gpu a100", &registering("plain very_special", &[few.clone(), all.clone()])),
        "fails missing_kernel"
    );
    assert_eq!(verdict("--gpu a100", &registering("plain specials", &[few, all])), "native");

    let oldest_last = [entry("compute_90", &["plain"]), entry("sm_80", &["plain", "special"])];
    assert_eq!(verdict("--gpu b200", &registering("plain special", &oldest_last)), "fails missing_kernel");
}

#[test]
fn a_kernel_of_a_later_generation_is_a_warning() {
    let file = registering("plain special", &[entry("sm_75", &["plain"]), entry("sm_80", &["plain", "special"])]);
    assert_eq!(verdict("--gpu t4", &file), "native");
    let stubs = &document("--gpu t4 --deep", &file)["gpus"][0]["stubs"];
    assert_eq!([column(stubs, "name"), column(stubs, "does")], [json!(["special"]), json!(["missing"])]);
}

#[test]
fn a_target_that_is_there_is_not_advised() {
    let file = build::fatbin(&[with_code("sm_80", &[("k", &STORE)]), with_code("sm_86", &[("k", &NOP)])]);
    let answer = document("--gpu 3090", &file);
    assert_eq!((column(&answer["advice"], "kind"), &answer["fix"]), (json!(["source"]), &json!(null)));
}

#[test]
fn a_stub_beside_a_real_instance_of_its_template_is_not_launched() {
    let image = |target, large: &[u8]| with_code(target, &[("_Z4gemmILi64EEvv", &STORE), ("_Z4gemmILi256EEvv", large)]);
    assert_eq!(verdict("--gpu 3090", &build::fatbin(&[image("sm_80", &STORE), image("sm_86", &NOP)])), "native");
    let special = build::fatbin(&[image("sm_100a", &STORE), image("sm_100", &NOP)]);
    assert_eq!(verdict("--gpu b300", &special), "fails stub");
}

#[test]
fn a_trap_in_place_of_tensor_cores_is_a_stub() {
    let assembled = |text: &str| {
        let folder = Folder::with_input(format!("{text}\nSTG.E desc[UR4][R2.64], R5\nEXIT\n").as_bytes());
        folder.run("asm --raw --arch 100 input -o code").success();
        folder.new_files().remove("code").unwrap()
    };
    let with = |real: &str, fallback: &str| {
        let image = |target, text| with_code(target, &[("gemm", &assembled(text))]);
        build::fatbin(&[image("sm_100", fallback), image("sm_100a", real)])
    };
    let (product, trap) = ("HMMA.16816.F32 R4, R8, R12, R4", "@P0 BPT.TRAP 0x1");
    assert_eq!(verdict("--gpu b300", &with(product, "NOP")), "native");
    assert_eq!(verdict("--gpu b300", &with("NOP", trap)), "native");
    assert_eq!(verdict("--gpu b300", &with(product, trap)), "fails stub");

    let folder = Folder::with_input(&with(product, trap));
    let pruned = folder.run("prune input --drop sm_100a -o output --json").document();
    assert_eq!(pruned["gpus"][0]["loss"]["stubs"], json!(["gemm"]));
    assert_eq!(verdict("--gpu b200", &folder.new_files()["output"]), "fails pruned_kernel");
}

#[test]
fn instances_whose_arguments_depend_on_the_target_are_not_missed() {
    let [ampere, ada, launched] = ["_Z4sortILi800EEvv", "_Z4sortILi890EEvv", "_Z4sortILi0EEvv"];
    let with = |kernels: &[&str]| {
        registering(&format!("{launched} {ada}"), &[entry("sm_80", kernels), entry("sm_89", &[launched, ada])])
    };
    assert_eq!(verdict("--gpu a100", &with(&[launched, ampere])), "native");
    assert_eq!(verdict("--gpu a100", &with(&[launched])), "fails missing_kernel");
}

#[test]
fn an_excused_stub_does_not_hide_a_missing_kernel() {
    let real = with_code("sm_100a", &[("plain", &STORE), ("stub", &STORE), ("gone", &STORE)]);
    let file = registering("plain stub gone", &[with_code("sm_100", &[("plain", &STORE), ("stub", &NOP)]), real]);
    assert_eq!(document("--gpu b300", &file)["gpus"][0]["failing_kernels"], 2);
    assert_eq!(verdict("--gpu b300 --allow stub", &file), "fails missing_kernel");
}

#[test]
fn the_loss_of_a_registered_kernel_is_told_before_and_after_pruning() {
    let file = registering("plain special", &[entry("sm_90", &["plain"]), entry("sm_90a", &["plain", "special"])]);
    assert_eq!(run("size --json", &file).document()["savings"]["drop"][1]["then_fails"], json!(["sm_90"]));
    let folder = Folder::with_input(&file);
    let loss = &folder.run("prune input --drop sm_90a -o output --json").document()["gpus"][0]["loss"];
    assert_eq!((&loss["after"], &loss["failing_kernels"]), (&json!("fails"), &json!(1)));
    let pruned = folder.new_files().remove("output").unwrap();
    assert_eq!([verdict("--gpu h100", &file), verdict("--gpu h100", &pruned)], ["native", "fails pruned_kernel"]);
    assert_eq!(verdict("--gpu h100 --allow special", &pruned), "native");
}

#[test]
fn a_library_without_section_headers_is_judged() {
    let stripped = |target| patched(patched(library(&[one(target)]), 0x28, &[0; 8]), 0x3c, &[0; 4]);
    let beside_a_good_one = |target| zip(&[("a.so", &library(&[one("sm_80")])), ("b.so", &stripped(target))]);
    assert_eq!(verdict("--gpu a100", &beside_a_good_one("sm_90")), "unknown no_image");
    assert_eq!(verdict("--gpu a100", &beside_a_good_one("sm_80")), "native");
}
