//! From text to bits. It runs the printer's own tables backwards, so every form that prints can be assembled.

mod defaults;
mod diagnostic;
mod encoder;
mod explanation;
mod layout;
mod line;
mod literal;
mod lookup;
mod matcher;
mod open_bits;
mod program;
mod repertoire;
mod scanner;
mod search;
mod statement;
mod trail;
mod warnings;
mod wording;

pub use diagnostic::{AssemblyError, Diagnostic, locate};
pub use layout::Layout;
pub use line::LineAssembler;
pub use program::Assembly;
pub use scanner::with_line_feeds;

use crate::{Instruction, InstructionSet};

impl InstructionSet {
    /// Assembles code that starts at address 0: the inverse of `nvdisasm -b`.
    ///
    /// The text has an instruction on each line, as a listing shows it or as people type it. It may have comments,
    /// labels, and the braces of dual issue. A line may start with a [`ControlCode`](crate::ControlCode). Without
    /// one, it waits for everything before it and stalls as long as it can. Bits that print nothing get the values
    /// that the compiler usually gives them. Control words are added, and instructions never are.
    ///
    /// ```
    /// use cudump_sass::InstructionSet;
    ///
    /// let sm_90 = InstructionSet::for_sm(90).unwrap();
    /// let assembly = sm_90.assemble("again: fadd r0, r0, 0.1\n@p0 bra `(again)\nexit").unwrap();
    /// assert_eq!(assembly.code.len(), 48);
    ///
    /// let error = sm_90.assemble("NOP\nFADE R0, R1, R2").unwrap_err();
    /// assert_eq!(error.to_string(), "2:1: `FADE` is no instruction; did you mean FADD?");
    /// ```
    pub fn assemble(&'static self, source: &str) -> Result<Assembly, AssemblyError> {
        program::Program::new(self, &scanner::with_line_feeds(source)).assemble()
    }

    /// Assembles one line of such text, for the instruction that is to stand at `address`.
    ///
    /// ```
    /// let sm_90 = cudump_sass::InstructionSet::for_sm(90).unwrap();
    /// let load = sm_90.encode("[B------:R-:W2:-:S01] LDG.E R2, desc[UR4][R2.64] ;", 0).unwrap();
    /// assert_eq!(load.word(), 0x000ea2000c1e1900_0000000402027981);
    /// ```
    pub fn encode(&'static self, text: &str, address: u64) -> Result<Instruction, Diagnostic> {
        LineAssembler::new(self).encode(text, address).map_err(|mut diagnostic| {
            diagnostic::locate(std::slice::from_mut(&mut diagnostic), text);
            diagnostic
        })
    }
}
