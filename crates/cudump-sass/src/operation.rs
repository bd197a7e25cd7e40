use std::fmt;

use crate::tables::{MNEMONICS, OPERATION_COUNT};
use crate::{InstructionSet, Operation};

impl Operation {
    /// Those of all architectures, in the order of their mnemonics, which is also how they compare.
    pub fn all() -> impl ExactSizeIterator<Item = Self> {
        (0..OPERATION_COUNT).map(Self)
    }

    /// The operation of this name, which is in capitals and has no modifiers.
    pub fn from_mnemonic(mnemonic: &str) -> Option<Self> {
        Self::all().find(|operation| operation.mnemonic_bytes() == mnemonic.as_bytes())
    }

    /// Its name, such as `LDG`.
    pub fn mnemonic(self) -> &'static str {
        MNEMONICS.at(self.0.into()).as_str()
    }

    /// The architectures that have it, oldest first.
    pub fn architectures(self) -> impl Iterator<Item = &'static InstructionSet> {
        InstructionSet::all().filter(move |set| set.has(self))
    }

    /// Its place in [`all`](Self::all).
    #[doc(hidden)]
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    #[inline]
    pub(crate) fn mnemonic_bytes(self) -> &'static [u8] {
        MNEMONICS.at(self.0.into()).as_bytes()
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.mnemonic())
    }
}

impl fmt::Debug for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Operation::{self}")
    }
}
