//! 16-bit factors for dense products, so that one multiplication serves two inputs.
//!
//! Both sides are rounded, each to a length of just under 2¹⁵ steps in each panel. By the
//! Cauchy–Schwarz inequality, no sum of their products can then overflow.

use std::ops::Range;

use fearless_simd::i32x16;
use fearless_simd::prelude::*;

use super::Rounded;
use crate::compute::cpu::disjoint::TileOut;
use crate::compute::cpu::math::ROUND;
use crate::compute::cpu::panel::{DEPTH, Panel, load_all};
use crate::compute::cpu::simd::{LANES, Line, Vector, instruction_set, splat};
use crate::compute::cpu::tile::{TILE_WIDTH, ZEROS};

pub const STEPS_ROW: usize = DEPTH / 2;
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
    cfg!(target_arch = "x86_64") && instruction_set().starts_with("avx")
}

/// The standard deviation that rounding gives the worst output of `inputs`ᵀ × `weights`.
pub fn error(inputs: &Rounded, weights: &Rounded) -> f32 {
    LENGTH * inputs.coarseness().largest * weights.coarseness().norm * (2.0f32 / 12.0).sqrt()
}

/// Rounds the first `vectors` of `source` into `out`, two inputs to a row.
#[inline(always)]
pub fn round<S: Simd>(simd: S, source: Panel, vectors: usize, mut out: TileOut) {
    // The floor keeps the sums clear of slow subnormal numbers.
    let mut squares = [splat(simd, 1e-30); TILE_WIDTH];
    for input in 0..source.depth {
        let values = source.lines(input, vectors);
        across!(vector in ..vectors => {
            let values = values[vector].load(simd);
            squares[vector] = values.mul_add(values, squares[vector]);
        });
    }
    let mut scales = squares;
    across!(vector in ..vectors => {
        let step = squares[vector].sqrt() / LENGTH;
        scales[vector] = splat(simd, 1.0) / step;
        out.row(STEPS_ROW)[vector].store(step);
    });
    for first in (0..source.depth).step_by(2) {
        let low = source.lines(first, vectors);
        let high = if first + 1 < source.depth { source.lines(first + 1, vectors) } else { ZEROS };
        let out = &mut out.row(first / 2)[..vectors];
        across!(vector in ..vectors => {
            let low = low[vector].load(simd).mul_add(scales[vector], ROUND).to_bits();
            let high = high[vector].load(simd).mul_add(scales[vector], ROUND).to_bits();
            out[vector].store(Vector::from_bits(low & 0xffff | high << 16));
        });
    }
}

/// Adds a panel of the product, for as many groups of `R` rows as fit in `rows`. The `inputs` have
/// a lane for each row. Returns the first row that is left.
#[inline(always)]
pub fn add_paired<S: Simd, const R: usize, const N: usize>(
    simd: S,
    weights: Panel,
    inputs: Panel,
    rows: Range<usize>,
    (sums, pitch): (&mut [Line], usize),
) -> usize {
    let (values, stride) = (bytemuck::cast_slice::<_, f32>(inputs.lines), inputs.pitch * LANES);
    let end = rows.end - rows.len() % R;
    for first in (rows.start..end).step_by(R) {
        let mut totals = [[i32x16::splat(simd, 0); N]; R];
        let pairs = weights.lines.chunks(weights.pitch).zip(values[first..].chunks(stride));
        for (lines, values) in pairs.take(weights.depth.div_ceil(2)) {
            let lines = load_all::<S, N>(simd, &lines[..N]);
            for (totals, &value) in totals.iter_mut().zip(&values[..R]) {
                for (total, line) in totals.iter_mut().zip(lines) {
                    *total = add_dots(
                        *total,
                        line.bitcast(),
                        i32x16::splat(simd, value.to_bits() as i32),
                    );
                }
            }
        }
        let steps = weights.row::<S, N>(simd, STEPS_ROW, N);
        for (row, totals) in (first..).zip(totals) {
            let row_step = values[STEPS_ROW * stride + row];
            for ((sum, total), step) in sums[row * pitch..][..N].iter_mut().zip(totals).zip(steps) {
                let total = total.to_float::<Vector<S>>() * step;
                sum.store(total.mul_add(row_step, sum.load(simd)));
            }
        }
    }
    end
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
