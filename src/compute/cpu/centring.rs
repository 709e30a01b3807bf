//! The part of an update that centres a weight matrix's gradient.

#![allow(unsafe_code)]

use fearless_simd::prelude::*;

use super::disjoint::DisjointRows;
use super::memory::CHUNK;
use super::reduce::column_sums;
use super::simd::{Line, splat};
use super::tensor::Tensor;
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
            row_offset: self.row_offset.tensor().row(0),
            row_gradient: self.row_gradient.tensor().row(0),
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
    by_row: Tensor,
    by_column: Tensor,
}

impl Shifts {
    pub fn new(tiling: Tiling) -> Self {
        Self {
            by_row: Tensor::zeros(tiling.strips, tiling.rows),
            by_column: Tensor::zeros(tiling.bands, tiling.width),
        }
    }

    pub fn shared(&mut self) -> SharedShifts<'_> {
        SharedShifts {
            by_row: DisjointRows::of(&mut self.by_row),
            by_column: DisjointRows::of(&mut self.by_column),
        }
    }

    /// The shifts of the rows, and of the columns.
    pub fn totals(self) -> [Batch; 2] {
        [self.by_row, self.by_column].map(|parts| column_sums(&parts.into(), None))
    }
}

pub struct SharedShifts<'a> {
    by_row: DisjointRows<'a>,
    by_column: DisjointRows<'a>,
}

impl SharedShifts<'_> {
    /// Adds the shifts that one chunk's `steps` make.
    ///
    /// # Safety
    /// No other thread may be adding a chunk of the same tile.
    pub unsafe fn add(&self, chunk: &Tile, offsets: Offsets, steps: &[Line]) {
        let Tile { strip, band, .. } = *chunk;
        let line = chunk.rows.start / CHUNK;
        // SAFETY: only this chunk has these rows in this strip.
        let mut by_row = unsafe { self.by_row.part(strip..strip + 1, line..line + 1) };
        // SAFETY: only this chunk's tile has these vectors in this band.
        let mut by_column = unsafe { self.by_column.part(band..band + 1, chunk.vectors.clone()) };
        let (by_row, by_column) = (&mut by_row.row(strip)[0], by_column.row(band));
        vectorised!(simd => for (shift, (row, steps)) in by_row.0.iter_mut().zip(chunk.each_row(steps)) {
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
