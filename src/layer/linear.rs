//! The directed layer whose field is `W x + b`.

use std::borrow::Cow;
use std::fmt::Debug;
use std::marker::PhantomData;

use super::{DirectedLayer, Factorial, Gradient, Layer, Parameter, Recognizer, Role, Score};
use crate::compute::{Batch, Direction, Field, Matrix, Rounding};
use crate::error::Result;
use crate::units::Units;

/// Types that say which units a [`LinearLayer`] drives.
pub mod marker {
    /// Sigmoid units only.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Sigmoid;
    /// Gaussian units only.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Gaussian;
    /// Any blocks of units.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Mixed;
}

/// Binary units with p(yᵢ = 1 | x) = σ(bᵢ + Σⱼ wᵢⱼ xⱼ).
pub type SigmoidLayer = LinearLayer<marker::Sigmoid>;

/// Real units with y | x normal about `W x + b`, each with a learnt variance.
pub type GaussianLayer = LinearLayer<marker::Gaussian>;

/// Units of any families, driven by the field `W x + b`. It serves as a generative layer or as a
/// recogniser.
///
/// Its parameters are `weight` (outputs × inputs), `bias` and, if any unit is Gaussian,
/// `log_variance`.
///
/// ```
/// use beliefnet::prelude::*;
///
/// let layer = SigmoidLayer::new(3, 2)?;
/// assert_eq!(layer.generate(&Batch::zeros(1, 3)).mean().to_vec(), [0.5, 0.5]);
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct LinearLayer<F = marker::Mixed> {
    units: Units,
    parameters: Vec<Parameter>,
    family: PhantomData<F>,
}

const WEIGHT: usize = 0;
const BIAS: usize = 1;
const LOG_VARIANCE: usize = 2;

impl SigmoidLayer {
    /// A layer with every parameter at 0.
    pub fn new(inputs: usize, outputs: usize) -> Result<Self> {
        Self::zeros(inputs, Units::sigmoid(outputs))
    }
}

impl GaussianLayer {
    /// A layer with every parameter at 0, and so every variance at 1.
    pub fn new(inputs: usize, outputs: usize) -> Result<Self> {
        Self::zeros(inputs, Units::gaussian(outputs))
    }
}

impl LinearLayer {
    /// A layer onto any `units`, with every parameter at 0.
    pub fn onto(inputs: usize, units: Units) -> Result<Self> {
        Self::zeros(inputs, units)
    }

    /// A layer with the given values. `weights` has a row for each input.
    pub(crate) fn from_values(
        units: Units,
        weights: Batch,
        bias: Batch,
        log_variance: Option<&Batch>,
    ) -> Result<Self> {
        let mut layer = Self::onto(weights.rows(), units)?;
        let values = [weights, bias].into_iter().chain(log_variance.cloned());
        layer
            .parameters
            .iter_mut()
            .zip(values)
            .for_each(|(parameter, values)| *parameter.values = values);
        Ok(layer)
    }

    /// Any of this crate's linear layers, as a mixed one.
    pub(crate) fn downcast(layer: &dyn Layer) -> Option<Self> {
        fn mixed<F: 'static>(layer: &dyn std::any::Any) -> Option<LinearLayer> {
            let LinearLayer::<F> { units, parameters, .. } = layer.downcast_ref()?;
            Some(LinearLayer {
                units: units.clone(),
                parameters: parameters.clone(),
                family: PhantomData,
            })
        }
        mixed::<marker::Mixed>(layer)
            .or_else(|| mixed::<marker::Sigmoid>(layer))
            .or_else(|| mixed::<marker::Gaussian>(layer))
    }
}

impl<F> LinearLayer<F> {
    fn zeros(inputs: usize, units: Units) -> Result<Self> {
        let role = Role::Weight { input_bias: None, output_bias: Some(BIAS) };
        let mut parameters = vec![
            Parameter::zeros("weight", role, units.width(), inputs)?,
            Parameter::bias("bias", units.width())?,
        ];
        parameters.extend(Parameter::log_variance("log_variance", &units)?);
        Ok(Self { units, parameters, family: PhantomData })
    }

    /// A row for each input.
    pub(crate) fn weights(&self) -> &Matrix {
        &self.parameters[WEIGHT].values
    }

    pub(crate) fn bias(&self) -> &Batch {
        &self.parameters[BIAS].values
    }

    pub(crate) fn log_variance(&self) -> Option<&Batch> {
        self.parameters.get(LOG_VARIANCE).map(|parameter| &*parameter.values)
    }

    /// Carries a gradient with respect to the field back to the inputs.
    pub(crate) fn input_gradient(&self, field_gradient: &Batch) -> Batch {
        Field::product(field_gradient, self.weights(), Direction::Backward, Rounding::GRADIENT)
            .values()
    }

    fn given<'a>(&'a self, inputs: &'a Batch) -> Factorial<'a> {
        Factorial::affine(
            &self.units,
            Cow::Borrowed(inputs),
            self.weights(),
            Direction::Forward,
            self.bias(),
        )
        .sharing_log_variance(self.log_variance())
    }

    /// The delta rule: Δwᵢⱼ ∝ xⱼ (yᵢ − pᵢ).
    fn add_gradient(&self, inputs: &Batch, score: Score, gradients: &mut [Gradient]) {
        score.add_to(BIAS, LOG_VARIANCE, gradients);
        gradients[WEIGHT].add_outer(inputs, score.field);
    }
}

impl<F: Debug + Send + Sync + 'static> Layer for LinearLayer<F> {
    fn kind(&self) -> &'static str {
        "linear"
    }

    fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    fn parameters_mut(&mut self) -> &mut [Parameter] {
        &mut self.parameters
    }
}

impl<F: Clone + Debug + Send + Sync + 'static> DirectedLayer for LinearLayer<F> {
    fn parents(&self) -> usize {
        self.weights().rows()
    }

    fn children(&self) -> &Units {
        &self.units
    }

    fn generate<'a>(&'a self, above: &'a Batch) -> Factorial<'a> {
        self.given(above)
    }

    fn add_generative_gradient(&self, above: &Batch, score: Score, gradients: &mut [Gradient]) {
        self.add_gradient(above, score, gradients);
    }
}

impl<F: Clone + Debug + Send + Sync + 'static> Recognizer for LinearLayer<F> {
    fn inputs(&self) -> usize {
        self.weights().rows()
    }

    fn causes(&self) -> &Units {
        &self.units
    }

    fn recognize<'a>(&'a self, below: &'a Batch) -> Factorial<'a> {
        self.given(below)
    }

    fn add_recognition_gradient(&self, below: &Batch, score: Score, gradients: &mut [Gradient]) {
        // Only recognisers are centred: centring generative layers slows wake-sleep badly.
        gradients[WEIGHT].note_activity(below, None, None);
        self.add_gradient(below, score, gradients);
    }
}
