//! Primitives that visit each cell of a batch once.

use fearless_simd::prelude::*;

use super::bits::{WORD, unpack};
use super::buffer::Buffer;
use super::math::{exp, ln, uniform};
use super::simd::{LANES, Line, Vector, splat, store};
use super::tensor::{Tensor, pitch};
use super::threads::parallel_rows;
use crate::compute::batch::{Batch, Cells};
use crate::compute::noise::Noise;

/// Reads a batch's vectors, however it is stored. A batch of one row stands for that row repeated.
#[derive(Clone, Copy)]
pub enum Vectors<'a> {
    Bits { words: &'a [u32], pitch: usize, row_step: usize },
    Dense { lines: &'a [Line], row_step: usize },
}

impl<'a> Vectors<'a> {
    #[inline(always)]
    pub fn of(batch: &'a Batch) -> Self {
        let step = usize::from(batch.rows() != 1);
        match &batch.0 {
            Cells::Bits(bits) => {
                Self::Bits { words: bits.words.cast(), pitch: bits.pitch(), row_step: step }
            }
            Cells::Dense(tensor) => {
                Self::Dense { lines: &tensor.lines, row_step: step * tensor.pitch() }
            }
        }
    }

    #[inline(always)]
    pub fn get<S: Simd>(self, simd: S, row: usize, vector: usize) -> Vector<S> {
        match self {
            Self::Bits { words, pitch, row_step } => {
                unpack(simd, words[vector / 2 * pitch + row * row_step], vector % 2)
            }
            Self::Dense { lines, row_step } => lines[row * row_step + vector].load(simd),
        }
    }
}

/// Reads a batch's rows as padded floats, however it is stored. A batch of one row stands for that
/// row repeated.
pub struct RowReader<'a> {
    vectors: Vectors<'a>,
    width: usize,
    unpacked: Option<Buffer>,
}

impl<'a> RowReader<'a> {
    pub fn new(batch: &'a Batch) -> Self {
        let unpacked = batch.is_bits().then(|| Buffer::zeros(pitch(batch.width())));
        Self { vectors: Vectors::of(batch), width: batch.width(), unpacked }
    }

    #[inline(always)]
    pub fn row<S: Simd>(&mut self, simd: S, row: usize) -> &[f32] {
        match (self.vectors, &mut self.unpacked) {
            (Vectors::Dense { lines, row_step }, _) => {
                bytemuck::cast_slice(&lines[row * row_step..][..pitch(self.width)])
            }
            (Vectors::Bits { words, pitch, row_step }, lines) => {
                let lines = lines.as_deref_mut().unwrap_or_default();
                // The spare line has room for the second half of a last word that is half used.
                for (word, [low, high]) in
                    lines.as_chunks_mut().0[..self.width.div_ceil(WORD)].iter_mut().enumerate()
                {
                    let word = words[word * pitch + row * row_step];
                    low.store(unpack(simd, word, 0));
                    high.store(unpack(simd, word, 1));
                }
                bytemuck::cast_slice(lines)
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
    let combine = &combine;
    let tensor = Tensor::build(common_rows(&inputs), width, 2 + N, &|rows, out| {
        let mut readers = inputs.map(RowReader::new);
        for (row, out) in rows.zip(out.chunks_exact_mut(stride)) {
            let readers = &mut readers;
            let values = vectorised!(simd => {
                let mut values = [&[][..]; N];
                for (values, reader) in values.iter_mut().zip(readers) {
                    *values = reader.row(simd, row);
                }
                values
            });
            // `out` is moved in whole, so the compiler knows that nothing else is changed.
            let out = &mut out[..padded];
            vectorised!(_ => combine_row(out, values, row, combine));
        }
    });
    tensor.into()
}

#[inline(always)]
fn combine_row<const N: usize>(
    out: &mut [f32],
    mut values: [&[f32]; N],
    row: usize,
    combine: &impl Fn(usize, [f32; N]) -> f32,
) {
    for values in &mut values {
        *values = &values[..out.len()];
    }
    for at in 0..out.len() {
        let mut arguments = [0.0; N];
        for input in 0..N {
            arguments[input] = values[input][at];
        }
        out[at] = combine(row, arguments);
    }
}

/// The weighted sum of a batch's rows, or their plain sum without `weights`.
pub fn column_sums(batch: &Batch, weights: Option<&[f32]>) -> Batch {
    const RUN: usize = 4;
    let mut out = Tensor::zeros(1, batch.width());
    let (vectors, cells, rows) = (out.vectors(), Vectors::of(batch), batch.rows());
    parallel_rows(&mut out.lines[..vectors], 1, 8 * batch.rows(), &|vectors, out| {
        vectorised!(simd => for (first, out) in vectors.clone().step_by(RUN).zip(out.chunks_mut(RUN)) {
            // A short last run repeats its last vector, which keeps the loop's shape fixed.
            let at: [usize; RUN] = std::array::from_fn(|i| (first + i).min(vectors.end - 1));
            let mut totals = [splat(simd, 0.0); RUN];
            for row in 0..rows {
                let weight = weights.map_or(1.0, |weights| weights[row]);
                for (total, vector) in totals.iter_mut().zip(at) {
                    *total = cells.get(simd, row, vector).mul_add(weight, *total);
                }
            }
            for (line, total) in out.iter_mut().zip(totals) {
                Line::store(line, total);
            }
        });
    });
    out.into()
}

/// The greatest |value|, or infinity if any value is not finite.
pub fn largest_magnitude(batch: &Batch) -> f32 {
    let (cells, rows, vectors) = (Vectors::of(batch), batch.rows(), batch.width().div_ceil(LANES));
    vectorised!(simd => {
        // As integers, magnitudes keep their order, and NaN is above infinity.
        let mut largest = splat(simd, 0.0).to_bits();
        for row in 0..rows {
            for vector in 0..vectors {
                largest = largest.max(cells.get(simd, row, vector).abs().to_bits());
            }
        }
        f32::from_bits(largest.reduce_max().min(f32::INFINITY.to_bits()))
    })
}

/// The sum of each row.
pub fn row_sums(batch: &Batch) -> impl Iterator<Item = f64> {
    let cells = Vectors::of(batch);
    (0..batch.rows()).map(move |row| {
        vectorised!(simd => {
            let mut total = splat(simd, 0.0);
            for vector in 0..batch.width().div_ceil(LANES) {
                total += cells.get(simd, row, vector);
            }
            f64::from(total.reduce_sum())
        })
    })
}

/// Maps each vector of `$batch`, given its row and first unit.
macro_rules! map_vectors {
    ($batch:expr, |$simd:ident, $row:ident, $at:ident, $x:ident| $body:expr) => {{
        let (width, cells) = ($batch.width(), Vectors::of($batch));
        Batch::from(Tensor::build($batch.rows(), width, 8, &|rows, out| {
            vectorised!($simd => for ($row, out) in rows.zip(out.chunks_exact_mut(pitch(width) * LANES)) {
                for $at in (0..width).step_by(LANES) {
                    let $x = cells.get($simd, $row, $at / LANES);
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
