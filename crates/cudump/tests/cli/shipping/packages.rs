//! Whatever may hold code is either read or reported.

use std::fs;
use std::io::{Cursor, Write};

use serde_json::{Value, json};
use zip::write::SimpleFileOptions;

use super::files::{bzip2, fatbin, gzip, library, noise, ptx, tar, zip};
use super::{column, run};
use crate::build::{self, archive, elf_object, fields, patched};
use crate::run::{Folder, Run};

pub fn fitting() -> Vec<u8> {
    library(&[fatbin("sm_80", &["good"])])
}

pub fn failing() -> Vec<u8> {
    library(&[fatbin("sm_90", &["bad"])])
}

/// The names of the files with code, of an input that is read without a fault.
#[track_caller]
pub fn files_in(input: &[u8]) -> Value {
    names(run("info --json", input))
}

#[track_caller]
pub fn names(run: Run) -> Value {
    assert_eq!(run.stderr, "");
    column(&run.document()["inputs"][0]["files"], "name")
}

/// `runs-on` for a folder of these files and a library that fits.
fn beside_a_fitting_library(files: &[(&str, &[u8])]) -> Run {
    let folder = Folder::with_input(&fitting());
    files.iter().for_each(|(name, bytes)| fs::write(folder.path(name), bytes).unwrap());
    folder.run("runs-on . --gpu a100")
}

/// A copy of `package` with one wrong bit is either reported, or still shows the library for sm_90.
#[track_caller]
fn assert_no_wrong_bit_hides_code(package: &[u8], ending: &str) {
    let folder = Folder::with_input(b"");
    let name = |bit: usize| format!("{bit:05}.{ending}");
    let bits = (0..package.len() * 8).step_by(3);
    for bit in bits.clone() {
        let damaged = patched(package.into(), bit / 8, &[package[bit / 8] ^ 1 << (bit % 8)]);
        fs::write(folder.path(&name(bit)), damaged).unwrap();
    }
    let info = folder.run("info . --json").document();
    let with_code = info["inputs"][0]["files"].as_array().unwrap().iter();
    let shown = with_code.filter(|file| file.to_string().contains("sm_90")).map(|file| &file["name"]);
    let told: String = shown.chain(info["errors"].as_array().unwrap()).map(Value::to_string).collect();
    let hidden: Vec<_> = bits.filter(|&bit| !told.contains(&name(bit))).collect();
    assert_eq!(hidden, [0; 0]);
}

#[test]
fn no_wrong_bit_hides_a_member() {
    assert_no_wrong_bit_hides_code(&zip(&[("a.txt", b"text"), ("bad", &failing())]), "zip");
    assert_no_wrong_bit_hides_code(&gzip(&tar(&[("bad", &failing())])), "tar.gz");
}

#[test]
fn a_large_member_that_starts_like_no_code_is_still_checked() {
    let large = [failing(), noise(1, 3 << 20)].concat();
    let wheel = zip_of(0, &large, &large);
    let start = wheel.windows(4).position(|bytes| bytes == b"\x7fELF").unwrap();
    run("info", &patched(wheel, start, b"text")).error(&["input: k: cannot be unpacked (its checksum is wrong)"]);
}

#[test]
fn a_cut_zip_is_not_taken_for_the_zip_that_it_stores() {
    let inner = zip(&[("good.so", &fitting())]);
    let outer = zip_of(0, &inner, &inner);
    run("info", &outer[..31 + inner.len()]).error(&["truncated or damaged"]);
}

#[test]
fn a_tar_that_is_cut_or_wiped_between_members() {
    let whole = tar(&[("good", &fitting()), ("bad", &failing())]);
    let second = 512 + fitting().len().next_multiple_of(512);
    run("info", &whole[..second]).error(&["the tar ends early"]);
    run("info", &patched(whole, second, &[0; 512])).error(&["the rest of this package cannot be read"]);
}

