//! Training some parts of a model, and holding the rest fixed.

use super::Strategy;
use crate::compute::{Batch, Noise};
use crate::data::{Encoded, Rows};
use crate::error::{Error, Result};
use crate::layer::Gradient;
use crate::train::{Gradients, Health, Minibatch, Model, Part, Review, Settings};

/// Lets a strategy of one stage change only some parts of the model.
///
/// ```
/// use beliefnet::prelude::*;
/// use beliefnet::train::{Only, Part, Parts};
///
/// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
/// let data = datasets::digits();
/// let before = BeliefNet::builder(&data).sigmoid(20).rbm(10).build(&mut rng)?;
/// let mut net = before.clone();
/// let top_only = Only::new([Part::Top], UpDown::new(Cd::new(1)));
/// Trainer::new(top_only).epochs(1).fit(&mut net, &data, &mut rng)?;
/// assert_eq!(net.part(Part::Generative(0)), before.part(Part::Generative(0)));
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Only<S> {
    parts: Vec<Part>,
    strategy: S,
}

impl<S> Only<S> {
    /// Applies `strategy`'s updates to `parts`, and drops the others.
    pub fn new(parts: impl IntoIterator<Item = Part>, strategy: S) -> Self {
        Self { parts: parts.into_iter().collect(), strategy }
    }
}

impl<M: Model, S: Strategy<M>> Strategy<M> for Only<S> {
    fn estimate(
        &mut self,
        model: &M,
        batch: &Minibatch,
        noise: &mut Noise,
        gradients: &mut Gradients,
    ) -> Result<()> {
        self.strategy.estimate(model, batch, noise, gradients)?;
        for part in Part::all(model.levels()).filter(|part| !self.parts.contains(part)) {
            gradients[part].iter_mut().for_each(Gradient::clear);
        }
        Ok(())
    }

    fn review(&mut self, model: &M, review: Review) -> Health {
        self.strategy.review(model, review)
    }

    fn settings(&self, model: &M, stage: usize, rows: f64) -> Settings {
        self.strategy.settings(model, stage, rows)
    }

    fn begin(&mut self, model: &mut M, stage: usize, rows: &Rows) -> Result<()> {
        Error::check_count("the number of parts to train", self.parts.len())?;
        if let Some(part) = self.parts.iter().find(|&&part| model.part(part).is_empty()) {
            return Err(Error::Unsupported(format!("the model has no part {part} to train")));
        }
        // Stages tie and untie layers, which would change the parts that are to stay fixed.
        if self.strategy.stages(model) > 1 {
            return Err(Error::Unsupported(
                "`Only` needs a strategy of one stage, such as `UpDown` or `WakeSleep`".into(),
            ));
        }
        self.strategy.begin(model, stage, rows)
    }

    fn end(&mut self, model: &mut M, stage: usize) {
        self.strategy.end(model, stage);
    }

    fn measure(&self, model: &M, visible: &Encoded, noise: &mut Noise, totals: &mut [f64]) {
        self.strategy.measure(model, visible, noise, totals);
    }

    fn state(&mut self) -> &mut [Option<Batch>] {
        self.strategy.state()
    }

    fn describe(&self) -> String {
        format!("Only({:?}, {})", self.parts, self.strategy.describe())
    }
}
