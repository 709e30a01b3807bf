//! Exact gradients of the likelihood.

use nalgebra::DMatrix;

use crate::chain::Enumeration;
use crate::compute::Batch;
use crate::data::{Dataset, Encoded};
use crate::error::{Error, Result};
use crate::layer::{Rbm, Top};
use crate::net::{BeliefNet, CACHED_CELLS, Gradients, Listing, Part, row_chunks};

impl<T: Top + ?Sized> BeliefNet<T> {
    /// The exact gradient of the mean log-likelihood, for the generative layers and the top. Only
    /// a directed layer's cells may be missing.
    pub fn exact_gradient(&self, data: &Dataset) -> Result<Gradients> {
        let rows = self.bind_for_scoring(data)?;
        let [total] = rows.sum_over_rows(|_, weight| [weight]);
        let share = |row| (f64::from(rows.weight(row)) / total) as f32;
        let mut gradients = Gradients::new(self);
        if self.links.is_empty() {
            if rows.has_missing() {
                return Err(unobserved_top());
            }
            for chunk in row_chunks(rows.len(), self.widest(), CACHED_CELLS) {
                let weights: Vec<f32> = chunk.clone().map(share).collect();
                self.add_top_data_gradient(&rows.range(chunk).states, &weights, &mut gradients);
            }
        } else {
            let listing = Listing::new(self)?;
            let states = listing.joint_states_for(rows.len())?;
            for row in 0..rows.len() {
                let visible = rows.range(row..row + 1);
                let posterior = listing.posterior(&states, &visible);
                // The floor keeps the products clear of slow subnormal numbers.
                let weights: Vec<f32> =
                    posterior.iter().map(|&p| share(row) * p.max(1e-20) as f32).collect();
                self.add_joint_gradient(&visible, &states, &weights, &mut gradients)?;
            }
        }
        gradients.pool(rows.cluster(), &mut Vec::new());
        if let Some(top) = self.undirected() {
            let log_z = self.exact_log_z()?.value;
            Enumeration::new(top)?.add_gradient(log_z, -1.0, &mut gradients[Part::Top]);
        }
        Ok(gradients)
    }

    /// Adds the gradient of Σ weight × log p(`row`, h) over the `hidden` states h, less any log Z's.
    fn add_joint_gradient(
        &self,
        row: &Encoded,
        hidden: &[Batch],
        weights: &[f32],
        gradients: &mut Gradients,
    ) -> Result<()> {
        let repeated = row.gather(weights.len(), |_| 0);
        let (features, label) = repeated.split(self.label_width());
        let mut below = &*features.states;
        let mut missing = features.missing();
        for (level, above) in hidden.iter().enumerate() {
            self.add_delta_rule(level, above, below, missing.take(), weights, gradients);
            below = above;
        }
        match label {
            Some(label) if label.missing.is_some() => return Err(unobserved_top()),
            Some(label) => {
                self.add_top_data_gradient(&below.join(&label.states), weights, gradients)
            }
            None => self.add_top_data_gradient(below, weights, gradients),
        }
        Ok(())
    }
}

fn unobserved_top() -> Error {
    Error::Unsupported("the exact gradient needs the top's visible units to be observed".into())
}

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
