//! Units with no parents.

use super::{Factorial, Gradient, Layer, Parameter, Score};
use crate::error::Result;
use crate::units::Units;

/// Independent units: the top of a sigmoid belief net.
///
/// Its parameters are `bias` and, if any unit is Gaussian, `log_variance`.
#[derive(Clone, Debug, PartialEq)]
pub struct Independent {
    units: Units,
    parameters: Vec<Parameter>,
}

impl Independent {
    /// Units with every parameter at 0.
    pub fn new(units: Units) -> Result<Self> {
        let mut parameters = vec![Parameter::bias("bias", units.width())?];
        parameters.extend(Parameter::log_variance("log_variance", &units)?);
        Ok(Self { units, parameters })
    }

    /// The units.
    pub fn units(&self) -> &Units {
        &self.units
    }

    /// Their distribution, repeated for `rows` rows.
    pub fn distribution(&self, rows: usize) -> Factorial<'_> {
        Factorial::repeated(&self.units, rows, &self.parameters[0].values)
            .sharing_log_variance(self.parameters.get(1).map(|parameter| &*parameter.values))
    }

    /// Carries a score of [`distribution`](Self::distribution) back to the parameters.
    pub fn add_gradient(&self, score: Score, gradients: &mut [Gradient]) {
        score.add_to(0, 1, gradients);
    }
}

impl Layer for Independent {
    fn kind(&self) -> &'static str {
        "independent"
    }

    fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    fn parameters_mut(&mut self) -> &mut [Parameter] {
        &mut self.parameters
    }
}
