//! Figures as the tables of a profile show them.

use cudump_core::profile::{LaunchShape, Nanoseconds, Times};
use cudump_core::style::{DIM, DOUBTFUL};
use cudump_core::wording::{grouped, percent, sides};

use crate::terminal::Cell;

/// A time is unknown if no call has one.
pub fn time(times: &Times, nanoseconds: u64) -> Cell {
    if times.untimed_calls == times.calls { Cell::styled(DOUBTFUL, "?") } else { Nanoseconds(nanoseconds).into() }
}

pub fn share(part: u64, whole: u64) -> Cell {
    Cell::styled(DIM, if whole == 0 { String::new() } else { percent(part, whole) })
}

pub fn number(count: u64) -> Cell {
    grouped(count as usize).into()
}

/// The standard deviation as a part of the mean.
pub fn spread(times: &Times) -> Cell {
    match times.calls - times.untimed_calls > 1 && times.mean_ns > 0 {
        true => Cell::styled(DIM, format_args!("±{:.0}%", 100.0 * times.deviation_ns as f64 / times.mean_ns as f64)),
        false => "".into(),
    }
}

pub fn grid(shape: Option<&LaunchShape>) -> String {
    shape.map(|shape| sides(shape.grid)).unwrap_or_default()
}

pub fn block(shape: Option<&LaunchShape>) -> String {
    shape.map(|shape| sides(shape.block)).unwrap_or_default()
}

/// Nothing for what was not recorded.
pub fn optional(value: Option<impl ToString>) -> Cell {
    value.map(|value| value.to_string()).unwrap_or_default().into()
}

pub fn total(times: impl IntoIterator<Item = u64>) -> u64 {
    times.into_iter().fold(0, u64::saturating_add)
}
