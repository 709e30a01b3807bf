//! The default choice of strategy.

use rand::Rng;

use super::best_cheap::BestCheap;
use super::{Backprop, Cd, Greedy, ReweightedWakeSleep, Strategy, UpDown, WakeSleep};
use crate::compute::{Batch, Noise};
use crate::data::{Dataset, Encoded, Rows};
use crate::error::Result;
use crate::layer::{Independent, Rbm};
use crate::net::{BeliefNet, Mlp};
use crate::train::{Gradients, History, Minibatch, Model, Settings, Trainer};

/// Picks a strategy to suit the model, as `fit` does. Give it to a [`Trainer`] to change settings
/// or add observers.
///
/// | Model | Stages |
/// |---|---|
/// | A lone RBM | One, with the best negative phase that is cheap |
/// | A deep belief net | [`Greedy`], then [`UpDown`] |
/// | A sigmoid belief net | [`ReweightedWakeSleep`] |
/// | An MLP | [`Backprop`] |
///
/// The negative phase is [`Exact`](super::Exact) if a side has at most 1,024 states,
/// [`Tempering`](super::Tempering) for other small RBMs, and [`Pcd`](super::Pcd) for the rest. A
/// labelled net uses [`Cd`], which learns better features.
pub struct Automatic<M> {
    current: Option<Box<dyn Strategy<M> + Send>>,
}

impl<M> Automatic<M> {
    /// A strategy that chooses once it sees the model.
    pub fn new() -> Self {
        Self { current: None }
    }
}

impl<M> Default for Automatic<M> {
    fn default() -> Self {
        Self::new()
    }
}

impl<M> std::fmt::Debug for Automatic<M> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Automatic")
    }
}

/// A model that has a default strategy for each of its stages.
pub trait Choose: Model + Sized {
    fn stages(&self) -> usize {
        1
    }

    fn choose(&self, stage: usize) -> Box<dyn Strategy<Self> + Send>;
}

impl Choose for BeliefNet<Rbm> {
    fn stages(&self) -> usize {
        if self.links.is_empty() { 1 } else { self.links.len() + 2 }
    }

    fn choose(&self, stage: usize) -> Box<dyn Strategy<Self> + Send> {
        let greedy = stage <= self.links.len();
        match (greedy, self.is_labelled()) {
            (true, false) => Box::new(Greedy::new(BestCheap::default())),
            (false, false) => Box::new(UpDown::new(BestCheap::default())),
            (true, true) => Box::new(Greedy::new(Cd::new(1).on_probabilities()).on_probabilities()),
            (false, true) => Box::new(UpDown::new(Cd::new(5))),
        }
    }
}

impl Choose for BeliefNet<Independent> {
    fn choose(&self, _: usize) -> Box<dyn Strategy<Self> + Send> {
        if self.links.is_empty() {
            Box::new(WakeSleep::new())
        } else {
            Box::new(ReweightedWakeSleep::new(10))
        }
    }
}

impl Choose for Mlp {
    fn choose(&self, _: usize) -> Box<dyn Strategy<Self> + Send> {
        Box::new(Backprop::new())
    }
}

impl<M: Choose> Strategy<M> for Automatic<M> {
    fn estimate(
        &mut self,
        model: &M,
        batch: &Minibatch,
        noise: &mut Noise,
        gradients: &mut Gradients,
    ) -> Result<()> {
        self.current.get_or_insert_with(|| model.choose(0)).estimate(model, batch, noise, gradients)
    }

    fn settings(&self, model: &M, stage: usize, rows: f64) -> Settings {
        model.choose(stage).settings(model, stage, rows)
    }

    fn stages(&self, model: &M) -> usize {
        model.stages()
    }

    fn begin(&mut self, model: &mut M, stage: usize, rows: &Rows) -> Result<()> {
        self.current.insert(model.choose(stage)).begin(model, stage, rows)
    }

    fn end(&mut self, model: &mut M, stage: usize) {
        if let Some(strategy) = &mut self.current {
            strategy.end(model, stage);
        }
    }

    fn measure(&self, model: &M, visible: &Encoded, noise: &mut Noise, totals: &mut [f64]) {
        match &self.current {
            Some(strategy) => strategy.measure(model, visible, noise, totals),
            None => model.measure(visible, noise, totals),
        }
    }

    fn state(&mut self) -> &mut [Option<Batch>] {
        self.current.as_mut().map_or(&mut [], |strategy| strategy.state())
    }

    fn describe(&self) -> String {
        format!("{self:?}")
    }
}

impl<T> BeliefNet<T>
where
    Self: Choose,
{
    /// Trains the net with the [`Automatic`] strategy and its default settings.
    pub fn fit(&mut self, data: &Dataset, rng: &mut (impl Rng + ?Sized)) -> Result<History> {
        Trainer::new(Automatic::new()).fit(self, data, rng)
    }
}

impl Mlp {
    /// Fine-tunes the MLP by [`Backprop`], with default settings.
    pub fn fit(&mut self, data: &Dataset, rng: &mut (impl Rng + ?Sized)) -> Result<History> {
        Trainer::new(Automatic::new()).fit(self, data, rng)
    }
}
