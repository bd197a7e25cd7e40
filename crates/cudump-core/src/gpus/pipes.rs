//! How fast the pipes of a multiprocessor are. The facts are in `pipes.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

const WARP: u32 = 32;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Facts {
    pipes: Vec<Pipes>,
}

static FACTS: LazyLock<Facts> =
    LazyLock::new(|| toml::from_str(include_str!("pipes.toml")).expect("the tests read pipes.toml"));

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pipes {
    sm: Vec<u32>,
    pub schedulers: u32,
    pub fp32: u32,
    /// Before Volta, the cores for floats do that too.
    pub integer: Option<u32>,
    pub fp16: Option<u32>,
    pub fp64: Option<u32>,
    pub special: Option<u32>,
    pub tensor: Option<u32>,
}

impl Pipes {
    pub fn of(sm: u32) -> Option<&'static Self> {
        FACTS.pipes.iter().find(|pipes| pipes.sm.contains(&sm))
    }

    /// For how long one instruction of a warp keeps its scheduler's share of a pipe busy.
    pub fn cycles(&self, threads: u32) -> u32 {
        (WARP * self.schedulers).div_ceil(threads)
    }
}
