//! The native part of the Python module. It hands out plain data, to which `python/cudump` gives types and words.
//!
//! All that reads a file or decodes runs without the interpreter's lock. What can fail in part returns its result with
//! a list of messages.

mod binary;
mod instructions;

use std::ffi::OsString;
use std::path::PathBuf;

use cudump::internal::{self, Source};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

type Partial<T> = (T, Vec<String>);

#[derive(FromPyObject)]
enum Input {
    Bytes(PyBackedBytes),
    Path(PathBuf),
}

fn partial<T>(result: cudump::Result<T>) -> Partial<T> {
    match result {
        Ok(whole) => (whole, Vec::new()),
        Err(error) => {
            let messages = error.messages().to_vec();
            (error.into_partial(), messages)
        }
    }
}

impl Input {
    fn source(&self, name: &str) -> Source {
        match self {
            Self::Bytes(bytes) => Source::in_memory(name, &**bytes),
            Self::Path(path) => Source::at(path),
        }
    }
}

#[pyfunction]
fn runs_on(python: Python<'_>, input: Input, options: Vec<OsString>) -> PyResult<String> {
    python.detach(|| internal::runs_on(&[input.source("<bytes>")], &options)).map_err(PyValueError::new_err)
}

#[pyfunction]
fn size(python: Python<'_>, input: Input, options: Vec<OsString>) -> PyResult<String> {
    python.detach(|| internal::size(&[input.source("<bytes>")], &options)).map_err(PyValueError::new_err)
}

#[pyfunction]
fn diff(python: Python<'_>, old: Input, new: Input, options: Vec<OsString>) -> PyResult<String> {
    let diff = || internal::diff(&[old.source("<old>"), new.source("<new>")], &options);
    python.detach(diff).map_err(PyValueError::new_err)
}

#[pyfunction]
fn html(python: Python<'_>, colored: &str) -> String {
    python.detach(|| internal::html(colored))
}

#[pyfunction]
fn safe(text: &str) -> String {
    internal::safe(text)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::binary::{Binary, Entry, Kernel, listing, open};
    #[pymodule_export]
    use super::instructions::Line;
    #[pymodule_export]
    use super::{diff, html, runs_on, safe, size};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
