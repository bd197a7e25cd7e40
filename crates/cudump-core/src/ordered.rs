//! Prepares items on several threads and consumes them in order, with a bounded amount of work in flight.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroUsize;
use std::panic::AssertUnwindSafe;
use std::sync::{Condvar, Mutex, OnceLock, mpsc};
use std::{env, panic, process, thread};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Less work than this is done sooner than threads start.
const WORK_FOR_THREADS: u64 = 256 << 10;
/// No further item is started while this much is under way or waiting to be consumed, unless there is only one.
const WORK_IN_FLIGHT_PER_THREAD: u64 = 3 << 20;
const ITEMS_IN_FLIGHT_PER_THREAD: usize = 16;
/// So that the heap does not follow the number of processors.
const MAX_WORK_IN_FLIGHT: u64 = 48 << 20;
/// Opening a file takes as long as reading this much of it.
const WORK_OF_A_FILE: u64 = 4 << 10;
const BUFFERS_PER_THREAD: usize = 4;
/// Starting more takes longer than most commands do.
const MAX_THREADS: usize = 32;
/// Even when more are asked for.
const MAX_JOBS: usize = 256;
/// As much as the main thread has on Linux, because demangling goes deep.
pub const STACK_SIZE: usize = 8 << 20;
static JOBS: OnceLock<usize> = OnceLock::new();

/// `work` tells how many bytes `prepare` goes through for an item. `consume` runs on the calling thread.
pub fn for_each<Item: Send, Prepared: Send, Error>(
    items: impl Iterator<Item = Item>,
    work: impl Fn(&Item) -> u64,
    prepare: impl Fn(Item) -> Prepared + Sync,
    mut consume: impl FnMut(Prepared) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut items = items.peekable();
    let mut work_done = 0_u64;
    while let Some(item) = items.next_if(|item| work_done.saturating_add(work(item)) < WORK_FOR_THREADS) {
        work_done += work(&item);
        consume(prepare(item))?;
    }
    let Some(pool) = items.peek().and_then(|_| threads()) else {
        return items.try_for_each(|item| consume(prepare(item)));
    };

    pool.in_place_scope_fifo(|scope| {
        let max_items = ITEMS_IN_FLIGHT_PER_THREAD * pool.current_num_threads();
        let max_work = MAX_WORK_IN_FLIGHT.min(WORK_IN_FLIGHT_PER_THREAD * pool.current_num_threads() as u64);
        let mut queue = VecDeque::new();
        let mut work_in_flight = 0;
        loop {
            while queue.len() < 2 || (queue.len() < max_items && work_in_flight < max_work) {
                let Some(item) = items.next() else { break };
                let work = work(&item).min(max_work);
                let (sender, receiver) = mpsc::sync_channel(1);
                let prepare = &prepare;
                // Nobody receives once `consume` has failed.
                let job = move || drop(sender.send(prepare(item)));
                if work == 0 {
                    job()
                } else {
                    scope.spawn_fifo(|_| job())
                }
                work_in_flight += work;
                queue.push_back((work, receiver));
            }
            let Some((work, receiver)) = queue.pop_front() else { return Ok(()) };
            // A job that sent nothing has panicked, which the scope passes on.
            let Ok(prepared) = receiver.recv() else { return Ok(()) };
            consume(prepared)?;
            work_in_flight -= work;
        }
    })
}

/// As [`for_each`], for files to be read. Small ones go in runs, because handing one over costs more than reading it.
pub fn for_each_file<Item: Sync, Prepared: Send, Error>(
    files: &[Item],
    size: impl Fn(&Item) -> u64,
    prepare: impl Fn(&Item) -> Prepared + Sync,
    mut consume: impl FnMut(Prepared) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut rest = files;
    let runs = std::iter::from_fn(|| {
        let mut work = 0_u64;
        let is_full = |file| {
            work = work.saturating_add(size(file)).saturating_add(WORK_OF_A_FILE);
            work >= WORK_FOR_THREADS
        };
        let length = rest.iter().position(is_full).map_or(rest.len(), |last| last + 1);
        // A large file is mapped, so it takes a thread and no more of the heap.
        Some((rest.split_off(..length).filter(|run| !run.is_empty())?, work.min(WORK_IN_FLIGHT_PER_THREAD)))
    });
    let prepare = |(run, _): (&[Item], u64)| Vec::from_iter(run.iter().map(&prepare));
    for_each(runs, |run| run.1, prepare, |run| run.into_iter().try_for_each(&mut consume))
}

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
    let (filled, spare) = Default::default();
    let pieces = Mutex::new(Pieces { count, started: 0, consumed: 0, filled, spare, outcome: Ok(()) });
    let (consume, has_room, window) = (Mutex::new(consume), Condvar::new(), BUFFERS_PER_THREAD * workers);
    let lock = || pieces.lock().expect("no thread panics with the lock");
    let is_full = |state: &mut Pieces<Error>| state.started < state.count && state.started - state.consumed >= window;
    let take_turns = || {
        let mut state = lock();
        loop {
            state = has_room.wait_while(state, is_full).expect("no thread panics with the lock");
            let index = state.started;
            if index >= state.count {
                return;
            }
            state.started += 1;
            let mut buffer = state.spare.pop().unwrap_or_else(|| Vec::with_capacity(capacity));
            drop(state);
            buffer.clear();
            fill(index, &mut buffer);
            state = lock();
            state.filled.insert(index, buffer);
            while let Some(buffer) = state.take_next() {
                drop(state);
                let outcome = consume.lock().expect("nothing is consumed after a panic")(&buffer);
                state = lock();
                if is_full(&mut state) {
                    has_room.notify_all();
                }
                state.count = if outcome.is_ok() { state.count } else { 0 };
                (state.consumed, state.outcome) = (state.consumed + 1, outcome);
                state.spare.push(buffer);
            }
        }
    };
    // The others would wait for ever for the piece of a thread that has panicked.
    let work = || {
        panic::catch_unwind(AssertUnwindSafe(&take_turns)).unwrap_or_else(|panic| {
            lock().count = 0;
            has_room.notify_all();
            panic::resume_unwind(panic)
        })
    };
    match pool {
        None => work(),
        Some(pool) => pool.in_place_scope(|scope| {
            (1..workers).for_each(|_| scope.spawn(|_| work()));
            work();
        }),
    }
    pieces.into_inner().expect("no thread panics with the lock").outcome
}

