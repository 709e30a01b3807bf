//! The input field of a layer of units, and the passes that are fused with computing it.

#![allow(unsafe_code)]

use std::ops::Range;

use fearless_simd::prelude::*;

use super::bits::{Bits, WORD};
use super::math::{bernoulli, exp, normals, sigmoid};
use super::matrix::{Direction, Matrix, Rounding};
use super::product::Product;
use super::reader::Vectors;
use super::simd::{LANES, Line};
use super::strips::STRIP_WIDTH;
use super::tile::{Tile, ZEROS};
use super::tiling::Tiling;
use crate::compute::batch::{Batch, Cells};
use crate::compute::noise::Key;

/// The input to a layer of units, not yet computed.
pub struct Field<'a> {
    rows: usize,
    width: usize,
    /// Without a product, it is the whole field, and may have a row for each row.
    bias: Option<&'a Batch>,
    product: Option<Product<'a>>,
}

impl<'a> Field<'a> {
    /// `values` has one row for all, or one row each.
    pub fn given(values: &'a Batch, rows: usize) -> Self {
        Self { rows, width: values.width(), bias: Some(values), product: None }
    }

    /// `input` times `weights`, as [`Matrix::product`] gives it.
    pub fn product(
        input: &'a Batch,
        weights: &'a Matrix,
        direction: Direction,
        rounding: Option<Rounding>,
    ) -> Self {
        let product = weights.product(input, direction, rounding);
        let (rows, width) = (product.input.rows, product.weights.width());
        Self { rows, width, bias: None, product: Some(product) }
    }

    /// `bias` is dense, and has one row.
    pub fn plus(self, bias: &'a Batch) -> Self {
        Self { bias: Some(bias), ..self }
    }

    pub fn values(&self) -> Batch {
        self.map(&|_, _| ())
    }

    /// σ(field).
    pub fn sigmoid_mean(&self) -> Batch {
        self.map(&|_, sums| squash(sums))
    }

    /// Bits that are on with probability σ(field).
    pub fn sigmoid_sample(&self, key: Key) -> Batch {
        self.with_draws(key, |draw| self.tiles(draw)).1
    }

    pub fn sigmoid_mean_and_sample(&self, key: Key) -> (Batch, Batch) {
        self.with_draws(key, |draw| {
            self.map(&|tile, sums| {
                draw(tile, sums);
                squash(sums);
            })
        })
    }

    /// Bits that are on with probability σ(β × field + (1 − β) × `base`), with a β for each row.
    pub fn blended_sigmoid_sample(
        &self,
        base: &Batch,
        beta: &(dyn Fn(usize) -> f32 + Sync),
        key: Key,
    ) -> Batch {
        let blend = |tile: &Tile, sums: &mut [Line]| {
            let base = Vectors::of(base, &tile.vectors);
            vectorised!(simd => for (row, sums) in tile.each_row(sums) {
                let beta = beta(row);
                for (index, sum) in sums.iter_mut().enumerate() {
                    let base = base.get(simd, row, index);
                    sum.store((sum.load(simd) - base).mul_add(beta, base));
                }
            });
        };
        let pass = |draw: &Finish| {
            self.tiles(&|tile, sums| {
                blend(tile, sums);
                draw(tile, sums);
            });
        };
        self.with_draws(key, pass).1
    }

    /// `states` − σ(field), with each row weighted.
    pub fn sigmoid_error(&self, states: &Batch, weights: &[f32]) -> Batch {
        self.map(&|tile, sums| {
            let states = Vectors::of(states, &tile.vectors);
            squash(sums);
            vectorised!(simd => for (row, means) in tile.each_row(sums) {
                let weight = weights[row];
                for (index, mean) in means.iter_mut().enumerate() {
                    mean.store((states.get(simd, row, index) - mean.load(simd)) * weight);
                }
            });
        })
    }

