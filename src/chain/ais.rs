//! Annealed importance sampling, checked by a run in reverse.

use std::sync::Arc;

use rand::Rng;

use super::{MeanWeight, Modes, Path, Routes, Runs, choose_evenly, shares};
use crate::cluster::Cluster;
use crate::compute::Noise;
use crate::error::{Error, Result};

/// Settings for estimating log Z by annealed importance sampling (Neal 2001).
///
/// Some runs anneal to the model from independent units at its smoothed base rates, and the others
/// from a mixture at its known modes. Too short a schedule underestimates log Z, which flatters the
/// model. So the runs are also annealed back, which errs the other way, and the schedule is lengthened
/// until the two agree.
///
/// ```
/// use beliefnet::prelude::*;
///
/// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
/// let net = BeliefNet::new(Rbm::new(Units::sigmoid(40), Units::sigmoid(40))?);
/// let log_z = net.annealed_log_z(&Ais::new().runs(50), &mut rng)?;
/// assert!(log_z.is_reliable() && (log_z.value - 80.0 * 2f64.ln()).abs() < 1e-3);
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Ais {
    runs: usize,
    first_steps: usize,
    most_steps: usize,
    tolerance: f64,
    reverse: bool,
    cluster: Cluster,
}

/// An undirected layer's log-normaliser.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogZ {
    /// The exact value, or the forward estimate.
    pub value: f64,
    /// The standard error of `value`, widened by half of any gap to the reverse estimate, and by any
    /// heavy modes that the runs could not reach.
    pub error: f64,
    /// How it was estimated. `None` if it is exact.
    pub annealing: Option<Annealing>,
}

/// The details of an annealed estimate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Annealing {
    /// The length of the last schedule.
    pub steps: usize,
    /// How many equally weighted runs the forward runs are worth.
    pub effective_runs: f64,
    /// The reverse estimate. Its runs start where the forward ones ended and not from true samples,
    /// so it is a check and not a bound.
    pub reverse: Option<f64>,
    /// Whether the two estimates agreed within the tolerance.
    pub agreed: bool,
}

impl LogZ {
    pub(crate) fn exact(value: f64) -> Self {
        Self { value, error: 0.0, annealing: None }
    }

    /// Whether it is exact, or the forward and reverse estimates agreed.
    pub fn is_reliable(&self) -> bool {
        self.annealing.is_none_or(|annealing| annealing.agreed)
    }
}

impl std::fmt::Display for LogZ {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some(Annealing { steps, reverse, agreed, .. }) = self.annealing else {
            return write!(f, "log Z = {:.4} (exact)", self.value);
        };
        write!(f, "log Z = {:.3} ± {:.3} after {steps} steps", self.value, self.error)?;
        match reverse {
            Some(reverse) if agreed => write!(f, ", {reverse:.3} in reverse"),
            Some(reverse) => write!(f, ", {reverse:.3} in reverse: NOT CONVERGED"),
            None => write!(f, ", unchecked"),
        }
    }
}

impl Default for Ais {
    fn default() -> Self {
        Self {
            runs: 144,
            first_steps: 1000,
            most_steps: 64_000,
            tolerance: 0.15,
            reverse: true,
            cluster: Cluster::default(),
        }
    }
}

impl Ais {
    /// 144 runs of 1,000 steps, lengthened fourfold up to 64,000, with a tolerance of 0.15 nats.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the number of independent runs. There are at least three for each known mode.
    pub fn runs(self, runs: usize) -> Self {
        Self { runs, ..self }
    }

    /// Uses one schedule of exactly this length.
    pub fn steps(self, steps: usize) -> Self {
        Self { first_steps: steps, most_steps: steps, ..self }
    }

    /// Sets the length beyond which the schedule is not lengthened.
    pub fn most_steps(self, steps: usize) -> Self {
        Self { first_steps: self.first_steps.min(steps), most_steps: steps, ..self }
    }

    /// Sets the standard error, and half the gap between the two estimates, that is small enough.
    pub fn tolerance(self, nats: f64) -> Self {
        Self { tolerance: nats, ..self }
    }

    /// Anneals only from base rates and only forwards, with no search for modes and no lengthening.
    pub fn forward_only(self) -> Self {
        Self { reverse: false, ..self }
    }

