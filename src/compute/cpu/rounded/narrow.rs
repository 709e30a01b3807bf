//! 16-bit weights for inputs that are bits, so that one addition serves two vectors of outputs.
//!
//! The step size lets the sum of any subset of a panel's weights fit in 16 bits.

use fearless_simd::prelude::*;

use super::Rounded;
use crate::compute::cpu::bits::Bits;
use crate::compute::cpu::math::ROUND;
use crate::compute::cpu::panel::{DEPTH, Panel};
use crate::compute::cpu::simd::{Vector, splat};
use crate::compute::cpu::tile::TileOut;

/// The row of a panel that running totals start from, so that they are never negative.
pub const START_ROW: usize = DEPTH;
pub const STEPS_ROW: usize = DEPTH + 1;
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

/// Rounds vectors 0 and `last` of `source` into one line of each row of `out`.
#[inline(always)]
pub fn round<S: Simd>(simd: S, source: Panel, last: usize, mut out: TileOut) {
    let zero = splat(simd, 0.0);
    let (mut ranges, mut sums) = ([zero; 2], [zero; 2]);
    for input in 0..source.depth {
        for (half, weights) in source.ends(simd, input, last).into_iter().enumerate() {
            ranges[half] += weights.abs();
            sums[half] += weights;
        }
    }
    let (mut scales, mut starts) = ([zero; 2], [zero; 2]);
    for half in 0..2 {
        scales[half] = splat(simd, RANGE) / ranges[half].max(1e-30);
        let below_zero = (ranges[half] - sums[half]) * 0.5;
        starts[half] = below_zero.mul_add(scales[half], ROUND + MARGIN);
        out.row(STEPS_ROW + half)[0].store(ranges[half] / RANGE);
    }
    out.row(START_ROW)[0].store(pack(starts));
    for input in 0..source.depth {
        let [low, high] = source.ends(simd, input, last);
        out.row(input)[0]
            .store(pack([low.mul_add(scales[0], ROUND), high.mul_add(scales[1], ROUND)]));
    }
}

/// Two whole numbers, each given plus [`ROUND`], in each lane. A negative first one borrows from
/// the second, and adding repays it.
#[inline(always)]
fn pack<S: Simd>([low, high]: [Vector<S>; 2]) -> Vector<S> {
    Vector::from_bits(low.to_bits() - ROUND.to_bits() + (high.to_bits() << 16))
}

/// One of the two totals in each lane.
#[inline(always)]
pub fn widen<S: Simd>(totals: Vector<S>, half: usize) -> Vector<S> {
    let count = if half == 0 { totals.to_bits() & 0xffff } else { totals.to_bits() >> 16 };
    count.cast_signed().to_float()
}
