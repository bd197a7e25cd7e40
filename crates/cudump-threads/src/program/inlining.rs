//! Makes one graph of a kernel and all that it calls, with a copy of a function's blocks for each call.

use std::collections::hash_map::Entry;

use cudump_analysis::{Block, Catalog, Code, Evidence, Graph, Immediate, JumpKind};
use cudump_sass::{InstructionSet, Operation};
use foldhash::HashMap;

use super::operands::word_of;
use super::step::{Action, Step, may_wait};
use crate::place::Place;

const MAX_BLOCKS: usize = 100_000;
const MAX_STEPS: usize = 400_000;
const MAX_CALL_DEPTH: usize = 64;
/// How far before a call the move of its return address is looked for.
const RETURN_ADDRESS_REACH: usize = 64;
/// The block that threads go to when they exit.
pub const EXIT: usize = 0;
pub const ENTRY: usize = 1;

/// Why the threads cannot be followed, or no further.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    /// The architecture is older than Maxwell.
    TooOld,
    TooLarge,
    UnknownWord(Place),
    /// A jump or call through a register, or to code that is not there.
    UnknownTarget(Place),
    Recursion(Place),
    /// Control runs off the end of the code.
    NoEnd(Place),
    /// The budget has run out.
    Budget,
}

/// What the successors of a block are.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum End {
    /// There is one.
    Next,
    /// The first is for the threads that take the jump. If it has a condition, the last is for the others.
    Jump {
        is_conditional: bool,
    },
    Stop(Obstacle),
}

pub struct Inlined {
    pub steps: Vec<Step>,
    /// The instructions of its blocks are indices of steps, which the copies of a function share.
    pub graph: Graph,
    pub ends: Vec<End>,
    /// For the blocks of the compiler's own subroutines, which have no source lines, the call that led there.
    pub callers: Vec<Option<Place>>,
}

struct Section<'a> {
    code: Code<'a>,
    graph: Graph,
    first_step: usize,
}

/// An instruction, as one chain of calls reaches it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Spot {
    call: Option<usize>,
    section: usize,
    position: usize,
}

struct Call {
    returns_to: Spot,
    callee: (usize, usize),
    caller: Option<Place>,
}

struct Inliner<'a, 'c> {
    set: &'static InstructionSet,
    catalog: &'a Catalog<'c>,
    sections: HashMap<usize, Section<'c>>,
    steps: Vec<Step>,
    calls: Vec<Call>,
    spots: Vec<Option<Spot>>,
    blocks: HashMap<Spot, usize>,
}

pub fn inline(set: &'static InstructionSet, catalog: &Catalog<'_>, section: usize) -> Result<Inlined, Obstacle> {
    let (sections, steps, calls, blocks) = Default::default();
    let mut inliner = Inliner { set, catalog, sections, steps, calls, spots: vec![None], blocks };
    inliner.open(section)?;
    inliner.block_at(Spot { call: None, section, position: 0 });
    let exit = Block { instructions: 0..0, successors: Vec::new(), is_reachable: true };
    let (mut blocks, mut ends) = (vec![exit], vec![End::Next]);
    while let Some(&Some(spot)) = inliner.spots.get(blocks.len()) {
        if blocks.len() > MAX_BLOCKS {
            return Err(Obstacle::TooLarge);
        }
        let (block, end) = inliner.block(spot)?;
        blocks.push(block);
        ends.push(end);
    }
    let callers = inliner.spots.iter().map(|spot| inliner.calls[(*spot)?.call?].caller).collect();
    Ok(Inlined { steps: inliner.steps, graph: Graph { blocks }, ends, callers })
}

impl Inliner<'_, '_> {
    fn open(&mut self, section: usize) -> Result<(), Obstacle> {
        let Entry::Vacant(entry) = self.sections.entry(section) else { return Ok(()) };
        let size = self.catalog.cubin.section_data(section).map_or(0, <[u8]>::len);
        if self.steps.len() + size / self.set.word_size() > MAX_STEPS {
            return Err(Obstacle::TooLarge);
        }
        let (code, first_step) = (Code::of_section(self.set, self.catalog, section), self.steps.len());
        let mut starts = Vec::new();
        for (position, slot) in code.slots.iter().enumerate() {
            let instruction =
                code.instruction(position).ok_or(Obstacle::UnknownWord(Place { section, address: slot.address }))?;
            starts.extend(may_wait(&instruction).then_some(position + 1));
            self.steps.push(Step::new(instruction, &slot, section, &self.catalog.sections[section]));
        }
        entry.insert(Section { graph: Graph::new(&code, starts), code, first_step });
        Ok(())
    }

    fn block_at(&mut self, spot: Spot) -> usize {
        *self.blocks.entry(spot).or_insert_with(|| {
            self.spots.push(Some(spot));
            self.spots.len() - 1
        })
    }

