//! Where the edit goes: fatbins, objects, archives, and hosts that cannot grow.

use object::{Architecture, BinaryFormat, Endianness};

use super::{assert_warns, cubins, edit, entry, fatbin_with, original, patch, refused, run_in};
use crate::build::{self, Entry, LZ4, ZLIB, ZSTD, archive, elf_object, fatbin, fields, patched};
use crate::prune::safety::survives_damage;

const SMALLER: usize = 500;
const LARGER: usize = 9000;

#[test]
fn a_cubin_or_fatbin_becomes_what_would_have_been_built_with_the_edit() {
    for edit in [SMALLER, 1000, LARGER].map(|ballast| edit(80, ballast)) {
        assert!(patch(&original(80), &edit, "").0 == edit);
        let other = fatbin(&[Entry::cubin(80, "other")]);
        let file = |cubin: &[u8]| [fatbin_with(cubin), other.clone()].concat();
        assert!(patch(&file(&original(80)), &edit, "").0 == file(&edit));
    }
}

#[test]
fn an_entry_keeps_its_compression_and_its_source() {
    for flags in [ZLIB, LZ4, ZSTD] {
        let input = fatbin(&[entry(80, &original(80)).with_flags(flags).with_source("k.cu"), Entry::ptx(80)]);
        let (output, _) = patch(&input, &edit(80, LARGER), "");
        assert_eq!(output[16 + 0x28..][..8], (flags | 0x11).to_le_bytes());
        assert_eq!(&output[16 + 64..][..5], b"k.cu\0");
        assert!(cubins(&output) == [edit(80, LARGER)] && output.ends_with(&Entry::ptx(80).to_bytes()));
    }
}

#[test]
fn a_member_of_a_group_is_replaced_and_the_others_stay() {
    let members = [75, 80, 90].map(|sm| entry(sm, &original(sm)).with_source("k.cu"));
    let (output, _) = patch(&build::fatbin_of_bytes(&build::group(&members)), &edit(80, LARGER), "");
    assert!(cubins(&output) == [original(75), edit(80, LARGER), original(90)]);
    assert_eq!(output[16..18], 256_u16.to_le_bytes());
}

#[test]
fn objects_and_archives_grow_and_their_index_follows() {
    let object = |cubin: &[u8]| elf_object(&[(".nv_fatbin", &fatbin_with(cubin)), (".rodata", b"behind it")]);
    let library = |cubin: &[u8]| {
        let last = (8 + 60 + 10 + 60 + object(cubin).len()) as u32;
        let index = [&1_u32.to_be_bytes()[..], &last.to_be_bytes(), b"a\0"].concat();
        archive(&[("", &index), ("k.o", &object(cubin)), ("last.o", &elf_object(&[(".rodata", b"a")]))])
    };
    let edit = edit(80, LARGER);
    assert!(patch(&object(&original(80)), &edit, "").0 == object(&edit));
    assert!(patch(&library(&original(80)), &edit, "").0 == library(&edit));
}

#[test]
fn other_hosts_take_an_edit_that_fits_and_refuse_one_that_does_not() {
    let code = fatbin_with(&original(80));
    let object = |format, cpu, order, name| build::object(format, cpu, order, &[(name, &code)]);
    let mac = object(BinaryFormat::MachO, Architecture::X86_64, Endianness::Little, "__nv_fatbin");
    for input in [
        build::pe_library(b".nv_fatb", &code),
        object(BinaryFormat::Coff, Architecture::X86_64, Endianness::Little, ".nv_fatb"),
        object(BinaryFormat::Elf, Architecture::PowerPc64, Endianness::Big, ".nv_fatbin"),
        build::universal(&[(0x100_0007, &mac)]),
        mac,
    ] {
        let start = input.windows(code.len()).position(|window| window == code).unwrap();
        let mut new = fatbin_with(&edit(80, SMALLER));
        new.resize(code.len(), 0);
        let (output, _) = patch(&input, &edit(80, SMALLER), "");
        assert!(output == patched(input.clone(), start, &new));
        // The room that the first edit left is there for the second.
        assert!(patch(&output, &original(80), "").0 == input);
        refused(&input, &edit(80, LARGER), &["with the edit it needs", "only little-endian ELF files"]);
    }
}

