//! What an optimiser remembers.

// Only checkpoints read it back.
#![cfg_attr(not(feature = "files"), allow(dead_code))]

use std::ops::Range;

use super::buffer::Buffer;
use super::simd::LANES;
use super::strips::Strips;
use super::tensor::{Tensor, place};
use super::tile::Tile;
use super::tiling::Tiling;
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
        let lines = place(rows, chunk.rows.clone(), &chunk.vectors);
        moments * lines.start..moments * lines.end
    }

    /// The place of each line in a tensor that stacks the moments.
    fn places(&self) -> impl Iterator<Item = usize> + use<> {
        let Self { rows, width, moments, .. } = *self;
        Strips::of(width).iter().flat_map(move |strip| {
            let runs = (0..rows).step_by(CHUNK).flat_map(move |first| {
                (0..moments).map(move |m| m * rows + first..m * rows + rows.min(first + CHUNK))
            });
            runs.flat_map(move |run| place(moments * rows, run, &strip))
        })
    }

    /// The moments one under another, each in the parameter's shape.
    pub fn to_batch(&self) -> Batch {
        let mut out = Tensor::dirty(self.moments * self.rows, self.width);
        self.places().zip(self.lines.iter()).for_each(|(place, line)| out.lines[place] = *line);
        // An optimiser may have left anything in the padding.
        let tiling = Tiling::new(out.rows(), self.width, 0);
        tiling.change(&mut out, &|tile, lines| tile.clear_padding(self.width, lines));
        out.into()
    }

    /// The inverse of [`Self::to_batch`].
    pub fn set(&mut self, moments: &Batch) {
        let moments = moments.dense();
        self.places()
            .zip(self.lines.iter_mut())
            .for_each(|(place, line)| *line = moments.lines[place]);
    }
}
