//! Primitives that map each cell of a batch.

use fearless_simd::prelude::*;

use super::buffer::Buffer;
use super::math::{exp, ln, uniform};
use super::reader::common_rows;
use super::simd::{LANES, Line, splat};
use super::strips::STRIP_WIDTH;
use super::tile::Tile;
use super::tiling::Tiling;
use crate::compute::batch::{Batch, Cells};
use crate::compute::noise::Noise;

/// Rows of a tile that are mapped at once. Those of all the inputs stay in an L1 cache.
const CHUNK: usize = 8;
const CHUNK_LINES: usize = CHUNK * STRIP_WIDTH;
const MOST_INPUTS: usize = 6;

/// Writes a chunk of the result, from that chunk of each input.
type Write<'a> = dyn Fn(&Tile, &[&[Line]], &mut [Line]) + Sync + 'a;

/// Builds a batch from `inputs`, chunk by chunk.
fn map(inputs: &[&Batch], write: &Write) -> Batch {
    let (rows, width) = (common_rows(inputs), inputs[0].width());
    assert!(inputs.iter().all(|input| input.width() == width), "the batches differ in width");
    let tensor = Tiling::new(rows, width, 6 * rows).build(&|tile, out| {
        let mut copies = Buffer::dirty(MOST_INPUTS * CHUNK_LINES);
        for (chunk, out) in tile.chunks(CHUNK).zip(out.chunks_mut(CHUNK * tile.vectors.len())) {
            let mut lines = [&[][..]; MOST_INPUTS];
            let copies = copies.chunks_mut(CHUNK_LINES);
            for ((lines, input), copy) in lines.iter_mut().zip(inputs).zip(copies) {
                *lines = match &input.0 {
                    Cells::Dense(tensor) if tensor.rows() == rows => tensor.tile(&chunk),
                    // A repeated row is still there from the last chunk.
                    _ if input.rows() == 1 && chunk.rows.start > tile.rows.start => copy,
                    _ => {
                        chunk.copy_from(input, copy);
                        copy
                    }
                };
            }
            write(&chunk, &lines, out);
            chunk.clear_padding(width, out);
        }
    });
    tensor.into()
}

/// Maps each vector of `$batch`, given its row and first unit.
macro_rules! map_vectors {
    ($batch:expr, |$simd:ident, $row:ident, $at:ident, $x:ident| $body:expr) => {
        map(&[$batch], &|chunk, inputs, out| {
            let rows = chunk.each_row(out).zip(inputs[0].chunks_exact(chunk.vectors.len()));
            vectorised!($simd => for (($row, out), lines) in rows {
                for (index, (out, line)) in out.iter_mut().zip(lines).enumerate() {
                    let ($at, $x) = ((chunk.vectors.start + index) * LANES, line.load($simd));
                    out.store($body);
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
    const { assert!(N <= MOST_INPUTS) };
    let combine = &combine;
    map(&inputs, &|chunk, inputs, out| {
        let inputs: [&[Line]; N] = std::array::from_fn(|input| inputs[input]);
        vectorised!(_ => for (index, (row, out)) in chunk.each_row(out).enumerate() {
            for (line, out) in (index * out.len()..).zip(out) {
                let (lines, mut result) = (inputs.map(|lines| &lines[line]), Line::default());
                for (lane, result) in result.0.iter_mut().enumerate() {
                    let mut arguments = [0.0; N];
                    for input in 0..N {
                        arguments[input] = lines[input].0[lane];
                    }
                    *result = combine(row, arguments);
                }
                *out = result;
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
