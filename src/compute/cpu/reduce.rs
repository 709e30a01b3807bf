//! Sums over a batch's rows or columns.

#![allow(unsafe_code)]

use fearless_simd::prelude::*;

use super::buffer::Buffer;
use super::disjoint::Disjoint;
use super::math::{exp, ln};
use super::reader::Vectors;
use super::simd::{LANES, Line, splat};
use super::tensor::Tensor;
use super::tile::{TILE_ROWS, Tile};
use super::tiling::Tiling;
use crate::compute::batch::Batch;

/// The weighted sum of a batch's rows, or their plain sum without `weights`.
pub fn column_sums(batch: &Batch, weights: Option<&[f32]>) -> Batch {
    column_products([batch], weights)
}

/// The mean of a batch's rows.
pub fn column_means(batch: &Batch) -> Batch {
    column_sums(batch, Some(&vec![1.0 / batch.rows() as f32; batch.rows()]))
}

/// The [`column_sums`] of the `factors`, multiplied cell by cell.
pub fn column_products<const N: usize>(factors: [&Batch; N], weights: Option<&[f32]>) -> Batch {
    const RUN: usize = 4;
    let (rows, width) = (factors[0].rows(), factors[0].width());
    assert!(factors.iter().all(|factor| factor.width() == width), "the batches differ in width");
    let sums = Tiling::fixed(1, width, 1, 4 * rows).build(&|tile, out| {
        let (cells, last) = (factors.map(|batch| Vectors::of(batch, &tile.vectors)), out.len() - 1);
        vectorised!(simd => for (first, out) in (0..).step_by(RUN).zip(out.chunks_mut(RUN)) {
            // A short last run repeats its last vector, which keeps the loop's shape fixed.
            let at: [usize; RUN] = std::array::from_fn(|i| (first + i).min(last));
            let mut totals = [splat(simd, 0.0); RUN];
            for row in 0..rows {
                let weight = weights.map_or(1.0, |weights| weights[row]);
                for (total, index) in totals.iter_mut().zip(at) {
                    let mut product = cells[0].get(simd, row, index);
                    cells[1..].iter().for_each(|cells| product *= cells.get(simd, row, index));
                    *total = product.mul_add(weight, *total);
                }
            }
            for (line, total) in out.iter_mut().zip(totals) {
                Line::store(line, total);
            }
        });
    });
    sums.into()
}

/// The greatest |value|, or infinity if any value is not finite.
pub fn largest_magnitude(tensor: &Tensor) -> f32 {
    vectorised!(simd => {
        // As integers, magnitudes keep their order, and NaN is above infinity.
        let mut largest = splat(simd, 0.0).to_bits();
        for line in tensor.lines.iter() {
            largest = largest.max(line.load(simd).abs().to_bits());
        }
        f32::from_bits(largest.reduce_max().min(f32::INFINITY.to_bits()))
    })
}

/// The sum of the squares of all the values.
pub fn sum_of_squares(batch: &Batch) -> f64 {
    let columns = column_products([batch, batch], None);
    columns.tensor().only_row().iter().copied().map(f64::from).sum()
}

/// Adds Σ softplus(to × f) − softplus(from × f) over each row of `fields` to its total, where
/// `betas` gives the row's `[from, to]`. Neither may be negative.
pub fn add_softplus_gains(
    fields: &Batch,
    betas: &(dyn Fn(usize) -> [f32; 2] + Sync),
    totals: &mut [f64],
) {
    let tiling = Tiling::fixed(totals.len(), fields.width(), TILE_ROWS, 16 * totals.len());
    let mut parts = RowSums::new(tiling);
    let shared = parts.shared();
    tiling.each(&|tile| {
        // SAFETY: each tile is visited once.
        let (gains, cells) = (unsafe { shared.of(tile) }, Vectors::of(fields, &tile.vectors));
        vectorised!(simd => for (row, gain) in tile.rows.clone().zip(gains) {
            // softplus(βf) = β max(f, 0) + ln(1 + e^−β|f|). The padding's terms cancel.
            let [from, to] = betas(row);
            let mut positive = splat(simd, 0.0);
            let mut products = [splat(simd, 1.0); 2];
            for index in 0..tile.vectors.len() {
                let field = cells.get(simd, row, index);
                positive += field.max(0.0);
                for (product, beta) in products.iter_mut().zip([from, to]) {
                    *product = product.mul_add(exp(field.abs() * -beta), *product);
                }
            }
            *gain = positive.mul_add(to - from, ln(products[1] / products[0])).reduce_sum();
        });
    });
    for gains in parts.each_strip() {
        totals.iter_mut().zip(gains).for_each(|(total, &gain)| *total += f64::from(gain));
    }
}

/// A sum along each row of a matrix. Each strip has its own part, so that they are added up in a
/// fixed order.
pub struct RowSums {
    rows: usize,
    parts: Buffer,
}

impl RowSums {
    /// Every tile's part must then be written.
    pub fn new(tiling: Tiling) -> Self {
        Self {
            rows: tiling.rows,
            parts: Buffer::dirty(tiling.strips() * tiling.rows.div_ceil(LANES)),
        }
    }

    pub fn shared(&mut self) -> SharedRowSums<'_> {
        SharedRowSums { stride: self.stride(), parts: Disjoint::new(self.parts.cast_mut()) }
    }

    /// The sums, as one row.
    pub fn total(&self) -> Batch {
        Batch::from_fn(1, self.rows, |_, totals| {
            for parts in self.each_strip() {
                totals.iter_mut().zip(parts).for_each(|(total, part)| *total += part);
            }
        })
    }

    fn each_strip(&self) -> impl Iterator<Item = &[f32]> {
        self.parts.cast().chunks(self.stride().max(1))
    }

    fn stride(&self) -> usize {
        self.rows.next_multiple_of(LANES)
    }
}

pub struct SharedRowSums<'a> {
    stride: usize,
    parts: Disjoint<'a, f32>,
}

impl SharedRowSums<'_> {
    /// A tile's part of each of its rows' sums.
    ///
    /// # Safety
    /// Nothing else may use the same tile's part while the result lives.
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn of(&self, tile: &Tile) -> &mut [f32] {
        let start = tile.strip * self.stride;
        // SAFETY: only this tile has these rows in this strip.
        unsafe { self.parts.slice(start + tile.rows.start..start + tile.rows.end) }
    }
}
