//! The groups of operations that the compiler times alike. `catalog/timing_classes.txt` explains the fields.

use std::ops::RangeInclusive;

use cudump_sass::{Instruction, Operation, RegisterFile};

use super::port::{ClassId, Port};

/// That of the operations which no line names.
pub const UNKNOWN_CLASS: ClassId = 0;

#[derive(Debug, Clone, Default)]
pub struct TimingClass {
    pub name: String,
    /// If its results arrive after a time that only a scoreboard tells.
    pub results: Option<Queue>,
    /// If it reads its sources after such a time.
    pub sources: Option<Queue>,
    /// The queue whose sources have all been read when the next instruction issues.
    pub drains: Option<Queue>,
    /// Whether its predicate is written by the time that its sources have been read.
    pub has_early_predicate: bool,
    /// Whether uniform registers are among those sources.
    pub reads_uniform_late: bool,
    /// Whether its results need a count of cycles although they have a scoreboard.
    pub is_counted: bool,
    /// Whether that count is all that a reader in the same queue needs.
    pub forwards: bool,
    /// Whether the two registers of a pair have different latencies.
    pub has_halves: bool,
    /// Whether it needs its last source later than the others.
    pub accumulates: bool,
    /// Whether it ends with its group, at `WARPGROUP.DEPBAR`.
    pub is_grouped: bool,
    /// Whether it has a write barrier even without a result.
    pub signals: bool,
    /// Whether the next instruction waits for that barrier.
    pub completes: bool,
    /// Whether it closes a group of copies, which `DEPBAR` counts by its barrier.
    pub commits: bool,
    /// Whether it waits for all that is outstanding.
    pub is_fence: bool,
    /// Whether other threads of the warp may run next, so that it waits for accesses to uniform registers.
    pub switches: bool,
    /// If the compiler always gives it the same.
    pub stall: Option<u8>,
}

/// Instructions in one queue pass a stage in order, so the barrier of a later one covers the earlier ones.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Queue {
    Unordered,
    InOrder(u8),
}

pub struct Classes {
    pub all: Vec<TimingClass>,
    /// For each operation, in the order of the file.
    members: Vec<Vec<Member>>,
}

#[derive(Clone)]
struct Member {
    modifiers: Vec<String>,
    class: ClassId,
}

impl Queue {
    #[inline]
    pub fn keeps_order_with(self, later: Option<Self>) -> bool {
        self != Self::Unordered && later == Some(self)
    }
}

impl TimingClass {
    pub fn is_matrix(&self) -> bool {
        self.accumulates && !self.has_halves
    }

    /// Where an access waits, if only a scoreboard tells when it happens.
    #[inline]
    pub fn queue_of(&self, port: Port, file: RegisterFile) -> Option<Queue> {
        match file {
            RegisterFile::Barrier => None,
            _ if port.writes() => self.results,
            RegisterFile::General => self.sources,
            RegisterFile::Uniform if self.reads_uniform_late => self.sources,
            _ => None,
        }
    }
}

impl Classes {
    /// Those of one architecture. An error is the word that cannot be read.
    pub fn parse(text: &str, sm: u32) -> Result<Self, String> {
        let unknown = TimingClass { name: "unknown".into(), ..TimingClass::default() };
        let members = vec![Vec::new(); Operation::all().len()];
        let (mut classes, mut queues) = (Self { all: vec![unknown], members }, Vec::new());
        let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let joined = lines.collect::<Vec<_>>().join("\n").replace("\n ", " ");
        for line in joined.lines() {
            let (head, members) = line.split_once(':').ok_or(line)?;
            let mut words = head.split_whitespace();
            let mut class = TimingClass { name: words.next().ok_or(line)?.into(), ..TimingClass::default() };
            let mut ranges = Vec::new();
            for word in words {
                match architectures(word) {
                    Some(range) => ranges.push(range),
                    None => class.set(word, &mut queues).ok_or(word)?,
                }
            }
            if ranges.is_empty() || ranges.iter().any(|range| range.contains(&sm)) {
                classes.add(class, members)?;
            }
        }
        Ok(classes)
    }

    /// The classes of several architectures, each name once. It has no members.
    pub fn union<'a>(several: impl Iterator<Item = &'a Self>) -> Self {
        let mut union = Self { all: Vec::new(), members: Vec::new() };
        for class in several.flat_map(|classes| &classes.all) {
            if union.named(&class.name).is_none() {
                union.all.push(class.clone());
            }
        }
        union
    }

    pub fn named(&self, name: &str) -> Option<ClassId> {
        self.all.iter().position(|class| class.name == name).map(|index| index as ClassId)
    }

    pub fn of(&self, instruction: &Instruction) -> ClassId {
        let has = |wanted: &String| instruction.modifiers().any(|modifier| modifier == wanted);
        let mut members = self.members.get(instruction.operation().index()).into_iter().flatten();
        members.find(|member| member.modifiers.iter().all(has)).map_or(UNKNOWN_CLASS, |member| member.class)
    }

    /// A name stands for its first line.
    fn add(&mut self, class: TimingClass, members: &str) -> Result<(), String> {
        let id = self.named(&class.name).unwrap_or(self.all.len() as ClassId);
        for member in members.split_whitespace() {
            let mut parts = member.split('.');
            let operation = parts.next().and_then(Operation::from_mnemonic).ok_or(member)?;
            let modifiers = parts.map(String::from).collect();
            self.members[operation.index()].push(Member { modifiers, class: id });
        }
        self.all.extend((usize::from(id) == self.all.len()).then_some(class));
        Ok(())
    }
}

impl TimingClass {
    fn set<'a>(&mut self, word: &'a str, queues: &mut Vec<&'a str>) -> Option<()> {
        let (key, name) = word.split_once('=').unwrap_or((word, ""));
        if key == "stall" {
            self.stall = Some(name.parse().ok()?);
            return Some(());
        }
        if !name.is_empty() && !queues.contains(&name) {
            queues.push(name);
        }
        let number = queues.iter().position(|&known| known == name);
        let queue = Some(number.map_or(Queue::Unordered, |number| Queue::InOrder(number as u8)));
        match key {
            "results" => self.results = queue,
            "sources" => self.sources = queue,
            "drains" => self.drains = queue,
            "early-predicate" => self.has_early_predicate = true,
            "uniform" => self.reads_uniform_late = true,
            "counted" => self.is_counted = true,
            "forwards" => (self.is_counted, self.forwards) = (true, true),
            "halves" => self.has_halves = true,
            "accumulates" => self.accumulates = true,
            "grouped" => self.is_grouped = true,
            "signals" => self.signals = true,
            "completes" => (self.signals, self.completes) = (true, true),
            "switches" => self.switches = true,
            "commits" => self.commits = true,
            "fence" => self.is_fence = true,
            _ => return None,
        }
        Some(())
    }
}

/// From `sm70`, `sm80..sm90` or `sm100..`.
pub fn architectures(word: &str) -> Option<RangeInclusive<u32>> {
    let number = |name: &str| name.strip_prefix("sm")?.parse().ok();
    let (first, last) = word.split_once("..").unwrap_or((word, word));
    Some(number(first)?..=if last.is_empty() { u32::MAX } else { number(last)? })
}
