//! The order of a program's blocks, its loops, and what lies ahead of each block.

use std::ops::{BitOr, Range};
use std::sync::OnceLock;

use cudump_analysis::{Catalog, Effects, Graph, Liveness, Loops, RegisterSet};
use cudump_sass::{InstructionSet, Operation};
use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Reversed, Walker};

use super::inlining::{ENTRY, EXIT, End, Inlined, Obstacle, inline};
use super::memory::AccessKind;
use super::step::{Action, Step};
use crate::meaning::Variable;
use crate::place::{Place, Space};

/// The walk recurses for each.
const MAX_LOOP_DEPTH: usize = 24;
const MAX_PREDICATED_BLOCKS: usize = 8;

/// Kinds of instruction that a thread may still come to.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Future(u8);

impl Future {
    /// A store, an atomic or a call.
    pub const EFFECT: Self = Self(1);
    pub const SHARED: Self = Self(2);
    pub const BARRIER: Self = Self(4);
    pub const WARP_SYNC: Self = Self(8);

    pub fn has_any(self, kinds: Self) -> bool {
        self.0 & kinds.0 != 0
    }

    /// Whether such a thread is as good as gone.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    fn of(step: &Step) -> Self {
        match &step.action {
            Action::Memory(memory) => {
                let is_shared = matches!(memory.address.space, Space::Shared | Space::Generic);
                Self(u8::from(memory.kind != AccessKind::Load)) | if is_shared { Self::SHARED } else { Self(0) }
            }
            Action::Barrier(_) => Self::BARRIER,
            Action::WarpSync(_) => Self::WARP_SYNC,
            Action::CallOut(_) | Action::Unmodelled(_) => Self::EFFECT,
            _ => Self(0),
        }
    }
}

impl BitOr for Future {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

pub struct Program {
    pub steps: Vec<Step>,
    pub ends: Vec<End>,
    callers: Vec<Option<Place>>,
    /// For each block. Every edge but those that close a loop leads to a greater one.
    pub ranks: Vec<u32>,
    pub futures: Vec<Future>,
    /// For each header, what its loop holds.
    pub contents: Vec<Future>,
    /// The scoreboards that count groups of `cp.async`, as bits.
    pub copy_scoreboards: u8,
    /// Those on which a `DEPBAR` waits for such groups. A debug build commits them without one, and waits on the first.
    pub copy_counters: u8,
    graph: Graph,
    edges: DiGraph<(), ()>,
    loops: Loops,
    live: Vec<(RegisterSet, OnceLock<Vec<Variable>>)>,
    post_dominators: OnceLock<Dominators<NodeIndex>>,
}

impl Program {
    pub const ENTRY: usize = ENTRY;
    pub const EXIT: usize = EXIT;

    pub fn new(set: &'static InstructionSet, catalog: &Catalog<'_>, section: usize) -> Result<Self, Obstacle> {
        let Inlined { steps, graph, ends, callers } = inline(set, catalog, section)?;
        let (count, loops) = (graph.blocks.len(), Loops::from_entries(&graph, [ENTRY].into_iter()));
        if loops.depths.iter().any(|&depth| depth > MAX_LOOP_DEPTH) {
            return Err(Obstacle::TooLarge);
        }
        let mut edges = DiGraph::with_capacity(count, 2 * count);
        let nodes: Vec<_> = (0..count).map(|_| edges.add_node(())).collect();
        for (index, block) in graph.blocks.iter().enumerate() {
            edges.extend_with_edges(block.successors.iter().map(|&next| (nodes[index], nodes[next])));
        }
        let mut ranks = vec![u32::MAX; count];
        for (order, block) in DfsPostOrder::new(&edges, nodes[ENTRY]).iter(&edges).enumerate() {
            ranks[block.index()] = (count - order) as u32;
        }

        let mut by_steps = foldhash::HashMap::default();
        let summaries = graph.blocks.iter().map(|block| {
            *by_steps.entry(block.instructions.clone()).or_insert_with(|| {
                let steps = &steps[block.instructions.clone()];
                let effects: Vec<_> = steps.iter().map(|step| Effects::of(&step.instruction)).collect();
                (Effects::of_sequence(&effects), steps.iter().map(Future::of).fold(Future::default(), Future::bitor))
            })
        });
        let (effects, own): (Vec<_>, Vec<_>) = summaries.unzip();
        let at_end = Liveness::new(&graph, &effects, |_| RegisterSet::default()).live_at_end;
        let live =
            effects.iter().zip(at_end).map(|(effects, live)| (effects.live_before(live), OnceLock::new())).collect();
        let commits = steps.iter().filter(|step| step.instruction.operation() == Operation::LDGDEPBAR);
        let scoreboards = commits.map(|commit| commit.instruction.schedule().write_barrier);
        let (copy_scoreboards, copy_counters) = scoreboards.fold((0, 0), |(named, all), scoreboard| {
            (named | scoreboard.map_or(0, |own| 1 << own), all | 1 << scoreboard.unwrap_or(0))
        });
        let mut program = Self {
            copy_scoreboards,
            copy_counters,
            steps,
            ends,
            callers,
            ranks,
            futures: futures(&graph, &own),
            contents: vec![Future::default(); count],
            graph,
            edges,
            loops,
            live,
            post_dominators: OnceLock::new(),
        };
        for (block, &own) in own.iter().enumerate() {
            for header in Vec::from_iter(program.loops_around(block)) {
                program.contents[header] = program.contents[header] | own;
            }
        }
        Ok(program)
    }

