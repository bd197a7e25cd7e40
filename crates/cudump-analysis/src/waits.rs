//! Finds the instructions whose results another one waits for.

use std::collections::{BTreeSet, HashSet};

use cudump_sass::{Instruction, Operation};

use crate::{Code, Graph};

const SCOREBOARDS: u8 = 6;
/// How far one search goes back, and all those of a function together.
const MAX_STEPS: usize = 1 << 14;
const MAX_ALL_STEPS: usize = 1 << 26;

pub struct Waits<'g> {
    graph: &'g Graph,
    predecessors: Vec<Vec<usize>>,
    /// For each instruction, a bit for each scoreboard.
    sets: Vec<u8>,
    awaits: Vec<u8>,
    /// Those that it waits for until they are free. `DEPBAR` may leave some loads in flight.
    drains: Vec<u8>,
    steps_left: usize,
}

/// A bit for each scoreboard that an instruction waits for, by its wait mask or as an operand of `DEPBAR`.
pub fn awaited_scoreboards(instruction: &Instruction) -> u8 {
    let operands = instruction.operands().filter(|_| instruction.operation() == Operation::DEPBAR);
    let named = operands.map(|operand| operand.to_string()).filter(|text| text.starts_with(['S', '{']));
    let numbers = named.flat_map(String::into_bytes).map(|byte| byte.wrapping_sub(b'0'));
    numbers
        .filter(|&number| number < SCOREBOARDS)
        .fold(instruction.schedule().wait_mask, |mask, number| mask | 1 << number)
}

impl<'g> Waits<'g> {
    pub fn new(code: &Code<'_>, graph: &'g Graph) -> Self {
        let [mut sets, mut awaits, mut drains] = [(); 3].map(|()| vec![0; code.slots.len()]);
        for (position, instruction) in code.decoded(0..code.slots.len()) {
            let schedule = instruction.schedule();
            let set = [schedule.read_barrier, schedule.write_barrier].into_iter().flatten();
            sets[position] = set.filter(|&number| number < SCOREBOARDS).fold(0, |mask, number| mask | 1 << number);
            (awaits[position], drains[position]) = (awaited_scoreboards(&instruction), schedule.wait_mask);
        }
        Self { graph, predecessors: graph.predecessors(), sets, awaits, drains, steps_left: MAX_ALL_STEPS }
    }

    /// The instructions that may still hold a scoreboard when the one at `position` waits for it: on each path that
    /// leads here, those since the last wait. There are none if they are in another function, or too far back.
    pub fn producers(&mut self, position: usize) -> BTreeSet<usize> {
        let mut producers = BTreeSet::new();
        let awaited = self.awaits[position];
        for scoreboard in (0..SCOREBOARDS).map(|number| 1 << number).filter(|bit| awaited & bit != 0) {
            if self.search(position, scoreboard, &mut producers).is_none() {
                return BTreeSet::new();
            }
        }
        producers
    }

    fn spend(&mut self, steps: usize, least_left: usize) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(steps).filter(|&left| left >= least_left)?;
        Some(())
    }

    fn search(&mut self, position: usize, scoreboard: u8, producers: &mut BTreeSet<usize>) -> Option<()> {
        let (mut pending, mut seen) = (vec![(self.graph.index_of(position), position)], HashSet::new());
        let least_left = self.steps_left.saturating_sub(MAX_STEPS);
        'paths: while let Some((block, end)) = pending.pop() {
            for earlier in (self.graph.blocks[block].instructions.start..end).rev() {
                self.spend(1, least_left)?;
                if self.sets[earlier] & scoreboard != 0 {
                    producers.insert(earlier);
                }
                if self.drains[earlier] & scoreboard != 0 {
                    continue 'paths;
                }
            }
            self.spend(self.predecessors[block].len(), least_left)?;
            let unseen = self.predecessors[block].iter().filter(|&&before| seen.insert(before));
            pending.extend(unseen.map(|&before| (before, self.graph.blocks[before].instructions.end)));
        }
        Some(())
    }
}