#[test]
fn a_file_that_is_not_what_its_name_says() {
    let (wiped, pointer) = (patched(failing(), 0, &[0; 4]), b"version https://git-lfs.github.com/spec/v1\n");
    for (name, bytes) in
        [("k.so.1", &wiped[..]), ("k.so", pointer), ("k.cubin", b"\x7fE"), ("k.fatbin", b"P"), ("k.ptx", pointer)]
    {
        beside_a_fitting_library(&[(name, bytes)]).error(&[name, "not what its name says"]);
        run("info", &tar(&[(name, bytes)])).error(&[name, "not what its name says"]);
    }
    beside_a_fitting_library(&[("e.so", b"")]).error(&["e.so: the file is empty"]);
    run("info", &tar(&[("e.so", b"")])).error(&["e.so", "the file is empty"]);
    let harmless: [(&str, &[u8]); 4] = [
        ("c.so", b"GROUP ( libc.so.6 )"),
        ("._k.so", b"\0\x05\x16\x07\0"),
        ("libcuda.so.1", b""),
        ("e.tar", &[0; 10240]),
    ];
    beside_a_fitting_library(&harmless).success();
}

#[cfg(unix)]
#[test]
fn a_link_to_a_library_that_is_not_there() {
    let folder = Folder::with_input(&fitting());
    std::os::unix::fs::symlink("gone", folder.path("libk.so.1")).unwrap();
    folder.run("runs-on . --gpu a100").error(&["libk.so.1: cannot follow the link"]);
    folder.run("runs-on . --gpu a100 --allow-file libk.so").success();
    folder.run("prune . --gpu a100 --dry-run").success();
}

#[test]
fn a_member_that_a_later_one_replaces_does_not_count() {
    let (good, bad) = (fitting(), failing());
    let updated = tar(&[("k.so", &bad), ("a.txt", b"old"), ("k.so", &good), ("a.txt", b"new")]);
    run("runs-on --gpu a100", &updated).success();
    assert_eq!(run("runs-on --gpu h100", &[tar(&[("k.so", &bad)]), tar(&[("k.so", b"text")])].concat()).status, 1);
    run("runs-on --gpu a100", &gzip(&updated)).error(&["k.so: this replaces an earlier member"]);
    let repeated = tar(&[("k.so", &good), ("a.txt", b"old"), ("k.so", &good), ("a.txt", b"new")]);
    run("runs-on --gpu a100", &gzip(&repeated)).success();

    let (mut header, mut link) = (tar::Header::new_gnu(), tar::Builder::new(tar(&[("k.so", &good)])));
    header.set_entry_type(tar::EntryType::Symlink);
    header.set_size(0);
    link.append_link(&mut header, "k.so", "other.so").unwrap();
    run("runs-on --gpu a100", &gzip(&link.into_inner().unwrap())).error(&["k.so: this replaces an earlier member"]);
}

#[test]
fn a_cubin_or_ptx_text_that_is_cut() {
    // Compilers put the table of segments last.
    let cubin = build::cubin(80, "k");
    let cubin = patched(cubin.clone(), 0x20, &fields(&[(cubin.len() as u64, 8)]));
    let cubin = [patched(cubin, 0x36, &fields(&[(56, 2), (1, 2)])), vec![0; 56]].concat();
    run("runs-on --gpu a100", &cubin).success();
    for missing in [1, 7, 56, 57, cubin.len() - 5] {
        run("runs-on --gpu a100", &cubin[..cubin.len() - missing]).error(&["truncated"]);
    }
    let text = ptx("80", &["k"]);
    run("runs-on --gpu a100", text.trim_end().as_bytes()).success();
    run("runs-on --gpu a100", &text.as_bytes()[..text.len() - 3]).error(&["ends within a function"]);
}

