//! 16-bit weights for inputs that are bits, so that one addition serves two vectors of outputs.
//!
//! The step size lets the sum of any subset of a panel's weights fit in 16 bits.

use fearless_simd::prelude::*;

use super::Rounded;
use crate::compute::cpu::bits::Bits;
use crate::compute::cpu::math::ROUND;
use crate::compute::cpu::panel::{DEPTH, Panel};
use crate::compute::cpu::simd::{Line, Vector, splat};

/// The row of a panel that running totals start from, so that they are never negative.
pub const START_ROW: usize = DEPTH;
pub const STEPS_ROW: usize = DEPTH + 1;
pub const HEIGHT: usize = STEPS_ROW + 2;
/// Steps that are left free at each end of the range, for the rounding of 64 weights.
const MARGIN: f32 = 40.0;
/// The steps between a panel's least and greatest sums.
const RANGE: f32 = 65_535.0 - 2.0 * MARGIN;

/// The standard deviation that rounding gives the worst output of `inputs × weights`.
pub fn error(inputs: &Bits, weights: &Rounded) -> f32 {
    let share_on = inputs.count_ones() as f32 / (inputs.rows() * inputs.width()) as f32;
    // Some rows, and some inputs, are on more often than the average.
    let terms = share_on.max(0.25) * DEPTH as f32;
    weights.coarseness().norm * (terms / 12.0).sqrt()
}

/// Rounds the first `vectors` of `source` into the columns of `out`, two to a line.
#[inline(always)]
pub fn round<S: Simd>(simd: S, source: Panel, vectors: usize, out: &mut [Line]) {
    for (first, out) in (0..vectors).step_by(2).zip(out.as_chunks_mut::<HEIGHT>().0) {
        // A lone last vector fills both halves.
        let halves = [source.column(first), source.column((first + 1).min(vectors - 1))];
        let zeros = [splat(simd, 0.0); 2];
        let (mut ranges, mut sums, mut scales, mut starts) = (zeros, zeros, zeros, zeros);
        for (low, high) in halves[0].clone().zip(halves[1].clone()) {
            for (half, weights) in [low.load(simd), high.load(simd)].into_iter().enumerate() {
                ranges[half] += weights.abs();
                sums[half] += weights;
            }
        }
        for half in 0..2 {
            scales[half] = splat(simd, RANGE) / ranges[half].max(1e-30);
            starts[half] =
                ((ranges[half] - sums[half]) * 0.5).mul_add(scales[half], ROUND + MARGIN);
            out[STEPS_ROW + half].store(ranges[half] / RANGE);
        }
        out[START_ROW].store(pack(starts[0], starts[1]));
        for (out, (low, high)) in out.iter_mut().zip(halves[0].clone().zip(halves[1].clone())) {
            let (low, high) = (low.load(simd), high.load(simd));
            out.store(pack(low.mul_add(scales[0], ROUND), high.mul_add(scales[1], ROUND)));
        }
    }
}

/// Puts two whole numbers, each given plus [`ROUND`], in each lane. A negative first one borrows
/// from the second, and adding repays it.
#[inline(always)]
fn pack<S: Simd>(low: Vector<S>, high: Vector<S>) -> Vector<S> {
    Vector::from_bits(low.to_bits() - ROUND.to_bits() + (high.to_bits() << 16))
}

/// One of the two totals in each lane.
#[inline(always)]
pub fn widen<S: Simd>(totals: Vector<S>, half: usize) -> Vector<S> {
    let count = if half == 0 { totals.to_bits() & 0xffff } else { totals.to_bits() >> 16 };
    count.cast_signed().to_float()
}
