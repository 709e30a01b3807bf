//! The input field of a layer of units, and the passes that are fused with computing it.

#![allow(unsafe_code)]

use fearless_simd::prelude::*;

use super::bits::Bits;
use super::buffer::Buffer;
use super::elementwise::cell_vector;
use super::math::{sigmoid, uniform};
use super::product::{Input, TILE_WIDTH, Tile, Weights, panel_vectors};
use super::simd::{LANES, Line, keep};
use super::tensor::Tensor;
use super::threads::{Disjoint, parallel, share, threads_for};
use crate::compute::batch::{Batch, Cells};
use crate::compute::noise::Key;

const TILE_ROWS: usize = 256;

/// `bias + input × weights`, not yet computed. Without a product it is just `bias`, which has one
/// row for all or one row each.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    rows: usize,
    width: usize,
    bias: Option<&'a Batch>,
    product: Option<(&'a Batch, &'a Batch)>,
    transposed: bool,
}

impl<'a> Field<'a> {
    pub fn given(values: &'a Batch, rows: usize) -> Self {
        Self { rows, width: values.width(), bias: Some(values), product: None, transposed: false }
    }

    /// `weights` has a row for each input.
    pub fn product(input: &'a Batch, weights: &'a Batch) -> Self {
        assert_eq!(input.width(), weights.rows(), "the batch's width does not fit the layer");
        let product = Some((input, weights));
        Self { rows: input.rows(), width: weights.width(), bias: None, product, transposed: false }
    }

    /// `weights` has a row for each output.
    pub fn transposed_product(input: &'a Batch, weights: &'a Batch) -> Self {
        assert_eq!(input.width(), weights.width(), "the batch's width does not fit the layer");
        let product = Some((input, weights));
        Self { rows: input.rows(), width: weights.rows(), bias: None, product, transposed: true }
    }

    pub fn plus(self, bias: &'a Batch) -> Self {
        Self { bias: Some(bias), ..self }
    }

    pub fn values(self) -> Batch {
        self.map(|tile, sums, out| {
            vectorised!(simd => for (row, sums) in tile.rows.clone().zip(sums.chunks_exact(tile.vectors.len())) {
                for (out, sum) in out.row(row).iter_mut().zip(sums) {
                    out.store(sum.load(simd));
                }
            });
        })
    }

    /// σ(field).
    pub fn sigmoid_mean(self) -> Batch {
        self.sigmoid(true, None).0.expect("asked for")
    }

    /// Bits that are on with probability σ(field).
    pub fn sigmoid_sample(self, key: Key) -> Batch {
        self.sigmoid(false, Some(key)).1.expect("asked for")
    }

    pub fn sigmoid_mean_and_sample(self, key: Key) -> (Batch, Batch) {
        let (mean, sample) = self.sigmoid(true, Some(key));
        mean.zip(sample).expect("asked for")
    }

    /// `states` − σ(field), with each row weighted.
    pub fn sigmoid_error(self, states: &Batch, weights: &[f32]) -> Batch {
        self.map(|tile, sums, out| {
            vectorised!(simd => for (row, sums) in tile.rows.clone().zip(sums.chunks_exact(tile.vectors.len())) {
                for ((out, sum), vector) in out.row(row).iter_mut().zip(sums).zip(tile.vectors.clone()) {
                    let error = cell_vector(simd, states, row, vector) - sigmoid(sum.load(simd));
                    out.store(keep(simd, self.width - vector * LANES, error * weights[row]));
                }
            });
        })
    }

    fn sigmoid(self, want_mean: bool, key: Option<Key>) -> (Option<Batch>, Option<Batch>) {
        let mut mean = want_mean.then(|| Tensor::dirty(self.rows, self.width));
        let mut bits = key.map(|_| Bits::zeros(self.rows, self.width));
        let lines = mean.as_mut().map(|mean| (mean.pitch(), Disjoint::new(&mut mean.lines)));
        let words =
            bits.as_mut().map(|bits| (bits.pitch(), Disjoint::new(bits.words.cast_mut::<u32>())));
        self.tiles(&|tile, sums| {
            let mut means = lines.as_ref().map(|(pitch, lines)| TileOut { lines, pitch: *pitch, tile });
            vectorised!(simd => for (row, sums) in tile.rows.clone().zip(sums.chunks_exact(tile.vectors.len())) {
                let seed = key.map_or(0, |key| key.at(row as u64));
                let means = means.as_mut().map_or(&mut [][..], |means| means.row(row));
                let mut drawn = 0u128;
                for (index, sum) in sums.iter().enumerate() {
                    let column = (tile.vectors.start + index) * LANES;
                    let mean = keep(simd, self.width - column, sigmoid(sum.load(simd)));
                    if let Some(line) = means.get_mut(index) {
                        line.store(mean);
                    }
                    if words.is_some() {
                        let on = uniform(simd, seed, column).simd_lt(mean).to_bitmask();
                        drawn |= u128::from(on) << (index * LANES);
                    }
                }
                if let Some((pitch, words)) = &words {
                    for word in tile.vectors.start / 2..tile.vectors.end.div_ceil(2) {
                        let at = word * pitch + row;
                        // SAFETY: tiles do not overlap, and each starts on a word.
                        unsafe { words.slice(at..at + 1)[0] = drawn as u32 };
                        drawn >>= 32;
                    }
                }
            });
        });
        (mean.map(Batch::from), bits.map(|bits| Batch(Cells::Bits(bits))))
    }

