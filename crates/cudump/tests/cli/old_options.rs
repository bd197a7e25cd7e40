//! The options of 2010, and the layout of CUDA 4.0.

use crate::build::{self, Entry, ZLIB, elf_object, fatbin};
use crate::run::{Folder, cuobjdump, cuobjdump_as};
use crate::text_cubins::SMALL;

const STORE: [u32; 4] = [0x0000_5de4, 0x2800_4404, 0x0000_1de7, 0x8000_0000];

pub fn fermi_cubin() -> Vec<u8> {
    let code = STORE.map(u32::to_le_bytes).concat();
    build::cubin_of_class(false, 20, &[("store", &code), ("leave", &code[8..])])
}

#[test]
fn an_sm_20_cubin_answers_each_option() {
    let folder = Folder::with_input(&fermi_cubin());
    assert!(folder.run("cuobjdump -sass input").success().contains("MOV R1, c[0x1][0x100];"));
    for line in ["-fnam input", "--dump-function-names -f input", "-fnam -f kernel.cu input"] {
        assert_eq!(folder.run(&format!("cuobjdump {line}")).success(), "\nfunctions:\nstore\nleave\n");
    }
    let expected = SMALL[..SMALL.find("code").unwrap()].replace("sm_10", "sm_20")
        + "code {\n    name = leave\n    lmem = 0\n    smem = 40\n    reg = 24\n    bar = 0\n    ctaidZUsed = 0\n    \
           const {\n        segname = const\n        segnum = 0\n        offset = 0\n        bytes = 8\n    }\n    \
           bincode {\n        0x00001de7 0x80000000\n    }\n}\n";
    assert_eq!(folder.run("cuobjdump -cubin -fun leave input").success(), expected);
    folder.run("cuobjdump -fnam -f kernel.cu").failure(&["No input file"]);
}

#[test]
fn sources_are_picked_by_paths_or_base_names() {
    let sources =
        [("a", "/src/one/a.cu"), ("b", "c:\\my dir\\b.cu"), ("c", "/src/two/a.cu x.cu"), ("d", "data.cu"), ("e", "")];
    let file = fatbin(&sources.map(|(kernel, source)| Entry::cubin(80, kernel).with_source(source)));
    let picked = |list| {
        let text = cuobjdump(&format!("-fnam --file {list}"), &file).success();
        text.lines().filter(|line| line.len() == 1).collect::<String>()
    };
    assert_eq!(picked("a.cu"), "ac");
    assert_eq!(picked("/src/one/a.cu,b.cu"), "ab");
    assert_eq!(picked("./two/a.cu"), "c");
    assert_eq!(picked("x.cu,/elsewhere/data.cu"), "cd");
    let run = cuobjdump("-f .cu", &file);
    let warning = "cuobjdump warning : Source file listed in --file '.cu' not found\n";
    assert_eq!((run.status, &*run.stdout, &*run.stderr), (0, "", warning));
}

#[test]
fn gpgpu_sim_3_reads_the_layout_of_cuda_4_0() {
    let tesla = SMALL.replace("0x10018005 0x00000003", "0x10008a1c 0x10008c20");
    let tesla = Entry { payload: tesla.into(), ..Entry::cubin(10, "") }.with_source("k.cu");
    let fermi = Entry { payload: fermi_cubin(), ..Entry::cubin(20, "") }.with_flags(ZLIB);
    let program = elf_object(&[(".nv_fatbin", &fatbin(&[Entry::ptx(10).with_source("k.cu"), tesla, fermi]))]);
    let text = cuobjdump_as("4.0", "-ptx -elf -sass -all", &program).success();

    // Its grammar takes exactly these lines of a header.
    let header = |kind, sm, source| {
        format!(
            "\nFatbin {kind} code:\n================\narch = sm_{sm}\ncode version = [1,7]\nproducer = cuda\n\
             host = linux\ncompile_size = 64bit\nidentifier = {source}\n"
        )
    };
    let tables = "\n.section .strtab\tSTRTAB\n";
    assert!(text.starts_with(&[&header("ptx", 10, "k.cu"), build::PTX, &header("elf", 10, "k.cu"), tables].concat()));
    for part in [
        "\n   1          0       24       12       10      4     _Z3funPi\n",
        "\n.text._Z3funPi\tPROGBITS\nbar = 0\treg = 2\tlmem=0\tsmem=20\n\
         0x1000c801  0x0423c780  0x10008a1c  0x10008c20  \n0xd00e0005  0xa0c00781  \n\n\tcode for sm_10\n",
        "\t\tFunction : _Z3funPi\n\t/*0000*/     /*0x1000c8010423c780*/ \tMOV R0, g [0x4];\n\
         \t/*0008*/     /*0x10008a1c        */ \tMOV32 R7, R5;\n",
        &format!("[R0], R1;\n\t\t{}\n\n\n{}", ".".repeat(25), header("elf", 20, "<unknown>")),
        "\n.section .rel.nv.constant0.store\tREL\n0    image    R_CUDA_TEX_HEADER_INDEX\n",
        "\t/*0000*/     /*0x00005de428004404*/ \tMOV R1, c [0x1] [0x100];\n",
    ] {
        assert!(text.contains(part), "{part:?} is not in {text}");
    }
    assert_eq!(cuobjdump_as("4.0", "-ptx -elf -sass", &elf_object(&[])).status, 255);
}

#[test]
fn cuda_4_0_has_five_words_in_the_first_line_of_data_and_counts_attributes_in_hex() {
    let (data, attributes) = ([&[1, 0, 0, 0].repeat(6)[..], &[0x29, 0]].concat(), [1, 4, 0, 0].repeat(10));
    let cubin = build::cubin_with_sections(true, 20, &[], &[(".nv.constant2", 1, &data), (".nv.info", 1, &attributes)]);
    let text = cuobjdump_as("4.0", "-elf", &cubin).success();
    assert!(text.contains(&format!("\tPROGBITS\n{}\n0x00000001  29  0 \n", "0x00000001  ".repeat(5))), "{text}");
    assert!(text.ends_with("\t<0xa>\n\tAttribute:\tEIATTR_CTAIDZ_USED\n\tFormat:\tEIFMT_NVAL\n"));
}
