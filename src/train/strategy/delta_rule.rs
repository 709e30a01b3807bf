//! The delta rule on samples of the true posterior.

use super::Strategy;
use super::wake_sleep::directed_settings;
use crate::compute::Noise;
use crate::data::Rows;
use crate::error::{Error, Result};
use crate::layer::Independent;
use crate::net::BeliefNet;
use crate::train::{Gradients, Minibatch, Settings};

/// Maximum likelihood for a small sigmoid belief net: draw hidden states from the true
/// posterior, then apply Δwᵢⱼ ∝ sⱼ (sᵢ − pᵢ) as if they had been observed.
///
/// The recognisers learn to predict the same draws. That gives the Gibbs chains a good start, and
/// leaves a net that can encode and be scored.
///
/// ```
/// use beliefnet::prelude::*;
///
/// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
/// let triplets = Dataset::from_slice(&[0, 0, 0, 1, 1, 1].repeat(10), 3)?;
/// let mut net = BeliefNet::builder(&triplets).sigmoid(2).build(&mut rng)?;
/// let trainer = Trainer::new(DeltaRule::rejection(100_000)).optimizer(Adam::new(0.1)).l2(0.0);
/// trainer.updates(300).fit(&mut net, &triplets, &mut rng)?;
/// assert!(net.exact_log_likelihood(&triplets)?.mean > -0.8);
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct DeltaRule {
    method: Method,
    samples: usize,
}

#[derive(Clone, Copy, Debug)]
enum Method {
    Rejection { most_dreams: usize },
    Gibbs { sweeps: usize },
}

impl DeltaRule {
    /// Generates from the net, and keeps the dreams that match a row. The mean update is the exact
    /// gradient, but a row of probability p takes about 1 / p dreams. It is an error if a batch
    /// needs more than `most_dreams`.
    pub fn rejection(most_dreams: usize) -> Self {
        Self { method: Method::Rejection { most_dreams }, samples: 1 }
    }

    /// Redraws each hidden variable `sweeps` times, given all the others. It suits improbable rows
    /// and real data, but is biased if the chains cannot cross between explanations in that time.
    pub fn gibbs(sweeps: usize) -> Self {
        Self { method: Method::Gibbs { sweeps }, samples: 1 }
    }

    /// Sets the number of draws for each row, which is 1 by default.
    pub fn samples(self, samples: usize) -> Self {
        Self { samples, ..self }
    }
}

impl Strategy<BeliefNet<Independent>> for DeltaRule {
    fn estimate(
        &mut self,
        net: &BeliefNet<Independent>,
        batch: &Minibatch,
        noise: &mut Noise,
        gradients: &mut Gradients,
    ) -> Result<()> {
        // Equally many draws for each row, or probable rows would count for more.
        let visible = batch.visible.repeat_each(self.samples);
        let share = |weight: &f32| std::iter::repeat_n(weight / self.samples as f32, self.samples);
        let weights: Vec<f32> = batch.weights.iter().flat_map(share).collect();
        let hidden = match self.method {
            Method::Rejection { most_dreams } => {
                net.explain_by_rejection(&visible, most_dreams, noise)
            }
            Method::Gibbs { sweeps } => net.explain_by_gibbs(&visible, sweeps, noise),
        }?;

        let mut below = &visible.states;
        let mut missing = visible.missing.as_ref();
        for (level, above) in hidden.iter().enumerate() {
            net.add_delta_rule(level, above, below, missing.take(), &weights, gradients);
            net.add_recognition_rule(level, above, below, &weights, gradients);
            below = above;
        }
        net.add_top_data_gradient(below, &weights, gradients);
        Ok(())
    }

    fn settings(&self, _: &BeliefNet<Independent>, _: usize, rows: f64) -> Settings {
        directed_settings(rows)
    }

    fn begin(&mut self, net: &mut BeliefNet<Independent>, _: usize, _: &Rows) -> Result<()> {
        Error::check_count("the number of hidden layers", net.depth())?;
        Error::check_range("samples", self.samples, 1..=1 << 20)?;
        match self.method {
            Method::Rejection { most_dreams } => {
                Error::check_count("the number of dreams", most_dreams)
            }
            Method::Gibbs { sweeps } => Error::check_count("the number of sweeps", sweeps),
        }
    }

    fn describe(&self) -> String {
        format!("{self:?}")
    }
}
