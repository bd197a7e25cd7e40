//! What a person wants to know of one function: its figures, and its listing with notes.

mod annotate;
mod arrows;
mod listing;
pub mod loops;
mod matrix;
pub mod measured;
mod memory;
mod notes;
pub mod reading;
pub mod search;
mod single;
mod site;
mod source_text;
mod spill_places;
mod summary;
mod tally;
mod unit;
mod view;

pub use listing::{FunctionListing, ListedLine, Moving, Portable, describe_schedule};
pub(crate) use memory::Memory;
pub use single::{Single, refuse_several};
pub use site::{FunctionName, Site, SourcePlace};
pub use source_text::SourceTexts;
pub use summary::{KernelSummary, LaunchShape, Traffic};
pub use tally::class_name;
pub use unit::{Function, Unit};
pub use view::{Columns, View};
