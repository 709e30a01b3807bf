//! A group in which exactly one unit is on, with odds exp(field).

use fearless_simd::prelude::*;

use super::{Reduction, Span, Total};
use crate::compute::cpu::math::{exp, ln, uniform};
use crate::compute::cpu::simd::{LANES, first_lanes, keep, lane_numbers, load, splat, store};

#[inline(always)]
fn largest<S: Simd>(simd: S, span: &Span) -> f32 {
    let mut largest = splat(simd, f32::MIN);
    for at in span.vectors() {
        let inside = first_lanes(simd, span.units.end - at);
        largest = inside.select(load(simd, span.field, at).max(largest), largest);
    }
    largest.reduce_max()
}

/// Writes odds that cannot overflow, and returns their sum.
#[inline(always)]
fn odds<S: Simd>(simd: S, span: &Span, out: &mut [f32]) -> f32 {
    let (largest, mut sum) = (largest(simd, span), splat(simd, 0.0));
    for at in span.vectors() {
        let odds = keep(simd, span.units.end - at, exp(load(simd, span.field, at) - largest));
        store(odds, out, at);
        sum += odds;
    }
    sum.reduce_sum()
}

#[inline(always)]
pub fn mean<S: Simd>(simd: S, span: &Span, out: &mut [f32]) {
    let sum = odds(simd, span, out);
    for at in span.vectors() {
        store(load(simd, out, at) * (1.0 / sum), out, at);
    }
}

#[inline(always)]
pub fn sample<S: Simd>(simd: S, span: &Span, seed: u64, out: &mut [f32]) {
    let mut left = odds(simd, span, out) * uniform(simd, seed, span.units.start)[0];
    // The chosen unit's number is the count of running totals that the draw exceeds.
    let mut chosen = 0;
    for at in span.vectors() {
        let mut running = load(simd, out, at);
        running += running.shift_elements_right::<1>(0.0);
        running += running.shift_elements_right::<2>(0.0);
        running += running.shift_elements_right::<4>(0.0);
        running += running.shift_elements_right::<8>(0.0);
        chosen += running.simd_lt(left).to_bitmask().count_ones();
        left -= running[LANES - 1];
    }
    let chosen = chosen.min(span.units.len() as u32 - 1);
    for at in span.vectors() {
        let on = (lane_numbers(simd) + (at - span.units.start) as u32).simd_eq(chosen);
        store(on.select(splat(simd, 1.0), splat(simd, 0.0)), out, at);
    }
}

#[inline(always)]
pub fn pull_back<S: Simd>(simd: S, span: &Span, out: &mut [f32]) {
    let mut along = splat(simd, 0.0);
    for at in span.vectors() {
        along += span.counted(at, load(simd, span.states, at) * load(simd, span.field, at));
    }
    let along = along.reduce_sum();
    for at in span.vectors() {
        store((load(simd, span.states, at) - along) * load(simd, span.field, at), out, at);
    }
}

#[inline(always)]
pub fn reduce<S: Simd>(simd: S, span: &Span, what: Reduction, total: &mut Total<S>) {
    if span.missing.is_some_and(|missing| missing[span.units.start] != 0.0) {
        return;
    }
    let largest = if what == Reduction::Potential { 0.0 } else { largest(simd, span) };
    let mut sum = splat(simd, 0.0);
    for at in span.vectors() {
        let (inside, field) = (span.units.end - at, load(simd, span.field, at) - largest);
        if what != Reduction::LogNormaliser {
            total.add(keep(simd, inside, load(simd, span.states, at) * field));
        }
        if what != Reduction::Potential {
            sum += keep(simd, inside, exp(field));
        }
    }
    let log_sum = keep(simd, 1, ln(splat(simd, sum.reduce_sum())));
    match what {
        Reduction::Potential => {}
        Reduction::LogProb => total.add(-log_sum),
        Reduction::LogNormaliser => {
            total.add(log_sum);
            total.add_one(largest);
        }
    }
}
