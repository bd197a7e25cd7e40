//! Turns a cubin into text that can be edited, and that text into a cubin.
//!
//! The text has two parts. Its functions say what is wanted: code, and everything that holds an address of that code.
//! The rest is the cubin without its code. Assembling applies the functions to such a base, and leaves alone whatever
//! already is as they say, so text that was not edited gives the same bytes. The base can also be a whole cubin, or an
//! empty one.
//!
//! This crate serves cudump, and any release may change it. The text is stable.

mod apply;
mod assemble;
mod debug;
mod encode;
mod fingerprint;
mod holders;
mod marks;
mod movement;
mod parse;
mod places;
mod print;
mod references;
mod resources;
mod satellites;
mod scheduling;
mod soundness;
mod source;
mod study;
mod words;

pub use assemble::{Assembled, Error, Options};
pub use fingerprint::Origin;
pub use print::{print_cubin, print_functions};
pub use source::Source;
