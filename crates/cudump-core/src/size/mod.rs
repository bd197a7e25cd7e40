//! Where the bytes go, and what would save some.

mod answer;
mod debug_information;
mod duplicates;
mod estimates;
mod host;
mod image;
mod ledger;
mod measure;
mod row_names;
mod savings;
mod usage;

pub use answer::{
    Against, Amount, Breakdown, Dimension, Duplicate, DuplicateKind, DuplicatePlace, InputSize, KernelBytes,
    Recompression, Row, Savings, Sizes, TargetSaving, Usage,
};
use ledger::{Ledger, Side};
use measure::Measurer;
#[doc(hidden)]
pub use row_names::{DEBUG_INFORMATION, RELOCATABLE, SHARED};

use crate::inputs::Input;
use crate::progress::Progress;

/// How `size` divides the bytes.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// What to divide by, outermost first. Without any, there is a breakdown each by file, arch and template.
    pub by: Vec<Dimension>,
    /// Whether to divide the relocatable code too, which is otherwise one row.
    pub relocatable: bool,
    /// An older build to compare with.
    pub against: Option<Input>,
    /// The bytes on disk above which an input is marked as too large.
    pub max: Option<u64>,
    /// Profiles, to tell which kernels were never launched.
    pub used_by: Vec<Input>,
}

/// Tells where the bytes of the inputs go, and what would save some.
pub fn size(inputs: &[Input], options: &Options, progress: &Progress) -> Sizes {
    use Dimension::{Arch, File, Template};
    let mut by = Vec::new();
    for dimension in &options.by {
        by.extend((!by.contains(dimension)).then_some(*dimension));
    }
    let mut ledger = Ledger::new(if by.is_empty() { vec![vec![File], vec![Arch], vec![Template]] } else { vec![by] });
    let mut errors = Vec::new();
    let paths = &Vec::from_iter(inputs.iter().map(|input| input.path().to_owned()));

    let mut new = Measurer::new(Side::New, options.relocatable, paths, &mut ledger, progress, &mut errors);
    let inputs = inputs.iter().zip(paths).map(|(input, path)| {
        let size = new.input(input);
        InputSize { path: path.display().to_string(), size, over_max: options.max.is_some_and(|max| size > max) }
    });
    let inputs = inputs.collect();
    let measure::Findings { total, device_code, copies, savings } = new.finish();
    let against = options.against.as_ref().map(|input| {
        let mut old = Measurer::new(Side::Old, options.relocatable, paths, &mut ledger, progress, &mut errors);
        Against { path: input.path().display().to_string(), size: old.input(input), total: old.finish().total }
    });

    let mut breakdowns = ledger.breakdowns(against.is_some());
    // The table of one file would only repeat the total.
    breakdowns.retain(|breakdown| !options.by.is_empty() || breakdown.by != [File] || breakdown.rows.len() > 1);
    let has_profiles = !options.used_by.is_empty();
    let usage = has_profiles.then(|| usage::find(&options.used_by, &copies, &ledger, progress, &mut errors)).flatten();
    let duplicates = duplicates::find(copies, &ledger);
    let max = options.max;
    Sizes { inputs, total, device_code, against, max, breakdowns, duplicates, savings: savings.finish(), usage, errors }
}
