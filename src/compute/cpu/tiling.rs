//! Cutting a matrix into tiles, and sharing them among threads.

#![allow(unsafe_code)]

use std::ops::Range;

use super::disjoint::{DisjointRows, TileOut};
use super::simd::LANES;
use super::tensor::Tensor;
use super::threads::{parallel, share, threads_for};
use super::tile::{TILE_ROWS, TILE_WIDTH, Tile};

/// How a matrix is cut into tiles: strips of columns, and bands of rows.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub rows: usize,
    pub width: usize,
    pub strips: usize,
    pub bands: usize,
    threads: usize,
    /// Whether threads share out the bands, and not the strips.
    by_rows: bool,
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
        // The sums along rows that follow a tall product are shared out by rows too.
        Self { rows, width, strips, bands, threads, by_rows: least_bands > 1 }
    }

    /// Tiles that are the same for any number of threads, for sums that run across them.
    pub fn fixed(rows: usize, width: usize, tallest: usize, cycles: usize) -> Self {
        let threads = threads_for(cycles * width.div_ceil(LANES));
        Self {
            rows,
            width,
            strips: fixed_strips(width),
            bands: rows.div_ceil(tallest),
            threads,
            by_rows: false,
        }
    }

    /// Calls `work` once on each tile. A thread gets the same part in every pass, so what one
    /// pass writes is in the right cache for the next.
    pub fn each(self, work: &(dyn Fn(&Tile) + Sync)) {
        parallel(self.strips * self.bands, self.threads, &|task| {
            let (strip, band) = match self.by_rows {
                true => (task % self.strips, task / self.strips),
                false => (task / self.bands, task % self.bands),
            };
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
        self.change(&mut tensor, write);
        tensor
    }

    /// Calls `work` once on each tile, with its part of `tensor`.
    pub fn change(self, tensor: &mut Tensor, work: &(dyn Fn(&Tile, TileOut) + Sync)) {
        let shared = DisjointRows::of(tensor);
        self.each(&|tile| {
            // SAFETY: tiles do not overlap, and each is visited once.
            work(tile, unsafe { shared.part(tile.rows.clone(), tile.vectors.clone()) })
        });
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
