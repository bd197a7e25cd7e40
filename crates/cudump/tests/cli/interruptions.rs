//! No signal leaves a temporary file, or ends a command without a word.

use std::fs;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::build::{self, Entry, NOP, elf_object};
use crate::run::{Folder, SAMPLE};
use crate::shipping::files::{noise, zip};

/// Starts to prune a wheel that takes a while, and returns once the temporary file is there.
fn pruning(folder: &Folder, setup: &str) -> Child {
    let mut shell = folder.shell(&format!("{setup} exec"), "prune input --gpu a100 -o out");
    let child = shell.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let start = Instant::now();
    while fs::read_dir(folder.path("")).unwrap().count() < 2 {
        assert!(start.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(1));
    }
    child
}

fn end_with(signal: i32, mut child: Child) -> std::process::ExitStatus {
    assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap().success());
    child.wait().unwrap()
}

#[test]
fn an_interruption_leaves_no_temporary_file() {
    let wheel = zip(&[("k.so", &elf_object(&[(".nv_fatbin", SAMPLE), (".data", &noise(1, 4 << 20))]))]);
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let folder = Folder::with_input(&wheel);
        let status = end_with(signal, pruning(&folder, ""));
        // A test that runs in the background of a script passes on that SIGINT is ignored.
        let left = if signal == libc::SIGINT && status.success() { vec!["out"] } else { vec![] };
        assert!(status.signal() == Some(signal) || !left.is_empty(), "{status}");
        assert_eq!(Vec::from_iter(folder.new_files().into_keys()), left);
    }
    let folder = Folder::with_input(&wheel);
    assert!(end_with(libc::SIGHUP, pruning(&folder, "trap '' HUP;")).success());
}

#[test]
fn a_file_that_is_shortened_while_it_is_read() {
    let payload = build::cubin_of_class(true, 80, &[("k", &NOP.repeat(5000))]);
    let input = build::fatbin(&[Entry { payload, ..Entry::cubin(80, "k") }]).repeat(200);
    for (line, start, status) in [("cuobjdump -sass input", "cuobjdump fatal   : ", 1), ("sass input", "error: ", 2)] {
        let folder = Folder::with_input(&input);
        let mut child = folder.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // The full pipe holds it back until the file is short.
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        fs::write(folder.path("input"), b"").unwrap();
        let output = child.wait_with_output().unwrap();
        let message = format!("{start}input: the file was shortened while it was being read\n");
        assert_eq!((output.status.code(), String::from_utf8(output.stderr).unwrap()), (Some(status), message));
    }
}
