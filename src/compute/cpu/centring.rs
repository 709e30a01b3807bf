//! The part of an update that centres a weight matrix's gradient.

#![allow(unsafe_code)]

use fearless_simd::prelude::*;

use super::disjoint::Disjoint;
use super::reduce::{RowSums, SharedRowSums, column_sums};
use super::simd::{Line, splat};
use super::tensor::{Tensor, place};
use super::tile::Tile;
use super::tiling::Tiling;
use crate::compute::Batch;

/// The offsets of a weight matrix's two sides, and the gradients of their biases. Each is one
/// dense row.
#[derive(Clone, Copy)]
pub struct Centring<'a> {
    pub row_offset: &'a Batch,
    pub row_gradient: &'a Batch,
    pub column_offset: &'a Batch,
    pub column_gradient: &'a Batch,
}

impl<'a> Centring<'a> {
    pub(super) fn over(self, tile: &Tile) -> Offsets<'a> {
        Offsets {
            row_offset: self.row_offset.tensor().only_row(),
            row_gradient: self.row_gradient.tensor().only_row(),
            column_offset: &self.column_offset.tensor().lines[tile.vectors.clone()],
            column_gradient: &self.column_gradient.tensor().lines[tile.vectors.clone()],
        }
    }
}

/// A tile's view of a [`Centring`].
#[derive(Clone, Copy)]
pub struct Offsets<'a> {
    pub row_offset: &'a [f32],
    pub row_gradient: &'a [f32],
    pub column_offset: &'a [Line],
    pub column_gradient: &'a [Line],
}

/// How a step moves each side's field at the other side's offsets. Each strip and each band has
/// its own part, so that they are added up in a fixed order.
pub struct Shifts {
    by_row: RowSums,
    by_column: Tensor,
}

impl Shifts {
    pub fn new(tiling: Tiling) -> Self {
        Self { by_row: RowSums::new(tiling), by_column: Tensor::zeros(tiling.bands, tiling.width) }
    }

    pub fn shared(&mut self) -> SharedShifts<'_> {
        SharedShifts {
            by_row: self.by_row.shared(),
            bands: self.by_column.rows(),
            by_column: Disjoint::new(&mut self.by_column.lines),
        }
    }

    /// The shifts of the rows, and of the columns.
    pub fn totals(self) -> [Batch; 2] {
        [self.by_row.total(), column_sums(&self.by_column.into(), None)]
    }
}

pub struct SharedShifts<'a> {
    by_row: SharedRowSums<'a>,
    bands: usize,
    by_column: Disjoint<'a, Line>,
}

impl SharedShifts<'_> {
    /// Adds the shifts that one chunk's `steps` make.
    ///
    /// # Safety
    /// No other thread may be adding a chunk of the same tile.
    pub unsafe fn add(&self, chunk: &Tile, offsets: Offsets, steps: &mut [Line]) {
        // SAFETY: only this chunk has these rows in this strip.
        let by_row = unsafe { self.by_row.of(chunk) };
        let columns = place(self.bands, chunk.band..chunk.band + 1, &chunk.vectors);
        // SAFETY: only this chunk's tile has these vectors in this band.
        let by_column = unsafe { self.by_column.slice(columns) };
        vectorised!(simd => for (shift, (row, steps)) in by_row.iter_mut().zip(chunk.each_row(steps)) {
            let mut total = splat(simd, 0.0);
            for ((step, offset), column) in steps.iter().zip(offsets.column_offset).zip(&mut *by_column) {
                let step = step.load(simd);
                total = step.mul_add(offset.load(simd), total);
                column.store(step.mul_add(offsets.row_offset[row], column.load(simd)));
            }
            *shift = total.reduce_sum();
        });
    }
}