#[test]
fn formats_that_are_not_opened_are_named() {
    let at = |offset: usize, mark: &[u8]| patched(vec![0; 40_000], offset, mark);
    for (format, bytes) in [
        ("RAR", at(0, b"Rar!\x1a\x07\x01\0")),
        ("RPM", at(0, b"\xed\xab\xee\xdb")),
        ("LZ4", at(0, b"\x04\x22\x4d\x18")),
        ("lzip", at(0, b"LZIP\x01")),
        ("cabinet", at(0, b"MSCF")),
        ("SquashFS", at(0, b"hsqs")),
        ("SIF", at(0, b"#!/usr/bin/env run-singularity\n\0SIF_MAGIC")),
        ("ISO", at(0x8000, b"\x01CD001\x01")),
        ("cpio", at(0, format!("070701{:0104}", 0).as_bytes())),
        ("self-extracting", [b"#!/bin/sh\ntail -n +3 $0 | tar xz; exit\n", &gzip(&tar(&[]))[..]].concat()),
    ] {
        beside_a_fitting_library(&[("p", &bytes)]).error(&[&format!("p: cudump does not read {format}")]);
        run("info", &gzip(&bytes)).error(&[format]);
    }
}

/// A zip whose one member, `k`, is `stored` by this method.
fn zip_of(method: u64, stored: &[u8], contents: &[u8]) -> Vec<u8> {
    let mut crc = flate2::Crc::new();
    crc.update(contents);
    let sizes = fields(&[(crc.sum().into(), 4), (stored.len() as u64, 4), (contents.len() as u64, 4), (1, 2), (0, 2)]);
    let shared = [fields(&[(63, 2), (0, 2), (method, 2), (0x21_0000, 4)]), sizes].concat();
    let local = [b"PK\x03\x04", &shared[..], b"k", stored].concat();
    let central = [b"PK\x01\x02\x3f\0", &shared[..], &[0; 14], b"k"].concat();
    let end = fields(&[(0, 4), (1, 2), (1, 2), (central.len() as u64, 4), (local.len() as u64, 4), (0, 2)]);
    [&local[..], &central, b"PK\x05\x06", &end].concat()
}

fn lzma(bytes: &[u8]) -> Vec<u8> {
    let options = lzma_rust2::LzmaOptions::with_preset(0);
    let mut writer = lzma_rust2::LzmaWriter::new_use_header(Vec::new(), &options, None).unwrap();
    writer.write_all(bytes).and_then(|()| writer.finish()).unwrap()
}

fn xz(bytes: &[u8]) -> Vec<u8> {
    let mut writer = lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    writer.write_all(bytes).and_then(|()| writer.finish()).unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::bulk::compress(bytes, 1).unwrap()
}

#[test]
fn every_method_of_a_zip() {
    let code = fitting();
    let length = code.len() as u64;
    let uncompressed_block = [fields(&[(1, 1), (length, 2), (!length, 2)]), code.clone()].concat();
    let lzma = [&[9, 4, 5, 0], &lzma(&code)[..5], &lzma(&code)[13..]].concat();
    for (method, stored) in
        [(0, code.clone()), (9, uncompressed_block), (12, bzip2(&code)), (14, lzma), (93, zstd(&code)), (95, xz(&code))]
    {
        assert_eq!(files_in(&zip_of(method, &stored, &code)), json!(["k"]), "{method}");
    }
    run("info", &zip_of(98, b"PPMd", &code)).error(&["k: ", "compression method 98"]);
}

#[test]
fn zip64_and_a_zip_behind_other_data() {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    writer.start_file("k", SimpleFileOptions::default().large_file(true)).unwrap();
    writer.write_all(&fitting()).unwrap();
    writer.set_comment("a comment").unwrap();
    let zip64 = writer.finish().unwrap().into_inner();
    let script = b"#!/bin/sh\nexec python3 \"$0\"\n".repeat(50_000);
    for prefix in [Vec::new(), noise(1, 100), noise(1, 100_000), script, elf_object(&[])] {
        let file = [prefix, zip64.clone()].concat();
        assert_eq!(names(Folder::with_input(&file).run("info . --json")), json!(["input: k"]));
        assert_eq!(files_in(&tar(&[("z", &file)])), json!(["z: k"]));
    }
    run("info", &tar(&[("z", &[noise(1, 2 << 20), zip64].concat())])).error(&["z: a zip behind this much other data"]);
}

