//! How a kernel is launched, as far as that is known.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

/// The most threads in a block, on every GPU from Fermi on.
pub const MAX_THREADS: usize = 1024;
pub const WARP_SIZE: usize = 32;
const MAX_BLOCK_DEPTH: u32 = 64;

/// The size of a block or a grid. It reads and shows as `256` or `32,8`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dimensions(pub [u32; 3]);

/// Who says so.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LaunchSource {
    /// The user.
    Option,
    /// The kernel's attributes or its code.
    Cubin,
    /// The JSON beside a cubin of Triton's.
    Triton,
    /// The profile that holds the cubin.
    Profile,
    /// Nobody.
    Assumed,
}

/// Which parameter, or which field of one that is a struct. It reads and shows as `2` or `0+16`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ParameterIndex {
    /// From 0.
    pub index: u32,
    /// In bytes from the start of the parameter.
    pub offset: u32,
}

/// What it leaves open stays a symbol.
#[derive(Debug, Clone, PartialEq)]
pub struct Launch {
    pub block: Dimensions,
    pub block_source: LaunchSource,
    pub grid: Option<Dimensions>,
    /// In bytes.
    pub dynamic_shared: Option<u32>,
    /// The values of integer parameters.
    pub parameters: BTreeMap<ParameterIndex, i128>,
    /// The bytes that pointer parameters point to.
    pub buffers: BTreeMap<ParameterIndex, u64>,
}

impl Launch {
    pub fn new(block: Dimensions, block_source: LaunchSource) -> Self {
        let (parameters, buffers) = Default::default();
        Self { block, block_source, grid: None, dynamic_shared: None, parameters, buffers }
    }
}

impl Dimensions {
    pub fn linear(size: u32) -> Self {
        Self([size, 1, 1])
    }

    pub fn volume(self) -> u64 {
        self.0.iter().fold(1, |volume: u64, &side| volume.saturating_mul(side.into()))
    }

    /// Whether any GPU can launch such a block.
    pub fn fits_a_block(self) -> bool {
        (1..=MAX_THREADS as u64).contains(&self.volume()) && self.0[2] <= MAX_BLOCK_DEPTH
    }

    /// The `threadIdx` of a thread, counted as warps are made up.
    pub fn index_of(self, thread: usize) -> [u32; 3] {
        let ([width, height, _], thread) = (self.0.map(|side| side.max(1)), thread as u32);
        [thread % width, thread / width % height, thread / width / height]
    }

    /// How many of the sides are needed to write it.
    pub fn rank(self) -> usize {
        self.0.iter().rposition(|&side| side != 1).map_or(1, |last| last + 1)
    }
}

impl fmt::Display for Dimensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&Vec::from_iter(self.0[..self.rank()].iter().map(u32::to_string)).join(","))
    }
}

impl FromStr for Dimensions {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const ADVICE: &str = "write it like 256 or 32,8";
        let mut sides = [1; 3];
        for (index, side) in text.split([',', 'x']).enumerate() {
            *sides.get_mut(index).ok_or(ADVICE)? = side.trim().parse().ok().filter(|&side| side > 0).ok_or(ADVICE)?;
        }
        Ok(Self(sides))
    }
}

impl From<u32> for ParameterIndex {
    fn from(index: u32) -> Self {
        Self { index, offset: 0 }
    }
}

impl fmt::Display for ParameterIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.offset {
            0 => self.index.fmt(f),
            offset => write!(f, "{}+{offset}", self.index),
        }
    }
}

impl FromStr for ParameterIndex {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (index, offset) = text.split_once('+').unwrap_or((text, "0"));
        let parsed = index.trim().parse().ok().zip(offset.trim().parse().ok());
        let (index, offset) = parsed.ok_or("a parameter is its number from 0, or 0+16 for a field of a struct")?;
        Ok(Self { index, offset })
    }
}
