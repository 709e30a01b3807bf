//! The inner loops of a matrix product. Each adds one panel's contribution to a tile of sums.

#![allow(unsafe_code)]

use fearless_simd::prelude::*;

use super::bits::{Bits, WORD};
use super::buffer::Buffer;
use super::panel::{Adder, DEPTH, Panel, load_all};
use super::simd::{LANES, Line, splat};
use super::tensor::Tensor;
use super::tile::{TILE_ROWS, Tile};

/// Which of a panel's inputs are on, in each row of a tile.
#[derive(Clone, Copy)]
pub struct Masks<'a> {
    low: &'a [u32],
    high: &'a [u32],
}

impl<'a> Masks<'a> {
    /// For the panel whose inputs start at `first`.
    pub fn of(bits: &'a Bits, first: usize, tile: &Tile) -> Self {
        let word = |word| &bits.word(word)[tile.rows.clone()];
        Self { low: word(first / WORD), high: word(first / WORD + 1) }
    }

    #[inline(always)]
    pub fn each_row(self) -> impl Iterator<Item = u64> + 'a {
        self.low.iter().zip(self.high).map(|(&low, &high)| u64::from(low) | u64::from(high) << WORD)
    }
}

/// The values of a panel's inputs, in each row of a tile.
#[derive(Clone, Copy, Default)]
pub struct Values<'a> {
    values: &'a [f32],
    stride: usize,
}

impl<'a> Values<'a> {
    /// For the panel whose inputs start at `first`. If they lie in two strips, they are first
    /// brought together in `scratch`.
    pub fn of(
        tensor: &'a Tensor,
        first: usize,
        tile: &Tile,
        scratch: &'a mut Option<Buffer>,
    ) -> Self {
        const VECTORS: usize = DEPTH / LANES;
        let vectors = first / LANES..tensor.width().min(first + DEPTH).div_ceil(LANES);
        let strip = tensor.strips().holding(vectors.start);
        if vectors.end <= strip.end {
            let lines = &tensor.part(tile.rows.clone(), &strip)[vectors.start - strip.start..];
            return Self { values: bytemuck::cast_slice(lines), stride: strip.len() * LANES };
        }
        let scratch = scratch.get_or_insert_with(|| Buffer::dirty(TILE_ROWS * VECTORS));
        for (column, vector) in vectors.enumerate() {
            let (start, step) = tensor.locate(tile.rows.start, vector);
            let rows = &mut scratch.as_chunks_mut::<VECTORS>().0[..tile.rows.len()];
            vectorised!(simd => for (index, row) in rows.iter_mut().enumerate() {
                row[column].store(tensor.lines[start + index * step].load(simd));
            });
        }
        Self { values: scratch.cast(), stride: DEPTH }
    }

    #[inline(always)]
    fn row(self, row: usize, depth: usize) -> &'a [f32] {
        &self.values[row * self.stride..][..depth]
    }
}

/// Adds the weights of the inputs that are on, times their `values` if they are `REAL`. Given an
/// `origin`, each row's sums start there.
#[inline(always)]
pub fn add_active<S: Simd, const N: usize, const NARROW: bool, const REAL: bool>(
    simd: S,
    panel: Panel,
    (masks, values): (Masks, Values),
    origin: Option<&[Line]>,
    (sums, pitch): (&mut [Line], usize),
) {
    let adder = Adder::<S, N, NARROW>::new(simd, panel);
    for (row, mask) in masks.each_row().enumerate() {
        let mut mask = mask & u64::MAX >> (DEPTH - adder.depth());
        if mask == 0 && origin.is_none() {
            continue;
        }
        let sums = &mut sums[row * pitch..][..N];
        let values = if REAL { values.row(row, adder.depth()) } else { &[] };
        let mut totals = adder.begin(origin.unwrap_or(sums));
        while mask != 0 {
            let input = mask.trailing_zeros() as usize;
            mask &= mask - 1;
            // SAFETY: the mask keeps `input` below the depth.
            let weights = unsafe { adder.weights(input) };
            if REAL {
                // SAFETY: likewise, and there is a value for each input.
                let value = splat(simd, unsafe { *values.get_unchecked(input) });
                for (total, weight) in totals.iter_mut().zip(weights) {
                    *total = weight.mul_add(value, *total);
                }
            } else {
                totals = adder.add(totals, weights);
            }
        }
        adder.end(totals, origin, sums);
    }
}

/// Multiplies and adds every input, for as many groups of `R` rows as fit in `rows`. Returns the
/// first row that is left.
#[inline(always)]
pub fn add_dense<S: Simd, const R: usize, const N: usize>(
    simd: S,
    panel: Panel,
    inputs: Values,
    rows: std::ops::Range<usize>,
    (sums, pitch): (&mut [Line], usize),
) -> usize {
    let (adder, end) = (Adder::<S, N, false>::new(simd, panel), rows.end - rows.len() % R);
    for first in (rows.start..end).step_by(R) {
        let mut totals = [[splat(simd, 0.0); N]; R];
        let mut values = [&[][..]; R];
        for row in 0..R {
            totals[row] = load_all(simd, &sums[(first + row) * pitch..][..N]);
            values[row] = inputs.row(first + row, adder.depth());
        }
        for input in 0..adder.depth() {
            // SAFETY: the loop keeps `input` below the depth.
            let weights = unsafe { adder.weights(input) };
            for (totals, values) in totals.iter_mut().zip(values) {
                let value = splat(simd, values[input]);
                for (total, weight) in totals.iter_mut().zip(weights) {
                    *total = weight.mul_add(value, *total);
                }
            }
        }
        for (row, totals) in totals.into_iter().enumerate() {
            sums[(first + row) * pitch..][..N]
                .iter_mut()
                .zip(totals)
                .for_each(|(sum, total)| sum.store(total));
        }
    }
    end
}
