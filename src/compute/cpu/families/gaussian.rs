//! Real units: x is normal, with the field as its mean.

use fearless_simd::prelude::*;

use super::{Reduction, Span, Total};
use crate::compute::cpu::math::{exp, normals};
use crate::compute::cpu::simd::{LANES, load, store};

const LN_TAU: f32 = 1.837_877;

#[inline(always)]
pub fn mean<S: Simd>(simd: S, span: &Span, out: &mut [f32]) {
    for at in span.vectors() {
        store(load(simd, span.field, at), out, at);
    }
}

#[inline(always)]
pub fn sample<S: Simd>(simd: S, span: &Span, seed: u64, out: &mut [f32]) {
    for first in span.vectors().step_by(2) {
        for (at, normal) in [first, first + LANES].into_iter().zip(normals(simd, seed, first)) {
            if at < span.units.end {
                let sd = exp(load(simd, span.log_variance, at) * 0.5);
                store(normal.mul_add(sd, load(simd, span.field, at)), out, at);
            }
        }
    }
}

#[inline(always)]
pub fn pull_back<S: Simd>(simd: S, span: &Span, out: &mut [f32]) {
    for at in span.vectors() {
        store(load(simd, span.states, at), out, at);
    }
}

#[inline(always)]
pub fn reduce<S: Simd>(simd: S, span: &Span, what: Reduction, total: &mut Total<S>) {
    for at in span.vectors() {
        let (mean, log_variance) = (load(simd, span.field, at), load(simd, span.log_variance, at));
        let precision = exp(-log_variance);
        let terms = match what {
            Reduction::Potential => {
                let x = load(simd, span.states, at);
                x * (mean - x * 0.5) * precision
            }
            Reduction::LogNormaliser => (mean * mean * precision + log_variance + LN_TAU) * 0.5,
            Reduction::LogProb => {
                let gap = load(simd, span.states, at) - mean;
                (gap * gap * precision + log_variance + LN_TAU) * -0.5
            }
        };
        total.add(span.counted(at, terms));
    }
}