    /// Normal draws with the field as their mean. `log_variance` has one row.
    pub fn gaussian_sample(&self, log_variance: &Batch, key: Key) -> Batch {
        self.map(&|tile, sums| {
            let log_variance = Vectors::of(log_variance, &tile.vectors);
            vectorised!(simd => {
                let mut sds = [Line::default(); STRIP_WIDTH];
                for (index, sd) in sds[..tile.vectors.len()].iter_mut().enumerate() {
                    sd.store(exp(log_variance.get(simd, 0, index) * 0.5));
                }
                for (row, means) in tile.each_row(sums) {
                    let (seed, words) = (key.at(row as u64), means.chunks_mut(2).zip(sds.chunks(2)));
                    for (first, (means, sds)) in (tile.vectors.start * LANES..).step_by(WORD).zip(words) {
                        for ((mean, sd), draw) in means.iter_mut().zip(sds).zip(normals(simd, seed, first)) {
                            mean.store(draw.mul_add(sd.load(simd), mean.load(simd)));
                        }
                    }
                }
            });
        })
    }

    /// Gives `pass` a way to draw each tile's bits, and returns them beside its result.
    fn with_draws<T>(&self, key: Key, pass: impl FnOnce(&Finish) -> T) -> (T, Batch) {
        let mut bits = Bits::zeros(self.rows, self.width);
        let shared = bits.shared();
        let result = pass(&|tile, sums| {
            for (index, vector) in tile.vectors.clone().enumerate().step_by(2) {
                // SAFETY: tiles do not overlap, and each starts on a word.
                let words = unsafe { shared.word(vector / 2, tile.rows.clone()) };
                let units = vector * LANES..self.width.min((vector + 2) * LANES);
                draw_word(key, tile, units, &sums[index..], words);
            }
        });
        (result, Batch(Cells::Bits(bits)))
    }

    /// The field, with each tile changed by `finish` while it is still in cache.
    fn map(&self, finish: &Finish) -> Batch {
        let tensor = self.tiling().build(&|tile, sums| {
            self.compute(tile, sums);
            finish(tile, sums);
            tile.clear_padding(self.width, sums);
        });
        tensor.into()
    }

    /// Shows `finish` each tile of the field, and keeps none.
    fn tiles(&self, finish: &Finish) {
        self.tiling().each(&|tile| {
            tile.with_sums(|sums| {
                self.compute(tile, sums);
                finish(tile, sums);
            });
        });
    }

    fn tiling(&self) -> Tiling {
        let cycles = self.product.as_ref().map_or(0, Product::cycles);
        Tiling::new(self.rows, self.width, cycles + 12 * self.rows)
    }

    fn compute(&self, tile: &Tile, sums: &mut [Line]) {
        match (&self.product, self.bias) {
            (Some(product), bias) => {
                let origin = bias.map_or(ZEROS, |bias| &bias.tensor().lines[tile.vectors.clone()]);
                product.accumulate(tile, Some(origin), sums);
            }
            (None, Some(values)) => tile.copy_from(values, sums),
            (None, None) => unreachable!("every constructor gives a product or values"),
        }
    }
}

type Finish<'a> = dyn Fn(&Tile, &mut [Line]) + Sync + 'a;

fn squash(sums: &mut [Line]) {
    vectorised!(simd => for sum in sums {
        sum.store(sigmoid(sum.load(simd)));
    });
}

/// Draws one word of `units` in each of a tile's rows. Their fields start each row of `sums`.
fn draw_word(key: Key, tile: &Tile, units: Range<usize>, sums: &[Line], words: &mut [u32]) {
    let (first_row, pitch, column) = (tile.rows.start, tile.vectors.len(), units.start);
    // With only one vector of units, it is drawn twice and the second is masked off.
    let (second, inside) = (usize::from(units.len() > LANES), u32::MAX >> (WORD - units.len()));
    vectorised!(simd => for (row, word) in words.iter_mut().enumerate() {
        let seed = key.at((first_row + row) as u64);
        let low = bernoulli(sums[row * pitch].load(simd), seed, column);
        let high = bernoulli(sums[row * pitch + second].load(simd), seed, column + LANES);
        *word = (low.to_bitmask() | high.to_bitmask() << LANES) as u32 & inside;
    });
}
