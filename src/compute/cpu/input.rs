//! The left side of a product, and the choice of the method that suits it.
//!
//! The method depends on the whole batch and each sum runs over the inputs in order, so the way
//! that tiles are cut and shared out never changes a result.

use std::borrow::Cow;

use super::bits::Bits;
use super::rounded::Rounded;
use super::tensor::Tensor;
use crate::compute::batch::{Batch, Cells};

pub struct Input<'a> {
    pub method: Method<'a>,
    pub rows: usize,
    /// Processor cycles for each vector of outputs, roughly.
    pub cycles: usize,
}

pub enum Method<'a> {
    /// Add the weights of the units that are on.
    Active(&'a Bits),
    /// Look up the sum for each 4 units.
    Tabled(&'a Bits),
    /// Multiply only where the value is not zero.
    Sparse(Bits, &'a Tensor),
    Dense(&'a Tensor),
    /// Multiply two inputs at a time, in 16 bits.
    Paired(Cow<'a, Rounded>),
    /// Take dot products with the rows of transposed weights.
    Dots(Cow<'a, Tensor>),
}

impl<'a> Input<'a> {
    pub fn new(batch: &'a Batch) -> Self {
        let cells = batch.rows() * batch.width();
        let (method, cycles) = match &batch.0 {
            Cells::Bits(bits) => {
                let active = bits.count_ones() * 3 / 4 + cells / 24;
                let tabled = cells * 13 / 64 + 6 * batch.width();
                match active <= tabled {
                    true => (Method::Active(bits), active),
                    false => (Method::Tabled(bits), tabled),
                }
            }
            Cells::Dense(tensor) => match sparse_cycles(tensor) {
                sparse if sparse < dense_cycles(tensor) || tensor.rows() < 3 => {
                    (Method::Sparse(Bits::non_zeros(tensor).0, tensor), sparse)
                }
                _ => (Method::Dense(tensor), dense_cycles(tensor)),
            },
        };
        Self { method, rows: batch.rows(), cycles }
    }

    /// For too few rows to repay transposing the weights.
    pub fn few(batch: &'a Batch) -> Self {
        let values = batch.dense();
        Self { rows: batch.rows(), cycles: dense_cycles(&values), method: Method::Dots(values) }
    }

    /// `columns` has a column for each row of the input.
    pub fn paired(columns: Cow<'a, Rounded>) -> Self {
        let (rows, cycles) = (columns.width, paired_cycles(columns.width * columns.depth));
        Self { method: Method::Paired(columns), rows, cycles }
    }

    /// Whether a tile has a set-up cost that only many rows repay.
    pub fn is_tabled(&self) -> bool {
        matches!(self.method, Method::Tabled(_))
    }
}

/// The cycles that pairing saves for each vector of outputs.
pub fn saved_by_pairing(values: &Tensor) -> usize {
    let paired = paired_cycles(values.rows() * values.width());
    sparse_cycles(values).min(dense_cycles(values)).saturating_sub(paired)
}

fn dense_cycles(values: &Tensor) -> usize {
    values.rows() * values.width() / 2
}

fn paired_cycles(cells: usize) -> usize {
    cells * 9 / 32
}

/// Judges by up to 8 rows spread over the tensor.
fn sparse_cycles(values: &Tensor) -> usize {
    let sample = (0..values.rows()).step_by(values.rows().div_ceil(8).max(1));
    let mut found = 0;
    for strip in values.strips().iter() {
        let rows = sample.clone().map(|row| values.part(row..row + 1, &strip));
        found += vectorised!(_ => {
            let mut count = 0;
            for line in rows.flatten() {
                count += line.0.iter().map(|&x| u32::from(x != 0.0)).sum::<u32>();
            }
            count as usize
        });
    }
    let non_zeros = found * values.rows() / sample.len().max(1);
    non_zeros * 3 / 4 + values.rows() * values.width() / 32
}
