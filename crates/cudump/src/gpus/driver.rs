//! Driver versions, and the CUDA releases that they go with.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

use super::{FACTS, Version};

/// Driver branches are numbered above this, and CUDA releases below.
const FIRST_BRANCH: u32 = 100;
/// Branches are at least this far apart. Those of Windows lie a little above those of Linux.
const BRANCH_WIDTH: u32 = 5;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub cuda: Version,
    pub driver: Option<u32>,
    /// The newest PTX that its driver compiles.
    pub ptx: Version,
}

impl Release {
    /// The oldest whose driver unpacks zstd.
    pub fn for_zstd() -> &'static Self {
        Self::at_least(FACTS.zstd_since).expect("gpus.toml lists the release")
    }

    pub fn at_least(cuda: Version) -> Option<&'static Self> {
        FACTS.releases.iter().find(|release| release.cuda >= cuda)
    }

    /// The oldest whose driver compiles this PTX.
    pub fn for_ptx(ptx: Version) -> Option<&'static Self> {
        FACTS.releases.iter().find(|release| release.ptx >= ptx)
    }
}

/// `driver 550 (CUDA 12.4)`.
impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.driver {
            Some(driver) => write!(f, "driver {driver} (CUDA {})", self.cuda),
            None => write!(f, "the driver of CUDA {}", self.cuda),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Driver {
    /// The newest release that it is known to serve.
    pub release: &'static Release,
    pub branch: Option<u32>,
    /// Whether it is newer than the table, and so may serve later releases too.
    pub may_be_newer: bool,
}

/// Takes `535.104.05`, `r535`, or the CUDA version that `nvidia-smi` shows beside that.
impl FromStr for Driver {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let numbers = lower.trim_start_matches("cuda").trim_start_matches([' ', '-', 'r']).split('.');
        let numbers: Vec<u32> = numbers.map(str::parse).collect::<Result<_, _>>().unwrap_or_default();
        let mut releases = FACTS.releases.iter();
        let driver = match numbers[..] {
            [branch, ..] if branch >= FIRST_BRANCH => {
                let newest = FACTS.releases.iter().filter_map(|release| release.driver).max().unwrap_or(0);
                let release = releases.rfind(|release| release.driver.is_some_and(|driver| driver <= branch));
                release.map(|release| Self {
                    release,
                    branch: Some(branch),
                    may_be_newer: branch >= newest + BRANCH_WIDTH,
                })
            }
            [major, minor, ..] => {
                let cuda = Version(major, minor);
                let may_be_newer = Release::at_least(cuda).is_none();
                let release = releases.rfind(|release| release.cuda <= cuda);
                release.map(|release| Self { release, branch: release.driver, may_be_newer })
            }
            _ => return Err("give a driver's version, such as 535.104.05, or its CUDA version, such as 12.2".into()),
        };
        driver.ok_or_else(|| format!("the oldest that cudump knows is {}", FACTS.releases[0]))
    }
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (cuda, or_later) = (self.release.cuda, if self.may_be_newer { " or later" } else { "" });
        match self.branch {
            Some(branch) => write!(f, "driver {branch} (CUDA {cuda}{or_later})"),
            None => write!(f, "the driver of CUDA {cuda}{or_later}"),
        }
    }
}