    /// Divides the runs over the ranks, which must all make the call with the same net. They all get
    /// the same estimate.
    pub fn across(self, cluster: &Cluster) -> Self {
        Self { cluster: cluster.clone(), ..self }
    }

    /// `modes` gives those that are known. It is not called for a forward estimate alone.
    pub(crate) fn estimate<'a>(
        &self,
        path: &'a Path<'a>,
        modes: impl FnOnce() -> Arc<Modes>,
        noise: &mut Noise,
    ) -> Result<LogZ> {
        Error::check_setting("runs", self.runs, self.runs >= 2, "at least 2")?;
        Error::check_rows("runs", self.runs, path.top.inputs() + path.top.parents())?;
        Error::check_count("steps", self.first_steps)?;
        Error::check_setting("tolerance", self.tolerance, self.tolerance > 0.0, "positive")?;
        // Every rank must refine the modes alike.
        let mut shared = Noise::from_key(self.cluster.agree(noise.clone().next_u64()));
        let (mut steps, noise) = (self.first_steps, &mut self.cluster.own(noise.clone()));
        if !self.reverse {
            let runs = self.cluster.runs(self.runs);
            let weights = self.cluster.concatenate(&path.run(runs, steps, None, noise).1);
            return Ok(self.verdict(steps, MeanWeight::of(&weights), None));
        }
        let mut routes = Routes { path, modes: Modes::clone(&modes()), clamp: None };
        let (mut plain, mut missed_before) = (self.runs / 3, [f64::INFINITY; 2]);
        loop {
            let counts = [plain, self.runs - plain].map(|count| count.max(2));
            let runs = routes.run(counts, steps, &self.cluster, noise);
            let forward = runs.total();
            let reverse = self.reverse(&routes, &runs, steps, noise);
            let missed = routes.missed(forward.log, steps, &self.cluster, noise);
            let log_z = self.verdict(steps, forward, Some((reverse, missed)));
            // Longer runs that reach no more of the modes will not reach them all.
            let is_stuck = missed > self.tolerance && missed > 0.7 * missed_before[0];
            missed_before = [missed_before[1], missed];
            if log_z.is_reliable() || steps >= self.most_steps || is_stuck {
                return Ok(log_z);
            }
            routes.follow(&runs);
            plain = (runs.best_division().0.clamp(0.15, 0.85) * self.runs as f64) as usize;
            if missed > self.tolerance {
                routes.refine(&mut shared);
            }
            steps = self.most_steps.min(4 * steps);
        }
    }

    /// log Z, by annealing back from where `runs` ended, each along its own route.
    fn reverse(&self, routes: &Routes, runs: &Runs, steps: usize, noise: &mut Noise) -> f64 {
        let count = self.cluster.runs(self.runs / 2);
        let shares = shares(&runs.log_weights());
        let chosen = choose_evenly(&shares, count, noise);
        let mut log_weights = Vec::new();
        for chosen in chosen.chunk_by(|&a, &b| runs.route(a) == runs.route(b)) {
            let ends = runs.states.gather(chosen.len(), |run| chosen[run]);
            let starts = routes.path.top.gibbs(&ends, steps / 10, noise);
            let back = routes.run_back(runs.route(chosen[0]), starts, steps, noise);
            let fair = |(weight, &run): (f64, _)| weight - runs.crowding(run, &shares).ln();
            log_weights.extend(back.into_iter().zip(chosen).map(fair));
        }
        -MeanWeight::of(&self.cluster.concatenate(&log_weights)).log
    }

    /// `checks` are the reverse estimate, and the nats that modes which no run reaches may add.
    fn verdict(&self, steps: usize, forward: MeanWeight, checks: Option<(f64, f64)>) -> LogZ {
        let error = forward.variance.sqrt();
        let doubt =
            checks.map(|(reverse, missed)| ((reverse - forward.log).abs() / 2.0).hypot(missed));
        LogZ {
            value: forward.log,
            error: error.hypot(doubt.unwrap_or(0.0)),
            annealing: Some(Annealing {
                steps,
                effective_runs: forward.effective_samples,
                reverse: checks.map(|checks| checks.0),
                agreed: doubt.is_some_and(|doubt| doubt.max(error) <= self.tolerance),
            }),
        }
    }
}
