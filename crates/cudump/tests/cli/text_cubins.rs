//! The text cubins of CUDA 1 and 2, and `-cubin`.

use crate::build;
use crate::run::{Folder, SAMPLE, cuobjdump};

pub const SMALL: &str = "\
architecture {sm_10}
abiversion {1}
cubinversion {1}
modname {cubin}
texmode {texmode_unified}
code {
    name = _Z3funPi
    lmem = 0
    smem = 20
    reg = 2
    bar = 0
    ctaidZUsed = 0
    bincode {
        0x1000c801 0x0423c780 0x10018005 0x00000003
        0xd00e0005 0xa0c00781
    }
}
";

/// As nvcc lays it out, which prints a word of 0 without its prefix.
const MODULE: &str = "\
architecture {sm_13}
abiversion   {1}
sampler {\n\tname    = image\n\ttexunit = 3\n}
reloc {\n\tname = total\n\tsegname = reloc\n\tsegnum = 14\n\toffset = 4\n\tbytes = 64\n}
consts {\n\tname = table\n\tsegname = const\n\tsegnum = 0\n\toffset = 4\n\tbytes = 8
\tmem {\n\t\t0000000000 0x00000007 \n\t}\n}
code {\n\tname = first\n\tlmem = 12\n\tsmem = 32\n\treg  = 5\n\tbar  = 1
\tconst {\n\t\tsegname = const\n\t\tsegnum = 1\n\t\toffset = 0\n\t\tbytes = 4\n\t\tmem {\n\t\t\t0x0000000a \n\t\t}\n\t}
\tbincode {\n\t\t0x1000c801 0x0423c780 \n\t}
\tconstrelocs {\n\t\t0x00000001 0x000000f4 0x00000004\n\t}\n}
code {\n\tname = second\n\tbincode {\n\t\t0x10018005 0x00000003 \n\t}\n}
";

fn instructions(text: &str) -> Vec<&str> {
    text.lines().filter_map(|line| Some(line.split_once("*/")?.1.split_once(';')?.0.trim())).collect()
}

#[test]
fn a_small_kernel() {
    let text = cuobjdump("-sass -elf", SMALL.as_bytes()).success();
    assert_eq!(instructions(&text), ["MOV R0, g [0x4]", "MVI R1, 0x1", "GST.U32 global14[R0], R1"]);
    assert!(text.contains("\n.text._Z3funPi\nbar = 0\treg = 2\tlmem=0\tsmem=20\n0x1000c801 0x0423c780 "), "{text}");
    assert_eq!(cuobjdump("-cubin", SMALL.as_bytes()).success(), SMALL);
}

#[test]
fn every_kind_of_block_gets_its_section() {
    let text = cuobjdump("-elf -res-usage", MODULE.as_bytes()).success();
    for part in [
        "\n.nv.constant0\n0x00000000 0x00000000 0x00000007 \n",
        "\n.nv.constant1.first\n0x0000000a \n",
        "\n.section .rel.nv.constant14\tREL\n0x4    total    R_CUDA_32\n",
        "EIATTR_IMAGE_SLOT\n\tFormat:\tEIFMT_SVAL\n\tValue:\t0x1 0x3 \n",
        "  GLOBAL:64 CONSTANT[14]:8 CONSTANT[0]:12\n Function first:\n",
        "  REG:5 STACK:0 SHARED:32 LOCAL:12 CONSTANT[1]:4 TEXTURE:1 SURFACE:0 SAMPLER:0\n",
    ] {
        assert!(text.contains(part), "{part:?} is not in {text}");
    }
}

