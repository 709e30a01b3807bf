//! Ways to reach an undirected layer's own distribution: enumeration, annealing and tempering.

mod ais;
mod enumeration;
mod ladder;
mod path;

pub use ais::{Ais, Annealing, LogZ};
pub(crate) use enumeration::{Enumeration, is_cheap, state_chunks};
pub(crate) use ladder::Ladder;
pub(crate) use path::{Clamp, Path};

use crate::compute::{Batch, Noise};
use crate::layer::{DirectedLayer, Factorial, Recognizer};

/// Sweeps that fill missing cells before each use in training.
const IMPUTATION_SWEEPS: usize = 5;

/// Fills the `missing` states by going up and down with the others clamped. If `take` samples and
/// the layers are one undirected layer, this is Gibbs sampling.
pub(crate) fn impute(
    (down, up): (&dyn DirectedLayer, &dyn Recognizer),
    states: &Batch,
    missing: &Batch,
    mut take: impl FnMut(&Factorial) -> Batch,
) -> Batch {
    (0..IMPUTATION_SWEEPS).fold(states.clone(), |current, _| {
        let hidden = take(&up.recognize(&current));
        missing.select(&take(&down.generate(&hidden)), states)
    })
}

fn largest(terms: &[f64]) -> f64 {
    terms.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

/// log Σ exp(x), which is −∞ for no terms.
pub(crate) fn log_sum_exp(terms: &[f64]) -> f64 {
    let largest = largest(terms);
    if largest == f64::NEG_INFINITY {
        return largest;
    }
    largest + terms.iter().map(|term| (term - largest).exp()).sum::<f64>().ln()
}

/// Turns log-weights into weights that sum to 1, and returns the log of their sum.
pub(crate) fn normalise(log_weights: &mut [f64]) -> f64 {
    // Dividing last keeps the sum at 1 even where an outlier's huge logs swamp the log of a count.
    let largest = largest(log_weights);
    log_weights.iter_mut().for_each(|weight| *weight = (*weight - largest).exp());
    let sum: f64 = log_weights.iter().sum();
    log_weights.iter_mut().for_each(|weight| *weight /= sum);
    largest + sum.ln()
}

/// Draws `count` independent indices, with `probabilities` that sum to 1.
pub(crate) fn choose(probabilities: &[f64], count: usize, noise: &mut Noise) -> Vec<usize> {
    use rand::RngExt;
    let running = probabilities.iter().scan(0.0, |sum, probability| {
        *sum += probability;
        Some(*sum)
    });
    let running: Vec<f64> = running.collect();
    let draw = |_| {
        let target: f64 = noise.random();
        running.partition_point(|&sum| sum <= target).min(running.len() - 1)
    };
    (0..count).map(draw).collect()
}

/// What a set of importance weights says about their expectation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MeanWeight {
    /// The log of the mean weight. Weights are averaged, never their logs.
    pub log: f64,
    /// The variance of `log`, by the delta method.
    pub variance: f64,
    pub effective_samples: f64,
}

impl MeanWeight {
    pub fn of(log_weights: &[f64]) -> Self {
        let (mut shares, count) = (log_weights.to_vec(), log_weights.len() as f64);
        let total = normalise(&mut shares);
        let squares: f64 = shares.iter().map(|share| share * share).sum();
        let variance = (squares * count - 1.0).max(0.0) / (count - 1.0).max(1.0);
        Self { log: total - count.ln(), variance, effective_samples: 1.0 / squares }
    }
}
