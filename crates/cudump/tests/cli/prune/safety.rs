//! Nothing is lost, whatever goes wrong.

use std::fs;

use object::{Architecture, BinaryFormat, Endianness};

use super::{fatbin_of, names};
use crate::build::{self, archive, elf_object};
use crate::run::{Folder, Run};

pub const PRUNE: fn(&Folder) -> Run = |folder| folder.run("prune input --gpu a100 -o output");

#[test]
fn a_refusal_names_its_cause_and_leaves_an_earlier_output() {
    let code = fatbin_of("sm_80 sm_90");
    let host = |format, section| build::object(format, Architecture::X86_64, Endianness::Little, &[(section, &code)]);
    let windows_object = host(BinaryFormat::Coff, ".nv_fatb");
    let big_endian =
        build::object(BinaryFormat::Elf, Architecture::PowerPc64, Endianness::Big, &[(".nv_fatbin", &code)]);
    for (options, input, cause) in [
        ("--gpu a100", build::pe_library(b".nv_fatb", &code), "Windows (PE) file, and only ELF files can be shrunk"),
        ("--gpu a100", host(BinaryFormat::MachO, "__nv_fatbin"), "Mach-O"),
        ("--gpu a100", archive(&[("k.obj", &windows_object)]), "k.obj: this is a Windows (COFF) object"),
        ("--gpu a100", big_endian, "little-endian"),
        ("--gpu a100", build::cubin(80, "k"), "a cubin"),
        ("--gpu a100", b"some text".into(), "not an executable"),
        ("--gpu a100", elf_object(&[(".nv_fatbin", &code[..code.len() - 8])]), "fatbin 1, entry 2 (sm_90)"),
        ("--gpu a100", [elf_object(&[(".nv_fatbin", &code)]), b"signed".into()].concat(), "6 bytes are appended"),
        ("--gpu a100", [code.clone(), b"a signature of the file".into()].concat(), "fatbin 2"),
        ("--gpu h1000", code.clone(), "the nearest are H100"),
        ("--keep ampere", code.clone(), "'ampere' is no architecture"),
        ("", code.clone(), "--gpu"),
    ] {
        let folder = Folder::with_input(&input);
        fs::write(folder.path("output"), "earlier").unwrap();
        folder.run(&format!("prune input {options} -o output")).error(&[cause]);
        assert_eq!(Vec::from_iter(folder.new_files()), [("output".into(), b"earlier".into())]);
    }
    Folder::with_input(&code).run("prune - --gpu a100 -o output").error(&["not a regular file"]);
}

#[test]
fn an_output_folder_gets_the_name_of_the_input() {
    let folder = Folder::with_input(&fatbin_of("sm_80 sm_90"));
    folder.run("prune input --gpu a100 -o dist/").success();
    fs::remove_file(folder.path("dist/input")).unwrap();
    folder.run("prune input --gpu a100 -o dist").success();
    assert_eq!(names(&fs::read(folder.path("dist/input")).unwrap()), "sm_80");
}

#[cfg(unix)]
#[test]
fn pruning_in_place_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::with_input(&fatbin_of("sm_80 sm_90"));
    fs::set_permissions(folder.path("input"), fs::Permissions::from_mode(0o4551)).unwrap();
    symlink("input", folder.path("link")).unwrap();
    folder.run("prune link --gpu a100 -o link").success();
    assert!(folder.path("link").is_symlink());
    assert_eq!(fs::read(folder.path("input")).unwrap(), fatbin_of("sm_80"));
    assert_eq!(folder.path("input").metadata().unwrap().permissions().mode() & 0o7777, 0o4551);
}

/// Only root can give a file away, and not every file system has extended attributes.
#[cfg(unix)]
#[test]
fn the_owner_and_the_extended_attributes_stay() {
    use std::os::unix::fs::{MetadataExt, chown};
    let code = fatbin_of("sm_80 sm_90");
    for (command, result) in [
        ("prune in/k --gpu a100 -o in/k", "in/k"),
        ("prune in/k --gpu a100 -o out", "out"),
        ("prune in --gpu a100 -o in", "in/k"),
        ("prune in --gpu a100 -o out", "out/k"),
        ("nvprune -arch sm_80 in/k -o in/k", "in/k"),
    ] {
        let folder = Folder::with_input(b"");
        fs::create_dir(folder.path("in")).and_then(|()| fs::write(folder.path("in/k"), &code)).unwrap();
        let _ = xattr::set(folder.path("in/k"), "user.origin", b"build 7");
        let _ = chown(folder.path("in/k"), Some(1234), Some(5678));
        let attributes = |name| {
            let metadata = folder.path(name).metadata().unwrap();
            (metadata.uid(), metadata.gid(), xattr::get(folder.path(name), "user.origin").ok())
        };
        let before = attributes("in/k");
        folder.run(command).success();
        assert_eq!((attributes(result), fs::read(folder.path(result)).unwrap()), (before, fatbin_of("sm_80")));
    }
}

