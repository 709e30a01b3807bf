//! Sums over a batch's rows or columns.

#![allow(unsafe_code)]

use fearless_simd::prelude::*;

use super::disjoint::Disjoint;
use super::math::{exp, ln};
use super::reader::Vectors;
use super::simd::{LANES, Line, splat};
use super::tensor::Tensor;
use super::threads::parallel_rows;
use super::tile::{TILE_ROWS, Tile};
use super::tiling::Tiling;
use crate::compute::batch::Batch;

/// The weighted sum of a batch's rows, or their plain sum without `weights`.
pub fn column_sums(batch: &Batch, weights: Option<&[f32]>) -> Batch {
    column_products([batch], weights)
}

/// The [`column_sums`] of the `factors`, multiplied cell by cell.
pub fn column_products<const N: usize>(factors: [&Batch; N], weights: Option<&[f32]>) -> Batch {
    const RUN: usize = 4;
    let mut out = Tensor::zeros(1, factors[0].width());
    let (vectors, cells, rows) = (out.vectors(), factors.map(Vectors::of), factors[0].rows());
    parallel_rows(&mut out.lines[..vectors], 1, 8 * rows, &|vectors, out| {
        vectorised!(simd => for (first, out) in vectors.clone().step_by(RUN).zip(out.chunks_mut(RUN)) {
            // A short last run repeats its last vector, which keeps the loop's shape fixed.
            let at: [usize; RUN] = std::array::from_fn(|i| (first + i).min(vectors.end - 1));
            let mut totals = [splat(simd, 0.0); RUN];
            for row in 0..rows {
                let weight = weights.map_or(1.0, |weights| weights[row]);
                for (total, vector) in totals.iter_mut().zip(at) {
                    let mut product = cells[0].get(simd, row, vector);
                    cells[1..].iter().for_each(|cells| product *= cells.get(simd, row, vector));
                    *total = product.mul_add(weight, *total);
                }
            }
            for (line, total) in out.iter_mut().zip(totals) {
                Line::store(line, total);
            }
        });
    });
    out.into()
}

/// The greatest |value|, or infinity if any value is not finite.
pub fn largest_magnitude(batch: &Batch) -> f32 {
    let (cells, rows, vectors) = (Vectors::of(batch), batch.rows(), batch.width().div_ceil(LANES));
    vectorised!(simd => {
        // As integers, magnitudes keep their order, and NaN is above infinity.
        let mut largest = splat(simd, 0.0).to_bits();
        for row in 0..rows {
            for vector in 0..vectors {
                largest = largest.max(cells.get(simd, row, vector).abs().to_bits());
            }
        }
        f32::from_bits(largest.reduce_max().min(f32::INFINITY.to_bits()))
    })
}

/// The sum of the squares of all the values.
pub fn sum_of_squares(batch: &Batch) -> f64 {
    let columns = column_products([batch, batch], None);
    columns.tensor().row(0).iter().copied().map(f64::from).sum()
}

/// Adds Σ softplus(to × f) − softplus(from × f) over each row of `fields` to its total, where
/// `betas` gives the row's `[from, to]`. Neither may be negative.
pub fn add_softplus_gains(
    fields: &Batch,
    betas: &(dyn Fn(usize) -> [f32; 2] + Sync),
    totals: &mut [f64],
) {
    let cells = Vectors::of(fields);
    let tiling = Tiling::fixed(totals.len(), fields.width(), TILE_ROWS, 16 * totals.len());
    let parts = by_strip(tiling, &|tile, gains| {
        vectorised!(simd => for (row, gain) in tile.rows.clone().zip(gains) {
            // softplus(βf) = β max(f, 0) + ln(1 + e^−β|f|). The padding's terms cancel.
            let [from, to] = betas(row);
            let mut positive = splat(simd, 0.0);
            let mut products = [splat(simd, 1.0); 2];
            across!(index in ..tile.vectors.len() => {
                let field = cells.get(simd, row, tile.vectors.start + index);
                positive += field.max(0.0);
                for (product, beta) in products.iter_mut().zip([from, to]) {
                    *product = product.mul_add(exp(field.abs() * -beta), *product);
                }
            });
            *gain = positive.mul_add(to - from, ln(products[1] / products[0])).reduce_sum();
        });
    });
    for strip in 0..parts.rows() {
        totals
            .iter_mut()
            .zip(parts.row(strip))
            .for_each(|(total, &gain)| *total += f64::from(gain));
    }
}

/// For each strip of columns, a number for each row. `fill` writes those of one tile.
pub fn by_strip(tiling: Tiling, fill: &(dyn Fn(&Tile, &mut [f32]) + Sync)) -> Tensor {
    let mut parts = Tensor::zeros(tiling.strips, tiling.rows);
    let (stride, shared) = (parts.pitch() * LANES, Disjoint::new(parts.lines.cast_mut()));
    tiling.each(&|tile| {
        let start = tile.strip * stride;
        // SAFETY: only this tile has these rows in this strip.
        fill(tile, unsafe { shared.slice(start + tile.rows.start..start + tile.rows.end) });
    });
    parts
}
