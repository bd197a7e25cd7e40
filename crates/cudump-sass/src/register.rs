use std::fmt;

/// A register or predicate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Register {
    /// The file that it belongs to.
    pub file: RegisterFile,
    /// Its number in that file.
    pub number: u8,
    /// Whether it always reads as zero or true, like `RZ` and `PT`.
    pub is_constant: bool,
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = self.file.prefix();
        match self.file {
            RegisterFile::ConditionCode | RegisterFile::AllPredicates | RegisterFile::AllUniformPredicates => {
                f.write_str(prefix)
            }
            _ if self.is_constant => write!(f, "{prefix}{}", self.file.constant_letter()),
            _ => write!(f, "{prefix}{}", self.number),
        }
    }
}

/// A kind of register.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RegisterFile {
    /// `R0` and so on, one for each thread.
    General,
    /// `UR0` and so on, one for each warp.
    Uniform,
    /// `P0` and so on.
    Predicate,
    /// `UP0` and so on.
    UniformPredicate,
    /// `B0` and so on, at which a warp's threads reconverge.
    Barrier,
    /// `CC`, the condition code of GPUs before Volta.
    ConditionCode,
    /// `A1` to `A4`, which hold addresses on Tesla.
    Address,
    /// `C0` to `C3`, Tesla's condition codes.
    Condition,
    /// `PR`: the predicates as one register, of which the instruction's mask picks some.
    AllPredicates,
    /// `UPR`, likewise.
    AllUniformPredicates,
}

impl RegisterFile {
    /// What the names of its registers start with.
    #[doc(hidden)]
    pub fn prefix(self) -> &'static str {
        match self {
            Self::General => "R",
            Self::Uniform => "UR",
            Self::Predicate => "P",
            Self::UniformPredicate => "UP",
            Self::Barrier => "B",
            Self::Address => "A",
            Self::Condition => "C",
            Self::ConditionCode => "CC",
            Self::AllPredicates => "PR",
            Self::AllUniformPredicates => "UPR",
        }
    }

    /// What stands for the number in the name of its constant register.
    pub(crate) fn constant_letter(self) -> char {
        if self.is_predicate() { 'T' } else { 'Z' }
    }

    pub(crate) fn is_predicate(self) -> bool {
        matches!(self, Self::Predicate | Self::UniformPredicate)
    }
}