    pub fn step_range(&self, block: usize) -> Range<usize> {
        self.graph.blocks[block].instructions.clone()
    }

    pub fn steps_of(&self, block: usize) -> &[Step] {
        &self.steps[self.step_range(block)]
    }

    pub fn start_of(&self, block: usize) -> Place {
        self.steps_of(block).first().map(|step| step.place).unwrap_or_default()
    }

    /// The instruction to name for a step of a block: in one of the compiler's own subroutines, the call.
    pub fn place_to_show(&self, block: usize, step: &Step) -> Place {
        self.callers[block].unwrap_or(step.place)
    }

    pub fn successors(&self, block: usize) -> &[usize] {
        &self.graph.blocks[block].successors
    }

    /// The registers whose values are read from the start of the block on.
    pub fn live(&self, block: usize) -> &[Variable] {
        let (set, listed) = &self.live[block];
        listed.get_or_init(|| Variable::all_in(*set))
    }

    /// The headers of the loops that hold it, from the innermost.
    pub fn loops_around(&self, block: usize) -> impl Iterator<Item = usize> {
        let innermost = if self.loops.is_header[block] { Some(block) } else { self.loops.outer_header[block] };
        std::iter::successors(innermost, |&header| self.loops.outer_header[header])
    }

    pub fn is_in_loop(&self, block: usize, header: usize) -> bool {
        self.loops_around(block).any(|around| around == header)
    }

    /// Where the threads go on that wait at the end of a block. If the compiler has predicated their whole branch, up
    /// to a jump on the same predicate, that is beyond the jump.
    pub fn after_wait(&self, block: usize) -> usize {
        let Some(guard) = self.steps_of(block).last().map(|wait| wait.guard).filter(|guard| guard.variable.is_some())
        else {
            return block;
        };
        let mut next = block;
        for _ in 0..MAX_PREDICATED_BLOCKS {
            let &[following] = self.successors(next) else { break };
            next = following;
            let is_apart = |step: &Step| {
                let keeps_guard = step.writes.iter().all(|&written| Some(written) != guard.variable);
                keeps_guard && (step.guard.variable == guard.variable || Future::of(step).is_empty())
            };
            match (self.steps_of(next), self.successors(next)) {
                (steps, _) if !steps.iter().all(is_apart) => break,
                ([.., jump], &[taken, other]) if jump.guard.variable == guard.variable => {
                    return if jump.guard.is_negated == guard.is_negated { taken } else { other };
                }
                _ => {}
            }
        }
        block
    }

    /// Whether every way from `start` to the exit leads through `block`.
    pub fn is_unavoidable(&self, block: usize, start: usize) -> bool {
        let all = self.post_dominators.get_or_init(|| simple_fast(Reversed(&self.edges), NodeIndex::new(EXIT)));
        all.dominators(NodeIndex::new(start)).is_some_and(|mut later| later.any(|later| later.index() == block))
    }
}

fn futures(graph: &Graph, own: &[Future]) -> Vec<Future> {
    let (mut futures, predecessors) = (own.to_vec(), graph.predecessors());
    let mut pending = Vec::from_iter(0..own.len());
    while let Some(block) = pending.pop() {
        for &earlier in &predecessors[block] {
            let joined = futures[earlier] | futures[block];
            pending.extend((std::mem::replace(&mut futures[earlier], joined) != joined).then_some(earlier));
        }
    }
    futures
}