#[test]
fn every_form_of_a_compressed_tar() {
    let plain = tar(&[("k", &fitting())]);
    let (first, second) = plain.split_at(700);
    let skippable = fields(&[(0x184d_2a50, 4), (4, 4), (0, 4)]);
    // A frame with a window of 1 GiB, and one uncompressed block.
    let long_window = fields(&[(0xfd2f_b528, 4), (0, 1), (20 << 3, 1), ((plain.len() as u64) << 3 | 1, 3)]);
    for package in [
        [skippable.clone(), zstd(first), skippable, zstd(second)].concat(),
        [long_window, plain.clone()].concat(),
        [gzip(first), gzip(second), vec![0; 999]].concat(),
        [tar(&[("empty", b"")]), plain.clone()].concat(),
        lzma(&plain),
    ] {
        assert_eq!(files_in(&package), json!(["k"]));
    }
}

fn tar_entry(mut header: tar::Header, kind: u8, name: &str, data: &[u8]) -> Vec<u8> {
    header.set_entry_type(tar::EntryType::new(kind));
    header.set_path(name).unwrap();
    header.set_size(data.len() as u64);
    header.set_cksum();
    [header.as_bytes(), data, &vec![0; data.len().next_multiple_of(512) - data.len()]].concat()
}

#[test]
fn old_and_sparse_tars() {
    let end = vec![0; 1024];
    assert_eq!(
        files_in(&[tar_entry(tar::Header::new_old(), 0, "MZ", &fitting()), end.clone()].concat()),
        json!(["MZ"])
    );

    let mut label = tar::Header::new_old();
    label.set_path("label").unwrap();
    label.set_entry_type(tar::EntryType::new(b'V'));
    label.set_cksum();
    assert_eq!(files_in(&[label.as_bytes(), &tar(&[("k", &fitting())])[..]].concat()), json!(["k"]));
    beside_a_fitting_library(&[("no.tar", &tar_entry(tar::Header::new_old(), b'g', "odd", b""))]).success();

    // The library has a hole in the middle, and its table of sections comes after that.
    let code = elf_object(&[(".nv_fatbin", &fatbin("sm_80", &["k"])), (".data", &[0; 9000])]);
    let (stored, size, rest) = ([&code[..2048], &code[8192..]].concat(), code.len(), code.len() - 8192);
    let pax = |attributes: String, name: &str, data: &[u8]| {
        let record = |pair: &str| format!("{} GNU.sparse.{pair}\n", pair.len() + 15);
        let records: String = attributes.split(' ').map(record).collect();
        let ustar = tar::Header::new_ustar;
        [tar_entry(ustar(), b'x', "pax", records.as_bytes()), tar_entry(ustar(), b'0', name, data)].concat()
    };
    let list = patched(vec![0; 512], 0, format!("2\n0\n2048\n8192\n{rest}\n").as_bytes());
    let mut gnu = tar::Header::new_gnu();
    let fields = gnu.as_gnu_mut().unwrap();
    fields.set_real_size(size as u64);
    for (piece, (offset, length)) in fields.sparse.iter_mut().zip([(0, 2048), (8192, rest as u64)]) {
        piece.set_offset(offset);
        piece.set_length(length);
    }
    for member in [
        tar_entry(gnu, b'S', "k", &stored),
        pax(format!("size={size} offset=0 numbytes=2048 offset=8192 numbytes={rest}"), "k", &stored),
        pax(format!("size={size} name=k map=0,2048,8192,{rest}"), "GNUSparseFile.1/k", &stored),
        pax(format!("major=1 minor=0 name=k realsize={size}"), "GNUSparseFile.1/k", &[list, stored.clone()].concat()),
    ] {
        assert_eq!(files_in(&[member, end.clone()].concat()), json!(["k"]));
    }
    let disordered = pax(format!("size={size} map=8192,{rest},0,2048"), "k", &stored);
    run("info", &[disordered, end.clone()].concat()).error(&["a sparse file's holes"]);
    let terabyte = pax(format!("size={} map=0,0", 1_u64 << 40), "lastlog", b"");
    assert_eq!(files_in(&[terabyte, tar(&[("k", &code)])].concat()), json!(["k"]));
}

