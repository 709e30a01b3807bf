//! The default choice of strategy.

mod balance;
mod deep;
mod hybrid;
mod overfit;
mod tilt;

use std::ops::Range;

use rand::Rng;

use super::{Backprop, Ending, ReweightedWakeSleep, Strategy, WakeSleep};
use crate::compute::{Batch, Noise};
use crate::data::{Dataset, Encoded, Rows};
use crate::error::{Error, Result};
use crate::layer::Independent;
use crate::net::{BeliefNet, Mlp};
use crate::train::standing::Standing;
use crate::train::{Gradients, Health, History, Minibatch, Model, Review, Settings, Trainer};
use crate::units::{Family, Units};

/// Picks a strategy to suit the model, as `fit` does. Give it to a [`Trainer`] to change settings
/// or add observers.
///
/// | Model | Stages |
/// |---|---|
/// | A lone RBM | One; two if it is labelled |
/// | A deep belief net | [`Greedy`](super::Greedy), then [`UpDown`](super::UpDown), which is undone unless it helps |
/// | A sigmoid belief net | [`ReweightedWakeSleep`] |
/// | An MLP | [`Backprop`] |
///
/// The negative phase is [`Exact`](super::Exact) if a side has at most 1,024 states. Otherwise it is
/// persistent chains with weights, which annealing checks as the run goes on. Each stage ends by
/// giving the modes the shares that they have in the data. A labelled net also trains on its
/// label's own probability, and is first stacked by [`Cd`](super::Cd), which learns better features.
///
/// A belief net that ends worse than independent columns is [`Error::Collapsed`].
pub struct Automatic<M> {
    current: Option<Box<dyn Strategy<M> + Send>>,
    /// Whether it is a run that another makes to judge itself by, and that is not judged in turn.
    is_trial: bool,
}

impl<M> Automatic<M> {
    /// A strategy that chooses once it sees the model.
    pub fn new() -> Self {
        Self { current: None, is_trial: false }
    }

    fn trial() -> Self {
        Self { current: None, is_trial: true }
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

    /// Changes the settings that the stage's strategy proposes, for data worth `rows` rows.
    fn adjust(&self, _stage: usize, _rows: f64, _settings: &mut Settings) {}

    fn finish(&mut self, _: Ending) -> Result<()> {
        Ok(())
    }
}

/// The updates that a net needs to make up for its random start.
const BRIEF: u64 = 100;

/// Refuses a net over `units` that is worse than independent columns. After a brief last stage it may
/// still be as far behind as a new net can be.
fn require_progress(standing: Standing, updates: u64, units: &Units) -> Result<()> {
    let start = |(family, block): (Family, Range<usize>)| {
        block.len() as f64 * if family == Family::Gaussian { 1.5 } else { 0.15 }
    };
    let allowance = if updates < BRIEF { units.blocks().map(start).sum() } else { 0.0 };
    match standing.is_collapsed() && standing.net.max(f64::MIN) + allowance < standing.independent {
        true => Err(Error::Collapsed { score: standing.net, independent: standing.independent }),
        false => Ok(()),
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

    fn finish(&mut self, Ending { rows, updates, is_complete, noise, .. }: Ending) -> Result<()> {
        if !is_complete {
            return Ok(());
        }
        require_progress(Standing::of(self, rows, noise)?, updates, self.schema.units())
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

    fn review(&mut self, model: &M, review: Review) -> Health {
        self.current.as_mut().map_or(Health::Unchecked, |strategy| strategy.review(model, review))
    }

    fn settings(&self, model: &M, stage: usize, rows: f64) -> Settings {
        let mut settings = model.choose(stage).settings(model, stage, rows);
        model.adjust(stage, rows, &mut settings);
        settings
    }

    fn stages(&self, model: &M) -> usize {
        model.stages()
    }

    fn begin(&mut self, model: &mut M, stage: usize, rows: &Rows) -> Result<()> {
        self.current.insert(model.choose(stage)).begin(model, stage, rows)
    }

    fn finish(&mut self, model: &mut M, ending: Ending) -> Result<()> {
        model.finish(Ending { is_complete: ending.is_complete && !self.is_trial, ..ending })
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
