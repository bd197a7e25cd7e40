//! The list of launches and copies.

use std::io::{self, Write};

use cudump_core::bytes::Bytes;
use cudump_core::profile::{Event, Nanoseconds, Profile};
use cudump_core::style::{DIM, NAME};
use cudump_core::wording::{grouped, safe};

use super::cells;
use crate::terminal::Column::{Name, Right};
use crate::terminal::{Cell, Screen, Table};

/// A table is laid out as a whole, so a long list is many tables.
const ROWS_IN_A_TABLE: usize = 10_000;

pub fn write(
    profile: &Profile,
    events: &[Event],
    top: Option<usize>,
    out: &mut dyn Write,
    screen: Screen,
) -> io::Result<()> {
    if events.is_empty() && !profile.files.is_empty() {
        return writeln!(out, "There is no launch or copy.");
    }
    let (events, left_out) = events.split_at(events.len().min(top.unwrap_or(usize::MAX)));
    for events in events.chunk_by(|first, second| first.moment.file == second.moment.file) {
        if profile.files.len() > 1 {
            writeln!(out, "{}:", safe(&events[0].moment.file))?;
        }
        let has_timeline =
            profile.files.iter().any(|file| file.file == *events[0].moment.file && file.span_ns.is_some());
        for events in events.chunks(ROWS_IN_A_TABLE) {
            let titles = ["start", "time", "queued", "gpu", "stream", "grid", "block"].map(Right);
            let mut table = Table::new(titles.into_iter().chain([Name("what")]));
            events.iter().for_each(|event| table.row(row(profile, event, has_timeline)));
            table.write(out, screen)?;
        }
    }
    match left_out.len() {
        0 => Ok(()),
        more => writeln!(out, "{}", screen.paint(DIM, format_args!("and {} more", grouped(more)))),
    }
}

fn row(profile: &Profile, event: &Event, has_timeline: bool) -> [Cell; 8] {
    let what = match event.kernel {
        Some(index) => Cell::kernel(NAME, &profile.kernels[index].short_name, [""; 2]),
        None => {
            let details = [event.host_memory.map(str::to_owned), event.bytes.map(|bytes| Bytes(bytes).to_string())];
            details.into_iter().flatten().fold(event.kind.to_owned(), |text, detail| text + " " + &detail).into()
        }
    };
    [
        cells::optional((event.timed && has_timeline).then(|| Nanoseconds(event.moment.start_ns).exactly())),
        cells::optional(event.timed.then_some(Nanoseconds(event.moment.duration_ns))),
        event.queued_ns.map_or("".into(), |time| Cell::styled(DIM, Nanoseconds(time))),
        event.moment.gpu.into(),
        event.stream.into(),
        cells::grid(event.shape.as_ref()).into(),
        cells::block(event.shape.as_ref()).into(),
        what,
    ]
}
