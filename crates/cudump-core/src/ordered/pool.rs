//! The threads of the process: how many there are, and where they start.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, mpsc};
use std::time::Duration;
use std::{env, panic, process, thread};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Starting more takes longer than most commands do.
const MAX_THREADS: usize = 32;
/// Even when more are asked for.
const MAX_JOBS: usize = 256;
/// As much as the main thread has on Linux, because demangling goes deep.
pub const STACK_SIZE: usize = 8 << 20;
/// How long an idle caller waits for its result before it looks for a job again.
const LEAST_PATIENCE: Duration = Duration::from_micros(20);
const MOST_PATIENCE: Duration = Duration::from_millis(5);
static CALLER_WORKS: AtomicBool = AtomicBool::new(false);
static JOBS: OnceLock<usize> = OnceLock::new();

/// A caller that is one of the pool's threads does other jobs meanwhile.
pub(super) fn work_until<T>(receiver: &mpsc::Receiver<T>) -> Option<T> {
    if rayon::current_thread_index().is_none() {
        return receiver.recv().ok();
    }
    let mut patience = Duration::ZERO;
    loop {
        match receiver.recv_timeout(patience) {
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            outcome => return outcome.ok(),
        }
        let has_worked = rayon::yield_now() == Some(rayon::Yield::Executed);
        patience = if has_worked { Duration::ZERO } else { (2 * patience).clamp(LEAST_PATIENCE, MOST_PATIENCE) };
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

/// For a process that does one short task on one thread. That thread then counts as one of the pool, which spares a
/// thread with its heap, and the waking of one for each result. Call it before any work.
pub fn let_caller_work() {
    CALLER_WORKS.store(true, Ordering::Relaxed);
}

/// `None` where there is one job, or the system grants no threads.
pub(super) fn threads() -> Option<&'static ThreadPool> {
    // With the process that it is of: a child that Python forks inherits the pool, but not its threads.
    static POOL: Mutex<(u32, Option<&ThreadPool>)> = Mutex::new((0, None));
    let mut pool = POOL.lock().expect("no thread panics with the lock");
    if pool.0 != process::id() {
        let jobs = *JOBS.get_or_init(|| match env::var("CUDUMP_JOBS").ok().and_then(|jobs| jobs.parse().ok()) {
            Some(jobs @ 1..) => jobs,
            _ => thread::available_parallelism().map_or(1, |processors| processors.get().min(MAX_THREADS)),
        });
        let builder = ThreadPoolBuilder::new().num_threads(jobs.min(MAX_JOBS));
        let caller_works = CALLER_WORKS.load(Ordering::Relaxed);
        let builder = if caller_works { builder.use_current_thread() } else { builder };
        let spawn = |thread: rayon::ThreadBuilder| {
            let stays = !caller_works && thread.index() == 0;
            let handle = thread::Builder::new().stack_size(STACK_SIZE).spawn(|| thread.run())?;
            // One takes the place of a caller that only waits.
            if !stays {
                move_off_this_processor(&handle);
            }
            Ok(())
        };
        let started = (jobs > 1).then(|| builder.spawn_handler(spawn).build().ok()).flatten();
        *pool = (process::id(), started.map(|started| &*Box::leak(Box::new(started))));
    }
    pool.1
}

/// Linux often starts a thread on its maker's processor, and takes 10 ms to notice that another is idle. The thread
/// is then free to go anywhere again.
#[cfg(target_os = "linux")]
fn move_off_this_processor(thread: &thread::JoinHandle<()>) {
    use std::os::unix::thread::JoinHandleExt;

    // SAFETY: an empty set is all zeros, each call gets a set with its size, the processor's number is checked
    // against that size, and the handle keeps the thread's id valid.
    #[allow(unsafe_code)]
    unsafe {
        let (mut allowed, size) = (std::mem::zeroed(), size_of::<libc::cpu_set_t>());
        let here = usize::try_from(libc::sched_getcpu()).ok().filter(|&here| here < 8 * size);
        if let Some(here) = here.filter(|_| libc::sched_getaffinity(0, size, &mut allowed) == 0) {
            let mut others = allowed;
            libc::CPU_CLR(here, &mut others);
            for processors in [others, allowed] {
                libc::pthread_setaffinity_np(thread.as_pthread_t() as _, size, &processors);
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn move_off_this_processor(_: &thread::JoinHandle<()>) {}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_moved_thread_may_run_wherever_its_maker_may() {
        let allowed = || {
            let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
            status.lines().find(|line| line.starts_with("Cpus_allowed:")).unwrap().to_owned()
        };
        let (makers, (moved, has_moved)) = (allowed(), mpsc::channel());
        let thread = thread::spawn(move || assert_eq!(has_moved.recv().map(|()| allowed()), Ok(makers)));
        move_off_this_processor(&thread);
        moved.send(()).unwrap();
        thread.join().unwrap();
    }
}
