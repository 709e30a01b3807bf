//! Primitives that visit each cell of a batch once.

use fearless_simd::prelude::*;

use super::buffer::Buffer;
use super::math::{exp, ln, uniform};
use super::simd::{LANES, Line, Vector, splat, store};
use super::tensor::{Tensor, pitch};
use super::threads::parallel_rows;
use crate::compute::batch::{Batch, Cells};
use crate::compute::noise::Noise;

/// Reads a batch's rows as padded floats, however it is stored. A batch of one row stands for that
/// row repeated.
pub struct RowReader<'a> {
    batch: &'a Batch,
    unpacked: Option<Buffer>,
}

impl<'a> RowReader<'a> {
    pub fn new(batch: &'a Batch) -> Self {
        Self { batch, unpacked: None }
    }

    #[inline(always)]
    pub fn row<S: Simd>(&mut self, simd: S, row: usize) -> &[f32] {
        let row = if self.batch.rows() == 1 { 0 } else { row };
        match &self.batch.0 {
            Cells::Dense(tensor) => tensor.padded_row(row),
            Cells::Bits(bits) => {
                let lines = self.unpacked.get_or_insert_with(|| Buffer::zeros(pitch(bits.width())));
                for (vector, line) in lines[..bits.width().div_ceil(LANES)].iter_mut().enumerate() {
                    line.store(bits.vector(simd, row, vector));
                }
                lines.cast()
            }
        }
    }
}

/// The rows of batches that are used together: those of any that is not a single repeated row.
pub fn common_rows(batches: &[&Batch]) -> usize {
    batches.iter().map(|batch| batch.rows()).find(|&rows| rows != 1).unwrap_or(1)
}

/// Combines batches of one width, cell by cell. `combine` also gets the row's number.
pub fn zip<const N: usize>(
    inputs: [&Batch; N],
    combine: impl Fn(usize, [f32; N]) -> f32 + Sync,
) -> Batch {
    let width = inputs[0].width();
    let (stride, padded) = (pitch(width) * LANES, width.next_multiple_of(LANES));
    let tensor = Tensor::build(common_rows(&inputs), width, 2 + N, &|rows, out| {
        let mut readers = inputs.map(RowReader::new);
        vectorised!(simd => for (row, out) in rows.zip(out.chunks_exact_mut(stride)) {
            let mut values = [&[][..]; N];
            for (values, reader) in values.iter_mut().zip(&mut readers) {
                *values = reader.row(simd, row)[..padded].as_chunks::<LANES>().0;
            }
            for (vector, out) in out[..padded].as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                let mut cells = [[0.0; LANES]; N];
                for (cells, values) in cells.iter_mut().zip(values) {
                    *cells = values[vector];
                }
                let mut result = [0.0; LANES];
                for (lane, result) in result.iter_mut().enumerate() {
                    let mut arguments = [0.0; N];
                    for (argument, cells) in arguments.iter_mut().zip(&cells) {
                        *argument = cells[lane];
                    }
                    *result = combine(row, arguments);
                }
                *out = result;
            }
        });
    });
    tensor.into()
}

/// The weighted sum of a batch's rows, or their plain sum without `weights`.
pub fn column_sums(batch: &Batch, weights: Option<&[f32]>) -> Batch {
    const RUN: usize = 4;
    let mut out = Tensor::zeros(1, batch.width());
    let vectors = out.vectors();
    parallel_rows(&mut out.lines[..vectors], 1, 2 * batch.rows(), &|vectors, out| {
        vectorised!(simd => for (first, out) in vectors.clone().step_by(RUN).zip(out.chunks_mut(RUN)) {
            // A short last run repeats its last vector, which keeps the loop's shape fixed.
            let at: [usize; RUN] = std::array::from_fn(|i| (first + i).min(vectors.end - 1));
            let mut totals = [splat(simd, 0.0); RUN];
            for row in 0..batch.rows() {
                let weight = weights.map_or(1.0, |weights| weights[row]);
                for (total, vector) in totals.iter_mut().zip(at) {
                    *total = cell_vector(simd, batch, row, vector).mul_add(weight, *total);
                }
            }
            for (line, total) in out.iter_mut().zip(totals) {
                Line::store(line, total);
            }
        });
    });
    out.into()
}

#[inline(always)]
pub fn cell_vector<S: Simd>(simd: S, batch: &Batch, row: usize, vector: usize) -> Vector<S> {
    match &batch.0 {
        Cells::Bits(bits) => bits.vector(simd, row, vector),
        Cells::Dense(tensor) => tensor.lines[row * tensor.pitch() + vector].load(simd),
    }
}

/// The sum of each row.
pub fn row_sums(batch: &Batch) -> impl Iterator<Item = f64> {
    (0..batch.rows()).map(|row| {
        vectorised!(simd => {
            let mut total = splat(simd, 0.0);
            for vector in 0..batch.width().div_ceil(LANES) {
                total += cell_vector(simd, batch, row, vector);
            }
            f64::from(total.reduce_sum())
        })
    })
}

/// Maps each vector of `$batch`, given its row and first unit.
macro_rules! map_vectors {
    ($batch:expr, |$simd:ident, $row:ident, $at:ident, $x:ident| $body:expr) => {{
        let width = $batch.width();
        Batch::from(Tensor::build($batch.rows(), width, 8, &|rows, out| {
            vectorised!($simd => for ($row, out) in rows.zip(out.chunks_exact_mut(pitch(width) * LANES)) {
                for $at in (0..width).step_by(LANES) {
                    let $x = cell_vector($simd, $batch, $row, $at / LANES);
                    store($body, out, $at);
                }
            });
        }))
    }};
}

impl Batch {
    /// e^−x: log-variances as precisions.
    pub(crate) fn exp_minus(&self) -> Self {
        map_vectors!(self, |simd, row, at, x| exp(-x))
    }

    /// −ln x: precisions as log-variances.
    pub(crate) fn minus_ln(&self) -> Self {
        map_vectors!(self, |simd, row, at, x| -ln(x))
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
            uniform(simd, key.at(row as u64), at)
                .simd_lt(x)
                .select(splat(simd, 1.0), splat(simd, 0.0))
        })
        .packed()
    }
}

/// Runs a plain loop over floats with the best instruction set. Mark `work` `#[inline(always)]`.
#[inline(always)]
pub fn autovectorise(a: &mut [f32], b: &mut [f32], work: impl FnOnce(&mut [f32], &mut [f32])) {
    vectorised!(_ => work(a, b));
}
