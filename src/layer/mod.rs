//! Layers: units plus weights, seen through three traits.
//!
//! A layer computes a field and returns it as a [`Factorial`], which knows all the probability
//! theory. To learn, it carries a [`Score`] back to its [`Parameter`]s. Those two steps are all
//! that a new layer has to write.

mod heteroscedastic;
mod independent;
mod linear;
mod parameter;
mod rbm;
mod table;

use std::any::Any;
use std::fmt::Debug;

pub use heteroscedastic::HeteroscedasticLayer;
pub use independent::Independent;
pub use linear::{GaussianLayer, LinearLayer, SigmoidLayer, marker};
pub(crate) use parameter::{Activity, LEAST_LOG_VARIANCE, Role};
pub use parameter::{Gradient, Parameter};
pub use rbm::Rbm;
pub use table::TableLayer;

use crate::compute::{Batch, Noise};
use crate::error::{Error, Result};
use crate::units::Units;
pub use crate::units::{Factorial, Score};

/// What every layer has: a name for its kind, and named parameters.
pub trait Layer: Any + Debug + Send + Sync {
    /// Names the type in files and summaries.
    fn kind(&self) -> &'static str;

    /// The parameters, always in the same order.
    fn parameters(&self) -> &[Parameter];

    /// The parameters, for changing.
    fn parameters_mut(&mut self) -> &mut [Parameter];

    /// The parameter with this name.
    fn parameter(&self, name: &str) -> Result<&Parameter> {
        Ok(&self.parameters()[position(self.kind(), self.parameters(), name)?])
    }

    /// The parameter with this name, for changing.
    fn parameter_mut(&mut self, name: &str) -> Result<&mut Parameter> {
        let index = position(self.kind(), self.parameters(), name)?;
        Ok(&mut self.parameters_mut()[index])
    }
}

fn position(kind: &str, parameters: &[Parameter], name: &str) -> Result<usize> {
    parameters.iter().position(|parameter| parameter.name() == name).ok_or_else(|| {
        let names: Vec<_> = parameters.iter().map(Parameter::name).collect();
        Error::Unsupported(format!("a {kind} layer has no parameter {name:?}, only {names:?}"))
    })
}

/// A generative connection: p(below | above).
pub trait DirectedLayer: Layer + dyn_clone::DynClone {
    /// The number of units above.
    fn parents(&self) -> usize;

    /// The units below.
    fn children(&self) -> &Units;

    /// p(below | above), for each row of `above`.
    fn generate<'a>(&'a self, above: &'a Batch) -> Factorial<'a>;

    /// Carries a score of [`generate`](Self::generate)`(above)` back to the parameters. `gradients`
    /// is in the order of [`Layer::parameters`].
    fn add_generative_gradient(&self, above: &Batch, score: Score, gradients: &mut [Gradient]);
}

/// A recognition connection: q(above | below), which stands in for the posterior.
pub trait Recognizer: Layer + dyn_clone::DynClone {
    /// The number of units below.
    fn inputs(&self) -> usize;

    /// The units above.
    fn causes(&self) -> &Units;

    /// q(above | below), for each row of `below`.
    fn recognize<'a>(&'a self, below: &'a Batch) -> Factorial<'a>;

    /// Carries a score of [`recognize`](Self::recognize)`(below)` back to the parameters.
    fn add_recognition_gradient(&self, below: &Batch, score: Score, gradients: &mut [Gradient]);
}

dyn_clone::clone_trait_object!(DirectedLayer);
dyn_clone::clone_trait_object!(Recognizer);
dyn_clone::clone_trait_object!(UndirectedLayer);

