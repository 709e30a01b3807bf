//! The wake-sleep algorithm.

use std::borrow::Cow;
use std::sync::Arc;

use super::negative::{NegativePhase, contrast};
use super::{EvenWeights, Pcd, Strategy};
use crate::compute::{Batch, Noise};
use crate::data::Rows;
use crate::error::Result;
use crate::layer::{Prior, Top};
use crate::net::{BeliefNet, Pass};
use crate::train::{Adam, Gradients, Minibatch, Part, Settings};

/// Wake-sleep (Hinton, Dayan, Frey and Neal 1995). Both phases use the delta rule,
/// Δwᵢⱼ ∝ sⱼ (sᵢ − pᵢ).
///
/// - **Wake:** the recognisers take the data up, and the generative layers learn to predict each
///   level from the one above.
/// - **Sleep:** the generative layers dream, and the recognisers learn to predict each level from
///   the one below.
///
/// Under an undirected top, persistent chains supply the dreams and the top's negative phase.
#[derive(Clone, Debug)]
#[must_use]
pub struct WakeSleep {
    wake: bool,
    sleep: bool,
    chains: Pcd,
    weights: EvenWeights,
}

impl Default for WakeSleep {
    fn default() -> Self {
        Self { wake: true, sleep: true, chains: Pcd::new(5), weights: EvenWeights::default() }
    }
}

impl WakeSleep {
    /// Both phases, for each batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only the wake phase, which changes only the generative layers and the top.
    pub fn wake_only() -> Self {
        Self { sleep: false, ..Self::default() }
    }

    /// Only the sleep phase, which changes only the recognisers.
    pub fn sleep_only() -> Self {
        Self { wake: false, ..Self::default() }
    }
}

impl<T: Top> Strategy<BeliefNet<T>> for WakeSleep {
    fn estimate(
        &mut self,
        net: &BeliefNet<T>,
        batch: &Minibatch,
        noise: &mut Noise,
        gradients: &mut Gradients,
    ) -> Result<()> {
        let summit = match self.wake {
            true => wake(net, batch, noise, gradients),
            false => net.top_states(&batch.visible, &mut Pass::Samples(noise)),
        };
        let dream = match net.top.prior() {
            Prior::Independent(top) => {
                if self.wake {
                    let missing = batch.visible.missing.as_ref().filter(|_| net.links.is_empty());
                    top.add_gradient(
                        top.distribution(summit.rows()).score(&summit, missing, batch.weights),
                        &mut gradients[Part::Top],
                    );
                }
                top.distribution(summit.rows()).sample(noise)
            }
            Prior::Undirected(top) => contrast(
                &mut self.chains,
                top,
                &summit,
                batch.weights,
                noise,
                &mut gradients[Part::Top],
            )?,
        };
        if !self.wake {
            gradients[Part::Top].iter_mut().for_each(|gradient| gradient.clear());
        }
        if self.sleep {
            let weights = self.weights.like(batch.weights, dream.rows());
            sleep(net, batch, &dream, weights, noise, gradients);
        }
        Ok(())
    }

    fn settings(&self, net: &BeliefNet<T>, _: usize, rows: f64) -> Settings {
        match net.undirected() {
            Some(_) => super::up_down::fine_tuning_settings(net, rows),
            None => directed_settings(rows),
        }
    }

    fn begin(&mut self, net: &mut BeliefNet<T>, _: usize, _: &Rows) -> Result<()> {
        net.undirected().map_or(Ok(()), |top| self.chains.reset(top))
    }

    fn describe(&self) -> String {
        format!("WakeSleep(wake: {}, sleep: {})", self.wake, self.sleep)
    }

    fn state(&mut self) -> &mut [Option<Batch>] {
        self.chains.chains()
    }
}

/// Settings for a sigmoid belief net.
pub(super) fn directed_settings(rows: f64) -> Settings {
    Settings {
        optimizer: Arc::new(Adam::new(0.01)),
        l2: (1.0 / rows) as f32,
        centred: false,
        ..Settings::for_rows(rows)
    }
}

/// Passes the data up, teaching each generative layer. Returns the states under the top.
pub(super) fn wake<'b, T: Top>(
    net: &BeliefNet<T>,
    batch: &'b Minibatch,
    noise: &mut Noise,
    gradients: &mut Gradients,
) -> Cow<'b, Batch> {
    if net.links.is_empty() {
        return net.top_states(&batch.visible, &mut Pass::Samples(noise));
    }
    let (features, label) = batch.visible.split(net.label_width());
    let (mut below, mut missing) =
        (net.ascend(&features, 0, &mut Pass::Samples(noise)), features.missing());
    for (level, link) in net.links.iter().enumerate() {
        let above = link.recognizer.recognize(&below).rough(2).sample(noise);
        net.add_delta_rule(level, &above, &below, missing.take(), batch.weights, gradients);
        below = Cow::Owned(above);
    }
    Cow::Owned(net.join_label(below.into_owned(), label.as_ref(), &mut Pass::Samples(noise)))
}

/// Passes states of the top down, teaching each recogniser.
pub(super) fn sleep<T: Top>(
    net: &BeliefNet<T>,
    batch: &Minibatch,
    dream: &Batch,
    weights: &[f32],
    noise: &mut Noise,
    gradients: &mut Gradients,
) {
    let mut above = net.without_label(dream);
    for (level, link) in net.links.iter().enumerate().rev() {
        let prediction = link.generative.generate(&above).rough(2);
        // A recogniser that will be shown probabilities must dream of probabilities.
        let below = match level == 0 && batch.has_fractions(net.schema.units()) {
            true => prediction.mean_with_real_samples(noise),
            false => prediction.sample(noise),
        };
        net.add_recognition_rule(level, &above, &below, weights, gradients);
        above = Cow::Owned(below);
    }
}
