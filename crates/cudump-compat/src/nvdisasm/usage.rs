//! The life ranges that NVIDIA's tool shows. They stray from the true ones, each time as a comment here says.
//! Code that neither 12.9 nor 13.5 can analyse gets the true ones.

use cudump_analysis::{Effects, Evidence, Graph, JumpKind, Liveness, RegisterSet, is_callee_saved};
use cudump_sass::RegisterFile::{ConditionCode, General, Predicate, Uniform, UniformPredicate};
use cudump_sass::{Access, Instruction, Operation, Register, Value};

use super::document::Document;
use super::routine::Routine;

const STACK_POINTER: usize = 1;

pub struct Usage {
    /// For each instruction.
    pub effects: Vec<Effects>,
    pub live_after: Vec<RegisterSet>,
    /// Whether control runs on into a next instruction that has no label.
    goes_on: Vec<bool>,
}

/// Every call and return is taken to follow the ABI, though the compiler's own subroutines do not.
struct Convention {
    kept: RegisterSet,
    clobbered: RegisterSet,
}

impl Convention {
    fn new(document: &Document<'_>, routine: &Routine<'_>) -> Self {
        let registers = 0..document.catalog.sections[routine.section].registers.min(255);
        let kept = RegisterSet::of(General, registers.clone().filter(|&number| is_callee_saved(number)));
        Self { kept, clobbered: RegisterSet::of(General, registers) - kept }
    }
}

impl Usage {
    /// The registers that a section needs columns for.
    pub fn mentioned(document: &Document<'_>, routine: &Routine<'_>) -> RegisterSet {
        let (code, convention) = (&routine.code, Convention::new(document, routine));
        let instructions = routine.shown(0..code.slots.len()).filter_map(|position| code.instruction(position));
        let used = |all: RegisterSet, effects: Effects| all | effects.reads | effects.writes;
        if !document.flow.has_reference {
            return instructions.map(|instruction| Effects::of(&instruction)).fold(RegisterSet::default(), used);
        }
        let returns = code.jumps.iter().any(|jump| jump.kind == JumpKind::Return);
        let kept = if returns { convention.kept } else { RegisterSet::default() };
        let all = instructions.map(|instruction| effects(&instruction)).fold(kept, used);
        all - hidden_registers()
    }

    pub fn new(document: &Document<'_>, routine: &Routine<'_>, shown: RegisterSet) -> Self {
        let (code, convention) = (&routine.code, Convention::new(document, routine));
        let labelled: Vec<_> = document
            .labels
            .starting_at(routine.section, 0)
            .iter()
            .copied()
            .filter_map(|(address, _)| code.at(address))
            .collect();
        let mut goes_on = vec![true; code.slots.len()];
        let stops = code.jumps.iter().filter(|jump| !jump.continues()).map(|jump| jump.position + 1);
        labelled
            .iter()
            .copied()
            .chain(stops)
            .chain([code.slots.len()])
            .filter(|&next| next > 0)
            .for_each(|next| goes_on[next - 1] = false);
        let mut graph = Graph::new(code, labelled);
        if !document.flow.has_reference {
            let (effects, live_after) = Liveness::across_calls(code, &graph);
            return Self { effects, live_after, goes_on };
        }
        let shown = shown - hidden_registers();
        let all = (0..code.slots.len())
            .map(|position| code.instruction(position).map(|instruction| effects(&instruction)).unwrap_or_default());
        let mut effects: Vec<_> = all
            .map(|effects| Effects { reads: effects.reads & shown, writes: effects.writes & shown, ..effects })
            .collect();
        let others = RegisterSet::of(Uniform, 4..36)
            | RegisterSet::of(Predicate, 0..7)
            | RegisterSet::of(UniformPredicate, 0..7);
        for jump in code.jumps.iter().filter(|jump| jump.kind == JumpKind::Call) {
            let call = &mut effects[jump.position];
            call.reads = call.reads | (RegisterSet::of(General, [0, STACK_POINTER]) & shown);
            call.writes = call.writes | ((convention.clobbered | others) & shown);
        }

        // Jumps that the compiler did not annotate lead nowhere.
        for block in &mut graph.blocks {
            let jump = code.jump_at(block.instructions.end - 1);
            if let Some(jump) = jump.filter(|jump| matches!(jump.evidence, Evidence::Stack | Evidence::Table)) {
                block.successors.drain(..jump.targets.len());
            }
        }
        // Across a label, though not between two, a guarded write ends the life of the value before it.
        let mut summaries = vec![Effects::default(); graph.blocks.len()];
        for (index, block) in graph.blocks.iter().enumerate().rev() {
            let effects = &effects[block.instructions.clone()];
            let writes = effects.iter().fold(RegisterSet::default(), |writes, effects| writes | effects.writes);
            let later =
                summaries.get(index + 1).filter(|_| goes_on[block.instructions.end - 1]).map(|later| later.reads);
            summaries[index] = Effects {
                reads: Effects::of_sequence(effects).live_before(later.unwrap_or_default()),
                writes,
                is_conditional: false,
            };
        }
        let live_on_leaving = |block: usize| match code.jump_at(graph.blocks[block].instructions.end - 1) {
            Some(jump) if jump.kind == JumpKind::Return => convention.kept & shown,
            Some(jump)
                if jump.kind == JumpKind::Branch
                    && !matches!(jump.evidence, Evidence::Instruction | Evidence::Attribute) =>
            {
                RegisterSet::default()
            }
            _ => RegisterSet::of(General, [STACK_POINTER]) & shown,
        };
        let mut live_after = Liveness::new(&graph, &summaries, live_on_leaving).after_each(&graph, &effects);
        for position in (0..effects.len()).rev().filter(|&position| goes_on[position]) {
            live_after[position] = live_after[position] | effects[position + 1].live_before(live_after[position + 1]);
        }
        Self { effects, live_after, goes_on }
    }

