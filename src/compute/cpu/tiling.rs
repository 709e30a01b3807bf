//! Cutting a matrix into tiles, and sharing them among threads.

#![allow(unsafe_code)]

use super::disjoint::Disjoint;
use super::simd::{LANES, Line};
use super::strips::Strips;
use super::tensor::{Tensor, place};
use super::threads::{parallel, share, threads_for};
use super::tile::{TILE_ROWS, Tile};

/// Starting a tile costs about as much as this many of its rows.
const SET_UP_ROWS: usize = 16;

/// How a matrix is cut into tiles: its strips of columns, and bands of rows.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub rows: usize,
    pub width: usize,
    pub bands: usize,
    threads: usize,
    /// Whether threads share out the bands, and not the strips.
    by_rows: bool,
}

impl Tiling {
    /// Tiles that give every thread the same work. A column of vectors takes about `cycles`.
    pub fn new(rows: usize, width: usize, cycles: usize) -> Self {
        let least = Self::fixed(rows, width, TILE_ROWS, cycles);
        let time = |&bands: &usize| {
            (least.strips() * bands).div_ceil(least.threads) * (rows.div_ceil(bands) + SET_UP_ROWS)
        };
        let choices = least.bands.max(1)..rows.div_ceil(LANES).min(least.bands + least.threads) + 1;
        // The sums along rows that follow a tall product are shared out by rows too.
        Self { bands: choices.min_by_key(time).unwrap_or(0), by_rows: least.bands > 1, ..least }
    }

    /// Tiles that are the same for any number of threads, for sums that run across them.
    pub fn fixed(rows: usize, width: usize, tallest: usize, cycles: usize) -> Self {
        let threads = threads_for(cycles * width.div_ceil(LANES));
        Self { rows, width, bands: rows.div_ceil(tallest), threads, by_rows: false }
    }

    /// The same tiles, with each thread on its own rows.
    pub fn by_rows(self) -> Self {
        Self { by_rows: true, ..self }
    }

    pub fn strips(self) -> usize {
        Strips::of(self.width).count()
    }

    /// Calls `work` once on each tile. A thread gets the same part in every pass, so what one
    /// pass writes is in the right cache for the next.
    pub fn each(self, work: &(dyn Fn(&Tile) + Sync)) {
        let strips = Strips::of(self.width);
        parallel(strips.count() * self.bands, self.threads, &|task| {
            let (strip, band) = match self.by_rows {
                true => (task % strips.count(), task / strips.count()),
                false => (task / self.bands, task % self.bands),
            };
            // Bands are cut between the cache lines of a word of bits.
            let groups = share(self.rows.div_ceil(LANES), self.bands, band);
            let rows = groups.start * LANES..self.rows.min(groups.end * LANES);
            work(&Tile { rows, vectors: strips.get(strip), strip, band });
        });
    }

    /// A tensor that `write` fills, tile by tile.
    pub fn build(self, write: &(dyn Fn(&Tile, &mut [Line]) + Sync)) -> Tensor {
        let mut tensor = Tensor::dirty(self.rows, self.width);
        self.change(&mut tensor, write);
        tensor
    }

    /// Calls `work` once on each tile, with its part of `tensor`.
    pub fn change(self, tensor: &mut Tensor, work: &(dyn Fn(&Tile, &mut [Line]) + Sync)) {
        assert_eq!((tensor.rows(), tensor.width()), (self.rows, self.width));
        let lines = Disjoint::new(&mut tensor.lines);
        self.each(&|tile| {
            // SAFETY: tiles do not overlap, and each is visited once.
            work(tile, unsafe { lines.slice(place(self.rows, tile.rows.clone(), &tile.vectors)) })
        });
    }
}
