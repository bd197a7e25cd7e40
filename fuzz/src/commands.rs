//! Runs command lines in this process. An input is a plain file, so the command itself reproduces a finding.

use std::ffi::OsString;
use std::fs;
use std::sync::LazyLock;

use cudump_binary::Cubin;
use libfuzzer_sys::Corpus;
use tempfile::TempDir;

use crate::inputs::choice;

/// These go through every level of containers. `IN` stands for the input, and `OUT` for a file to write.
pub const CONTAINER_COMMANDS: &[&str] = &[
    "cuobjdump -all -lelf -lptx IN",
    "cuobjdump -all -ptx -res-usage -symbols IN",
    "cuobjdump -sass -elf -cubin IN",
    "cuobjdump -ltext IN",
    "info --all IN",
    "runs-on --deep --gpu a100,1.3,b200 --driver 12.0 IN",
    "size --all --by arch,kernel IN",
    "ptx IN",
];

/// These use all that a cubin says.
pub const CUBIN_COMMANDS: &[&str] = &[
    "cuobjdump -elf IN",
    "cuobjdump -sass -res-usage -symbols -cubin IN",
    "nvdisasm -gi -gp IN",
    "nvdisasm -c -plr IN",
    "nvdisasm -bbcfg IN",
    "nvdisasm -json IN",
    "kernels --functions IN",
    "check IN",
    "advise IN",
    "sass --json IN",
    "sass --source --sched --live IN",
    "size --by kernel,section IN",
    "report IN -o OUT",
];

/// These follow a kernel's threads.
pub const THREAD_COMMANDS: &[&str] = &[
    "advise IN",
    "advise IN --json --block-size 8,4,2",
    "advise IN --gpu b200 --block-size 33",
    "check IN --block-size 40",
];

/// These use all that a profile says.
pub const PROFILE_COMMANDS: &[&str] = &[
    "profile IN -n 0",
    "profile IN IN --json --trace --metric *",
    "profile IN --trace --from 1us --to 1s",
    "profile IN --range * --device 0",
    "profile IN -k a --binary IN",
    "size IN --used-by IN",
    "sass IN --source",
    "kernels IN",
    "advise IN",
    "diff IN IN",
    "report IN -o OUT",
];

/// Runs one of `commands` in this process.
pub fn run(commands: &[&str], input: &[u8]) -> Corpus {
    run_with_edit(commands, input, &[])
}

/// The same, where `EDIT` stands for a file with `edit` in it.
pub fn run_with_edit(commands: &[&str], input: &[u8], edit: &[u8]) -> Corpus {
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().expect("there is a temporary folder"));
    // A new file, because a thread of the last run may still be reading its map of the old one.
    for (name, contents) in [("IN", input), ("EDIT", edit)] {
        let _ = fs::remove_file(FOLDER.path().join(name));
        fs::write(FOLDER.path().join(name), contents).expect("the temporary folder takes a file");
    }
    let words = commands[choice(input, commands.len())].split(' ').map(|word| match word {
        "IN" | "EDIT" | "OUT" => FOLDER.path().join(word).into(),
        _ => OsString::from(word),
    });
    cudump::run(["cudump".into()].into_iter().chain(words));
    Corpus::Keep
}

pub fn run_on_elf_cubin(input: &[u8]) -> Corpus {
    match Cubin::parse(input) {
        Ok(cubin) if !cubin.is_text() => run(CUBIN_COMMANDS, input),
        _ => Corpus::Reject,
    }
}
