//! Chains with some visible states held fixed.

use crate::compute::{Batch, Noise};
use crate::layer::{DirectedLayer, Factorial, Recognizer, UndirectedLayer};

/// Sweeps that fill missing cells before each use in training.
const IMPUTATION_SWEEPS: usize = 5;

/// Fills the `missing` states by going up and down with the others clamped. If `take` samples and
/// the layers are one undirected layer, this is Gibbs sampling.
pub(crate) fn impute(
    (down, up): (&dyn DirectedLayer, &dyn Recognizer),
    states: &Batch,
    missing: &Batch,
    mut take: impl FnMut(&Factorial) -> Batch,
) -> Batch {
    (0..IMPUTATION_SWEEPS).fold(states.clone(), |current, _| {
        let hidden = take(&up.recognize(&current));
        missing.select(&take(&down.generate(&hidden)), states)
    })
}

/// Visible states that are held fixed, except where `missing`. One row stands for all the chains.
#[derive(Clone, Copy)]
pub(crate) struct Clamp<'a> {
    pub states: &'a Batch,
    pub missing: &'a Batch,
}

impl Clamp<'_> {
    /// `drawn`, with the fixed states put back.
    pub fn apply(clamp: Option<Self>, drawn: Batch) -> Batch {
        match clamp {
            Some(Self { states, missing }) => missing.select(&drawn, states),
            None => drawn,
        }
    }
}

/// The visible states after `sweeps` of Gibbs sampling from `start`.
pub(crate) fn gibbs(
    top: &dyn UndirectedLayer,
    start: &Batch,
    sweeps: usize,
    clamp: Option<Clamp>,
    noise: &mut Noise,
) -> Batch {
    if clamp.is_none() {
        return top.gibbs(start, sweeps, noise);
    }
    (0..sweeps).fold(Clamp::apply(clamp, start.clone()), |states, _| {
        Clamp::apply(clamp, top.gibbs(&states, 1, noise))
    })
}
