//! Single instructions: from text to bits, and what they mean.

use cudump_core::assemble::{Diagnostic, Error};
use cudump_core::code_name::parse_target;
use cudump_core::json::Document;
use cudump_core::wording::safe;
use pyo3::prelude::*;

use crate::convert::bad_argument;

/// The code, the warnings and the errors.
#[pyfunction]
pub fn assemble(python: Python<'_>, source: &[u8], arch: &str) -> PyResult<(Vec<u8>, Vec<String>, Vec<String>)> {
    let target = parse_target(arch).map_err(bad_argument)?;
    let messages = |diagnostics: &[Diagnostic]| diagnostics.iter().map(safe).collect();
    match python.detach(|| cudump_core::assemble::assemble_raw(source, target)) {
        Ok(assembly) => Ok((assembly.code, messages(&assembly.warnings), Vec::new())),
        Err(Error::Source(error)) => Ok((Vec::new(), Vec::new(), messages(&error.diagnostics))),
        Err(other) => Err(bad_argument(other)),
    }
}

#[pyfunction]
pub fn explain(subject: &str, arch: Option<&str>, address: Option<u64>, control: Option<u64>) -> PyResult<String> {
    let mut options = cudump_core::explain::Options::default();
    options.arch = arch.map(parse_target).transpose().map_err(bad_argument)?;
    (options.address, options.control) = (address, control);
    Ok(Document::new("explain", &cudump_core::explain(subject, &options).map_err(bad_argument)?).to_text())
}
