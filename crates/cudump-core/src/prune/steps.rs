//! Has the input written again, with what the survey decides.

use std::path::Path;

use cudump_binary::Fault;

use super::answer::Pruning;
use super::options::Options;
use super::survey::Survey;
use crate::progress::Progress;
use crate::repack::repack;

/// Makes a library, program, package or folder smaller. `output` may be the input, and without one nothing is written.
///
/// After an error, no file has changed.
pub fn prune(input: &Path, output: Option<&Path>, options: &Options, progress: &Progress) -> Result<Pruning, Fault> {
    options.check()?;
    let mut survey =
        Survey::new(Pruning { input: input.display().to_string(), ..Pruning::default() }, options, progress);
    let repacked = repack(input, output, &mut survey, progress)?;
    survey.pruning.warnings.extend(repacked.warnings);
    Ok(Pruning {
        output: repacked.output,
        size: repacked.size,
        installed_size: repacked.installed_size,
        ..survey.finish()
    })
}
