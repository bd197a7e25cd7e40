//! `cargo xtask windows`: the tests for Windows, linked by MinGW, under Wine.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::suite::{ALL, Options, System};
use crate::workspace::workspace_root;

const WINDOWS: System = System {
    target: "x86_64-pc-windows-gnu",
    compiler: "x86_64-w64-mingw32-gcc",
    runner: "wine",
    packages: "gcc-mingw-w64-x86-64 wine wine64",
};
/// Wine would offer to download .NET and a browser, and would add entries to the desktop's menus.
const DISABLED_PARTS: &str = "mscoree,mshtml,winemenubuilder.exe=";

/// A Windows installation of our own, whose server stays up until this is dropped.
struct Prefix(PathBuf);

pub fn run(options: &Options) -> Result<()> {
    let prefix = Prefix(workspace_root().join("target/wine"));
    WINDOWS.check_installed(prefix.command(WINDOWS.runner))?;
    prefix.start()?;
    if !prefix.system_file("bcryptprimitives.dll").exists() {
        prefix.install("bcryptprimitives.dll", "xtask/src/systems/bcryptprimitives.c".as_ref())?;
    }
    prefix.install("nvcuda.dll", "crates/cudump/tests/cli/shipping/libcuda.c".as_ref())?;

    let all = prefix.enter(&mut WINDOWS.tests(ALL)).args(&options.filters).status()?;
    // Those that need the mock driver are ignored, because on a real Windows nobody may install it.
    let mut driver_tests = WINDOWS.tests("--test=cli");
    driver_tests.args(["--ignored", "--skip", "explorer::"]).args(&options.filters);
    ensure!(prefix.enter(&mut driver_tests).status()?.success() && all.success(), "the tests for Windows failed");
    Ok(())
}

impl Prefix {
    fn enter<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.env("WINEPREFIX", &self.0).env("WINEDEBUG", "-all").env("WINEDLLOVERRIDES", DISABLED_PARTS);
        // Wine reads file names in the encoding of the locale.
        command.env("LC_ALL", "C.UTF-8").env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY")
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        self.enter(&mut command);
        command
    }

    /// Wine's services outlive the program that starts them, and would keep a test's pipes open.
    fn start(&self) -> Result<()> {
        fs::create_dir_all(&self.0)?;
        let run = |program, arguments: &[&str]| {
            let status = self.command(program).args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).status();
            status.with_context(|| format!("cannot run {program}"))
        };
        // It fails if the server is up already.
        run("wineserver", &["--persistent"])?;
        // This also fills a new prefix. Wine 8.0 would act as Windows 7, which Rust does not support.
        let configured = run(WINDOWS.runner, &["winecfg", "-v", "win10"])?;
        ensure!(configured.success(), "Wine does not start in {}", self.0.display());
        Ok(())
    }

    fn system_file(&self, name: &str) -> PathBuf {
        self.0.join("drive_c/windows/system32").join(name)
    }

    fn install(&self, name: &str, source: &Path) -> Result<()> {
        let mut compiler = Command::new(WINDOWS.compiler);
        compiler.arg("-shared").arg(workspace_root().join(source)).arg("-o").arg(self.system_file(name));
        ensure!(compiler.status()?.success(), "{} does not compile", source.display());
        Ok(())
    }
}

impl Drop for Prefix {
    /// Ends the server of this prefix, and no other.
    fn drop(&mut self) {
        let _ = self.command("wineserver").arg("--kill").stderr(Stdio::null()).status();
    }
}