    fn block(&mut self, spot: Spot) -> Result<(Block, End), Obstacle> {
        let Section { code, graph, first_step } = &self.sections[&spot.section];
        let Some(end) = graph.blocks.get(graph.index_of(spot.position)).map(|block| block.instructions.end) else {
            let place = Place { section: spot.section, address: code.bytes.len() as u64 };
            return Ok((
                Block { instructions: 0..0, successors: Vec::new(), is_reachable: true },
                End::Stop(Obstacle::NoEnd(place)),
            ));
        };
        let (instructions, next) = (first_step + spot.position..first_step + end, Spot { position: end, ..spot });
        let (last, jump) = (instructions.end - 1, code.jump_at(end - 1).cloned());
        let place = self.steps[last].place;
        let targets = match &jump {
            None if matches!(self.steps[last].action, Action::Trap)
                && self.steps[last].instruction.guard().is_none() =>
            {
                Some(Ok(vec![EXIT]))
            }
            None => None,
            Some(jump) => match (jump.kind, spot.call) {
                (JumpKind::Exit, _) => Some(Ok(vec![EXIT])),
                (JumpKind::Return, Some(call)) => Some(Ok(vec![self.block_at(self.calls[call].returns_to)])),
                (JumpKind::Call, _) => {
                    self.call(last, jump.targets.first().copied(), next)?.map(|entry| entry.map(|entry| vec![entry]))
                }
                (JumpKind::Branch, _) if jump.evidence != Evidence::None && !jump.targets.is_empty() => {
                    Some(Ok(jump.targets.iter().map(|&position| self.block_at(Spot { position, ..spot })).collect()))
                }
                _ => Some(Err(Obstacle::UnknownTarget(place))),
            },
        };
        let (successors, end) = match (targets, jump) {
            (None, _) => (vec![self.block_at(next)], End::Next),
            (Some(Err(obstacle)), _) => (Vec::new(), End::Stop(obstacle)),
            (Some(Ok(targets)), None) => (targets, End::Next),
            (Some(Ok(mut targets)), Some(jump)) => {
                targets.extend(jump.is_conditional.then(|| self.block_at(next)));
                (targets, End::Jump { is_conditional: jump.is_conditional })
            }
        };
        Ok((Block { instructions, successors, is_reachable: true }, end))
    }

    /// The block that a call leads to. There is none for a function whose code is not here.
    fn call(
        &mut self,
        step: usize,
        target: Option<usize>,
        next: Spot,
    ) -> Result<Option<Result<usize, Obstacle>>, Obstacle> {
        let (place, instruction) = (self.steps[step].place, self.steps[step].instruction);
        let register = instruction.operands().filter_map(|operand| word_of(&operand)).next();
        let callee = match (self.steps[step].relocation, target) {
            (Some(relocation), _) => {
                let symbol = self.catalog.symbols.get(relocation.symbol as usize);
                let is_code =
                    |&home: &usize| self.catalog.cubin.sections().get(home).is_some_and(|home| home.is_code());
                match symbol.and_then(|symbol| Some((symbol.section().filter(is_code)?, symbol.value))) {
                    Some((section, value)) => {
                        self.open(section)?;
                        let address = value.wrapping_add_signed(relocation.addend.unwrap_or(0));
                        self.sections[&section].code.at(address).map(|position| (section, position))
                    }
                    None => None,
                }
            }
            // With a register, the target is only what is added to it.
            (None, Some(_)) if register.is_some() => None,
            (None, Some(position)) if !self.comes_back(next, position) => {
                return Ok(Some(Ok(self.block_at(Spot { position, ..next }))));
            }
            (None, target) => target.map(|position| (next.section, position)),
        };
        let Some(callee) = callee else {
            self.steps[step].action = Action::CallOut(register);
            return Ok(None);
        };
        let callers = std::iter::successors(next.call, |&call| self.calls[call].returns_to.call);
        if callers.enumerate().any(|(depth, call)| self.calls[call].callee == callee || depth == MAX_CALL_DEPTH) {
            return Ok(Some(Err(Obstacle::Recursion(place))));
        }
        let functions = &self.sections[&callee.0].code.functions;
        let symbol =
            functions.binary_search_by_key(&callee.1, |function| function.0).ok().and_then(|index| functions[index].1);
        let name = symbol.map(|symbol| self.catalog.symbols[symbol].name()).unwrap_or_default();
        let is_builtin = name.rsplit(|&byte| byte == b'$').next().is_some_and(|name| name.starts_with(b"__cuda_"));
        self.calls.push(Call { returns_to: next, callee, caller: is_builtin.then_some(place) });
        Ok(Some(Ok(self.block_at(Spot { call: Some(self.calls.len() - 1), section: callee.0, position: callee.1 }))))
    }

    /// The compiler also leaves long loops with a `CALL`, which is then a branch.
    fn comes_back(&self, next: Spot, target: usize) -> bool {
        let code = &self.sections[&next.section].code;
        let return_address = code.start_of(next.position);
        let mut before = code.decoded(next.position.saturating_sub(RETURN_ADDRESS_REACH)..next.position);
        self.set.sm() < 70
            || code.functions.binary_search_by_key(&target, |function| function.0).is_ok()
            || before.any(|(position, instruction)| {
                let moved =
                    Immediate::of(&instruction, &code.slots.at(position)).map(|immediate| immediate.bits.into());
                instruction.operation() == Operation::MOV && moved == Some(return_address)
            })
    }
}