/// Two rows of units with a joint energy, p(v, h) ∝ exp(−E(v, h)).
///
/// Its [`generate`](DirectedLayer::generate) and [`recognize`](Recognizer::recognize) must be the
/// exact conditionals of that energy, each with a field that is affine in the other side's states.
/// They fix the energy, so only its gradient is left to write.
pub trait UndirectedLayer: DirectedLayer + Recognizer {
    /// Adds `factor` × Σ weight × ∂(−E)/∂θ over the rows of `phase`.
    ///
    /// With the hidden side averaged, this is the gradient of minus the free energy.
    fn add_energy_gradient(&self, phase: &Phase, factor: f32, gradients: &mut [Gradient]);

    /// E(v, h) for each pair of rows.
    ///
    /// # Panics
    /// If the batches differ in rows, or are not as wide as their sides.
    fn energy(&self, visible: &Batch, hidden: &Batch) -> Vec<f64> {
        assert_eq!(visible.rows(), hidden.rows(), "the two sides differ in rows");
        let mut totals = vec![0.0; visible.rows()];
        Side::Visible.alone(self).add_potential(visible, -1.0, &mut totals);
        self.recognize(visible).add_potential(hidden, -1.0, &mut totals);
        totals
    }

    /// F(v) = −log Σₕ exp(−E(v, h)) for each row.
    fn free_energy(&self, visible: &Batch) -> Vec<f64> {
        let mut totals = vec![0.0; visible.rows()];
        Side::Visible.alone(self).add_potential(visible, -1.0, &mut totals);
        self.recognize(visible).add_log_normaliser(-1.0, &mut totals);
        totals
    }

    /// Runs `sweeps` of Gibbs sampling from each row of `visible`, and returns the visible states.
    ///
    /// This crate's layers may round their weights to 16 bits, where that moves no probability by 0.002.
    fn gibbs(&self, visible: &Batch, sweeps: usize, noise: &mut Noise) -> Batch {
        (0..sweeps).fold(visible.clone(), |visible, _| {
            let hidden = self.recognize(&visible).rough(sweeps).sample(noise);
            self.generate(&hidden).rough(sweeps).sample(noise)
        })
    }
}

/// Weighted rows of an undirected layer's states, of which one side is averaged over.
#[derive(Clone, Copy, Debug)]
pub struct Phase<'a> {
    /// The visible states, or their means.
    pub visible: &'a Batch,
    /// The hidden states, or their means.
    pub hidden: &'a Batch,
    /// The side that holds its conditional means, given the other side.
    pub averaged: Side,
    /// A weight for each row.
    pub weights: &'a [f32],
}

/// One side of an undirected layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The side towards the data.
    Visible,
    /// The side away from the data.
    Hidden,
}

impl Side {
    /// This side's distribution with the other side all off, which holds its own terms of the energy.
    pub(crate) fn alone(self, layer: &(impl UndirectedLayer + ?Sized)) -> Factorial<'_> {
        match self {
            Self::Visible => {
                layer.generate(&Batch::zeros(1, layer.parents())).detach(layer.children())
            }
            Self::Hidden => {
                layer.recognize(&Batch::zeros(1, layer.inputs())).detach(layer.causes())
            }
        }
    }
}

/// What can cap a net: [`Independent`] units, or any [`UndirectedLayer`].
pub trait Top: Layer {
    /// The top as one of the two things that it can be.
    fn prior(&self) -> Prior<'_>;
}

/// A [`Top`], by what it is.
#[derive(Clone, Copy, Debug)]
pub enum Prior<'a> {
    /// The top of a sigmoid belief net.
    Independent(&'a Independent),
    /// The top of a deep belief net.
    Undirected(&'a dyn UndirectedLayer),
}

impl<'a> Prior<'a> {
    /// The units that the top defines a distribution over.
    pub fn units(self) -> &'a Units {
        match self {
            Self::Independent(top) => top.units(),
            Self::Undirected(top) => top.children(),
        }
    }
}

impl<T: UndirectedLayer> Top for T {
    fn prior(&self) -> Prior<'_> {
        Prior::Undirected(self)
    }
}

impl Top for Independent {
    fn prior(&self) -> Prior<'_> {
        Prior::Independent(self)
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/extending.md")]
struct Manual;
