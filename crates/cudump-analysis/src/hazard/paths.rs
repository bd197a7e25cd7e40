//! Where control goes from each jump, into subroutines and back to the call that led there.

use std::collections::{HashMap, HashSet};

use cudump_sass::{Flow, Operation, Value};

use crate::{Code, Evidence, Jump, JumpKind, reconvergence};

/// How far before a `CALL` the move of its return address is looked for.
const RETURN_ADDRESS_REACH: usize = 64;
/// The returns of all subroutines are looked for in this many steps for each jump.
const SEARCH_STEPS_PER_JUMP: usize = 64;

pub struct Paths {
    /// In order.
    edges: Vec<Edges>,
    /// Whether the search for returns ended early.
    pub is_incomplete: bool,
}

pub struct Edges {
    pub position: usize,
    pub kind: JumpKind,
    pub is_conditional: bool,
    /// For a return, what follows each call of its subroutine.
    pub targets: Vec<usize>,
    /// Whether it goes to code that is not in this section, or not known.
    pub leaves: bool,
}

/// The last four calls on a path, each as the low bits of the position after it. Without any, a return goes to all.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Calls(u64);

impl Calls {
    fn mark(position: usize) -> u64 {
        position as u64 % 0xffff + 1
    }
}

impl Paths {
    pub fn new(code: &Code<'_>) -> Self {
        // Words without a cubin have not had their reconvergence stack followed.
        let pops = |jump: &Jump| code.instruction(jump.position).is_some_and(|jump| jump.flow() == Flow::Reconverge);
        let mut popping = code.jumps.iter().filter(|jump| code.set.word_size() < 16 && pops(jump)).peekable();
        let followed = (popping.peek().is_some() && popping.all(|jump| jump.evidence == Evidence::None)).then(|| {
            let mut copy = Code::of_words(code.set, code.bytes, code.base);
            reconvergence::resolve(&mut copy);
            copy.jumps
        });
        let edges = code.jumps.iter().enumerate().map(|(index, jump)| {
            let better = followed.as_ref().and_then(|jumps| jumps.get(index)).filter(|_| pops(jump));
            let Jump { position, mut kind, is_conditional, ref targets, .. } = *better.unwrap_or(jump);
            if kind == JumpKind::Call && is_far_branch(code, jump) {
                kind = JumpKind::Branch;
            }
            let leaves = targets.is_empty() && kind != JumpKind::Exit;
            Edges { position, kind, is_conditional, targets: targets.clone(), leaves }
        });
        let mut paths = Self { edges: edges.collect(), is_incomplete: false };
        paths.connect_returns();
        paths
    }

    pub fn all(&self) -> &[Edges] {
        &self.edges
    }

    fn index_from(&self, position: usize) -> usize {
        self.edges.partition_point(|edges| edges.position < position)
    }

    fn connect_returns(&mut self) {
        let mut callers = HashMap::<usize, Vec<usize>>::new();
        for call in self.edges.iter().filter(|edges| edges.kind == JumpKind::Call) {
            call.targets.iter().for_each(|&entry| callers.entry(entry).or_default().push(call.position + 1));
        }
        let mut callers = Vec::from_iter(callers);
        callers.sort_unstable();
        let mut steps_left = SEARCH_STEPS_PER_JUMP * self.edges.len();
        for (entry, continuations) in callers {
            let (mut pending, mut seen) = (vec![entry], HashSet::new());
            while let Some(position) = pending.pop() {
                let index = self.index_from(position);
                let Some(edges) = self.edges.get_mut(index).filter(|_| seen.insert(index)) else { continue };
                match edges.kind {
                    JumpKind::Return => edges.targets.extend(&continuations),
                    JumpKind::Branch => pending.extend(&edges.targets),
                    JumpKind::Call | JumpKind::Exit => {}
                }
                edges.leaves &= edges.kind != JumpKind::Return;
                pending.extend((edges.is_conditional || edges.kind == JumpKind::Call).then_some(edges.position + 1));
                let Some(left) = steps_left.checked_sub(1 + edges.targets.len()) else {
                    self.is_incomplete = true;
                    return;
                };
                steps_left = left;
            }
        }
    }
}

impl Edges {
    /// Where a path with these calls goes if the jump is taken, and its calls there.
    #[inline]
    pub fn taken(&self, calls: Calls) -> impl Iterator<Item = (usize, Calls)> {
        self.targets.iter().filter_map(move |&target| match self.kind {
            JumpKind::Call => Some((target, Calls(calls.0 << 16 | Calls::mark(self.position + 1)))),
            JumpKind::Return if calls.0 != 0 && calls.0 & 0xffff != Calls::mark(target) => None,
            JumpKind::Return => Some((target, Calls(calls.0 >> 16))),
            JumpKind::Branch | JumpKind::Exit => Some((target, calls)),
        })
    }
}

/// Compilers leave some loops with a `CALL` that never returns, and for which no return address is set.
fn is_far_branch(code: &Code<'_>, call: &Jump) -> bool {
    let is_function = |target: &usize| code.functions.binary_search_by_key(target, |function| function.0).is_ok();
    if code.set.word_size() < 16 || call.targets.iter().all(is_function) {
        return false;
    }
    let return_address = Value::Integer((code.end_of(call.position).wrapping_sub(code.base)).into());
    let mut before = code.decoded(call.position.saturating_sub(RETURN_ADDRESS_REACH)..call.position);
    !before.any(|(_, instruction)| match instruction.operation() {
        Operation::MOV | Operation::IMAD | Operation::UMOV => {
            instruction.operands().flat_map(|operand| operand.values()).any(|value| value == return_address)
        }
        operation => operation == Operation::LEPC,
    })
}