#[cfg(unix)]
#[test]
fn no_room_for_temporary_files_writes_no_output() {
    // A smaller member is kept in memory.
    let code = fatbin_of("sm_80 sm_90").repeat(1000);
    let (wheel, conda) = (super::wheels::zip(&[("k", &code)]), crate::shipping::files::conda(&[("k", &code)]));
    for (input, options) in [(wheel, "--gpu a100"), (conda, "--gpu a100"), (code, "--recompress")] {
        let folder = Folder::with_input(&input);
        let run = folder.run_after("TMPDIR=absent", &format!("prune input {options} -o output"));
        run.error(&["cannot write a temporary file in absent"]);
        assert!(folder.new_files().is_empty());
    }
}

/// A limit on the size of files kills the process in mid-write, or with the signal ignored acts as a full disk.
#[cfg(unix)]
#[test]
fn a_full_disk_or_a_kill_leaves_the_input_whole() {
    let large = build::Entry { payload: super::noise(100_000, 1), ..super::entry("sm_80") };
    let input = build::fatbin(&[large, super::entry("sm_90")]);
    for (input, command) in [
        (input.clone(), "nvprune -arch sm_80"),
        (input.clone(), "prune --keep sm_80"),
        (
            super::wheels::zip(&[("k.fatbin", &fatbin_of("sm_80 sm_90")), ("data", &super::noise(100_000, 2))]),
            "prune --keep sm_80",
        ),
    ] {
        for (trap, is_killed) in [("", true), ("trap '' XFSZ;", false)] {
            let folder = Folder::with_input(&input);
            let setup = format!("{trap} ulimit -c 0; ulimit -f 40; exec");
            let run = folder.shell(&setup, &format!("{command} input -o input")).output().unwrap();
            assert!(!run.status.success() && run.status.code().is_none() == is_killed, "{run:?}");
            assert!(is_killed || String::from_utf8_lossy(&run.stderr).contains("cannot write 'input'"), "{run:?}");
            assert!(is_killed || folder.new_files().is_empty());
            assert_eq!(fs::read(folder.path("input")).unwrap(), input);
        }
    }
}

#[test]
fn damage_anywhere_in_an_archive_is_pruned_or_refused() {
    let group = build::fatbin_of_bytes(&build::group(&["sm_80", "sm_90"].map(super::entry)));
    let object = elf_object(&[(".nv_fatbin", &[fatbin_of("compute_80 compute_90"), group].concat())]);
    let input = archive(&[("", &[0, 0, 0, 1, 0, 0, 0, 78, b'a', 0]), ("k.o", &object)]);
    survives_damage(PRUNE, &input, 0..input.len(), 150);
}

/// Changes a few bytes in `range`, again and again.
pub fn survives_damage(run_in: fn(&Folder) -> Run, input: &[u8], range: std::ops::Range<usize>, rounds: usize) {
    let mut random = fastrand::Rng::with_seed(6);
    let mut statuses = Vec::new();
    for _ in 0..rounds {
        let mut damaged = input.to_vec();
        for _ in 0..random.usize(1..6) {
            damaged[random.usize(range.clone())] = [0, 0xff, random.u8(..)][random.usize(..3)];
        }
        let folder = Folder::with_input(&damaged);
        let run = run_in(&folder);
        assert!(matches!((run.status, folder.new_files().len()), (0, 1) | (2, 0)), "{run:?}");
        statuses.push(run.status);
    }
    assert!(statuses.contains(&0) && statuses.contains(&2));
}

#[test]
fn the_input_never_loses_all_its_code() {
    let input = fatbin_of("sm_90a");
    let folder = Folder::with_input(&input);
    folder.run("prune input --keep 90 -o ./input").error(&["none of its code (sm_90a) would stay"]);
    folder.run("prune input --keep 90a -o -").error(&["cannot write to standard output"]);
    assert!(folder.new_files().is_empty() && fs::read(folder.path("input")).unwrap() == input);
}
