//! What matters of one instruction for its timing.

use std::ops::Range;

use cudump_sass::{Access, Instruction, Operation, Register, RegisterFile, Schedule, Value};

use super::classes::TimingClass;
use super::port::{ClassId, Port};
use crate::Effects;

/// Those that a control code can name.
pub const BARRIERS: u8 = 6;
/// Stands for `gsb0`, which counts the groups of warpgroup matrix instructions.
pub const GROUP_BARRIER: u8 = 6;

pub struct Step {
    pub schedule: Schedule,
    pub class: ClassId,
    pub guard: Option<Condition>,
    /// Among those of all steps.
    pub touches: Range<u32>,
    /// Has the [`Touch::hash`] of each register that it reads or writes.
    pub touched: u64,
    pub written: u64,
    /// The barriers in the braces of a `DEPBAR`.
    pub listed_waits: u8,
    pub counted_wait: Option<CountedWait>,
    pub closes_group: bool,
    /// Whether a barrier that it sets is held for longer than it takes to issue.
    pub can_signal: bool,
    /// Its index among the paths' edges, if control can go on elsewhere than at the next instruction.
    pub jump: Option<u32>,
    /// Whether that can be code that is not in this section, or not known.
    pub leaves: bool,
    /// Whether the scheduler chooses its control code.
    pub is_open: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Condition {
    pub predicate: Register,
    pub is_negated: bool,
}

/// Goes on when no more than `limit` instructions hold the barrier.
#[derive(Clone, Copy)]
pub struct CountedWait {
    pub barrier: u8,
    /// `None` if it is in a register.
    pub limit: Option<u8>,
}

/// Neighbouring registers that an instruction uses in one way.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Touch {
    pub first: Register,
    pub count: u8,
    pub port: Port,
}

impl Step {
    /// Appends what it touches to `touches`, its results last.
    pub fn new(instruction: &Instruction, id: ClassId, class: &TimingClass, touches: &mut Vec<Touch>) -> Self {
        let start = touches.len();
        let guard =
            instruction.guard().map(|guard| Condition { predicate: guard.predicate, is_negated: guard.negated });
        let mut reads = instruction.reads();
        if guard.is_some_and(|guard| !guard.predicate.is_constant) {
            touches.extend(reads.next().map(|access| Touch::new(access, Port::Guard)));
        }
        reads.for_each(|access| add(touches, access, Port::Read, instruction));
        if class.accumulates {
            mark_addend(&mut touches[start..], instruction, class);
        }
        instruction.writes().for_each(|access| add(touches, access, Port::Write, instruction));
        if class.has_halves {
            split_pairs(touches, start);
        }
        let own = &touches[start..];
        let (listed_waits, counted_wait) = explicit_waits(instruction);
        Self {
            schedule: instruction.schedule(),
            class: id,
            guard,
            touches: start as u32..touches.len() as u32,
            touched: own.iter().fold(0, |hash, touch| hash | touch.hash()),
            written: own.iter().filter(|touch| touch.port.writes()).fold(0, |hash, touch| hash | touch.hash()),
            listed_waits,
            counted_wait,
            closes_group: class.is_grouped && instruction.operands().any(|operand| operand.to_string() == "gsb0"),
            can_signal: class.results.is_some() || class.sources.is_some() || class.is_matrix(),
            jump: None,
            leaves: false,
            is_open: false,
        }
    }

    /// The barriers that are free when it has issued.
    #[inline]
    pub fn waits(&self) -> u8 {
        self.schedule.wait_mask | self.listed_waits
    }

    /// Those, and the one that it counts.
    #[inline]
    pub fn watched(&self) -> u8 {
        self.waits() | self.counted_wait.map_or(0, |wait| 1 << wait.barrier)
    }

    #[inline]
    pub fn raised(&self) -> u8 {
        let barriers = [self.schedule.read_barrier, self.schedule.write_barrier];
        barriers
            .into_iter()
            .flatten()
            .filter(|&barrier| barrier < BARRIERS)
            .fold(0, |mask, barrier| mask | 1 << barrier)
    }

    /// Whether the next instruction issues only when this one has ended, whatever its latency.
    #[inline]
    pub fn drains(&self) -> bool {
        self.schedule.stall == 0 && self.schedule.yields
    }

    /// How long it keeps the next instruction back.
    #[inline]
    pub fn cycles(&self) -> u8 {
        match (self.schedule.stall, self.schedule.yields) {
            (0, true) => u8::MAX,
            // Only Maxwell has these, and its compiler counts them so.
            (13, false) => 6,
            (14, false) => 8,
            (stall, _) => stall,
        }
    }

    /// Whether it runs in no thread in which an instruction with that guard has run.
    #[inline]
    pub fn excludes(&self, earlier: Option<Condition>) -> bool {
        self.guard.zip(earlier).is_some_and(|(a, b)| a.predicate == b.predicate && a.is_negated != b.is_negated)
    }