struct Pieces<Error> {
    /// It drops to 0 at a failure.
    count: usize,
    started: usize,
    consumed: usize,
    filled: BTreeMap<usize, Vec<u8>>,
    spare: Vec<Vec<u8>>,
    outcome: Result<(), Error>,
}

impl<Error> Pieces<Error> {
    fn take_next(&mut self) -> Option<Vec<u8>> {
        self.filled.remove(&self.consumed).filter(|_| self.consumed < self.count)
    }
}

/// Maps in parallel if there is enough `work`, and keeps all results.
pub fn collect<'a, Item: Sync, Mapped: Send>(
    items: &'a [Item],
    work: impl Fn(&Item) -> u64,
    map: impl Fn(&'a Item) -> Mapped + Send + Sync,
) -> Vec<Mapped> {
    use rayon::prelude::*;
    match (items.iter().map(work).sum::<u64>() >= WORK_FOR_THREADS).then(threads).flatten() {
        Some(pool) => pool.install(|| items.par_iter().map(map).collect()),
        None => items.iter().map(map).collect(),
    }
}

/// Maps in parallel when called from a `prepare` that runs on the threads of [`for_each`].
pub fn map<Part: Sync, Mapped: Send>(parts: &[Part], map: impl Fn(&Part) -> Mapped + Send + Sync) -> Vec<Mapped> {
    use rayon::prelude::*;
    match rayon::current_thread_index() {
        Some(_) => parts.par_iter().map(map).collect(),
        None => parts.iter().map(map).collect(),
    }
}

/// Runs `work` with as much stack as the pool's threads have, whatever thread the caller is on.
pub fn with_deep_stack<T: Send>(work: impl Fn() -> T + Sync) -> T {
    thread::scope(|scope| match thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, &work) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic)),
        Err(_) => work(),
    })
}

/// Call it before any work. It outranks `CUDUMP_JOBS`.
pub fn set_jobs(jobs: NonZeroUsize) {
    JOBS.get_or_init(|| jobs.get());
}

/// `None` where there is one job, or the system grants no threads.
fn threads() -> Option<&'static ThreadPool> {
    // With the process that it is of: a child that Python forks inherits the pool, but not its threads.
    static POOL: Mutex<(u32, Option<&ThreadPool>)> = Mutex::new((0, None));
    let mut pool = POOL.lock().expect("no thread panics with the lock");
    if pool.0 != process::id() {
        let jobs = *JOBS.get_or_init(|| match env::var("CUDUMP_JOBS").ok().and_then(|jobs| jobs.parse().ok()) {
            Some(jobs @ 1..) => jobs,
            _ => thread::available_parallelism().map_or(1, |processors| processors.get().min(MAX_THREADS)),
        });
        let builder = ThreadPoolBuilder::new().num_threads(jobs.min(MAX_JOBS)).stack_size(STACK_SIZE);
        let started = (jobs > 1).then(|| builder.build().ok()).flatten();
        *pool = (process::id(), started.map(|started| &*Box::leak(Box::new(started))));
    }
    pool.1
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering};

    use super::*;

    #[test]
    fn keeps_the_order_and_bounds_the_work_in_flight() {
        let work = |&number: &u64| number % 3 * WORK_IN_FLIGHT_PER_THREAD / 4;
        let in_flight = AtomicU64::new(0);
        let prepare = |number| {
            let earlier = in_flight.fetch_add(work(&number), Ordering::SeqCst);
            assert!(earlier <= MAX_WORK_IN_FLIGHT + WORK_IN_FLIGHT_PER_THREAD);
            number
        };
        let mut seen = Vec::new();
        let consume = |number| {
            in_flight.fetch_sub(work(&number), Ordering::SeqCst);
            seen.push(number);
            Ok::<(), ()>(())
        };
        for_each(0..1000, work, prepare, consume).unwrap();
        assert_eq!(seen, Vec::from_iter(0..1000));
    }

    #[test]
    fn stops_taking_items_once_consuming_fails() {
        let consume = |number| if number == 5 { Err(number) } else { Ok(()) };
        assert_eq!(for_each(0_u64.., |_| WORK_FOR_THREADS, |number| number, consume), Err(5));
    }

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

    #[test]
    fn small_work_stays_on_the_calling_thread() {
        let caller = std::thread::current().id();
        let consume = |thread| if thread == caller { Ok(()) } else { Err(()) };
        assert_eq!(for_each(0..100, |_| 1000, |_| std::thread::current().id(), consume), Ok(()));
    }
}