    /// A batch that `write` fills from the field, tile by tile.
    fn map(self, write: impl Fn(&Tile, &[Line], &mut TileOut) + Sync) -> Batch {
        let mut out = Tensor::dirty(self.rows, self.width);
        let (pitch, lines) = (out.pitch(), Disjoint::new(&mut out.lines));
        self.tiles(&|tile, sums| write(tile, sums, &mut TileOut { lines: &lines, pitch, tile }));
        out.into()
    }

    /// Computes the field in tiles, and gives each to `finish` while it is still in cache.
    fn tiles(self, finish: &(dyn Fn(&Tile, &[Line]) + Sync)) {
        let (input, tensor) =
            self.product.map(|(x, weights)| (Input::new(x), weights.dense())).unzip();
        let weights =
            tensor.as_deref().map(|tensor| Weights { tensor, transposed: self.transposed });
        let vectors = self.width.div_ceil(LANES);
        let reading = weights.map_or(0, |w| if w.transposed { 4 * w.depth() } else { 0 });
        let cycles = input.as_ref().map_or(0, |input| input.cycles) + reading + 10 * self.rows;
        let threads = threads_for(cycles * vectors);

        let words = vectors.div_ceil(2);
        let panels = match &input {
            Some(input) if input.is_tabled() && self.rows <= TILE_ROWS => words,
            _ => vectors.div_ceil(TILE_WIDTH).next_multiple_of(threads).min(words),
        };
        // Bands are cut between the cache lines of a word of bits.
        let groups = self.rows.div_ceil(LANES);
        let bands = self.rows.div_ceil(TILE_ROWS).max(threads.div_ceil(panels.max(1))).min(groups);

        parallel(bands * panels, threads, &|task| {
            let groups = share(groups, bands, task / panels);
            let rows = groups.start * LANES..self.rows.min(groups.end * LANES);
            let tile = Tile { rows, vectors: panel_vectors(vectors, panels, task % panels) };
            let mut sums = Buffer::dirty(TILE_ROWS * TILE_WIDTH);
            let sums = &mut sums[..tile.rows.len() * tile.vectors.len()];
            self.start(&tile, sums);
            if let Some((input, weights)) = input.as_ref().zip(weights) {
                input.accumulate(weights, &tile, sums);
            }
            finish(&tile, sums);
        });
    }

    /// Sets a tile's sums to the bias.
    fn start(&self, tile: &Tile, sums: &mut [Line]) {
        let Some(bias) = self.bias else { return sums.fill(Line::default()) };
        let shared = bias.rows() == 1;
        vectorised!(simd => for (row, sums) in tile.rows.clone().zip(sums.chunks_exact_mut(tile.vectors.len())) {
            for (sum, vector) in sums.iter_mut().zip(tile.vectors.clone()) {
                sum.store(cell_vector(simd, bias, if shared { 0 } else { row }, vector));
            }
        });
    }
}

/// One tile's part of a tensor that other threads are also writing.
pub struct TileOut<'a> {
    pub lines: &'a Disjoint<'a, Line>,
    pub pitch: usize,
    pub tile: &'a Tile,
}

impl TileOut<'_> {
    #[inline(always)]
    pub fn row(&mut self, row: usize) -> &mut [Line] {
        debug_assert!(self.tile.rows.contains(&row));
        let (start, vectors) = (row * self.pitch, &self.tile.vectors);
        // SAFETY: tiles do not overlap, each has one `TileOut`, and that is borrowed mutably here.
        unsafe { self.lines.slice(start + vectors.start..start + vectors.end) }
    }
}
