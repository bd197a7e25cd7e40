//! The ways in which an instruction touches a register, as the table of cycles tells them apart.

use std::fmt;

use cudump_sass::RegisterFile;

/// An index among the timing classes of an architecture.
pub type ClassId = u16;

/// What the first instruction of a pair does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cause {
    pub class: ClassId,
    pub port: Port,
    pub storage: Storage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Port {
    Write,
    /// The second register of a pair, in a class that has halves.
    WriteHigh,
    Read,
    /// The accumulator of a matrix instruction, or the pair that a wide multiplication adds.
    Addend,
    AddendHigh,
    Guard,
    /// Raises a scoreboard.
    SetBarrier,
    /// Waits for one.
    Wait,
    /// Issues, whatever its registers.
    Issue,
    /// Goes to code elsewhere, which may touch any register.
    Leave,
}

/// The register files that have different latencies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Storage {
    General,
    Uniform,
    Predicate,
    UniformPredicate,
    ConditionCode,
    Convergence,
    /// For scoreboards and issue.
    None,
}

impl Port {
    pub const ALL: [Self; 10] = [
        Self::Write,
        Self::WriteHigh,
        Self::Read,
        Self::Addend,
        Self::AddendHigh,
        Self::Guard,
        Self::SetBarrier,
        Self::Wait,
        Self::Issue,
        Self::Leave,
    ];

    #[inline]
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::WriteHigh)
    }

    #[inline]
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::Addend | Self::AddendHigh | Self::Guard)
    }

    pub fn name(self) -> &'static str {
        ["write", "write-high", "read", "addend", "addend-high", "guard", "barrier", "wait", "issue", "leave"]
            [self as usize]
    }
}

impl Storage {
    pub const ALL: [Self; 7] = [
        Self::General,
        Self::Uniform,
        Self::Predicate,
        Self::UniformPredicate,
        Self::ConditionCode,
        Self::Convergence,
        Self::None,
    ];

    #[inline]
    pub fn of(file: RegisterFile) -> Self {
        match file {
            RegisterFile::General => Self::General,
            RegisterFile::Uniform => Self::Uniform,
            RegisterFile::Predicate => Self::Predicate,
            RegisterFile::UniformPredicate => Self::UniformPredicate,
            RegisterFile::ConditionCode => Self::ConditionCode,
            RegisterFile::Barrier => Self::Convergence,
            _ => Self::None,
        }
    }

    pub fn name(self) -> &'static str {
        ["R", "UR", "P", "UP", "CC", "B", "-"][self as usize]
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
