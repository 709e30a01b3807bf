//! The directed learning rule in an unrolled RBM.

use nalgebra::DMatrix;

use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::layer::Rbm;
use crate::net::{BeliefNet, Part};

impl BeliefNet<Rbm> {
    /// The exact mean of the delta rule, sⱼ (sᵢ − pᵢ), summed over `levels` [`unrolled`](Self::unrolled)
    /// copies of the top's weights. It has their shape, hidden × visible.
    ///
    /// The sum telescopes: over 2k levels it is ⟨v h⟩⁰ − ⟨v h⟩ᵏ, the mean update of CD-k, and it tends
    /// to the Boltzmann rule. All the hidden layers are enumerated together, so they must be tiny.
    pub fn tied_gradient(&self, data: &Dataset, levels: usize) -> Result<DMatrix<f32>> {
        Error::check_count("the number of levels", levels)?;
        let gradients = self.unrolled(levels)?.exact_gradient(data)?;
        let of_copy = |copy: usize| {
            let weights = gradients[Part::Generative(self.links.len() + copy)][0].matrix();
            if copy.is_multiple_of(2) { weights.transpose() } else { weights }
        };
        Ok((0..levels).map(of_copy).sum())
    }
}
