//! One instruction, as the walk takes it.

use std::fmt;

use cudump_analysis::{Effects, Immediate, SectionFacts};
use cudump_binary::{RelocatedValue, Relocation};
use cudump_sass::{Access, Class, Flow, Instruction, Operand, OperandKind, Operation, RegisterFile, Role, Slot, Value};

use super::memory::{AddressParts, MemoryStep};
use super::operands::{Test, register_of, word_of};
use crate::meaning::{Formula, Node, Variable};
use crate::place::{Place, Space};

/// What the rules have no model of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    Mbarrier,
    /// TMA, and the other copies in bulk.
    BulkCopy,
    Cluster,
    /// `wgmma` and `tcgen05`, which find their matrices in shared memory by descriptors.
    MatrixDescriptor,
    /// Some other access to memory.
    OddAccess,
}

/// How results that are not computed depend on the operands.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mixing {
    /// On every bit of the thread's own.
    Whole,
    /// On some of the thread's own.
    Partial,
    /// On those of the whole warp, whose threads meet for it.
    Collective,
    /// Likewise, and all get the same.
    Reduction,
    /// It is the outcome of `__syncthreads_count` and its kin.
    BarrierResult,
    Unknown,
}

#[derive(Debug, Clone)]
pub struct BarrierStep {
    pub number: Node,
    /// 0 is the whole block. If it is the same register as the number, it is that register's upper half.
    pub threads: Node,
    pub waits: bool,
}

#[derive(Debug, Clone)]
pub struct Jump {
    pub tests: Vec<Test>,
    pub mode: JumpMode,
}

#[derive(Debug, Clone, Copy)]
pub enum JumpMode {
    Plain,
    /// All of a warp take it if any would.
    AnyLane,
    /// It depends on the reads in a way that is not known.
    Unknown,
    /// It is taken if the lanes of the mask are here together, or with `.DIV` if they are not.
    Convergence {
        mask: Option<(Node, bool)>,
        if_together: bool,
    },
}

#[derive(Debug, Clone)]
pub enum Action {
    Nothing,
    Compute(Formula),
    Opaque(Mixing),
    Special(String),
    Memory(Box<MemoryStep>),
    /// Whether a generic address is in that space.
    QuerySpace(Box<AddressParts>, Space),
    CommitCopies,
    /// Until no more than this many groups of the scoreboard are under way.
    CountDown {
        scoreboard: u8,
        allowed: u32,
    },
    Barrier(BarrierStep),
    WarpSync(Node),
    /// A `__syncwarp()` that needs no instruction.
    Together,
    /// The end of a divergent stretch.
    Rejoin,
    Trap,
    /// Where it leads is up to its block.
    Jump(Jump),
    /// To a function whose code is not here.
    CallOut(Option<Node>),
    Unmodelled(Feature),
}

pub struct Step {
    pub place: Place,
    pub instruction: Instruction,
    pub guard: Test,
    pub action: Action,
    /// Without the guard.
    pub reads: Vec<Variable>,
    /// Those of which an opaque instruction uses only the low half.
    pub low_halves: Vec<Variable>,
    pub writes: Vec<Variable>,
    pub relocation: Option<Relocation>,
    /// The scoreboards that it waits for, as bits.
    pub waits: u8,
    pub is_spill: bool,
    /// Whether it is a sum, a minimum or a maximum of two floats that are plain registers.
    pub commutes: bool,
}

impl Step {
    pub fn new(instruction: Instruction, slot: &Slot, section: usize, facts: &SectionFacts) -> Self {
        let address = instruction.address();
        let changes_value = |relocation: &&Relocation| {
            let value = relocation.kind.effect().map(|effect| effect.value);
            !matches!(value, Some(RelocatedValue::YieldOpcode | RelocatedValue::YieldPredicate))
        };
        let relocations = facts.relocations_in(address..address + u64::from(slot.size));
        let relocation = relocations.iter().find(changes_value).copied();
        let guard = instruction.guard();
        let is_guard_read = guard.is_some_and(|guard| !guard.predicate.is_constant);
        let effects = || Effects::of(&instruction);
        let reads = variables(instruction.reads().skip(is_guard_read.into()), || Variable::all_in(effects().reads));
        let writes = variables(instruction.writes(), || Variable::all_in(effects().writes));
        let is_marked = facts.warp_meetings.binary_search(&address).is_ok();
        let has_halves = matches!(instruction.class(), Class::Fp16 | Class::Conversion);
        let is_plain = |operand: Operand| !operand.is_negated() && !operand.is_absolute();
        let commutes = matches!(instruction.operation(), Operation::FADD | Operation::FMNMX)
            && matches!(reads[..], [Variable::Word(_), Variable::Word(_)])
            && instruction.operands().all(is_plain);
        Self {
            commutes,
            low_halves: if has_halves { low_halves(&instruction) } else { Vec::new() },
            place: Place { section, address },
            instruction,
            guard: guard.map_or(Test::ALWAYS, |guard| Test {
                variable: Variable::of(guard.predicate),
                is_negated: guard.negated,
            }),
            action: action_of(&instruction, slot, relocation.is_some(), is_marked),
            reads,
            writes,
            relocation,
            waits: instruction.schedule().wait_mask,
            is_spill: facts.spills.binary_search(&address).is_ok(),
        }
    }
}

