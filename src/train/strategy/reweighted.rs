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
    log_weights: Vec<f64>,
    weights: Vec<f32>,
    kept: Vec<usize>,
    dream_weights: EvenWeights,
}

impl ReweightedWakeSleep {
    /// Draws `particles` for each row. The recognisers learn equally from waking and sleeping.
    pub fn new(particles: usize) -> Self {
        Self {
            particles,
            sleep_share: 0.5,
            log_weights: Vec::new(),
            weights: Vec::new(),
            kept: Vec::new(),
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
        let Self { particles, sleep_share, ref mut log_weights, ref mut weights, .. } = *self;
        let (features, rows) = (batch.visible.whole(), batch.weights.len());
        Error::check_rows("the number of particles", rows.saturating_mul(particles), net.widest())?;
        let filled = net.ascend(&features, 0, &mut Pass::Samples(noise));
        let ascent = net.ascent(&filled, particles, |_, proposal| proposal.sample(noise));
        let repeated = batch.visible.gather(rows * particles, |row| row / particles);

        log_weights.clear();
        log_weights.resize(rows * particles, 0.0);
        ascent.add_log_generative(&repeated.whole(), log_weights);
        ascent.add_log_proposal(-1.0, log_weights);
        net.add_top_log_weight(ascent.summit(), None, log_weights);
        weights.clear();
        for (shares, row_weight) in log_weights.chunks_mut(particles).zip(batch.weights) {
            normalise(shares);
            weights.extend(shares.iter().map(|&share| {
                if share * (particles as f64) < NEGLIGIBLE {
                    0.0
                } else {
                    row_weight * share as f32
                }
            }));
        }

        // Most particles weigh next to nothing, and learning from only the rest is far quicker.
        let kept = &mut self.kept;
        kept.clear();
        kept.extend((0..weights.len()).filter(|&particle| weights[particle] > 0.0));
        weights.retain(|&weight| weight > 0.0);
        let (count, source) = (kept.len(), |row: usize| kept[row]);
        let mut below = filled.gather(count, |row| kept[row] / particles);
        let mut missing = repeated.missing.map(|missing| missing.gather(count, source));
        for (level, (link, rung)) in net.links.iter().zip(&ascent.rungs).enumerate() {
            let above = rung.above.gather(count, source);
            let score = rung.prediction.gather(count, source).score(
                &below,
                missing.take().as_ref(),
                weights,
            );
            link.generative.add_generative_gradient(
                &above,
                score,
                &mut gradients[Part::Generative(level)],
            );
            if sleep_share < 1.0 {
                let score = rung
                    .proposal
                    .gather(count, source)
                    .score(&above, None, weights)
                    .times(1.0 - sleep_share);
                link.recognizer.add_recognition_gradient(
                    &below,
                    score,
                    &mut gradients[Part::Recognition(level)],
                );
            }
            below = above;
        }
        net.add_top_data_gradient(&below, weights, gradients);

        if sleep_share > 0.0 {
            let weights =
                self.dream_weights.like(&[sleep_share * batch.weights.iter().sum::<f32>()], rows);
            sleep(
                net,
                batch,
                (&net.top.distribution(rows).sample(noise), weights),
                noise,
                gradients,
            );
        }
        Ok(())
    }

    fn settings(&self, _: &BeliefNet<Independent>, _: usize, rows: f64) -> Settings {
        directed_settings(rows)
    }

    fn begin(&mut self, net: &mut BeliefNet<Independent>, _: usize, _: &Rows) -> Result<()> {
        Error::check_count("the number of hidden layers", net.depth())?;
        Error::check_count("the number of particles", self.particles)?;
        Error::check_setting(
            "the sleep share",
            self.sleep_share,
            (0.0..=1.0).contains(&self.sleep_share),
            "from 0 to 1",
        )
    }
}