#[test]
fn a_debian_package() {
    let files = tar(&[("./usr/lib/k.so", &fitting())]);
    let deb = |name, data: &[u8]| archive(&[("debian-binary", b"2.0\n"), ("control.tar", &tar(&[])), (name, data)]);
    for (name, data) in [("data.tar.xz", xz(&files)), ("data.tar.zst", zstd(&files)), ("data.tar", files.clone())] {
        let whole = deb(name, &data);
        assert_eq!(files_in(&whole), json!(["usr/lib/k.so"]));
        run("info", &whole[..whole.len() - 9]).error(&["truncated"]);
    }
    run("info", &archive(&[("debian-binary", b"2.0\n")])).error(&["has no data.tar"]);
}

#[test]
fn archives_and_packages_within_a_static_archive() {
    let inner = archive(&[("k.o", &fitting())]);
    assert_eq!(files_in(&archive(&[("k.a", &inner), ("z", &zip(&[("k", &fitting())]))])), json!(["k.a", "z: k"]));
}

#[test]
fn a_thin_archive_that_names_members_of_another_archive() {
    let header = |name: &str, size| patched(build::member_header("", size), 0, format!("{name:16}").as_bytes());
    let (first, second) = (fitting(), failing());
    let origin = 8 + 60 + first.len().next_multiple_of(2);
    let members = [header("/0:8", first.len()), header(&format!("/0:{origin}"), second.len())].concat();
    let folder = Folder::with_input(&[b"!<thin>\n", &header("//", 6)[..], b"in.a/\n", &members].concat());
    fs::write(folder.path("in.a"), archive(&[("a.o", &first), ("b.o", &second)])).unwrap();
    let input = &folder.run("info input --json").document()["inputs"][0];
    assert_eq!(column(&input["linked"]["targets"], "target"), json!(["sm_80", "sm_90"]));
}

#[test]
fn ptx_as_people_save_it() {
    let text = format!("// by hand\n{}", ptx("80", &["k"]));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
    for file in [
        format!("{}{text}", "// licence\n".repeat(200_000)).into_bytes(),
        format!("/*{}*/{text}", "licence\n".repeat(1000)).into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        text.replace("sm_80", "texmode_independent, sm_80").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        for input in [tar(&[("k", &file)]), file] {
            assert_eq!(Folder::with_input(&input).run("info . --json").document()["inputs"][0]["kernels"], 1);
        }
    }
}

#[test]
fn a_file_of_tile_ir_is_a_module_whose_verdict_is_unknown() {
    let package = zip(&[("k.so", &fitting()), ("k.tilebc", b"\x7fTileIR\0\x0d\x01\0\0\0")]);
    let answer = run("runs-on --gpu b200,a100 --json", &package).document();
    assert_eq!((&answer["runs"], &answer["errors"]), (&json!(false), &json!([])));
    assert_eq!(
        (&answer["gpus"][1]["verdict"], &answer["gpus"][1]["modules"]["unknown"]),
        (&json!("unknown"), &json!(1))
    );
}

fn gcc_lto(symbols: &[u8], is_slim: bool, more: &[(&str, &[u8])]) -> Vec<u8> {
    use object::write::{Object, Symbol, SymbolSection};
    let mut file = Object::new(object::BinaryFormat::Elf, object::Architecture::X86_64, object::Endianness::Little);
    for (name, data) in [(".gnu.lto_.symtab.1f", symbols)].iter().chain(more) {
        let section = file.add_section(Vec::new(), name.as_bytes().into(), object::SectionKind::ReadOnlyData);
        file.append_section_data(section, data, 8);
    }
    file.add_symbol(Symbol {
        name: if is_slim { "__gnu_lto_slim" } else { "main" }.into(),
        value: 0,
        size: 1,
        kind: object::SymbolKind::Data,
        scope: object::SymbolScope::Linkage,
        weak: false,
        section: SymbolSection::Absolute,
        flags: object::SymbolFlags::None,
    });
    file.write().unwrap()
}

