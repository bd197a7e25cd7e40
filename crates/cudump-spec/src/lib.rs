//! The description language.
