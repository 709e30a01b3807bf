//! The up-down algorithm.

use std::sync::Arc;

use super::negative::{NegativePhase, contrast, rbm_settings};
use super::wake_sleep::{sleep, wake};
use super::{EvenWeights, Strategy};
use crate::compute::{Batch, Noise};
use crate::data::Rows;
use crate::error::Result;
use crate::layer::{Top, UndirectedLayer};
use crate::net::BeliefNet;
use crate::train::{Adam, Gradients, Length, Minibatch, Part, Settings, Sgd};
use crate::units::Family;

/// Up-down (Hinton, Osindero and Teh 2006): wake-sleep under an RBM, to fine-tune a deep belief net.
///
/// 1. **Up:** the recognisers take the data to the top, and the generative layers learn.
/// 2. **Top:** the RBM learns by the Boltzmann rule, with any [`NegativePhase`].
/// 3. **Down:** from the end of the top's chains the generative layers come down, and the
///    recognisers learn. With [`Cd`](super::Cd) they do so near the data, and keep to one mode.
#[derive(Clone, Debug)]
#[must_use]
pub struct UpDown<N> {
    negative: N,
    weights: EvenWeights,
}

impl<N: NegativePhase> UpDown<N> {
    /// Uses `negative` for the top.
    pub fn new(negative: N) -> Self {
        Self { negative, weights: EvenWeights::default() }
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
        let summit = wake(net, batch, noise, gradients);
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

    fn settings(&self, net: &BeliefNet<T>, _: usize, rows: f64) -> Settings {
        fine_tuning_settings(net, rows)
    }

    fn begin(&mut self, net: &mut BeliefNet<T>, _: usize, _: &Rows) -> Result<()> {
        self.negative.reset(&net.top)
    }

    fn state(&mut self) -> &mut [Option<Batch>] {
        self.negative.chains()
    }

    fn describe(&self) -> String {
        format!("UpDown({})", NegativePhase::describe(&self.negative))
    }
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
