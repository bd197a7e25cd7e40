//! The names of kernels: demangled, shortened, matched, and suggested.

mod demangle;
mod pattern;
mod short;
mod term;

pub use demangle::{
    demangle, demangle_both, demangle_briefly, id_of, identity, some_of, spell_id, template_of, without_hashes,
};
pub use pattern::{Pattern, nearest};
pub use short::{ShortName, ShortNames};
