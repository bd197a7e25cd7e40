//! The releases of NVIDIA's tools whose layouts cudump has, and all that differs between them.

use crate::console::{Outcome, Stop};

const VARIABLE: &str = "CUDUMP_COMPAT";

#[derive(Debug, PartialEq)]
pub struct Release {
    pub name: &'static str,
    pub cuobjdump: Cuobjdump,
    pub nvdisasm: Nvdisasm,
}

#[derive(Debug, PartialEq)]
pub struct Cuobjdump {}

#[derive(Debug, PartialEq)]
pub struct Nvdisasm {}

pub static V13_5: Release = Release { name: "13.5", cuobjdump: CUOBJDUMP_13_5, nvdisasm: NVDISASM_13_5 };
pub static V12_9: Release = Release { name: "12.9", cuobjdump: CUOBJDUMP_12_9, nvdisasm: NVDISASM_12_9 };

const CUOBJDUMP_13_5: Cuobjdump = Cuobjdump {};

const CUOBJDUMP_12_9: Cuobjdump = Cuobjdump {};

const NVDISASM_13_5: Nvdisasm = Nvdisasm {};

const NVDISASM_12_9: Nvdisasm = Nvdisasm {};

/// The newest comes first, and is the default.
static RELEASES: [&Release; 2] = [&V13_5, &V12_9];

impl Release {
    /// The one that `CUDUMP_COMPAT` names.
    pub fn chosen() -> Outcome<&'static Self> {
        let Some(name) = std::env::var_os(VARIABLE).filter(|name| !name.is_empty()) else { return Ok(RELEASES[0]) };
        RELEASES.into_iter().find(|release| name == release.name).ok_or_else(|| {
            let known = RELEASES.map(|release| release.name).join(", ");
            Stop::fatal(format_args!("{VARIABLE} is '{}'; the releases are {known}", name.display()))
        })
    }
}