    /// Whether a dotted rule stands before this instruction, which has a label. The rule is meant for after an
    /// unconditional jump, but a jump that is alone after its label has its own rule before it.
    pub fn is_set_apart(&self, routine: &Routine<'_>, position: usize) -> bool {
        let last = if self.goes_on[position] { routine.shown(0..position).next_back() } else { Some(position) };
        last.and_then(|last| routine.code.jump_at(last)).is_some_and(|jump| !jump.continues())
    }
}

/// The first four uniform registers are reserved. `UR63` was `URZ` before sm_100, and the table still ends there.
fn hidden_registers() -> RegisterSet {
    RegisterSet::of(Uniform, (0..4).chain(63..256)) | RegisterSet::of(ConditionCode, [0])
}

fn effects(instruction: &Instruction) -> Effects {
    let mut effects = Effects::of(instruction);
    // A uniform guard counts as none.
    effects.is_conditional &= instruction.guard().is_some_and(|guard| guard.predicate.file != UniformPredicate);
    match instruction.operation() {
        // The predicates that move as one register are left out.
        Operation::P2R | Operation::R2P | Operation::UP2UR | Operation::UR2UP => {
            let predicates = RegisterSet::of(Predicate, 0..8) | RegisterSet::of(UniformPredicate, 0..8);
            (effects.reads, effects.writes) = (effects.reads - predicates, effects.writes - predicates);
            instruction
                .guard()
                .inspect(|guard| effects.reads.insert(guard.predicate.file, guard.predicate.number.into()));
        }
        // The predicate that enables a load counts as written too.
        Operation::LD | Operation::LDG | Operation::LDGSTS if instruction.size() == 16 => {
            let last = instruction.operands().filter(|operand| operand.is_shown()).last();
            if let Some(Value::Register(predicate)) = last.and_then(|operand| operand.values().next())
                && predicate.file == Predicate
                && !predicate.is_constant
            {
                effects.writes.insert(Predicate, predicate.number.into());
            }
        }
        // Of the second result of a texture fetch, and mostly of its arguments, only the first register counts.
        Operation::TEX | Operation::TLD | Operation::TLD4 | Operation::TXD if instruction.set().sm() >= 100 => {
            let registers = instruction.operands().filter_map(|operand| match operand.values().next() {
                Some(Value::Register(register)) if register.file == General => Some(register),
                _ => None,
            });
            let registers: Vec<_> = registers.collect();
            effects.writes = with_one_register(instruction.writes(), registers.first());
            let has = |modifier| instruction.modifiers().any(|name| name == modifier);
            let has_all_arguments = match instruction.operation() {
                Operation::TXD => true,
                operation => has("B") || operation == Operation::TLD4 && has("SCR"),
            };
            effects.reads = with_one_register(instruction.reads(), registers.get(3).filter(|_| !has_all_arguments));
        }
        _ => {}
    }
    effects
}

/// The registers of all accesses, but only the first of the last access that starts at `start`.
fn with_one_register(accesses: impl Iterator<Item = Access>, start: Option<&Register>) -> RegisterSet {
    let (mut accesses, mut set) = (Vec::from_iter(accesses), RegisterSet::default());
    if let Some(access) = accesses.iter_mut().rfind(|access| Some(&access.first) == start) {
        access.count = 1;
    }
    accesses.into_iter().for_each(|access| set.add(access));
    set
}
