//! One function's instructions as people read them, with labels, loops and notes. Views only lay these out.

use std::fmt::Write;

use cudump_analysis::{Code, Graph, Liveness, LocalAccess, Nest, RegisterSet};
use cudump_binary::Fault;
use cudump_sass::{Class, Flow, Instruction, Register, RegisterFile, TEXT_CAPACITY, TokenKind};

use super::measured::Measured;
use crate::renaming::Renaming;
use crate::wording::describe_unknown;

pub const EXIT_FLAG: &str = "; exit";
const UNKNOWN: &str = "UNKNOWN";

pub struct FunctionListing<'a> {
    pub code: Code<'a>,
    pub graph: Graph,
    pub nest: Nest,
    /// One for each instruction, without the padding at the end.
    pub lines: Vec<ListedLine>,
    /// What the profile that holds its cubin counted.
    pub measurement: Option<Result<Measured, Fault>>,
}

#[derive(Default)]
pub struct ListedLine {
    pub address: u64,
    /// `None` for a word that is unknown.
    pub instruction: Option<Instruction>,
    pub class: Option<Class>,
    pub guard: &'static str,
    /// With labels for addresses, and without a semicolon.
    pub operation: String,
    pub note: String,
    /// The label or function that stands for its target.
    pub renaming: Option<Box<Renaming>>,
    /// There is one if it has an address that moves when other code changes.
    pub portable: Option<Portable>,
    /// The lines that it names or may jump to.
    pub places: Vec<usize>,
    /// Whether control goes to its places, and does not come back.
    pub is_branch: bool,
    pub spill: Option<LocalAccess>,
    /// The label before it.
    pub label: Option<String>,
    pub starts_subroutine: bool,
    pub starts_loop: bool,
    /// How many loops it is in.
    pub depth: usize,
}

/// How to compare an instruction with one of another build.
pub struct Portable {
    pub moving: Moving,
    /// What the moving part stands for.
    pub meaning: String,
}

#[derive(Clone, Copy)]
pub enum Moving {
    /// The linker fills in the address.
    Nothing,
    /// The token with this index.
    Token(usize),
    /// The bank and the offset of this operand.
    Constant { operand: usize },
    /// The compiler moves an address by several instructions.
    AllButDestination(Register),
}

impl<'a> FunctionListing<'a> {
    /// For each line, how many general registers it reads, writes or leaves for later.
    pub fn pressure(&self) -> Vec<usize> {
        let (effects, live_after) = Liveness::across_calls(&self.code, &self.graph);
        let count = |set: RegisterSet| set.numbers(RegisterFile::General).count();
        let all = effects.iter().zip(live_after).take(self.lines.len());
        // A result may take the place of a source that dies.
        all.map(|(effects, after)| count(after | effects.writes).max(count(effects.live_before(after)))).collect()
    }

    /// Without the padding.
    pub fn lines_of(&self, block: usize) -> &[ListedLine] {
        let instructions = &self.graph.blocks[block].instructions;
        self.lines.get(instructions.start..instructions.end.min(self.lines.len())).unwrap_or_default()
    }

    /// The lines of a loop in order, or else all.
    pub fn positions_in(&self, index: Option<usize>) -> Vec<usize> {
        let is_inside =
            |&position: &usize| index.is_none_or(|index| self.nest.holds(index, self.graph.index_of(position)));
        (0..self.lines.len()).filter(is_inside).collect()
    }

    /// `L1`.
    pub fn loop_name(&self, index: usize) -> String {
        let start = self.graph.blocks[self.nest.loops[index].header].instructions.start;
        let label = self.lines.get(start).and_then(|line| line.label.as_deref());
        label.map_or_else(
            || format!("{:04x}", self.code.slots.at(start).address),
            |label| label.trim_start_matches('.').into(),
        )
    }

    pub fn measured(&self) -> Option<&Measured> {
        self.measurement.as_ref()?.as_ref().ok()
    }

