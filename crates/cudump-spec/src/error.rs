use std::fmt;
use std::sync::Arc;

/// A line of a description.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub file: Arc<str>,
    pub line: usize,
}

impl Location {
    pub(crate) fn error(&self, message: impl Into<String>) -> Error {
        Error::Invalid { location: self.clone(), message: message.into() }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{location}: {message}")]
    Invalid { location: Location, message: String },
    #[error("the description has no `{0}` line")]
    Missing(&'static str),
    #[error("cannot read the description: {0}")]
    Io(#[from] std::io::Error),
}
