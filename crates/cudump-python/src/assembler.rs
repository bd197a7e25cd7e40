//! From machine code to text that can be edited and back, and what an instruction means.

use cudump_core::assemble::{Diagnostic, Error, Options, assemble_raw};
use cudump_core::code_name::parse_target;
use cudump_core::json::Document;
use cudump_core::wording::safe;
use cudump_core::{Progress, ordered};
use pyo3::prelude::*;

use crate::convert::{IN_MEMORY, Partial, PathOrBytes, QueryFields, bad_argument, partial};

/// The cubin, or with `arch` the bare code; the warnings; and the errors.
#[pyfunction]
pub fn assemble(
    python: Python<'_>,
    source: &[u8],
    arch: Option<&str>,
    allow_hazards: bool,
) -> PyResult<(Vec<u8>, Vec<String>, Vec<String>)> {
    let (target, mut options) = (arch.map(parse_target).transpose().map_err(bad_argument)?, Options::default());
    options.allow_hazards = allow_hazards;
    let assembled = python.detach(|| match target {
        Some(target) => assemble_raw(source, target).map(|raw| (raw.code, raw.warnings)),
        None => cudump_core::assemble(source, &options).map(|whole| (whole.cubin, whole.warnings)),
    });
    let messages = |diagnostics: &[Diagnostic]| diagnostics.iter().map(safe).collect();
    match assembled {
        Ok((bytes, warnings)) => Ok((bytes, messages(&warnings), Vec::new())),
        Err(Error::Source(error) | Error::Hazards(error)) => Ok((Vec::new(), Vec::new(), messages(&error.diagnostics))),
        Err(other) => Err(bad_argument(other)),
    }
}

#[pyfunction]
pub fn editable(
    python: Python<'_>,
    source: PathOrBytes,
    query: QueryFields,
    module: Option<usize>,
) -> PyResult<Partial<String>> {
    let (inputs, mut options) = ([source.input(IN_MEMORY)], cudump_core::editable::Options::default());
    (options.query, options.module) = (query.query()?, module);
    let print = || partial(cudump_core::editable(&inputs, &options, &Progress::hidden()));
    Ok(python.detach(|| ordered::with_deep_stack(print)))
}

#[pyfunction]
pub fn explain(subject: &str, arch: Option<&str>, address: Option<u64>, control: Option<u64>) -> PyResult<String> {
    let mut options = cudump_core::explain::Options::default();
    options.arch = arch.map(parse_target).transpose().map_err(bad_argument)?;
    (options.address, options.control) = (address, control);
    Ok(Document::new("explain", &cudump_core::explain(subject, &options).map_err(bad_argument)?).to_text())
}
