//! A dense batch that is the right side of products, with the forms of it that make them quicker.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::dots;
use super::input::{Input, saved_by_pairing};
use super::panel::Weights;
use super::product::Product;
use super::rounded::{Format, Rounded, narrow, paired};
use super::simd::LANES;
use super::tensor::Tensor;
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
    pub(super) fn product<'a>(
        &'a self,
        input: &'a Batch,
        direction: Direction,
        rounding: Option<Rounding>,
    ) -> Product<'a> {
        let full = self.weights(direction);
        assert_eq!(input.width(), full.depth(), "the batch's width does not fit the layer");
        let paired = |rounding| self.pair_rows(input, direction, rounding);
        if let Some(product) = rounding.and_then(paired) {
            return product;
        }
        let (batch, input) = (input, Input::new(input));
        if let (Cells::Bits(bits), Some(rounding)) = (&batch.0, rounding)
            && self.repays(direction, rounding, input.cycles * 3 / 8)
            && let weights = self.rounded(direction, Format::Narrow)
            && rounding.allows(|| narrow::error(bits, weights))
        {
            return Product::new(input, Weights::Rounded(weights));
        }
        match direction {
            Direction::Forward => Product::new(input, full),
            Direction::Backward if dots::suits(input.rows) => Product::new(Input::few(batch), full),
            Direction::Backward => Product::new(input, self.kept_transpose().unwrap_or(full)),
        }
    }

    /// The product in 16-bit pairs, unless that would be slower, or too coarse.
    fn pair_rows(
        &self,
        input: &Batch,
        direction: Direction,
        rounding: Rounding,
    ) -> Option<Product<'_>> {
        let values = self.worth_pairing(input, input.rows(), direction, rounding)?;
        let inputs = Rounded::new(Weights::Transposed(values), Format::Paired);
        let weights = self.rounded(direction, Format::Paired);
        let is_close = rounding.allows(|| paired::error(&inputs, weights));
        is_close.then(|| Product::new(Input::paired(Cow::Owned(inputs)), Weights::Rounded(weights)))
    }

    /// The left factor of a gradient, `left`ᵀ × the matrix, in 16-bit pairs, unless that is slower.
    pub(super) fn pair_columns(&self, left: &Batch, rounding: Rounding) -> Option<Rounded> {
        let values = self.worth_pairing(left, left.width(), Direction::Forward, rounding)?;
        Some(Rounded::new(Weights::Plain(values), Format::Paired))
    }

    /// The product with a factor from [`pair_columns`](Self::pair_columns).
    pub(super) fn paired_product<'a>(&'a self, left: &'a Rounded) -> Product<'a> {
        let weights = self.rounded(Direction::Forward, Format::Paired);
        Product::new(Input::paired(Cow::Borrowed(left)), Weights::Rounded(weights))
    }

    /// The values of `input`, if pairs are the quickest way to its product of `rows` rows.
    fn worth_pairing<'a>(
        &self,
        input: &'a Batch,
        rows: usize,
        direction: Direction,
        rounding: Rounding,
    ) -> Option<&'a Tensor> {
        let Cells::Dense(values) = &input.0 else { return None };
        let suits = paired::is_quick() && rows > LANES;
        (suits && self.repays(direction, rounding, saved_by_pairing(values))).then_some(values)
    }

    /// Whether to round, if each use saves `saving` cycles on a vector of outputs.
    fn repays(&self, direction: Direction, rounding: Rounding, saving: usize) -> bool {
        let full = self.weights(direction);
        let is_large = full.depth() >= 16 && full.width() >= 48;
        is_large && saving.saturating_mul(rounding.uses) >= ROUNDING_CYCLES * full.depth()
    }

    fn rounded(&self, direction: Direction, format: Format) -> &Rounded {
        let form = &self.forms.rounded[direction as usize][format as usize];
        form.get_or_init(|| Rounded::new(self.weights(direction), format))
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
