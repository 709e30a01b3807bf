//! Ways to turn one batch into an estimate of the gradient.

mod automatic;
mod backprop;
mod cd;
mod delta_rule;
mod exact;
mod greedy;
mod negative;
mod only;
mod pcd;
mod reweighted;
mod stratified;
mod tempering;
mod trajectory;
mod up_down;
mod wake_sleep;

pub use automatic::Automatic;
pub use backprop::Backprop;
pub use cd::Cd;
pub use delta_rule::DeltaRule;
pub use exact::Exact;
pub use greedy::Greedy;
pub use negative::{NegativePhase, Positive};
pub use only::Only;
pub use pcd::Pcd;
pub use reweighted::ReweightedWakeSleep;
pub use tempering::Tempering;
pub use trajectory::TrajectoryTempering;
pub use up_down::UpDown;
pub use wake_sleep::WakeSleep;

use super::{Gradients, Health, Minibatch, Model, Review, Settings};
use crate::compute::{Batch, Noise};
use crate::data::{Encoded, Rows};
use crate::error::Result;
use crate::net::Snapshot;

/// Turns one batch into an estimate of the gradient. Only [`estimate`](Self::estimate) must be
/// written.
///
/// The model cannot change during an estimate, so every prediction is made before any weight moves.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot train a `{M}`",
    note = "`Cd`, `Pcd`, `Tempering`, `TrajectoryTempering`, `Exact`, `Greedy` and `UpDown` need a net that ends with `.rbm(..)`",
    note = "`ReweightedWakeSleep` needs a net without one, and `Backprop` needs an `Mlp`",
    note = "`Automatic` trains any of them"
)]
pub trait Strategy<M: Model> {
    /// Adds the direction in which the parameters should move to `gradients`.
    fn estimate(
        &mut self,
        model: &M,
        batch: &Minibatch,
        noise: &mut Noise,
        gradients: &mut Gradients,
    ) -> Result<()>;

    /// Says, after each estimate and before its update, whether its chains still represent the model.
    fn review(&mut self, _model: &M, _review: Review) -> Health {
        Health::Unchecked
    }

    /// The settings to use in `stage` unless they are overridden, for data worth `rows` rows.
    fn settings(&self, _model: &M, _stage: usize, rows: f64) -> Settings {
        Settings::for_rows(rows)
    }

    /// The number of stages. Each has its own schedule and optimiser state.
    fn stages(&self, _model: &M) -> usize {
        1
    }

    /// Checks the strategy's settings and prepares for a stage, forgetting any earlier state.
    fn begin(&mut self, _model: &mut M, _stage: usize, _rows: &Rows) -> Result<()> {
        Ok(())
    }

    /// Has the last word on the parameters, once a stage has gone well and before it ends.
    #[doc(hidden)]
    fn finish(&mut self, _model: &mut M, _ending: Ending) -> Result<()> {
        Ok(())
    }

    /// Tidies up after a stage, however it ended.
    fn end(&mut self, _model: &mut M, _stage: usize) {}

    /// Adds each row's measure of progress in the current stage to `totals`.
    fn measure(&self, model: &M, visible: &Encoded, noise: &mut Noise, totals: &mut [f64]) {
        model.measure(visible, noise, totals);
    }

    /// What it carries from one batch to the next, such as chains. A checkpoint saves and restores
    /// these.
    fn state(&mut self) -> &mut [Option<Batch>] {
        &mut []
    }

    /// Its name and arguments, without its state. A checkpoint resumes only under the same text.
    fn describe(&self) -> String {
        String::new()
    }
}

/// How a stage went, for [`Strategy::finish`].
#[doc(hidden)]
pub struct Ending<'a> {
    pub(super) stage: usize,
    pub(super) rows: &'a Rows,
    pub(super) settings: &'a Settings,
    pub(super) updates: u64,
    /// Whether the run has had all its stages.
    pub(super) is_complete: bool,
    /// The parameters that the stage began with, if its settings asked to keep them.
    pub(super) start: Option<&'a Snapshot>,
    /// The same on all the ranks.
    pub(super) noise: &'a mut Noise,
}

/// Equal weights that sum to a batch's total, in a buffer that is reused.
#[derive(Clone, Debug, Default)]
struct EvenWeights(Vec<f32>);

impl EvenWeights {
    fn like(&mut self, batch: &[f32], rows: usize) -> &[f32] {
        self.0.clear();
        self.0.resize(rows, batch.iter().sum::<f32>() / rows as f32);
        &self.0
    }
}
