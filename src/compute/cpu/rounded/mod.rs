//! Weights rounded to 16 bits, which nearly halves the work of a product.
//!
//! Each output has its own step size in each panel of inputs. The sums of steps are exact, so the
//! only error is the rounding of each number.

#![allow(unsafe_code)]

pub mod narrow;
pub mod paired;

use fearless_simd::prelude::*;

use super::buffer::Buffer;
use super::disjoint::Disjoint;
use super::panel::{DEPTH, Panel, Weights};
use super::simd::{LANES, Line, splat};
use super::strips::{STRIP_WIDTH, Strips};
use super::threads::{parallel, threads_for};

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

    /// Lines in a column. The last hold the step sizes, one for each vector in a line.
    fn height(self) -> usize {
        if self == Self::Narrow { narrow::HEIGHT } else { paired::HEIGHT }
    }
}

/// A matrix in 16 bits: panel after panel, and in each one column of lines after another. So a
/// kernel reads one run of memory, at offsets that the compiler knows.
#[derive(Clone)]
pub struct Rounded {
    pub format: Format,
    pub depth: usize,
    pub width: usize,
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
        let (panels, strips, vectors) =
            (depth.div_ceil(DEPTH), Strips::of(width), width.div_ceil(LANES));
        let mut lines = Buffer::dirty(offset(format, width, panels, 0));
        let shared = Disjoint::new(&mut lines);
        parallel(panels * strips.count(), threads_for(6 * depth * vectors), &|task| {
            // A thread reads the columns that it computed, which are in its own cache.
            let (panel, strip) = match weights {
                Weights::Transposed(_) => (task / strips.count(), task % strips.count()),
                _ => (task % panels, task / panels),
            };
            let strip = strips.get(strip);
            let mut scratch = Buffer::dirty(DEPTH * STRIP_WIDTH);
            let source = weights.panel(panel * DEPTH, &strip, strip.clone(), &mut scratch);
            let [start, end] = [strip.start, strip.end].map(|at| offset(format, width, panel, at));
            // SAFETY: each strip of each panel belongs to one task.
            let (out, vectors) = (unsafe { shared.slice(start..end) }, strip.len());
            match format {
                Format::Narrow => vectorised!(simd => narrow::round(simd, source, vectors, out)),
                Format::Paired => vectorised!(simd => paired::round(simd, source, out)),
            }
        });
        Self { format, depth, width, lines }
    }

    /// The weights of the inputs from `first` on, and of the outputs from `first_vector` on.
    #[inline(always)]
    pub fn panel(&self, first: usize, first_vector: usize) -> Panel<'_> {
        Panel {
            lines: &self.lines[offset(self.format, self.width, first / DEPTH, first_vector)..],
            down: 1,
            across: self.format.height(),
            depth: DEPTH.min(self.depth - first),
        }
    }

    pub fn coarseness(&self) -> Coarseness {
        let (span, height) = (self.format.span(), self.format.height());
        let steps = |first: usize, vector: usize| -> &Line {
            let half = vector & (span - 1);
            &self.panel(first, vector - half).lines[height - span + half]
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

/// The lines before a panel's first column that starts at or after `vector`.
#[inline(always)]
fn offset(format: Format, width: usize, panel: usize, vector: usize) -> usize {
    let columns =
        |vectors: usize| if format == Format::Narrow { vectors.div_ceil(2) } else { vectors };
    (panel * columns(width.div_ceil(LANES)) + columns(vector)) * format.height()
}