#[test]
fn a_windows_library_keeps_its_checksum_right_and_a_signed_one_is_refused() {
    const OPTIONAL_HEADER: usize = 64 + 24;
    let checksum = |file: &[u8]| {
        let file = patched(file.into(), OPTIONAL_HEADER + 64, &[0; 4]);
        let words = file.as_chunks().0.iter().map(|&word| u32::from(u16::from_le_bytes(word)));
        (words.fold(0, |sum, word| ((sum + word) & 0xffff) + ((sum + word) >> 16)) + file.len() as u32).to_le_bytes()
    };
    let plain = build::pe_library(b".nv_fatb", &fatbin_with(&original(80)));
    let (output, _) = patch(&patched(plain.clone(), OPTIONAL_HEADER + 64, &checksum(&plain)), &edit(80, SMALLER), "");
    assert_eq!(output[OPTIONAL_HEADER + 64..][..4], checksum(&output));

    // Five data directories, of which the last is that of the certificates.
    let section = plain[OPTIONAL_HEADER + 112..][..40].to_vec();
    let signed = patched(patched(plain, 64 + 20, &[152]), OPTIONAL_HEADER + 108, &[5]);
    let signed = patched(signed, OPTIONAL_HEADER + 112, &[vec![0; 32], fields(&[(400, 4), (8, 4)]), section].concat());
    refused(&signed, &edit(80, SMALLER), &["it is signed"]);
}

#[test]
fn a_signed_mac_file_is_refused() {
    let code = fatbin_with(&original(80));
    let file = build::object(BinaryFormat::MachO, Architecture::X86_64, Endianness::Little, &[("__nv_fatbin", &code)]);
    // The command for the symbol table, of which there is none, becomes that for a signature.
    let command = file.windows(8).position(|window| window == [2, 0, 0, 0, 24, 0, 0, 0]).unwrap();
    refused(&patched(file, command, &[0x1d]), &edit(80, SMALLER), &["it is signed", "codesign"]);
}

#[test]
fn code_among_other_data_is_patched_only_where_it_fits() {
    for code in [fatbin_with(&original(80)), original(80)] {
        let input = elf_object(&[(".rodata", &[&code[..], b"follows"].concat())]);
        let (output, json) = patch(&input, &edit(80, SMALLER), "");
        assert!(output.len() == input.len() && cubins(&output).last() == Some(&edit(80, SMALLER)));
        assert_warns(&json, "the program decides");
        refused(&input, &edit(80, LARGER), &["among other data, and cannot move"]);
    }
}

#[test]
fn an_entry_that_a_driver_might_take_for_the_cubin_is_removed() {
    let beside = |sm| Entry { kind: 16, sm, payload: vec![1; 8], ..Entry::default() };
    let (output, json) = patch(&fatbin(&[beside(80), entry(80, &original(80)), beside(90)]), &edit(80, LARGER), "");
    assert!(output == fatbin(&[entry(80, &edit(80, LARGER)), beside(90)]));
    assert_warns(&json, "kind16_80 is removed");
}

#[test]
fn damage_anywhere_in_an_archive_is_patched_or_refused() {
    let group = build::fatbin_of_bytes(&build::group(&[80, 90].map(|sm| Entry::cubin(sm, "k"))));
    let object = elf_object(&[(".nv_fatbin", &[fatbin(&[Entry::cubin(80, "k")]), group].concat())]);
    let input = archive(&[("", &[0, 0, 0, 1, 0, 0, 0, 78, b'a', 0]), ("k.o", &object)]);
    survives_damage(|folder| run_in(folder, &edit(80, LARGER), "-o output --at=entry"), &input, 0..input.len(), 150);
}
