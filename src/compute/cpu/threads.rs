//! Fork and join for pieces of work that last microseconds.
//!
//! Waking a sleeping thread costs as much as a whole small product. So the calling thread borrows
//! helpers from the current rayon pool, and they stay with it for as long as work keeps coming.
//! The caller never waits for a helper to arrive: it does whatever has not been taken.

#![allow(unsafe_code)]

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::disjoint::Disjoint;
use super::simd::{LANES, register_lanes};

/// Processor cycles of work that make one more thread worth its hand-over. Estimates are for a
/// whole vector in each register, and the same work takes longer in narrower ones.
const CYCLES_PER_THREAD: usize = 8_000;
/// How long a helper waits for more work before it returns to the pool.
const PATIENCE: Duration = Duration::from_micros(300);

thread_local! {
    static TEAM: RefCell<Option<Arc<Team>>> = const { RefCell::new(None) };
    /// Keeps work on this thread: set while it runs a task, or when helpers only slow it down.
    pub static ALONE: Cell<bool> = const { Cell::new(false) };
}

/// How many threads should share work of about `cycles` processor cycles.
pub fn threads_for(cycles: usize) -> usize {
    match cycles / (CYCLES_PER_THREAD * register_lanes() / LANES) {
        0 | 1 => 1,
        _ if ALONE.get() => 1,
        useful => useful.min(rayon::current_num_threads()),
    }
}

/// Calls `work` once for each task number. A thread starts on the same share of the numbers in
/// every call, which keeps its part of the weights in its own cache.
pub fn parallel(tasks: usize, threads: usize, work: &(dyn Fn(usize) + Sync)) {
    let threads = threads.min(tasks);
    if threads <= 1 || ALONE.get() {
        return (0..tasks).for_each(work);
    }
    TEAM.with_borrow_mut(|team| {
        team.take_if(|team| team.seats.len() < threads);
        let team = team.get_or_insert_with(|| Team::new(rayon::current_num_threads().max(threads)));
        team.lead(&Job { work, tasks, threads, panic: Mutex::new(None) });
    });
}

/// Calls `work` on each run of `chunk` items, with the run's number, on all threads.
pub fn parallel_chunks<T: Send>(
    items: &mut [T],
    chunk: usize,
    work: impl Fn(usize, &mut [T]) + Sync,
) {
    let (len, chunk) = (items.len(), chunk.max(1));
    let (tasks, items) = (len.div_ceil(chunk), Disjoint::new(items));
    parallel(tasks, if tasks > 1 { threads_for(usize::MAX) } else { 1 }, &|task| {
        // SAFETY: each task runs once, and the tasks' runs do not overlap.
        work(task, unsafe { items.slice(task * chunk..len.min((task + 1) * chunk)) });
    });
}

/// Divides `0..rows` into runs for `work`.
pub fn parallel_runs(rows: usize, cycles_per_row: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
    let threads = threads_for(rows * cycles_per_row);
    let tasks = if threads == 1 { 1 } else { rows.min(2 * threads) };
    parallel(tasks, threads, &|task| work(share(rows, tasks, task)));
}

/// Divides `items`, one for each row, into runs for `work`.
pub fn parallel_rows<T: Send>(
    items: &mut [T],
    cycles_per_row: usize,
    work: &(dyn Fn(Range<usize>, &mut [T]) + Sync),
) {
    let (rows, items) = (items.len(), Disjoint::new(items));
    // SAFETY: each run is visited once, and runs do not overlap.
    parallel_runs(rows, cycles_per_row, &|run| work(run.clone(), unsafe { items.slice(run) }));
}

/// Part number `part` of `0..total` cut into nearly equal `parts`. The last is never the smaller,
/// since its last item is often only partly full.
#[inline]
pub fn share(total: usize, parts: usize, part: usize) -> Range<usize> {
    total * part / parts..total * (part + 1) / parts
}

struct Job<'a> {
    work: &'a (dyn Fn(usize) + Sync),
    tasks: usize,
    threads: usize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// Gives a value cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

#[derive(Default)]
struct Seat {
    /// How many tasks of this seat's share have been claimed.
    claimed: Apart<AtomicUsize>,
    taken: AtomicBool,
}

/// One calling thread, in seat 0, and its helpers.
struct Team {
    seats: Vec<Seat>,
    /// The number of jobs so far, and the current one or null.
    notice: Apart<(AtomicUsize, AtomicPtr<()>)>,
    /// Helpers that may be looking at the job.
    inside: Apart<AtomicUsize>,
}

impl Team {
    fn new(threads: usize) -> Arc<Self> {
        let seats = (0..threads).map(|_| Seat::default()).collect();
        Arc::new(Self { seats, notice: Apart::default(), inside: Apart::default() })
    }

    fn lead(self: &Arc<Self>, job: &Job) {
        let (round, current) = &self.notice.0;
        self.seats[..job.threads].iter().for_each(|seat| seat.claimed.0.store(0, Relaxed));
        current.store(std::ptr::from_ref(job).cast_mut().cast(), SeqCst);
        round.fetch_add(1, SeqCst);
        for seat in 1..job.threads {
            if !self.seats[seat].taken.load(Relaxed) {
                self.seats[seat].taken.store(true, Relaxed);
                let team = Arc::clone(self);
                rayon::spawn(move || team.help(seat));
            }
        }
        self.work(job, 0);
        current.store(std::ptr::null_mut(), SeqCst);
        wait_until(|| self.inside.0.load(SeqCst) == 0, Duration::MAX);
        if let Some(panic) = job.panic.lock().ok().and_then(|mut panic| panic.take()) {
            resume_unwind(panic);
        }
    }

    fn help(&self, seat: usize) {
        let (round, current) = &self.notice.0;
        let mut seen = 0;
        while wait_until(|| round.load(Relaxed) != seen, PATIENCE) {
            seen = round.load(SeqCst);
            self.inside.0.fetch_add(1, SeqCst);
            // SAFETY: the leader withdraws the job and then waits until nobody is inside before it
            // returns. This thread was counted inside before it read the pointer.
            let job = unsafe { current.load(SeqCst).cast::<Job>().as_ref() };
            if let Some(job) = job.filter(|job| seat < job.threads) {
                self.work(job, seat);
            }
            self.inside.0.fetch_sub(1, SeqCst);
        }
        self.seats[seat].taken.store(false, Relaxed);
    }

    /// Does this seat's share, then whatever is left of the others'.
    fn work(&self, job: &Job, seat: usize) {
        let nested = ALONE.replace(true);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for owner in (seat..job.threads).chain(0..seat) {
                let (tasks, claimed) =
                    (share(job.tasks, job.threads, owner), &self.seats[owner].claimed.0);
                while let Some(task) = tasks.clone().nth(claimed.fetch_add(1, Relaxed)) {
                    (job.work)(task);
                }
            }
        }));
        ALONE.set(nested);
        if let Err(panic) = outcome
            && let Ok(mut slot) = job.panic.lock()
        {
            *slot = Some(panic);
        }
    }
}

/// Spins until `ready`, offering the core to other threads as it goes. False if `limit` passed.
fn wait_until(ready: impl Fn() -> bool, limit: Duration) -> bool {
    let mut start = None;
    loop {
        for _ in 0..512 {
            if ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > limit {
            return false;
        }
        std::thread::yield_now();
    }
}
