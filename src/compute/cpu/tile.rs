//! The rectangles in which a product's result is computed and written.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use super::buffer::Buffer;
use super::reader::Vectors;
use super::simd::{LANES, Line};
use super::tensor::Tensor;
use super::threads::{Disjoint, parallel, share, threads_for};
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
pub const ZEROS: &[Line] = &[Line([0.0; LANES]); TILE_WIDTH];

/// A rectangle of a matrix. It starts on a word of bits. Its sums are held row after row, without
/// gaps.
#[derive(Clone)]
pub struct Tile {
    pub rows: Range<usize>,
    pub vectors: Range<usize>,
    /// Its place in its [`Tiling`].
    pub strip: usize,
    pub band: usize,
}

/// How a matrix is cut into tiles: strips of columns, and bands of rows.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub rows: usize,
    pub width: usize,
    pub strips: usize,
    pub bands: usize,
    threads: usize,
}

impl Tiling {
    /// Tiles that give every thread some work. A column of vectors takes about `cycles`.
    pub fn new(rows: usize, width: usize, widest: usize, cycles: usize) -> Self {
        let vectors = width.div_ceil(LANES);
        let threads = threads_for(cycles * vectors);
        let least_bands = rows.div_ceil(TILE_ROWS);
        let strips = vectors
            .div_ceil(widest)
            .next_multiple_of(threads.div_ceil(least_bands.max(1)))
            .min(vectors.div_ceil(2));
        let bands = least_bands.max(threads.div_ceil(strips.max(1))).min(rows.div_ceil(LANES));
        Self { rows, width, strips, bands, threads }
    }

    /// Tiles that are the same for any number of threads, for sums that run across them.
    pub fn fixed(rows: usize, width: usize, tallest: usize, cycles: usize) -> Self {
        let threads = threads_for(cycles * width.div_ceil(LANES));
        Self { rows, width, strips: fixed_strips(width), bands: rows.div_ceil(tallest), threads }
    }

    /// Calls `work` once on each tile. A thread gets the same columns in every pass, so what one
    /// pass writes is in the right cache for the next.
    pub fn each(self, work: &(dyn Fn(&Tile) + Sync)) {
        parallel(self.strips * self.bands, self.threads, &|task| {
            let (strip, band) = (task / self.bands, task % self.bands);
            // Bands are cut between the cache lines of a word of bits.
            let groups = share(self.rows.div_ceil(LANES), self.bands, band);
            let rows = groups.start * LANES..self.rows.min(groups.end * LANES);
            let vectors = strip_vectors(self.width, self.strips, strip);
            work(&Tile { rows, vectors, strip, band });
        });
    }

    /// A tensor that `write` fills, tile by tile.
    pub fn build(self, write: &(dyn Fn(&Tile, TileOut) + Sync)) -> Tensor {
        let mut tensor = Tensor::dirty(self.rows, self.width);
        let (pitch, lines) = (tensor.pitch(), Disjoint::new(&mut tensor.lines));
        self.each(&|tile| {
            // SAFETY: tiles do not overlap, and each is visited once.
            write(tile, unsafe {
                TileOut::new(&lines, pitch, tile.rows.clone(), tile.vectors.clone())
            })
        });
        tensor
    }
}

/// The number of strips in a [`Tiling::fixed`].
pub fn fixed_strips(width: usize) -> usize {
    let vectors = width.div_ceil(LANES);
    vectors.div_ceil(TILE_WIDTH).next_multiple_of(2).min(vectors.div_ceil(2))
}

/// The vectors of strip `strip` out of `strips`, cut between words.
pub fn strip_vectors(width: usize, strips: usize, strip: usize) -> Range<usize> {
    let words = share(width.div_ceil(2 * LANES), strips, strip);
    2 * words.start..width.div_ceil(LANES).min(2 * words.end)
}

impl Tile {
    /// Lends `work` room for the tile's sums.
    pub fn with_sums(&self, work: impl FnOnce(&mut [Line])) {
        let mut sums = Buffer::dirty(TILE_ROWS * TILE_WIDTH);
        work(&mut sums[..self.rows.len() * self.vectors.len()]);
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

/// One tile of a tensor whose other tiles are being written by other threads.
pub struct TileOut<'a> {
    /// The tile's first line.
    start: *mut Line,
    pitch: usize,
    rows: Range<usize>,
    width: usize,
    borrow: PhantomData<&'a mut [Line]>,
}

impl<'a> TileOut<'a> {
    /// # Safety
    /// Nothing else may use this tile of `lines` while the result lives.
    pub unsafe fn new(
        lines: &'a Disjoint<Line>,
        pitch: usize,
        rows: Range<usize>,
        vectors: Range<usize>,
    ) -> Self {
        let start =
            lines.pointer(rows.start * pitch + vectors.start..(rows.end - 1) * pitch + vectors.end);
        Self { start, pitch, rows, width: vectors.len(), borrow: PhantomData }
    }

    #[inline(always)]
    pub fn row(&mut self, row: usize) -> &mut [Line] {
        assert!(self.rows.contains(&row));
        // SAFETY: the row is in the tile, which `new` checked to be in the tensor and which is ours.
        unsafe {
            std::slice::from_raw_parts_mut(
                self.start.add((row - self.rows.start) * self.pitch),
                self.width,
            )
        }
    }

    /// Copies in the tile's `sums`.
    pub fn fill(mut self, tile: &Tile, sums: &[Line]) {
        vectorised!(simd => for (row, sums) in tile.each_row(sums) {
            let out = &mut self.row(row)[..sums.len()];
            across!(index in ..sums.len() => { out[index].store(sums[index].load(simd)) });
        });
    }

    /// The same tile, with its first row as row 0.
    pub fn renumbered(self) -> Self {
        Self { rows: 0..self.rows.len(), ..self }
    }

    /// The same tile, for a shorter time.
    pub fn reborrow(&mut self) -> TileOut<'_> {
        TileOut { rows: self.rows.clone(), ..*self }
    }
}
