//! What a change did to the machine code.

mod alignment;
mod answer;
mod comparison;
mod digest;
mod fingerprint;
mod hunks;
mod options;
mod pairing;
mod profiles;
mod ptx;
mod regression;
mod survey;
mod unmoved;
mod variables;

pub use alignment::{ChangeKind, Ignored};
pub use answer::{Change, Diff, TargetTotals};
#[doc(hidden)]
pub use comparison::{Comparison, with_comparison};
pub use hunks::{Hunk, HunkLine, Side};
pub use options::Options;
#[doc(hidden)]
pub use profiles::Timing;
pub use ptx::PtxKernel;
pub use regression::Regression;
pub use variables::ChangedVariable;

use crate::inputs::Input;
use crate::progress::Progress;

/// Compares the kernels of two builds, and of two profiles their times too.
pub fn diff(old: &Input, new: &Input, options: &Options, progress: &Progress) -> Diff {
    let timing = Timing::new([old, new], options, progress);
    let (diff, errors) = match timing.has_code {
        true => with_comparison([old, new], options, progress, |comparison| comparison.compare(options.hunks)),
        false => Default::default(),
    };
    let (diff, errors) = (timing.join(diff), timing.with_faults(errors));
    Diff { same: diff.same && errors.is_empty(), errors, ..diff }
}
