//! The rectangles in which a product's result is computed and written.

use std::ops::Range;

use super::buffer::Buffer;
use super::reader::Vectors;
use super::simd::{LANES, Line, ZERO, keep};
use crate::compute::Batch;

/// The most vectors across a tile.
pub const TILE_WIDTH: usize = 8;

/// The most rows in a tile.
pub const TILE_ROWS: usize = 256;

/// Runs `$body` for each `$index` below `$count`, which is at most [`TILE_WIDTH`], with no loop.
///
/// A processor that sees one instruction step along a row fetches the lines beyond the tile too.
/// Those are another thread's, and winning them back can make a pass ten times slower. So every
/// instruction that touches shared memory must step down a column.
macro_rules! across {
    ($index:ident in ..$count:expr => $body:block) => {
        across!(@each $index, $count, $body, 0 1 2 3 4 5 6 7)
    };
    (@each $index:ident, $count:expr, $body:block, $($each:literal)*) => {{
        let count: usize = $count;
        $(if $each < count {
            let $index: usize = $each;
            $body
        })*
    }};
}

/// One row of a tile that starts at zero.
pub const ZEROS: &[Line] = &[*ZERO; TILE_WIDTH];

/// A rectangle of a matrix. It starts on a word of bits. Its sums are held row after row, without
/// gaps.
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
        let mut sums = Buffer::dirty(TILE_ROWS * TILE_WIDTH);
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
        sums: &'a [Line],
    ) -> impl Iterator<Item = (usize, &'a [Line])> + use<'a> {
        self.rows.clone().zip(sums.chunks_exact(self.vectors.len()))
    }

    /// Starts every row's sums at `origin`.
    pub fn fill(&self, origin: &[Line], sums: &mut [Line]) {
        let rows = sums.chunks_exact_mut(self.vectors.len());
        vectorised!(simd => for row in rows {
            row.iter_mut().zip(origin).for_each(|(sum, line)| sum.store(line.load(simd)));
        });
    }

    /// Starts the sums at this tile of `source`.
    pub fn copy_from(&self, source: &Batch, sums: &mut [Line]) {
        let (source, Self { rows, vectors, .. }) = (Vectors::of(source), self.clone());
        vectorised!(simd => for (row, sums) in rows.zip(sums.chunks_exact_mut(vectors.len())) {
            across!(index in ..sums.len() => {
                sums[index].store(source.get(simd, row, vectors.start + index));
            });
        });
    }
}
