//! The Boltzmann rule, ⟨v h⟩_data − ⟨v h⟩_model, and the ways to get its second half.

use std::sync::Arc;

use super::Strategy;
use crate::compute::{Batch, Noise};
use crate::data::Rows;
use crate::error::{Error, Result};
use crate::layer::{Gradient, Phase, Side, UndirectedLayer};
use crate::net::{BeliefNet, Pass};
use crate::train::{Adam, Gradients, Health, Length, Minibatch, Part, Review, Settings, Sgd};
use crate::units::{Family, Units};

/// An undirected layer's states under the data.
#[derive(Clone, Copy, Debug)]
pub struct Positive<'a> {
    /// The visible states.
    pub visible: &'a Batch,
    /// A draw of the hidden states, given them.
    pub hidden: &'a Batch,
    /// Each row's share of the gradient.
    pub weights: &'a [f32],
}

/// A way to estimate an undirected layer's statistics under its own distribution.
///
/// Each one is a [`Strategy`] for a lone RBM, and plugs into [`Greedy`](super::Greedy) and
/// [`UpDown`](super::UpDown).
pub trait NegativePhase: std::fmt::Debug + Send {
    /// Subtracts the model's statistics from `gradients`, with as much weight in all as the data
    /// have. Returns visible states drawn from the model.
    fn subtract(
        &mut self,
        top: &dyn UndirectedLayer,
        data: &Positive,
        noise: &mut Noise,
        gradients: &mut [Gradient],
    ) -> Result<Batch>;

    /// Says, after each [`subtract`](Self::subtract), whether its chains still represent `top`.
    fn review(&mut self, _top: &dyn UndirectedLayer, _review: Review) -> Health {
        Health::Unchecked
    }

    /// Checks its settings against `top`, and forgets any chains.
    fn reset(&mut self, top: &dyn UndirectedLayer) -> Result<()>;

    /// Its chains. A checkpoint saves and restores these.
    fn chains(&mut self) -> &mut [Option<Batch>] {
        &mut []
    }

    /// Its name and arguments, without its chains. A checkpoint resumes only under the same text.
    fn describe(&self) -> String {
        String::new()
    }
}

impl NegativePhase for Box<dyn NegativePhase> {
    fn subtract(
        &mut self,
        top: &dyn UndirectedLayer,
        data: &Positive,
        noise: &mut Noise,
        gradients: &mut [Gradient],
    ) -> Result<Batch> {
        (**self).subtract(top, data, noise, gradients)
    }

    fn review(&mut self, top: &dyn UndirectedLayer, review: Review) -> Health {
        (**self).review(top, review)
    }

    fn reset(&mut self, top: &dyn UndirectedLayer) -> Result<()> {
        (**self).reset(top)
    }

    fn chains(&mut self) -> &mut [Option<Batch>] {
        (**self).chains()
    }

    fn describe(&self) -> String {
        (**self).describe()
    }
}

/// Adds both halves of the Boltzmann rule for `visible`, and returns the model's visible states.
pub(super) fn contrast(
    negative: &mut dyn NegativePhase,
    top: &dyn UndirectedLayer,
    visible: &Batch,
    weights: &[f32],
    noise: &mut Noise,
    gradients: &mut [Gradient],
) -> Result<Batch> {
    let hidden = &add_statistics(top, visible, weights, 1.0, noise, gradients);
    negative.subtract(top, &Positive { visible, hidden, weights }, noise, gradients)
}

/// Adds `sign` × the statistics of `visible` with its hidden probabilities, and returns a draw of
/// the hidden states.
pub(super) fn add_statistics(
    top: &dyn UndirectedLayer,
    visible: &Batch,
    weights: &[f32],
    sign: f32,
    noise: &mut Noise,
    gradients: &mut [Gradient],
) -> Batch {
    let (hidden, drawn) = top.recognize(visible).rough(2).mean_and_sample(noise);
    let phase = Phase { visible, hidden: &hidden, averaged: Side::Hidden, weights };
    top.add_energy_gradient(&phase, sign, gradients);
    drawn
}

/// The visible states after `sweeps` sweeps from `hidden`, where the last stops half way.
pub(super) fn run_chains(
    top: &dyn UndirectedLayer,
    hidden: &Batch,
    sweeps: usize,
    noise: &mut Noise,
) -> Batch {
    top.gibbs(&top.generate(hidden).rough(sweeps).sample(noise), sweeps - 1, noise)
}

/// Refuses no chains, or more than memory can hold.
pub(super) fn check_chains(top: &dyn UndirectedLayer, count: usize) -> Result<()> {
    Error::check_rows("the number of chains", count, top.inputs() + top.parents())
}

/// The end of a description, if the number of chains was set.
pub(super) fn describe_chains(count: Option<usize>) -> String {
    count.map(|count| format!(", {count} chains")).unwrap_or_default()
}

/// Settings for one RBM of a net that is `labelled` or not.
pub(super) fn rbm_settings(visible: &Units, hidden: usize, labelled: bool, rows: f64) -> Settings {
    let mut settings = Settings::for_rows(rows);
    if labelled && !visible.has(Family::Gaussian) {
        // Large, noisy steps learn sharper features than the likelihood's optimum has.
        settings.batch_size = (rows as usize / 100).clamp(20, 100);
        settings.length = Length::Updates((5.0 * rows).clamp(6000.0, 25_000.0) as u64);
        settings.optimizer = Arc::new(Sgd::new(0.1).momentum(0.9));
        settings.warm_up = 500;
        settings.l2 = 2e-4;
        settings.centred = false;
        return settings;
    }
    let weights = (visible.width() * hidden) as f64;
    let rate = (1.5 / (weights as f32).sqrt()).clamp(0.003, 0.01);
    settings.optimizer = Arc::new(Adam::new(rate).epsilon(1e-4));
    if visible.has(Family::Gaussian) {
        // Real columns overfit few rows quickly, but their sharp relations need large weights.
        settings.l2 = ((6.0 * weights / rows).clamp(1.0, 12.0) / rows) as f32;
    }
    settings
}

impl<N: NegativePhase, T: UndirectedLayer> Strategy<BeliefNet<T>> for N {
    fn estimate(
        &mut self,
        net: &BeliefNet<T>,
        batch: &Minibatch,
        noise: &mut Noise,
        gradients: &mut Gradients,
    ) -> Result<()> {
        let visible = net.top_states(&batch.visible, &mut Pass::Samples(noise));
        contrast(self, &net.top, &visible, batch.weights, noise, &mut gradients[Part::Top])
            .map(drop)
    }

    fn review(&mut self, net: &BeliefNet<T>, review: Review) -> Health {
        NegativePhase::review(self, &net.top, review)
    }

    fn settings(&self, net: &BeliefNet<T>, _: usize, rows: f64) -> Settings {
        rbm_settings(net.top.children(), net.top.parents(), net.is_labelled(), rows)
    }

    fn begin(&mut self, net: &mut BeliefNet<T>, _: usize, _: &Rows) -> Result<()> {
        if !net.links.is_empty() {
            return Err(Error::Unsupported(
                "on its own this strategy trains a lone RBM: for a deep net, wrap it in \
                 `Greedy::new` or `UpDown::new`"
                    .into(),
            ));
        }
        self.reset(&net.top)
    }

    fn state(&mut self) -> &mut [Option<Batch>] {
        self.chains()
    }

    fn describe(&self) -> String {
        NegativePhase::describe(self)
    }
}
