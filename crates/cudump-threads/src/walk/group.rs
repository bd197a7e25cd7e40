//! Threads that are at one place.

use std::cmp::Ordering;
use std::rc::Rc;

use crate::meaning::Variable;
use crate::program::Program;
use crate::symbolic::{Condition, Numbers, Value};

/// The registers and the stack. An entry means something only for the group's own threads, and `None` is any value.
#[derive(Clone)]
pub struct State {
    pub words: Vec<Option<Value>>,
    pub truths: [Option<Condition>; Variable::TRUTHS],
}

#[derive(Clone)]
pub struct Group {
    pub block: usize,
    /// The loops that it is in, from the outermost.
    pub frames: Vec<Frame>,
    pub active: Condition,
    pub state: State,
    pub warp: WarpState,
}

/// What the last `WARPSYNC` leaves for the instructions after it.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct WarpState {
    /// The lanes have met, and not touched shared memory since.
    pub has_just_met: bool,
    /// They met lanes of another group, which take part in the next shuffle.
    pub has_guests: bool,
    /// The masks, if they name only parts of a warp. Then those parts may run one after the other.
    pub tiles: Option<Numbers>,
}

#[derive(Clone)]
pub struct Frame {
    pub header: usize,
    pub turn: u32,
    pub work_at_entry: u64,
    /// Whether the last turn passed an exit that numbers decided, so that the loop probably has a fixed limit.
    pub is_counted: bool,
    /// The turn from which it has been followed only to see whether its addresses repeat.
    pub seeks_period_since: Option<u32>,
    /// The starts of the last turns.
    pub history: Rc<Vec<Rc<Visit>>>,
}

pub struct Visit {
    pub state: State,
    pub active: Condition,
    pub first_event: usize,
    pub first_value: Value,
}

impl State {
    pub fn new() -> Self {
        Self { words: vec![None; Variable::REGISTERS], truths: [None; Variable::TRUTHS] }
    }

    pub fn word(&self, index: u16) -> Option<Value> {
        self.words.get(usize::from(index)).copied().flatten()
    }

    pub fn set_word(&mut self, index: u16, value: Option<Value>) {
        if self.words.len() <= usize::from(index) {
            self.words.resize(usize::from(index) + 1, None);
        }
        self.words[usize::from(index)] = value;
    }

    /// The live registers, and all of the stack.
    pub fn variables(&self, live: &[Variable]) -> Vec<Variable> {
        let stack = (Variable::REGISTERS..self.words.len()).map(|index| Variable::Word(index as u16));
        live.iter().copied().chain(stack).collect()
    }
}

impl Group {
    /// Which of two groups is further behind. Equal ones merge.
    pub fn compare(&self, other: &Self, program: &Program) -> Ordering {
        self.progress(program).cmp(other.progress(program))
    }

    fn progress(&self, program: &Program) -> impl Iterator<Item = (u32, u32)> {
        let turns = self.frames.iter().map(|frame| (program.ranks[frame.header], frame.turn));
        turns.chain([(program.ranks[self.block], 0)])
    }

    pub fn with(&self, active: Condition) -> Self {
        Self { active, ..self.clone() }
    }

    /// Leaves and enters loops, and counts their turns.
    pub fn move_to(&mut self, block: usize, program: &Program, work: u64) {
        self.block = block;
        let mut around = Vec::from_iter(program.loops_around(block));
        around.reverse();
        let kept = self.frames.iter().zip(&around).take_while(|&(frame, &header)| frame.header == header).count();
        self.frames.truncate(kept);
        if let Some(frame) = self.frames.last_mut().filter(|frame| frame.header == block) {
            frame.turn += 1;
        }
        self.frames.extend(around[kept..].iter().map(|&header| Frame {
            header,
            turn: 0,
            work_at_entry: work,
            is_counted: false,
            seeks_period_since: None,
            history: Rc::default(),
        }));
    }
}
