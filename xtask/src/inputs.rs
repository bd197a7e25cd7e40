//! Downloads the open-source binaries on which the manual's figures are measured.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::toolkit::succeed;
use crate::workspace::workspace_root;

struct Wheel {
    requirement: &'static str,
    python: &'static str,
    platform: &'static str,
    /// The path of each binary in the wheel, and the name that it gets.
    members: &'static [(&'static str, &'static str)],
}

const WHEELS: [Wheel; 7] = [
    Wheel {
        requirement: "astra-toolbox==2.5.0",
        python: "3.12",
        platform: "manylinux_2_28_x86_64",
        members: &[("astra/libastra.so.0", "astra.so")],
    },
    Wheel {
        requirement: "bitsandbytes==0.50.2",
        python: "3.12",
        platform: "manylinux_2_24_x86_64",
        members: &[
            ("bitsandbytes/libbitsandbytes_cuda128.so", "bitsandbytes-cuda128.so"),
            ("bitsandbytes/libbitsandbytes_cuda132.so", "bitsandbytes-cuda132.so"),
        ],
    },
    Wheel {
        requirement: "cupy-cuda11x==13.6.0",
        python: "3.12",
        platform: "manylinux2014_aarch64",
        members: &[("cupy/random/_generator_api.cpython-312-aarch64-linux-gnu.so", "cupy-random.so")],
    },
    Wheel {
        requirement: "sglang-kernel==0.4.10",
        python: "3.12",
        platform: "manylinux2014_aarch64",
        members: &[
            ("sgl_kernel/sm100/common_ops.abi3.so", "sglang-common.so"),
            ("sgl_kernel/flashmla_ops.abi3.so", "sglang-flashmla.so"),
        ],
    },
    Wheel {
        requirement: "xgboost==0.80",
        python: "3.6",
        platform: "manylinux1_x86_64",
        members: &[("xgboost/lib/libxgboost.so", "xgboost.so")],
    },
    // The latencies of the hazard check were not learned from these two, so they can test it.
    Wheel {
        requirement: "faiss-gpu-cu12==1.10.0",
        python: "3.12",
        platform: "manylinux2014_x86_64",
        members: &[("faiss_gpu_cu12.libs/libfaiss-c7db91d6.so", "held-out/faiss.so")],
    },
    Wheel {
        requirement: "torchvision==0.6.0",
        python: "3.8",
        platform: "manylinux1_x86_64",
        members: &[("torchvision/_C.so", "held-out/torchvision.so")],
    },
];

const UNZIP: &str =
    "import sys, zipfile; open(sys.argv[3], 'wb').write(zipfile.ZipFile(sys.argv[1]).read(sys.argv[2]))";

pub fn run() -> Result<()> {
    let folder = workspace_root().join("target/inputs");
    for wheel in &WHEELS {
        if !wheel.members.iter().all(|(_, name)| folder.join(name).exists()) {
            wheel.unpack_into(&folder)?;
        }
        wheel.members.iter().for_each(|(_, name)| println!("target/inputs/{name:28}{}", wheel.requirement));
    }
    Ok(())
}

impl Wheel {
    fn unpack_into(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        // An interrupted run must not leave half a binary.
        let work = tempfile::tempdir_in(folder)?;
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "download", "--no-deps", "--only-binary=:all:", self.requirement]);
        succeed(pip.args(["--python-version", self.python, "--platform", self.platform, "--dest"]).arg(work.path()))?;
        let wheel = fs::read_dir(work.path())?.next().context("pip saved no wheel")??.path();
        for (member, name) in self.members {
            let (partial, path) = (work.path().join("member"), folder.join(name));
            succeed(Command::new("python3").args(["-c", UNZIP]).arg(&wheel).arg(member).arg(&partial))?;
            fs::create_dir_all(path.with_file_name(""))?;
            fs::rename(partial, path)?;
        }
        Ok(())
    }
}
