//! A matrix of `f32`, laid out for vectors and for threads.

#![allow(unsafe_code)]

use std::ops::Range;

use fearless_simd::prelude::*;

use super::buffer::Buffer;
use super::disjoint::Disjoint;
use super::simd::{LANES, Line, keep};
use super::strips::Strips;
use super::threads::parallel_runs;
use super::tile::Tile;

/// Stored by [strip](Strips) and then by row, so that a tile is one run of memory. Were whole rows
/// stored together, each core would prefetch the next one's columns, and winning those lines back
/// can make a pass ten times slower. The unused lanes of a row's last vector are zero.
#[derive(Clone)]
pub struct Tensor {
    rows: usize,
    width: usize,
    pub(super) lines: Buffer,
}

impl Tensor {
    /// The caller must write every line.
    pub(super) fn dirty(rows: usize, width: usize) -> Self {
        Self { rows, width, lines: Buffer::dirty(rows * width.div_ceil(LANES)) }
    }

    pub fn zeros(rows: usize, width: usize) -> Self {
        Self { rows, width, lines: Buffer::zeros(rows * width.div_ceil(LANES)) }
    }

    /// Lets `fill` write runs of rows in parallel. It must write each row that it is given.
    pub(super) fn by_rows(
        rows: usize,
        width: usize,
        cycles_per_row: usize,
        fill: &(dyn Fn(Range<usize>, RowWriter) + Sync),
    ) -> Self {
        let mut tensor = Self::dirty(rows, width);
        let lines = &Disjoint::new(&mut tensor.lines);
        parallel_runs(rows, cycles_per_row, &|own| {
            fill(own.clone(), RowWriter { lines, rows, width, own, row: padded_row(width) });
        });
        tensor
    }

    pub(in crate::compute) fn from_fn(
        rows: usize,
        width: usize,
        fill: &(dyn Fn(usize, &mut [f32]) + Sync),
    ) -> Self {
        Self::by_rows(rows, width, 6 * width.div_ceil(LANES), &|rows, mut out| {
            vectorised!(simd => for row in rows {
                let values = &mut out.values()[..width];
                values.fill(0.0);
                fill(row, values);
                out.write(simd, row);
            });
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
    pub(super) fn strips(&self) -> Strips {
        Strips::of(self.width)
    }

    /// The lines of some rows of a strip, row after row.
    #[inline(always)]
    pub(super) fn part(&self, rows: Range<usize>, strip: &Range<usize>) -> &[Line] {
        &self.lines[place(self.rows, rows, strip)]
    }

    #[inline(always)]
    pub(super) fn tile(&self, tile: &Tile) -> &[Line] {
        self.part(tile.rows.clone(), &tile.vectors)
    }

    /// Where one vector of one row is, and the lines from there to the next row's.
    #[inline(always)]
    pub(super) fn locate(&self, row: usize, vector: usize) -> (usize, usize) {
        let strip = self.strips().holding(vector);
        (place(self.rows, row..row, &strip).start + vector - strip.start, strip.len())
    }

    pub fn get(&self, row: usize, unit: usize) -> f32 {
        self.lines[self.locate(row, unit / LANES).0].0[unit % LANES]
    }

    /// The values of a tensor that has one row.
    pub(super) fn only_row(&self) -> &[f32] {
        assert_eq!(self.rows, 1);
        &self.lines.cast()[..self.width]
    }

    /// Copies the values of `row` from `first` on.
    pub fn read_row(&self, row: usize, first: usize, mut out: &mut [f32]) {
        for strip in self.strips().iter().filter(|strip| strip.end * LANES > first) {
            let values: &[f32] = bytemuck::cast_slice(self.part(row..row + 1, &strip));
            let values = &values[first.saturating_sub(strip.start * LANES)..];
            let (part, rest) = out.split_at_mut(values.len().min(out.len()));
            part.copy_from_slice(&values[..part.len()]);
            if rest.is_empty() {
                return;
            }
            out = rest;
        }
    }
}

/// The lines of some `rows` of a `strip`, in a tensor of `all` rows.
#[inline(always)]
pub fn place(all: usize, rows: Range<usize>, strip: &Range<usize>) -> Range<usize> {
    let start = strip.start * all;
    start + rows.start * strip.len()..start + rows.end * strip.len()
}

/// Room for one row, in which a vector can start at any unit.
pub fn padded_row(width: usize) -> Buffer {
    Buffer::zeros(width.div_ceil(LANES) + 1)
}

/// Writes some rows of a tensor whose other rows are being written by other threads.
pub struct RowWriter<'a> {
    lines: &'a Disjoint<'a, Line>,
    rows: usize,
    width: usize,
    own: Range<usize>,
    row: Buffer,
}

impl RowWriter<'_> {
    /// The next row, [padded](padded_row).
    #[inline(always)]
    pub fn values(&mut self) -> &mut [f32] {
        self.row.cast_mut()
    }

    /// Makes the [`values`](Self::values) row number `row`.
    #[inline(always)]
    pub fn write<S: Simd>(&mut self, simd: S, row: usize) {
        assert!(self.own.contains(&row));
        for strip in Strips::of(self.width).iter() {
            // SAFETY: only this writer has this row.
            let out = unsafe { self.lines.slice(place(self.rows, row..row + 1, &strip)) };
            for (out, vector) in out.iter_mut().zip(strip) {
                out.store(keep(simd, self.width - vector * LANES, self.row[vector].load(simd)));
            }
        }
    }
}
