//! What the threads do that matters to others, in the order in which the walk met it.

use crate::place::{Place, Space};
use crate::program::{AccessKind, Feature};
use crate::symbolic::{Condition, Numbers, Spread, Value};

/// Each thread's own events are in its own order.
#[derive(Debug, Clone)]
pub enum Event {
    Access(Access),
    Branch(Branch),
    /// These threads signal a named barrier. The meeting names it by its index among the events.
    Arrival(Condition),
    Meeting(Meeting),
    Absence(Absence),
    /// `cp.async.commit_group`.
    CommitCopies(Condition),
    AwaitCopies {
        allowed: u32,
        active: Condition,
    },
    /// The value leaves the thread in some way that is no access.
    Use {
        value: Value,
        active: Condition,
    },
    Exit(Condition),
    Trap {
        place: Place,
        active: Condition,
    },
    Unmodelled {
        place: Place,
        feature: Feature,
    },
    LoopEnd(LoopSummary),
}

/// One execution of a load, a store or an atomic. A `cp.async` is a load and a store.
#[derive(Debug, Clone)]
pub struct Access {
    pub place: Place,
    pub kind: AccessKind,
    pub space: Space,
    /// In bytes, for each thread.
    pub width: u32,
    /// In its space. Of a global address, the low word.
    pub address: Value,
    /// The high word of a global address. It has the last carry only if the launch gives buffers.
    pub high: Value,
    /// The threads that make the access. For a matrix, those that name a row.
    pub active: Condition,
    /// Whether it stands for any turn of a loop of unknown length.
    pub is_any_turn: bool,
    /// `ldmatrix` or `stmatrix`, whose data are spread over the warp.
    pub is_matrix: bool,
    pub(crate) is_volatile: bool,
    /// An atomic whose result in memory does not depend on what was there.
    pub(crate) is_exchange: bool,
    /// `atomicAnd`, which may be what first defines them.
    pub(crate) clears_bits: bool,
    /// Whether the low bits of the address are a count of bytes.
    pub(crate) is_partial: bool,
    pub(crate) is_spill: bool,
    pub(crate) loaded: Box<[Value]>,
    pub(crate) stored: Box<[Value]>,
    /// The first word that a compare-and-swap expects.
    pub(crate) expected: Option<Value>,
}

/// One execution of a jump or an exit that has a condition.
#[derive(Debug, Clone)]
pub struct Branch {
    pub place: Place,
    pub active: Condition,
    /// Those of the active threads that take it.
    pub taken: Condition,
    pub divergence: Divergence,
    /// If one side leaves a loop, the start of the innermost loop around it.
    pub leaves_loop: Option<Place>,
}

/// Whether the lanes of a warp go different ways.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Divergence {
    Never,
    /// That depends on parameters or data.
    Possible,
    /// In some warp, whenever it gets there.
    Certain,
}

/// Threads wait for one another.
#[derive(Debug, Clone)]
pub struct Meeting {
    pub place: Place,
    pub active: Condition,
    pub party: Party,
    /// If not, it is open who meets whom, and the order of the events after it is a guess.
    pub is_certain: bool,
    /// At a shuffle or the like, whoever is there meets, and nobody is waited for.
    pub is_in_passing: bool,
}

#[derive(Debug, Clone)]
pub enum Party {
    /// All threads of the block that have not exited.
    Block,
    /// The indices of the arrivals.
    Named(Vec<usize>),
    /// In each warp, all lanes that have not exited.
    Warp,
    /// The active lanes, or those among them that each one's mask names.
    Lanes(Option<Numbers>),
}

/// A barrier or a warp's meeting lacks threads, or may.
#[derive(Debug, Clone)]
pub struct Absence {
    pub place: Place,
    pub kind: AbsenceKind,
    pub present: Condition,
    pub absent: Condition,
    /// Where the absent ones wait, or the first instruction after it that they reach.
    pub elsewhere: Option<Place>,
    pub is_any_turn: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum AbsenceKind {
    /// They pass the barrier by, go on with the code after it, and exit.
    SkipsBarrier { uses_shared: bool, has_barrier_ahead: bool },
    /// They pass it by, and wait at another.
    WaitsAtLaterBarrier,
    /// Lanes of one warp wait at different barrier instructions.
    SplitsWarp,
    /// The barrier's count is never reached.
    NeverCompletes,
    /// Lanes of the mask pass it by.
    SkipsWarpSync { is_shuffle: bool },
    /// Lanes of the mask wait for something else.
    MaskWaitsElsewhere,
    /// The absent ones execute it, with a mask that does not name them.
    NotInOwnMask,
    /// It cannot be told who arrives.
    Undecided,
}

/// The events from `start` up to this one stand for any turn of a loop, or any run of `period` turns.
#[derive(Debug, Clone)]
pub struct LoopSummary {
    pub place: Place,
    pub start: usize,
    pub period: u32,
    /// This and all later values may be others in another turn.
    pub first_value: Value,
    /// The threads that go on to the next turn.
    pub continuing: Condition,
    /// Among which threads the number of turns is the same.
    pub spread: Spread,
    /// Whether it may be waiting for another thread to change some memory.
    pub may_poll: bool,
}
