//! Bits that compilers set and listings do not show.

use crate::{Flow, Instruction, InstructionSet, RegisterFile};

/// From sm_80 to sm_89, the descriptor of a global access is printed only with this.
const SHOWS_DESCRIPTOR: u128 = 1 << 101;
const TESLA_EXIT: u128 = 1 << 32;
const TRUE_PREDICATE: u8 = 7;

impl InstructionSet {
    /// A word with only these of the reuse flags.
    #[doc(hidden)]
    pub fn reuse_bits(&self, flags: u8) -> u128 {
        self.reuse.equal_to(flags).1
    }

    /// The flag with which a long word of Tesla ends its thread, or 0.
    #[doc(hidden)]
    pub fn exit_flag(&self) -> u128 {
        if self.short.is_some() { TESLA_EXIT } else { 0 }
    }
}

impl Instruction {
    /// The instruction that differs from this one only in printing its descriptor, if this one hides it.
    #[doc(hidden)]
    pub fn with_descriptor_shown(&self) -> Option<Self> {
        (self.word & SHOWS_DESCRIPTOR == 0).then(|| self.descriptor_twin()).flatten()
    }

    /// The reverse of [`with_descriptor_shown`](Self::with_descriptor_shown).
    #[doc(hidden)]
    pub fn with_descriptor_hidden(&self) -> Option<Self> {
        (self.word & SHOWS_DESCRIPTOR != 0).then(|| self.descriptor_twin()).flatten()
    }

    /// Before Maxwell, `SSY`, `CAL` and their kin ignore their guard. Some compilers write `PT` there, and others
    /// nothing. These are the bits of that `PT`, or 0.
    #[doc(hidden)]
    pub fn ignored_guard(&self) -> u128 {
        let ignores = (20..50).contains(&self.set.sm)
            && self.details().guard_file.is_none()
            && matches!(self.flow(), Flow::Prepare | Flow::Call);
        if ignores { self.set.guard.equal_to(TRUE_PREDICATE).1 } else { 0 }
    }

    fn descriptor_twin(&self) -> Option<Self> {
        let may_hide = (80..=89).contains(&self.set.sm)
            && self.wide_accesses().any(|access| access.first.file == RegisterFile::Uniform);
        let twin = may_hide.then(|| self.set.decode(self.word ^ SHOWS_DESCRIPTOR, self.address).ok())??;
        (!std::ptr::eq(twin.form, self.form) && twin.operation() == self.operation()).then_some(twin)
    }
}
