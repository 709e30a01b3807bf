//! The restricted Boltzmann machine.

use std::borrow::Cow;

use super::{
    DirectedLayer, Factorial, Gradient, Layer, LinearLayer, Parameter, Phase, Recognizer, Role,
    Score, Side, UndirectedLayer,
};
use crate::compute::{Batch, Direction, Field, Matrix, column_products, column_sums, zip};
use crate::error::{Error, Result};
use crate::units::{Family, Units};

/// A restricted Boltzmann machine: two rows of units joined by one matrix of weights.
///
/// −E(v, h) = b·φ(v) + c·φ(h) + φ(h)ᵀ W φ(v) − Σ x² / 2s. The last sum is over Gaussian units x
/// with variance s. For those φ(x) = x / s, and for the others φ(x) = x.
///
/// With its weights tied it is also a directed layer and its own exact recogniser. Its parameters
/// are `weight` (hidden × visible), `visible_bias`, `hidden_bias` and, for a side with Gaussian
/// units, `visible_log_variance` or `hidden_log_variance`.
///
/// ```
/// use beliefnet::prelude::*;
///
/// let rbm = Rbm::new(Units::sigmoid(4), Units::sigmoid(3))?;
/// let free_energy = rbm.free_energy(&Batch::zeros(1, 4));
/// assert!((free_energy[0] + 3.0 * 2f64.ln()).abs() < 1e-6);
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Rbm {
    visible: Units,
    hidden: Units,
    parameters: Vec<Parameter>,
}

const WEIGHT: usize = 0;
const VISIBLE_BIAS: usize = 1;
const HIDDEN_BIAS: usize = 2;
/// At most one side has one.
const LOG_VARIANCE: usize = 3;

impl Side {
    fn other(self) -> Self {
        if self == Self::Visible { Self::Hidden } else { Self::Visible }
    }

    /// The way through the weights that ends on this side.
    fn inwards(self) -> Direction {
        if self == Self::Visible { Direction::Backward } else { Direction::Forward }
    }

    fn bias(self) -> usize {
        if self == Self::Visible { VISIBLE_BIAS } else { HIDDEN_BIAS }
    }
}

impl Rbm {
    /// A machine with every parameter at 0. Only one side may have Gaussian units.
    pub fn new(visible: Units, hidden: Units) -> Result<Self> {
        if visible.has(Family::Gaussian) && hidden.has(Family::Gaussian) {
            return Err(Error::Unsupported(
                "an RBM cannot have Gaussian units on both sides, because large weights leave it \
                 with no normaliser: make one side sigmoid"
                    .into(),
            ));
        }
        let role = Role::Weight { input_bias: Some(VISIBLE_BIAS), output_bias: Some(HIDDEN_BIAS) };
        let mut parameters = vec![
            Parameter::zeros("weight", role, hidden.width(), visible.width())?,
            Parameter::bias("visible_bias", visible.width())?,
            Parameter::bias("hidden_bias", hidden.width())?,
        ];
        parameters.extend(Parameter::log_variance("visible_log_variance", &visible)?);
        parameters.extend(Parameter::log_variance("hidden_log_variance", &hidden)?);
        Ok(Self { visible, hidden, parameters })
    }

    /// The same distribution, with the visible and hidden sides exchanged.
    pub fn transposed(&self) -> Self {
        let mut rbm = Self::new(self.hidden.clone(), self.visible.clone()).expect("the same sides");
        let [weights, visible, hidden] =
            [WEIGHT, VISIBLE_BIAS, HIDDEN_BIAS].map(|i| self.values(i));
        let log_variance = self.parameters.get(LOG_VARIANCE).map(|p| Batch::clone(&p.values));
        rbm.fill(
            [weights.transposed(), hidden.clone(), visible.clone()].into_iter().chain(log_variance),
        );
        rbm
    }

    /// The two conditionals as separate layers: the generative one, and its recogniser.
    pub fn untied(&self) -> (LinearLayer, LinearLayer) {
        let towards = |side: Side| {
            // A row for each unit on this side, so that the other side's 1/s scales the columns.
            let weights = self.values(WEIGHT);
            let weights = if side == Side::Visible { weights } else { &weights.transposed() };
            let weights = self.coupling(side.other(), weights).transposed();
            let (units, bias) = (self.units(side).clone(), self.values(side.bias()).clone());
            LinearLayer::from_values(units, weights, bias, self.log_variance(side))
                .expect("the same sides")
        };
        (towards(Side::Visible), towards(Side::Hidden))
    }

