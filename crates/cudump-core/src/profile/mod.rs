//! Where the time went in recorded profiles, and what to look at.
//!
//! [`profile()`] sums up. [`recording()`] gives every event, in the [`model`] that all formats share.

mod answer;
mod binary;
mod comparison;
mod device_time;
mod findings;
mod host;
mod kernel_names;
mod listing;
mod options;
mod selection;
mod summary;
mod tables;

pub use answer::{
    CallTime, Code, CopyTime, Event, FileSummary, Finding, GpuTime, KernelTime, LaunchShape, Measurements, Moment,
    Profile, RangeTime, Rule, ShapeTime, Times,
};
pub(crate) use comparison::compare;
pub use comparison::{KernelFigures, TimeChange, TimeDiff};
pub use cudump_profile as model;
pub use options::Options;
pub use summary::profile;

pub use crate::inputs::recording;
pub use crate::kernel::measured::{Figures, LineFigures, MeasuredKernel, Recorded, Waste};
pub use crate::nanoseconds::Nanoseconds;
