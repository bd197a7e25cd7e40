//! All that a walk keeps.

use foldhash::{HashMap, HashSet};

use super::group::{Group, State};
use super::settings::Settings;
use crate::event::Event;
use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::meaning::Variable;
use crate::place::Place;
use crate::program::{Future, Obstacle, Program};
use crate::symbolic::{Algebra, Condition, Facts, Numbers, Opaque, Origin, Sources, Spread, Value};
use crate::trace::Written;

pub struct Walker<'a> {
    pub kernel: &'a Kernel<'a>,
    pub program: &'a Program,
    pub launch: &'a Launch,
    pub settings: &'a Settings,
    pub algebra: Algebra,
    pub events: Vec<Event>,
    pub obstacle: Option<Obstacle>,
    /// The one that is furthest behind comes last.
    pub ready: Vec<Group>,
    pub waiting: Vec<Wait>,
    pub signals: Vec<Signal>,
    /// The loops whose any turn is being followed, from the outermost.
    pub open_loops: Vec<OpenLoop>,
    pub notes: Notes,
}

/// What stays true when a try at a loop is taken back.
#[derive(Default)]
pub struct Notes {
    /// By section, bank and offset.
    pub constants: HashMap<(usize, u8, u32), Value>,
    /// By the header of the loop.
    pub changes: HashMap<(usize, Variable), Change>,
    pub aperiodic_loops: HashSet<usize>,
    /// The windows that an address in memory may point into.
    pub escaped: Sources,
    pub spill_slots: HashSet<u16>,
    pub has_copies: bool,
    pub has_named_barrier: bool,
    pub stack_depth: u32,
    pub written: HashMap<Place, Vec<Written>>,
}

/// A group at the last instruction of its block.
pub struct Wait {
    pub group: Group,
    pub place: Place,
    pub kind: WaitKind,
    /// Threads that have got past it meanwhile, where they did, and what lay ahead of them.
    pub passed: Option<(Condition, Place, Future)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum WaitKind {
    /// Without a count, it is for the whole block.
    Barrier { number: u32, count: Option<u32> },
    /// `named` is all the lanes of the masks.
    Warp { masks: Numbers, named: Condition },
}

/// A `bar.arrive` that no meeting has used yet.
#[derive(Clone)]
pub struct Signal {
    pub number: u32,
    pub count: u32,
    pub active: Condition,
    pub event: usize,
}

pub struct OpenLoop {
    pub header: usize,
    /// Groups that come to the header in this turn have been round once.
    pub last_turn: u32,
    pub returned: Option<Group>,
    /// Each with the block that it leaves for.
    pub exits: Vec<(usize, Group)>,
    /// The groups outside, which cannot go on meanwhile: their threads, and what lies ahead of them.
    pub outside: Vec<(Condition, Future)>,
}

/// What a loop does to a variable, from the strongest claim to the weakest.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Change {
    None,
    /// Each turn adds this.
    Steady(Value),
    /// Turns add something that is not known.
    Drifts(Bounds),
    Replaced(Bounds),
}

/// What is known of a symbol that a loop carries.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bounds {
    pub zeros: u32,
    pub spread: Spread,
    pub pointers: Sources,
}

impl Walker<'_> {
    pub fn symbol(&mut self, origin: Origin, place: Place, inputs: &[Value], facts: Facts) -> Value {
        self.algebra.fresh(Opaque { origin, place, inputs: inputs.into() }, facts)
    }

    pub fn unknown_word(&mut self, spread: Spread) -> Value {
        self.symbol(Origin::Unknown, Place::default(), &[], Facts::any(spread, Sources::DATA))
    }

    pub fn fresh_truth(&mut self, origin: Origin, place: Place, inputs: &[Value], facts: Facts) -> Condition {
        let test = self.symbol(origin, place, inputs, facts.between(0, 1));
        self.algebra.test(test)
    }

    pub fn unknown_truth(&mut self, spread: Spread, sources: Sources) -> Condition {
        self.fresh_truth(Origin::Unknown, Place::default(), &[], Facts::any(spread, sources))
    }

    pub fn is_any_turn(&self) -> bool {
        !self.open_loops.is_empty()
    }

    /// `own` holds for the threads of `first`, and for none of the other's.
    pub fn merge_states(&mut self, own: Condition, first: &mut State, other: &State, live: &[Variable]) {
        let longer = if first.words.len() < other.words.len() { other } else { &*first };
        for variable in longer.variables(live) {
            match variable {
                Variable::Word(index) if first.word(index) != other.word(index) => {
                    let [yes, no] = [first.word(index), other.word(index)]
                        .map(|word| word.unwrap_or_else(|| self.unknown_word(Spread::Thread)));
                    first.set_word(index, Some(self.algebra.select(own, yes, no)));
                }
                Variable::Word(_) => {}
                Variable::Truth(index) => {
                    let both = first.truths[usize::from(index)].zip(other.truths[usize::from(index)]);
                    first.truths[usize::from(index)] = both.map(|(yes, no)| self.algebra.choose(own, yes, no));
                }
            }
        }
    }

    /// Both go on at the start of `block`.
    pub fn merge(&mut self, group: &mut Group, other: &Group, block: usize) {
        let all = self.algebra.or(group.active, other.active);
        let own = self.algebra.simplify(group.active, all);
        self.algebra.spend(8 + group.state.words.len() / 32);
        self.merge_states(own, &mut group.state, &other.state, self.program.live(block));
        group.active = all;
        group.warp.has_just_met &= other.warp.has_just_met;
        group.warp.has_guests |= other.warp.has_guests;
        group.warp.tiles = group.warp.tiles.or(other.warp.tiles);
        group.frames.iter_mut().zip(&other.frames).for_each(|(frame, other)| frame.is_counted |= other.is_counted);
    }
}