/// A module that has only its triple, and a table of names if there are any.
fn bitcode(triple: &str, names: &[u8]) -> Vec<u8> {
    let block = |id: u64, body: &[u8]| {
        let words = body.len().div_ceil(4);
        [fields(&[(1 | id << 2 | 3 << 10, 4), (words as u64, 4)]), patched(vec![0; words * 4], 0, body)].concat()
    };
    let letters = triple.bytes().flat_map(|letter| [(letter & 31 | 32, 6), (letter >> 5, 6)]);
    let record = [(3, 3), (2, 6), (triple.len() as u8, 6)].into_iter().chain(letters);
    let bits: Vec<u8> = record.flat_map(|(value, width)| (0..width).map(move |bit| value >> bit & 1)).collect();
    let module: Vec<u8> = bits.chunks(8).map(|byte| byte.iter().rev().fold(0, |sum, bit| sum << 1 | bit)).collect();
    [b"BC\xc0\xde".to_vec(), block(8, &module), if names.is_empty() { Vec::new() } else { block(23, names) }].concat()
}

#[test]
fn host_lto_objects_count_only_if_they_may_hide_code() {
    let (cuda, host) = (b"main\0__cudaRegisterFatBinary\0", "x86_64-pc-linux-gnu");
    let code = fatbin("sm_80", &["k"]);
    for object in [
        gcc_lto(cuda, true, &[]),
        gcc_lto(cuda, true, &[(".nv_fatbin", &code)]),
        gcc_lto(b"cuModuleLoadData", true, &[]),
        bitcode(host, cuda),
        bitcode(host, b""),
    ] {
        beside_a_fitting_library(&[("k.o", &object)]).error(&["k.o: ", "link-time optimisation"]);
        beside_a_fitting_library(&[("k.a", &archive(&[("k.o", &object)]))]).error(&["k.a: k.o: ", "link-time"]);
    }
    beside_a_fitting_library(&[
        ("plain.o", &gcc_lto(b"main\0cudaMalloc", true, &[])),
        ("fat.o", &gcc_lto(cuda, false, &[(".nv_fatbin", &code)])),
        ("plain.bc", &bitcode(host, b"main")),
        ("libdevice.bc", &bitcode("nvptx64-nvidia-gpulibs", b"")),
    ])
    .success();
}

#[cfg(unix)]
#[test]
fn linked_folders_are_followed_and_loops_end() {
    let folder = Folder::with_input(b"");
    for name in ["site/own", "elsewhere/deep"] {
        fs::create_dir_all(folder.path(name)).unwrap();
        fs::write(folder.path(name).join("k.so"), fitting()).unwrap();
    }
    fs::hard_link(folder.path("site/own/k.so"), folder.path("site/own/twin.so")).unwrap();
    for (link, target) in [
        ("site/alias", "own"),
        ("site/lib", "../elsewhere"),
        ("site/more", "../elsewhere/deep"),
        ("site/self", "self"),
        ("site/null", "/dev/null"),
        ("elsewhere/back", "../site"),
    ] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    assert_eq!(names(folder.run("info site --json")), json!(["lib/deep/k.so", "own/k.so"]));
    assert_eq!(names(folder.run("info site/alias --json")), json!(["k.so"]));
}

#[test]
fn files_that_are_read_in_parallel_keep_their_order() {
    let contents = [fitting(), [fitting(), noise(1, 2 << 20)].concat(), noise(1, 300 << 10)];
    let kind = |number: usize| [100, 67].iter().position(|every| number.is_multiple_of(*every)).map_or(0, |at| at + 1);
    let paths = Vec::from_iter((0..700).map(|number| format!("{number:03}")));
    let members = Vec::from_iter(paths.iter().enumerate().map(|(number, path)| (&**path, &contents[kind(number)][..])));
    let with_code = json!(Vec::from_iter((0..700).filter(|&number| kind(number) < 2).map(|number| &paths[number])));

    let folder = Folder::with_input(&zip(&members));
    fs::create_dir(folder.path("loose")).unwrap();
    members.iter().for_each(|(name, bytes)| fs::write(folder.path("loose").join(name), bytes).unwrap());
    for input in ["input", "loose"] {
        assert_eq!(names(folder.run(&format!("info --json -j 4 {input}"))), with_code);
    }
}
