use std::fmt;

use crate::location::{Step, write_steps};
use crate::target::Target;

/// Why a file, or a part of it, cannot be read or written. The message starts with the path through the containers.
///
/// Names in the message come from the file: escape control characters before showing it at a terminal.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Fault(Box<Details>);

/// Boxed, so that a `Result` of a few bytes stays in registers.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Details {
    kind: FaultKind,
    place: Vec<Step>,
    cause: String,
}

/// What a program can tell of a [`Fault`] without reading its message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// A file cannot be opened, read or written.
    Io,
    /// The folder for temporary files is full, or cannot be written to.
    NoTemporarySpace,
    /// The file is truncated, or contradicts itself.
    Damaged,
    /// The file may be sound, but its format, its architecture or an instruction in it is not known.
    Unsupported,
    /// It would take more memory, time or disk than an input of its size is allowed.
    OverLimit,
    /// The work would lose or break something, and was not done.
    Refused,
    /// An option makes no sense, such as a GPU that does not exist.
    InvalidOption,
    /// Nothing in the input is what was asked for.
    NoMatch,
}

/// The result of reading a file.
pub type Result<T, E = Fault> = std::result::Result<T, E>;

impl Fault {
    /// What sort of fault it is.
    pub fn kind(&self) -> FaultKind {
        self.0.kind
    }

    /// The containers that lead to it, outermost first.
    pub fn place(&self) -> &[Step] {
        &self.0.place
    }

    /// The message without the place. Its wording is for people, and may change.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }
}

#[doc(hidden)]
impl Fault {
    #[cold]
    pub fn new(kind: FaultKind, cause: &dyn fmt::Display) -> Self {
        Self(Box::new(Details { kind, place: Vec::new(), cause: cause.to_string() }))
    }

    pub fn io(cause: impl fmt::Display) -> Self {
        Self::new(FaultKind::Io, &cause)
    }

    pub fn no_temporary_space(folder: &std::path::Path, cause: impl fmt::Display) -> Self {
        let cause = format_args!("cannot write a temporary file in {}: {cause}", folder.display());
        Self::new(FaultKind::NoTemporarySpace, &cause)
    }

    pub fn damaged(cause: impl fmt::Display) -> Self {
        Self::new(FaultKind::Damaged, &cause)
    }

    /// Something that the file declares lies beyond the bytes that are there.
    pub(crate) fn truncated(what: impl fmt::Display, needed: u64, present: usize) -> Self {
        Self::damaged(format_args!(
            "{what} needs {needed} bytes, but only {present} are there; the file looks truncated or damaged"
        ))
    }

    /// The reader of a standard format, such as ELF, has given up.
    pub(crate) fn malformed(format: &str, error: impl fmt::Display) -> Self {
        Self::damaged(format_args!("this {format} is truncated or damaged ({error})"))
    }

    pub fn unsupported(cause: impl fmt::Display) -> Self {
        Self::new(FaultKind::Unsupported, &cause)
    }

    pub fn cannot_disassemble(target: Target) -> Self {
        Self::unsupported(format_args!("cudump cannot disassemble code for {target}"))
    }

    pub fn cannot_assemble(target: Target) -> Self {
        Self::unsupported(format_args!("cudump cannot assemble code for {target}"))
    }

    pub fn over_limit(cause: impl fmt::Display) -> Self {
        Self::new(FaultKind::OverLimit, &cause)
    }

    pub fn refused(cause: impl fmt::Display) -> Self {
        Self::new(FaultKind::Refused, &cause)
    }

    pub fn invalid_option(cause: impl fmt::Display) -> Self {
        Self::new(FaultKind::InvalidOption, &cause)
    }

    pub fn no_match(cause: impl fmt::Display) -> Self {
        Self::new(FaultKind::NoMatch, &cause)
    }

    /// Puts outer containers in front of its place.
    #[must_use]
    pub fn within(mut self, place: impl Into<Vec<Step>>) -> Self {
        self.0.place.splice(..0, place.into());
        self
    }

    /// Puts a file on disk in front of its place.
    #[must_use]
    pub fn in_file(self, path: impl Into<std::path::PathBuf>) -> Self {
        self.within([Step::File(path.into())])
    }

    /// Puts words in front of its cause, such as the part of a container that was being read.
    #[must_use]
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.cause = format!("{subject}: {}", self.0.cause);
        self
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_steps(self.place(), f)?;
        write!(f, "{}{}", if self.place().is_empty() { "" } else { ": " }, self.cause())
    }
}

impl std::error::Error for Fault {}
