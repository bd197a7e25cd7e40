use cudump_binary::Fault;

use crate::assemble;
use crate::wording::count;

/// Why nothing was patched. Names in it come from files: escape control characters before showing it at a terminal.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be read or written, or the edit does not fit.
    #[error(transparent)]
    Fault(#[from] Fault),
    /// The edit is a text with mistakes or hazards.
    #[error("{error}")]
    Text {
        /// Each of them, with its place.
        error: assemble::Error,
        /// What their spans count in.
        text: String,
    },
    /// The edit fits several cubins that differ. Each of these places is a value for [`Options::at`](super::Options::at).
    #[error("the edit fits {} that are not all the same", count(.0.len(), "cubin"))]
    Ambiguous(Vec<String>),
}
