//! A row-major matrix of `f32`, laid out for vectors.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::buffer::Buffer;
use super::simd::{LANES, Line, ZERO};
use super::threads::parallel_rows;
use super::transpose::transpose;

/// Each row starts on a cache line, and the unused lanes of its last vector are zero.
#[derive(Clone)]
pub struct Tensor {
    rows: usize,
    width: usize,
    pub(super) lines: Buffer,
}

/// Lines from one row to the next. A spare line lets a vector start at any unit, and an odd count
/// spreads a column over all the cache's sets.
#[inline(always)]
pub fn pitch(width: usize) -> usize {
    (width.div_ceil(LANES) + 1) | 1
}

impl Tensor {
    /// The caller must write every vector of every row.
    pub(super) fn dirty(rows: usize, width: usize) -> Self {
        Self { rows, width, lines: Buffer::dirty(rows * pitch(width)) }
    }

    pub fn zeros(rows: usize, width: usize) -> Self {
        Self { rows, width, lines: Buffer::zeros(rows * pitch(width)) }
    }

    /// Lets `fill` write runs of rows in parallel. It gets them with their padding.
    pub(super) fn build(
        rows: usize,
        width: usize,
        cycles_per_vector: usize,
        fill: &(dyn Fn(Range<usize>, &mut [f32]) + Sync),
    ) -> Self {
        let mut tensor = Self::dirty(rows, width);
        let (stride, cycles) = (pitch(width) * LANES, tensor.vectors() * cycles_per_vector);
        parallel_rows(tensor.lines.cast_mut(), stride, cycles, &|rows, values| {
            fill(rows, values);
            values.chunks_exact_mut(stride).for_each(|row| row[width..width + LANES].fill(0.0));
        });
        tensor
    }

    pub(in crate::compute) fn from_fn(
        rows: usize,
        width: usize,
        fill: &(dyn Fn(usize, &mut [f32]) + Sync),
    ) -> Self {
        Self::build(rows, width, 6, &|rows, values| {
            for (row, values) in rows.zip(values.chunks_exact_mut(pitch(width) * LANES)) {
                values[..width].fill(0.0);
                fill(row, &mut values[..width]);
            }
        })
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub(super) fn vectors(&self) -> usize {
        self.width.div_ceil(LANES)
    }

    #[inline(always)]
    pub(super) fn pitch(&self) -> usize {
        pitch(self.width)
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.padded_row(row)[..self.width]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        let start = row * self.pitch() * LANES;
        &mut self.lines.cast_mut()[start..start + self.width]
    }

    #[inline(always)]
    pub(super) fn padded_row(&self, row: usize) -> &[f32] {
        bytemuck::cast_slice(self.row_lines(row))
    }

    #[inline(always)]
    pub(super) fn row_lines(&self, row: usize) -> &[Line] {
        &self.lines[row * self.pitch()..][..self.pitch()]
    }

    pub(in crate::compute) fn transposed(&self) -> Self {
        let mut out = Self::dirty(self.width, self.rows);
        let (pitch, whole) = (out.pitch(), self.width / LANES * LANES);
        let (body, tail) = out.lines.split_at_mut(whole * pitch);
        let fill = |vectors: Range<usize>, lines: &mut [Line]| {
            for (vector, lines) in vectors.zip(lines.chunks_mut(LANES * pitch)) {
                vectorised!(simd => for block in 0..self.rows.div_ceil(LANES) {
                    self.transpose_block(simd, block * LANES, vector, &mut lines[block..], pitch);
                });
            }
        };
        parallel_rows(body, LANES * pitch, 4 * self.rows, &fill);
        if !tail.is_empty() {
            let mut last = Buffer::dirty(LANES * pitch);
            fill(whole / LANES..whole / LANES + 1, &mut last);
            tail.copy_from_slice(&last[..tail.len()]);
        }
        out
    }

    /// Transposes one vector of 16 rows into `out[0]`, `out[pitch]` and so on. Rows past the end
    /// count as zero.
    #[inline(always)]
    pub(super) fn transpose_block<S: Simd>(
        &self,
        simd: S,
        first_row: usize,
        vector: usize,
        out: &mut [Line],
        pitch: usize,
    ) {
        let (source, step) = (&self.lines[first_row * self.pitch() + vector..], self.pitch());
        let mut rows = [ZERO; LANES];
        if first_row + LANES <= self.rows {
            let source = &source[..(LANES - 1) * step + 1];
            rows.iter_mut().enumerate().for_each(|(row, line)| *line = &source[row * step]);
        } else {
            rows.iter_mut()
                .enumerate()
                .for_each(|(row, line)| *line = source.get(row * step).unwrap_or(ZERO));
        }
        transpose(simd, &rows, out, pitch);
    }
}
