//! Reads recorded GPU profiles into one model, the [`Recording`]. It knows no instructions.
//!
//! | Recorded by | Reader |
//! |---|---|
//! | nvprof, the Visual Profiler, or Nsight Systems and exported | [`read_database`] |
//! | PyTorch's profiler | [`read_trace`] |
//! | Nsight Compute | [`read_report`] |
//!
//! [`Container::of`] tells which one a file needs. A reader fails only if it can make nothing of the file. Otherwise it
//! returns what it could read, and lists the damage in [`Recording::faults`].
#![warn(missing_docs)]

mod builder;
mod container;
mod counts;
mod database;
mod events;
mod recording;
mod report;
mod trace;

pub use container::Container;
pub use counts::{Accesses, Counts, FunctionCounts, Measurement, Module, SourceFile, Stall, Stalls};
pub use database::read_database;
pub use events::{
    Activity, Call, Copy, Correlation, Device, Direction, HostMemory, Kernel, Launch, Range, RangeKind, Shape, Span,
    Stream, Text, Thread, Work,
};
pub use recording::{Format, Recording};
pub use report::read_report;
pub use trace::read_trace;
