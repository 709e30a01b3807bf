//! Weights rounded to 16 bits, which halves the work of the many products in a long Gibbs chain.
//!
//! Each output has its own step size in each panel, chosen so that the sum of any subset of the
//! panel's 64 weights fits in 16 bits. Two outputs share a 32-bit lane. The sums are exact, so the
//! only error is the rounding of each weight, and that is measured.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::bits::{Bits, WORD};
use super::buffer::Buffer;
use super::panel::{DEPTH, Panel, Weights};
use super::simd::{LANES, Line, Vector, splat};
use super::threads::parallel_rows;
use crate::compute::Batch;

/// The largest standard deviation that rounding may give a field. A probability moves by at most a
/// quarter of its field's error, so 0.002 is 5.7 of these away even for the worst output.
const FIELD_ERROR: f32 = 0.0014;
/// The steps between a panel's least and greatest sums, leaving room for 64 roundings.
const STEPS: f32 = 65_535.0 - 80.0;
/// Lines in one word of outputs, for one panel: the weights, their start, and two of step sizes.
const BLOCK: usize = DEPTH + 3;

/// A weight matrix in 16 bits, with the bias that goes with it.
pub struct Narrow {
    depth: usize,
    /// For each panel: its weights, then its starts, then its steps.
    lines: Buffer,
    words: usize,
    /// The true bias, plus the least sum of every panel.
    pub(super) bias: Batch,
    /// The greatest sum of squared rounding errors of any output.
    squared_error: f32,
}

impl Narrow {
    /// `weights` has a row for each input, or if `transposed` for each output.
    pub fn new(weights: &Batch, transposed: bool, bias: &Batch) -> Self {
        let tensor = weights.tensor();
        let weights = if transposed { Weights::Transposed(tensor) } else { Weights::Plain(tensor) };
        let (depth, width, vectors) = (weights.depth(), bias.width(), bias.width().div_ceil(LANES));
        // An odd pitch spreads a column over the cache's sets.
        let (words, panels) = (width.div_ceil(WORD) | 1, depth.div_ceil(DEPTH));

        // Each panel ends with each vector's least sums and squared errors.
        let (size, notes) = (words * (BLOCK + 4), words * BLOCK);
        let mut lines = Buffer::dirty(panels * size);
        parallel_rows(&mut lines, size, 8 * DEPTH * vectors, &|panels, lines| {
            let mut scratch = Buffer::dirty(DEPTH * 2);
            for (panel, lines) in panels.zip(lines.chunks_exact_mut(size)) {
                for word in 0..vectors.div_ceil(2) {
                    let source = weights.panel(
                        panel * DEPTH,
                        2 * word..vectors.min(2 * word + 2),
                        &mut scratch,
                    );
                    let (second, lines) = (usize::from(2 * word + 1 < vectors), &mut *lines);
                    vectorised!(simd => round_word(simd, source, second, lines, (word, words)));
                }
            }
        });

        let mut shifted = bias.tensor().clone();
        let (source, out) = (&lines, &mut shifted.lines[..vectors]);
        let squared_error = vectorised!(simd => {
            let mut worst = splat(simd, 0.0);
            for (vector, out) in out.iter_mut().enumerate() {
                let (mut bias, mut errors) = (out.load(simd), splat(simd, 0.0));
                for panel in source.chunks_exact(size) {
                    bias += panel[notes + 2 * vector].load(simd);
                    errors += panel[notes + 2 * vector + 1].load(simd);
                }
                out.store(bias);
                worst = worst.max(errors);
            }
            worst.reduce_max()
        });
        Self { depth, lines, words, bias: shifted.into(), squared_error }
    }

    pub(super) fn depth(&self) -> usize {
        self.depth
    }

    /// Whether the rounding is too small to matter for these inputs.
    pub(super) fn suits(&self, inputs: &Bits) -> bool {
        let share_on = inputs.count_ones() as f32 / (inputs.rows() * inputs.width()) as f32;
        // Some rows, and some inputs, are on more often than the average.
        self.squared_error * share_on.max(0.25) <= FIELD_ERROR * FIELD_ERROR
    }

    pub(super) fn panel(&self, first: usize, first_vector: usize) -> Panel<'_> {
        let lines = &self.lines[first / DEPTH * self.words * (BLOCK + 4)..];
        let (starts, steps) = (&lines[DEPTH * self.words..], &lines[(DEPTH + 1) * self.words..]);
        Panel { lines, pitch: self.words, depth: DEPTH.min(self.depth - first), starts, steps }
            .skip::<true>(first_vector)
    }
}

