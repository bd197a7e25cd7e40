//! The commands for tuning, on the builds of `shapes.cu` that `cargo xtask sample` makes.

mod diff;
mod diff_beyond_code;
mod diff_gates;
mod figures;
mod graph;
mod kernels;
mod names;
mod sass;

use serde_json::Value;

use crate::run::{Folder, Run};

pub const SHAPES: &[u8] = include_bytes!("shapes.cubin");
const KEPLER: &[u8] = include_bytes!("shapes-kepler.cubin");
const CALLS: &[u8] = include_bytes!("calls.cubin");
pub const SPILL: &[u8] = include_bytes!("../../../../../samples/spill.cubin");
pub const FIXED: &[u8] = include_bytes!("../../../../../samples/spill-fixed.cubin");

/// A name that is markup, and holds a control character.
pub const HOSTILE: &str = "</script><img src=x onerror=alert(1)>&amp;\u{1b}[31m";

pub fn cudump(line: &str, input: &[u8]) -> Run {
    Folder::with_input(input).run(&format!("{line} input"))
}

fn json(run: &Run) -> Value {
    serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"))
}

/// With single spaces, so that a test does not depend on the columns.
fn squeezed(text: &str) -> String {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

#[track_caller]
pub fn assert_error(run: Run, message: &str) {
    assert_eq!((run.status, run.stdout.as_str()), (2, ""), "{run:?}");
    assert!(run.stderr.starts_with("error: ") && run.stderr.contains(message), "{}", run.stderr);
}

/// An instruction for sm_80 that stalls for one cycle.
const fn word(bits: u128) -> [u8; 16] {
    (0x000f_e200 << 96 | bits).to_le_bytes()
}

pub const EXIT: [u8; 16] = word(0x0380_0000_0000_0000_0000_794d);

/// `FADD Rd, Ra, -Rb`.
pub fn subtract(d: u128, a: u128, b: u128) -> [u8; 16] {
    word(1 << 63 | b << 32 | a << 24 | d << 16 | 0x7221)
}

/// `@P0 BRA`, to the instruction this many after the next.
pub fn branch(distance: i128) -> [u8; 16] {
    word(0x0380_0000 << 64 | ((16 * distance) as u128 & ((1 << 50) - 1)) << 32 | 0x0947)
}

pub fn kernel(code: &[[u8; 16]]) -> Vec<u8> {
    crate::build::cubin_of_class(true, 80, &[("k", &code.concat())])
}

#[test]
fn random_damage_never_crashes() {
    let mut random = fastrand::Rng::with_seed(7);
    let lines = ["kernels --functions", "sass --source --live --sched", "diff whole", "graph -k crowded -o -"];
    for round in 0..160 {
        let mut cubin = [SHAPES, KEPLER][round / 4 % 2].to_vec();
        for _ in 0..random.usize(1..60) {
            let offset = random.usize(..cubin.len());
            cubin[offset] = random.choice([0, 0xff, 0x80, cubin[offset] ^ 1 << (offset % 8)]).unwrap();
        }
        let folder = Folder::with_input(&cubin);
        std::fs::write(folder.path("whole"), [SHAPES, KEPLER][round / 4 % 2]).unwrap();
        let run = folder.run(&format!("{} input", lines[round % 4]));
        assert!(run.status < 2 || (run.status == 2 && run.stderr.contains("error: ")), "{round}: {}", run.stderr);
    }
}
