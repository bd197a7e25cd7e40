//! `--gpu here`, against a mock of the driver's library.

use std::fs;

use serde_json::json;

use super::column;
use super::files::fatbin;
use crate::run::{Folder, Run};

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

struct Machine {
    folder: Folder,
    /// What the mock answers.
    driver: String,
}

impl Machine {
    /// `status` is what `cuInit` returns, and `gpus` is a list such as `86,90`.
    fn with_driver(status: u32, version: u32, gpus: &str) -> Self {
        let folder = Folder::with_input(&fatbin("sm_70 sm_80 sm_90", &["k"]));
        #[cfg(unix)]
        {
            fs::write(folder.path("libcuda.c"), include_str!("libcuda.c")).unwrap();
            let mut cc = std::process::Command::new(crate::run::emulator().map_or("cc", |_| "aarch64-linux-gnu-gcc"));
            cc.args(["-shared", "-fPIC", "libcuda.c", "-o", LIBRARY]).current_dir(folder.path(""));
            assert!(cc.status().unwrap().success());
        }
        Self { folder, driver: format!("{status},{version},{gpus}") }
    }

    fn run(&self, line: &str) -> Run {
        self.run_with(&[], line)
    }

    fn run_with(&self, variables: &[(&str, &str)], line: &str) -> Run {
        let mut command = self.folder.command(line);
        command.env("LD_LIBRARY_PATH", self.folder.path("")).env("MOCK_DRIVER", &self.driver);
        self.folder.finish(command.env_remove("CUDA_VISIBLE_DEVICES").envs(variables.iter().copied()))
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs the mock in System32, where `cargo xtask windows` puts it")]
fn takes_each_kind_of_gpu_once() {
    let machine = Machine::with_driver(0, 12040, "90,86,90");
    let gpus = |line| column(&machine.run(line).document()["gpus"], "gpu");
    assert_eq!(gpus("runs-on input --json --gpu here"), json!(["sm_90", "sm_86"]));
    assert_eq!(gpus("runs-on --json --gpu t4 here input"), json!(["sm_75", "sm_90", "sm_86"]));

    assert_eq!(machine.run("prune input --gpu here -o small").status, 0);
    let targets = &machine.run("info --json small").document()["inputs"][0]["linked"]["targets"];
    assert_eq!(column(targets, "target"), json!(["sm_80", "sm_90"]));
}

#[test]
#[cfg_attr(windows, ignore = "needs the mock in System32, where `cargo xtask windows` puts it")]
fn takes_the_installed_driver_unless_another_is_given() {
    let machine = Machine::with_driver(0, 12020, "89");
    fs::write(machine.folder.path("k.ptx"), ".version 8.4\n.target sm_80\n.visible .entry k() { trap; }\n").unwrap();
    let failed = machine.run("runs-on k.ptx --json --gpu here");
    assert!(failed.status == 1 && failed.stdout.contains("not the driver of CUDA 12.2"), "{failed:?}");
    assert_eq!(machine.run("runs-on k.ptx --gpu here --driver 550").status, 0);
    assert_eq!(machine.run("runs-on k.ptx --gpu 8.9").status, 0);
    machine.run("prune input --gpu here --recompress --dry-run").error(&["this machine has the driver of CUDA 12.2"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs the mock in System32, where `cargo xtask windows` puts it")]
fn says_what_is_missing() {
    for (status, gpus, why) in [
        (34, "", "only the CUDA toolkit's stub"),
        (100, "", "finds no GPU;"),
        (0, "", "finds no GPU;"),
        (803, "80", "kernel module"),
        (999, "80", "fails in cuInit, with error 999"),
        (0, "80,190", "does not know, sm_190"),
    ] {
        let machine = Machine::with_driver(status, 12040, gpus);
        for line in ["runs-on input --gpu here", "runs-on input --gpu t4 here", "prune input --gpu here --dry-run"] {
            machine.run(line).error(&[why]);
        }
    }
    let machine = Machine::with_driver(100, 12040, "");
    let hidden = machine.run_with(&[("CUDA_VISIBLE_DEVICES", "9")], "runs-on input --gpu here");
    hidden.error(&["no GPU with CUDA_VISIBLE_DEVICES='9'"]);
    // Linux's loader stops at a broken file, so this holds on a machine with a driver too. On Windows the mock does not load.
    fs::write(machine.folder.path(LIBRARY), "").unwrap();
    machine.run_with(&[("MOCK_DRIVER", "")], "runs-on input --gpu here").error(&["found no NVIDIA driver", LIBRARY]);
}
