//! The default choice of strategy.

use rand::Rng;

use super::{
    Backprop, Cd, Exact, Greedy, NegativePhase, Pcd, ReweightedWakeSleep, Strategy, Tempering,
    UpDown, WakeSleep,
};
use crate::compute::{Batch, Noise};
use crate::data::{Dataset, Encoded, Rows};
use crate::error::Result;
use crate::layer::{DirectedLayer, Independent, Rbm, Recognizer};
use crate::net::{BeliefNet, Mlp};
use crate::train::{Gradients, History, Minibatch, Model, Settings, Trainer};
use crate::units::{Family, Units};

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
/// The negative phase is [`Exact`] if a side has at most 1,024 states, [`Tempering`] for other
/// small RBMs, and [`Pcd`] for the rest. A labelled net uses [`Cd`], which learns better features.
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

    /// The strategy for `stage`, and that strategy's own number for it.
    fn choose(&self, stage: usize) -> (Box<dyn Strategy<Self> + Send>, usize);
}

impl Choose for BeliefNet<Rbm> {
    fn stages(&self) -> usize {
        if self.links.is_empty() { 1 } else { self.links.len() + 2 }
    }

    fn choose(&self, stage: usize) -> (Box<dyn Strategy<Self> + Send>, usize) {
        let (visible, hidden) = match self.links.get(stage) {
            Some(link) => (link.generative.children(), link.recognizer.causes()),
            None => (self.top.children(), self.top.causes()),
        };
        let fine_tuning = stage > self.links.len();
        let negative: Box<dyn NegativePhase> = match self.schema.target_width() > 0 {
            true if fine_tuning => Box::new(Cd::new(5)),
            true => {
                return (
                    Box::new(Greedy::new(Cd::new(1).on_probabilities()).on_probabilities()),
                    stage,
                );
            }
            false => best_cheap_phase(visible, hidden),
        };
        if fine_tuning {
            (Box::new(UpDown::new(negative)), 0)
        } else {
            (Box::new(Greedy::new(negative)), stage)
        }
    }
}

fn best_cheap_phase(visible: &Units, hidden: &Units) -> Box<dyn NegativePhase> {
    let states = [visible, hidden].into_iter().filter_map(Units::state_count).min();
    let weights = visible.width() * hidden.width();
    if states.is_some_and(|states| states <= 1024) {
        Box::new(Exact)
    } else if weights <= 4000 || visible.has(Family::Gaussian) && weights <= 20_000 {
        Box::new(Tempering::new(10))
    } else {
        Box::new(Pcd::new(10))
    }
}

impl Choose for BeliefNet<Independent> {
    fn choose(&self, _: usize) -> (Box<dyn Strategy<Self> + Send>, usize) {
        if self.links.is_empty() {
            (Box::new(WakeSleep::new()), 0)
        } else {
            (Box::new(ReweightedWakeSleep::new(10)), 0)
        }
    }
}

impl Choose for Mlp {
    fn choose(&self, _: usize) -> (Box<dyn Strategy<Self> + Send>, usize) {
        (Box::new(Backprop::new()), 0)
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
        self.current
            .get_or_insert_with(|| model.choose(0).0)
            .estimate(model, batch, noise, gradients)
    }

    fn settings(&self, model: &M, stage: usize, rows: f64) -> Settings {
        let (strategy, stage) = model.choose(stage);
        strategy.settings(model, stage, rows)
    }

    fn stages(&self, model: &M) -> usize {
        model.stages()
    }

    fn begin(&mut self, model: &mut M, stage: usize, rows: &Rows) -> Result<()> {
        let (strategy, stage) = model.choose(stage);
        self.current.insert(strategy).begin(model, stage, rows)
    }

    fn finish(&mut self, model: &mut M, stage: usize) {
        let stage = model.choose(stage).1;
        self.current.iter_mut().for_each(|strategy| strategy.finish(model, stage));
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
