//! The folder that goes to the machine with the GPU, and its list of cases.

use std::fs;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::toolkit::succeed;

/// The compute capabilities that there are cases for.
pub const GPUS: [u32; 13] = [75, 80, 86, 87, 88, 89, 90, 100, 103, 107, 110, 120, 121];
/// Later than every driver. Drivers count as the driver API does, with 12040 for CUDA 12.4.
pub const ANY_LATER_DRIVER: u32 = 99_999;

pub struct Pack {
    pub folder: PathBuf,
    /// For files that are not packed.
    pub work: PathBuf,
    pub product: PathBuf,
    pub cases: Vec<Case>,
}

/// The names of files are those within the pack.
#[derive(Clone)]
pub struct Case {
    pub sm: u32,
    pub drivers: RangeInclusive<u32>,
    pub group: Group,
    pub name: String,
    pub expectation: Expectation,
    pub subject: Launch,
    /// What NVIDIA's compiler made, which tells the right values.
    pub baseline: Option<Launch>,
}

#[derive(Clone)]
pub struct Launch {
    pub file: String,
    pub kernel: &'static str,
}

/// In the order in which they run. Hazards come last, because they may leave the GPU in a bad state.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Group {
    Pruned,
    Patched,
    Moved,
    ControlCodes,
    FromScratch,
    RunsOn,
    Hazards,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Expectation {
    Same,
    Different,
    /// It loads, and then computes something else, faults or hangs.
    Harm,
    Runs,
    RunsWithoutJit,
    Refused,
    RefusedWithoutJit,
    /// Nobody knows, so the result is only noted.
    Anything,
}

impl Launch {
    pub fn new(file: &str, kernel: &'static str) -> Self {
        Self { file: file.into(), kernel }
    }
}

impl Pack {
    /// A command that runs in the pack's folder.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder);
        command
    }

    /// Runs cudump, and returns what it prints. `line` is split at spaces.
    pub fn cudump(&self, line: &str) -> Result<String> {
        succeed(self.command(&self.product).args(line.split(' ')))
    }

    /// Runs cudump with the path of a file that holds `text` as its last argument.
    pub fn cudump_with_text(&self, line: &str, text: &str) -> Result<String> {
        let path = self.work.join("edit.sass");
        fs::write(&path, text)?;
        succeed(self.command(&self.product).args(line.split(' ')).arg(path))
    }

    pub fn write_cases(&mut self) -> Result<()> {
        self.cases.sort_by_key(|case| case.group);
        let lines = self.cases.iter().map(|Case { sm, drivers, group, name, expectation, subject, baseline }| {
            let processor = if subject.file.ends_with(".so") { std::env::consts::ARCH } else { "-" };
            let launch = |launch: &Launch| format!("./{}\t{}", launch.file, launch.kernel);
            let (subject, baseline) = (launch(subject), baseline.as_ref().map_or("-\t-".into(), launch));
            let (first, last) = (drivers.start(), drivers.end());
            format!("{sm}\t{first}\t{last}\t{processor}\t{group}\t{name}\t{expectation}\t{subject}\t{baseline}\n")
        });
        Ok(fs::write(self.folder.join("cases.tsv"), lines.collect::<String>())?)
    }
}
