//! `cargo xtask arm`: the tests for Linux on Arm, under QEMU.

use std::process::Command;

use anyhow::{Result, ensure};

use super::suite::{ALL, Options, System};

const ARM: System = System {
    target: "aarch64-unknown-linux-gnu",
    compiler: "aarch64-linux-gnu-gcc",
    runner: "qemu-aarch64",
    packages: "gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user",
};
const LIBRARIES: &str = "/usr/aarch64-linux-gnu";

pub fn run(options: &Options) -> Result<()> {
    ARM.check_installed(Command::new(ARM.runner))?;
    let status = ARM.tests(ALL).args(&options.filters).env("QEMU_LD_PREFIX", LIBRARIES).status()?;
    ensure!(status.success(), "the tests for Arm failed");
    Ok(())
}