    /// The machine with `recognizer` as its upward conditional, and `generative`'s biases.
    pub(crate) fn tied(generative: &LinearLayer, recognizer: &LinearLayer) -> Result<Self> {
        let mut rbm = Self::new(generative.children().clone(), recognizer.causes().clone())?;
        let weights = match generative.log_variance() {
            Some(log_variance) => {
                let precision = log_variance.exp_minus();
                zip([&recognizer.weights().transposed(), &precision], |_, [w, p]| w / p)
                    .transposed()
            }
            None => Batch::clone(recognizer.weights()),
        };
        let log_variance = generative.log_variance().or(recognizer.log_variance()).cloned();
        rbm.fill(
            [weights, generative.bias().clone(), recognizer.bias().clone()]
                .into_iter()
                .chain(log_variance),
        );
        Ok(rbm)
    }

    /// Sets the biases so that, with the other side at its means, each side has these means.
    pub(crate) fn start_at(&mut self, visible_means: &[f32]) {
        let mut hidden_means = vec![0.0; self.hidden.width()];
        self.hidden.smooth(&mut hidden_means, 1.0);
        for (side, own, other) in [
            (Side::Visible, visible_means, &hidden_means[..]),
            (Side::Hidden, &hidden_means, visible_means),
        ] {
            let other = Batch::from_row(other);
            let (wanted, bias) = (self.units(side).field_for(own), self.values(side.bias()));
            let bias = zip(
                [&wanted, self.given(side, &other).field(), bias],
                |_, [wanted, field, bias]| wanted - (field - bias),
            );
            *self.parameters[side.bias()].values = bias;
        }
    }

    /// Multiplies the probability of each joint state x, visible and then hidden, by exp(`shift` · x).
    pub(crate) fn tilt(&mut self, shift: &Batch) {
        let visible = self.visible.width();
        for (side, units) in [(Side::Visible, 0..visible), (Side::Hidden, visible..shift.width())] {
            let precision = side.alone(self).precision();
            let bias = &mut *self.parameters[side.bias()].values;
            *bias = zip([bias, &shift.units(units), &precision], |_, [bias, shift, p]| {
                bias + shift / p
            });
        }
    }

    fn fill(&mut self, values: impl Iterator<Item = Batch>) {
        self.parameters
            .iter_mut()
            .zip(values)
            .for_each(|(parameter, values)| *parameter.values = values);
    }

    fn weights(&self) -> &Matrix {
        &self.parameters[WEIGHT].values
    }

    fn values(&self, index: usize) -> &Batch {
        &self.parameters[index].values
    }

    fn units(&self, side: Side) -> &Units {
        if side == Side::Visible { &self.visible } else { &self.hidden }
    }

    fn log_variance(&self, side: Side) -> Option<&Batch> {
        self.units(side).has(Family::Gaussian).then(|| self.values(LOG_VARIANCE))
    }

    /// φ(x): how states on `side` enter the energy.
    fn coupling<'a>(&self, side: Side, states: &'a Batch) -> Cow<'a, Batch> {
        self.log_variance(side).map_or(Cow::Borrowed(states), |log_variance| {
            Cow::Owned(zip([states, &log_variance.exp_minus()], |_, [x, precision]| x * precision))
        })
    }

    /// The distribution of `side`, given the other side's states.
    fn given<'a>(&'a self, side: Side, other: &'a Batch) -> Factorial<'a> {
        let input = self.coupling(side.other(), other);
        Factorial::affine(
            self.units(side),
            input,
            self.weights(),
            side.inwards(),
            self.values(side.bias()),
        )
        .sharing_log_variance(self.log_variance(side))
    }

    /// Carries a score of `given(side, other)` back to the parameters.
    fn add_conditional_gradient(
        &self,
        side: Side,
        other: &Batch,
        score: Score,
        gradients: &mut [Gradient],
    ) {
        score.add_to(side.bias(), LOG_VARIANCE, gradients);
        let input = self.coupling(side.other(), other);
        if self.log_variance(side.other()).is_some() {
            // The other side's variances act through φ, and ∂φ/∂ log s = −φ.
            let back = Field::product(&score.field, self.weights(), side.other().inwards(), None);
            let real = self.units(side.other()).indicator(Family::Gaussian);
            let terms =
                zip([&back.values(), &input, &real], |_, [back, input, real]| -back * input * real);
            gradients[LOG_VARIANCE].add_rows(&terms);
        }
        match side {
            Side::Visible => gradients[WEIGHT].add_outer(&score.field, input.into_owned()),
            Side::Hidden => gradients[WEIGHT].add_outer(&input, score.field),
        }
    }
}

