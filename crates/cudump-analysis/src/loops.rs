//! The loops of a graph, and how they nest. A branch back from code that was moved out of line makes none.

use crate::{Code, Graph};

pub struct Loops {
    /// For each block, how many loops hold it.
    pub depths: Vec<usize>,
    /// For each block, whether a loop is entered there.
    pub is_header: Vec<bool>,
    /// For each block, the header of the innermost loop that holds it and is entered elsewhere.
    pub outer_header: Vec<Option<usize>>,
}

/// A depth-first search, in which the blocks below one have the numbers from its own to its `ends`.
struct Search {
    order: Vec<usize>,
    numbers: Vec<usize>,
    ends: Vec<usize>,
}

const UNSEEN: usize = usize::MAX;

impl Loops {
    pub fn new(code: &Code<'_>, graph: &Graph) -> Self {
        Self::from_entries(graph, code.functions.iter().map(|function| graph.index_of(function.0)))
    }

    /// `entries` are indices of blocks.
    pub fn from_entries(graph: &Graph, entries: impl Iterator<Item = usize>) -> Self {
        let count = graph.blocks.len();
        let search = Search::new(graph, entries.chain(0..count));
        let predecessors = graph.predecessors();

        // Inner loops come first, and each is then merged into its header.
        let mut merged_into: Vec<usize> = (0..count).collect();
        let (mut outer_header, mut is_header) = (vec![None; count], vec![false; count]);
        for &header in search.order.iter().rev() {
            let is_below =
                |block: &&usize| (search.numbers[header]..search.ends[header]).contains(&search.numbers[**block]);
            let mut pending: Vec<usize> = predecessors[header].iter().filter(is_below).copied().collect();
            is_header[header] = !pending.is_empty();
            while let Some(block) = pending.pop() {
                let block = representative(&mut merged_into, block);
                if block != header {
                    (merged_into[block], outer_header[block]) = (header, Some(header));
                    pending.extend(predecessors[block].iter().filter(is_below));
                }
            }
        }
        let mut depths = vec![0; count];
        for &block in &search.order {
            depths[block] = outer_header[block].map_or(0, |header| depths[header]) + usize::from(is_header[block]);
        }
        Self { depths, is_header, outer_header }
    }
}

fn representative(merged_into: &mut [usize], mut block: usize) -> usize {
    while merged_into[block] != block {
        merged_into[block] = merged_into[merged_into[block]];
        block = merged_into[block];
    }
    block
}

impl Search {
    fn new(graph: &Graph, roots: impl Iterator<Item = usize>) -> Self {
        let count = graph.blocks.len();
        let mut search = Self { order: Vec::new(), numbers: vec![UNSEEN; count], ends: vec![0; count] };
        for root in roots {
            let mut path = Vec::new();
            let mut next = Some(root);
            loop {
                if let Some(block) = next.filter(|&block| search.numbers[block] == UNSEEN) {
                    search.numbers[block] = search.order.len();
                    search.order.push(block);
                    path.push((block, graph.blocks[block].successors.iter()));
                }
                let Some((block, successors)) = path.last_mut() else { break };
                next = successors.next().copied();
                if next.is_none() {
                    search.ends[*block] = search.order.len();
                    path.pop();
                }
            }
        }
        search
    }
}
