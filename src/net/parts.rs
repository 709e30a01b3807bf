//! A model's parameters and their gradients, by part.

use std::ops::{Index, IndexMut};

use crate::layer::{Gradient, Parameter};

/// One layer's place in a model. Levels count from 0 at the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// A belief net's top, or an MLP's output layer.
    Top,
    /// The layer that generates the units at this level.
    Generative(usize),
    /// The layer that takes the units at this level upwards.
    Recognition(usize),
}

impl Part {
    /// Every part of a model with `levels` levels below its top.
    pub fn all(levels: usize) -> impl Iterator<Item = Self> + Clone {
        let below =
            (0..levels).flat_map(|level| [Self::Generative(level), Self::Recognition(level)]);
        std::iter::once(Self::Top).chain(below)
    }

    fn position(self) -> usize {
        match self {
            Self::Top => 0,
            Self::Generative(level) => 1 + 2 * level,
            Self::Recognition(level) => 2 + 2 * level,
        }
    }
}

/// Prints as it prefixes tensor names in files: `top`, `generative.0`, `recognition.0`.
impl std::fmt::Display for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Top => f.pad("top"),
            Self::Generative(level) => f.pad(&format!("generative.{level}")),
            Self::Recognition(level) => f.pad(&format!("recognition.{level}")),
        }
    }
}

/// A model whose parameters can be reached part by part.
pub trait Parts {
    /// The number of levels below the top.
    fn levels(&self) -> usize;

    /// A part's parameters. Empty if the model has no such part.
    fn part(&self, part: Part) -> &[Parameter];

    /// A part's parameters, for changing.
    fn part_mut(&mut self, part: Part) -> &mut [Parameter];
}

/// A [`Gradient`] for every parameter of a model, indexed by [`Part`].
#[derive(Clone, Debug)]
pub struct Gradients(Vec<Vec<Gradient>>);

impl Gradients {
    /// Empty gradients for `model`.
    pub fn new(model: &(impl Parts + ?Sized)) -> Self {
        Self(
            Part::all(model.levels()).map(|part| Gradient::for_each_of(model.part(part))).collect(),
        )
    }

    /// The number of values.
    pub(crate) fn size(&self) -> usize {
        self.0
            .iter()
            .flatten()
            .map(|gradient| gradient.sum.shape())
            .map(|(rows, width)| rows * width)
            .sum()
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Gradient> {
        self.0.iter_mut().flatten()
    }
}

impl Index<Part> for Gradients {
    type Output = [Gradient];

    fn index(&self, part: Part) -> &[Gradient] {
        &self.0[part.position()]
    }
}

impl IndexMut<Part> for Gradients {
    fn index_mut(&mut self, part: Part) -> &mut [Gradient] {
        &mut self.0[part.position()]
    }
}

/// A copy of all of a model's parameters.
pub(crate) struct Snapshot(Vec<Vec<Parameter>>);

impl Snapshot {
    pub fn of(model: &(impl Parts + ?Sized)) -> Self {
        Self(Part::all(model.levels()).map(|part| model.part(part).to_vec()).collect())
    }

    pub fn restore(&self, model: &mut (impl Parts + ?Sized)) {
        Part::all(self.levels())
            .for_each(|part| model.part_mut(part).clone_from_slice(self.part(part)));
    }
}

impl Parts for Snapshot {
    fn levels(&self) -> usize {
        self.0.len() / 2
    }

    fn part(&self, part: Part) -> &[Parameter] {
        &self.0[part.position()]
    }

    fn part_mut(&mut self, part: Part) -> &mut [Parameter] {
        &mut self.0[part.position()]
    }
}
