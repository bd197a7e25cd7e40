//! The native part of the Python module. It hands out plain data, to which `python/cudump` gives types and words.
//!
//! All that reads a file or decodes runs without the interpreter's lock. What can fail in part returns its result with
//! a list of messages.

mod assembler;
mod binary;
mod commands;
mod convert;
mod instructions;
mod profiles;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::assembler::{assemble, editable, explain};
    #[pymodule_export]
    use super::binary::{BinaryHandle, EntryHandle, KernelHandle, listing, open};
    #[pymodule_export]
    use super::commands::{advise, check, diff, extract, info, patch, prune, runs_on, size};
    #[pymodule_export]
    use super::instructions::Line;
    #[pymodule_export]
    use super::profiles::{profile, recording};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyo3::pyfunction]
    fn safe(text: &str) -> String {
        cudump_core::wording::safe(text)
    }
}
