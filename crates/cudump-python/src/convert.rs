//! What goes in and out of all the module's functions.

use std::path::PathBuf;

use cudump_core::wording::safe;
use cudump_core::{Input, Query, code_name};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

pub const IN_MEMORY: &str = "<bytes>";

/// A result, and a message for each fault.
pub type Partial<T> = (T, Vec<String>);

#[derive(FromPyObject)]
pub enum PathOrBytes {
    Bytes(PyBackedBytes),
    Path(PathBuf),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct QueryFields {
    names: Vec<String>,
    architectures: Vec<String>,
    device_functions: bool,
    relocatable: bool,
}

impl PathOrBytes {
    pub fn input(&self, name_in_memory: &str) -> Input {
        match self {
            Self::Bytes(bytes) => Input::in_memory(name_in_memory, &**bytes),
            Self::Path(path) => Input::at(path),
        }
    }
}

impl QueryFields {
    pub fn query(&self) -> PyResult<Query> {
        let mut query = Query::default().device_functions(self.device_functions).relocatable(self.relocatable);
        for text in &self.architectures {
            query = query.arch(code_name::parse_target(text).map_err(bad_argument)?);
        }
        Ok(self.names.iter().fold(query, |query, name| query.name(name)))
    }
}

pub fn partial<T>(result: cudump_core::Result<T>) -> Partial<T> {
    match result {
        Ok(whole) => (whole, Vec::new()),
        Err(error) => {
            let messages = error.messages().to_vec();
            (error.into_partial(), messages)
        }
    }
}

pub fn bad_argument(cause: impl std::fmt::Display) -> PyErr {
    PyValueError::new_err(safe(cause))
}
