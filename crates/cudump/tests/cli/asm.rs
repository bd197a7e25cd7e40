use std::fs;

use crate::run::Folder;

const ASSEMBLE: &str = "asm --raw --arch sm_90a input -o code";
const SOURCE: &str =
    "// größe\n[B------:R-:W2:-:S01] LDG.E R2, desc[UR4][R2.64] ;\nagain: fadd r0, r2, 0.5 // add\n@p0 bra `(again)\n";

fn assembled(source: &[u8]) -> Vec<u8> {
    let folder = Folder::with_input(source);
    assert_eq!(folder.run(ASSEMBLE).success(), "");
    fs::read(folder.path("code")).unwrap()
}

#[test]
fn it_is_the_inverse_of_a_raw_listing() {
    let code = assembled(SOURCE.as_bytes());
    assert_eq!(code[..16], 0x000ea2000c1e1900_0000000402027981_u128.to_le_bytes());
    let listing = Folder::with_input(&code).run("nvdisasm -b SM90a input").success();
    assert!(listing.contains("FADD R0, R2, 0.5 ;") && listing.contains("@P0 BRA 0x10 ;"), "{listing}");
    let again = assembled(listing.as_bytes());
    assert_eq!(Folder::with_input(&again).run("nvdisasm -b SM90a input").success(), listing);
}

#[test]
fn the_way_that_a_file_was_saved_makes_no_difference() {
    let windows = format!("\u{feff}{}", SOURCE.replace('\n', "\r\n"));
    let saved = [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into_bytes(),
        SOURCE.replace('\n', "\r").into_bytes(),
        SOURCE.chars().map(|latin_1| latin_1 as u8).collect(),
    ];
    let code = assembled(SOURCE.as_bytes());
    assert!(code.len() == 48 && saved.iter().all(|source| assembled(source) == code));
}

#[test]
fn every_bad_line_is_placed_and_nothing_is_written() {
    let folder = Folder::with_input(b"FMLU R0, R1, R2\nNOP\nMOV R0, 0x100000000\nNOP \x1b[2J\n");
    let run = folder.run(ASSEMBLE);
    let lines: Vec<_> = run.stderr.lines().collect();
    let expected = [
        "error: input:1:1: `FMLU` is no instruction; did you mean FMUL?",
        "    FMLU R0, R1, R2",
        "    ^^^^",
        "error: input:3:9: `0x100000000` does not fit; expected 0x0 to 0xffffffff",
        "    MOV R0, 0x100000000",
        "            ^^^^^^^^^^^",
        "error: input:4:5: unexpected character U+001B",
        "    NOP \\u{1b}[2J",
        "        ^^^^^^",
    ];
    assert_eq!((run.status, &lines[..]), (2, &expected[..]));
    assert!(folder.new_files().is_empty());
}

#[test]
fn a_doubtful_line_is_assembled_with_a_warning() {
    let folder = Folder::with_input(b"DADD R1, R2, R4");
    let run = folder.run(ASSEMBLE);
    assert!(run.stderr.starts_with("warning: input:1:6: R1 is the first of 2 registers; expected a multiple of 2\n"));
    assert_eq!((run.status, folder.new_files()["code"].len()), (0, 16));
}

#[test]
fn mistakes_in_the_command_are_named() {
    let folder = Folder::with_input(b"NOP");
    for (line, message) in [
        ("asm --raw --arch 90 input -o ./input", "is an input, and is not overwritten"),
        ("asm --raw --arch 999 input -o code", "cannot assemble code for sm_999"),
        ("asm --raw --arch 90 missing -o code", "cannot read missing"),
        ("asm --arch 90 input -o code", "--raw"),
    ] {
        folder.run(line).error(&[message]);
    }
    let input = fs::File::open(folder.path("input")).unwrap();
    folder.finish(folder.command("asm --raw --arch 90 - -o input").stdin(input)).error(&["is not overwritten"]);
    assert!(folder.new_files().is_empty() && fs::read(folder.path("input")).unwrap() == b"NOP");
}

#[test]
fn it_works_in_a_pipe() {
    let folder = Folder::with_input(SOURCE.as_bytes());
    let input = fs::File::open(folder.path("input")).unwrap();
    let run = folder.command("asm --raw --arch 90 - -o -").stdin(input).output().unwrap();
    assert_eq!((run.status.code(), run.stderr, run.stdout), (Some(0), vec![], assembled(SOURCE.as_bytes())));
}

#[test]
fn a_cubin_that_its_text_would_change_is_refused() {
    let cubin = crate::build::cubin_of_class(true, 80, &[("k", &crate::build::STORE)]);
    let parsed = cudump_binary::Cubin::parse(&cubin).unwrap();
    let kernel_value = parsed.sections()[parsed.section_index(b".symtab").unwrap()].offset as usize + 2 * 24 + 8;
    Folder::with_input(&cubin).run("sass --editable input").success();
    let within_a_word = crate::build::patched(cubin.clone(), kernel_value, &[4]);
    Folder::with_input(&within_a_word).run("sass --editable input").error(&["would not give the same bytes"]);
}

#[test]
fn any_count_of_registers_comes_back() {
    let spill = include_bytes!("../../../../samples/spill.cubin");
    let count = spill.windows(4).position(|header| header == b"\x04\x2f\x08\x00").unwrap() + 8;
    let cubin = crate::build::patched(spill.to_vec(), count, &[0xfe, 0xff, 0xff, 0xff]);
    let folder = Folder::with_input(Folder::with_input(&cubin).run("sass --editable input").success().as_bytes());
    folder.run("asm input -o output").success();
    assert!(folder.new_files()["output"] == cubin);
}
