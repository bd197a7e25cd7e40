//! The language in which cudump's instruction sets are described, and its table compiler.
//!
//! This crate serves the build script of `cudump-sass` and the project's prober. It has no stable interface.
#![doc(hidden)]
#![forbid(unsafe_code)]

mod bits;
mod compile;
mod description;
mod domain;
mod error;
mod form;
mod number;
mod resolve;
mod syntax;

pub use bits::Bits;
pub use compile::{Compiled, compile};
pub use description::{Architecture, Description, FormSource, InstructionSet};
pub use domain::{Domain, Pattern, cover};
pub use error::{Error, Location};
pub use form::{Barriers, Case, Choice, Form, Piece, Table, Template, Test};
pub use number::{FloatFormat, Kind, Number, RegisterClass};