    /// `@!PT`, with which the compiler makes an instruction that only passes through its queue.
    #[inline]
    pub fn never_runs(&self) -> bool {
        self.guard.is_some_and(|guard| guard.predicate.is_constant)
    }
}

impl Touch {
    #[inline]
    fn new(access: Access, port: Port) -> Self {
        Self { first: access.first, count: access.count, port }
    }

    /// Two that share no bit share no register.
    #[inline]
    pub fn hash(self) -> u64 {
        let ones = u64::MAX >> (64 - self.count.clamp(1, 64));
        ones.rotate_left(u32::from(self.first.number) + 37 * self.first.file as u32)
    }

    /// The first register that both have.
    #[inline]
    pub fn shared_with(self, other: Self) -> Option<Register> {
        let start = if self.first.number > other.first.number { self.first } else { other.first };
        (self.first.file == other.first.file && u16::from(start.number) < self.end().min(other.end())).then_some(start)
    }

    #[inline]
    pub fn contains(self, other: Self) -> bool {
        self.first.file == other.first.file && self.first.number <= other.first.number && self.end() >= other.end()
    }

    #[inline]
    pub fn is_predicate(self) -> bool {
        matches!(self.first.file, RegisterFile::Predicate | RegisterFile::UniformPredicate)
    }

    #[inline]
    fn end(self) -> u16 {
        u16::from(self.first.number) + u16::from(self.count)
    }
}

impl Condition {
    #[inline]
    pub fn is_changed_by(self, touches: &[Touch]) -> bool {
        let own = Touch { first: self.predicate, count: 1, port: Port::Guard };
        touches.iter().any(|touch| touch.port.writes() && touch.contains(own))
    }
}

fn add(touches: &mut Vec<Touch>, access: Access, port: Port, instruction: &Instruction) {
    let file = match access.first.file {
        RegisterFile::AllPredicates => RegisterFile::Predicate,
        RegisterFile::AllUniformPredicates => RegisterFile::UniformPredicate,
        _ => return touches.push(Touch::new(access, port)),
    };
    let effects = Effects::of(instruction);
    let picked = if port.writes() { effects.writes } else { effects.reads };
    touches.extend(picked.numbers(file).map(|number| {
        let mut first = access.first;
        (first.file, first.number, first.is_constant) = (file, number as u8, false);
        Touch { first, count: 1, port }
    }));
}

/// The addend has the size of the result. It is the third source, or for a warpgroup the result itself.
fn mark_addend(reads: &mut [Touch], instruction: &Instruction, class: &TimingClass) {
    let Some(result) = instruction.writes().max_by_key(|access| access.count) else { return };
    let values = instruction.operands().filter_map(|operand| operand.values().next());
    let is_data = |value: &Value| match value {
        Value::Register(register) => matches!(register.file, RegisterFile::General | RegisterFile::Uniform),
        _ => true,
    };
    let third = if class.is_grouped { Some(Value::Register(result.first)) } else { values.filter(is_data).nth(3) };
    let Some(Value::Register(addend)) = third else { return };
    if let Some(touch) = reads.iter_mut().rev().find(|touch| touch.first == addend && touch.count >= result.count) {
        touch.port = Port::Addend;
    }
}

fn split_pairs(touches: &mut Vec<Touch>, start: usize) {
    for index in (start..touches.len()).rev() {
        let mut high = touches[index];
        high.port = match high.port {
            Port::Write if high.count == 2 => Port::WriteHigh,
            Port::Addend if high.count == 2 => Port::AddendHigh,
            _ => continue,
        };
        (touches[index].count, high.count, high.first.number) = (1, 1, high.first.number + 1);
        touches.insert(index + 1, high);
    }
}

/// What the operands of `DEPBAR.LE SB5, 0x2, {1,0}` and of `WARPGROUP.DEPBAR.LE gsb0, 0x1` wait for.
fn explicit_waits(instruction: &Instruction) -> (u8, Option<CountedWait>) {
    let (mut listed, mut counted) = (0, None);
    if !matches!(instruction.operation(), Operation::DEPBAR | Operation::WARPGROUP) {
        return (listed, counted);
    }
    for operand in instruction.operands() {
        let text = operand.to_string();
        let mut digits = text.bytes().filter(|digit| (b'0'..b'0' + BARRIERS).contains(digit)).map(|digit| digit - b'0');
        if text.starts_with('{') {
            listed = digits.fold(0, |mask, barrier| mask | 1 << barrier);
        } else if text.starts_with("SB") {
            counted = digits.next().map(|barrier| CountedWait { barrier, limit: None });
        } else if text == "gsb0" {
            counted = Some(CountedWait { barrier: GROUP_BARRIER, limit: None });
        } else if let (Some(wait), Some(Value::Integer(limit))) = (&mut counted, operand.values().next()) {
            wait.limit = Some(limit as u8);
        }
    }
    (listed, counted)
}
