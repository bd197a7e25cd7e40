//! Makes a long text on several threads, and hands it on in order.

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Condvar, Mutex};

use super::pool::threads;

const BUFFERS_PER_THREAD: usize = 4;

/// Makes a text in `count` pieces, for which `fill` gets an empty buffer of `capacity`. Whichever thread has made the next
/// piece also consumes it, so it stays in that processor's cache and no thread has to be woken for it.
pub fn in_pieces<Error: Send>(
    count: usize,
    capacity: usize,
    fill: impl Fn(usize, &mut Vec<u8>) + Sync,
    consume: impl FnMut(&[u8]) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let pool = (count > 2).then(threads).flatten();
    let workers = pool.map_or(1, |pool| pool.current_num_threads().min(count / 2));
    let (filled, spare) = (BTreeMap::new(), vec![Vec::new(); workers]);
    let pieces = Mutex::new(Pieces { count, started: 0, consumed: 0, filled, spare, outcome: Ok(()) });
    let (consume, has_room, window) = (Mutex::new(consume), Condvar::new(), BUFFERS_PER_THREAD * workers);
    let lock = || pieces.lock().expect("no thread panics with the lock");
    let is_full = |state: &mut Pieces<Error>| state.started < state.count && state.started - state.consumed >= window;
    let take_turns = |worker: usize| {
        let mut state = lock();
        loop {
            state = has_room.wait_while(state, is_full).expect("no thread panics with the lock");
            let index = state.started;
            if index >= state.count {
                return;
            }
            state.started += 1;
            let mut buffer = state.spare[worker].pop().unwrap_or_else(|| Vec::with_capacity(capacity));
            drop(state);
            buffer.clear();
            fill(index, &mut buffer);
            state = lock();
            state.filled.insert(index, (worker, buffer));
            while let Some((owner, buffer)) = state.take_next() {
                drop(state);
                let outcome = consume.lock().expect("nothing is consumed after a panic")(&buffer);
                state = lock();
                if is_full(&mut state) {
                    has_room.notify_all();
                }
                state.count = if outcome.is_ok() { state.count } else { 0 };
                (state.consumed, state.outcome) = (state.consumed + 1, outcome);
                state.spare[owner].push(buffer);
            }
        }
    };
    // The others would wait for ever for the piece of a thread that has panicked.
    let work = |worker| {
        panic::catch_unwind(AssertUnwindSafe(|| take_turns(worker))).unwrap_or_else(|panic| {
            lock().count = 0;
            has_room.notify_all();
            panic::resume_unwind(panic)
        })
    };
    match pool {
        None => work(0),
        Some(pool) => pool.in_place_scope(|scope| {
            (1..workers).for_each(|worker| scope.spawn(move |_| work(worker)));
            work(0);
        }),
    }
    pieces.into_inner().expect("no thread panics with the lock").outcome
}

struct Pieces<Error> {
    /// It drops to 0 at a failure.
    count: usize,
    started: usize,
    consumed: usize,
    /// A buffer goes back to the worker that filled it, in whose cache it is.
    filled: BTreeMap<usize, (usize, Vec<u8>)>,
    spare: Vec<Vec<Vec<u8>>>,
    outcome: Result<(), Error>,
}

impl<Error> Pieces<Error> {
    fn take_next(&mut self) -> Option<(usize, Vec<u8>)> {
        self.filled.remove(&self.consumed).filter(|_| self.consumed < self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_come_in_order_and_stop_at_a_failure() {
        let fill = |index: usize, buffer: &mut Vec<u8>| buffer.extend(index.to_string().repeat(index % 50).bytes());
        let mut text = Vec::new();
        in_pieces(5000, 0, fill, |piece| std::io::Write::write_all(&mut text, piece)).unwrap();
        assert_eq!(text, String::from_iter((0..5000).map(|index| index.to_string().repeat(index % 50))).as_bytes());

        let mut calls = 0;
        let fail_once = |_: &[u8]| {
            calls += 1;
            if calls == 100 { Err("full") } else { Ok(()) }
        };
        assert_eq!(in_pieces(usize::MAX, 0, |_, _| (), fail_once), Err("full"));
        assert_eq!(calls, 100);
    }

    #[test]
    #[should_panic = "in a piece"]
    fn a_panic_in_one_piece_ends_all_threads() {
        let _ = in_pieces(usize::MAX, 0, |index, _| assert!(index != 100, "in a piece"), |_| Ok::<_, ()>(()));
    }
}
