//! What a change did to the machine code.

mod alignment;
mod answer;
mod comparison;
mod fingerprint;
mod hunks;
mod options;
mod pairing;
mod regression;

pub use alignment::{ChangeKind, Ignored};
pub use answer::{Change, Diff, TargetTotals};
#[doc(hidden)]
pub use comparison::{Comparison, with_comparison};
pub use hunks::{Hunk, HunkLine, Side};
pub use options::Options;
pub use regression::Regression;

use crate::inputs::Input;
use crate::progress::Progress;

/// Compares the kernels of two builds.
pub fn diff(old: &Input, new: &Input, options: &Options, progress: &Progress) -> Diff {
    let (diff, errors) = with_comparison([old, new], options, progress, |comparison| comparison.compare(options.hunks));
    Diff { same: diff.same && errors.is_empty(), errors, ..diff }
}
