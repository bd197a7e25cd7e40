//! The page of `view`, `report` and `diff -o`, and the parts that it asks for by name.
//!
//! | Part | Holds |
//! |---|---|
//! | `index` | What was opened, and which other parts there are |
//! | `kernels/N` | The rows of the table from N on, as far as they are known |
//! | `sizes`, `gpus` | The rest of the overview |
//! | `code/N`, `findings/N` | One row's listing, and what `check` and `advise` say of it |
//! | `profile`, `timeline/N` | The sum of the profiles, and the events of one |
//! | `change/N` | One kernel of two builds |

pub mod code;
pub mod findings;
pub mod overview;
pub mod page;
mod paths;
pub mod profile;
mod ptx;
mod rows;
mod source;
mod subject;
pub mod timeline;

pub use paths::Paths;
pub use rows::{NAME_WIDTH, Row, Rows};
pub use subject::{Cubins, Subject};
