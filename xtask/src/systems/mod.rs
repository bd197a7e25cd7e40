//! Builds the Rust tests for another system, and runs them on this one.

pub mod arm;
mod suite;
pub mod windows;

pub use suite::Options;
