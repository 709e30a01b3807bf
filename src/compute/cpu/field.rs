//! The input field of a layer of units, and the passes that are fused with computing it.

#![allow(unsafe_code)]

use std::ops::Range;

use fearless_simd::prelude::*;

use super::bits::{Bits, WORD};
use super::buffer::Buffer;
use super::dots::{FEW_ROWS, dots};
use super::elementwise::Vectors;
use super::math::{bernoulli, sigmoid};
use super::narrow::Narrow;
use super::panel::Weights;
use super::product::Input;
use super::simd::{LANES, Line, keep};
use super::tables::ENTRY;
use super::tensor::Tensor;
use super::threads::{Disjoint, parallel, share, threads_for};
use super::tile::{TILE_WIDTH, Tile, TileOut, ZEROS, panel_vectors};
use crate::compute::batch::{Batch, Cells};
use crate::compute::noise::Key;

const TILE_ROWS: usize = 256;

/// The input to a layer of units, not yet computed.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    rows: usize,
    width: usize,
    /// Without a product, it is the whole field, and may have a row for each row.
    bias: Option<&'a Batch>,
    product: Option<(&'a Batch, Weights<'a>)>,
}

impl<'a> Field<'a> {
    /// `values` has one row for all, or one row each.
    pub fn given(values: &'a Batch, rows: usize) -> Self {
        Self { rows, width: values.width(), bias: Some(values), product: None }
    }

    /// `weights` is dense, and has a row for each input.
    pub fn product(input: &'a Batch, weights: &'a Batch) -> Self {
        Self::of(input, Weights::Plain(weights.tensor()), weights.width())
    }

    /// `weights` is dense, and has a row for each output.
    pub fn transposed_product(input: &'a Batch, weights: &'a Batch) -> Self {
        Self::of(input, Weights::Transposed(weights.tensor()), weights.rows())
    }

    fn of(input: &'a Batch, weights: Weights<'a>, width: usize) -> Self {
        assert_eq!(input.width(), weights.depth(), "the batch's width does not fit the layer");
        Self { rows: input.rows(), width, bias: None, product: Some((input, weights)) }
    }

    /// `bias` is dense, and has one row.
    pub fn plus(self, bias: &'a Batch) -> Self {
        Self { bias: Some(bias), ..self }
    }

    /// The same field from `narrow`, a rounding of its weights and bias, if that is close enough.
    pub fn rounded(self, narrow: &'a Narrow) -> Self {
        match self.product {
            Some((input @ Batch(Cells::Bits(bits)), _)) if narrow.suits(bits) => {
                Self::of(input, Weights::Narrow(narrow), self.width).plus(&narrow.bias)
            }
            _ => self,
        }
    }

    pub fn values(self) -> Batch {
        self.map(|tile, sums, mut out| {
            vectorised!(simd => for (row, sums) in tile.each_row(sums) {
                out.row(row).iter_mut().zip(sums).for_each(|(out, sum)| out.store(sum.load(simd)));
            });
        })
    }

    /// σ(field).
    pub fn sigmoid_mean(self) -> Batch {
        self.map(|tile, sums, out| write_sigmoid(tile, self.width, sums, out))
    }

    /// Bits that are on with probability σ(field).
    pub fn sigmoid_sample(self, key: Key) -> Batch {
        self.with_draws(key, |draw| self.tiles(&|tile, sums| draw(tile, sums))).1
    }

    pub fn sigmoid_mean_and_sample(self, key: Key) -> (Batch, Batch) {
        self.with_draws(key, |draw| {
            self.map(|tile, sums, out| {
                write_sigmoid(tile, self.width, sums, out);
                draw(tile, sums);
            })
        })
    }

