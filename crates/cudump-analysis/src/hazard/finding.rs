//! What the analysis answers.

use cudump_sass::{Register, Schedule};

use crate::Code;

/// With no hazard and no `unknown`, the code is clean.
#[derive(Debug, Clone, Default)]
pub struct HazardReport {
    /// By the position of the consumer.
    pub hazards: Vec<Hazard>,
    /// Why there may be others.
    pub unknown: Option<Unknown>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Hazard {
    pub kind: HazardKind,
    /// The position of the earlier instruction.
    pub producer: usize,
    /// The position of the one that comes too early.
    pub consumer: usize,
    /// There is none for a barrier that is awaited too soon.
    pub register: Option<Register>,
    /// The control codes that would be right. There is none if it takes another instruction.
    pub fixes: Vec<Fix>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum HazardKind {
    MissingWait(Dependency),
    /// With the cycles between the two, and those that are enough.
    ShortStall {
        dependency: Dependency,
        cycles: u8,
        needed: u8,
    },
    EarlyWait {
        barrier: u8,
        cycles: u8,
        needed: u8,
    },
    StaleReuse,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Dependency {
    ReadAfterWrite,
    WriteAfterWrite,
    WriteAfterRead,
    /// A call or return leads to code that may touch any register.
    Leaving,
    /// They share no register, yet the compiler keeps them apart. Only the scheduler tells of this.
    Order,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Fix {
    pub position: usize,
    pub schedule: Schedule,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Unknown {
    /// It has no scoreboards, or its latencies have not been measured.
    Architecture,
    /// The word at this position is no known instruction.
    Word(usize),
    /// Nothing is known of this instruction's timing.
    Operation(usize),
    /// This jump goes to unknown places while something is outstanding.
    Jump(usize),
    /// Two instructions are closer than compiled code has shown to be safe, yet not known to be too close.
    Distance(Hazard),
    /// This instruction lacks what the compiler always gives it.
    Habit(usize, Habit),
    /// The code has too many paths.
    Budget,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Habit {
    /// A group of copies sets the barrier that `DEPBAR` counts.
    CountedGroup,
    /// A fence sets a barrier, and something waits for it.
    Awaited,
    /// A jump or a `DEPBAR` stalls for at least this long.
    Stall(u8),
    /// `WARPGROUP.ARRIVE` comes between a write and the warpgroup's matrix instruction that reads it.
    Arrival,
}

/// `at 0x40`.
pub fn by_address<'a>(code: &'a Code<'_>) -> impl Fn(usize) -> String + 'a {
    |position| format!("at {:#x}", code.slots.at(position).address)
}

fn name(code: &Code<'_>, position: usize, place: &dyn Fn(usize) -> String) -> String {
    format!("{} {}", code.instruction(position).map_or("the word", |known| known.mnemonic()), place(position))
}

fn count(cycles: u8) -> String {
    format!("{cycles} cycle{}", if cycles == 1 { "" } else { "s" })
}

impl HazardKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::MissingWait(_) => "missing-wait",
            Self::ShortStall { .. } => "short-stall",
            Self::EarlyWait { .. } => "early-wait",
            Self::StaleReuse => "stale-reuse",
        }
    }
}

impl Hazard {
    /// What is wrong and how to fix it, with the instructions' addresses.
    pub fn sentence(&self, code: &Code<'_>) -> String {
        let place = by_address(code);
        format!("{}; {}", self.problem(code, &place), self.remedy(code, &place))
    }

    /// `place` says where the instruction at a position is, such as `at 0x40` or `on line 7`.
    pub fn problem(&self, code: &Code<'_>, place: &dyn Fn(usize) -> String) -> String {
        let (first, second) = (name(code, self.producer, place), name(code, self.consumer, place));
        let register = self.register.map(|register| register.to_string()).unwrap_or_default();
        let verbs = |dependency| match dependency {
            Dependency::ReadAfterWrite => ("reads", "writes"),
            Dependency::WriteAfterWrite => ("overwrites", "writes"),
            Dependency::WriteAfterRead => ("overwrites", "reads"),
            Dependency::Leaving | Dependency::Order => ("goes to code that may use", "uses"),
        };
        match self.kind {
            HazardKind::MissingWait(dependency) => {
                let (does, did) = verbs(dependency);
                format!("{second} {does} {register} without waiting for {first}, which {did} it")
            }
            HazardKind::ShortStall { dependency: Dependency::Order, cycles, needed } => {
                format!("{second} comes {} after {first}, and needs {needed}", count(cycles))
            }
            HazardKind::ShortStall { dependency, cycles, needed } => {
                let (does, did) = verbs(dependency);
                format!("{second} {does} {register} {} after {first} {did} it, and needs {needed}", count(cycles))
            }
            HazardKind::EarlyWait { barrier, cycles, needed } => {
                format!(
                    "{second} waits for barrier {barrier} {} after {first} sets it, and needs {needed}",
                    count(cycles)
                )
            }
            HazardKind::StaleReuse => format!("{second} gets the old {register} that {first} keeps with .reuse"),
        }
    }

    pub fn remedy(&self, code: &Code<'_>, place: &dyn Fn(usize) -> String) -> String {
        let fixes = self.fixes.iter().filter_map(|fix| {
            let control_code = code.instruction(fix.position)?.with_schedule(fix.schedule).control_code()?;
            Some(format!("{} the control code {control_code}", name(code, fix.position, place)))
        });
        match (self.kind, &self.fixes[..]) {
            (HazardKind::StaleReuse, _) => format!("remove that .reuse from {}", name(code, self.producer, place)),
            (HazardKind::MissingWait(_), []) => "wait for its group with WARPGROUP.DEPBAR".into(),
            (_, []) => "put a NOP with a stall between them".into(),
            _ => format!("give {}", fixes.collect::<Vec<_>>().join(", and ")),
        }
    }
}

impl Unknown {
    /// The instruction that it is about.
    pub fn position(&self) -> Option<usize> {
        match self {
            Self::Word(position) | Self::Operation(position) | Self::Jump(position) | Self::Habit(position, _) => {
                Some(*position)
            }
            Self::Distance(hazard) => Some(hazard.consumer),
            Self::Architecture | Self::Budget => None,
        }
    }

    pub fn sentence(&self, code: &Code<'_>) -> String {
        self.reason(code, &by_address(code))
    }

    /// `place` is as for [`Hazard::problem`].
    pub fn reason(&self, code: &Code<'_>, place: &dyn Fn(usize) -> String) -> String {
        match self {
            Self::Architecture => format!("the latencies of sm_{} are not known", code.set.sm()),
            Self::Word(position) => format!("the word {} is no known instruction", place(*position)),
            Self::Operation(position) => format!("the timing of {} is not known", name(code, *position, place)),
            Self::Jump(position) => {
                format!("the targets of {} are not known, and a register is still in use", name(code, *position, place))
            }
            Self::Distance(hazard) => format!(
                "{} is closer to {} than compiled code has shown to be safe",
                name(code, hazard.consumer, place),
                name(code, hazard.producer, place)
            ),
            Self::Habit(position, habit) => {
                let lack = match habit {
                    Habit::CountedGroup => "a write barrier that a DEPBAR counts".into(),
                    Habit::Awaited => "a write barrier and a wait for it".into(),
                    Habit::Stall(cycles) => format!("a stall of at least {}", count(*cycles)),
                    Habit::Arrival => "a WARPGROUP.ARRIVE before it, after the writes to its registers".into(),
                };
                format!("{} lacks {lack}, which it always has in compiled code", name(code, *position, place))
            }
            Self::Budget => "the code has too many paths to follow".into(),
        }
    }
}
