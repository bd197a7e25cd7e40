//! Whether a kernel uses tensor cores, or has a trap that may stand for them.

use cudump_binary::Cubin;
use cudump_sass::{Class, InstructionSet, Operation};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TensorUse {
    Uses,
    /// It does not, and has a trap.
    Traps,
    /// It has neither, or cannot be decoded.
    None,
}

impl TensorUse {
    pub fn of(cubin: &Cubin<'_>, section: usize) -> Self {
        let Some(set) = InstructionSet::for_sm(cubin.header_target().number) else { return Self::None };
        let mut found = Self::None;
        for slot in set.slots(cubin.section_data(section).unwrap_or_default(), 0).filter(|slot| !slot.is_control) {
            match set.decode(slot.word, slot.address) {
                Ok(instruction) if instruction.class() == Class::TensorCore => return Self::Uses,
                Ok(instruction) if instruction.operation() == Operation::BPT => found = Self::Traps,
                Ok(_) => {}
                Err(_) => return Self::None,
            }
        }
        found
    }

    pub fn of_ptx(body: &[u8]) -> Self {
        let text = String::from_utf8_lossy(body);
        match () {
            () if text.contains("mma.") => Self::Uses,
            () if text.contains("trap;") || text.contains("brkpt;") => Self::Traps,
            () => Self::None,
        }
    }
}
