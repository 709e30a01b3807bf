//! A model's parameters by name, and derivatives with respect to them.

use std::collections::BTreeMap;

use beliefnet::layer::{Gradient, Parameter};
use beliefnet::nalgebra::DMatrix;
use beliefnet::train::{Gradients, Part, Parts};

use super::Row;

/// A matrix for each parameter, under names such as `generative.0.weight`.
#[derive(Clone, Debug, PartialEq)]
pub struct Values(pub BTreeMap<String, DMatrix<f64>>);

impl Values {
    pub fn of(model: &(impl Parts + ?Sized)) -> Self {
        Self::of_parts(model, |part| model.part(part).iter().map(Parameter::matrix).collect())
    }

    pub fn of_gradients(model: &impl Parts, gradients: &Gradients) -> Self {
        Self::of_parts(model, |part| gradients[part].iter().map(Gradient::matrix).collect())
    }

    fn of_parts(model: &(impl Parts + ?Sized), read: impl Fn(Part) -> Vec<DMatrix<f32>>) -> Self {
        let mut all = BTreeMap::new();
        for part in Part::all(model.levels()) {
            for (parameter, matrix) in model.part(part).iter().zip(read(part)) {
                all.insert(format!("{part}.{}", parameter.name()), matrix.cast());
            }
        }
        Self(all)
    }

    pub fn matrix(&self, part: Part, name: &str) -> DMatrix<f64> {
        self.0[&format!("{part}.{name}")].clone()
    }

    /// A column of values, or zeros if the layer has no such parameter.
    pub fn column(&self, part: Part, name: &str, length: usize) -> Row {
        let column = self.0.get(&format!("{part}.{name}"));
        column.map_or(vec![0.0; length], |column| column.as_slice().to_vec())
    }

    /// The gradient of `objective`, by central differences.
    pub fn gradient(&self, objective: impl Fn(&Self) -> f64) -> Self {
        const STEP: f64 = 1e-5;
        let (mut moved, mut gradient) = (self.clone(), self.clone());
        for (name, slopes) in &mut gradient.0 {
            for (i, slope) in slopes.iter_mut().enumerate() {
                let [up, down, _] = [STEP, -STEP, 0.0].map(|step| {
                    moved.0.get_mut(name).unwrap()[i] = self.0[name][i] + step;
                    if step == 0.0 { 0.0 } else { objective(&moved) }
                });
                *slope = (up - down) / (2.0 * STEP);
            }
        }
        gradient
    }
}