/// In the order of the operands, unless there is a `PR` or a `CC` to expand.
fn variables(accesses: impl Iterator<Item = Access>, expanded: impl Fn() -> Vec<Variable>) -> Vec<Variable> {
    use RegisterFile::{AllPredicates, AllUniformPredicates, ConditionCode};
    let mut all = Vec::new();
    for access in accesses {
        if matches!(access.first.file, AllPredicates | AllUniformPredicates | ConditionCode) {
            return expanded();
        }
        all.extend(access.registers().filter_map(Variable::of));
    }
    all
}

fn low_halves(instruction: &Instruction) -> Vec<Variable> {
    let is_narrow = instruction.operation() == Operation::I2F
        && instruction.modifiers().any(|modifier| matches!(modifier, "S16" | "U16" | "S8" | "U8"));
    let sources = instruction.operands().filter(|operand| operand.role() == Role::Source).filter_map(|operand| {
        let mut suffixes = operand.suffixes().filter(|&suffix| suffix != "reuse");
        let is_low = suffixes.next().map_or(is_narrow, |suffix| suffix == "H0_H0");
        Some((Variable::of(register_of(&operand)?)?, is_low))
    });
    let sources: Vec<_> = sources.collect();
    sources.iter().filter(|source| source.1 && !sources.contains(&(source.0, false))).map(|source| source.0).collect()
}

/// Whether the walk may have to stop there and go on with other threads.
pub fn may_wait(instruction: &Instruction) -> bool {
    matches!(instruction.operation(), Operation::BAR | Operation::WARPSYNC | Operation::BPT)
}

fn action_of(instruction: &Instruction, slot: &Slot, is_relocated: bool, is_marked: bool) -> Action {
    let has = |name| instruction.modifiers().any(|modifier| modifier == name);
    let words = || instruction.operands().filter_map(|operand| word_of(&operand));
    if !matches!(instruction.flow(), Flow::Next | Flow::Prepare) {
        return Action::Jump(jump_of(instruction));
    }
    if let Some(feature) = feature_of(instruction) {
        return Action::Unmodelled(feature);
    }
    let action = match instruction.operation() {
        Operation::NOP => Some(if is_marked { Action::Together } else { Action::Nothing }),
        Operation::BSYNC | Operation::ENDCOLLECTIVE => Some(Action::Rejoin),
        Operation::BPT if has("TRAP") => Some(Action::Trap),
        Operation::S2R | Operation::S2UR | Operation::CS2R | Operation::CS2UR => {
            instruction.operands().last().map(|name| Action::Special(name.to_string()))
        }
        Operation::WARPSYNC => Some(Action::WarpSync(words().next().unwrap_or(Node::Number(u32::MAX)))),
        Operation::BAR => {
            let [number, threads] = [0, 1].map(|index| words().nth(index).unwrap_or(Node::Number(0)));
            Some(Action::Barrier(BarrierStep { number, threads, waits: !has("ARV") }))
        }
        Operation::LDGDEPBAR => Some(Action::CommitCopies),
        Operation::DEPBAR => count_down_of(instruction),
        Operation::QSPC => {
            let space = [("G", Space::Global), ("L", Space::Local), ("S", Space::Shared)]
                .into_iter()
                .find(|space| has(space.0));
            let parts = instruction.operands().find_map(|operand| AddressParts::of(&operand, Space::Generic, has("E")));
            parts.zip(space).map(|(parts, space)| Action::QuerySpace(Box::new(parts), space.1))
        }
        Operation::HFMA2 => Immediate::of(instruction, slot).and_then(|immediate| {
            let results = vec![(Variable::of(immediate.register)?, 0)];
            Some(Action::Compute(Formula { nodes: vec![Node::Number(immediate.bits)], results }))
        }),
        _ => MemoryStep::of(instruction).map(|memory| Action::Memory(Box::new(memory))),
    };
    action
        .or_else(|| Formula::of(instruction, is_relocated).map(Action::Compute))
        .unwrap_or_else(|| unknown(instruction))
}

