//! A directed layer, and a restricted Boltzmann machine.

use beliefnet::nalgebra::DMatrix;
use beliefnet::train::Part;
use beliefnet::{Family, Units};

use super::{Distribution, Row, Values, completions, log_sum_exp, states};

/// Units whose field is `W x + b`.
pub struct Linear {
    weight: DMatrix<f64>,
    /// The units when every input is 0.
    pub alone: Distribution,
}

impl Linear {
    pub fn new(values: &Values, part: Part, units: &Units) -> Self {
        Self { weight: values.matrix(part, "weight"), alone: alone(values, part, "", units) }
    }

    pub fn given(&self, inputs: &[f64]) -> Distribution {
        let mut outputs = self.alone.clone();
        for (column, input) in self.weight.as_slice().chunks(outputs.field.len()).zip(inputs) {
            outputs.field.iter_mut().zip(column).for_each(|(field, w)| *field += w * input);
        }
        outputs
    }
}

/// Units with only their biases, whose names start with `side`.
pub fn alone(values: &Values, part: Part, side: &str, units: &Units) -> Distribution {
    let column = |name| values.column(part, &format!("{side}{name}"), units.width());
    let (field, mut log_variance) = (column("bias"), column("log_variance"));
    for (_, block) in units.blocks().filter(|block| block.0 != Family::Gaussian) {
        log_variance[block].fill(0.0);
    }
    Distribution { units: units.clone(), field, log_variance }
}

/// A state over its variance, which is 1 for a discrete unit.
fn scaled(side: &Linear, x: &[f64]) -> Row {
    x.iter().zip(&side.alone.log_variance).map(|(x, z)| x / z.exp()).collect()
}

/// The terms of −E that involve only one side.
fn own_terms(side: &Linear, x: &[f64]) -> f64 {
    side.alone.log_prob(x) + side.alone.log_normaliser()
}

/// −E(v, h) = b·v/s + c·h/t + (h/t)ᵀ W (v/s) − Σ v²/2s − Σ h²/2t, with squares only for real units.
pub struct Machine {
    visible: Linear,
    hidden: Linear,
}

impl Machine {
    pub fn new(values: &Values, part: Part, visible: &Units, hidden: &Units) -> Self {
        let weight = values.matrix(part, "weight");
        let side = |weight, name, units| Linear { weight, alone: alone(values, part, name, units) };
        Self {
            visible: side(weight.transpose(), "visible_", visible),
            hidden: side(weight, "hidden_", hidden),
        }
    }

    pub fn visible_units(&self) -> &Units {
        &self.visible.alone.units
    }

    pub fn hidden_units(&self) -> &Units {
        &self.hidden.alone.units
    }

    pub fn energy(&self, v: &[f64], h: &[f64]) -> f64 {
        let mut total = own_terms(&self.visible, v) + own_terms(&self.hidden, h);
        for (i, v) in scaled(&self.visible, v).iter().enumerate() {
            for (j, h) in scaled(&self.hidden, h).iter().enumerate() {
                total += h * self.hidden.weight[(j, i)] * v;
            }
        }
        -total
    }

    pub fn hidden_given(&self, v: &[f64]) -> Distribution {
        self.hidden.given(&scaled(&self.visible, v))
    }

    pub fn visible_given(&self, h: &[f64]) -> Distribution {
        self.visible.given(&scaled(&self.hidden, h))
    }

    /// log Σ exp(−E) over the visible units, for one hidden state.
    pub fn hidden_log_weight(&self, h: &[f64]) -> f64 {
        own_terms(&self.hidden, h) + self.visible_given(h).log_normaliser()
    }

    /// log Σ exp(−E) over the hidden units and the gaps in `v`.
    pub fn log_weight(&self, v: &[f64]) -> f64 {
        let real_hidden = self.hidden_units().blocks().any(|block| block.0 == Family::Gaussian);
        if real_hidden || !v.iter().any(|x| x.is_nan()) {
            let complete =
                |v: Row| own_terms(&self.visible, &v) + self.hidden_given(&v).log_normaliser();
            return log_sum_exp(completions(self.visible_units(), v).into_iter().map(complete));
        }
        let joint = |h: Row| self.hidden_log_weight(&h) + self.visible_given(&h).log_prob(v);
        log_sum_exp(states(self.hidden_units()).into_iter().map(joint))
    }

    pub fn log_z(&self) -> f64 {
        self.log_weight(&vec![f64::NAN; self.visible_units().width()])
    }
}
