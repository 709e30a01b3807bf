//! Primitives that map each cell of a batch.

use fearless_simd::prelude::*;

use super::math::{exp, ln, uniform};
use super::reader::{Vectors, common_rows};
use super::simd::{LANES, Vector, keep, splat};
use super::tile::{TILE_WIDTH, Tiling};
use crate::compute::batch::Batch;
use crate::compute::noise::Noise;

/// Builds a batch from the vectors of `$batches`, given their row and first unit.
macro_rules! map_vectors {
    ($batches:expr, $cycles:expr, |$simd:ident, $row:ident, $at:ident, $vectors:pat_param| $body:expr) => {{
        let batches = $batches;
        let (rows, width) = (common_rows(&batches), batches[0].width());
        let cells = batches.map(Vectors::of);
        Batch::from(Tiling::new(rows, width, TILE_WIDTH, rows * $cycles).build(&|tile, mut out| {
            vectorised!($simd => for $row in tile.rows.clone() {
                let out = out.row($row);
                across!(index in ..out.len() => {
                    let vector = tile.vectors.start + index;
                    let ($at, $vectors) = (vector * LANES, Vectors::get_all($simd, &cells, $row, vector));
                    out[index].store(keep($simd, width - $at, $body));
                });
            });
        }))
    }};
}

/// Combines batches of one width, cell by cell. `combine` also gets the row's number.
pub fn zip<const N: usize>(
    inputs: [&Batch; N],
    combine: impl Fn(usize, [f32; N]) -> f32 + Sync,
) -> Batch {
    let combine = &combine;
    map_vectors!(inputs, 8 + N, |simd, row, at, vectors| {
        let mut lanes = [0.0; LANES];
        for (lane, out) in lanes.iter_mut().enumerate() {
            let mut arguments = [0.0; N];
            for input in 0..N {
                arguments[input] = vectors[input][lane];
            }
            *out = combine(row, arguments);
        }
        Vector::load_array(simd, lanes)
    })
}

impl Batch {
    /// Each row times its factor.
    pub(crate) fn scaled(&self, factor: impl Fn(usize) -> f32 + Sync) -> Self {
        let factor = &factor;
        map_vectors!([self], 8, |simd, row, at, [x]| x * factor(row))
    }

    /// e^−x: log-variances as precisions.
    pub(crate) fn exp_minus(&self) -> Self {
        map_vectors!([self], 12, |simd, row, at, [x]| exp(-x))
    }

    /// −ln x: precisions as log-variances.
    pub(crate) fn minus_ln(&self) -> Self {
        map_vectors!([self], 12, |simd, row, at, [x]| -ln(x))
    }

    /// Zeroes each cell with probability `rate`, and scales the rest to keep the mean.
    pub(crate) fn dropout(&self, rate: f32, noise: &mut Noise) -> Self {
        let (key, scale) = (noise.key(), 1.0 / (1.0 - rate));
        map_vectors!([self], 12, |simd, row, at, [x]| {
            uniform(simd, key.at(row as u64), at).simd_lt(rate).select(splat(simd, 0.0), x * scale)
        })
    }

    /// Bits that are on with these probabilities.
    pub(crate) fn draw_bits(&self, noise: &mut Noise) -> Self {
        let key = noise.key();
        map_vectors!([self], 12, |simd, row, at, [x]| {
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
