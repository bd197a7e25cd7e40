//! Bad files get one clear line with the path through the containers, and cost no more than their damaged part.

use std::io::Read;
use std::process::Stdio;

use crate::build::{self, Entry, LZ4, NOP, ZLIB, ZSTD, elf_object, fatbin, fatbin_of_bytes, fields, patched};
use crate::run::{Folder, SAMPLE, cuobjdump};

#[test]
fn missing_and_empty_files_and_directories() {
    let folder = Folder::with_input(b"");
    for tool in ["cuobjdump", "nvdisasm -b SM80"] {
        folder.run(&format!("{tool} nothing")).failure(&["nothing: cannot open the file"]);
        folder.run(&format!("{tool} input")).failure(&["input: the file is empty"]);
        folder.run(&format!("{tool} .")).failure(&["this is a directory"]);
    }
}

#[test]
fn a_file_without_device_code_keeps_the_words_and_status_of_nvidia() {
    let line = "cuobjdump info    : File 'input' does not contain device code";
    let host = cuobjdump("-sass", &elf_object(&[]));
    assert_eq!((host.status, host.stderr), (255, format!("{line}\n")));
    for foreign in [&b"just text"[..], b"\xca\xfe\xba\xbe\0\0\0\x34 is a Java class"] {
        let run = cuobjdump("-sass", foreign);
        let cause = "it is not an executable, library, object, fatbin or cubin";
        assert_eq!((run.status, run.stderr), (255, format!("{line}: {cause}\n")));
    }
}

#[test]
fn every_cut_of_every_container_is_called_truncated() {
    let module = fatbin(&[Entry::cubin(80, "k").with_flags(ZSTD), Entry::ptx(80)]);
    let object = elf_object(&[(".nv_fatbin", &module)]);
    let (archive, library) = (build::archive(&[("a.o", &object)]), build::pe_library(b".nv_fatb", &module));
    for file in [build::cubin(80, "k"), module, object, archive, library] {
        for length in (20..file.len() - 1).step_by(61) {
            cuobjdump("", &file[..length]).failure(&["input: ", "truncated"]);
        }
    }
}

#[test]
fn entries_before_a_cut_are_shown() {
    let file = fatbin(&[Entry::cubin(80, "k"), Entry::cubin(90, "k")]);
    let listed =
        cuobjdump("-lelf", &file[..file.len() - 1]).failure(&["input: fatbin 1, entry 2 (sm_90): the payload needs"]);
    assert_eq!(listed, "ELF file    1: input.1.sm_80.cubin\n");
}

#[test]
fn a_damaged_entry_is_found_only_when_it_is_wanted_and_costs_only_itself() {
    for (flags, method) in [(ZSTD, "zstd"), (LZ4, "LZ4"), (ZLIB, "zlib")] {
        let damaged = patched(Entry::cubin(90, "lost").with_flags(flags).to_bytes(), 64, &[0x0f, 0xff, 0xff, 0xff]);
        let second = fatbin_of_bytes(&[damaged, Entry::cubin(100, "after").to_bytes()].concat());
        let section = [fatbin(&[Entry::cubin(80, "before")]), second].concat();
        let file = build::archive(&[("a.o", &elf_object(&[(".nv_fatbin", &section)]))]);
        assert_eq!(cuobjdump("-lelf", &file).success().matches("ELF file").count(), 3);
        let message = format!("input: a.o: .nv_fatbin: fatbin 2, entry 1 (sm_90): the {method} data is damaged");
        let usage = cuobjdump("-res-usage", &file).failure(&[&message]);
        assert!(
            usage.contains("Function before:") && usage.contains("arch = sm_90") && usage.contains("Function after:")
        );
    }
}

#[test]
fn reading_goes_on_at_the_next_fatbin() {
    let module = fatbin(&[Entry::ptx(80)]);
    let file = [&module[..], &[0; 24], &patched(module.clone(), 1, b"?"), &module].concat();
    assert_eq!(cuobjdump("-lptx", &file).failure(&["input: fatbin 2: ", "magic"]).lines().count(), 2);
}

