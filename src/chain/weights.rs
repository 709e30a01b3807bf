//! Importance weights: summing them, drawing by them, and what they are worth.

use rand::RngExt;

use crate::compute::Noise;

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

/// The weights that `log_weights` give, summing to 1.
pub(crate) fn shares(log_weights: &[f64]) -> Vec<f64> {
    let mut shares = log_weights.to_vec();
    normalise(&mut shares);
    shares
}

/// Draws `count` independent indices, with `probabilities` that sum to 1.
pub(crate) fn choose(probabilities: &[f64], count: usize, noise: &mut Noise) -> Vec<usize> {
    pick(probabilities, (0..count).map(|_| noise.random()))
}

/// Draws `count` indices in rising order, each as near its expected number of times as can be.
pub(crate) fn choose_evenly(probabilities: &[f64], count: usize, noise: &mut Noise) -> Vec<usize> {
    let first: f64 = noise.random();
    pick(probabilities, (0..count).map(|place| (first + place as f64) / count as f64))
}

/// The index at which the running sum of `probabilities` passes each of `targets`.
fn pick(probabilities: &[f64], targets: impl Iterator<Item = f64>) -> Vec<usize> {
    let running = probabilities.iter().scan(0.0, |sum, probability| {
        *sum += probability;
        Some(*sum)
    });
    let running: Vec<f64> = running.collect();
    targets
        .map(|target| running.partition_point(|&sum| sum <= target).min(running.len() - 1))
        .collect()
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
    /// Adds one part's `log_weights` to a `pool`, where it counts for as many samples as it is worth.
    /// Returns the part's own sum.
    pub fn pool(log_weights: &[f64], pool: &mut Vec<f64>) -> Self {
        let sum = Self::of_sum([log_weights, &[]]);
        pool.extend(log_weights.iter().map(|weight| weight - sum.log + sum.effective_samples.ln()));
        sum
    }

    pub fn of(log_weights: &[f64]) -> Self {
        if largest(log_weights) == f64::NEG_INFINITY {
            return Self { log: f64::NEG_INFINITY, variance: 1.0, effective_samples: 0.0 };
        }
        let sum = Self::of_sum([log_weights, &[]]);
        Self { log: sum.log - (log_weights.len() as f64).ln(), ..sum }
    }

    /// The sum of all the weights in two independent sets, as the mean of one.
    pub fn of_sum(sets: [&[f64]; 2]) -> Self {
        let mut shares = sets.concat();
        let log = normalise(&mut shares);
        let spread = |shares: &[f64]| {
            let (count, sum) = (shares.len() as f64, shares.iter().sum::<f64>());
            let squares: f64 = shares.iter().map(|share| share * share).sum();
            (squares * count - sum * sum).max(0.0) / (count - 1.0).max(1.0)
        };
        let (first, second) = shares.split_at(sets[0].len());
        let effective_samples = 1.0 / shares.iter().map(|share| share * share).sum::<f64>();
        Self { log, variance: spread(first) + spread(second), effective_samples }
    }

    /// How much to trust each of two estimates of one sum. An estimate that misses a mode is too low,
    /// and none is often too high. So they are pooled if they agree, and otherwise the higher stands.
    pub fn trust([first, second]: [Self; 2]) -> [f64; 2] {
        let agree =
            (first.log - second.log).abs() <= 2.0 * (first.variance + second.variance).sqrt();
        let share = match agree {
            true => first.effective_samples / (first.effective_samples + second.effective_samples),
            false => f64::from(first.log > second.log),
        };
        [share, 1.0 - share]
    }
}
