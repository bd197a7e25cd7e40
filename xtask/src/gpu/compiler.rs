//! Builds the kernels with a release of NVIDIA's compiler.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::pack::Pack;
use crate::toolkit::{self, succeed};
use crate::workspace::workspace_root;

/// The one in `chain`, and what an edit makes of it.
pub const CONSTANTS: [&str; 2] = ["0x1234567", "0x7654321"];

pub struct Compiler {
    /// 12 or 13. A driver loads the cubins of all releases with its own major number.
    pub major: u32,
    ptxas: PathBuf,
    /// The kernels with each of the constants, and `chain` alone.
    ptx: [String; 3],
}

#[derive(Clone, Copy)]
pub enum Kernels {
    Original,
    WithOtherConstant,
    ChainAlone,
}

pub fn source(name: &str) -> PathBuf {
    workspace_root().join("xtask/src/gpu").join(name)
}

impl Compiler {
    /// Release 13.5, and 12.9 if it is there, whose cubins are of the older ABI and load under older drivers.
    pub fn all() -> Result<Vec<Self>> {
        let ptx = |option: &str| toolkit::portable_ptx(&source("kernels.cu"), &[option]);
        let [original, other] = CONSTANTS.map(|constant| format!("-DCONSTANT={constant}"));
        let ptx = [ptx(&original)?, ptx(&other)?, ptx("-DCHAIN_ALONE")?];
        let releases = [(13, Some(toolkit::tool("ptxas")?)), (12, toolkit::ptxas_for(70).ok())];
        Ok(releases
            .into_iter()
            .filter_map(|(major, ptxas)| Some(Self { major, ptxas: ptxas?, ptx: ptx.clone() }))
            .collect())
    }

    pub fn knows(&self, sm: u32) -> bool {
        self.major >= 13 || ![88, 107, 110].contains(&sm)
    }

    pub fn first_driver(&self) -> u32 {
        1000 * self.major
    }

    /// Returns its name in the pack. `target` is such as `90a`.
    pub fn cubin(&self, pack: &Pack, kernels: Kernels, target: &str) -> Result<String> {
        let name = format!("cuda{}-{}-sm_{target}.cubin", self.major, ["kernels", "other", "chain"][kernels as usize]);
        if !pack.folder.join(&name).exists() {
            let ptx = pack.work.join("kernels.ptx");
            fs::write(&ptx, &self.ptx[kernels as usize])?;
            succeed(pack.command(&self.ptxas).arg(ptx).args([&format!("-arch=sm_{target}"), "-o", &name]))?;
        }
        Ok(name)
    }

    /// Makes a fatbin of `codes` such as `sm_90` and `compute_75`. The compression is the release's own.
    pub fn fatbin(
        &self,
        pack: &Pack,
        name: &str,
        kernels: Kernels,
        codes: &[String],
        is_compressed: bool,
    ) -> Result<()> {
        let mut fatbinary = pack.command(self.ptxas.with_file_name("fatbinary"));
        fatbinary.args([
            "-64",
            &format!("--create={name}"),
            if is_compressed { "--compress-all" } else { "--compress=false" },
        ]);
        for code in codes {
            fatbinary.arg(match code.strip_prefix("compute_") {
                Some(target) => {
                    format!("--image3=kind=ptx,sm={target},file={}", self.ptx(pack, kernels, target)?.display())
                }
                None => format!("--image3=kind=elf,sm={},file={}", &code[3..], self.cubin(pack, kernels, &code[3..])?),
            });
        }
        succeed(&mut fatbinary).map(drop)
    }

    /// The versions differ, so that some drivers must refuse some.
    fn ptx(&self, pack: &Pack, kernels: Kernels, target: &str) -> Result<PathBuf> {
        let version = if self.major >= 13 {
            "9.0"
        } else if target.starts_with('1') {
            "8.8"
        } else {
            "8.0"
        };
        let header = format!(".version {version}\n.target sm_{target}");
        let path = pack.work.join(format!("{target}.ptx"));
        fs::write(&path, self.ptx[kernels as usize].replacen(".version 7.8\n.target sm_35", &header, 1))?;
        Ok(path)
    }
}
