//! Which registers hold a value that is still to be read.

use cudump_sass::{Instruction, RegisterFile, Value};

use crate::{Code, Graph, JumpKind, RegisterSet};

/// How deep calls are followed. Compilers nest their subroutines two or three deep.
const CALL_DEPTH: usize = 8;

/// What an instruction does to registers.
#[derive(Debug, Clone, Copy, Default)]
pub struct Effects {
    pub reads: RegisterSet,
    pub writes: RegisterSet,
    /// Whether the writes may not happen, and so end the life of no earlier value.
    pub is_conditional: bool,
}

pub struct Liveness {
    /// For each block.
    pub live_at_end: Vec<RegisterSet>,
}

impl Effects {
    /// Those of the instruction itself. What calls and returns do besides is a matter of convention.
    pub fn of(instruction: &Instruction) -> Self {
        let mut effects = Self { is_conditional: instruction.guard().is_some(), ..Self::default() };
        for (set, accesses) in [
            (&mut effects.reads, &mut instruction.reads() as &mut dyn Iterator<Item = _>),
            (&mut effects.writes, &mut instruction.writes()),
        ] {
            for access in accesses {
                match access.first.file {
                    RegisterFile::AllPredicates => *set = *set | masked(instruction, RegisterFile::Predicate),
                    RegisterFile::AllUniformPredicates => {
                        *set = *set | masked(instruction, RegisterFile::UniformPredicate)
                    }
                    _ => set.add(access),
                }
            }
        }
        effects
    }

    /// Those of instructions that run one after another: what they read from before, and what they are sure to write.
    pub fn of_sequence(sequence: &[Self]) -> Self {
        sequence.iter().rev().fold(Self::default(), |later, effects| Self {
            reads: effects.live_before(later.reads),
            writes: if effects.is_conditional { later.writes } else { later.writes | effects.writes },
            is_conditional: false,
        })
    }

    #[inline]
    pub fn live_before(&self, live_after: RegisterSet) -> RegisterSet {
        if self.is_conditional { live_after | self.reads } else { (live_after - self.writes) | self.reads }
    }
}

/// The predicates that the mask of `P2R` or `R2P` picks: all, if it is no immediate.
fn masked(instruction: &Instruction, file: RegisterFile) -> RegisterSet {
    let last = instruction.operands().filter(|operand| operand.is_shown()).last();
    let mask = match last.and_then(|operand| operand.values().last().filter(|_| operand.values().count() == 1)) {
        Some(Value::Integer(mask)) => mask,
        _ => -1,
    };
    RegisterSet::of(file, (0..7).filter(|number| mask >> number & 1 != 0))
}

impl Liveness {
    /// `summaries` has the effects of each block. `live_on_leaving` tells what counts as read after one, by its index.
    pub fn new(graph: &Graph, summaries: &[Effects], live_on_leaving: impl Fn(usize) -> RegisterSet) -> Self {
        let blocks = &graph.blocks;
        let predecessors = graph.predecessors();
        let mut live_at_end: Vec<_> = (0..blocks.len()).map(live_on_leaving).collect();
        let mut pending: Vec<usize> = (0..blocks.len()).collect();
        let mut is_pending = vec![true; blocks.len()];
        while let Some(index) = pending.pop() {
            is_pending[index] = false;
            let live = summaries[index].live_before(live_at_end[index]);
            for &earlier in &predecessors[index] {
                let joined = live_at_end[earlier] | live;
                if std::mem::replace(&mut live_at_end[earlier], joined) != joined
                    && !std::mem::replace(&mut is_pending[earlier], true)
                {
                    pending.push(earlier);
                }
            }
        }
        Self { live_at_end }
    }

    /// Each instruction's own effects, and the registers that are live after it. A subroutine in the same section counts
    /// with what it really reads and writes. A call to elsewhere, or through a register, counts with nothing.
    pub fn across_calls(code: &Code<'_>, graph: &Graph) -> (Vec<Effects>, Vec<RegisterSet>) {
        let own = (0..code.slots.len()).map(|position| {
            code.instruction(position).map(|instruction| Effects::of(&instruction)).unwrap_or_default()
        });
        let own: Vec<_> = own.collect();
        let calls = code.jumps.iter().filter(|jump| jump.kind == JumpKind::Call);
        let calls: Vec<_> = calls.filter_map(|jump| Some((jump.position, *jump.targets.first()?))).collect();
        let mut entries: Vec<usize> =
            calls.iter().map(|call| call.1).chain(code.functions.iter().map(|function| function.0)).collect();
        entries.sort_unstable();
        entries.dedup();
        let routine_of = |position: usize| entries.partition_point(|&entry| entry <= position) - 1;
        let solve = |effects: &[Effects], live_on_return: &dyn Fn(usize) -> RegisterSet| {
            let summaries: Vec<_> =
                graph.blocks.iter().map(|block| Effects::of_sequence(&effects[block.instructions.clone()])).collect();
            let live_on_leaving = |block: usize| {
                let jump =
                    code.jump_at(graph.blocks[block].instructions.end - 1).filter(|jump| jump.kind == JumpKind::Return);
                jump.map(|jump| live_on_return(routine_of(jump.position))).unwrap_or_default()
            };
            Self::new(graph, &summaries, live_on_leaving).after_each(graph, effects)
        };

        let mut effects = own.clone();
        for _ in 0..if calls.is_empty() { 0 } else { CALL_DEPTH } {
            // What is live on entry with nothing live on return is read. What is not, with everything live, is written.
            let (needed, passed) =
                (solve(&effects, &|_| RegisterSet::default()), solve(&effects, &|_| RegisterSet::ALL));
            let of_call = |&(call, entry): &(usize, usize)| Effects {
                reads: own[call].reads | effects[entry].live_before(needed[entry]),
                writes: RegisterSet::ALL - effects[entry].live_before(passed[entry]),
                ..own[call]
            };
            let known: Vec<_> = calls.iter().map(of_call).collect();
            calls.iter().zip(known).for_each(|(call, known)| effects[call.0] = known);
        }
        let mut live_after = solve(&effects, &|_| RegisterSet::default());
        for _ in 0..if calls.is_empty() { 0 } else { CALL_DEPTH } {
            let mut live_on_return = vec![RegisterSet::default(); entries.len()];
            for &(call, entry) in &calls {
                live_on_return[routine_of(entry)] = live_on_return[routine_of(entry)] | live_after[call];
            }
            live_after = solve(&effects, &|routine| live_on_return[routine]);
        }
        (own, live_after)
    }

    /// For each instruction, the registers that are live after it.
    pub fn after_each(&self, graph: &Graph, effects: &[Effects]) -> Vec<RegisterSet> {
        let mut after = vec![RegisterSet::default(); effects.len()];
        for (block, &at_end) in graph.blocks.iter().zip(&self.live_at_end) {
            let mut live = at_end;
            for position in block.instructions.clone().rev() {
                after[position] = live;
                live = effects[position].live_before(live);
            }
        }
        after
    }
}
