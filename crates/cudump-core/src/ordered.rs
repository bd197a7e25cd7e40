//! Prepares items on several threads and consumes them in order, with a bounded amount of work in flight.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::{Mutex, OnceLock, mpsc};
use std::{env, panic, process, thread};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Less work than this is done sooner than threads start.
const WORK_FOR_THREADS: u64 = 256 << 10;
/// No further item is started while this much is under way or waiting to be consumed, unless there is only one.
const WORK_IN_FLIGHT_PER_THREAD: u64 = 3 << 20;
const ITEMS_IN_FLIGHT_PER_THREAD: usize = 16;
/// One thread writes the output, and it cannot keep up with more than this.
const MAX_THREADS: usize = 8;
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
        let max_work = WORK_IN_FLIGHT_PER_THREAD * pool.current_num_threads() as u64;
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

/// Runs `work` where [`map`] has all threads. Not for what consumes results while the pool still makes them.
pub fn on_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match threads() {
        Some(pool) => pool.install(work),
        None => work(),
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
            assert!(earlier <= (MAX_THREADS as u64 + 1) * WORK_IN_FLIGHT_PER_THREAD);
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
    fn small_work_stays_on_the_calling_thread() {
        let caller = std::thread::current().id();
        let consume = |thread| if thread == caller { Ok(()) } else { Err(()) };
        assert_eq!(for_each(0..100, |_| 1000, |_| std::thread::current().id(), consume), Ok(()));
    }
}
