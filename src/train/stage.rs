//! One stage of training, update by update.

use super::recovery::Setback;
use super::updater::Updater;
use super::{Health, Minibatch, Model, Parts, Review, Settings, Step, Strategy};
use crate::compute::{Noise, paced};
use crate::data::Rows;
use crate::error::{Error, Result};
use crate::net::Snapshot;

/// The rows of one update.
#[derive(Clone, Copy)]
pub(super) struct Portion<'a> {
    pub rows: &'a Rows,
    pub chosen: &'a [usize],
    /// The weight that a typical batch has in all.
    pub typical_weight: f64,
}

/// The state of the stage in progress.
pub(super) struct Stage {
    pub settings: Settings,
    pub updater: Updater,
    /// Updates done, and planned.
    pub done: u64,
    pub total: u64,
    /// Whether an observer has ended it.
    pub ended: bool,
    /// The parameters that an observer asked to keep.
    pub kept: Option<Snapshot>,
    /// The parameters that it began with, if its settings ask to keep them.
    pub start: Option<Snapshot>,
    /// The parameters that the strategy last found sound.
    pub sound: Option<Snapshot>,
    pub setback: Setback,
    weights: Vec<f32>,
    /// The gradients, as they are sent to other ranks.
    message: Vec<f32>,
}

impl Stage {
    pub fn new(model: &dyn Parts, settings: Settings, total: u64) -> Self {
        Self {
            updater: Updater::new(model, &settings),
            start: settings.keeps_start.then(|| Snapshot::of(model)),
            settings,
            done: 0,
            total,
            ended: false,
            kept: None,
            sound: None,
            setback: Setback::default(),
            weights: Vec::new(),
            message: Vec::new(),
        }
    }

    pub fn is_over(&self) -> bool {
        self.ended || self.done >= self.total
    }

    /// One update, as part of epoch number `epoch`.
    pub fn update<M: Model>(
        &mut self,
        strategy: &mut dyn Strategy<M>,
        model: &mut M,
        portion: Portion,
        epoch: usize,
        noise: &mut Noise,
    ) -> Result<()> {
        let size = self.updater.gradients.size() * (portion.chosen.len() + 50);
        paced(size, || {
            self.estimate(strategy, model, portion, noise)?;
            let review = Review { done: self.done, noise, cluster: portion.rows.cluster() };
            match strategy.review(model, review) {
                Health::Unchecked => {}
                Health::Sound => self.sound = Some(Snapshot::of(model)),
                Health::Lost => {
                    self.go_back(model);
                    return Ok(());
                }
            }
            self.apply(model, epoch)
        })
    }

    fn estimate<M: Model>(
        &mut self,
        strategy: &mut dyn Strategy<M>,
        model: &M,
        Portion { rows, chosen, typical_weight }: Portion,
        noise: &mut Noise,
    ) -> Result<()> {
        self.updater.clear();
        // A rank with a small share may have no rows for this batch.
        if !chosen.is_empty() {
            let share = |&row: &usize| (f64::from(rows.weight(row)) / typical_weight) as f32;
            self.weights.clear();
            self.weights.extend(chosen.iter().map(share));
            let mut visible = rows.batch(chosen);
            if self.settings.binarize {
                visible.states = rows.units().binarize(&visible.states, noise);
            }
            let batch = Minibatch { visible, weights: &self.weights };
            strategy.estimate(model, &batch, noise, &mut self.updater.gradients)?;
        }
        self.updater.gradients.pool(rows.cluster(), &mut self.message);
        Ok(())
    }

    /// The learning rate after `done` updates.
    pub fn rate(&self, done: u64) -> f32 {
        self.settings.rate(done, self.total) * self.setback.share(done)
    }

    /// It counts as an update, so that every stage comes to an end.
    fn go_back(&mut self, model: &mut dyn Parts) {
        self.sound.iter().for_each(|sound| sound.restore(model));
        self.updater = Updater::new(model, &self.settings);
        self.done += 1;
        self.setback = self.setback.again(self.done);
    }

    fn apply(&mut self, model: &mut dyn Parts, epoch: usize) -> Result<()> {
        let rate = self.rate(self.done);
        self.done += 1;
        let number = self.done - self.setback.done;
        if self.updater.apply(model, &self.settings, Step { rate, number }) {
            return Ok(());
        }
        Err(Error::Diverged { epoch, rate })
    }
}