#[test]
fn editors_change_nothing() {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{MODULE}").encode_utf16().flat_map(bytes).collect();
    let variants: [Vec<u8>; 9] = [
        MODULE.replace('\n', "\r\n").into(),
        MODULE.replace('\n', "\r").into(),
        MODULE.replace(' ', "\t").into(),
        MODULE.replace('\t', "").replace(" = ", "=").into(),
        MODULE.replace("0x1000c801", "0X1000C801").replace("0x0000000a", "0x0000000A").into(),
        format!("\u{feff}\n{MODULE}").into(),
        MODULE.trim_end().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    let expected = cuobjdump("-elf -sass -cubin", MODULE.as_bytes()).success();
    variants.iter().for_each(|variant| assert_eq!(cuobjdump("-elf -sass -cubin", variant).success(), expected));
}

#[test]
fn a_broken_one_is_refused_with_its_line() {
    for (old, new, message) in [
        ("architecture {", "architecture ", "line 1: expected '{' after 'architecture', but found 'sm_10'"),
        ("sm_10", "tesla", "line 1: expected an architecture such as sm_10, but found 'tesla'"),
        ("architecture {sm_10}", "", "line 1: expected a block such as 'architecture {sm_10}'"),
        ("name = _Z3funPi", "", "line 6: expected a 'name =' in this 'code' block"),
        ("bincode", "mem", "line 6: expected a 'bincode' in this 'code' block"),
        ("lmem = 0", "lmem =", "line 8: expected a value after 'lmem ='"),
        ("smem = 20", "smem 20", "line 9: expected '=' or '{' after 'smem'"),
        ("reg = 2", "reg = two", "line 10: expected a number up to 255 for 'reg', but found 'two'"),
        (
            "0xd00e0005",
            "0xd00e00050",
            "line 15: expected a 32-bit hex word or the '}' that closes the 'bincode' of line 13",
        ),
        (
            "    }\n}",
            "    }",
            "line 16: expected the '}' that closes the 'code' of line 6, but found the end of the text",
        ),
        ("    }\n}", "    }\n}}", "line 17: expected the name of a block, such as 'code', but found '}'"),
        ("bar = 0", "const { bytes = 4000000000 }", "line 11: the blocks declare far more bytes than they hold"),
        ("bar = 0", &"a { b { ".repeat(50_000), "line 11: expected the '}' that closes the 'b' of line 11"),
    ] {
        let text = SMALL.replace(old, new).replace('\n', "\r\n");
        assert_eq!(cuobjdump("-sass", text.as_bytes()).failure(&[message]), "");
    }
}

#[test]
fn the_text_form_of_a_text_cubin_keeps_every_block() {
    let text = cuobjdump("-cubin -fun first", MODULE.as_bytes()).success();
    assert!(text.contains("    constrelocs {\n        0x00000001 0x000000f4 0x00000004\n    }\n"), "{text}");
    assert!(text.contains("name = table") && text.contains("name = first") && !text.contains("second"));
}

#[test]
fn the_text_form_of_an_elf_cubin_is_a_cubin_with_the_same_code() {
    let folder = Folder::with_input(SAMPLE);
    folder.run("cuobjdump -xelf all input").success();
    for cubin in folder.new_files().into_values() {
        let text = cuobjdump("-cubin", &cubin).success();
        assert!(text.contains("name = block_sum\n") && text.contains("    bar = 1\n"), "{text}");
        let listings = [&cubin, text.as_bytes()].map(|input| cuobjdump("-sass", input).success());
        assert_eq!(instructions(&listings[0]), instructions(&listings[1]));
        assert_eq!(cuobjdump("-cubin", text.as_bytes()).success(), text);
    }
}

#[test]
fn constants_and_variables_of_an_elf_cubin() {
    let text = cuobjdump("-cubin", include_bytes!("sections.cubin")).success().replace("    ", "").replace('\n', "|");
    let table = "consts {|name = table|segname = const|segnum = 3|offset = 0|bytes = 7|mem {|0x04030201 0x00070605|}|}";
    assert!(text.contains(table), "{text}");
}

#[test]
fn the_text_form_of_the_elf_form_has_the_same_variables() {
    let elf = cudump_binary::Cubin::parse(MODULE.as_bytes()).unwrap().image().to_vec();
    let variables = |input| {
        let text = cuobjdump("-cubin", input).success();
        let blocks = text.split("\n}\n").filter_map(|block| {
            let start = ["sampler {", "reloc {", "consts {"].into_iter().find_map(|name| block.find(name))?;
            Some(block[start..].to_owned())
        });
        blocks.collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(variables(&elf).len(), 3);
    assert_eq!(variables(&elf), variables(MODULE.as_bytes()));
}

#[test]
fn a_text_cubin_is_extracted_as_it_is() {
    let folder = Folder::with_input(&build::fatbin(&[build::Entry {
        kind: 4,
        sm: 13,
        payload: MODULE.into(),
        ..Default::default()
    }]));
    folder.run("cuobjdump -xelf all input").success();
    assert_eq!(folder.new_files()["input.1.sm_13.cubin"], MODULE.as_bytes());
}
