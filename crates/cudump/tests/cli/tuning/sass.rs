//! `cudump sass` and `cudump ptx`.

use std::fs;

use super::{
    CALLS, EXIT, HOSTILE, KEPLER, SHAPES, SPILL, assert_error, branch, cudump, kernel, squeezed, subtract, word,
};
use crate::build::{self, NOP};
use crate::run::{Folder, SAMPLE};
use crate::text_cubins;

const SOURCE: &str = include_str!("shapes.cu");

#[track_caller]
fn assert_lines(text: &str, lines: &[&str]) {
    let text = squeezed(text);
    lines.iter().for_each(|line| assert!(text.contains(&format!("{line}\n")), "{line} is not in {text}"));
}

#[test]
fn an_indexed_constant_is_named_only_if_no_other_can_be_meant() {
    let mut bytes = include_bytes!("../nvdisasm/symbols-ampere.cubin").to_vec();
    assert_lines(&cudump("sass", &bytes).success(), &["LDC R4, c[0x3][R0] // indexed from table"]);

    // The symbol of the bank's section becomes a second variable.
    let cubin = cudump_binary::Cubin::parse(bytes.clone()).unwrap();
    let start = cubin.sections()[cubin.section_index(b".symtab").unwrap()].offset as usize;
    let place = |name| start + 24 * cubin.symbols().unwrap().iter().position(|symbol| symbol.is_named(name)).unwrap();
    let table = place(b"table");
    bytes.copy_within(table + 4..table + 24, place(b".nv.constant3") + 4);
    assert_lines(&cudump("sass", &bytes).success(), &["LDC R4, c[0x3][R0]"]);
}

#[test]
fn a_cubin_too_large_to_prepare_ahead_is_listed_alike() {
    let padded = [SHAPES, &vec![0; 4 << 20]].concat();
    for command in ["sass", "sass --json"] {
        assert_eq!(cudump(command, &padded).success(), cudump(command, SHAPES).success());
    }
}

#[test]
fn constants_have_names() {
    let names =
        ["// blockDim.y", "// param 2 (int)", "// param 1 (double*)", "// gains + 8", "&calls", "// stack start"];
    for cubin in [SHAPES, KEPLER] {
        assert_lines(&cudump("sass", cubin).success(), &names);
    }
    assert_lines(&cudump("sass", KEPLER).success(), &["c[0x0][0x14c] // param 1 (double*), high half"]);
    assert_lines(&cudump("sass -k greets", CALLS).success(), &["// &\"hello %d\\n\"", "// place of &vprintf"]);
    for arch in [80, 90, 120] {
        assert_lines(
            &cudump(&format!("sass -k saxpy --arch {arch}"), SAMPLE).success(),
            &["// blockDim.x", "// param 3"],
        );
    }
}

#[test]
fn a_move_shows_a_float_only_if_a_reader_takes_it_for_one() {
    let as_halves = word(0x01ff_42c8_0000_ff07_7435);
    let copy_to_r8 = word(0x0f00_0000_0007_0008_7202);
    let overwrite = word(0x0f00_0000_3039_0007_7802);
    let listed = |code: &[[u8; 16]]| cudump("sass", &kernel(&[&[as_halves], code, &[EXIT]].concat())).success();
    for readers in [&[subtract(0, 7, 1)][..], &[copy_to_r8, overwrite, subtract(0, 8, 1)]] {
        assert_lines(&listed(readers), &["HFMA2.MMA R7, -RZ, RZ, 3.390625, 0 // 0x42c80000, f32 100.0"]);
    }
    for others in [&[copy_to_r8][..], &[overwrite, subtract(0, 7, 1)], &[EXIT, subtract(0, 7, 1)]] {
        assert_lines(&listed(others), &["HFMA2.MMA R7, -RZ, RZ, 3.390625, 0 // 0x42c80000"]);
    }
}

#[test]
fn a_pair_shows_a_double_only_if_a_reader_takes_it_for_one() {
    let (pair, add) = (word(0x0040_5900_0000_0000_0006_7402), word(0x0006_0000_0000_0602_7229));
    let listed =
        |code: &[[u8; 16]]| cudump("sass", &build::cubin_of_class(true, 120, &[("k", &code.concat())])).success();
    assert_lines(&listed(&[pair, add]), &["MOV.64 R6, 0x4059000000000000 // f64 100.0"]);
    assert_lines(&listed(&[pair]), &["MOV.64 R6, 0x4059000000000000"]);
    let (low, high) = (word(0x0f00_9999_999a_0006_7802), word(0x0f00_3fb9_9999_0007_7802));
    assert_lines(&listed(&[low, high, add]), &["MOV R7, 0x3fb99999 // f64 0.1 with R6"]);
    assert_lines(&listed(&[low, high]), &["MOV R7, 0x3fb99999"]);
}

#[test]
fn loops_nest_and_branches_have_arrows() {
    let code = [NOP, subtract(0, 0, 2), branch(-2), branch(-4), EXIT, branch(-1), NOP];
    let expected = "
     ┌─> .L1:  loop, depth 1
0000 │         NOP
     │┌> .L2:  loop, depth 2
0010 ││          FADD R0, R0, -R2
0020 │└─     @P0 BRA .L2
0030 └──   @P0 BRA .L1
0040         EXIT
";
    let text = cudump("sass", &kernel(&code)).success();
    assert!(text.contains(expected), "{text}");
}

#[test]
fn a_branch_back_from_code_out_of_line_is_no_loop() {
    let text = cudump("sass", &kernel(&[branch(2), NOP, EXIT, NOP, branch(-4), EXIT])).success();
    assert!(text.contains("BRA .L1") && !text.contains("loop"), "{text}");
}

