//! All that a walk found out.

use foldhash::HashMap;

use crate::event::{Access, Branch, Event, LoopSummary};
use crate::launch::Dimensions;
use crate::meaning::Variable;
use crate::place::Place;
use crate::program::Obstacle;
use crate::symbolic::{Algebra, Condition, Expression, Sources, Spread, Symbol, ThreadSet, Value};

/// An instruction in a loop has an event for each turn that was followed, and for a loop of unknown length one more
/// that stands for all later turns.
pub struct Trace {
    pub(crate) algebra: Algebra,
    pub(crate) events: Vec<Event>,
    pub(crate) block: Dimensions,
    pub(crate) obstacle: Option<Obstacle>,
    /// The least value of the stack pointer.
    pub(crate) stack_bottom: u32,
    pub(crate) written: HashMap<Place, Vec<Written>>,
}

/// What an instruction put into a register.
#[derive(Debug, Clone, Copy)]
pub struct Written {
    pub register: Variable,
    pub first: Value,
    /// In a loop of unknown length, that of any later turn.
    pub last: Value,
}

impl Trace {
    /// Why the walk ended early. The events up to there are right, but code after it has none.
    pub fn obstacle(&self) -> Option<Obstacle> {
        self.obstacle
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.events.iter().filter_map(|event| if let Event::Access(access) = event { Some(access) } else { None })
    }

    pub fn branches(&self) -> impl Iterator<Item = &Branch> {
        self.events.iter().filter_map(|event| if let Event::Branch(branch) = event { Some(branch) } else { None })
    }

    /// The loops that were not followed turn by turn to their end.
    pub fn open_loops(&self) -> impl Iterator<Item = &LoopSummary> {
        self.events.iter().filter_map(|event| if let Event::LoopEnd(summary) = event { Some(summary) } else { None })
    }

    /// The words that an instruction wrote. It is empty unless [`Settings`](crate::Settings) asked for them.
    pub fn written(&self, place: Place) -> &[Written] {
        self.written.get(&place).map_or(&[], Vec::as_slice)
    }

    /// The threads for which it holds with some parameters and data.
    pub fn possible_threads(&self, condition: Condition) -> ThreadSet {
        *self.algebra.may(condition)
    }

    /// The threads for which it holds with all.
    pub fn certain_threads(&self, condition: Condition) -> ThreadSet {
        *self.algebra.must(condition)
    }

    /// What else than the thread's index decides it.
    pub fn deciders(&self, condition: Condition) -> Sources {
        self.algebra.about(condition).sources
    }

    /// Its entries for threads that were not active mean nothing.
    pub fn expression(&self, value: Value) -> Expression {
        self.algebra.expression(value)
    }

    pub fn spread(&self, value: Value) -> Spread {
        self.algebra.facts(value).spread
    }

    /// Such as `param0 + 1024 * blockIdx.x + 4 * threadIdx.x`, with `?` for what cannot be put into words.
    pub fn describe(&self, value: Value) -> String {
        self.algebra.describe(value, self.block)
    }

    /// The word in one thread, if `input` has a number for each symbol that it needs.
    pub fn evaluate(&self, value: Value, thread: usize, input: &dyn Fn(Symbol) -> Option<u32>) -> Option<u32> {
        (thread < self.algebra.thread_count()).then(|| self.algebra.evaluate(value, thread, input))?
    }
}

impl Access {
    /// The words that a store or an atomic takes from registers.
    pub fn stored(&self) -> &[Value] {
        &self.stored
    }
}
