//! The names of kernels: demangled, shortened, matched, and suggested.

mod demangle;
mod pattern;
mod short;
mod term;

pub use demangle::{demangle, demangle_briefly, id_of, some_of, template_of, without_hashes};
pub use pattern::{Pattern, nearest};
pub use short::{ShortName, ShortNames};
