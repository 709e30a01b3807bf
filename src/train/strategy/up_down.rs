//! The up-down algorithm.

use std::borrow::Cow;
use std::sync::Arc;

use super::negative::{NegativePhase, contrast, rbm_settings};
use super::wake_sleep::{sleep, wake};
use super::{EvenWeights, Strategy};
use crate::chain::{choose, shares};
use crate::compute::{Batch, Noise};
use crate::data::Rows;
use crate::error::{Error, Result};
use crate::layer::{Top, UndirectedLayer};
use crate::net::{BeliefNet, Pass};
use crate::train::{Adam, Gradients, Health, Length, Minibatch, Part, Review, Settings, Sgd};
use crate::units::Family;

/// Up-down (Hinton, Osindero and Teh 2006): wake-sleep under an RBM, to fine-tune a deep belief net.
///
/// 1. **Up:** the recognisers take the data to the top, and the generative layers learn.
/// 2. **Top:** the RBM learns by the Boltzmann rule, with any [`NegativePhase`].
/// 3. **Down:** from the end of the top's chains the generative layers come down, and the
///    recognisers learn. With [`Cd`](super::Cd) they do so near the data, and keep to one mode.
///
/// The up pass climbs a bound, which falls short of the likelihood as far as the recognisers are from
/// the posterior. Weight decay blurs them, so on few rows keep it low, or use more
/// [`particles`](Self::particles).
#[derive(Clone, Debug)]
#[must_use]
pub struct UpDown<N> {
    negative: N,
    particles: usize,
    weights: EvenWeights,
}

impl<N: NegativePhase> UpDown<N> {
    /// Uses `negative` for the top.
    pub fn new(negative: N) -> Self {
        Self { negative, particles: 1, weights: EvenWeights::default() }
    }

    /// Goes up so many times from each row, and keeps one by its importance weight p(v, h) / q(h | v).
    /// With more particles that is closer to a draw from the true posterior.
    pub fn particles(self, particles: usize) -> Self {
        Self { particles, ..self }
    }
}

impl<N: NegativePhase, T: UndirectedLayer> Strategy<BeliefNet<T>> for UpDown<N> {
    fn estimate(
        &mut self,
        net: &BeliefNet<T>,
        batch: &Minibatch,
        noise: &mut Noise,
        gradients: &mut Gradients,
    ) -> Result<()> {
        let summit = match self.particles {
            _ if self.particles == 1 || net.links.is_empty() => wake(net, batch, noise, gradients),
            particles => Cow::Owned(wake_by_weight(net, batch, particles, noise, gradients)?),
        };
        let top = &mut gradients[Part::Top];
        let dream = contrast(&mut self.negative, &net.top, &summit, batch.weights, noise, top)?;
        // Chains that started at the data keep their rows' weights.
        let weights = if dream.rows() == summit.rows() {
            batch.weights
        } else {
            self.weights.like(batch.weights, dream.rows())
        };
        sleep(net, batch, &dream, weights, noise, gradients);
        Ok(())
    }

    fn review(&mut self, net: &BeliefNet<T>, review: Review) -> Health {
        NegativePhase::review(&mut self.negative, &net.top, review)
    }

    fn settings(&self, net: &BeliefNet<T>, _: usize, rows: f64) -> Settings {
        fine_tuning_settings(net, rows)
    }

    fn begin(&mut self, net: &mut BeliefNet<T>, _: usize, _: &Rows) -> Result<()> {
        Error::check_count("the number of particles", self.particles)?;
        self.negative.reset(&net.top)
    }

    fn state(&mut self) -> &mut [Option<Batch>] {
        self.negative.chains()
    }

    fn describe(&self) -> String {
        let particles = (self.particles > 1).then(|| format!(", {} particles", self.particles));
        let negative = NegativePhase::describe(&self.negative);
        format!("UpDown({negative}{})", particles.unwrap_or_default())
    }
}

/// Like [`wake`], but with one of each row's `particles`, which the recognisers learn from too.
fn wake_by_weight<T: Top>(
    net: &BeliefNet<T>,
    batch: &Minibatch,
    particles: usize,
    noise: &mut Noise,
    gradients: &mut Gradients,
) -> Result<Batch> {
    let (rows, weights) = (batch.weights.len(), batch.weights);
    Error::check_rows("the number of particles", rows.saturating_mul(particles), net.widest())?;
    let (features, label) = batch.visible.split(net.label_width());
    let mut below = net.ascend(&features, 0, &mut Pass::Samples(noise)).into_owned();
    let ascent = net.ascent(&below, particles, |_, proposal| proposal.sample(noise));
    let (repeated, mut log_weights) =
        (batch.visible.repeat_each(particles), vec![0.0; rows * particles]);
    let (each, each_label) = repeated.split(net.label_width());
    net.add_log_importance(&ascent, &each, each_label.as_ref(), &mut log_weights);
    let chosen: Vec<usize> =
        log_weights.chunks(particles).map(|own| choose(&shares(own), 1, noise)[0]).collect();

    let mut missing = features.missing();
    for (level, states) in ascent.into_states().enumerate() {
        let above = states.gather(rows, |row| row * particles + chosen[row]);
        net.add_delta_rule(level, &above, &below, missing.take(), weights, gradients);
        net.add_recognition_rule(level, &above, &below, weights, gradients);
        below = above;
    }
    Ok(net.join_label(below, label.as_ref(), &mut Pass::Samples(noise)))
}

/// Settings for a deep belief net that has been trained greedily.
pub(super) fn fine_tuning_settings<T: Top>(net: &BeliefNet<T>, rows: f64) -> Settings {
    let units = net.schema.units();
    let mut settings = rbm_settings(units, net.widest(), net.is_labelled(), rows);
    if net.is_labelled() && !units.has(Family::Gaussian) {
        settings.optimizer = Arc::new(Sgd::new(0.03).momentum(0.9));
        settings.l2 = 5e-5;
        settings.length = Length::Updates((10.0 * rows).clamp(12_000.0, 50_000.0) as u64);
    } else {
        settings.optimizer = Arc::new(Adam::new(settings.optimizer.rate() / 3.0).epsilon(1e-4));
    }
    settings
}
