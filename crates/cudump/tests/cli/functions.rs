//! `-sort`, `-findex`, `-ltext` and `-xtext`.

use crate::build::{self, Entry, NOP, SPECIFIC, fatbin};
use crate::run::{Folder, SAMPLE, cuobjdump, cuobjdump_as};

/// Its kernels are the symbols 2, 3 and 4.
fn three_kernels() -> Vec<u8> {
    build::cubin_of_class(true, 80, &[("b", &NOP), ("a", &NOP.repeat(2)), ("C", &NOP)])
}

fn functions(options: &str) -> String {
    let text = cuobjdump(options, &three_kernels()).success();
    text.lines().filter_map(|line| line.split_once("Function ")).map(|(_, name)| name.replace([':', ' '], "")).collect()
}

#[test]
fn sort_goes_by_bytes() {
    assert_eq!(functions("-sass"), "baC");
    assert_eq!(functions("-sass -res-usage -sort"), "CabCab");
    assert_eq!(functions("-sass -sort -fun b,C"), "Cb");
}

#[test]
fn an_index_chooses_like_a_name() {
    let by_name = cuobjdump("-sass -fun a", &three_kernels()).success();
    assert_eq!(cuobjdump("-sass -findex 0x3", &three_kernels()).success(), by_name);
    assert_eq!(functions("-res-usage -findex 0"), "baC");
    assert_eq!(functions("-res-usage -findex 3 -fun a,b"), "a");
    assert_eq!(functions("-res-usage -findex 3 -fun b"), "");
    cuobjdump("-sass -findex 99", &three_kernels()).failure(&["no cubin has a symbol 99"]);
}

#[test]
fn functions_are_numbered_across_cubins_and_named_after_their_sources() {
    let file = fatbin(&[Entry::cubin(80, "k"), Entry::ptx(80), Entry::cubin(86, "k").with_source("src/a.cu b.cu")]);
    let expected = "SASS text section 1 : x-k.sm_80.elf.bin\nSASS text section 2 : a-b-k.sm_86.elf.bin\n";
    assert_eq!(cuobjdump("-ltext -sass", &file).success(), expected);
    assert_eq!(cuobjdump("-ltext", &build::cubin(80, "k")).success(), "SASS text section 1 : input-k.sm_80.elf.bin\n");
    assert_eq!(cuobjdump("-ltext -lptx", &file).success(), "PTX file    1: input.1.sm_80.ptx\n");
}

#[test]
fn a_long_name_is_shortened_as_nvidia_does() {
    let listed = |length| {
        let file = fatbin(&[Entry::cubin(80, &"f".repeat(length)).with_source("/workspace/a.cu")]);
        cuobjdump("-ltext", &file).success()
    };
    assert_eq!(listed(225), format!("SASS text section 1 : a-{}.sm_80.elf.bin\n", "f".repeat(225)));
    assert_eq!(listed(226), "SASS text section 1 : workspa-ffffffff-1.sm_80.elf.bin\n");
}

#[test]
fn extracted_functions_hold_their_code() {
    let folder = Folder::with_input(&three_kernels());
    let text = folder.run("cuobjdump -xtext t-a -lelf input").success();
    assert_eq!(text, "Extracting SASS text section 2 : input-a.sm_80.elf.bin\n");
    assert_eq!(Vec::from_iter(folder.new_files()), [("input-a.sm_80.elf.bin".to_owned(), NOP.repeat(2))]);
}

#[test]
fn each_function_gets_a_file_in_the_working_directory() {
    let folder = Folder::with_input(&fatbin(&["k", "k", "K", "../\x1bk"].map(|name| Entry::cubin(80, name))));
    folder.run("cuobjdump -xtext all input").success();
    let expected = ["x-K.3.sm_80.elf.bin", "x-_k.sm_80.elf.bin", "x-k.2.sm_80.elf.bin", "x-k.sm_80.elf.bin"];
    assert_eq!(Vec::from_iter(folder.new_files().into_keys()), expected);
}

#[test]
fn release_12_9_finds_an_a_target_only_in_the_header() {
    let old = |options| cuobjdump_as("12.9", &format!("{options} -arch sm_90"), SAMPLE).success();
    assert_eq!(old("-lelf"), "ELF file    1: input.1.sm_90.cubin\n");
    assert!(old("-ltext").ends_with(" : x-saxpy.sm_90.elf.bin\n"));
    assert!(old("-sass").contains("\tcode for sm_90\n") && !old("-sass").contains("ACCELERATORS"));
    assert_eq!(old("-sass -fun saxpy").matches(".headerflags").count(), 1);

    let payload = build::patched(build::cubin(90, "k"), 0x31, &[0x0d]);
    let marked = fatbin(&[Entry { payload, ..Entry::cubin(90, "").with_flags(SPECIFIC) }]);
    assert_eq!(cuobjdump_as("12.9", "-lelf", &marked).success(), "ELF file    1: input.1.sm_90a.cubin\n");
}
