//! Going back to the last sound parameters when a strategy's chains lose the model.

use serde::{Deserialize, Serialize};

use crate::cluster::Cluster;
use crate::compute::Noise;

/// The updates in which a rate that was halved grows back.
const DOUBLING: f32 = 1000.0;
const LEAST_SHARE: f32 = 1e-6;

/// What a strategy makes of its chains, after an estimate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    /// It has nothing to say. The update goes ahead.
    Unchecked,
    /// They represent the model. The trainer remembers the parameters, and the update goes ahead.
    Sound,
    /// They do not. The trainer goes back to the parameters that were last sound, clears the
    /// optimiser's memory, and halves the rate, which then grows back slowly.
    Lost,
}

/// The occasion on which a strategy says what [`Health`] its chains are in.
#[non_exhaustive]
pub struct Review<'a> {
    /// The updates done in this stage, before the one under review.
    pub done: u64,
    /// The update's random stream.
    pub noise: &'a mut Noise,
    /// All the ranks must give the same answer.
    pub cluster: &'a Cluster,
}

/// The last time that a stage went back.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Setback {
    /// The updates done by then.
    pub done: u64,
    /// The share of the scheduled rate that it went on with.
    share: f32,
}

impl Default for Setback {
    fn default() -> Self {
        Self { done: 0, share: 1.0 }
    }
}

impl Setback {
    /// The share of the scheduled rate after `done` updates.
    pub fn share(self, done: u64) -> f32 {
        (self.share * (done.saturating_sub(self.done) as f32 / DOUBLING).exp2()).min(1.0)
    }

    /// Another one, after `done` updates.
    pub fn again(self, done: u64) -> Self {
        Self { done, share: (self.share(done) / 2.0).max(LEAST_SHARE) }
    }
}
