//! The numbers that govern a stage of training.

use std::sync::Arc;

use super::significance::Significance;
use super::{Adam, Optimizer};
use crate::compute::Shrinkage;
use crate::error::{Error, Result};

/// How the learning rate changes over a stage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Schedule {
    /// It stays as it is.
    Constant,
    /// It falls in a straight line to 0.
    Linear,
    /// It falls to 0 along half a cosine.
    Cosine,
    /// It falls by a constant factor, to this share of where it began.
    Exponential(f32),
}

impl Schedule {
    fn share(self, progress: f32) -> f32 {
        match self {
            Self::Constant => 1.0,
            Self::Linear => 1.0 - progress,
            Self::Cosine => 0.5 + 0.5 * (std::f32::consts::PI * progress).cos(),
            Self::Exponential(last) => last.powf(progress),
        }
    }
}

/// How long a stage is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// This many passes over the data.
    Epochs(usize),
    /// As many whole epochs as reach this many updates.
    Updates(u64),
}

/// The settings of one stage. A [`Strategy`](super::Strategy) proposes them, and each of the
/// [`Trainer`](super::Trainer)'s setters overrides one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The stage's length.
    pub length: Length,
    /// The most rows in a batch.
    pub batch_size: usize,
    /// The update rule and its rate.
    pub optimizer: Arc<dyn Optimizer>,
    /// How the rate falls.
    pub schedule: Schedule,
    /// The updates over which the rate first rises from 0.
    pub warm_up: u64,
    /// The coefficient of Σ |w| in the cost of a row.
    pub l1: f32,
    /// The coefficient of Σ w² / 2 in the cost of a row.
    pub l2: f32,
    /// The target for the mean of an RBM's hidden units, and the strength of the pull towards it.
    pub sparsity: Option<(f32, f32)>,
    /// The largest norm of a whole gradient.
    pub clip: Option<f32>,
    /// Whether to use the centred gradient.
    pub centred: bool,
    /// Whether each epoch takes the rows in a new order.
    pub shuffle: bool,
    /// Whether each batch draws fresh bits from fractions.
    pub binarize: bool,
    /// The bar that a weight must pass to stay away from zero, if there is one.
    pub(super) significance: Option<Significance>,
    /// Whether decay and shrinkage leave the recognisers alone.
    pub(super) spares_recognizers: bool,
    /// Whether the strategy may want the starting parameters back when the stage ends.
    pub(super) keeps_start: bool,
}

impl Settings {
    /// Settings that suit maximum likelihood on `rows` rows: centred Adam falling linearly, and the
    /// weight decay of a fixed prior, which matters less as the data grow.
    pub fn for_rows(rows: f64) -> Self {
        Self {
            length: Length::Updates((15.0 * rows).clamp(3000.0, 20_000.0) as u64),
            batch_size: (rows as usize / 3).clamp(20, 100),
            optimizer: Arc::new(Adam::new(0.003)),
            schedule: Schedule::Linear,
            warm_up: 0,
            l1: 0.0,
            l2: (4.0 / rows) as f32,
            sparsity: None,
            clip: None,
            centred: true,
            shuffle: true,
            binarize: false,
            significance: None,
            spares_recognizers: false,
            keeps_start: false,
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let positive = |name, value: f32| {
            Error::check_setting(
                name,
                value,
                value > 0.0 && value.is_finite(),
                "positive and finite",
            )
        };
        let strength = |name, value: f32| {
            Error::check_setting(
                name,
                value,
                value >= 0.0 && value.is_finite(),
                "finite and at least 0",
            )
        };
        match self.length {
            Length::Epochs(epochs) => Error::check_count("epochs", epochs)?,
            Length::Updates(updates) => Error::check_count("updates", updates as usize)?,
        }
        Error::check_count("the batch size", self.batch_size)?;
        positive("the learning rate", self.optimizer.rate())?;
        self.optimizer.check()?;
        if let Schedule::Exponential(last) = self.schedule {
            positive("the schedule's last share", last)?;
        }
        strength("l1", self.l1)?;
        strength("l2", self.l2)?;
        if let Some((target, cost)) = self.sparsity {
            Error::check_setting(
                "the sparsity target",
                target,
                target > 0.0 && target < 1.0,
                "between 0 and 1",
            )?;
            strength("the sparsity cost", cost)?;
        }
        self.clip.map_or(Ok(()), |norm| positive("the clipping norm", norm))
    }

    /// The step towards zero that each weight takes at this `rate`. It is measured against steps that
    /// are divided by their gradients' noise, which takes an optimiser with two moments.
    pub(super) fn shrinkage(&self, rate: f32) -> Option<Shrinkage> {
        let significance = self.significance.filter(|_| self.optimizer.moments() == 2)?;
        Some(significance.shrinkage(self.batch_size, rate))
    }

    /// The rate after `done` of `total` updates.
    pub(super) fn rate(&self, done: u64, total: u64) -> f32 {
        let warmth = ((done + 1) as f32 / self.warm_up.max(1) as f32).min(1.0);
        self.optimizer.rate()
            * warmth
            * self.schedule.share((done as f64 / total as f64).min(1.0) as f32)
    }
}
