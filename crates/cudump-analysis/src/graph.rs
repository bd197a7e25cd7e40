//! The basic blocks of a section's functions.

use std::ops::Range;

use crate::{Code, JumpKind};

pub struct Graph {
    /// In order, and together all the instructions.
    pub blocks: Vec<Block>,
}

pub struct Block {
    pub instructions: Range<usize>,
    /// Indices of blocks. A call continues in the next block, and has no edge to what it calls.
    pub successors: Vec<usize>,
    /// Whether any path leads here from the start of a function.
    pub is_reachable: bool,
}

impl Graph {
    /// Blocks also start at each of `other_starts`.
    pub fn new(code: &Code<'_>, other_starts: impl IntoIterator<Item = usize>) -> Self {
        let entries = || code.functions.iter().map(|&(start, _)| start);
        let mut starts: Vec<usize> = entries().chain(other_starts).chain([code.slots.len()]).collect();
        starts.extend(code.jumps.iter().flat_map(|jump| jump.targets.iter().copied().chain([jump.position + 1])));
        starts.sort_unstable();
        starts.dedup();
        let block_at = |position: usize| starts.partition_point(|&start| start < position);

        let blocks = starts.windows(2).enumerate().map(|(index, bounds)| {
            let jump = code.jump_at(bounds[1] - 1);
            let branch = jump.filter(|jump| jump.kind == JumpKind::Branch);
            let mut successors: Vec<_> = branch.iter().flat_map(|jump| &jump.targets).map(|&at| block_at(at)).collect();
            let is_last = index + 2 == starts.len()
                || code.functions.binary_search_by_key(&bounds[1], |&(start, _)| start).is_ok();
            if !is_last && jump.is_none_or(|jump| jump.continues()) {
                successors.push(index + 1);
            }
            Block { instructions: bounds[0]..bounds[1], successors, is_reachable: false }
        });
        let mut graph = Self { blocks: blocks.collect() };

        let mut pending: Vec<usize> = entries().map(block_at).collect();
        while let Some(index) = pending.pop() {
            let block = &mut graph.blocks[index];
            if !std::mem::replace(&mut block.is_reachable, true) {
                let called = code.jump_at(block.instructions.end - 1).into_iter().flat_map(|jump| &jump.targets);
                pending.extend(block.successors.iter().copied().chain(called.map(|&at| block_at(at))));
            }
        }
        graph
    }

    /// The block that holds an instruction.
    pub fn block_of(&self, position: usize) -> &Block {
        &self.blocks[self.index_of(position)]
    }

    pub fn index_of(&self, position: usize) -> usize {
        self.blocks.partition_point(|block| block.instructions.end <= position)
    }

    /// For each block, its place in an order in which only the edges that close a loop lead back.
    pub fn ranks(&self, code: &Code<'_>) -> Vec<usize> {
        let count = self.blocks.len();
        let (mut ranks, mut is_seen, mut next_rank) = (vec![0; count], vec![false; count], count);
        for root in code.functions.iter().map(|function| self.index_of(function.0)).chain(0..count) {
            let mut path = Vec::from_iter((!std::mem::replace(&mut is_seen[root], true)).then_some((root, 0)));
            while let Some((block, taken)) = path.pop() {
                match self.blocks[block].successors.get(taken) {
                    Some(&next) => {
                        path.push((block, taken + 1));
                        path.extend((!std::mem::replace(&mut is_seen[next], true)).then_some((next, 0)));
                    }
                    None => {
                        next_rank -= 1;
                        ranks[block] = next_rank;
                    }
                }
            }
        }
        ranks
    }

    /// For each block.
    pub fn predecessors(&self) -> Vec<Vec<usize>> {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            block.successors.iter().for_each(|&successor| predecessors[successor].push(index));
        }
        predecessors
    }
}
