use serde::Serialize;

/// A size in bytes.
#[derive(Debug, Serialize, Default, Clone, Copy)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SizeChange {
    /// Before the change.
    pub before: u64,
    /// After it.
    pub after: u64,
}
