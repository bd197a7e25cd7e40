//! A function's loops as a tree, with those that only wait told from those that work.

use cudump_sass::{Class, Instruction, Operation};

use crate::{Code, Effects, Graph, Loops, RegisterSet};

/// No wait takes more instructions.
const LONGEST_WAIT: usize = 32;

pub struct Nest {
    /// Each is followed by those within it, and is otherwise in the order of the code.
    pub loops: Vec<Loop>,
    /// For each block, the innermost loop that holds it.
    pub innermost: Vec<Option<usize>>,
}

pub struct Loop {
    /// The block at which it is entered.
    pub header: usize,
    pub parent: Option<usize>,
    /// The index after the last loop within it.
    pub end: usize,
    /// Those that are in no loop within it.
    pub own_blocks: Vec<usize>,
    /// Whether it only polls, as on an mbarrier or a lock.
    pub is_wait: bool,
}

impl Nest {
    pub fn new(code: &Code<'_>, graph: &Graph, found: &Loops) -> Self {
        let count = graph.blocks.len();
        let is_header = |&block: &usize| found.is_header[block] && graph.blocks[block].is_reachable;
        let (mut inner, mut pending) = (vec![Vec::new(); count], Vec::new());
        for header in (0..count).rev().filter(is_header) {
            found.outer_header[header].map_or(&mut pending, |outer| &mut inner[outer]).push(header);
        }
        let (mut loops, mut index_of) = (Vec::new(), vec![None; count]);
        while let Some(header) = pending.pop() {
            index_of[header] = Some(loops.len());
            let parent = found.outer_header[header].and_then(|outer| index_of[outer]);
            loops.push(Loop { header, parent, end: loops.len() + 1, own_blocks: Vec::new(), is_wait: false });
            pending.append(&mut inner[header]);
        }
        let innermost =
            Vec::from_iter((0..count).map(|block| index_of[block].or_else(|| index_of[found.outer_header[block]?])));
        for (block, index) in innermost.iter().enumerate() {
            index.iter().for_each(|&index| loops[index].own_blocks.push(block));
        }
        for index in (0..loops.len()).rev() {
            let Loop { parent, end, .. } = loops[index];
            loops[index].is_wait = end == index + 1 && only_waits(code, graph, &loops[index]);
            parent.into_iter().for_each(|parent| loops[parent].end = loops[parent].end.max(end));
        }
        Self { loops, innermost }
    }

    pub fn holds(&self, index: usize, block: usize) -> bool {
        self.innermost[block].is_some_and(|innermost| (index..self.loops[index].end).contains(&innermost))
    }

    /// Those of a loop, and of the loops within it.
    pub fn blocks(&self, index: usize) -> impl Iterator<Item = usize> {
        self.loops[index..self.loops[index].end].iter().flat_map(|one| one.own_blocks.iter().copied())
    }

    /// The innermost loop around a block that does not only wait.
    pub fn working_loop(&self, block: usize) -> Option<usize> {
        let index = self.innermost[block]?;
        if self.loops[index].is_wait { self.loops[index].parent } else { Some(index) }
    }
}

/// Either no turn depends on the one before, or it waits by name and does no more than count.
fn only_waits(code: &Code<'_>, graph: &Graph, subject: &Loop) -> bool {
    let (before, after) =
        subject.own_blocks.split_at(subject.own_blocks.partition_point(|&block| block < subject.header));
    let turn = after.iter().chain(before).flat_map(|&block| code.decoded(graph.blocks[block].instructions.clone()));
    let turn: Vec<_> = turn.map(|(_, instruction)| instruction).take(LONGEST_WAIT + 1).collect();
    let (mut inherited, mut written) = (RegisterSet::default(), RegisterSet::default());
    for effects in turn.iter().map(Effects::of) {
        (inherited, written) = (inherited | (effects.reads - written), written | effects.writes);
    }
    let is_light = |instruction: &Instruction| {
        use Class::{Barrier, ConstantMemory, Control, Integer, Move, Predicate, System};
        is_waiting(instruction)
            || matches!(instruction.class(), Barrier | ConstantMemory | Control | Integer | Move | Predicate | System)
    };
    let polls =
        inherited & written == RegisterSet::default() && turn.iter().all(|one| one.flow() != cudump_sass::Flow::Call);
    turn.len() <= LONGEST_WAIT && (polls || (turn.iter().any(is_waiting) && turn.iter().all(is_light)))
}

fn is_waiting(instruction: &Instruction) -> bool {
    matches!(instruction.operation(), Operation::NANOSLEEP | Operation::UTCATOMSWS)
        || instruction.modifiers().any(|modifier| modifier == "PHASECHK")
}
