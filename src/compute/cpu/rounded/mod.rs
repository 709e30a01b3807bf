//! Weights rounded to 16 bits, which nearly halves the work of a product.
//!
//! Each output has its own step size in each panel of inputs. The sums of steps are exact, so the
//! only error is the rounding of each number.

#![allow(unsafe_code)]

pub mod narrow;
pub mod paired;

use fearless_simd::prelude::*;

use super::buffer::Buffer;
use super::disjoint::DisjointRows;
use super::panel::{DEPTH, Panel, Weights};
use super::simd::{LANES, Line, splat};
use super::threads::{parallel, threads_for};
use super::tile::TILE_WIDTH;
use super::tiling::{fixed_strips, strip_vectors};

/// What the two halves of a 32-bit lane hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    /// Two outputs' weights, for inputs that are bits.
    Narrow,
    /// Two inputs' weights, for inputs that are real.
    Paired,
}

impl Format {
    /// Vectors of outputs in one line.
    pub fn span(self) -> usize {
        if self == Self::Narrow { 2 } else { 1 }
    }

    /// A panel's first row of step sizes. It has one for each vector in a line, and they end it.
    fn steps_row(self) -> usize {
        if self == Self::Narrow { narrow::STEPS_ROW } else { paired::STEPS_ROW }
    }

    fn panel_rows(self) -> usize {
        self.steps_row() + self.span()
    }
}

/// A matrix in 16 bits, panel after panel.
pub struct Rounded {
    pub format: Format,
    pub depth: usize,
    pub width: usize,
    pitch: usize,
    lines: Buffer,
}

/// How coarse the steps of a [`Rounded`] matrix are.
pub struct Coarseness {
    pub largest: f32,
    /// For the worst output, the root of the sum over the panels of its squared step.
    pub norm: f32,
}

impl Rounded {
    pub fn new(weights: Weights, format: Format) -> Self {
        let (depth, width) = (weights.depth(), weights.width());
        let vectors = width.div_ceil(LANES);
        // An odd pitch spreads a column over the cache's sets.
        let pitch = vectors.div_ceil(format.span()) | 1;
        let panels = depth.div_ceil(DEPTH);
        let strips = fixed_strips(width);
        let mut lines = Buffer::dirty(panels * format.panel_rows() * pitch);
        let shared = DisjointRows::new(&mut lines, pitch);
        parallel(panels * strips, threads_for(6 * depth * vectors), &|task| {
            // A thread reads the columns that it computed, which are in its own cache.
            let (panel, strip) = match weights {
                Weights::Transposed(_) => (task / strips, task % strips),
                _ => (task % panels, task / panels),
            };
            let strip = strip_vectors(width, strips, strip);
            let mut scratch = Buffer::dirty(DEPTH * TILE_WIDTH);
            let source = weights.panel(panel * DEPTH, strip.clone(), &mut scratch);
            let rows = panel * format.panel_rows()..(panel + 1) * format.panel_rows();
            let columns = strip.start / format.span()..strip.end.div_ceil(format.span());
            // SAFETY: each strip of each panel belongs to one task.
            let out = unsafe { shared.part(rows, columns) }.renumbered();
            let vectors = strip.len();
            match format {
                Format::Narrow => vectorised!(simd => narrow::round(simd, source, vectors, out)),
                Format::Paired => vectorised!(simd => paired::round(simd, source, vectors, out)),
            }
        });
        Self { format, depth, width, pitch, lines }
    }

    /// The weights of the inputs from `first` on, and of the outputs from `first_vector` on.
    #[inline(always)]
    pub fn panel(&self, first: usize, first_vector: usize) -> Panel<'_> {
        let start = first / DEPTH * self.format.panel_rows() * self.pitch;
        let lines = &self.lines[start + first_vector / self.format.span()..];
        Panel { lines, pitch: self.pitch, depth: DEPTH.min(self.depth - first) }
    }

    pub fn coarseness(&self) -> Coarseness {
        let format = self.format;
        let steps = |first: usize, vector: usize| -> &Line {
            let row = format.steps_row() + vector % format.span();
            &self.panel(first, vector).lines[row * self.pitch]
        };
        vectorised!(simd => {
            let (mut largest, mut worst) = (splat(simd, 0.0), splat(simd, 0.0));
            for vector in 0..self.width.div_ceil(LANES) {
                let mut squares = splat(simd, 0.0);
                for first in (0..self.depth).step_by(DEPTH) {
                    let step = steps(first, vector).load(simd);
                    largest = largest.max(step);
                    squares = step.mul_add(step, squares);
                }
                worst = worst.max(squares);
            }
            Coarseness { largest: largest.reduce_max(), norm: worst.reduce_max().sqrt() }
        })
    }
}
