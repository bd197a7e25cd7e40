//! Listings of Tesla, Fermi and GK104 code, in each syntax.

use crate::build::{cubin, cubin_of_class};
use crate::run::{Folder, cuobjdump};

const TESLA: [u32; 6] = [0x1000c801, 0x0423c780, 0x10010009, 0x00000003, 0xd00e0005, 0xa0000781];
const FERMI: [u32; 6] = [0x80001de4, 0x28004000, 0x00009c05, 0x90000000, 0x00001de7, 0x80000000];

fn bytes(halves: &[u32]) -> Vec<u8> {
    halves.iter().flat_map(|half| half.to_le_bytes()).collect()
}

fn kernel(sm: u32, halves: &[u32]) -> Vec<u8> {
    cubin_of_class(false, sm, &[("store", &bytes(halves))])
}

#[test]
fn release_4_changes_the_spelling_of_raw_words_and_not_their_layout() {
    let folder = Folder::with_input(&bytes(&FERMI));
    let usual = folder.run("nvdisasm -b SM20 input").success();
    assert!(usual.contains("\n        /*0000*/                   MOV R0, c[0x0][0x20];\n"), "{usual}");
    let old = folder.run_as("4.0", "nvdisasm -b SM20 input").success();
    assert_eq!(old, usual.replace("c[0x0][0x20]", "c [0x0] [0x20]"));
}

#[test]
fn raw_words_print_like_nvdis() {
    let expected = "\
00000000: 0423c7801000c801 mov b32 $r0 b32 s[0x10]
00000008: 0000000310010009 mov b16 $r1l 0x1
00000010: a0000781d00e0005 st u8 g14[$r0] $r1
                           exit
";
    let text = Folder::with_input(&bytes(&TESLA)).run("nvdisasm -b SM10 --syntax nouveau input").success();
    assert!(text.ends_with(expected), "{text}");
}

#[test]
fn a_cubin_picks_its_decoder() {
    let text = cuobjdump("-sass", &kernel(13, &TESLA)).success();
    assert!(text.contains("/*0010*/                   GST.U8 global14[R0], R1;  /* 0xa0000781d00e0005 */\n"), "{text}");
    let text = cuobjdump("-sass --syntax nouveau", &kernel(21, &FERMI)).success();
    assert!(text.contains("\n00000008: 9000000000009c05 st u8 wb g[$r0+0] $r2\n"), "{text}");
}

#[test]
fn a_tesla_file_may_end_in_a_short_word_but_not_in_half_a_long_one() {
    let run = |halves: &[u32]| Folder::with_input(&bytes(halves)).run("nvdisasm -b SM10 input");
    assert!(run(&[0x10008a1c]).success().ends_with("MOV32 R7, R5;\n"));
    assert!(run(&TESLA[..3]).failure(&["only 4 of its bytes"]).ends_with("MOV R0, g [0x4];\n"));
}

#[test]
fn a_syntax_that_does_not_exist_is_named() {
    let folder = Folder::with_input(&[0; 16]);
    assert_eq!(folder.run("nvdisasm -b SM80 --syntax nouveau input").failure(&["ends at sm_30"]), "");
    assert_eq!(folder.run("nvdisasm -b SM20 --syntax att input").failure(&["'att' is no syntax"]), "");
    let usual = cuobjdump("-sass", &cubin(80, "kernel")).success();
    assert_eq!(
        cuobjdump("-sass --syntax nouveau", &cubin(80, "kernel")).failure(&["sm_80 is shown in NVIDIA's"]),
        usual
    );
}
