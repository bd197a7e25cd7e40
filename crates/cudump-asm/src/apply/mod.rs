//! Applies the functions of a text to a cubin. Whatever already is as the text says is left alone.

mod attributes;
mod calls;
mod editor;
mod function;
mod launch;
mod mbarriers;
mod mercury;
mod needs;
mod parameters;
mod resources;
mod scratch;

pub use editor::Editor;
pub use mercury::remove_mercury;
pub use needs::{first_number, registers_for};
pub use scratch::{add_functions, empty_cubin, oldest_toolkit};
