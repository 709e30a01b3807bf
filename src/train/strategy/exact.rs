//! The exact negative phase.

use super::negative::{NegativePhase, Positive};
use crate::chain::Enumeration;
use crate::compute::{Batch, Noise};
use crate::error::Result;
use crate::layer::{Gradient, UndirectedLayer};

/// The true gradient of the likelihood: Δw ∝ ⟨v h⟩_data − Σ p(v, h) v h, summed over every state of
/// the RBM's smaller side. It suits sides of up to about 12 bits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Exact;

impl NegativePhase for Exact {
    fn subtract(
        &mut self,
        top: &dyn UndirectedLayer,
        data: &Positive,
        noise: &mut Noise,
        gradients: &mut [Gradient],
    ) -> Result<Batch> {
        let listed = Enumeration::new(top)?;
        listed.add_gradient(listed.log_z(), -data.weights.iter().sum::<f32>(), gradients);
        Ok(listed.sample(data.visible.rows(), noise))
    }

    fn reset(&mut self, top: &dyn UndirectedLayer) -> Result<()> {
        Enumeration::new(top).map(drop)
    }

    fn describe(&self) -> String {
        "Exact".into()
    }
}
