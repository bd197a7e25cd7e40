//! Every host format and compression leads to the same entries.

use object::{Architecture, BinaryFormat, Endianness};

use crate::build::{self, Entry, FAMILY, LZ4, NOP, PTX, SPECIFIC, ZLIB, ZSTD, elf_object, fatbin};
use crate::run::{Folder, cuobjdump};

const BOTH_ENTRIES: &str = "ELF file    1: input.1.sm_80.cubin\nPTX file    1: input.1.sm_90.ptx\n";

fn module() -> Vec<u8> {
    fatbin(&[Entry::cubin(80, "k"), Entry::ptx(90)])
}

#[test]
fn elf_hosts_of_any_cpu() {
    for (cpu, endianness) in [
        (Architecture::X86_64, Endianness::Little),
        (Architecture::Aarch64, Endianness::Little),
        (Architecture::I386, Endianness::Little),
        (Architecture::PowerPc64, Endianness::Big),
    ] {
        let host = build::object(BinaryFormat::Elf, cpu, endianness, &[(".nv_fatbin", &module())]);
        assert_eq!(cuobjdump("-lelf -lptx", &host).success(), BOTH_ENTRIES, "{cpu:?}");
    }
}

#[test]
fn coff_objects_with_long_and_cut_section_names() {
    for name in [".nv_fatbin", ".nv_fatb", "__nv_rel"] {
        let host = build::object(BinaryFormat::Coff, Architecture::X86_64, Endianness::Little, &[(name, &module())]);
        assert_eq!(cuobjdump("-lelf -lptx", &host).success(), BOTH_ENTRIES, "{name}");
    }
}

#[test]
fn pe_library() {
    assert_eq!(cuobjdump("-lelf -lptx", &build::pe_library(b".nv_fatb", &module())).success(), BOTH_ENTRIES);
}

#[test]
fn mach_o_thin_and_universal() {
    let mach_o =
        |cpu, fatbin: &[u8]| build::object(BinaryFormat::MachO, cpu, Endianness::Little, &[("__nv_fatbin", fatbin)]);
    let wide = mach_o(Architecture::X86_64, &module());
    assert_eq!(cuobjdump("-lelf -lptx", &wide).success(), BOTH_ENTRIES);

    let narrow = build::archive(&[("a.o", &mach_o(Architecture::I386, &fatbin(&[Entry::cubin(30, "k")])))]);
    let expected = "
member input:x86_64:
ELF file    1: input.1.sm_80.cubin

member input:i386:a.o:
ELF file    2: input.2.sm_30.cubin
";
    assert_eq!(cuobjdump("-lelf", &build::universal(&[(0x0100_0007, &wide), (7, &narrow)])).success(), expected);
}

#[test]
fn archives_number_entries_across_unaligned_members() {
    let device = elf_object(&[(".nv_fatbin", &module())]);
    let members = [("notes", &b"text!"[..]), ("a.o", &device), ("host.o", &elf_object(&[])), ("b.o", &device)];
    let expected = "
member input:a.o:
ELF file    1: input.1.sm_80.cubin

member input:host.o:

member input:b.o:
ELF file    2: input.2.sm_80.cubin
";
    assert_eq!(cuobjdump("-lelf", &build::archive(&members)).success(), expected);
}

#[test]
fn thin_archives_name_files_beside_them() {
    let device = elf_object(&[(".nv_fatbin", &module())]);
    let headers = [build::member_header("gone.o", 8), build::member_header("a.o", device.len())].concat();
    let folder = Folder::with_input(&[b"!<thin>\n", &headers[..]].concat());
    std::fs::write(folder.path("a.o"), device).unwrap();
    let listed = folder.run("cuobjdump -lelf input").failure(&["input: gone.o: cannot open"]);
    assert_eq!(listed, "\nmember input:a.o:\nELF file    1: input.1.sm_80.cubin\n");
}

#[test]
fn relocatable_code_is_shown_with_all_or_when_alone() {
    let (linked, relocatable) = (fatbin(&[Entry::cubin(80, "k")]), fatbin(&[Entry::cubin(90, "k")]));
    let both = elf_object(&[("__nv_relfatbin", &relocatable), (".nv_fatbin", &linked)]);
    assert_eq!(cuobjdump("-lelf", &both).success(), "ELF file    1: input.1.sm_80.cubin\n");
    let all = "ELF file    1: input.1.sm_80.cubin\nELF file    2: input.2.sm_90.cubin\n";
    assert_eq!(cuobjdump("-all -lelf", &both).success(), all);
    let alone = elf_object(&[("__nv_relfatbin", &relocatable)]);
    assert_eq!(cuobjdump("-lelf", &alone).success(), "ELF file    1: input.1.sm_90.cubin\n");
}

