//! Every command on a full disk, in a read-only folder, when killed, on a pipe, and with odd file names.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use crate::build::{self, elf_object};
use crate::run::{Folder, SAMPLE};
use crate::shipping::files::zip;

const CUBIN: &[u8] = include_bytes!("../../../../samples/spill.cubin");
/// Each with the file that it writes first.
const WRITERS: [(&str, &str); 7] = [
    ("extract --force", "input.1.sm_80.cubin"),
    ("prune --gpu a100 -o out", "out"),
    ("graph -k block_sum -o out", "out"),
    ("report -o out", "out"),
    ("nvprune -arch sm_80 -o out", "out"),
    ("cuobjdump -xelf all", "input.1.sm_80.cubin"),
    ("cuobjdump -xptx all", "input.1.sm_80.ptx"),
];
const READERS: [&str; 11] = [
    "info",
    "runs-on",
    "size",
    "kernels",
    "sass",
    "graph -k fill -o -",
    "diff input",
    "kernels --json",
    "cuobjdump -sass",
    "cuobjdump -elf",
    "nvdisasm",
];
/// A limit on the size of files kills the process in mid-write, or with the signal ignored acts as a full disk.
const KILL: &str = "ulimit -c 0; ulimit -f 1;";
const FULL_DISK: &str = "trap '' XFSZ; ulimit -f 1;";

#[test]
fn a_full_disk_or_a_kill_leaves_an_earlier_file_whole() {
    let writers = WRITERS.map(|(line, file)| (format!("{line} input"), file));
    for (line, file) in writers.into_iter().chain([("manual .".into(), "cudump.1")]) {
        let folder = Folder::with_input(SAMPLE);
        fs::write(folder.path(file), "earlier").unwrap();
        let run = folder.run_after(FULL_DISK, &line);
        assert!(matches!(run.status, 1 | 2) && run.stderr.contains("cannot write"), "{line}: {run:?}");
        assert!(run.stderr.ends_with(": File too large (os error 27)\n"), "{line}: {run:?}");
        assert_eq!(Vec::from_iter(folder.new_files()), [(file.into(), b"earlier".into())], "{line}");

        assert!(folder.run_after(KILL, &line).status > 128, "{line}");
        let mut files = folder.new_files();
        assert_eq!(files.remove(file).unwrap(), b"earlier", "{line}");
        assert!(files.keys().all(|name| name.starts_with(".cudump-")), "{line}: {:?}", files.keys());
    }
}

#[test]
fn a_full_standard_output_is_an_error() {
    for line in READERS {
        let run = Folder::with_input(CUBIN).run_after("", &format!("{line} input >/dev/full"));
        assert!(matches!(run.status, 1 | 2) && run.stderr.contains("cannot write the output: No space"), "{run:?}");
    }
}

#[test]
fn a_full_temporary_folder_is_named() {
    // A smaller member is kept in memory.
    let folder = Folder::with_input(&zip(&[("k.fatbin", &SAMPLE.repeat(200))]));
    for (setup, line) in [("", "input"), ("", "- <input"), ("cat input |", "/dev/stdin")] {
        let run = folder.run_after(&format!("export TMPDIR=.; {FULL_DISK} {setup}"), line);
        run.error(&["cannot write a temporary file in .: File too large"]);
    }
}

/// Not even root may write in `/proc`.
#[test]
fn a_read_only_folder_is_an_error_only_for_those_that_write() {
    let run = |line, input| Folder::with_input(input).run_after("cd /proc;", &format!("{line} \"$OLDPWD/input\""));
    for (line, _) in WRITERS {
        let run = run(line, SAMPLE);
        assert!(matches!(run.status, 1 | 2) && run.stderr.contains("cannot write"), "{line}: {run:?}");
    }
    for line in READERS.into_iter().filter(|line| !line.contains("input")) {
        run(line, CUBIN).success();
    }
}

#[test]
fn a_pipe_reads_as_the_file_does() {
    let folder = Folder::with_input(CUBIN);
    fs::copy(folder.path("input"), folder.path("same")).unwrap();
    for line in READERS {
        let from_file = folder.run_after("ln -sf same file;", &format!("{line} file")).success();
        let from_pipe = folder.run_after("ln -sf /dev/stdin file; cat input |", &format!("{line} file")).success();
        assert_eq!(from_pipe, from_file);
    }
    for (line, file) in WRITERS {
        let folder = Folder::with_input(SAMPLE);
        let run = folder.run_after("mv input data; ln -s /dev/stdin input; cat data |", &format!("{line} input"));
        match line.split(' ').next() {
            Some("prune") => drop(run.error(&["not a regular file"])),
            Some("report") => drop(run.error(&["save 'input' as a file"])),
            _ => assert!(run.status == 0 && folder.path(file).exists(), "{line}: {run:?}"),
        }
    }
}

#[test]
fn a_link_that_is_named_as_the_output_stays_a_link() {
    let folder = Folder::with_input(CUBIN);
    symlink("/proc/self/fd/1", folder.path("stdout")).unwrap();
    assert!(folder.run("graph input -k fill -o stdout").success().starts_with("<svg "));
    folder.run_after("", "graph input -k fill -o stdout >picture").success();
    folder.run_after("exec >gone; rm gone;", "graph input -k fill -o stdout").success();
    assert!(folder.path("stdout").is_symlink() && fs::read(folder.path("picture")).unwrap().starts_with(b"<svg "));
}

#[test]
fn names_with_spaces_and_bytes_that_are_no_text() {
    let name = OsStr::from_bytes(b"caf\xe9 au lait");
    let readers = READERS.map(|line| (line, CUBIN));
    for (line, input) in readers.into_iter().chain(WRITERS.map(|(line, _)| (line, SAMPLE))) {
        let folder = Folder::with_input(input);
        let (path, output) = (folder.path("").join(name), folder.path("").join(OsStr::from_bytes(b"\xff out")));
        fs::write(&path, input).unwrap();
        let mut command = folder.command(line.trim_end_matches(" out"));
        let run = command.args(line.ends_with(" out").then_some(&output)).arg(name).output().unwrap();
        assert!(run.status.success() && output.exists() == line.ends_with(" out"), "{line}: {run:?}");
    }
}

#[test]
fn a_thin_archive_may_name_such_a_file() {
    let (name, object) = (b"caf\xe9 a.o", elf_object(&[(".nv_fatbin", SAMPLE)]));
    let header = build::patched(build::member_header("caf? a.o", object.len()), 0, name);
    let folder = Folder::with_input(&[b"!<thin>\n", &header[..]].concat());
    fs::write(folder.path("").join(OsStr::from_bytes(name)), object).unwrap();
    let info = folder.run("info input").success();
    assert!(info.contains("sm_120") && info.contains(" kB installed"), "{info}");
}
