//! The hazard check and the scheduler, on code that is written out and on the project's compiled kernels.

mod compiled;
mod findings;
mod scheduling;
mod source;
