//! A cubin taken apart so that it can be changed and written again. Unchanged, it gives the same bytes.
// The fields are those of ELF.
#![allow(missing_docs)]

mod layout;
mod parts;
mod read;
mod tables;
mod write;

pub use parts::{CubinDraft, DraftHeader, DraftSection, DraftSegment};
pub use tables::{DraftAttribute, DraftSymbol};
