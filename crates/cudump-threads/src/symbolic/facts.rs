//! What is known of a value without looking into it.

use std::ops::{BitAnd, BitOr};

use super::range::Range;

/// Among which threads a value is the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Spread {
    /// All of the block.
    Block,
    /// Those of each warp.
    Warp,
    /// It may differ from lane to lane.
    Thread,
}

/// The kinds of symbol that a value depends on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Sources(u16);

impl Sources {
    pub const NONE: Self = Self(0);
    pub const PARAMETER: Self = Self(1);
    pub const BLOCK_INDEX: Self = Self(1 << 1);
    pub const GRID_SIZE: Self = Self(1 << 2);
    /// The block's size or the thread index, where they are symbols.
    pub const BLOCK_SIZE: Self = Self(1 << 3);
    pub const DYNAMIC_SHARED: Self = Self(1 << 4);
    /// The turn of a loop, or what a loop carries from turn to turn.
    pub const LOOP: Self = Self(1 << 5);
    /// Memory, or anything else that is not computed, such as floats.
    pub const DATA: Self = Self(1 << 6);
    /// An address that the linker or the driver chooses.
    pub const PLACEMENT: Self = Self(1 << 7);
    pub(crate) const SHARED_WINDOW: Self = Self(1 << 8);
    pub(crate) const LOCAL_WINDOW: Self = Self(1 << 9);
    /// A pointer parameter that is taken to point to the start of an allocation.
    pub(crate) const BUFFER: Self = Self(1 << 10);
    /// Something whose use the rules trace: a load from shared memory, or a value that nothing defined.
    pub(crate) const TRACED: Self = Self(1 << 11);
    /// Those that tell where a generic address points.
    pub(crate) const POINTERS: Self = Self(Self::SHARED_WINDOW.0 | Self::LOCAL_WINDOW.0 | Self::BUFFER.0);

    pub fn has_any(self, kinds: Self) -> bool {
        self.0 & kinds.0 != 0
    }
}

impl BitOr for Sources {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Sources {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// They hold for all threads.
#[derive(Debug, Clone, Copy)]
pub struct Facts {
    pub range: Range,
    /// Those that may be 1.
    pub bits: u32,
    pub spread: Spread,
    pub sources: Sources,
    /// Whether it may be simpler for some threads, or under some condition.
    pub has_choice: bool,
}

impl Facts {
    pub fn any(spread: Spread, sources: Sources) -> Self {
        Self { range: Range::ANY, bits: u32::MAX, spread, sources, has_choice: false }
    }

    /// Each of the two narrows the other.
    pub fn within(self, range: Range, bits: u32) -> Self {
        let bits = bits & u32::MAX.unbounded_shr((range.unsigned().high as u32).leading_zeros());
        let by_bits = Range::new(0, bits.into());
        Self { range: if range.high - range.low <= by_bits.high { range } else { by_bits }, bits, ..self }
    }

    pub fn between(self, low: i64, high: i64) -> Self {
        self.within(Range::new(low, high), u32::MAX)
    }

    /// How many of its low bits are 0.
    pub fn zeros(self) -> u32 {
        self.bits.trailing_zeros()
    }

    pub fn with_zeros(self, zeros: u32) -> Self {
        self.within(self.range, self.bits & u32::MAX.unbounded_shl(zeros))
    }
}
