//! `-elf` and `-symbols`. The expected text is what NVIDIA's tools print for the same bytes.

use crate::build::{self, Entry, NOP, fatbin, fields};
use crate::run::{Run, SAMPLE, cuobjdump, cuobjdump_as};

const SECTIONS: &[u8] = include_bytes!("sections.cubin");
const INFO: u64 = 0x7000_0000;

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn sized(id: u8, value: &[u32]) -> Vec<u8> {
    [fields(&[(4, 1), (id.into(), 1), (4 * value.len() as u64, 2)]), words(value)].concat()
}

fn with_sections(release: &str, sections: &[(&str, u64, &[u8])]) -> Run {
    cuobjdump_as(release, "-elf", &build::cubin_with_sections(true, 80, &[("k", &NOP)], sections))
}

/// The text from an attribute's name on.
fn attribute(release: &str, section: &str, record: &[u8]) -> String {
    let text = with_sections(release, &[(section, INFO, record)]).success();
    text.split_once("\t<0x1>\n\tAttribute:\t").unwrap().1.to_owned()
}

#[test]
fn a_debug_build_is_listed_as_nvidia_lists_it() {
    let (ours, theirs) = (cuobjdump("-symbols -elf", SECTIONS).success(), include_str!("sections.listing"));
    ours.lines().zip(theirs.lines()).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
    assert_eq!(ours.len(), theirs.len());
}

#[test]
fn the_answers_come_in_one_order() {
    let parts = ["-elf", "-res-usage", "-sass", "-symbols"].map(|option| cuobjdump(option, SECTIONS).success());
    assert_eq!(cuobjdump("-symbols -sass -res-usage -elf", SECTIONS).success(), parts.concat());
}

#[test]
fn an_elf32_cubin_of_the_old_abi() {
    let text = cuobjdump("-elf", &build::cubin_of_class(false, 50, &[("k", &NOP[..10])])).success();
    for part in [
        "\n32bit elf: type=2, abi=7, sm=50, toolkit=1, flags = 0x320132\n",
        "     a  0  1          PROGBITS       6    1 18000002 .text.k\n",
        "\n   0x1           0         0  CUDA_TEXTURE  GLOBAL  DEFAULT    -    ",
        "\n.section .rel.nv.constant0.k\tREL\n0x0    image    R_CUDA_TEX_HEADER_INDEX\n",
        "\n.text.k\nbar = 0\treg = 24\tlmem=0\tsmem=40\n0x00007918 0x00000000 0x00 0x00 \n",
    ] {
        assert!(text.contains(part), "{part:?} is not in {text}");
    }
}

#[test]
fn attributes_that_are_spelt_out() {
    let cases: [(Vec<u8>, &str); 10] = [
        (vec![3, 0x50, 0x11, 0], "Used Sparse Variants : QGMMA.SP HMMA.SP"),
        (sized(0x0f, &[2, 1]), "externs:\tk(0x2)\timage(0x1)\t"),
        (sized(0x26, &[2, 1]), "function: k(0x2)\tcache request : ON"),
        (sized(0x2e, &[16, 0x1_0002]), "(0x10, 2)  "),
        (sized(0x34, &[16, 1, 0]), "\n\t\tOffset of Indirect Branch: 0x10 (kind_call)\t Number of targets: 0\n\t\t\n"),
        (
            sized(0x39, &[16, 255, 8, 0x5_001a]),
            "\n\t0x10\t:\tInstruction Kind : MBARRIER_TRY_WAIT_PARITY\t(R255 + UR5 + 8)\tStride : MBARRIER_STRIDE_X8",
        ),
        (
            sized(0x45, &[0, 0x8_0001, 0x0302_1000]),
            "Index : 0x0\tOrdinal : 0x1\tOffset  : 0x8\tSize    : 0x1000\n\
             \t\tPointee's logAlignment : 0x2\tSpace : 0x3\t",
        ),
        (sized(0x4f, &[4, 99]), "At Entry Fragments :\t AT_ENTRY_FRAGMENT_TMEM_CTA1 unknown Attribute\n"),
        (sized(0x55, &[3, 2, 0x61, 1, 32]), "FunctionInfo : \ta\n\t\tSpillRefill : \tOffset : 0x20"),
        (sized(0x6c, &[1, 16]), "Instruction Kind : PREFETCH_L1_VALID_ADDR\n\t\t0x10"),
    ];
    for (record, value) in cases {
        assert_eq!(attribute("", ".nv.info", &record).split_once("\tValue:\t").unwrap().1, format!("{value}\n"));
    }
}

#[test]
fn an_attribute_without_a_name_is_shown() {
    let expected = "unknown Attribute\n\tFormat:\tEIFMT_SVAL\n\tValue:\t0x0 0xbeef \n";
    assert_eq!(attribute("", ".nv.info", &sized(0xf0, &[0, 0xbeef])), expected);
}

#[test]
fn each_release_spells_out_only_what_it_knows() {
    let language = sized(0x66, &[3]);
    assert!(attribute("13.5", ".nv.info", &language).ends_with("\tValue:\tLanguage:\t PTX\n\n"));
    assert_eq!(attribute("12.9", ".nv.info", &language), "unknown Attribute\n\tFormat:\tEIFMT_SVAL\n\tValue:\t0x3 \n");
    assert!(attribute("13.5", ".nv.info", &[1, 0x35, 0, 0]).starts_with("unknown Attribute\n"));
    assert!(attribute("12.9", ".nv.info", &[1, 0x35, 0, 0]).starts_with("EIATTR_SW2861232_WAR\n"));
    assert!(attribute("13.5", ".nv.compat", &[3, 0x0e, 0x40, 4]).ends_with("\t1.1.0\n"));
    assert!(attribute("12.9", ".nv.compat", &[3, 0x0e, 0x40, 4]).ends_with("\t0x440\n"));
}

