//! Reweighted wake-sleep.

use super::wake_sleep::{directed_settings, sleep};
use super::{EvenWeights, Strategy};
use crate::chain::normalise;
use crate::compute::Noise;
use crate::data::Rows;
use crate::error::{Error, Result};
use crate::layer::Independent;
use crate::net::{BeliefNet, Pass};
use crate::train::{Gradients, Minibatch, Part, Settings};

/// The share of a row's weight that may be lost by dropping its lightest particles.
const NEGLIGIBLE: f64 = 0.005;

/// Reweighted wake-sleep (Bornschein and Bengio 2015), for sigmoid belief nets.
///
/// Each row draws several particles hₖ from the recognisers, with weights ωₖ ∝ p(v, hₖ) / q(hₖ | v).
/// The generative layers follow Σ ωₖ ∇ log p(v, hₖ), which tends to the likelihood's gradient however
/// poor the recognisers are. The recognisers learn from the same particles, Σ ωₖ ∇ log q(hₖ | v),
/// which trains them where the data are, and also from dreams as in [`WakeSleep`](super::WakeSleep).
#[derive(Clone, Debug)]
#[must_use]
pub struct ReweightedWakeSleep {
    particles: usize,
    sleep_share: f32,
    kept: Kept,
    dream_weights: EvenWeights,
}

impl ReweightedWakeSleep {
    /// Draws `particles` for each row. The recognisers learn equally from waking and sleeping.
    pub fn new(particles: usize) -> Self {
        Self {
            particles,
            sleep_share: 0.5,
            kept: Kept::default(),
            dream_weights: EvenWeights::default(),
        }
    }

    /// Sets how much of the recognisers' update comes from dreams, from 0 to 1.
    pub fn sleep_share(self, share: f32) -> Self {
        Self { sleep_share: share, ..self }
    }
}

impl Strategy<BeliefNet<Independent>> for ReweightedWakeSleep {
    fn estimate(
        &mut self,
        net: &BeliefNet<Independent>,
        batch: &Minibatch,
        noise: &mut Noise,
        gradients: &mut Gradients,
    ) -> Result<()> {
        let Self { particles, sleep_share, .. } = *self;
        let rows = batch.weights.len();
        let count = rows.saturating_mul(particles);
        Error::check_rows("the number of particles", count, net.widest())?;

        // Draw the particles, and weigh them.
        let features = batch.visible.whole();
        let filled = net.ascend(&features, 0, &mut Pass::Samples(noise));
        let ascent = net.ascent(&filled, particles, |_, proposal| proposal.sample(noise));
        let repeated = batch.visible.repeat_each(particles);
        let log_weights = self.kept.blank_log_weights(count);
        net.add_log_importance(&ascent, &repeated.whole(), None, log_weights);
        self.kept.choose(particles, batch.weights);
        let Kept { numbers, weights, .. } = &self.kept;

        // Wake: every layer learns from the weighted particles.
        let count = numbers.len();
        let source = |row: usize| numbers[row];
        let mut below = filled.gather(count, |row| source(row) / particles);
        let mut missing = repeated.missing.map(|missing| missing.gather(count, source));
        for (level, (link, rung)) in net.links.iter().zip(&ascent.rungs).enumerate() {
            let (down, up) = link.layers();
            let above = rung.above.gather(count, source);
            let prediction = rung.prediction.gather(count, source);
            let score = prediction.score(&below, missing.take().as_ref(), weights);
            down.add_generative_gradient(&above, score, &mut gradients[Part::Generative(level)]);
            if sleep_share < 1.0 {
                let proposal = rung.proposal.gather(count, source);
                let score = proposal.score(&above, None, weights).times(1.0 - sleep_share);
                up.add_recognition_gradient(
                    &below,
                    score,
                    &mut gradients[Part::Recognition(level)],
                );
            }
            below = above;
        }
        net.add_top_data_gradient(&below, weights, gradients);

        // Sleep: the recognisers also learn from dreams.
        if sleep_share > 0.0 {
            let total = sleep_share * batch.weights.iter().sum::<f32>();
            let weights = self.dream_weights.like(&[total], rows);
            let dream = net.top.distribution(rows).sample(noise);
            sleep(net, batch, &dream, weights, noise, gradients);
        }
        Ok(())
    }

    fn settings(&self, _: &BeliefNet<Independent>, _: usize, rows: f64) -> Settings {
        directed_settings(rows)
    }

    fn begin(&mut self, net: &mut BeliefNet<Independent>, _: usize, _: &Rows) -> Result<()> {
        Error::check_count("the number of hidden layers", net.depth())?;
        Error::check_count("the number of particles", self.particles)?;
        Error::check_range("the sleep share", self.sleep_share, 0.0..=1.0)
    }

    fn describe(&self) -> String {
        let Self { particles, sleep_share, .. } = self;
        format!("ReweightedWakeSleep({particles} particles, sleep share {sleep_share})")
    }
}

/// The particles that are learnt from, in buffers that are reused. Most weigh next to nothing, and
/// leaving those out is far quicker.
#[derive(Clone, Debug, Default)]
struct Kept {
    /// Of all the particles, row after row.
    log_weights: Vec<f64>,
    numbers: Vec<usize>,
    /// Each kept particle's share of the gradient.
    weights: Vec<f32>,
}

impl Kept {
    fn blank_log_weights(&mut self, count: usize) -> &mut [f64] {
        self.log_weights.clear();
        self.log_weights.resize(count, 0.0);
        &mut self.log_weights
    }

    /// Shares each row's weight among its `particles`.
    fn choose(&mut self, particles: usize, row_weights: &[f32]) {
        self.numbers.clear();
        self.weights.clear();
        // Room for them all, so that no later batch allocates.
        self.numbers.reserve(self.log_weights.len());
        self.weights.reserve(self.log_weights.len());
        for (row, shares) in self.log_weights.chunks_mut(particles).enumerate() {
            normalise(shares);
            for (number, &share) in (row * particles..).zip(&*shares) {
                let weight = row_weights[row] * share as f32;
                if share * particles as f64 >= NEGLIGIBLE && weight > 0.0 {
                    self.numbers.push(number);
                    self.weights.push(weight);
                }
            }
        }
    }
}
