//! `cudump prune`.

mod account;
mod choice;
mod conda;
mod folders;
#[cfg(target_os = "linux")]
mod linked;
mod loose;
pub mod safety;
mod verdicts;
pub mod wheels;

use crate::build::{self, Entry, FAMILY, SPECIFIC};
use crate::run::Folder;

const KINDS: [(&str, u64); 5] = [("compute", 1), ("sm", 2), ("lto", 8), ("tile", 128), ("future", 77)];

/// The entry for a name such as `sm_90a` or `compute_80`, with a kernel `k`.
pub fn entry(name: &str) -> Entry {
    let (prefix, target) = name.split_once('_').unwrap();
    let sm = target.trim_end_matches(['a', 'f']).parse().unwrap();
    let flags = if name.ends_with('a') { SPECIFIC } else { FAMILY * u64::from(name.ends_with('f')) };
    let kind = KINDS.into_iter().find(|kind| kind.0 == prefix).unwrap().1;
    let ptx = format!(".version 8.0\n.target sm_{target}\n.entry k() {{ ret; }}\n\0");
    let payload = if kind == 2 { build::cubin(sm, "k") } else { ptx.into() };
    Entry { kind, sm, flags, payload, ..Entry::default() }
}

pub fn fatbin_of(names: &str) -> Vec<u8> {
    build::fatbin(&names.split_whitespace().map(entry).collect::<Vec<_>>())
}

/// The entries of every fatbin that can be seen in a file, with `|` between the fatbins.
pub fn names(file: &[u8]) -> String {
    let number = |at: usize, width| file[at..][..width].iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
    let fatbins = (0..file.len()).filter(|&at| file[at..].starts_with(&build::fatbin(&[])[..8])).map(|start| {
        let (mut at, mut names) = (start + 16, Vec::new());
        while at < start + 16 + number(start + 8, 8) {
            let kind = KINDS.into_iter().find(|kind| kind.1 == number(at, 2) as u64).map_or("group", |kind| kind.0);
            let suffix = ["", "a", "f"][number(at + 0x28, 8) >> 20 & 3];
            names.push(format!("{kind}_{}{suffix}", number(at + 0x1c, 4)));
            at += number(at + 4, 4) + number(at + 8, 8);
        }
        names.join(" ")
    });
    fatbins.collect::<Vec<_>>().join(" | ")
}

/// The output and the JSON of a run that succeeds.
#[track_caller]
fn prune(options: &str, input: &[u8]) -> (Vec<u8>, serde_json::Value) {
    let folder = Folder::with_input(input);
    let run = folder.run(&format!("prune input {options} -o output --json"));
    assert_eq!(run.status, 0, "{}", run.stderr);
    let (output, json) = (folder.new_files().remove("output").unwrap(), serde_json::from_str(&run.stdout).unwrap());
    let json: serde_json::Value = json;
    assert_eq!(json["size"], serde_json::json!({"before": input.len(), "after": output.len()}));
    (output, json)
}

/// Bytes that do not compress.
pub fn noise(size: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
