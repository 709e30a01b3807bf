//! A group in which exactly one unit is on, with odds exp(field).

use std::ops::Range;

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

#[inline(always)]
pub fn mean<S: Simd>(simd: S, span: &Span, out: &mut [f32]) {
    let (largest, mut sum) = (largest(simd, span), splat(simd, 0.0));
    for at in span.vectors() {
        let odds = keep(simd, span.units.end - at, exp(load(simd, span.field, at) - largest));
        store(odds, out, at);
        sum += odds;
    }
    let scale = 1.0 / sum.reduce_sum();
    for at in span.vectors() {
        store(load(simd, out, at) * scale, out, at);
    }
}

/// Adds Gumbel noise to the fields of `units`. A small group would leave most of a vector idle, so
/// all the groups of a row are done together.
#[inline(always)]
pub fn perturb<S: Simd>(simd: S, field: &[f32], units: Range<usize>, seed: u64, out: &mut [f32]) {
    for at in units.step_by(LANES) {
        store(load(simd, field, at) - ln(-ln(uniform(simd, seed, at))), out, at);
    }
}

/// The span's states hold its [perturbed](perturb) fields, of which the largest is a draw.
#[inline(always)]
pub fn sample<S: Simd>(simd: S, span: &Span, _: u64, out: &mut [f32]) {
    let (mut best, mut chosen) = (f32::MIN, 0);
    for (unit, &noisy) in (0..).zip(&span.states[span.units.clone()]) {
        chosen = std::hint::select_unpredictable(noisy > best, unit, chosen);
        best = if noisy > best { noisy } else { best };
    }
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
