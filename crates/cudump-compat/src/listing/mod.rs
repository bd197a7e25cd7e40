//! Listings of machine code in NVIDIA's layout.
//!
//! The column of the hex words depends on the longest instruction of a whole cubin, so a listing takes two passes:
//! [`Disassembly`] turns words into compact text, in parallel, and then lays it out a batch at a time, in parallel too.

mod decoder;
mod disassembly;
pub mod header_flags;
mod lines;
pub mod margin;
mod spelling;

pub use decoder::{Block, Decoder};
pub use disassembly::{Disassembly, SpelledPart};
pub use lines::{Frame, Lines};

/// For what lies in no order, and is read a little later.
#[inline(always)]
fn prefetch<T>(#[allow(unused_variables)] place: &T) {
    #[cfg(target_arch = "x86_64")]
    safe_arch::prefetch_t0(place);
}
