//! The Gaussian layer whose variance depends on its parents.

use super::{DirectedLayer, Factorial, Gradient, LEAST_LOG_VARIANCE, Layer, Parameter, Score};
use crate::compute::{Batch, Direction, Field, zip};
use crate::error::Result;
use crate::units::Units;

/// Real units whose parents set both their mean and their variance: y | x is normal with mean
/// `W x + b` and log-variance `U x + c`.
///
/// Its parameters are `weight` and `log_variance_weight` (outputs × inputs), `bias` and
/// `log_variance_bias`. No variance falls below 10⁻⁴.
///
/// ```
/// use beliefnet::layer::HeteroscedasticLayer;
/// use beliefnet::nalgebra::DMatrix;
/// use beliefnet::prelude::*;
///
/// let mut layer = HeteroscedasticLayer::new(1, 1)?;
/// layer.parameter_mut("log_variance_weight")?.set(&DMatrix::repeat(1, 1, 4f32.ln()))?;
/// let off_then_on = Batch::from_rows(&DMatrix::from_row_slice(2, 1, &[0.0, 1.0]));
/// let peaks = layer.generate(&off_then_on).log_prob(&Batch::zeros(2, 1));
/// assert!((peaks[0] - peaks[1] - 2f64.ln()).abs() < 1e-5); // twice as wide, so half as high
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct HeteroscedasticLayer {
    units: Units,
    parameters: [Parameter; 4],
}

/// The positions of a weight matrix and its bias.
type Affine = (usize, usize);
const MEAN: Affine = (0, 1);
const LOG_VARIANCE: Affine = (2, 3);

impl HeteroscedasticLayer {
    /// A layer with every parameter at 0, and so every variance at 1.
    pub fn new(inputs: usize, outputs: usize) -> Result<Self> {
        let parameters = [
            Parameter::weight("weight", outputs, inputs)?,
            Parameter::bias("bias", outputs)?,
            Parameter::weight("log_variance_weight", outputs, inputs)?,
            Parameter::bias("log_variance_bias", outputs)?,
        ];
        Ok(Self { units: Units::gaussian(outputs), parameters })
    }

    fn field(&self, (weight, bias): Affine, above: &Batch) -> Batch {
        let [weight, bias] = [weight, bias].map(|index| &self.parameters[index].values);
        Field::product(above, weight, Direction::Forward, None).plus(bias).values()
    }
}

impl Layer for HeteroscedasticLayer {
    fn kind(&self) -> &'static str {
        "heteroscedastic"
    }

    fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    fn parameters_mut(&mut self) -> &mut [Parameter] {
        &mut self.parameters
    }
}

impl DirectedLayer for HeteroscedasticLayer {
    fn parents(&self) -> usize {
        self.parameters[MEAN.0].shape().1
    }

    fn children(&self) -> &Units {
        &self.units
    }

    fn generate<'a>(&'a self, above: &'a Batch) -> Factorial<'a> {
        let floored = zip([&self.field(LOG_VARIANCE, above)], |_, [z]| z.max(LEAST_LOG_VARIANCE));
        Factorial::new(&self.units, self.field(MEAN, above)).with_log_variance(floored)
    }

    fn add_generative_gradient(&self, above: &Batch, score: Score, gradients: &mut [Gradient]) {
        let mut add = |(weight, bias): Affine, terms: Batch| {
            gradients[bias].add_rows(&terms);
            gradients[weight].add_outer(above, terms);
        };
        add(MEAN, score.field);
        if let Some(terms) = score.log_variance {
            // A variance at its floor may still rise, or it would be stuck there.
            let allowed = zip([&terms, &self.field(LOG_VARIANCE, above)], |_, [term, z]| {
                if z > LEAST_LOG_VARIANCE { term } else { term.max(0.0) }
            });
            add(LOG_VARIANCE, allowed);
        }
    }
}
