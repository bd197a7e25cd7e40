//! Makes the inputs, each size in a folder of its own under `target/scaling`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::bench_editing::write_texts;
use crate::toolkit;
use crate::workspace::workspace_root;

const SM: u32 = 90;
/// ptxas makes more of each piece.
const LEAST_INSTRUCTIONS_IN_A_PIECE: usize = 7;

#[derive(Clone, Copy)]
pub struct Shape {
    pub cubins: usize,
    pub kernels: usize,
    /// Of a kernel. Each is a loop with a branch in it.
    pub pieces: usize,
}

/// A `trace` and a `database` of so many launches, among which so many names of kernels and of ranges recur.
pub fn timeline(launches: usize, names: usize) -> Result<PathBuf> {
    let folder = workspace_root().join(format!("target/scaling/timeline-{launches}-{names}"));
    fs::create_dir_all(&folder)?;
    write_profiles(&folder, "timeline", &[launches, names])?;
    Ok(folder)
}

fn write_profiles(folder: &Path, kind: &str, sizes: &[usize]) -> Result<()> {
    let mut python = Command::new("python3");
    python.arg(workspace_root().join("xtask/src/scaling/profiles.py")).arg(kind).current_dir(folder);
    toolkit::succeed(python.args(sizes.iter().map(usize::to_string))).map(drop)
}

impl Shape {
    /// The fatbins of an earlier run are kept, because ptxas takes minutes for the largest.
    pub fn folder(self, product: &Path) -> Result<PathBuf> {
        let Self { cubins, kernels, pieces } = self;
        let folder = workspace_root().join(format!("target/scaling/{cubins}-{kernels}-{pieces}"));
        fs::create_dir_all(&folder)?;
        let first_name = regex::bytes::Regex::new("k0000000")?;
        for (name, constant) in [("edited", 5), ("fatbin", 3)].into_iter().filter(|one| !folder.join(one.0).exists()) {
            let ptx = self.ptx(constant);
            fs::write(folder.join("ptx"), &ptx)?;
            let mut ptxas = Command::new(toolkit::ptxas_for(SM)?);
            let options = [&format!("-arch=sm_{SM}"), "-O1", "-lineinfo", "ptx", "-o", "cubin"];
            toolkit::succeed(ptxas.args(options).current_dir(&folder))?;
            let module = fatbin(&fs::read(folder.join("cubin"))?, ptx.as_bytes());
            let renamed = |number| first_name.replace_all(&module, format!("k{number:07}").as_bytes()).into_owned();
            fs::write(folder.join(name), (0..cubins).flat_map(renamed).collect::<Vec<_>>())?;
        }
        write_texts(product, &folder.join("cubin"))?;
        let bare_piece = |number| format!("loop{number}: IMAD R0, R0, R2, R3\n@P0 BRA `(loop{number})\n");
        fs::write(folder.join("bare"), String::from_iter((0..kernels * pieces).map(bare_piece)))?;
        write_profiles(&folder, "report", &[cubins, kernels, pieces * LEAST_INSTRUCTIONS_IN_A_PIECE])?;
        Ok(folder)
    }

    fn ptx(self, constant: usize) -> String {
        let piece = |number: usize| {
            format!(
                ".loc 1 {} 1\nloop{number}:\nld.volatile.global.u32 a, [p+{}];\nmad.lo.u32 b, b, {constant}, a;\n\
                 setp.eq.u32 c, a, {number};\n@c bra skip{number};\nst.volatile.global.u32 [p], b;\nmembar.cta;\n\
                 skip{number}:\nsetp.gt.u32 c, b, a;\n@c bra loop{number};\n",
                number + 1,
                4 * number
            )
        };
        let body: String = (0..self.pieces).map(piece).collect();
        let kernel = |number| {
            format!(
                ".visible .entry k{number:07}(.param .u64 data)\n{{\n.reg .u64 p;\n.reg .u32 a, b;\n.reg .pred c;\n\
                 ld.param.u64 p, [data];\nmov.u32 b, {number};\n{body}ret;\n}}\n"
            )
        };
        let kernels: String = (0..self.kernels).map(kernel).collect();
        format!(".version 8.0\n.target sm_{SM}\n.address_size 64\n{kernels}.file 1 \"scaling.cu\"\n")
    }
}

/// Without compression, so that a kernel can be renamed in place.
fn fatbin(cubin: &[u8], ptx: &[u8]) -> Vec<u8> {
    let entry = |kind: u64, payload: &[u8]| {
        let size = (payload.len() + 1).next_multiple_of(8);
        let header = [64 << 32 | 0x101 << 16 | kind, size as u64, 0, u64::from(SM) << 32 | 8 << 16, 0, 0x11, 0, 0];
        [header.map(u64::to_le_bytes).as_flattened(), payload, &vec![0; size - payload.len()]].concat()
    };
    let entries = [entry(2, cubin), entry(1, ptx)].concat();
    [[0x0010_0001_BA55_ED50, entries.len() as u64].map(u64::to_le_bytes).as_flattened(), &entries].concat()
}