    /// What the listing lacks.
    pub fn fault(&self) -> Option<Fault> {
        let Some(&first) = self.code.unknown.first() else { return self.measurement.as_ref()?.as_ref().err().cloned() };
        let slot = self.code.slots.at(first);
        let word = slot.word & u128::MAX >> (128 - 8 * slot.size);
        Some(Fault::unsupported(describe_unknown(word, slot.size.into(), slot.address, self.code.unknown.len())))
    }
}

impl ListedLine {
    pub(super) fn new(code: &Code<'_>, position: usize) -> Self {
        let slot = code.slots.at(position);
        let Some(instruction) = code.instruction(position) else {
            return Self { address: slot.address, operation: format!("{UNKNOWN} {:#x}", slot.word), ..Self::default() };
        };
        let (class, guard) = (Some(instruction.class()), instruction.guard_text());
        let mut line = Self { address: slot.address, instruction: Some(instruction), class, guard, ..Self::default() };
        let mut text = [0; TEXT_CAPACITY];
        let operation = instruction.write(&mut text);
        line.set_operation(&text[operation]);
        line
    }

    fn set_operation(&mut self, with_semicolon: &[u8]) {
        let text = with_semicolon.strip_suffix(b";").unwrap_or(with_semicolon).trim_ascii_end();
        self.operation = String::from_utf8_lossy(text).into_owned();
        if self.has_exit_flag() {
            self.operation.push_str(EXIT_FLAG);
        }
    }

    /// Tesla has a flag in place of an instruction.
    pub fn has_exit_flag(&self) -> bool {
        self.instruction.is_some_and(|instruction| {
            instruction.class() != Class::Control && instruction.size() < 16 && instruction.flow() == Flow::Exit
        })
    }

    /// The mnemonic with its modifiers, and the rest of the operation.
    pub fn head_and_operands(&self) -> (&str, &str) {
        let length = self.instruction.map_or(UNKNOWN.len(), |instruction| {
            instruction.modifiers().fold(instruction.mnemonic().len(), |length, name| length + 1 + name.len())
        });
        self.operation.split_at_checked(length).unwrap_or((&self.operation, ""))
    }

    /// `@P0 BRA .L1`.
    pub fn text(&self) -> String {
        if self.guard.is_empty() { self.operation.clone() } else { format!("{} {}", self.guard, self.operation) }
    }

    /// `meaning` is what the name stands for in any build. The first name stays.
    pub(super) fn name_target(&mut self, name: &str, meaning: &str) {
        let instruction = self.instruction.filter(|_| self.renaming.is_none());
        let rename = |instruction| Renaming::of_last_number(instruction, TokenKind::Target, name.into());
        let Some(renaming) = instruction.and_then(rename) else { return };
        let (text, guard_length) = renaming.text();
        self.set_operation(&text[guard_length..]);
        self.moves(Moving::Token(renaming.token), meaning);
        self.renaming = Some(Box::new(renaming));
    }

    pub(super) fn moves(&mut self, moving: Moving, meaning: impl Into<String>) {
        self.portable = Some(Portable { moving, meaning: meaning.into() });
    }

    pub(super) fn add_note(&mut self, note: impl std::fmt::Display) {
        let separator = if self.note.is_empty() { "" } else { "; " };
        write!(self.note, "{separator}{note}").expect("a string takes any text");
    }
}

/// The stall with its flags, the barriers to wait for, and those that it sets for its reads and its writes.
pub fn describe_schedule(instruction: &Instruction, separator: &str) -> [String; 4] {
    let schedule = instruction.schedule();
    let flags = [(schedule.yields, "y"), (schedule.paired, "+")].map(|(is_set, flag)| if is_set { flag } else { "" });
    let waits = (0..6).filter(|number| schedule.wait_mask >> number & 1 != 0).map(|number: u8| number.to_string());
    let barrier = |number: Option<u8>| number.map(|number| number.to_string()).unwrap_or_default();
    [
        format!("{:2}{}", schedule.stall, flags.concat()),
        waits.collect::<Vec<_>>().join(separator),
        barrier(schedule.read_barrier),
        barrier(schedule.write_barrier),
    ]
}
