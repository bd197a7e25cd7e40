//! What one release of NVIDIA's tools prints, kept on disk so that it is asked only once.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::toolkit;

/// No release that can be installed reads older code.
pub const OLDEST_SM: u32 = 35;

#[derive(Clone)]
pub struct Reference {
    folder: PathBuf,
    version: String,
}

impl Reference {
    /// The release to which this nvdisasm belongs.
    pub fn beside(nvdisasm: &Path) -> Result<Self> {
        let version = toolkit::succeed(Command::new(nvdisasm).arg("--version"))?;
        Ok(Self { folder: nvdisasm.with_file_name(""), version })
    }

    /// The output of a command line such as `cuobjdump -sass`, or None if the tool refuses the file.
    pub fn ask(&self, line: &str, file: &Path, cache: &Path) -> Result<Option<Vec<u8>>> {
        // Listings hold the file's name.
        let key = digest((&self.version, line, file, fs::read(file)?));
        let answer = kept(&cache.join("answers").join(key), || {
            let mut words = line.split(' ');
            let tool = self.folder.join(words.next().unwrap_or_default());
            // cuobjdump looks for nvdisasm on PATH.
            let output = Command::new(&tool).args(words).arg(file).env("PATH", &self.folder).output();
            let mut output = output.with_context(|| format!("cannot run {}", tool.display()))?;
            ensure!(output.status.code().is_some(), "{line} {}: {}", file.display(), output.status);
            output.stdout.push(output.status.success().into());
            Ok(output.stdout)
        })?;
        Ok(answer.split_last().filter(|(succeeded, _)| **succeeded == 1).map(|(_, stdout)| stdout.to_vec()))
    }
}

/// The contents of a file, which is made first if it is not there.
pub fn kept(path: &Path, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    if path.exists() {
        return Ok(fs::read(path)?);
    }
    let (bytes, folder) = (make()?, path.with_file_name(""));
    fs::create_dir_all(&folder)?;
    // An interrupted run must not leave half an answer.
    let partial = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&partial, &bytes)?;
    partial.persist(path)?;
    Ok(bytes)
}

pub fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
