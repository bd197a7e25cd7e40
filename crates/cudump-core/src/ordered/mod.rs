//! Prepares items on several threads and consumes them in order, with a bounded amount of work in flight.

mod pieces;
mod pool;

use std::collections::VecDeque;
use std::sync::mpsc;

pub use pieces::in_pieces;
pub use pool::{STACK_SIZE, let_caller_work, set_jobs, with_deep_stack};
use pool::{threads, work_until};

/// Less work than this is done sooner than threads start.
const WORK_FOR_THREADS: u64 = 256 << 10;
/// No further item is started while this much is under way or waiting to be consumed, unless there is only one.
const WORK_IN_FLIGHT_PER_THREAD: u64 = 4 << 20;
const ITEMS_IN_FLIGHT_PER_THREAD: usize = 16;
/// So that the heap does not follow the number of processors.
const MAX_WORK_IN_FLIGHT: u64 = 48 << 20;
/// Opening a file takes as long as reading this much of it.
const WORK_OF_A_FILE: u64 = 4 << 10;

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
            let Some(prepared) = work_until(&receiver) else { return Ok(()) };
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

/// In parallel if the caller is one of the pool's threads.
pub fn join<A: Send, B: Send>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B + Send) -> (A, B) {
    match rayon::current_thread_index() {
        Some(_) => rayon::join(first, second),
        None => (first(), second()),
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

/// Lets the threads start while the caller is still on its way to this much work.
pub fn get_ready_for(work: u64) {
    if work >= WORK_FOR_THREADS {
        threads();
    }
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
    fn small_work_stays_on_the_calling_thread() {
        let caller = std::thread::current().id();
        let consume = |thread| if thread == caller { Ok(()) } else { Err(()) };
        assert_eq!(for_each(0..100, |_| 1000, |_| std::thread::current().id(), consume), Ok(()));
    }
}
