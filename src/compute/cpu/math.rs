//! Elementary functions and random draws, on vectors.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, PI};

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, mask32x16, u32x16};

use super::simd::{Vector, lane_numbers, splat};

/// Adding this rounds to a whole number, and leaves it in the low bits.
pub const ROUND: f32 = 12_582_912.0;

/// Horner's rule, from the highest power down.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: Vector<S>, coefficients: [f32; N]) -> Vector<S> {
    let mut sum = splat(x.simd, coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// eˣ. It saturates at e^±60, which keeps later products clear of slow subnormal numbers.
#[inline(always)]
pub fn exp<S: Simd>(x: Vector<S>) -> Vector<S> {
    let x = x.max(-60.0).min(60.0);
    let rounded = x.mul_add(LOG2_E, ROUND);
    let fraction = x.mul_sub(LOG2_E, rounded - ROUND);
    // 2^fraction, by a fit on ±½ whose relative error is below 1.1e-7.
    let series = polynomial(
        fraction,
        [0.0013264727, 0.009671513, 0.055507336, 0.24022242, LN_2 - 1.8e-7, 1.0],
    );
    Vector::from_bits(series.to_bits() + (rounded.to_bits() << 23))
}

/// ln x, for positive normal x.
#[inline(always)]
pub fn ln<S: Simd>(x: Vector<S>) -> Vector<S> {
    let bits: i32x16<S> = x.bitcast();
    let power = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa: Vector<S> = (bits - (power << 23)).bitcast();
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let series = s * polynomial(s * s, [2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]);
    power.to_float::<Vector<S>>().mul_add(LN_2, series)
}

#[inline(always)]
pub fn sigmoid<S: Simd>(x: Vector<S>) -> Vector<S> {
    splat(x.simd, 1.0) / (exp(-x) + 1.0)
}

/// Uniform draws from (0, 1) for the units from `column` on, in the row that `seed` belongs to.
#[inline(always)]
pub fn uniform<S: Simd>(simd: S, seed: u64, column: usize) -> Vector<S> {
    let mut x: u32x16<S> =
        (lane_numbers(simd) + (column as u32).wrapping_add(seed as u32)) * 0x9e37_79b1;
    x = ((x ^ (x >> 16)) + (seed >> 32) as u32) * 0x85eb_ca6b;
    x = (x ^ (x >> 13)) * 0xc2b2_ae35;
    // 23 bits and a half: never 0 and never 1.
    let top = (x ^ (x >> 16)) >> 9;
    Vector::from_bits(top | 1f32.to_bits()) - (1.0 - f32::EPSILON / 2.0)
}

/// Draws that are true with probability σ(`field`).
#[inline(always)]
pub fn bernoulli<S: Simd>(field: Vector<S>, seed: u64, column: usize) -> mask32x16<S> {
    let draw = uniform(field.simd, seed, column);
    draw.mul_add(exp(-field), draw).simd_lt(1.0)
}

/// Two vectors of independent standard normal draws, by the Box–Muller transform.
#[inline(always)]
pub fn normals<S: Simd>(simd: S, seed: u64, column: usize) -> [Vector<S>; 2] {
    let radius = (ln(uniform(simd, seed, column)) * -2.0).sqrt();
    // The series converge quickly for half the angle.
    let half = (uniform(simd, !seed.rotate_left(32), column) - 0.5) * PI;
    let sine = [-1.0 / 39_916_800.0, 1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
    let cosine = [-1.0 / 3_628_800.0, 1.0 / 40_320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0];
    let (sine, cosine) = (half * polynomial(half * half, sine), polynomial(half * half, cosine));
    let chord = (radius + radius) * sine;
    [chord * cosine, radius - chord * sine]
}
