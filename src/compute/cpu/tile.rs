//! The rectangles in which a matrix is computed and written.

use std::ops::Range;

use super::buffer::Buffer;
use super::reader::Vectors;
use super::simd::{LANES, Line, ZERO, keep};
use super::strips::STRIP_WIDTH;
use crate::compute::Batch;

/// The most rows in a tile.
pub const TILE_ROWS: usize = 256;

/// One row of a tile that starts at zero.
pub const ZEROS: &[Line] = &[*ZERO; STRIP_WIDTH];

/// Some rows of one strip of a matrix. Its lines are held row after row, without gaps.
#[derive(Clone)]
pub struct Tile {
    pub rows: Range<usize>,
    pub vectors: Range<usize>,
    /// Its place in its tiling.
    pub strip: usize,
    pub band: usize,
}

impl Tile {
    /// Lends `work` room for the tile's sums.
    pub fn with_sums(&self, work: impl FnOnce(&mut [Line])) {
        let mut sums = Buffer::dirty(TILE_ROWS * STRIP_WIDTH);
        work(&mut sums[..self.rows.len() * self.vectors.len()]);
    }

    /// The tile, cut into runs of `rows` rows.
    pub fn chunks(&self, rows: usize) -> impl Iterator<Item = Self> {
        let chunk =
            move |first| Self { rows: first..self.rows.end.min(first + rows), ..self.clone() };
        self.rows.clone().step_by(rows).map(chunk)
    }

    /// Zeroes the lanes of `sums` that lie beyond a matrix of this `width`.
    pub fn clear_padding(&self, width: usize, sums: &mut [Line]) {
        let (used, pitch) = (width - (self.vectors.end - 1) * LANES, self.vectors.len());
        if used < LANES {
            vectorised!(simd => for line in sums.iter_mut().skip(pitch - 1).step_by(pitch) {
                line.store(keep(simd, used, line.load(simd)));
            });
        }
    }

    /// Each row's number and sums.
    #[inline(always)]
    pub fn each_row<'a>(
        &self,
        sums: &'a mut [Line],
    ) -> impl Iterator<Item = (usize, &'a mut [Line])> + use<'a> {
        self.rows.clone().zip(sums.chunks_exact_mut(self.vectors.len()))
    }

    /// Starts every row's sums at `origin`.
    pub fn fill(&self, origin: &[Line], sums: &mut [Line]) {
        vectorised!(simd => for (_, row) in self.each_row(sums) {
            row.iter_mut().zip(origin).for_each(|(sum, line)| sum.store(line.load(simd)));
        });
    }

    /// Starts the sums at this tile of `source`.
    pub fn copy_from(&self, source: &Batch, sums: &mut [Line]) {
        let source = Vectors::of(source, &self.vectors);
        vectorised!(simd => for (row, sums) in self.each_row(sums) {
            for (index, sum) in sums.iter_mut().enumerate() {
                sum.store(source.get(simd, row, index));
            }
        });
    }
}