/// Rounds one word of outputs into a panel's `lines`. Its second vector is `second` lines after
/// its first, which is 0 if it has only one.
#[inline(always)]
fn round_word<S: Simd>(
    simd: S,
    source: Panel,
    second: usize,
    lines: &mut [Line],
    (word, words): (usize, usize),
) {
    // Adding this rounds to an integer and leaves it in the low bits.
    const ROUND: f32 = 12_582_912.0;
    let zero = splat(simd, 0.0);
    let (mut steps, mut scales) = ([zero; 2], [zero; 2]);
    for input in 0..source.depth {
        for (half, range) in steps.iter_mut().enumerate() {
            *range += source.lines[input * source.pitch + half * second].load(simd).abs();
        }
    }
    for (step, scale) in steps.iter_mut().zip(&mut scales) {
        *step = step.max(1e-12) / STEPS;
        *scale = splat(simd, 1.0) / *step;
    }

    let (mut least, mut errors) = ([zero; 2], [zero; 2]);
    for input in 0..source.depth {
        let mut halves = [zero.to_bits(); 2];
        for half in 0..2 {
            let weight = source.lines[input * source.pitch + half * second].load(simd);
            let rounded = weight.mul_add(scales[half], ROUND);
            let count = rounded - ROUND;
            let error = count.mul_sub(steps[half], weight);
            (least[half], errors[half]) =
                (least[half] + count.min(0.0), error.mul_add(error, errors[half]));
            halves[half] = rounded.to_bits() - ROUND.to_bits();
        }
        lines[input * words + word].store(pack(halves));
    }
    lines[DEPTH * words + word].store(pack([(-least[0]).to_int(), (-least[1]).to_int()]));
    for (half, vector) in (2 * word..2 * word + 2).enumerate() {
        lines[(DEPTH + 1) * words + vector].store(steps[half]);
        lines[BLOCK * words + 2 * vector].store(least[half] * steps[half]);
        lines[BLOCK * words + 2 * vector + 1].store(errors[half]);
    }
}

/// Two numbers in each lane. A negative first one borrows from the second, and adding repays it.
#[inline(always)]
fn pack<S: Simd>([first, second]: [u32x16<S>; 2]) -> Vector<S> {
    Vector::from_bits(first + (second << 16))
}

/// One of the two totals in each lane.
#[inline(always)]
pub fn widen<S: Simd>(totals: Vector<S>, half: usize) -> Vector<S> {
    let count = if half == 0 { totals.to_bits() & 0xffff } else { totals.to_bits() >> 16 };
    count.cast_signed().to_float()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::compute::{Field, Noise};

    /// Uniform draws from ±1, changed by `shape`.
    fn random(rows: usize, width: usize, shape: impl Fn(f32) -> f32 + Sync) -> Batch {
        Batch::from_fn(rows, width, |row, out| {
            let mut noise = Noise::derive(rows as u64, width as u64, row as u64);
            out.fill_with(|| shape(noise.random_range(-1.0..1.0)));
        })
    }

    /// The most that rounding moves any probability, with a few weights as large as `largest`.
    fn worst_shift(largest: f32, share_on: f32, transposed: bool) -> f32 {
        let weights = random(613, 331, |x| largest * (0.05 * x + 0.95 * x.powi(41)));
        let (inputs, outputs) = if transposed { (331, 613) } else { (613, 331) };
        let states = random(200, inputs, |x| f32::from(x.abs() < share_on)).packed();
        let bias = random(1, outputs, |x| x);
        let product = if transposed { Field::transposed_product } else { Field::product };
        let (field, narrow) =
            (product(&states, &weights).plus(&bias), Narrow::new(&weights, transposed, &bias));
        let [full, rounded] =
            [field, field.rounded(&narrow)].map(|field| field.sigmoid_mean().to_vec());
        full.iter().zip(rounded).map(|(full, rounded)| (full - rounded).abs()).fold(0.0, f32::max)
    }

    #[test]
    fn rounding_moves_no_probability_by_0_002_and_is_refused_where_it_would() {
        for (share_on, transposed) in [(0.1, false), (0.5, false), (0.5, true), (1.0, true)] {
            let shifts = [0.01, 1.0, 2.0, 4.0, 8.0, 50.0]
                .map(|largest| worst_shift(largest, share_on, transposed));
            assert!(shifts.iter().all(|&shift| shift < 0.002), "{shifts:?}");
            assert!(shifts[1] > 0.0, "ordinary weights must be rounded");
            assert_eq!(shifts[5], 0.0, "huge weights must not be");
        }
    }
}
