//! 16-bit factors for dense products, so that one multiplication serves two inputs.
//!
//! Both sides are rounded, each to a length of just under 2¹⁵ steps in each panel. By the
//! Cauchy–Schwarz inequality, no sum of their products can then overflow.

use fearless_simd::i32x16;
use fearless_simd::prelude::*;

use super::Rounded;
use crate::compute::cpu::math::ROUND;
use crate::compute::cpu::panel::{DEPTH, Panel, load_all};
use crate::compute::cpu::simd::{LANES, Line, Vector, ZERO, splat};

const STEPS_ROW: usize = DEPTH / 2;
pub const HEIGHT: usize = STEPS_ROW + 1;
const LENGTH: f32 = 32_760.0;

/// Portable code has no way to ask for a dot product of pairs.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn sixteen(avx512: Avx512, totals: __m512i, a: __m512i, b: __m512i) -> __m512i {
            _mm512_dpwssd_epi32(totals, a, b)
        }
    );

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn eight(avx2: Avx2, a: __m256i, b: __m256i) -> __m256i {
            _mm256_madd_epi16(a, b)
        }
    );
}

/// Whether the processor multiplies pairs quickly.
pub fn is_quick() -> bool {
    cfg_select! {
        target_arch = "x86_64" => crate::compute::cpu::simd::level().as_avx2().is_some(),
        _ => false,
    }
}

/// The standard deviation that rounding gives the worst output of `inputs`ᵀ × `weights`.
pub fn error(inputs: &Rounded, weights: &Rounded) -> f32 {
    LENGTH * inputs.coarseness().largest * weights.coarseness().norm * (2.0f32 / 12.0).sqrt()
}

/// Rounds a vector of `source` into each column of `out`, two inputs to a line.
#[inline(always)]
pub fn round<S: Simd>(simd: S, source: Panel, out: &mut [Line]) {
    for (vector, out) in out.as_chunks_mut::<HEIGHT>().0.iter_mut().enumerate() {
        let (column, zero) = (source.column(vector), splat(simd, 0.0));
        // The floor keeps the sums clear of slow subnormal numbers.
        let mut squares = [splat(simd, 1e-30), zero];
        for values in column.clone() {
            let values = values.load(simd);
            squares = [squares[1], values.mul_add(values, squares[0])];
        }
        let step = (squares[0] + squares[1]).sqrt() / LENGTH;
        out[STEPS_ROW].store(step);
        let (scale, mut column) = (splat(simd, 1.0) / step, column);
        for out in &mut out[..source.depth.div_ceil(2)] {
            let low = column.next().unwrap_or(ZERO).load(simd).mul_add(scale, ROUND).to_bits();
            let high = column.next().unwrap_or(ZERO).load(simd).mul_add(scale, ROUND).to_bits();
            out.store(Vector::from_bits(low & 0xffff | high << 16));
        }
    }
}

/// Adds a panel of the product to `N` vectors of `rows` rows of sums. The `inputs` have a lane for
/// each row. Given an `origin`, each row's sums start there.
#[inline(always)]
pub fn add_paired<S: Simd, const N: usize>(
    simd: S,
    weights: Panel,
    (inputs, rows): (Panel, usize),
    origin: Option<&[Line]>,
    (sums, pitch): (&mut [Line], usize),
) {
    let pairs = weights.depth.div_ceil(2).min(DEPTH / 2);
    let weights = weights.lines.as_chunks().0.first_chunk::<N>().expect("the tile is inside");
    for (first, inputs) in (0..rows).step_by(LANES).zip(inputs.lines.as_chunks().0) {
        let block = Block { weights, inputs, pairs, origin, pitch, rows: rows - first };
        let sums = &mut sums[first * pitch..];
        block.add::<S, 4>(simd, 0, sums);
        for lane in [4, 10] {
            block.add::<S, 6>(simd, lane, sums);
        }
    }
}

/// One column of inputs against `N` columns of weights.
struct Block<'a, const N: usize> {
    weights: &'a [[Line; HEIGHT]; N],
    inputs: &'a [Line; HEIGHT],
    pairs: usize,
    origin: Option<&'a [Line]>,
    pitch: usize,
    rows: usize,
}

impl<const N: usize> Block<'_, N> {
    /// Adds the `R` rows from lane `first` on. The totals of 6 fit in registers.
    #[inline(always)]
    fn add<S: Simd, const R: usize>(&self, simd: S, first: usize, sums: &mut [Line]) {
        if first >= self.rows {
            return;
        }
        let mut totals = [[i32x16::splat(simd, 0); N]; R];
        // If this were unrolled, the compiler would split every second AVX-512 dot product in two.
        for pair in 0..self.pairs {
            let weights = self.weights(simd, pair);
            for (totals, value) in totals.iter_mut().zip(&self.inputs[pair].0[first..][..R]) {
                let value = i32x16::splat(simd, value.to_bits() as i32);
                for (total, weights) in totals.iter_mut().zip(weights) {
                    *total = add_dots(*total, weights.bitcast(), value);
                }
            }
        }
        let steps = self.weights(simd, STEPS_ROW);
        for (row, totals) in (first..).zip(totals) {
            if row < self.rows {
                let sums = &mut sums[row * self.pitch..][..N];
                let old = load_all::<S, N>(simd, &self.origin.unwrap_or(sums)[..N]);
                for vector in 0..N {
                    let total = totals[vector].to_float::<Vector<S>>() * steps[vector];
                    sums[vector].store(total.mul_add(self.inputs[STEPS_ROW].0[row], old[vector]));
                }
            }
        }
    }

    #[inline(always)]
    fn weights<S: Simd>(&self, simd: S, row: usize) -> [Vector<S>; N] {
        let mut vectors = [splat(simd, 0.0); N];
        for (vector, column) in vectors.iter_mut().zip(self.weights) {
            *vector = column[row].load(simd);
        }
        vectors
    }
}

/// Adds the dot product of each lane's two pairs.
#[inline(always)]
fn add_dots<S: Simd>(totals: i32x16<S>, a: i32x16<S>, b: i32x16<S>) -> i32x16<S> {
    #[cfg(target_arch = "x86_64")]
    {
        let simd = totals.simd;
        if let Some(wide) = simd.level().as_avx512() {
            let [totals, a, b] = [totals.to_array(), a.to_array(), b.to_array()];
            let sum =
                x86::sixteen(wide, bytemuck::cast(totals), bytemuck::cast(a), bytemuck::cast(b));
            return i32x16::load_array(simd, bytemuck::cast(sum));
        }
        if let Some(half) = simd.level().as_avx2() {
            let [a, b]: [[std::arch::x86_64::__m256i; 2]; 2] =
                bytemuck::cast([a.to_array(), b.to_array()]);
            let dots = [x86::eight(half, a[0], b[0]), x86::eight(half, a[1], b[1])];
            return totals + i32x16::load_array(simd, bytemuck::cast(dots));
        }
    }
    totals + ((a << 16) >> 16) * ((b << 16) >> 16) + (a >> 16) * (b >> 16)
}