#[test]
fn release_12_9_has_other_symbols_notes_and_section_types() {
    let (new, old) = (cuobjdump("-elf", SAMPLE).success(), cuobjdump_as("12.9", "-elf", SAMPLE).success());
    for (in_new, in_old) in [
        (" UNKNOWN:  22 10000000 ", " CUDA_CAPMERC 10000000 "),
        ("ABI=8, sm=90a, toolkit=13.5,", "ABI=8, sm=90, toolkit=0.2,"),
        ("CUDA Information\n\tNote Version: 2\n", "Cuda Version\n\tNote Version: 2\n\tCuda Virtual SM: sm_80\n"),
        ("FUNC          GLOBAL  DEFAULT    ENTRY  ", "0x200     0x12     0x10   0x11     saxpy\n"),
    ] {
        assert!(new.contains(in_new) && !new.contains(in_old), "{in_new}");
        assert!(old.contains(in_old) && !old.contains(in_new), "{in_old}");
    }
}

#[test]
fn sections_for_the_linker() {
    let action = [0x72, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7];
    let (metadata, entry) = (words(&[5, 0, 1, 2, 3]), words(&[1, 2, 3, 0, 4, 0, 5, 0]));
    let sections = [(".nv.rel.action", 1, &action[..]), (".nv.metadata", 1, &metadata), (".nv.uft.entry", 1, &entry)];
    let text = with_sections("", &sections).success();
    assert!(text.contains("\n.nv.uft.entry\n <symidx=0x1,attr=0x2,offset=0x3,id=(00000004,00000005)>\n\n\n.text.k\n"));
    assert!(text.contains("\nR_CUDA_ABS56_16_34 : EIVALUE_SYM_KIND_ADDR,1,2,3,4,5,6,7\n"));
    assert!(text.ends_with("\n.nv.metadata\n\t<0x5>\tName:\t\n\t\tFormat: EMFMT_INDEX  : 0x3\n\n"));
}

#[test]
fn damage_costs_only_its_part_and_gets_a_warning() {
    let attributes = [sized(0x2f, &[2]), sized(0x1c, &[16]), vec![9, 1, 0, 0]].concat();
    let sections =
        [(".nv.info", INFO, &attributes[..]), (".debug_line", 1, &[200, 0, 0, 0, 2]), (".debug_frame", 1, &[])];
    let run = with_sections("", &sections);
    assert!(run.stdout.contains("EIATTR_REGCOUNT\n\tFormat:\tEIFMT_SVAL\n\tValue:\t0x2 \n\t<0x2>\n"), "{run:?}");
    assert!(run.stdout.ends_with("\tValue:\t0x10 \n\n.section .debug_line\n\n.section .debug_frame\n"), "{run:?}");
    let warnings: Vec<_> = run.stderr.lines().collect();
    assert_eq!((run.status, warnings.len()), (0, 2), "{run:?}");
    assert_eq!(warnings[0], "cuobjdump warning : input: .nv.info: attribute 0x1 has the unknown format 9");
    assert!(warnings[1].starts_with("cuobjdump warning : input: .debug_line: "));
}

#[test]
fn random_damage_never_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    let damaged = (0..400).map(|_| {
        let mut payload = SECTIONS.to_vec();
        (0..12).for_each(|_| payload[random.usize(64..SECTIONS.len())] = [0, 0xff, random.u8(..)][random.usize(..3)]);
        Entry { payload, ..Entry::cubin(75, "") }
    });
    let file = fatbin(&damaged.collect::<Vec<_>>());
    for release in ["13.5", "12.9"] {
        let run = cuobjdump_as(release, "-elf -symbols", &file);
        assert!(run.status <= 1 && run.stderr.contains("warning") && !run.stderr.contains("panic"), "{}", run.stderr);
        assert_eq!(run.stdout.matches("Fatbin elf code:").count(), 400);
    }
}

#[test]
fn a_cubin_too_large_to_hold_as_text_is_listed_alike() {
    let lines = (12 << 20) / 16;
    let line = "0x07070707 0x07070707 0x07070707 0x07070707\n";
    let text = with_sections("", &[(".nv.global.init", 1, &vec![7; 16 * lines])]).success();
    let (_, dump) = text.split_once("\n\n.nv.global.init\n").unwrap();
    assert!(dump.strip_prefix(&line.repeat(lines)).is_some_and(|rest| rest.starts_with("\n\n\n.text.k\n")));
}

#[test]
fn an_expression_in_a_frame_has_its_form_before_it_as_cuda_12_0_writes_it() {
    let common = [words(&[u32::MAX]), vec![3, 0, 4, 0x7c, 1, 0x16, 2, 9, 5, 0x0c, 0, 0x12, 0, 0, 0, 0]].concat();
    let frames = [words(&[common.len() as u32]), common].concat();
    let text = with_sections("", &[(".debug_frame", 1, &frames)]).success();
    assert!(text.contains("5 byte block:  c  0 12  0  0 (DW_OP_const4u: 4608)\n  DW_CFA_nop\n"), "{text}");
}
