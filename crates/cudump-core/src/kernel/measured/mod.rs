//! What a profile measured of a function, by instruction, source line and loop.

mod answer;
mod charges;
mod stalls;
mod table;

pub use answer::{Figures, LineFigures, MeasuredKernel, Recorded, Waste, own_line};
pub use charges::{Measured, MeasuredInstruction};
pub use stalls::explain_stall;
pub use table::{describe_recorded, instruction_note, line_rows, main_stall, share, short_count};