#[test]
fn damage_reads_the_same_after_a_larger_entry() {
    let entry = Entry::cubin(80, "k").with_flags(ZSTD);
    let short = patched(entry.to_bytes(), 0x38, &fields(&[(100, 8)]));
    let cause = "the zstd data is damaged";
    for bytes in [short.clone(), [entry.to_bytes(), short].concat()] {
        let run = cuobjdump("-sass", &fatbin_of_bytes(&bytes));
        assert!(run.status == 1 && run.stderr.contains(cause), "{run:?}");
    }
}

#[test]
fn declared_sizes_are_not_believed() {
    let declaring = |entry: Entry, size| fatbin_of_bytes(&patched(entry.to_bytes(), 0x38, &fields(&[(size, 8)])));
    for flags in [ZSTD, LZ4, ZLIB] {
        for size in [u64::MAX, 1 << 29, 29] {
            cuobjdump("-ptx", &declaring(Entry::ptx(80).with_flags(flags), size))
                .failure(&[&format!("the declared {size}")]);
        }
    }
    let mut random = fastrand::Rng::with_seed(1);
    let large = Entry { payload: (0..100_000).map(|_| random.u8(..)).collect(), ..Entry::ptx(80).with_flags(ZSTD) };
    cuobjdump("-ptx", &declaring(large, 2 << 30)).failure(&["the limit of 1024 MiB"]);
}

#[test]
fn code_sections_that_overlap_are_refused() {
    let mut cubin = build::cubin_of_class(true, 80, &[("a", &NOP.repeat(1000)), ("b", &NOP)]);
    let header_of = |section: usize| cubin.len() - (11 - section) * 64;
    let (first, second) = (header_of(3), header_of(7));
    cubin.copy_within(first..first + 64, second);
    cuobjdump("-sass", &cubin).failure(&["the sections of code overlap"]);
}

#[test]
fn random_damage_never_panics() {
    let entries = [Entry::cubin(80, "k").with_source("a.cu"), Entry::ptx(80).with_flags(LZ4)];
    let module = [fatbin(&entries), fatbin_of_bytes(&build::group(&entries))].concat();
    let folder = Folder::with_input(SAMPLE);
    folder.run("cuobjdump -xelf sm_90 input").success();
    let real_cubin = folder.new_files().pop_first().unwrap().1;
    let archive = build::archive(&[("a.o", &elf_object(&[(".nv_fatbin", &module)]))]);
    let mut random = fastrand::Rng::with_seed(2);
    for original in [module, archive, real_cubin, build::cubin_of_class(false, 80, &[("k", &NOP)])] {
        for round in 0..60 {
            let mut file = original.clone();
            for _ in 0..=file.len() / 300 {
                let byte = [0, 0xff, random.u8(..)][random.usize(..3)];
                file[random.usize(..original.len())] = byte;
            }
            let run = cuobjdump(["-sass -ptx -res-usage", "-sass -fun k", "-xelf all -xptx all"][round % 3], &file);
            assert!(matches!(run.status, 0 | 1 | 255) && (run.status == 0 || !run.stderr.is_empty()), "{}", run.stderr);
        }
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let entry = Entry { payload: vec![b'x'; 1 << 20], ..Entry::ptx(80).with_flags(ZSTD) };
    let folder = Folder::with_input(&fatbin(&vec![entry; 20]));
    let mut child =
        folder.command("cuobjdump -ptx input").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let output = Folder::with_input(SAMPLE).command("cuobjdump -ptx input").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(output.stderr.starts_with(b"cuobjdump fatal   : cannot write the output"));
}

#[cfg(unix)]
#[test]
fn a_pipe_can_be_the_input() {
    let folder = Folder::with_input(b"");
    let mut child =
        folder.command("cuobjdump -lptx /dev/stdin").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), SAMPLE).unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, b"PTX file    1: stdin.1.sm_80.ptx\n");
}
