//! The matrix product, tile by tile, by whichever method suits the inputs.
//!
//! The method depends on the whole batch and each sum runs over the inputs in order, so the way
//! that tiles are cut and shared out never changes a result.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::bits::Bits;
use super::buffer::Buffer;
use super::kernels::*;
use super::simd::{LANES, Line};
use super::tensor::Tensor;
use super::threads::share;
use crate::compute::batch::{Batch, Cells};

/// The most vectors across a tile.
pub const TILE_WIDTH: usize = 8;

/// A rectangle of a product's result. It starts on a word of bits.
#[derive(Clone)]
pub struct Tile {
    pub rows: Range<usize>,
    pub vectors: Range<usize>,
}

/// The vectors of panel `panel` out of `panels`, cut between words.
pub fn panel_vectors(vectors: usize, panels: usize, panel: usize) -> Range<usize> {
    let words = share(vectors.div_ceil(2), panels, panel);
    2 * words.start..vectors.min(2 * words.end)
}

/// The left side of a product, with the method that suits it.
pub struct Input<'a> {
    method: Method<'a>,
    /// Processor cycles for each vector of outputs, roughly.
    pub cycles: usize,
}

enum Method<'a> {
    /// Add the weights of the units that are on.
    Active(&'a Bits),
    /// Look up the sum for each 4 units.
    Tabled(&'a Bits),
    /// Multiply only where the value is not zero.
    Sparse(Bits, &'a Tensor),
    Dense(&'a Tensor),
}

impl<'a> Input<'a> {
    pub fn new(batch: &'a Batch) -> Self {
        let (cells, width) = (batch.rows() * batch.width(), batch.width());
        let (method, cycles) = match &batch.0 {
            Cells::Bits(bits) => {
                let active = bits.count_ones() * 5 / 8 + cells / 32;
                let tabled = cells * 9 / 64 + 4 * width;
                if active <= tabled {
                    (Method::Active(bits), active)
                } else {
                    (Method::Tabled(bits), tabled)
                }
            }
            Cells::Dense(tensor) => match share_of_zeros(tensor) {
                zeros if zeros > 0.4 || tensor.rows() < 3 => {
                    let cycles = (cells as f32 * (1.0 - zeros) * 0.75) as usize + cells / 32;
                    (Method::Sparse(Bits::non_zeros(tensor).0, tensor), cycles)
                }
                _ => (Method::Dense(tensor), cells / 2),
            },
        };
        Self { method, cycles }
    }

    /// Whether a tile has a set-up cost that only many rows repay.
    pub fn is_tabled(&self) -> bool {
        matches!(self.method, Method::Tabled(_))
    }

    /// Adds a tile of `self × weights` to `sums`, which holds the tile's rows without gaps.
    pub fn accumulate(&self, weights: Weights, tile: &Tile, sums: &mut [Line]) {
        let mut packed = weights.transposed.then(|| Buffer::dirty(DEPTH * TILE_WIDTH));
        let packed = packed.as_deref_mut().unwrap_or_default();
        let (bits, values) = match &self.method {
            Method::Tabled(bits) => return accumulate_tabled(bits, weights, tile, sums, packed),
            Method::Active(bits) => (Some(*bits), None),
            Method::Sparse(bits, values) => (Some(bits), Some(*values)),
            Method::Dense(values) => (None, Some(*values)),
        };
        for first in (0..weights.depth()).step_by(DEPTH) {
            let panel = weights.panel(first, tile.vectors.clone(), packed);
            let masks = bits.map(|bits| masks(bits, first, tile));
            let values = values.map(|tensor| Values {
                values: &tensor.lines.cast()[tile.rows.start * tensor.pitch() * LANES + first..],
                stride: tensor.pitch() * LANES,
            });
            match (masks, values) {
                (Some(masks), None) => {
                    vectorised!(simd => active(simd, panel, masks, None, tile, sums))
                }
                (Some(masks), Some(x)) => {
                    vectorised!(simd => active(simd, panel, masks, Some(x), tile, sums))
                }
                (None, Some(values)) => vectorised!(simd => dense(simd, panel, values, tile, sums)),
                (None, None) => unreachable!("every method has bits or values"),
            }
        }
    }
}

/// The share of zeros in up to 8 rows spread over the tensor.
fn share_of_zeros(tensor: &Tensor) -> f32 {
    let rows = (0..tensor.rows()).step_by(tensor.rows().div_ceil(8).max(1));
    let cells = rows.len() * tensor.width();
    let mut zeros = 0;
    for row in rows {
        zeros += vectorised!(_ => tensor.row(row).iter().map(|&x| u32::from(x == 0.0)).sum::<u32>())
            as usize;
    }
    zeros as f32 / cells.max(1) as f32
}

/// The right side of a product: a tensor with a row for each input, or, if `transposed`, with a
/// row for each output.
#[derive(Clone, Copy)]
pub struct Weights<'a> {
    pub tensor: &'a Tensor,
    pub transposed: bool,
}

impl<'a> Weights<'a> {
    pub fn depth(&self) -> usize {
        if self.transposed { self.tensor.width() } else { self.tensor.rows() }
    }

    /// The weights of the inputs from `first` on: in place, or transposed into `packed`.
    fn panel(self, first: usize, vectors: Range<usize>, packed: &'a mut [Line]) -> Panel<'a> {
        let (tensor, depth) = (self.tensor, DEPTH.min(self.depth() - first));
        if !self.transposed {
            let lines = &tensor.lines[first * tensor.pitch() + vectors.start..];
            return Panel { lines, pitch: tensor.pitch(), depth };
        }
        let pitch = vectors.len();
        vectorised!(simd => for (column, vector) in vectors.enumerate() {
            for block in 0..depth.div_ceil(LANES) {
                let out = &mut packed[block * LANES * pitch + column..];
                tensor.transpose_block(simd, vector * LANES, first / LANES + block, out, pitch);
            }
        });
        Panel { lines: packed, pitch, depth }
    }
}

fn masks<'a>(bits: &'a Bits, first: usize, tile: &Tile) -> Masks<'a> {
    let word = |word| &bits.word(word)[tile.rows.clone()];
    Masks { low: word(first / 32), high: word(first / 32 + 1) }
}

/// Expands to `$call` with the constant `$n` equal to `$count`, which is one of `$options`.
macro_rules! with_constant {
    ($n:ident = $count:expr, [$($option:literal),*], $call:expr) => {
        match $count {
            $($option => {
                const $n: usize = $option;
                $call
            })*
            _ => unreachable!("no kernel for this size"),
        }
    };
}

#[inline(always)]
fn active<S: Simd>(
    simd: S,
    panel: Panel,
    masks: Masks,
    values: Option<Values>,
    tile: &Tile,
    sums: &mut [Line],
) {
    // As many running sums as fit in 8 registers.
    let (width, most) = (tile.vectors.len(), S::f32s::LEN / 2);
    for start in (0..width).step_by(most) {
        let (panel, sums) = (panel.skip(start), &mut sums[start..]);
        with_constant!(N = most.min(width - start), [1, 2, 3, 4, 5, 6, 7, 8], {
            add_active::<S, N>(simd, panel, masks, values, sums, width);
        });
    }
}

#[inline(always)]
fn dense<S: Simd>(simd: S, panel: Panel, values: Values, tile: &Tile, sums: &mut [Line]) {
    let (width, rows) = (tile.vectors.len(), tile.rows.len());
    let most = if S::f32s::LEN == LANES { 4 } else { 1 };
    for start in (0..width).step_by(most) {
        let (panel, sums) = (panel.skip(start), &mut sums[start..]);
        with_constant!(N = most.min(width - start), [1, 2, 3, 4], {
            let mut next = 0;
            if S::f32s::LEN >= 8 || cfg!(target_arch = "aarch64") {
                next = add_dense::<S, 6, N>(simd, panel, values, next..rows, sums, width);
            }
            next = add_dense::<S, 2, N>(simd, panel, values, next..rows, sums, width);
            add_dense::<S, 1, N>(simd, panel, values, next..rows, sums, width);
        });
    }
}

/// Works down one word of outputs at a time, so that its tables and sums both stay in L1.
fn accumulate_tabled(
    bits: &Bits,
    weights: Weights,
    tile: &Tile,
    sums: &mut [Line],
    packed: &mut [Line],
) {
    let mut scratch = Buffer::dirty(TABLE_LINES + TABLE_WIDTH * tile.rows.len());
    let (tables, strip) = scratch.split_first_chunk_mut::<TABLE_LINES>().expect("sized above");
    let strip = strip.as_chunks_mut::<TABLE_WIDTH>().0;
    // The empty subset's entries, which building never touches.
    tables
        .chunks_exact_mut(16 * TABLE_WIDTH)
        .for_each(|table| table[..TABLE_WIDTH].fill(Line::default()));
    let width = tile.vectors.len();
    for start in (0..width).step_by(TABLE_WIDTH) {
        let first_vector = tile.vectors.start + start;
        with_constant!(N = TABLE_WIDTH.min(width - start), [1, 2], {
            vectorised!(_ => for (strip, sums) in strip.iter_mut().zip(sums.chunks_exact(width)) {
                strip[..N].copy_from_slice(&sums[start..start + N]);
            });
            for first in (0..weights.depth()).step_by(DEPTH) {
                let panel = weights.panel(first, first_vector..first_vector + N, packed);
                let masks = masks(bits, first, tile);
                vectorised!(simd => {
                    build_tables(simd, panel, N, tables);
                    with_constant!(GROUPS = panel.depth.div_ceil(16) * 4, [4, 8, 12, 16], {
                        add_tabled::<_, N, GROUPS>(simd, tables, masks, strip);
                    });
                });
            }
            vectorised!(_ => for (strip, sums) in strip.iter().zip(sums.chunks_exact_mut(width)) {
                sums[start..start + N].copy_from_slice(&strip[..N]);
            });
        });
    }
}
