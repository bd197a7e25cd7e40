//! What the programs that run cuobjdump rely on, each read in the way that the program reads it.

use std::fs;

use crate::build::{self, Entry, NOP, elf_object, fatbin};
use crate::run::{Folder, SAMPLE, cuobjdump, cuobjdump_as};

/// The sample's sm_80 cubin, as a compiler hands it over.
fn cubin() -> Vec<u8> {
    let folder = Folder::with_input(SAMPLE);
    folder.run("cuobjdump -xelf sm_80 input").success();
    folder.new_files().pop_first().unwrap().1
}

fn is_word(text: &str) -> bool {
    let digits = text.trim().strip_prefix("/* 0x").and_then(|rest| rest.strip_suffix(" */"));
    digits.is_some_and(|digits| digits.len() == 16 && u64::from_str_radix(digits, 16).is_ok())
}

#[test]
fn triton_finds_a_release_in_the_version() {
    for (release, expected) in [("", "13.5"), ("12.9", "12.9")] {
        let text = Folder::with_input(b"").run_as(release, "cuobjdump --version").success();
        assert_eq!(text.split_once("release ").unwrap().1.split(',').next(), Some(expected));
        assert!(text.contains("cudump") && text.contains("not NVIDIA's"));
    }
}

#[test]
fn triton_skips_one_line_after_the_function_and_then_reads_pairs() {
    for (release, options) in [("", "-sass"), ("12.9", "-sass"), ("12.9", "-fun saxpy -sass")] {
        let text = cuobjdump_as(release, options, &cubin()).success();
        let lines = text.lines().skip_while(|line| !line.ends_with("Function : saxpy")).skip(2);
        let lines: Vec<_> = lines.take_while(|line| line.contains("/*")).collect();
        assert!(lines.len() > 20 && lines.len() % 2 == 0, "{text}");
        for (index, pair) in lines.chunks(2).enumerate() {
            let (instruction, word) = pair[0].split_once(';').unwrap();
            assert!(instruction.trim_start().starts_with(&format!("/*{:04x}*/", 16 * index)));
            assert!(is_word(word) && is_word(pair[1]));
        }
    }
}

#[test]
fn numba_reads_the_kinds_of_entries() {
    let text =
        cuobjdump("", &fatbin(&[Entry::cubin(80, "k"), Entry::ptx(80), Entry { kind: 8, ..Entry::ptx(80) }])).success();
    let kinds = text.lines().filter_map(|line| line.strip_prefix("Fatbin ")?.strip_suffix(" code:"));
    assert_eq!(Vec::from_iter(kinds), ["elf", "ptx", "nvvm"]);
}

#[test]
fn compiler_explorer_finds_extracted_files_in_its_working_directory() {
    let (elsewhere, folder) = (Folder::with_input(SAMPLE), Folder::with_input(b""));
    for option in ["-xelf", "-xptx"] {
        let output = folder.command(&format!("cuobjdump {option} all")).arg(elsewhere.path("input")).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty());
    }
    let expected = ["input.1.sm_80.cubin", "input.1.sm_80.ptx", "input.2.sm_90a.cubin", "input.3.sm_120.cubin"];
    assert_eq!(Vec::from_iter(folder.new_files().into_keys()), expected);
    assert!(elsewhere.new_files().is_empty());
}

#[test]
fn pytorch_takes_any_text_on_stderr_for_a_failure() {
    let library =
        elf_object(&[(".nv_fatbin", &fatbin(&[Entry::cubin(52, "k"), Entry::cubin(80, "k"), Entry::ptx(80)]))]);
    let cubins = "ELF file    1: input.1.sm_52.cubin\nELF file    2: input.2.sm_80.cubin\n";
    assert_eq!(cuobjdump("--list-elf", &library).success(), cubins);
    assert_eq!(cuobjdump("--list-ptx", &library).success(), "PTX file    1: input.1.sm_80.ptx\n");
}

