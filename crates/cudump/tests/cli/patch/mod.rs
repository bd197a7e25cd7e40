//! `cudump patch`.

mod choice;
mod containers;
mod gpus;
mod interface;
#[cfg(target_os = "linux")]
mod linked;
mod packages;
mod texts;

use std::fs;

use serde_json::Value;

use crate::build::{self, Entry, NOP, STORE};
use crate::prune::noise;
use crate::run::{Folder, Run};

/// A cubin whose one kernel is `code`, with so many bytes that do not compress beside it.
fn cubin(sm: u32, kernel: &str, code: &[u8], ballast: usize) -> Vec<u8> {
    build::cubin_with_sections(true, sm, &[(kernel, code)], &[(".debug_str", 1, &noise(ballast, sm.into()))])
}

fn original(sm: u32) -> Vec<u8> {
    cubin(sm, "k", &NOP, 1000)
}

/// It has more than 1000 bytes of ballast if it has grown.
fn edit(sm: u32, ballast: usize) -> Vec<u8> {
    cubin(sm, "k", &STORE, ballast)
}

fn entry(sm: u32, cubin: &[u8]) -> Entry {
    Entry { kind: 2, sm, payload: cubin.into(), ..Entry::default() }
}

/// `cubin` for sm_80, among code for other targets.
fn fatbin_with(cubin: &[u8]) -> Vec<u8> {
    build::fatbin(&[entry(75, &original(75)), entry(80, cubin), Entry::ptx(80)])
}

/// Runs `patch input edit` with further `options`. The edit is gone afterwards.
fn run_in(folder: &Folder, edit: &[u8], options: &str) -> Run {
    fs::write(folder.path("edit"), edit).unwrap();
    let run = folder.run(&format!("patch input edit {options}"));
    fs::remove_file(folder.path("edit")).unwrap();
    run
}

/// The output and the JSON of a run that succeeds.
#[track_caller]
fn patch(input: &[u8], edit: &[u8], options: &str) -> (Vec<u8>, Value) {
    let folder = Folder::with_input(input);
    let run = run_in(&folder, edit, &format!("{options} -o output --json"));
    assert_eq!(run.status, 0, "{}", run.stderr);
    let (output, json) =
        (folder.new_files().remove("output").unwrap(), serde_json::from_str::<Value>(&run.stdout).unwrap());
    assert_eq!(json["size"], serde_json::json!({"before": input.len(), "after": output.len()}));
    (output, json)
}

/// Returns the message.
#[track_caller]
fn refused(input: &[u8], edit: &[u8], parts: &[&str]) -> String {
    let folder = Folder::with_input(input);
    let run = run_in(&folder, edit, "-o output");
    let message = run.stderr.clone();
    run.error(parts);
    assert!(folder.new_files().is_empty());
    message
}

/// Every cubin in a file, in order, as `extract` finds them.
fn cubins(file: &[u8]) -> Vec<Vec<u8>> {
    let binary = cudump::Binary::from_bytes(file).unwrap();
    let cubins = binary.entries().iter().filter(|entry| entry.kind().is_cubin());
    cubins.map(|entry| entry.unpack().unwrap().to_vec()).collect()
}

#[track_caller]
fn assert_warns(json: &Value, part: &str) {
    assert!(json["warnings"].to_string().contains(part), "{}", json["warnings"]);
}
