//! Where an instruction is, and where data is.

use std::fmt;

/// An instruction of the kernel, or of a function that it calls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    /// The index of its section in the cubin.
    pub section: usize,
    /// From the start of that section.
    pub address: u64,
}

/// A kind of memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Global,
    Shared,
    Local,
    /// With the number of the bank.
    Constant(u8),
    /// A generic address that could not be traced to one of the others.
    Generic,
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Global => "global",
            Self::Shared => "shared",
            Self::Local => "local",
            Self::Constant(_) => "constant",
            Self::Generic => "generic",
        })
    }
}
