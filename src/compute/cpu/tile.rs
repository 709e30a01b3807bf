//! The rectangles in which a product's result is computed and written.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use super::elementwise::Vectors;
use super::simd::{LANES, Line};
use super::threads::{Disjoint, share};
use crate::compute::Batch;

/// The most vectors across a tile.
pub const TILE_WIDTH: usize = 8;

/// One row of a tile that starts at zero.
pub const ZEROS: &[Line] = &[Line([0.0; LANES]); TILE_WIDTH];

/// A rectangle of a matrix. It starts on a word of bits. Its sums are held row after row, without
/// gaps.
#[derive(Clone)]
pub struct Tile {
    pub rows: Range<usize>,
    pub vectors: Range<usize>,
}

/// The vectors of panel `panel` out of `panels`, cut between words.
pub fn panel_vectors(vectors: usize, panels: usize, panel: usize) -> Range<usize> {
    let words = share(vectors.div_ceil(2), panels, panel);
    2 * words.start..vectors.min(2 * words.end)
}

impl Tile {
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
        let (source, Self { rows, vectors }) = (Vectors::of(source), self.clone());
        vectorised!(simd => for (row, sums) in rows.zip(sums.chunks_exact_mut(vectors.len())) {
            for (sum, vector) in sums.iter_mut().zip(vectors.clone()) {
                sum.store(source.get(simd, row, vector));
            }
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
    pub unsafe fn new(lines: &'a Disjoint<Line>, pitch: usize, tile: &Tile) -> Self {
        let first = tile.rows.start * pitch + tile.vectors.start;
        let start = lines.pointer(first..(tile.rows.end - 1) * pitch + tile.vectors.end);
        Self {
            start,
            pitch,
            rows: tile.rows.clone(),
            width: tile.vectors.len(),
            borrow: PhantomData,
        }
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

    /// The same tile, for a shorter time.
    pub fn reborrow(&mut self) -> TileOut<'_> {
        TileOut { rows: self.rows.clone(), ..*self }
    }
}
