//! Persistent contrastive divergence.

use super::EvenWeights;
use super::negative::{
    NegativePhase, Positive, add_statistics, check_chains, describe_chains, run_chains,
};
use crate::compute::{Batch, Noise};
use crate::error::{Error, Result};
use crate::layer::{Gradient, UndirectedLayer};

/// PCD-k (Tieleman 2008): Δw ∝ ⟨v h⟩_data − ⟨v h⟩_chains, where the chains are never restarted.
///
/// The chains follow the model as it changes. They are not fair samples of the final model, and
/// cannot cross between well-separated modes: on such data use `fit` or
/// [`TrajectoryTempering`](super::TrajectoryTempering).
#[derive(Clone, Debug)]
#[must_use]
pub struct Pcd {
    sweeps: usize,
    count: Option<usize>,
    hidden: Option<Batch>,
    weights: EvenWeights,
}

impl Pcd {
    /// Advances the chains by `sweeps` of Gibbs sampling for each batch.
    pub fn new(sweeps: usize) -> Self {
        Self { sweeps, count: None, hidden: None, weights: EvenWeights::default() }
    }

    /// Sets the number of chains. By default there are as many as the first batch has rows.
    pub fn with_chains(self, count: usize) -> Self {
        Self { count: Some(count), ..self }
    }
}

impl NegativePhase for Pcd {
    fn subtract(
        &mut self,
        top: &dyn UndirectedLayer,
        data: &Positive,
        noise: &mut Noise,
        gradients: &mut [Gradient],
    ) -> Result<Batch> {
        let rows = data.hidden.rows();
        let hidden = self.hidden.get_or_insert_with(|| {
            data.hidden.gather(self.count.unwrap_or(rows), |chain| chain % rows)
        });
        Error::check_shape("the chains' width", top.parents(), hidden.width())?;
        let visible = run_chains(top, hidden, self.sweeps, noise);
        let weights = self.weights.like(data.weights, visible.rows());
        *hidden = add_statistics(top, &visible, weights, -1.0, noise, gradients);
        Ok(visible)
    }

    fn reset(&mut self, top: &dyn UndirectedLayer) -> Result<()> {
        self.hidden = None;
        Error::check_count("the number of sweeps", self.sweeps)?;
        check_chains(top, self.count.unwrap_or(1))
    }

    fn chains(&mut self) -> &mut [Option<Batch>] {
        std::slice::from_mut(&mut self.hidden)
    }

    fn describe(&self) -> String {
        format!("Pcd({} sweeps{})", self.sweeps, describe_chains(self.count))
    }
}
