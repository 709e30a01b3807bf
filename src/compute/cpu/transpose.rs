//! Transposing floats, in blocks of 16 × 16.

use std::ops::Range;

use fearless_simd::f32x4;
use fearless_simd::prelude::*;

use super::simd::{LANES, Line, ZERO};
use super::tensor::Tensor;
use super::tiling::Tiling;

impl Tensor {
    pub(in crate::compute) fn transposed(&self) -> Self {
        // A thread reads the columns that it computed, which are in its own cache.
        let tiling =
            Tiling::fixed(self.width(), self.rows(), 4 * LANES, 4 * self.width()).by_rows();
        tiling.build(&|tile, out| self.transpose_part(tile.rows.clone(), tile.vectors.clone(), out))
    }

    /// Writes some `rows` and `vectors` of the transpose, row after row. The rows start on a block.
    pub(super) fn transpose_part(
        &self,
        rows: Range<usize>,
        vectors: Range<usize>,
        out: &mut [Line],
    ) {
        let pitch = vectors.len();
        let blocks = out[..rows.len() * pitch].chunks_mut(LANES * pitch);
        vectorised!(simd => for (source, out) in (rows.start / LANES..).zip(blocks) {
            let (start, step) = self.locate(0, source);
            for (column, vector) in vectors.clone().enumerate() {
                let (first, mut block) = (vector * LANES, [ZERO; LANES]);
                let source = &self.lines[start + first * step..];
                if first + LANES <= self.rows() {
                    let source = &source[..(LANES - 1) * step + 1];
                    block.iter_mut().enumerate().for_each(|(row, line)| *line = &source[row * step]);
                } else {
                    let block = block.iter_mut().take(self.rows() - first);
                    block.enumerate().for_each(|(row, line)| *line = &source[row * step]);
                }
                if out.len() == LANES * pitch {
                    transpose(simd, &block, &mut out[column..], pitch);
                } else {
                    let mut whole = [*ZERO; LANES];
                    transpose(simd, &block, &mut whole, 1);
                    out[column..].iter_mut().step_by(pitch).zip(whole).for_each(|(out, line)| *out = line);
                }
            }
        });
    }
}

/// Shuffles within 128 bits are the quickest, and portable code has no way to ask for them.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn sixteen(avx512: Avx512, rows: [__m512; 16]) -> [__m512; 16] {
            let (mut squares, mut columns) = (rows, rows);
            for top in [0, 4, 8, 12] {
                let [a, b, c, d] = [rows[top], rows[top + 1], rows[top + 2], rows[top + 3]];
                let (ab, cd) = (_mm512_unpacklo_ps(a, b), _mm512_unpacklo_ps(c, d));
                let (ef, gh) = (_mm512_unpackhi_ps(a, b), _mm512_unpackhi_ps(c, d));
                squares[top] = _mm512_shuffle_ps::<0x44>(ab, cd);
                squares[top + 1] = _mm512_shuffle_ps::<0xee>(ab, cd);
                squares[top + 2] = _mm512_shuffle_ps::<0x44>(ef, gh);
                squares[top + 3] = _mm512_shuffle_ps::<0xee>(ef, gh);
            }
            for i in 0..4 {
                let [a, b, c, d] = [squares[i], squares[i + 4], squares[i + 8], squares[i + 12]];
                let (ab, cd) =
                    (_mm512_shuffle_f32x4::<0x88>(a, b), _mm512_shuffle_f32x4::<0x88>(c, d));
                let (ef, gh) =
                    (_mm512_shuffle_f32x4::<0xdd>(a, b), _mm512_shuffle_f32x4::<0xdd>(c, d));
                columns[i] = _mm512_shuffle_f32x4::<0x88>(ab, cd);
                columns[i + 4] = _mm512_shuffle_f32x4::<0x88>(ef, gh);
                columns[i + 8] = _mm512_shuffle_f32x4::<0xdd>(ab, cd);
                columns[i + 12] = _mm512_shuffle_f32x4::<0xdd>(ef, gh);
            }
            columns
        }
    );

    fearless_simd::kernel!(
        /// Transposes each half of the rows as a 4 × 4 square.
        #[inline(always)]
        pub fn two_squares(avx2: Avx2, rows: [__m256; 4]) -> [__m256; 4] {
            let [a, b, c, d] = rows;
            let (ab, cd) = (_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
            let (ef, gh) = (_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d));
            let (low, high) = (_mm256_shuffle_ps::<0x44>, _mm256_shuffle_ps::<0xee>);
            [low(ab, cd), high(ab, cd), low(ef, gh), high(ef, gh)]
        }
    );
}

/// Writes column `i` of `rows` to `out[i * pitch]`.
#[inline(always)]
pub fn transpose<S: Simd>(simd: S, rows: &[&Line; LANES], out: &mut [Line], pitch: usize) {
    let out = &mut out[..(LANES - 1) * pitch + 1];
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = simd.level().as_avx512() {
        let mut vectors = [rows[0].load(simd).into(); LANES];
        vectors.iter_mut().zip(rows).for_each(|(vector, row)| *vector = row.load(simd).into());
        for (i, column) in x86::sixteen(simd, vectors).into_iter().enumerate() {
            out[i * pitch].store(fearless_simd::f32x16::simd_from(simd, column));
        }
        return;
    }
    for left in [0, 4, 8, 12] {
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = simd.level().as_avx2() {
            for top in [0, 8] {
                let mut square = [fearless_simd::f32x8::splat(simd, 0.0).into(); 4];
                for (row, square) in (top..).zip(&mut square) {
                    *square =
                        four(simd, rows[row], left).combine(four(simd, rows[row + 4], left)).into();
                }
                for (i, column) in x86::two_squares(simd, square).into_iter().enumerate() {
                    let out = &mut out[(left + i) * pitch].0[top..top + 8];
                    fearless_simd::f32x8::simd_from(simd, column).store_slice(out);
                }
            }
            continue;
        }
        for top in [0, 4, 8, 12] {
            let (ac, eg) = four(simd, rows[top], left).interleave(four(simd, rows[top + 2], left));
            let (bd, fh) =
                four(simd, rows[top + 1], left).interleave(four(simd, rows[top + 3], left));
            let ((first, second), (third, fourth)) = (ac.interleave(bd), eg.interleave(fh));
            for (i, column) in [first, second, third, fourth].into_iter().enumerate() {
                column.store_slice(&mut out[(left + i) * pitch].0[top..top + 4]);
            }
        }
    }
}

#[inline(always)]
fn four<S: Simd>(simd: S, row: &Line, left: usize) -> f32x4<S> {
    f32x4::from_slice(simd, &row.0[left..left + 4])
}
