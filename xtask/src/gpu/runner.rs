//! Puts the program that runs the cases into a pack.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::toolkit::succeed;

const SOURCES: [(&str, &str); 4] = [
    ("run", include_str!("run.sh")),
    ("runner.c", include_str!("runner.c")),
    ("launch.c", include_str!("launch.c")),
    ("launch.h", include_str!("launch.h")),
];

/// It is built for this processor, and for AArch64 where there is a cross compiler. The sources serve all others.
pub fn write_runner(folder: &Path, options: &[&str]) -> Result<()> {
    SOURCES.into_iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    fs::set_permissions(folder.join("run"), fs::Permissions::from_mode(0o755))?;
    let build = |compiler: &str, processor: &str| {
        let mut command = Command::new(compiler);
        command.args(["-O", "-Wall", "runner.c", "launch.c", "-ldl", "-o", &format!("runner-{processor}")]);
        succeed(command.args(options).current_dir(folder))
    };
    if Command::new("aarch64-linux-gnu-gcc").arg("--version").output().is_ok() {
        build("aarch64-linux-gnu-gcc", "aarch64")?;
    }
    build("cc", std::env::consts::ARCH).map(drop)
}
