//! 16-bit weights for inputs that are bits, so that one addition serves two vectors of outputs.
//!
//! The step size lets the sum of any subset of a panel's weights fit in 16 bits.

use fearless_simd::prelude::*;

use super::Rounded;
use crate::compute::cpu::bits::Bits;
use crate::compute::cpu::disjoint::TileOut;
use crate::compute::cpu::math::ROUND;
use crate::compute::cpu::panel::{DEPTH, Panel};
use crate::compute::cpu::simd::{Line, Vector, splat};
use crate::compute::cpu::tile::TILE_WIDTH;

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

/// Rounds the first `vectors` of `source` into `out`, two to a line.
#[inline(always)]
pub fn round<S: Simd>(simd: S, source: Panel, vectors: usize, mut out: TileOut) {
    let zeros = [splat(simd, 0.0); TILE_WIDTH];
    let (mut ranges, mut sums) = (zeros, zeros);
    for input in 0..source.depth {
        let weights = source.lines(input, vectors);
        across!(vector in ..vectors => {
            ranges[vector] += weights[vector].load(simd).abs();
            sums[vector] += weights[vector].load(simd);
        });
    }
    let (mut scales, mut starts) = (zeros, zeros);
    across!(vector in ..vectors => {
        scales[vector] = splat(simd, RANGE) / ranges[vector].max(1e-30);
        starts[vector] = ((ranges[vector] - sums[vector]) * 0.5).mul_add(scales[vector], ROUND + MARGIN);
        out.row(STEPS_ROW + vector % 2)[vector / 2].store(ranges[vector] / RANGE);
    });
    pack(starts, out.row(START_ROW));
    for input in 0..source.depth {
        let (weights, mut counts) = (source.lines(input, vectors), zeros);
        across!(vector in ..vectors => {
            counts[vector] = weights[vector].load(simd).mul_add(scales[vector], ROUND);
        });
        pack(counts, out.row(input));
    }
}

/// Puts two whole numbers, each given plus [`ROUND`], in each lane of `out`. A negative first one
/// borrows from the second, and adding repays it.
#[inline(always)]
fn pack<S: Simd>(counts: [Vector<S>; TILE_WIDTH], out: &mut [Line]) {
    across!(line in ..out.len().min(TILE_WIDTH / 2) => {
        let [low, high] = counts.as_chunks().0[line];
        out[line].store(Vector::from_bits(low.to_bits() - ROUND.to_bits() + (high.to_bits() << 16)));
    });
}

/// One of the two totals in each lane.
#[inline(always)]
pub fn widen<S: Simd>(totals: Vector<S>, half: usize) -> Vector<S> {
    let count = if half == 0 { totals.to_bits() & 0xffff } else { totals.to_bits() >> 16 };
    count.cast_signed().to_float()
}
