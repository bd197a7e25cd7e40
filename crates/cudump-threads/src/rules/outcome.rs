//! What the rules say of a kernel.

use crate::event::AbsenceKind;
use crate::launch::{Dimensions, ParameterIndex};
use crate::meaning::Variable;
use crate::place::{Place, Space};
use crate::program::{AccessKind, Feature, Obstacle};
use crate::symbolic::Sources;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    Race,
    OutOfBounds,
    Misaligned,
    DivergentBarrier,
    Uninitialized,
}

impl Rule {
    pub const ALL: [Self; 5] =
        [Self::Race, Self::OutOfBounds, Self::Misaligned, Self::DivergentBarrier, Self::Uninitialized];
}

/// It is proved that there is no such fault if it has neither findings nor a doubt.
#[derive(Debug, Clone, Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    pub doubt: Option<Doubt>,
}

/// A fault that was seen to happen.
#[derive(Debug, Clone)]
pub struct Finding {
    pub fault: Fault,
    /// Why it is no error.
    pub caveat: Option<Caveat>,
    /// The size of the block in which it was seen.
    pub block: Dimensions,
    /// The block, if it does not happen in all.
    pub block_index: Option<[u32; 3]>,
    /// Whether it needs parameters with which the code is reached.
    pub needs_parameters: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caveat {
    /// Nobody said how large the block is. It happens with each size that was tried.
    AssumedBlock,
    /// The parameters decide which threads do it, and the host may never pass such values.
    Parameters,
    /// It needs a grid that is smaller than the work.
    SmallGrid,
    /// It is often meant, or does no harm on today's GPUs.
    MayBeHarmless,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Fault {
    /// The instruction that comes too early or goes wrong.
    pub place: Place,
    pub thread: usize,
    /// The other instruction, if it takes two.
    pub related: Option<Place>,
    pub other_thread: Option<usize>,
    pub problem: Problem,
}

/// Offsets are in bytes, from the start of the block's own shared memory, the stack frame, the bank or the buffer.
#[derive(Debug, Clone, PartialEq)]
pub enum Problem {
    Race(Race),
    OutOfBounds {
        kind: AccessKind,
        space: Space,
        offset: i64,
        width: u32,
        size: u64,
        buffer: Option<ParameterIndex>,
    },
    Misaligned {
        kind: AccessKind,
        space: Space,
        width: u32,
        remainder: u32,
        address: String,
    },
    Absence(AbsenceKind),
    /// A shuffle's result is used, though the lane that it comes from takes no part.
    AbsentLane,
    UnwrittenShared {
        offset: i64,
    },
    UnwrittenRegister(Variable),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Race {
    /// That of the related instruction.
    pub earlier: AccessKind,
    pub later: AccessKind,
    /// It is not known if it depends on a symbol, which both addresses have.
    pub offset: Option<i64>,
    /// The earlier one is a `cp.async` that has not been waited for.
    pub is_in_flight: bool,
    /// The thread that reads does nothing with the value.
    pub is_unused: bool,
}

/// Why a rule could not be proved.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Doubt {
    pub reason: Reason,
    pub place: Option<Place>,
    /// What would have to be known.
    pub sources: Sources,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reason {
    Obstacle(Obstacle),
    Unmodelled(Feature),
    /// The rule holds for the assumed block.
    AssumedBlock(Dimensions),
    /// Every thread that gets there traps, so the launch is probably not the right one.
    Traps,
    GenericAddress,
    /// With the other access.
    MayRace(Place),
    /// Barriers do not pair up, so they order nothing for sure.
    UnevenBarriers,
    MayBeOutside(Space),
    DynamicSharedSize,
    /// Shared memory is laid out by the linker.
    NotLinked,
    MayBeMisaligned,
    MayBeAbsent,
    MayBeUnwritten,
    MayBeUndefined(Variable),
    /// There is a finding that is no error.
    Warning,
}