#[test]
fn plain_lz4_zstd_and_zlib_entries_unpack_alike() {
    for flags in [0, LZ4, ZSTD, ZLIB] {
        let folder =
            Folder::with_input(&fatbin(&[Entry::cubin(80, "k").with_flags(flags), Entry::ptx(90).with_flags(flags)]));
        folder.run("cuobjdump -xelf all -xptx all input").success();
        assert_eq!(Vec::from_iter(folder.new_files().into_values()), [build::cubin(80, "k"), PTX.into()], "{flags:#x}");
    }
}

#[test]
fn cuda_4_entries_have_a_short_header_and_no_unpacked_size() {
    let mut entry = build::patched(Entry::ptx(20).with_flags(ZLIB).to_bytes(), 2, &[0, 1, 0x38]);
    entry.drain(0x38..0x40);
    assert!(cuobjdump("-ptx", &build::fatbin_of_bytes(&entry)).success().ends_with(&format!("compressed\n{PTX}\n")));
}

#[test]
fn entries_that_are_compressed_together() {
    let members = [Entry::cubin(80, "first").with_source("eight.cu"), Entry::cubin(86, "second")];
    let folder = Folder::with_input(&build::fatbin_of_bytes(&build::group(&members)));
    let headers = folder.run("cuobjdump -arch sm_86 input").success();
    assert!(headers.starts_with("\nFatbin concatenated entry code:\n"), "{headers}");
    assert!(headers.contains("compressed\n\n\tFatbin elf code:\n\t================\n\tarch = sm_86\n"), "{headers}");
    folder.run("cuobjdump -xelf all input").success();
    let expected = [
        ("eight.sm_80.cubin".into(), build::cubin(80, "first")),
        ("input.2.sm_86.cubin".into(), build::cubin(86, "second")),
    ];
    assert_eq!(folder.new_files(), expected.into());
}

#[test]
fn elf32_and_elf64_cubins_have_the_same_resources() {
    let expected = "
Resource usage:
 Common:
  GLOBAL:0
 Function second:
  REG:24 STACK:0 SHARED:40 LOCAL:0 CONSTANT[0]:8 TEXTURE:1 SURFACE:0 SAMPLER:0
";
    for is_64_bit in [false, true] {
        let cubin = build::cubin_of_class(is_64_bit, 35, &[("first", &NOP), ("second", &NOP)]);
        assert_eq!(cuobjdump("-res-usage -fun second", &cubin).success(), expected);
        assert_eq!(cuobjdump("-lelf", &cubin).success(), "ELF file    1: input.sm_35.cubin\n");
    }
}

#[test]
fn headers_show_flags_identifiers_and_unknown_kinds() {
    let debug = Entry::cubin(90, "k").with_flags(SPECIFIC | LZ4 | 0x2).with_source("src/a.cu");
    let expected = "
Fatbin elf code:
================
arch = sm_90a
code version = [1,7]
host = linux
compile_size = 64bit
has debug info
compressed
identifier = src/a.cu

Fatbin <unknown kind> code:
===========================
arch = sm_100f
code version = [1,7]
host = linux
compile_size = 64bit
";
    assert_eq!(
        cuobjdump("", &fatbin(&[debug, Entry { kind: 4096, ..Entry::ptx(100).with_flags(FAMILY) }])).success(),
        expected
    );
}

#[test]
fn names_come_with_source_files_and_a_cubin_hides_its_family() {
    let linked = Entry::cubin(100, "k").with_flags(FAMILY).with_source("/x/a.cu b.cpp.o ");
    let listed = cuobjdump("-lelf -lptx", &fatbin(&[linked, Entry::ptx(100).with_flags(FAMILY)])).success();
    assert_eq!(listed, "ELF file    1: a-b.cpp.sm_100.cubin\nPTX file    1: input.1.sm_100f.ptx\n");
}

#[test]
fn a_pascal_cubin_of_cuda_9_is_named_as_by_the_newest_release_that_lists_its_file() {
    let pascal = Entry { payload: build::patched(build::cubin(60, "k"), 49, &[0xd]), ..Entry::cubin(60, "k") };
    assert!(cuobjdump("-lelf", &fatbin(&[pascal.clone(), Entry::ptx(50)])).success().ends_with(".sm_60.cubin\n"));
    assert!(cuobjdump("-lelf", &fatbin(&[pascal, Entry::ptx(35)])).success().ends_with(".sm_60a.cubin\n"));
}

#[test]
fn a_record_of_options_that_points_nowhere_gets_no_line() {
    let entry = build::patched(Entry::ptx(80).with_source("\0\0\0\0\0\0\0").to_bytes(), 0x14, &[64]);
    assert!(cuobjdump("", &build::fatbin_of_bytes(&entry)).success().ends_with("compile_size = 64bit\n"));
}
