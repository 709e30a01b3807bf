//! Binary units: p(x = 1) = σ(field).

use fearless_simd::prelude::*;

use super::{Reduction, Span, Total};
use crate::compute::cpu::math::{bernoulli, exp, ln, sigmoid};
use crate::compute::cpu::simd::{load, splat, store};

#[inline(always)]
pub fn mean<S: Simd>(simd: S, span: &Span, out: &mut [f32]) {
    for at in span.vectors() {
        store(sigmoid(load(simd, span.field, at)), out, at);
    }
}

#[inline(always)]
pub fn sample<S: Simd>(simd: S, span: &Span, seed: u64, out: &mut [f32]) {
    for at in span.vectors() {
        let on = bernoulli(load(simd, span.field, at), seed, at);
        store(on.select(splat(simd, 1.0), splat(simd, 0.0)), out, at);
    }
}

#[inline(always)]
pub fn pull_back<S: Simd>(simd: S, span: &Span, out: &mut [f32]) {
    for at in span.vectors() {
        let mean = load(simd, span.field, at);
        store(load(simd, span.states, at) * mean * (splat(simd, 1.0) - mean), out, at);
    }
}

#[inline(always)]
pub fn reduce<S: Simd>(simd: S, span: &Span, what: Reduction, total: &mut Total<S>) {
    if what == Reduction::Potential {
        for at in span.vectors() {
            total.add(span.counted(at, load(simd, span.states, at) * load(simd, span.field, at)));
        }
        return;
    }
    // softplus(f) = max(f, 0) + ln(1 + e^−|f|). The logs are taken of products, 64 factors at a
    // time; no factor is above 2.
    let sign = if what == Reduction::LogProb { -1.0 } else { 1.0 };
    let mut product = splat(simd, 1.0);
    for (index, at) in span.vectors().enumerate() {
        let field = load(simd, span.field, at);
        let linear = match what {
            Reduction::LogProb => load(simd, span.states, at) * field - field.max(0.0),
            _ => field.max(0.0),
        };
        total.add(span.counted(at, linear));
        product = product.mul_add(span.counted(at, exp(-field.abs())), product);
        if index % 64 == 63 {
            total.add(ln(product) * sign);
            product = splat(simd, 1.0);
        }
    }
    total.add(ln(product) * sign);
}
