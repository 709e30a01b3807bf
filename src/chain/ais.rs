//! Annealed importance sampling, checked by a run in reverse.

use super::{MeanWeight, Path, choose, normalise};
use crate::cluster::{Cluster, Summand};
use crate::compute::{Batch, Noise};
use crate::error::{Error, Result};

/// Settings for estimating log Z by annealed importance sampling (Neal 2001).
///
/// Runs anneal from independent units at the model's smoothed base rates to the model itself. Too
/// short a schedule underestimates log Z, which flatters the model. So the runs are also annealed
/// back, which errs the other way, and the schedule is lengthened until the two agree.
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
    /// The standard error of `value`, widened by half of any gap to the reverse estimate.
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
            runs: 128,
            first_steps: 1000,
            most_steps: 64_000,
            tolerance: 0.15,
            reverse: true,
            cluster: Cluster::default(),
        }
    }
}

impl Ais {
    /// 128 runs of 1,000 steps, lengthened fourfold up to 64,000, with a tolerance of 0.15 nats.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the number of independent runs.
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

    /// Skips the reverse run, and so also the lengthening.
    pub fn forward_only(self) -> Self {
        Self { reverse: false, ..self }
    }

    /// Divides the runs over the ranks, which must all make the call with the same net. They all get
    /// the same estimate.
    pub fn across(self, cluster: &Cluster) -> Self {
        Self { cluster: cluster.clone(), ..self }
    }

    pub(crate) fn estimate(&self, path: &Path, noise: &mut Noise) -> Result<LogZ> {
        Error::check_setting("runs", self.runs, self.runs >= 2, "at least 2")?;
        Error::check_rows("runs", self.runs, path.top.inputs() + path.top.parents())?;
        Error::check_count("steps", self.first_steps)?;
        Error::check_setting("tolerance", self.tolerance, self.tolerance > 0.0, "positive")?;
        let (mut steps, noise) = (self.first_steps, &mut self.cluster.own(noise.clone()));
        loop {
            let log_z = self.estimate_with(steps, path, noise);
            if log_z.is_reliable() || !self.reverse || steps >= self.most_steps {
                return Ok(log_z);
            }
            steps = self.most_steps.min(4 * steps);
        }
    }

    /// Every rank makes at least one.
    fn all_runs(&self) -> usize {
        self.runs.max(self.cluster.size())
    }

    /// The values of all the runs, given those of this rank's.
    fn of_all_runs<T: Summand>(&self, own: &[T]) -> Vec<T> {
        let part = self.cluster.part(self.all_runs());
        let each = own.len() / part.len();
        let mut all = vec![T::zeroed(); self.all_runs() * each];
        all[part.start * each..part.end * each].copy_from_slice(own);
        self.cluster.sum(&mut all);
        all
    }

    fn estimate_with(&self, steps: usize, path: &Path, noise: &mut Noise) -> LogZ {
        let runs = self.cluster.part(self.all_runs()).len();
        let (ends, weights) = path.run(runs, steps, None, noise);
        let mut weights = self.of_all_runs(&weights);
        let forward = MeanWeight::of(&weights);
        let reverse = self.reverse.then(|| {
            normalise(&mut weights);
            let chosen = choose(&weights, runs, noise);
            let ends = self.of_all_runs(&ends.to_vec());
            let ends = Batch::from_row_major(weights.len(), path.top.inputs(), &ends).packed();
            let starts = path.top.gibbs(&ends.gather(runs, |run| chosen[run]), steps / 10, noise);
            let mut log_weights = vec![0.0; runs];
            path.anneal(starts, Path::schedule(steps).rev(), None, &mut log_weights, noise);
            path.base_log_z() - MeanWeight::of(&self.of_all_runs(&log_weights)).log
        });
        let (error, half_gap) =
            (forward.variance.sqrt(), reverse.map(|reverse| (reverse - forward.log).abs() / 2.0));
        let agreed = half_gap.is_some_and(|half_gap| half_gap.max(error) <= self.tolerance);
        LogZ {
            value: forward.log,
            error: error.hypot(half_gap.unwrap_or(0.0)),
            annealing: Some(Annealing {
                steps,
                effective_runs: forward.effective_samples,
                reverse,
                agreed,
            }),
        }
    }
}
