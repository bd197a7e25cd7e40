//! Edits that would break the code that uses the cubin, or leave the old code in it.

use super::{assert_warns, cubins, entry, fatbin_with, patch, refused};
use crate::build::{self, NOP, STORE, elf_object, fatbin};
use crate::run::SAMPLE;

fn sample(sm: u32) -> Vec<u8> {
    let binary = cudump::Binary::from_bytes(SAMPLE).unwrap();
    let entry = binary.entries().iter().find(|entry| entry.kind().is_cubin() && entry.target().number == sm);
    entry.unwrap().unpack().unwrap().to_vec()
}

fn replaced(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let start = bytes.windows(old.len()).position(|window| window == old).unwrap();
    build::patched(bytes.into(), start, new)
}

fn with_other_code(cubin: &[u8]) -> Vec<u8> {
    let parsed = cudump_binary::Cubin::parse(cubin).unwrap();
    replaced(cubin, parsed.functions().next().unwrap().code, &NOP)
}

#[test]
fn a_kernel_may_go_only_if_the_host_does_not_know_its_name() {
    let (both, edit) = (build::cubin_of_class(true, 80, &[("k", &NOP), ("gone", &NOP)]), build::cubin(80, "k"));
    let host = |names: &[u8]| elf_object(&[(".nv_fatbin", &fatbin_with(&both)), (".rodata", names)]);
    refused(&host(b"k\0gone\0"), &edit, &["would break", "it lacks the kernel gone"]);
    refused(&fatbin_with(&both), &edit, &["it lacks the kernel gone"]);
    assert!(cubins(&patch(&host(b"k\0"), &edit, "").0)[1] == edit);
}

#[test]
fn a_new_kernel_gets_a_warning() {
    let edit = build::cubin_of_class(true, 80, &[("k", &STORE), ("new", &NOP)]);
    let (_, json) = patch(&elf_object(&[(".nv_fatbin", &fatbin_with(&build::cubin(80, "k")))]), &edit, "");
    assert_warns(&json, "does not know the edit's new kernels: new");
}

#[test]
fn a_missing_variable_is_refused() {
    let old = build::cubin(80, "k");
    refused(&fatbin_with(&old), &replaced(&old, b"image", b"other"), &["it lacks the variable image"]);
}

#[test]
fn other_parameters_are_refused() {
    // The first parameter of a kernel: the record's start, ordinal 0 and offset 0.
    let first = [4, 0x17, 12, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    let edit = replaced(&sample(80), &first, &build::patched(first.into(), 10, &[0x40]));
    refused(SAMPLE, &edit, &["the parameters of", "bytes at 0", "bytes at 64"]);
}

#[test]
fn changed_code_beside_its_old_mercury_copy_is_refused() {
    refused(SAMPLE, &with_other_code(&sample(120)), &["not its copy in the Mercury sections"]);
    let edit = with_other_code(&sample(90));
    assert!(cubins(&patch(SAMPLE, &edit, "").0) == [sample(80), edit, sample(120)]);
}

/// The header in the sample is `fatbinary`'s. It has a flag and a copy of `.nv.compat` for a cubin built with Mercury.
#[test]
fn the_header_follows_the_cubin_as_that_of_fatbinary_does() {
    let with_mercury = sample(120);
    let plain = build::patched(with_mercury.clone(), 48, &[4]);
    let header = |file: &[u8]| {
        let start = (0..file.len() - 32).find(|&at| file[at..].starts_with(&[2, 0, 1, 1]) && file[at + 0x1c] == 120);
        let header = &file[start.unwrap()..];
        (header[0x14..0x28].to_vec(), header[0x2b], header[0x40..header[4].into()].to_vec())
    };
    let (without, _) = patch(SAMPLE, &plain, "");
    assert!(header(&without).1 == 0 && header(&without).2.is_empty() && header(SAMPLE).1 == 1);
    assert_eq!(header(&patch(&without, &with_mercury, "").0), header(SAMPLE));
    assert_eq!(header(&patch(&fatbin(&[entry(120, &plain)]), &with_mercury, "").0), header(SAMPLE));
}
