//! What an optimiser remembers.

// Only checkpoints read it back.
#![cfg_attr(not(feature = "files"), allow(dead_code))]

use std::ops::Range;

use super::buffer::Buffer;
use super::simd::LANES;
use super::tensor::Tensor;
use super::tile::Tile;
use super::tiling::{fixed_strips, strip_vectors};
use crate::compute::batch::Batch;

/// Rows that an optimiser gets at once. Tiles are cut between such chunks.
pub const CHUNK: usize = LANES;

/// An optimiser's numbers for one parameter, laid out so that a chunk's are contiguous.
#[derive(Clone)]
pub struct Memory {
    rows: usize,
    width: usize,
    pub(super) moments: usize,
    pub(super) lines: Buffer,
}

impl Memory {
    pub fn zeros(rows: usize, width: usize, moments: usize) -> Self {
        Self { rows, width, moments, lines: Buffer::zeros(moments * rows * width.div_ceil(LANES)) }
    }

    /// The lines of a chunk: all of its first moment, then all of its second, and so on.
    pub(super) fn chunk(rows: usize, moments: usize, chunk: &Tile) -> Range<usize> {
        let start = chunk.vectors.start * rows + chunk.rows.start * chunk.vectors.len();
        moments * start..moments * (start + chunk.rows.len() * chunk.vectors.len())
    }

    /// Pairs each line with its row and vector in a matrix that stacks the moments.
    fn places(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let Self { rows, width, moments, .. } = *self;
        let strips = fixed_strips(width);
        (0..strips).flat_map(move |strip| {
            let rows = (0..rows).step_by(CHUNK).flat_map(move |first| {
                (0..moments).flat_map(move |m| m * rows + first..m * rows + rows.min(first + CHUNK))
            });
            rows.flat_map(move |row| strip_vectors(width, strips, strip).map(move |v| (row, v)))
        })
    }

    /// The moments one under another, each in the parameter's shape.
    pub fn to_batch(&self) -> Batch {
        let mut out = Tensor::zeros(self.moments * self.rows, self.width);
        let pitch = out.pitch();
        for ((row, vector), line) in self.places().zip(self.lines.iter()) {
            let used = LANES.min(self.width - vector * LANES);
            out.lines[row * pitch + vector].0[..used].copy_from_slice(&line.0[..used]);
        }
        out.into()
    }

    /// The inverse of [`Self::to_batch`].
    pub fn set(&mut self, moments: &Batch) {
        let moments = moments.dense();
        for ((row, vector), line) in self.places().zip(self.lines.iter_mut()) {
            *line = moments.row_lines(row)[vector];
        }
    }
}
