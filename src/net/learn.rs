//! The gradient of each layer's log-probability, given the states on both its sides.

use super::{BeliefNet, Gradients, Part};
use crate::compute::Batch;
use crate::layer::{Factorial, Gradient, Phase, Prior, Side, Top};

impl<T: Top + ?Sized> BeliefNet<T> {
    /// Adds the gradient of Σ weight × log p(`below` | `above`) for the generative layer at `level`.
    pub(crate) fn add_delta_rule(
        &self,
        level: usize,
        above: &Batch,
        below: &Batch,
        missing: Option<&Batch>,
        weights: &[f32],
        gradients: &mut Gradients,
    ) {
        let layer = &self.links[level].generative;
        let gradients = &mut gradients[Part::Generative(level)];
        let score = as_rough_as(gradients, layer.generate(above)).score(below, missing, weights);
        layer.add_generative_gradient(above, score, gradients);
    }

    /// Adds the gradient of Σ weight × log q(`above` | `below`) for the recogniser at `level`.
    pub(crate) fn add_recognition_rule(
        &self,
        level: usize,
        above: &Batch,
        below: &Batch,
        weights: &[f32],
        gradients: &mut Gradients,
    ) {
        let layer = &self.links[level].recognizer;
        let gradients = &mut gradients[Part::Recognition(level)];
        let score = as_rough_as(gradients, layer.recognize(below)).score(above, None, weights);
        layer.add_recognition_gradient(below, score, gradients);
    }

    /// Adds the gradient of the top's log-probability of `states`, without that of any log Z.
    pub(crate) fn add_top_data_gradient(
        &self,
        states: &Batch,
        weights: &[f32],
        gradients: &mut Gradients,
    ) {
        let gradients = &mut gradients[Part::Top];
        match self.top.prior() {
            Prior::Independent(top) => {
                let score = top.distribution(states.rows()).score(states, None, weights);
                top.add_gradient(score, gradients);
            }
            Prior::Undirected(top) => {
                let hidden = &top.recognize(states).mean();
                let phase = Phase { visible: states, hidden, averaged: Side::Hidden, weights };
                top.add_energy_gradient(&phase, 1.0, gradients);
            }
        }
    }
}

/// A trainer's gradients may be rounded, and an exact one may not. Each layer is used twice in a step.
fn as_rough_as<'a>(gradients: &[Gradient], distribution: Factorial<'a>) -> Factorial<'a> {
    let may_round = gradients.iter().any(|gradient| gradient.sum.rounding.is_some());
    if may_round { distribution.rough(2) } else { distribution }
}
