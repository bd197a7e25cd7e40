//! Runs cudump in a folder of its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub const SAMPLE: &[u8] = include_bytes!("../../../../samples/kernels.fatbin");
const CUDUMP: &str = env!("CARGO_BIN_EXE_cudump");

pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    /// A folder whose only file is `input`.
    pub fn with_input(input: &[u8]) -> Self {
        let folder = Self(tempfile::Builder::new().prefix("test").tempdir().unwrap());
        fs::write(folder.path("input"), input).unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        // The fuzzers start from what the tests build.
        if let (Some(seeds), Ok(input)) = (std::env::var_os("FUZZ_SEEDS"), fs::read(self.path("input"))) {
            fs::write(PathBuf::from(seeds).join(format!("{:x}", xxhash_rust::xxh3::xxh3_64(&input))), input).unwrap();
        }
        let mut command = program(CUDUMP.as_ref());
        command
            .args(line.split_whitespace())
            .current_dir(self.0.path())
            .env_remove("CUDUMP_COMPAT")
            .env_remove("COLUMNS");
        command
    }

    /// The folder's own path is left out of both streams.
    pub fn run(&self, line: &str) -> Run {
        self.run_as("", line)
    }

    /// As at a terminal of 100 columns.
    pub fn run_narrow(&self, line: &str) -> Run {
        self.finish(self.command(line).env("COLUMNS", "100"))
    }

    /// With the layouts of a release.
    pub fn run_as(&self, release: &str, line: &str) -> Run {
        self.finish(self.command(line).env("CUDUMP_COMPAT", release))
    }

    /// In a shell, after `setup`, which may set limits. The status of a killed run is 128 and the signal.
    #[cfg(unix)]
    pub fn run_after(&self, setup: &str, line: &str) -> Run {
        self.finish(&mut self.shell(setup, &format!("{line}; exit $?")))
    }

    #[cfg(unix)]
    pub fn shell(&self, setup: &str, line: &str) -> Command {
        let mut shell = Command::new("sh");
        let script = format!("{setup} {} \"$0\" {line}", emulator().unwrap_or_default());
        shell.args(["-c", &script, CUDUMP]).current_dir(self.0.path()).env_remove("CUDUMP_COMPAT");
        shell
    }

    pub fn finish(&self, command: &mut Command) -> Run {
        let output = command.output().unwrap();
        let prefix = format!("{}{}", self.0.path().canonicalize().unwrap().display(), std::path::MAIN_SEPARATOR);
        let text =
            |bytes| String::from_utf8_lossy(bytes).replace(&prefix, "").replace(prefix.trim_start_matches(r"\\?\"), "");
        Run { status: output.status.code().unwrap(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Every file but `input`.
    pub fn new_files(&self) -> BTreeMap<String, Vec<u8>> {
        let entries = fs::read_dir(self.0.path()).unwrap().map(Result::unwrap);
        let files = entries.map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap()));
        files.filter(|(name, _)| name != "input").collect()
    }
}

/// What runs these tests on a machine that is no Arm, and must run each Arm program that they start.
pub fn emulator() -> Option<String> {
    std::env::var("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER").ok().filter(|_| cfg!(target_arch = "aarch64"))
}

/// For a program that was built as these tests were.
pub fn program(path: &Path) -> Command {
    let emulator = emulator().unwrap_or_default();
    let mut words = emulator.split_whitespace().map(Path::new).chain([path]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

/// With this system's separator in place of each slash.
pub fn native(path: &str) -> String {
    path.replace('/', std::path::MAIN_SEPARATOR_STR)
}

pub fn cuobjdump(options: &str, input: &[u8]) -> Run {
    Folder::with_input(input).run(&format!("cuobjdump {options} input"))
}

pub fn cuobjdump_as(release: &str, options: &str, input: &[u8]) -> Run {
    Folder::with_input(input).run_as(release, &format!("cuobjdump {options} input"))
}

impl Run {
    /// The output of a run that found what was asked.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!((self.status, self.stderr.as_str()), (0, ""));
        self.stdout
    }

    /// The output of one of cudump's own commands that ended in an error, whose message holds each of `parts`.
    #[track_caller]
    pub fn error(self, parts: &[&str]) -> String {
        assert_eq!(self.status, 2, "{}{}", self.stdout, self.stderr);
        assert!(parts.iter().all(|part| self.stderr.contains(part)), "{parts:?} is not all in {}", self.stderr);
        self.stdout
    }

    /// The output of a run that failed with one line, which holds each of `parts`.
    #[track_caller]
    pub fn failure(self, parts: &[&str]) -> String {
        assert_eq!((self.status, self.stderr.lines().count()), (1, 1), "{}", self.stderr);
        assert!(parts.iter().all(|part| self.stderr.contains(part)), "{parts:?} is not all in {}", self.stderr);
        self.stdout
    }
}
