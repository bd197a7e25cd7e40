use crate::gpus::{Driver, Gpu};
use crate::names::Pattern;

/// What to ask of `runs_on`. The default is a table of all GPUs.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The GPUs to judge for. Without any, all are, with counts alone.
    pub gpus: Vec<&'static Gpu>,
    /// Without one, each GPU has the newest that exists for it.
    pub driver: Option<Driver>,
    /// Whether to count JIT compilation as a failure.
    pub no_jit: bool,
    /// Whether to also list the stubs that are real only for other generations of GPUs.
    pub deep: bool,
    /// Kernels that are never launched there.
    pub allow: Vec<Pattern>,
    /// Files that are never loaded there.
    pub allow_file: Vec<Pattern>,
}

impl Options {
    pub(super) fn allows_file(&self, name: &str) -> bool {
        self.allow_file.iter().any(|pattern| pattern.matches_text(name))
    }
}
