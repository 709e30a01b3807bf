//! Contrastive divergence.

use super::negative::{NegativePhase, Positive, run_chains};
use crate::compute::{Batch, Noise};
use crate::error::{Error, Result};
use crate::layer::{Gradient, Phase, Side, UndirectedLayer};

/// CD-k (Hinton 2002): Δw ∝ ⟨v h⟩⁰ − ⟨v h⟩ᵏ, where the chains start at the data.
///
/// It is biased, and gives poorer likelihoods than [`Pcd`](super::Pcd), but good features quickly.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Cd {
    sweeps: usize,
    sample_visible: bool,
}

impl Cd {
    /// Runs `sweeps` of Gibbs sampling, with both sides sampled.
    pub fn new(sweeps: usize) -> Self {
        Self { sweeps, sample_visible: true }
    }

    /// Reconstructs the visible units as probabilities, without sampling them. Use this when the
    /// data are probabilities too, so that the two phases differ only as the model does.
    pub fn on_probabilities(self) -> Self {
        Self { sample_visible: false, ..self }
    }
}

impl NegativePhase for Cd {
    fn subtract(
        &mut self,
        top: &dyn UndirectedLayer,
        data: &Positive,
        noise: &mut Noise,
        gradients: &mut [Gradient],
    ) -> Result<Batch> {
        let visible = if self.sample_visible {
            run_chains(top, data.hidden, self.sweeps, noise)
        } else {
            let first = top.generate(data.hidden).rough(self.sweeps).mean_with_real_samples(noise);
            (1..self.sweeps).fold(first, |visible, _| {
                let hidden = top.recognize(&visible).rough(self.sweeps).sample(noise);
                top.generate(&hidden).rough(self.sweeps).mean_with_real_samples(noise)
            })
        };
        let hidden = &top.recognize(&visible).rough(2).mean();
        let phase =
            Phase { visible: &visible, hidden, averaged: Side::Hidden, weights: data.weights };
        top.add_energy_gradient(&phase, -1.0, gradients);
        Ok(visible)
    }

    fn reset(&mut self, _: &dyn UndirectedLayer) -> Result<()> {
        Error::check_count("the number of sweeps", self.sweeps)
    }

    fn describe(&self) -> String {
        let visible = if self.sample_visible { "" } else { ", on probabilities" };
        format!("Cd({} sweeps{visible})", self.sweeps)
    }
}
