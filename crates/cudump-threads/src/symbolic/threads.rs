//! Sets of the threads of a block.

use std::fmt;
use std::ops::{BitAnd, BitOr, Sub};

use crate::launch::{MAX_THREADS, WARP_SIZE};

/// A thread is known by its linear index, so that 32 in a row are a warp.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ThreadSet([u32; MAX_THREADS / WARP_SIZE]);

impl ThreadSet {
    pub fn contains(&self, thread: usize) -> bool {
        self.0.get(thread / WARP_SIZE).is_some_and(|lanes| lanes >> (thread % WARP_SIZE) & 1 != 0)
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|lanes| lanes.count_ones() as usize).sum()
    }

    /// A bit for each lane of a warp.
    pub fn lanes(&self, warp: usize) -> u32 {
        self.0.get(warp).copied().unwrap_or(0)
    }

    /// How many warps have a thread in it.
    pub fn warp_count(&self) -> usize {
        self.0.iter().filter(|&&lanes| lanes != 0).count()
    }

    /// Ascending.
    pub fn iter(&self) -> impl Iterator<Item = usize> + use<> {
        self.0.into_iter().enumerate().flat_map(|(warp, mut lanes)| {
            std::iter::from_fn(move || {
                let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize)?;
                lanes &= lanes - 1;
                Some(warp * WARP_SIZE + lane)
            })
        })
    }

    pub fn first(&self) -> Option<usize> {
        self.iter().next()
    }

    pub(crate) fn of_warps(lanes_of: impl FnMut(usize) -> u32) -> Self {
        Self(std::array::from_fn(lanes_of))
    }

    pub(crate) fn whole_warps(&self) -> Self {
        Self(self.0.map(|lanes| if lanes == 0 { 0 } else { u32::MAX }))
    }
}

impl FromIterator<usize> for ThreadSet {
    fn from_iter<T: IntoIterator<Item = usize>>(threads: T) -> Self {
        let mut set = Self::default();
        for thread in threads.into_iter().filter(|&thread| thread < MAX_THREADS) {
            set.0[thread / WARP_SIZE] |= 1 << (thread % WARP_SIZE);
        }
        set
    }
}

impl BitAnd for ThreadSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self::of_warps(|warp| self.0[warp] & other.0[warp])
    }
}

impl BitOr for ThreadSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self::of_warps(|warp| self.0[warp] | other.0[warp])
    }
}

impl Sub for ThreadSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::of_warps(|warp| self.0[warp] & !other.0[warp])
    }
}

impl fmt::Debug for ThreadSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let used = self.0.iter().rposition(|&lanes| lanes != 0).map_or(0, |last| last + 1);
        write!(f, "{:x?}", &self.0[..used])
    }
}
