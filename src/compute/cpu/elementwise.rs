//! Primitives that map each cell of a batch.

use fearless_simd::prelude::*;

use super::buffer::Buffer;
use super::math::{exp, ln, uniform};
use super::reader::common_rows;
use super::simd::{LANES, Line, splat};
use super::tile::{TILE_WIDTH, Tile};
use super::tiling::Tiling;
use crate::compute::batch::Batch;
use crate::compute::noise::Noise;

/// Rows of a tile that are mapped at once. Those of all the inputs stay in an L1 cache.
const CHUNK: usize = 8;
const CHUNK_LINES: usize = CHUNK * TILE_WIDTH;

/// Builds a batch from `inputs`, chunk by chunk. `change` gets a copy of each input's chunk, and
/// leaves the result in the first.
fn map(inputs: &[&Batch], change: &(dyn Fn(&Tile, &mut [[Line; CHUNK_LINES]]) + Sync)) -> Batch {
    let (rows, width) = (common_rows(inputs), inputs[0].width());
    let tensor = Tiling::new(rows, width, TILE_WIDTH, 10 * rows).build(&|tile, mut out| {
        let mut copies = Buffer::dirty(inputs.len() * CHUNK_LINES);
        let copies = copies.as_chunks_mut().0;
        for chunk in tile.chunks(CHUNK) {
            inputs.iter().zip(&mut *copies).for_each(|(input, copy)| chunk.copy_from(input, copy));
            change(&chunk, copies);
            chunk.clear_padding(width, &mut copies[0]);
            out.reborrow().fill(&chunk, &copies[0]);
        }
    });
    tensor.into()
}

/// Maps each vector of `$batch`, given its row and first unit.
macro_rules! map_vectors {
    ($batch:expr, |$simd:ident, $row:ident, $at:ident, $x:ident| $body:expr) => {
        map(&[$batch], &|chunk, copies| {
            let rows = chunk.rows.clone().zip(copies[0].chunks_exact_mut(chunk.vectors.len()));
            vectorised!($simd => for ($row, lines) in rows {
                for ($at, line) in (chunk.vectors.start * LANES..).step_by(LANES).zip(lines) {
                    let $x = line.load($simd);
                    line.store($body);
                }
            });
        })
    };
}

/// Combines batches of one width, cell by cell. `combine` also gets the row's number.
pub fn zip<const N: usize>(
    inputs: [&Batch; N],
    combine: impl Fn(usize, [f32; N]) -> f32 + Sync,
) -> Batch {
    let combine = &combine;
    map(&inputs, &|chunk, copies| {
        let (copies, width) = (&mut copies[..N], chunk.vectors.len());
        vectorised!(_ => for (index, row) in chunk.rows.clone().enumerate() {
            #[expect(clippy::needless_range_loop, reason = "it indexes each of the copies")]
            for line in index * width..(index + 1) * width {
                let mut out = Line::default();
                for (lane, out) in out.0.iter_mut().enumerate() {
                    let mut arguments = [0.0; N];
                    for input in 0..N {
                        arguments[input] = copies[input][line].0[lane];
                    }
                    *out = combine(row, arguments);
                }
                copies[0][line] = out;
            }
        });
    })
}

impl Batch {
    /// Each row times its factor.
    pub(crate) fn scaled(&self, factor: impl Fn(usize) -> f32 + Sync) -> Self {
        let factor = &factor;
        map_vectors!(self, |simd, row, _at, x| x * factor(row))
    }

    /// e^−x: log-variances as precisions.
    pub(crate) fn exp_minus(&self) -> Self {
        map_vectors!(self, |simd, _row, _at, x| exp(-x))
    }

    /// −ln x: precisions as log-variances.
    pub(crate) fn minus_ln(&self) -> Self {
        map_vectors!(self, |simd, _row, _at, x| -ln(x))
    }

    /// Zeroes each cell with probability `rate`, and scales the rest to keep the mean.
    pub(crate) fn dropout(&self, rate: f32, noise: &mut Noise) -> Self {
        let (key, scale) = (noise.key(), 1.0 / (1.0 - rate));
        map_vectors!(self, |simd, row, at, x| {
            uniform(simd, key.at(row as u64), at).simd_lt(rate).select(splat(simd, 0.0), x * scale)
        })
    }

    /// Bits that are on with these probabilities.
    pub(crate) fn draw_bits(&self, noise: &mut Noise) -> Self {
        let key = noise.key();
        map_vectors!(self, |simd, row, at, x| {
            let is_on = uniform(simd, key.at(row as u64), at).simd_lt(x);
            is_on.select(splat(simd, 1.0), splat(simd, 0.0))
        })
        .packed()
    }
}

/// Runs a plain loop over floats with the best instruction set. Mark `work` `#[inline(always)]`.
#[inline(always)]
pub fn autovectorise(a: &mut [f32], b: &mut [f32], work: impl FnOnce(&mut [f32], &mut [f32])) {
    vectorised!(_ => work(a, b));
}
