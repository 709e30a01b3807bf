//! The input field of a layer of units, and the passes that are fused with computing it.

#![allow(unsafe_code)]

use std::ops::Range;

use fearless_simd::prelude::*;

use super::bits::{Bits, WORD};
use super::disjoint::{Disjoint, TileOut};
use super::math::{bernoulli, sigmoid};
use super::matrix::{Direction, Matrix, Rounding};
use super::product::Product;
use super::reader::Vectors;
use super::simd::{LANES, Line, keep};
use super::tile::{TILE_WIDTH, Tile, ZEROS};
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
        self.map(|tile, sums, out| out.fill(tile, sums))
    }

    /// σ(field).
    pub fn sigmoid_mean(&self) -> Batch {
        self.map(|tile, sums, out| write_sigmoid(tile, self.width, sums, out))
    }

    /// Bits that are on with probability σ(field).
    pub fn sigmoid_sample(&self, key: Key) -> Batch {
        self.with_draws(key, |draw| self.tiles(&|tile, sums| draw(tile, sums))).1
    }

    pub fn sigmoid_mean_and_sample(&self, key: Key) -> (Batch, Batch) {
        self.with_draws(key, |draw| {
            self.map(|tile, sums, out| {
                write_sigmoid(tile, self.width, sums, out);
                draw(tile, sums);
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
            let (base, Tile { rows, vectors, .. }) = (Vectors::of(base), tile.clone());
            vectorised!(simd => for (row, sums) in rows.zip(sums.chunks_exact_mut(vectors.len())) {
                let beta = beta(row);
                for (sum, vector) in sums.iter_mut().zip(vectors.clone()) {
                    let base = base.get(simd, row, vector);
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
        self.map(|tile, sums, mut out| {
            let (width, states) = (self.width, Vectors::of(states));
            vectorised!(simd => for (row, sums) in tile.each_row(sums) {
                let (weight, out) = (weights[row], &mut out.row(row)[..sums.len()]);
                across!(index in ..sums.len() => {
                    let vector = tile.vectors.start + index;
                    let error = states.get(simd, row, vector) - sigmoid(sums[index].load(simd));
                    out[index].store(keep(simd, width - vector * LANES, error * weight));
                });
            });
        })
    }

    /// Gives `pass` a way to draw each tile's bits, and returns them beside its result.
    fn with_draws<T>(&self, key: Key, pass: impl FnOnce(&Finish) -> T) -> (T, Batch) {
        let mut bits = Bits::zeros(self.rows, self.width);
        let (pitch, words) = (bits.pitch(), Disjoint::new(bits.words.cast_mut::<u32>()));
        let result = pass(&|tile, sums| {
            for (index, vector) in tile.vectors.clone().enumerate().step_by(2) {
                let start = vector / 2 * pitch;
                // SAFETY: tiles do not overlap, and each starts on a word.
                let words = unsafe { words.slice(start + tile.rows.start..start + tile.rows.end) };
                let units = vector * LANES..self.width.min((vector + 2) * LANES);
                draw_word(key, tile, units, &sums[index..], words);
            }
        });
        (result, Batch(Cells::Bits(bits)))
    }

    /// A batch that `write` fills from the field, tile by tile.
    fn map(&self, write: impl Fn(&Tile, &mut [Line], TileOut) + Sync) -> Batch {
        self.tiling().build(&|tile, out| self.compute(tile, |sums| write(tile, sums, out))).into()
    }

    fn tiles(&self, finish: &Finish) {
        self.tiling().each(&|tile| self.compute(tile, |sums| finish(tile, sums)));
    }

    fn tiling(&self) -> Tiling {
        let cycles = self.product.as_ref().map_or(0, Product::cycles);
        let widest = self.product.as_ref().map_or(TILE_WIDTH, Product::widest_tile);
        Tiling::new(self.rows, self.width, widest, cycles + 12 * self.rows)
    }

    /// Gives `finish` one tile of the field, while it is still in cache.
    fn compute(&self, tile: &Tile, finish: impl FnOnce(&mut [Line])) {
        tile.with_sums(|sums| {
            match (&self.product, self.bias) {
                (Some(product), bias) => {
                    let origin =
                        bias.map_or(ZEROS, |bias| &bias.tensor().lines[tile.vectors.clone()]);
                    product.accumulate(tile, Some(origin), sums, tile.vectors.len());
                }
                (None, Some(values)) => tile.copy_from(values, sums),
                (None, None) => unreachable!("every constructor gives a product or values"),
            }
            finish(sums);
        });
    }
}

type Finish<'a> = dyn Fn(&Tile, &mut [Line]) + Sync + 'a;

fn write_sigmoid(tile: &Tile, width: usize, sums: &[Line], mut out: TileOut) {
    let used = width - tile.vectors.start * LANES;
    vectorised!(simd => for (row, sums) in tile.each_row(sums) {
        let out = &mut out.row(row)[..sums.len()];
        across!(index in ..sums.len() => {
            out[index].store(keep(simd, used - index * LANES, sigmoid(sums[index].load(simd))));
        });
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
