//! Looks for hazards in the code that has changed.

use cudump_binary::Fault;
use cudump_sass::Diagnostic;

use crate::source::{FunctionText, Source};

pub struct Changed<'a> {
    pub text: &'a FunctionText,
    pub section: usize,
    /// For each instruction, whether its control code was left out.
    pub is_open: Vec<bool>,
}

#[derive(Default)]
pub struct Findings {
    pub mistakes: Vec<Diagnostic>,
    pub hazards: Vec<Diagnostic>,
    pub doubts: Vec<Diagnostic>,
}

pub fn settle(_source: &Source, _cubin: &mut [u8], _changed: &[Changed<'_>]) -> Result<Findings, Fault> {
    Ok(Findings::default())
}