#[test]
fn deepgemm_finds_kernels_by_the_constants_of_release_12() {
    let text = cuobjdump_as("12.9", "-symbols", &cubin()).success();
    let kernels = text.lines().filter(|line| line.starts_with("STT_FUNC") && line.contains("STO_ENTRY"));
    let names: Vec<_> = kernels.map(|line| line.rsplit(' ').next().unwrap()).collect();
    assert_eq!(names, ["_Z12tile_productPK6__halfS1_Pf", "block_sum", "saxpy"]);
    assert!(text.ends_with("\nSTT_FUNC         STB_GLOBAL STO_ENTRY      saxpy\n"));
    assert!(cuobjdump_as("12.9", "--dump-sass", &cubin()).success().contains("FFMA R"));
}

#[test]
fn cccl_splits_sorted_listings_at_the_header_lines() {
    let payload = build::cubin_of_class(true, 80, &[("second", &NOP), ("first", &NOP)]);
    let file = fatbin(&[Entry { payload, ..Entry::cubin(80, "") }, Entry::ptx(80)]);
    let outline = |options| {
        let text = cuobjdump(options, &file).success();
        let marks = ["Fatbin", "arch =", "code for", "Function :", ".target", "symbols:"];
        text.lines()
            .map(str::trim)
            .filter(|line| marks.iter().any(|mark| line.starts_with(mark)))
            .collect::<Vec<_>>()
            .join("|")
    };
    let (elf, ptx) = ("Fatbin elf code:|arch = sm_80", "Fatbin ptx code:|arch = sm_80");
    assert_eq!(outline("-sass -sort"), format!("{elf}|code for sm_80|Function : first|Function : second|{ptx}"));
    assert_eq!(outline("--dump-ptx"), format!("{elf}|{ptx}|.target sm_80"));
    assert_eq!(outline("-symbols"), format!("{elf}|symbols:|{ptx}"));
}

#[test]
fn maxas_reads_a_control_word_on_its_own_line_before_three_instructions() {
    let bundle = [0x001f_8000_fc00_07e0_u64, 0x50b0_0000_0007_0f00, 0x50b0_0000_0007_0f00, 0xe300_0000_0007_000f];
    let payload = build::cubin_of_class(true, 50, &[("other", &[]), ("k", &bundle.map(u64::to_le_bytes).concat())]);
    let file = fatbin(&[Entry { payload, ..Entry::cubin(50, "") }, Entry::cubin(80, "k")]);
    let text = cuobjdump("-arch sm_50 -sass -fun k", &file).success();
    let lines: Vec<_> = text.lines().filter(|line| line.contains("/*")).map(str::trim).collect();
    assert_eq!((lines.len(), lines[0]), (4, "/* 0x001f8000fc0007e0 */"));
    assert!(
        lines[3].starts_with("/*0018*/") && lines[3].contains("EXIT") && lines[3].ends_with("0xe30000000007000f */")
    );
    assert_eq!(text.matches("Function : ").count(), 1);
}

#[test]
fn easybuild_looks_for_the_words_about_device_code() {
    let run = cuobjdump("", &elf_object(&[(".data", b"host code only")]));
    assert!(run.status != 0 && run.stderr.contains("does not contain device code"), "{run:?}");
}

#[test]
fn gpgpu_sim_4_extracts_each_listed_name_and_opens_it() {
    let sources = [Entry::ptx(70), Entry::cubin(70, "k"), Entry::ptx(75), Entry::ptx(70).with_source("/src/a.cu")];
    let folder = Folder::with_input(&elf_object(&[(".nv_fatbin", &fatbin(&sources))]));
    let list = folder.run("cuobjdump -lptx input").success();
    for name in list.lines().map(|line| line.split_once(':').unwrap().1.trim()) {
        folder.run(&format!("cuobjdump -xptx {name} input")).success();
        assert_eq!(fs::read_to_string(folder.path(name)).unwrap(), build::PTX);
    }
    assert_eq!(folder.new_files().len(), 3);
}
