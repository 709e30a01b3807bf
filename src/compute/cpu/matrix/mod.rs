//! A dense batch that is the right side of products, with the forms of it that make them quicker.

use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::dots::FEW_ROWS;
use super::input::{Input, saved_by_pairing};
use super::panel::Weights;
use super::product::Product;
use super::rounded::{Format, Rounded, narrow, paired};
use crate::compute::batch::{Batch, Cells};

/// Backward products after which a transposed copy is likely to repay its making.
const USES_BEFORE_TRANSPOSING: usize = 4;
/// Processor cycles to round one vector, and to allow for the errors of the estimates.
const ROUNDING_CYCLES: usize = 5;

/// The way that states pass through a [`Matrix`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    /// From its rows to its columns.
    Forward,
    Backward,
}

/// Leave to round a product's factors to 16 bits.
#[derive(Clone, Copy)]
pub struct Rounding {
    /// How many such products are expected before the matrix changes.
    pub uses: usize,
    /// The largest standard deviation that rounding may give a result.
    pub tolerance: Option<f32>,
}

impl Rounding {
    /// For a product that is part of a gradient. No factor moves by more than 0.0005 of the
    /// largest that it is summed with, which is far below the noise of a batch.
    pub const GRADIENT: Option<Self> = Some(Self { uses: 1, tolerance: None });

    fn allows(self, error: impl FnOnce() -> f32) -> bool {
        self.tolerance.is_none_or(|tolerance| error() <= tolerance)
    }
}

/// A dense batch. Its other forms are made when first needed, and dropped when it changes.
pub struct Matrix {
    values: Batch,
    forms: Forms,
}

#[derive(Default)]
struct Forms {
    /// By direction, and then by format.
    rounded: [[OnceLock<Rounded>; 2]; 2],
    transposed: OnceLock<Batch>,
    backward_uses: AtomicUsize,
}

impl Matrix {
    /// `input` times the matrix. The result never depends on which forms are already made.
    pub fn product<'a>(
        &'a self,
        input: &'a Batch,
        direction: Direction,
        rounding: Option<Rounding>,
    ) -> Product<'a> {
        let full = self.weights(direction);
        assert_eq!(input.width(), full.depth(), "the batch's width does not fit the layer");
        if let Some(product) = rounding.and_then(|it| self.rounded_product(input, direction, it)) {
            return product;
        }
        match direction {
            Direction::Forward => Product::new(Input::new(input), full),
            Direction::Backward if input.rows() <= FEW_ROWS => {
                Product::new(Input::few(input), full)
            }
            Direction::Backward => {
                Product::new(Input::new(input), self.kept_transpose().unwrap_or(full))
            }
        }
    }

    /// `None` if rounding would be slower, or too coarse.
    fn rounded_product<'a>(
        &'a self,
        batch: &'a Batch,
        direction: Direction,
        rounding: Rounding,
    ) -> Option<Product<'a>> {
        let full = self.weights(direction);
        if full.depth() < 16 || full.width() < 48 {
            return None;
        }
        let rounded = |format: Format, saving: usize| {
            let repays = saving.saturating_mul(rounding.uses) >= ROUNDING_CYCLES * full.depth();
            let form = &self.forms.rounded[direction as usize][format as usize];
            repays.then(|| form.get_or_init(|| Rounded::new(full, format)))
        };
        let (input, weights) = match &batch.0 {
            Cells::Bits(bits) => {
                let input = Input::new(batch);
                let weights = rounded(Format::Narrow, input.cycles * 3 / 8)?;
                rounding.allows(|| narrow::error(bits, weights)).then_some((input, weights))?
            }
            Cells::Dense(tensor) if paired::is_quick() && tensor.rows() > FEW_ROWS => {
                let weights = rounded(Format::Paired, saved_by_pairing(tensor))?;
                let inputs = Rounded::new(Weights::Transposed(tensor), Format::Paired);
                let is_close = rounding.allows(|| paired::error(&inputs, weights));
                is_close.then(|| (Input::paired(inputs, tensor), weights))?
            }
            Cells::Dense(_) => return None,
        };
        Some(Product::new(input, Weights::Rounded(weights)))
    }

    fn weights(&self, direction: Direction) -> Weights<'_> {
        match direction {
            Direction::Forward => Weights::Plain(self.tensor()),
            Direction::Backward => Weights::Transposed(self.tensor()),
        }
    }

    /// A transposed copy, once it has been asked for often.
    fn kept_transpose(&self) -> Option<Weights<'_>> {
        let is_wanted = self.forms.backward_uses.fetch_add(1, Relaxed) >= USES_BEFORE_TRANSPOSING;
        let copy = || self.forms.transposed.get_or_init(|| self.values.transposed());
        is_wanted.then(|| Weights::Plain(copy().tensor()))
    }
}

impl From<Batch> for Matrix {
    fn from(values: Batch) -> Self {
        Self { values: values.unpacked(), forms: Forms::default() }
    }
}

impl Deref for Matrix {
    type Target = Batch;

    fn deref(&self) -> &Batch {
        &self.values
    }
}

impl DerefMut for Matrix {
    fn deref_mut(&mut self) -> &mut Batch {
        self.forms = Forms::default();
        &mut self.values
    }
}

impl Clone for Matrix {
    fn clone(&self) -> Self {
        self.values.clone().into()
    }
}

impl PartialEq for Matrix {
    fn eq(&self, other: &Self) -> bool {
        self.values == other.values
    }
}

#[cfg(test)]
mod tests;