fn unknown(instruction: &Instruction) -> Action {
    use Class::*;
    Action::Opaque(match (instruction.operation(), instruction.class()) {
        (Operation::REDUX | Operation::CREDUX, _) => Mixing::Reduction,
        (Operation::B2R, _) if instruction.modifiers().any(|modifier| modifier == "RESULT") => Mixing::BarrierResult,
        (Operation::MOVM | Operation::FSWZADD | Operation::R2UR, _) | (_, TensorCore | Warp) => Mixing::Collective,
        (Operation::FADD | Operation::FMUL | Operation::FFMA | Operation::FADD32I | Operation::FMUL32I, _) => {
            Mixing::Whole
        }
        (Operation::DADD | Operation::DMUL | Operation::DFMA | Operation::FFMA32I, _) => Mixing::Whole,
        (Operation::FMNMX | Operation::MUFU | Operation::RRO | Operation::I2FP, _) => Mixing::Whole,
        (
            _,
            Integer | Fp16 | Fp32 | Fp64 | SpecialFunction | Conversion | Move | Predicate | Video | ConstantMemory,
        ) => Mixing::Partial,
        (_, SharedMemory | GenericMemory | LocalMemory | GlobalMemory | AsyncCopy) => {
            return Action::Unmodelled(Feature::OddAccess);
        }
        (_, Control | Cache | Barrier) if instruction.writes().all(|access| Variable::of(access.first).is_none()) => {
            return Action::Nothing;
        }
        _ => Mixing::Unknown,
    })
}

fn feature_of(instruction: &Instruction) -> Option<Feature> {
    let mnemonic = instruction.mnemonic();
    match instruction.class() {
        Class::AsyncCopy if mnemonic != "LDGSTS" => Some(Feature::BulkCopy),
        Class::TensorCore | Class::TensorMemory if mnemonic.ends_with("GMMA") || mnemonic.starts_with("UTC") => {
            Some(Feature::MatrixDescriptor)
        }
        _ => match mnemonic {
            "SYNCS" | "USYNCS" | "SYNCSU" | "ARRIVES" | "UTCBAR" => Some(Feature::Mbarrier),
            "ATOMS" | "ATOM" if instruction.modifiers().any(|modifier| modifier == "ARRIVE") => Some(Feature::Mbarrier),
            "UCGABAR_ARV" | "UCGABAR_WAIT" | "STAS" | "REDAS" | "UGETNEXTWORKID" => Some(Feature::Cluster),
            _ => None,
        },
    }
}

fn count_down_of(instruction: &Instruction) -> Option<Action> {
    let mut operands = instruction.operands();
    let first = operands.next()?.to_string();
    let Some(scoreboard) = first.strip_prefix("SB") else {
        // `{5,4,0}` waits for all of each. Copies are counted on the lowest.
        return first
            .bytes()
            .rfind(u8::is_ascii_digit)
            .map(|digit| Action::CountDown { scoreboard: digit - b'0', allowed: 0 });
    };
    match operands.next()?.values().next()? {
        Value::Integer(allowed) => {
            Some(Action::CountDown { scoreboard: scoreboard.parse().ok()?, allowed: allowed as u32 })
        }
        _ => Some(Action::Unmodelled(Feature::OddAccess)),
    }
}

fn jump_of(instruction: &Instruction) -> Jump {
    let has = |name| instruction.modifiers().any(|modifier| modifier == name);
    let mut tests: Vec<_> = instruction.operands().filter_map(|operand| Test::of(&operand)).collect();
    let flags = instruction.operands().find(|operand| operand.kind() == OperandKind::Name && operand.is_shown());
    let mode = match flags.map(|flags| flags.to_string()).as_deref() {
        Some(test @ ("CC.EQ" | "CC.NE" | "CC.NEU")) => {
            tests.push(Test { variable: Some(Variable::ZERO_FLAG), is_negated: test != "CC.EQ" });
            JumpMode::Plain
        }
        Some(_) => JumpMode::Unknown,
        None if has("DIV") || has("CONV") => {
            let mask = instruction.operands().find_map(|mask| Some((word_of(&mask)?, mask.is_inverted())));
            JumpMode::Convergence { mask, if_together: has("CONV") }
        }
        None if has("NOT_TID0") => JumpMode::Unknown,
        None if has("ANY") => JumpMode::AnyLane,
        None => JumpMode::Plain,
    };
    Jump { tests, mode }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Mbarrier => "an mbarrier",
            Self::BulkCopy => "TMA",
            Self::Cluster => "a cluster",
            Self::MatrixDescriptor => "a matrix descriptor",
            Self::OddAccess => "a rare kind of access",
        })
    }
}
