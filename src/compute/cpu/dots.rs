//! The transposed product of a few rows, as dot products: too few to repay transposing the weights.

use fearless_simd::prelude::*;

use super::panel::load_all;
use super::simd::{LANES, Line, keep, native_lanes, register_lanes, splat};
use super::tensor::Tensor;
use super::tile::Tile;
use super::transpose::transpose;

/// Whether this is the quickest way for so many `rows`.
pub fn suits(rows: usize) -> bool {
    rows <= if register_lanes() == LANES { 16 } else { 4 }
}

/// Adds to a tile the dot products of its rows of `inputs` with rows of `weights`.
pub fn dots(inputs: &Tensor, weights: &Tensor, tile: &Tile, sums: &mut [Line]) {
    let (rows, width) = (tile.rows.clone(), tile.vectors.len());
    vectorised!(simd => {
        let mut partial = [[Line::default(); LANES]; 4];
        for (column, vector) in tile.vectors.clone().enumerate() {
            let mut row = rows.start;
            while row < rows.end {
                // Each shape keeps at least 8 registers of sums busy.
                let done = match if native_lanes(simd) == LANES { rows.end - row } else { 0 } {
                    0 => lane_sums::<_, 1, 4>(simd, (inputs, row), (weights, vector), &mut partial),
                    1 => lane_sums::<_, 1, 8>(simd, (inputs, row), (weights, vector), &mut partial),
                    2 | 3 => lane_sums::<_, 2, 4>(simd, (inputs, row), (weights, vector), &mut partial),
                    _ => lane_sums::<_, 4, 4>(simd, (inputs, row), (weights, vector), &mut partial),
                };
                for partial in &partial[..done] {
                    // After transposing, adding the lines adds up each output's lanes.
                    let mut lanes = [Line::default(); LANES];
                    transpose(simd, &partial.each_ref(), &mut lanes, 1);
                    let mut totals = [splat(simd, 0.0); 4];
                    lanes.iter().enumerate().for_each(|(i, line)| totals[i % 4] += line.load(simd));
                    let total = (totals[0] + totals[1]) + (totals[2] + totals[3]);
                    let total = keep(simd, weights.rows() - vector * LANES, total);
                    let sum = &mut sums[(row - rows.start) * width + column];
                    sum.store(sum.load(simd) + total);
                    row += 1;
                }
            }
        }
    });
}

/// For `R` rows of inputs and one vector of outputs, `N` at a time: each dot product, still spread
/// over the lanes of a line. Returns `R`.
#[inline(always)]
fn lane_sums<S: Simd, const R: usize, const N: usize>(
    simd: S,
    (inputs, first_row): (&Tensor, usize),
    (weights, vector): (&Tensor, usize),
    partial: &mut [[Line; LANES]; 4],
) -> usize {
    let outputs = vector * LANES..weights.rows().min((vector + 1) * LANES);
    for strip in weights.strips().iter() {
        let (depth, block) = (strip.len(), weights.part(outputs.clone(), &strip));
        let (mut left, mut right) = ([&[][..]; R], [&[][..]; N]);
        for (left, row) in left.iter_mut().zip(first_row..) {
            *left = &inputs.part(row..row + 1, &strip)[..depth];
        }
        for first in (0..LANES).step_by(N) {
            for (right, output) in right.iter_mut().zip(first..) {
                *right = &block[output.min(outputs.len() - 1) * depth..][..depth];
            }
            let mut totals = [[splat(simd, 0.0); N]; R];
            if strip.start > 0 {
                for (totals, partial) in totals.iter_mut().zip(&*partial) {
                    *totals = load_all(simd, &partial[first..][..N]);
                }
            }
            for at in 0..depth {
                for (totals, left) in totals.iter_mut().zip(left) {
                    for (total, right) in totals.iter_mut().zip(right) {
                        *total = right[at].load(simd).mul_add(left[at].load(simd), *total);
                    }
                }
            }
            for (partial, totals) in partial.iter_mut().zip(totals) {
                partial[first..].iter_mut().zip(totals).for_each(|(line, total)| line.store(total));
            }
        }
    }
    R
}