#[test]
fn spills_point_to_their_lines_and_subroutines_have_names() {
    let text = cudump("sass -k crowded", SHAPES).success();
    assert_lines(
        &text,
        &[
            "// spill store at shapes.cu:27",
            "// spill load at shapes.cu:29",
            "CALL.REL.NOINC mix",
            "mix:",
            "// return address",
        ],
    );
    assert!(text.contains("\nspills at shapes.cu:17 (8 B in a loop), "), "{text}");
    assert!(cudump("sass -k crowded", KEPLER).success().contains("// likely spill store at shapes.cu:"));
}

#[test]
fn scheduling_and_live_registers() {
    let text = cudump("sass --live", &kernel(&[subtract(0, 1, 2), subtract(0, 0, 3), EXIT])).success();
    assert_lines(&text, &["0000 3 █ FADD R0, R1, -R2", "0010 2 ▅ FADD R0, R0, -R3", "0020 0 ▁ EXIT"]);
    let text = cudump("sass --sched -k hidden", SHAPES).success();
    assert_lines(
        &text,
        &[
            "stall wait rd wr",
            "0040 5y 0 IMAD.WIDE.U32 R2, R5, 0x4, R2",
            "0050 1 2 LDG.E R0, desc[UR4][R2.64] // param0 + 4 * threadIdx.x",
        ],
    );
}

#[test]
fn source_text_is_read_when_asked_however_it_was_saved() {
    let folder = Folder::with_input(SHAPES);
    let utf_16: Vec<u8> = format!("\u{feff}{SOURCE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for text in [SOURCE.into(), format!("\u{feff}{}", SOURCE.replace('\n', "\r\n")).into_bytes(), utf_16] {
        fs::write(folder.path("shapes.cu"), text).unwrap();
        let lines = ["// shapes.cu:9 atomicAdd(&calls, 1);", "// inlined device_atomic_functions.hpp:107"];
        assert_lines(&folder.run("sass input --source").success(), &lines);
    }
    assert!(!folder.run("sass input").success().contains("atomicAdd"));
    assert_error(folder.run("sass input --source-root nowhere"), "cannot use nowhere as the source root");
    let run = cudump("sass --source -k saxpy", SAMPLE);
    assert!(run.status == 0 && run.stderr.contains("build it with -lineinfo"), "{run:?}");
}

#[test]
fn no_path_leads_out_of_the_source_root() {
    let recording = |path: &str| {
        let mut cubin = SPILL.to_vec();
        let places: Vec<_> = memchr::memmem::find_iter(SPILL, b"spill.cu\0").collect();
        places.iter().for_each(|&at| cubin[at..at + 8].copy_from_slice(path.as_bytes()));
        cubin
    };
    let shown = |path: &str, prepare: &dyn Fn(&Folder)| {
        let folder = Folder::with_input(&recording(path));
        fs::create_dir(folder.path("root")).unwrap();
        fs::write(folder.path("up.cu"), "secret\n".repeat(30)).unwrap();
        prepare(&folder);
        folder.run("sass input --source-root root").success()
    };
    assert!(shown("../up.cu", &|_| ()).contains("no source text: ../up.cu is not under --source-root"));
    #[cfg(unix)]
    assert!(
        !shown("spill.cu", &|folder| std::os::unix::fs::symlink("../up.cu", folder.path("root/spill.cu")).unwrap())
            .contains("secret")
    );
    // A file that was built elsewhere is found by the end of its path.
    let text =
        shown("/a/in.cu", &|folder| fs::write(folder.path("root/in.cu"), "\x1b[2J\u{202e}\n".repeat(30)).unwrap());
    assert!(text.contains("in.cu:8  \\u{1b}[2J\\u{202e}") && !text.contains('\x1b'), "{text}");
}

#[test]
fn colour_changes_no_text_and_names_stay_text() {
    let strip = |text: &str| {
        text.split('\x1b')
            .enumerate()
            .map(|(index, part)| if index == 0 { part } else { part.split_once('m').unwrap().1 })
            .collect::<String>()
    };
    for (line, input) in [("sass --live", SHAPES), ("ptx", SAMPLE), ("sass", &build::cubin(80, HOSTILE))] {
        let (plain, coloured) =
            (cudump(line, input).success(), cudump(&format!("{line} --color always"), input).success());
        assert!(!plain.contains('\x1b') && coloured.contains('\x1b'));
        assert_eq!(squeezed(&strip(&coloured)), squeezed(&plain));
    }
}

#[test]
fn tesla_has_its_exit_flag() {
    assert_lines(
        &cudump("sass --live --sched", text_cubins::SMALL.as_bytes()).success(),
        &["GST.U32 global14[R0], R1; exit"],
    );
}

#[test]
fn ptx_is_selected_like_machine_code() {
    let text = cudump("ptx -k saxpy --arch 80", SAMPLE).success();
    assert!(text.starts_with("// saxpy  compute_80  input, module 1\n.visible .entry saxpy(\n\t.param"), "{text}");
    assert!(text.contains("\n\tfma.rn.f32") && !text.contains("block_sum"), "{text}");
    assert!(cudump("ptx", SAMPLE).success().contains("\n.target sm_80\n"));
    assert_error(cudump("ptx -k blocksum", SAMPLE), "the nearest names are block_sum");
    assert_error(
        cudump("ptx --arch 90", SAMPLE),
        "there is no PTX for compute_90; there is sm_80, sm_90a, sm_120, compute_80",
    );
    assert_error(cudump("ptx", SPILL), "there is no PTX; there is sm_90");
}

#[test]
fn the_heading_is_whole_in_a_pipe() {
    let folder = Folder::with_input(SPILL);
    assert_eq!(folder.run_narrow("sass input").success(), folder.run("sass input").success());
}
