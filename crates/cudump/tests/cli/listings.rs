//! Disassembly from end to end. `kernels.listing` is what NVIDIA's cuobjdump prints for the sample.

use crate::build::{self, Entry, NOP, ZSTD, fatbin};
use crate::run::{Folder, SAMPLE, cuobjdump};

const NOP_LINES: &str = "        /*0000*/                   NOP;  /* 0x0000000000007918 */
                                         /* 0x000fc00000000000 */
\t\t..........


";
const RAW_SM_80: &str = "\t.headerflags\t@\"EF_CUDA_64BIT_ADDRESS EF_CUDA_SM80 EF_CUDA_VIRTUAL_SM(EF_CUDA_SM80)\"\n";
const NO_INSTRUCTION: [u8; 16] = [0xff; 16];

#[test]
fn the_sample_is_listed_as_nvidia_lists_it() {
    let (listing, expected) = (cuobjdump("-res-usage -sass -ptx", SAMPLE).success(), include_str!("kernels.listing"));
    for (number, (line, expected)) in listing.lines().zip(expected.lines()).enumerate() {
        assert_eq!(line, expected, "line {}", number + 1);
    }
    assert_eq!(listing.len(), expected.len());
}

#[test]
fn the_old_abi_has_no_target_line_and_more_flags() {
    let flags = "EF_CUDA_TEXMODE_UNIFIED EF_CUDA_64BIT_ADDRESS EF_CUDA_SM80 EF_CUDA_VIRTUAL_SM(EF_CUDA_SM80)";
    let expected = format!("\n\tcode for sm_80\n\t\tFunction : k\n\t.headerflags\t@\"{flags}\"\n{NOP_LINES}");
    assert_eq!(cuobjdump("-sass", &build::cubin(80, "k")).success(), expected);
}

#[test]
fn a_chosen_function_has_the_layout_of_raw_code_and_a_column_of_its_own() {
    let cubin = build::cubin_of_class(true, 80, &[("short", &NOP), ("long", &NOP.repeat(4097)), ("other", &NOP)]);
    let listing = cuobjdump("-sass -fun long,short", &cubin).success();
    let start =
        format!("\n\tcode for sm_80\n\t\tFunction : short\n{RAW_SM_80}{RAW_SM_80}{NOP_LINES}\t\tFunction : long\n");
    assert!(listing.starts_with(&start) && !listing.contains("other"));
    assert_eq!(listing.matches("NOP;   /*").count(), 4096);
    assert_eq!(cuobjdump("-sass", &cubin).success().matches("NOP;   /*").count(), 4098);
}

#[test]
fn threads_keep_the_order_of_entries() {
    let code = NOP.repeat(3000);
    let entry = |index: usize| {
        let payload = build::cubin_of_class(true, 80, &[(&format!("k{index}"), &code[..16 + index * 7 % 20 * 2400])]);
        Entry { payload, ..Entry::cubin(80, "").with_flags(ZSTD) }
    };
    let entries: Vec<_> = (0..30).map(entry).collect();
    let one_by_one: String = entries.chunks(1).map(|entry| cuobjdump("-sass", &fatbin(entry)).success()).collect();
    assert!(cuobjdump("-sass", &fatbin(&entries)).success() == one_by_one);
}

#[test]
fn an_unknown_word_is_marked_and_the_rest_is_shown() {
    let cubin = build::cubin_of_class(true, 80, &[("good", &NOP), ("bad", &[NOP, NO_INSTRUCTION, NOP].concat())]);
    let file = fatbin(&[Entry { payload: cubin, ..Entry::cubin(80, "") }]);
    let listing =
        cuobjdump("-sass", &file).failure(&["input: fatbin 1, entry 1 (sm_80): bad: unknown", "address 0x0010"]);
    assert!(listing.contains("/*0010*/                   UNKNOWN;  /* 0xffffffffffffffff */"));
    assert_eq!(listing.matches("NOP;").count(), 3);
}

#[test]
fn a_cubin_without_a_decoder_shows_raw_words_and_does_not_stop_the_others() {
    let empty = Entry { payload: build::cubin_of_class(true, 3, &[]), ..Entry::cubin(3, "") };
    let file = fatbin(&[Entry::cubin(2, "old"), empty, Entry::cubin(80, "new")]);
    let listing = cuobjdump("-sass", &file).failure(&["entry 1 (sm_2): cudump cannot disassemble code for sm_2"]);
    assert!(listing.contains("/*0000*/                     /* 0x0000000000007918 */\n"), "{listing}");
    assert!(listing.ends_with(NOP_LINES));
}

#[test]
fn kepler_is_listed_as_release_11_8_lists_it() {
    let code = [0x08000000000000b8u64, 0x18000000001c003c, 0x12007ffffc1c003c].map(u64::to_le_bytes).concat();
    let expected = "\
\t\tFunction : k
\t.headerflags    @\"EF_CUDA_SM35 EF_CUDA_PTX_SM(EF_CUDA_SM35)\"
                                              /* 0x08000000000000b8 */
        /*0008*/                   EXIT;      /* 0x18000000001c003c */
        /*0010*/                   BRA 0x10;  /* 0x12007ffffc1c003c */
\t\t..........
";
    let listing = cuobjdump("-sass", &build::cubin_of_class(true, 35, &[("k", &code)])).success();
    assert!(listing.contains(expected), "{listing}");
}

#[test]
fn raw_maxwell_words_have_braces_unless_asked_not_to() {
    let mov = 0x5c9807800ff70010u64;
    let folder = Folder::with_input(&[0x7f0 | 0x7f1 << 21 | 0x7f1 << 42, mov, mov, mov].map(u64::to_le_bytes).concat());
    let pair = "/*0008*/         {         MOV R16, RZ ;\n        /*0010*/                   MOV R16, RZ         }\n";
    assert!(folder.run("nvdisasm -b SM52 input").success().contains(pair));
    assert_eq!(
        folder.run("nvdisasm -b SM52 -novliw input").success().matches("*/                   MOV R16, RZ ;\n").count(),
        3
    );
}

#[test]
fn raw_words() {
    let folder = Folder::with_input(&NOP.repeat(40_000));
    let lines: String =
        (0..40_000).map(|index| format!("        /*{:04x}*/                   NOP;\n", 16 * index)).collect();
    assert!(folder.run("nvdisasm -b SM80 input").success() == [RAW_SM_80, RAW_SM_80, &lines].concat());
    let specific = "\t.headerflags\t@\"EF_CUDA_64BIT_ADDRESS EF_CUDA_ACCELERATORS EF_CUDA_SM90 ";
    assert!(folder.run("nvdisasm input -ndf --binary SM90a").success().starts_with(specific));
}

#[test]
fn raw_words_that_are_unknown_or_cut() {
    let run = |code: &[u8]| Folder::with_input(code).run("nvdisasm -b SM80 input");
    let listing = run(&[NO_INSTRUCTION, NOP].concat()).failure(&["unknown instruction 0xffff", "address 0x0000"]);
    assert!(listing.ends_with("UNKNOWN;\n        /*0010*/                   NOP;\n"));
    assert!(
        run(&NOP.repeat(2)[..24]).failure(&["has only 8 of its bytes"]).ends_with("/*0000*/                   NOP;\n")
    );
}
