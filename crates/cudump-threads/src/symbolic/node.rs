//! What values and conditions are made of.

use super::numbers::Numbers;
use crate::launch::ParameterIndex;
use crate::meaning::{Primitive, Variable};
use crate::place::{Place, Space};

/// A word in each thread. It means something only to the trace that it comes from. One that was made later is greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub(crate) u32);

/// A truth in each thread. It means something only to the trace that it comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Condition(pub(crate) u32);

impl Value {
    pub(crate) const ZERO: Self = Self(0);
}

impl Condition {
    pub const NEVER: Self = Self(0);
    pub const ALWAYS: Self = Self(1);
}

/// All but the first two are symbols.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Node {
    Known(Numbers),
    /// A known part, and symbols in ascending order, each with its factor.
    Sum(Numbers, Box<[(Value, Numbers)]>),
    Input(Input),
    Apply(Primitive, [Value; 3]),
    /// 1 or 0.
    Flag(Condition),
    Select(Condition, Value, Value),
    /// An index among the algebra's opaque symbols.
    Opaque(u32),
}

/// What a thread starts with. Axes count from 0 for x.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Input {
    /// One word of a parameter.
    Parameter(ParameterIndex),
    /// The high word of a pointer parameter whose low word is taken to be 0.
    Buffer(ParameterIndex),
    BlockIndex(u8),
    GridSize(u8),
    ThreadIndex(u8),
    BlockSize(u8),
    DynamicShared,
    ClusterRank,
    /// The word of a generic address that tells its space.
    Window(Space),
    /// Of a symbol of the cubin, with an addend.
    Address {
        symbol: u32,
        addend: i64,
        is_high: bool,
    },
    /// A word of a constant bank that the host or the driver fills.
    Constant {
        bank: u8,
        offset: u32,
    },
    /// What a register holds before anything writes it.
    Undefined(Variable),
}

/// A symbol that equals no other.
#[derive(Debug, Clone)]
pub struct Opaque {
    pub origin: Origin,
    pub place: Place,
    pub inputs: Box<[Value]>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Origin {
    /// How many turns a loop has made.
    Turn,
    /// What a loop carries. The inputs are its value before the loop, and after a turn.
    Carried,
    /// The input is the address.
    Loaded(Space),
    /// A function of the thread's own inputs. `uses_all` if every bit of them matters.
    Computed {
        uses_all: bool,
        /// It has two inputs, and is the same if they change places.
        commutes: bool,
    },
    /// The input, as another thread has it.
    Shuffled {
        sources: Numbers,
    },
    /// A function of the inputs of a whole warp.
    Collective,
    /// What a shuffle gives for a lane that takes no part in it.
    Absent,
    /// The lanes for which this holds.
    ActiveLanes(Condition),
    /// The input, but threads have it from different turns of a loop.
    Lagging,
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Decision {
    /// An index among the algebra's sets of threads.
    Threads(u32),
    /// `test` is 0 or 1 in each thread, and is greater than the tests below it.
    Test { test: Value, no: Condition, yes: Condition },
}