impl Layer for Rbm {
    fn kind(&self) -> &'static str {
        "rbm"
    }

    fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    fn parameters_mut(&mut self) -> &mut [Parameter] {
        &mut self.parameters
    }
}

impl DirectedLayer for Rbm {
    fn parents(&self) -> usize {
        self.hidden.width()
    }

    fn children(&self) -> &Units {
        &self.visible
    }

    fn generate<'a>(&'a self, above: &'a Batch) -> Factorial<'a> {
        self.given(Side::Visible, above)
    }

    fn add_generative_gradient(&self, above: &Batch, score: Score, gradients: &mut [Gradient]) {
        self.add_conditional_gradient(Side::Visible, above, score, gradients);
    }
}

impl Recognizer for Rbm {
    fn inputs(&self) -> usize {
        self.visible.width()
    }

    fn causes(&self) -> &Units {
        &self.hidden
    }

    fn recognize<'a>(&'a self, below: &'a Batch) -> Factorial<'a> {
        self.given(Side::Hidden, below)
    }

    fn add_recognition_gradient(&self, below: &Batch, score: Score, gradients: &mut [Gradient]) {
        self.add_conditional_gradient(Side::Hidden, below, score, gradients);
    }
}

impl UndirectedLayer for Rbm {
    /// The Boltzmann rule's statistics, ⟨vᵢ hⱼ⟩, and their kin for biases and variances.
    fn add_energy_gradient(&self, phase: &Phase, factor: f32, gradients: &mut [Gradient]) {
        let Phase { visible, hidden, weights, .. } = *phase;
        let (below, above) =
            (self.coupling(Side::Visible, visible), self.coupling(Side::Hidden, hidden));
        if factor > 0.0 {
            gradients[WEIGHT].note_activity(&below, Some(&above), Some(weights));
        }
        let weighted = above.scaled(|row| factor * weights[row]);
        let sums =
            [column_sums(&below, Some(weights)).scaled(|_| factor), column_sums(&weighted, None)];
        match [Side::Visible, Side::Hidden]
            .into_iter()
            .find(|&side| self.log_variance(side).is_some())
        {
            None => gradients[WEIGHT].add_outer(&below, weighted),
            Some(side) => {
                let products =
                    self.add_outer_and_dot(side, &below, weighted, &mut gradients[WEIGHT]);
                let bias_gradient = &sums[usize::from(side == Side::Hidden)];
                let variances =
                    self.log_variance_gradient(side, phase, factor, &products, bias_gradient);
                gradients[LOG_VARIANCE].sum.add(variances);
            }
        }
        for (bias, sum) in [VISIBLE_BIAS, HIDDEN_BIAS].into_iter().zip(sums) {
            gradients[bias].sum.add(sum);
        }
    }
}

impl Rbm {
    /// Adds `below`ᵀ × `above` to the weights' gradient. For each unit on `side`, returns the dot
    /// product of its weights with what was added to theirs.
    fn add_outer_and_dot(
        &self,
        side: Side,
        below: &Batch,
        above: Batch,
        gradient: &mut Gradient,
    ) -> Batch {
        if side == Side::Visible {
            return gradient.sum.add_outer_and_dot(below, above, self.weights());
        }
        let outer = gradient.sum.outer(below, above);
        let dots = column_products([self.weights(), &outer], None);
        gradient.sum.add(outer);
        dots
    }

    /// ∂(−E)/∂ log s = x² / 2s − φ(x) × field. The second term is each parameter of the field times
    /// its own gradient, which saves computing the field.
    fn log_variance_gradient(
        &self,
        side: Side,
        phase: &Phase,
        factor: f32,
        products: &Batch,
        bias_gradient: &Batch,
    ) -> Batch {
        let states = if side == Side::Visible { phase.visible } else { phase.hidden };
        // An averaged side's ⟨x²⟩ and ⟨x × field⟩ exceed the means' by s and by 0.
        let spread =
            if side == phase.averaged { 0.5 * phase.weights.iter().sum::<f32>() } else { 0.0 };
        let squares = column_products([states, states], Some(phase.weights));
        let precision = self.values(LOG_VARIANCE).exp_minus();
        let (real, bias) = (self.units(side).indicator(Family::Gaussian), self.values(side.bias()));
        let terms = [&squares, &precision, products, bias, bias_gradient, &real];
        zip(terms, move |_, [squares, precision, products, bias, gradient, real]| {
            real * (factor * (0.5 * squares * precision + spread) - products - bias * gradient)
        })
    }
}
