//! The tests of every crate that needs no Python, for a target whose programs start through a runner.

use std::env;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::workspace::workspace_root;

/// Without the doctests, which start themselves again with no runner.
pub const ALL: &str = "--tests";
const LEFT_OUT: [&str; 4] = ["cudump-python", "cudump-fuzz", "xtask", "prove"];

#[derive(clap::Args)]
pub struct Options {
    /// Only the tests whose name contains one of these, and any options for the test harness
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub filters: Vec<String>,
}

pub struct System {
    pub target: &'static str,
    pub compiler: &'static str,
    pub runner: &'static str,
    /// Debian's, for the compiler and the runner.
    pub packages: &'static str,
}

impl System {
    /// Prints the runner's version, because a result holds only for that.
    pub fn check_installed(&self, mut runner: Command) -> Result<()> {
        let first_line = |command: &mut Command| {
            let output = command.output().ok().filter(|output| output.status.success())?;
            Some(String::from_utf8_lossy(&output.stdout).lines().next()?.to_owned())
        };
        // Without its C library, the compiler prints the name back.
        let library = first_line(Command::new(self.compiler).arg("-print-file-name=libm.a"));
        let version = first_line(runner.arg("--version"));
        for (is_there, what) in [
            (library.is_some(), self.compiler.to_owned()),
            (library.is_some_and(|path| path != "libm.a"), format!("the C library of {}", self.compiler)),
            (version.is_some(), self.runner.to_owned()),
        ] {
            ensure!(is_there, "{what} is missing; on Debian, run: apt-get install {}", self.packages);
        }
        println!("{}", version.unwrap_or_default());
        Ok(())
    }

    /// `selection` is Cargo's. More arguments go to the test harness. If Rust lacks the target, the compiler's error tells how to add it.
    pub fn tests(&self, selection: &str) -> Command {
        let setting = |name| format!("CARGO_TARGET_{}_{name}", self.target.to_uppercase().replace('-', "_"));
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args(["test", "--locked", "--no-fail-fast", selection, "--target", self.target, "--workspace"]);
        cargo.args(LEFT_OUT.iter().flat_map(|name| ["--exclude", name])).arg("--");
        cargo.env(setting("LINKER"), self.compiler).env(setting("RUNNER"), self.runner).current_dir(workspace_root());
        cargo
    }
}