    /// Bits that are on with probability σ(β × field + (1 − β) × `base`), with a β for each row.
    pub fn blended_sigmoid_sample(
        self,
        base: &Batch,
        beta: &(dyn Fn(usize) -> f32 + Sync),
        key: Key,
    ) -> Batch {
        let blend = |tile: &Tile, sums: &mut [Line]| {
            let (base, Tile { rows, vectors }) = (Vectors::of(base), tile.clone());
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
    pub fn sigmoid_error(self, states: &Batch, weights: &[f32]) -> Batch {
        self.map(|tile, sums, mut out| {
            let (width, states) = (self.width, Vectors::of(states));
            vectorised!(simd => for (row, sums) in tile.each_row(sums) {
                let weight = weights[row];
                for ((out, sum), vector) in out.row(row).iter_mut().zip(sums).zip(tile.vectors.clone()) {
                    let error = states.get(simd, row, vector) - sigmoid(sum.load(simd));
                    out.store(keep(simd, width - vector * LANES, error * weight));
                }
            });
        })
    }

    /// Gives `pass` a way to draw each tile's bits, and returns them beside its result.
    fn with_draws<T>(self, key: Key, pass: impl FnOnce(&Finish) -> T) -> (T, Batch) {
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
    fn map(self, write: impl Fn(&Tile, &mut [Line], TileOut) + Sync) -> Batch {
        let mut out = Tensor::dirty(self.rows, self.width);
        let (pitch, lines) = (out.pitch(), Disjoint::new(&mut out.lines));
        // SAFETY: tiles do not overlap, and each is visited once.
        self.tiles(&|tile, sums| write(tile, sums, unsafe { TileOut::new(&lines, pitch, tile) }));
        out.into()
    }

    /// Computes the field in tiles, and gives each to `finish` while it is still in cache.
    fn tiles(self, finish: &Finish) {
        let product = self.product.map(|(input, weights)| (Input::new(input), weights));
        let few = match self.product {
            Some((input, Weights::Transposed(_))) if self.rows <= FEW_ROWS => Some(input.dense()),
            _ => None,
        };
        let (vectors, words) = (self.width.div_ceil(LANES), self.width.div_ceil(WORD));
        let cycles = match &product {
            Some((input, Weights::Transposed(tensor))) => input.cycles + 4 * tensor.width(),
            Some((input, _)) => input.cycles,
            None => 0,
        };
        let threads = threads_for((cycles + 12 * self.rows) * vectors);
        let widest = match &product {
            Some((input, weights)) if input.is_tabled() => ENTRY * weights.span(),
            _ => TILE_WIDTH,
        };
        let least_bands = self.rows.div_ceil(TILE_ROWS);
        let panels = vectors
            .div_ceil(widest)
            .next_multiple_of(threads.div_ceil(least_bands.max(1)))
            .min(words);
        // Bands are cut between the cache lines of a word of bits.
        let groups = self.rows.div_ceil(LANES);
        let bands = least_bands.max(threads.div_ceil(panels.max(1))).min(groups);

        parallel(bands * panels, threads, &|task| {
            let groups = share(groups, bands, task / panels);
            let rows = groups.start * LANES..self.rows.min(groups.end * LANES);
            let tile = Tile { rows, vectors: panel_vectors(vectors, panels, task % panels) };
            let mut sums = Buffer::dirty(TILE_ROWS * TILE_WIDTH);
            let sums = &mut sums[..tile.rows.len() * tile.vectors.len()];
            match (&product, self.bias) {
                (Some((input, weights)), bias) => {
                    let origin =
                        bias.map_or(ZEROS, |bias| &bias.tensor().lines[tile.vectors.clone()]);
                    match (weights, &few) {
                        (Weights::Transposed(weights), Some(inputs)) => {
                            dots(inputs, weights, &tile, origin, sums)
                        }
                        _ => input.accumulate(
                            *weights,
                            &tile,
                            Some(origin),
                            (sums, tile.vectors.len()),
                        ),
                    }
                }
                (None, Some(values)) => tile.copy_from(values, sums),
                (None, None) => unreachable!("every constructor gives a product or values"),
            }
            finish(&tile, sums);
        });
    }
}

impl Batch {
    /// Each row times its factor. Threads get the units that they get in a product, which keeps a
    /// product's result in their caches.
    pub(crate) fn scaled(&self, factor: impl Fn(usize) -> f32 + Sync) -> Self {
        let factor = &factor;
        Field::given(self, self.rows()).map(|tile, sums, mut out| {
            vectorised!(simd => for (row, sums) in tile.each_row(sums) {
                let factor = factor(row);
                out.row(row).iter_mut().zip(sums).for_each(|(out, sum)| out.store(sum.load(simd) * factor));
            });
        })
    }
}

type Finish<'a> = dyn Fn(&Tile, &mut [Line]) + Sync + 'a;

fn write_sigmoid(tile: &Tile, width: usize, sums: &[Line], mut out: TileOut) {
    let used = width - tile.vectors.start * LANES;
    vectorised!(simd => for (row, sums) in tile.each_row(sums) {
        for (index, (out, sum)) in out.row(row).iter_mut().zip(sums).enumerate() {
            out.store(keep(simd, used - index * LANES, sigmoid(sum.load(simd))));
        }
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
