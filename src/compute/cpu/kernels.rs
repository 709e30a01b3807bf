//! The inner loops of a matrix product. Each adds one panel's contribution to a tile of sums.

#![allow(unsafe_code)]

use fearless_simd::prelude::*;

use super::bits::{Bits, WORD};
use super::panel::{Adder, DEPTH, Panel, load_all};
use super::simd::{LANES, Line, splat};
use super::tensor::Tensor;
use super::tile::Tile;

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
#[derive(Clone, Copy)]
pub struct Values<'a> {
    values: &'a [f32],
    stride: usize,
}

impl<'a> Values<'a> {
    /// For the panel whose inputs start at `first`.
    pub fn of(tensor: &'a Tensor, first: usize, tile: &Tile) -> Self {
        let stride = tensor.pitch() * LANES;
        Self { values: &tensor.lines.cast()[tile.rows.start * stride + first..], stride }
    }
}

/// Adds the weights of the inputs that are on, times their `values` if they are not all 1. Given an
/// `origin`, each row's sums start there.
#[inline(always)]
pub fn add_active<S: Simd, const N: usize, const NARROW: bool>(
    simd: S,
    panel: Panel,
    (masks, values): (Masks, Option<Values>),
    origin: Option<&[Line]>,
    (sums, pitch): (&mut [Line], usize),
) {
    let (adder, lines) = (Adder::<S, N, NARROW>::new(simd, panel), Adder::<S, N, NARROW>::LINES);
    let depth = panel.depth.clamp(1, DEPTH);
    assert!((depth - 1) * panel.pitch + lines <= panel.lines.len());
    for (row, (mask, sums)) in masks.each_row().zip(sums.chunks_mut(pitch)).enumerate() {
        let mut mask = mask & u64::MAX >> (DEPTH - depth);
        if mask == 0 && origin.is_none() {
            continue;
        }
        let mut totals = adder.begin(origin.unwrap_or(sums));
        while mask != 0 {
            let input = mask.trailing_zeros() as usize;
            mask &= mask - 1;
            let start = input * panel.pitch;
            // SAFETY: the mask keeps `input` below the depth, whose last row is checked above.
            let weights =
                load_all(simd, unsafe { panel.lines.get_unchecked(start..start + lines) });
            match values {
                None => totals = adder.add(totals, weights),
                Some(Values { values, stride }) => {
                    let value = splat(simd, values[row * stride + input]);
                    totals
                        .iter_mut()
                        .zip(weights)
                        .for_each(|(total, weight)| *total = weight.mul_add(value, *total));
                }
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
    let end = rows.end - rows.len() % R;
    for first in (rows.start..end).step_by(R) {
        let mut totals = [[splat(simd, 0.0); N]; R];
        let mut values = [&[][..]; R];
        for row in 0..R {
            totals[row] = load_all(simd, &sums[(first + row) * pitch..][..N]);
            values[row] = &inputs.values[(first + row) * inputs.stride..][..panel.depth];
        }
        for input in 0..panel.depth {
            let weights = panel.row::<S, N>(simd, input, N);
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
