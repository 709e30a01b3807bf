//! Finds out, while a loop runs, whether more threads make it faster.
//!
//! They may not: the cores can be busy with another process, or so far apart that passing data
//! between them costs more than it saves. Results never depend on the number of threads, so the
//! choice can simply be measured.

use std::cell::Cell;
use std::time::Instant;

use super::threads::{ALONE, threads_for};

/// The share of the time that may be lost to trying the slower way.
const BUDGET: f64 = 0.01;
/// Steps in a trial, and those of them that only warm the caches.
const TRIAL: (u32, u32) = (6, 2);

thread_local! {
    /// Empty while a step is being timed, so that loops inside it are left alone.
    static PACE: Cell<Option<Pace>> = Cell::new(Some(Pace::default()));
}

#[derive(Clone, Copy, Default)]
struct Pace {
    size: usize,
    alone: bool,
    /// Seconds for a step in the current way, and in the other way when it was last tried.
    usual: f64,
    other: f64,
    /// Seconds that may be spent on the next trial.
    credit: f64,
    /// The steps done in the trial under way, and the time of those that count.
    trial: Option<(u32, f64)>,
}

/// Runs one step of a loop. Steps of the same `size` must take about the same work.
pub fn paced<T>(size: usize, step: impl FnOnce() -> T) -> T {
    let has_choice = threads_for(usize::MAX) > 1;
    let Some(mut pace) = has_choice.then(|| PACE.take()).flatten() else { return step() };
    if pace.size.abs_diff(size) > size / 8 {
        pace = Pace { size, ..Pace::default() };
    }
    let mut timed = Timed(pace);
    ALONE.set(pace.alone != pace.trial.is_some());
    let start = Instant::now();
    let result = step();
    timed.0.record(start.elapsed().as_secs_f64());
    result
}

/// Puts things back even if the step panics.
struct Timed(Pace);

impl Drop for Timed {
    fn drop(&mut self) {
        ALONE.set(false);
        PACE.set(Some(self.0));
    }
}

impl Pace {
    fn record(&mut self, seconds: f64) {
        let Some((done, total)) = self.trial else {
            if self.usual == 0.0 {
                self.usual = seconds;
            }
            self.usual += (seconds - self.usual) / 16.0;
            self.credit += BUDGET * seconds;
            if self.credit >= f64::from(TRIAL.0) * (self.other - self.usual).max(0.1 * self.usual) {
                (self.credit, self.trial) = (0.0, Some((0, 0.0)));
            }
            return;
        };
        let total = if done < TRIAL.1 { 0.0 } else { total + seconds };
        self.trial = (done + 1 < TRIAL.0).then_some((done + 1, total));
        if self.trial.is_none() {
            self.other = total / f64::from(TRIAL.0 - TRIAL.1);
            if self.other < 0.97 * self.usual {
                (self.alone, self.usual, self.other) = (!self.alone, self.other, self.usual);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time of 10,000 simulated steps, as a multiple of the best possible.
    fn regret(seconds: impl Fn(usize, bool) -> f64) -> f64 {
        let (mut pace, mut spent, mut best) = (Pace::default(), 0.0, 0.0);
        for step in 0..10_000 {
            let taken = seconds(step, pace.alone != pace.trial.is_some());
            pace.record(taken);
            (spent, best) = (spent + taken, best + seconds(step, true).min(seconds(step, false)));
        }
        spent / best
    }

    #[test]
    fn follows_whichever_way_is_faster() {
        let cold_start =
            |step, alone| if step == 0 { 100.0 } else { f64::from(2 - u8::from(alone)) };
        assert!(regret(cold_start) < 1.05);
        assert!(regret(|_, alone| if alone { 2.0 } else { 1.0 }) < 1.02);
        assert!(regret(|_, alone| if alone { 1.0 } else { 2.0 }) < 1.05);
        assert!(
            regret(|step, alone| if alone {
                2.0
            } else if step < 5000 {
                1.0
            } else {
                9.0
            }) < 1.05
        );
    }
}
