//! How far a walk goes, and what it takes for given.

use crate::launch::{Dimensions, ParameterIndex};

/// The default is right for one kernel among thousands.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The work after which the walk stops. A million units take some 50 ms and 30 MB.
    pub budget: u64,
    /// Leaves the block's size and the thread index as symbols, and follows one warp. What holds then holds for every
    /// block of whole warps.
    pub any_block: bool,
    /// Keeps what each instruction writes.
    pub keeps_values: bool,
    pub(crate) guess: Option<Guess>,
}

/// Numbers in place of symbols, to see whether a path can be taken.
#[derive(Debug, Clone, Default)]
pub struct Guess {
    pub block_index: [u32; 3],
    pub grid: Option<Dimensions>,
    pub integers: Option<Integers>,
    /// These are not integers.
    pub pointers: Vec<ParameterIndex>,
}

/// The value of each parameter that is not given.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Integers {
    All(u32),
    /// So that the first of two is the smaller.
    Rising,
    Falling,
}

impl Settings {
    pub const DEFAULT_BUDGET: u64 = 4_000_000;
}

impl Default for Settings {
    fn default() -> Self {
        Self { budget: Self::DEFAULT_BUDGET, any_block: false, keeps_values: false, guess: None }
    }
}

impl Integers {
    /// For the word with this number among those of all parameters.
    pub fn word(self, number: u32) -> u32 {
        match self {
            Self::All(word) => word,
            Self::Rising => 16 << number.min(16),
            Self::Falling => 1 << 20 >> number.min(16),
        }
    }
}
