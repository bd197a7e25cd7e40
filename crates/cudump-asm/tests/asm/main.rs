//! Tests of the editable text, on cubins that `fixtures/build` has made and on text that the tests write.

mod help;
mod mistakes;
mod moves;
mod old_gpus;
mod resources;
mod round_trip;
mod scheduling;
mod scratch;
