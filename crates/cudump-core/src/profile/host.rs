//! What a host thread was in at some time.

use cudump_profile::{Call, Range, Recording, Span};

/// Of deeper nests only the inner part is looked at.
const MAX_DEPTH: usize = 256;

/// Goes through calls or ranges once, so it has to be asked in the order of time.
pub struct Sweep<'r, T> {
    coming: &'r [T],
    /// For each thread, those that have started and may not have ended, innermost last.
    open: Vec<Vec<&'r T>>,
    place: fn(&T) -> (Span, u32),
}

impl<'r> Sweep<'r, Call> {
    pub fn calls(recording: &'r Recording) -> Self {
        let open = vec![Vec::new(); recording.threads.len()];
        Self { coming: &recording.calls, open, place: |call| (call.span, call.thread) }
    }
}

impl<'r> Sweep<'r, Range> {
    pub fn ranges(recording: &'r Recording) -> Self {
        let open = vec![Vec::new(); recording.threads.len()];
        Self { coming: &recording.ranges, open, place: |range| (range.span, range.thread) }
    }
}

impl<'r, T> Sweep<'r, T> {
    /// Those of a thread that have started by `time` and not ended before it, innermost first.
    pub fn at(&mut self, time: u64, thread: u32) -> impl Iterator<Item = &'r T> {
        let place = self.place;
        let close = |open: &mut Vec<&T>, time| while open.pop_if(|last| place(last).0.end < time).is_some() {};
        while let Some((next, rest)) = self.coming.split_first().filter(|(next, _)| place(next).0.start <= time) {
            let (span, thread) = place(next);
            close(&mut self.open[thread as usize], span.start);
            self.open[thread as usize].push(next);
            self.coming = rest;
        }
        let open = &mut self.open[thread as usize];
        close(open, time);
        open.iter().rev().take(MAX_DEPTH).copied().filter(move |event| place(event).0.end >= time)
    }
}
