//! The weights as the inner loops see them: 64 inputs by a few vectors of outputs.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::narrow::{Narrow, widen};
use super::simd::{LANES, Line, Vector, splat};
use super::tensor::Tensor;

/// Inputs in a panel: two words of bits. With 8 vectors of outputs it fills most of an L1 cache.
pub const DEPTH: usize = 64;

/// The right side of a product.
#[derive(Clone, Copy)]
pub enum Weights<'a> {
    /// A row for each input.
    Plain(&'a Tensor),
    /// A row for each output.
    Transposed(&'a Tensor),
    /// Rounded to 16 bits, for inputs that are bits.
    Narrow(&'a Narrow),
}

impl<'a> Weights<'a> {
    /// The number of inputs.
    pub fn depth(self) -> usize {
        match self {
            Self::Plain(tensor) => tensor.rows(),
            Self::Transposed(tensor) => tensor.width(),
            Self::Narrow(narrow) => narrow.depth(),
        }
    }

    /// Vectors of outputs in one line of a panel.
    pub fn span(self) -> usize {
        if matches!(self, Self::Narrow(_)) { 2 } else { 1 }
    }

    /// The weights of the inputs from `first` on: in place, or transposed into `scratch`.
    pub fn panel(self, first: usize, vectors: Range<usize>, scratch: &'a mut [Line]) -> Panel<'a> {
        let depth = DEPTH.min(self.depth() - first);
        let (lines, pitch) = match self {
            Self::Narrow(narrow) => return narrow.panel(first, vectors.start),
            Self::Plain(tensor) => {
                (&tensor.lines[first * tensor.pitch() + vectors.start..], tensor.pitch())
            }
            Self::Transposed(tensor) => {
                let (pitch, target) = (vectors.len(), &mut *scratch);
                vectorised!(simd => for (column, vector) in vectors.enumerate() {
                    for block in 0..depth.div_ceil(LANES) {
                        let out = &mut target[block * LANES * pitch + column..];
                        tensor.transpose_block(simd, vector * LANES, first / LANES + block, out, pitch);
                    }
                });
                (&*scratch, pitch)
            }
        };
        Panel { lines, pitch, depth, starts: &[], steps: &[] }
    }
}

/// The weights from up to [`DEPTH`] inputs.
#[derive(Clone, Copy)]
pub struct Panel<'a> {
    pub lines: &'a [Line],
    pub pitch: usize,
    pub depth: usize,
    /// For narrow weights, the line that each running total starts from.
    pub starts: &'a [Line],
    /// For narrow weights, what one step is worth in each vector of outputs.
    pub steps: &'a [Line],
}

impl Panel<'_> {
    /// The same inputs, without the first `vectors` of outputs.
    #[inline(always)]
    pub fn skip<const NARROW: bool>(self, vectors: usize) -> Self {
        if !NARROW {
            return Self { lines: &self.lines[vectors..], ..self };
        }
        let lines = vectors / 2;
        Self {
            lines: &self.lines[lines..],
            starts: &self.starts[lines..],
            steps: &self.steps[vectors..],
            ..self
        }
    }

    /// The first `count` lines of one input's weights.
    #[inline(always)]
    pub fn row<S: Simd, const N: usize>(
        &self,
        simd: S,
        input: usize,
        count: usize,
    ) -> [Vector<S>; N] {
        load_all(simd, &self.lines[input * self.pitch..][..count])
    }
}

/// As many vectors as there are `lines`, and then zeros, which the compiler drops.
#[inline(always)]
pub fn load_all<S: Simd, const N: usize>(simd: S, lines: &[Line]) -> [Vector<S>; N] {
    let mut vectors = [splat(simd, 0.0); N];
    for (vector, line) in vectors.iter_mut().zip(lines) {
        *vector = line.load(simd);
    }
    vectors
}

/// How a panel's lines are added up into `N` vectors of sums, so that each inner loop is written
/// once for full and for narrow weights.
#[derive(Clone, Copy)]
pub struct Adder<S: Simd, const N: usize, const NARROW: bool> {
    starts: [Vector<S>; N],
    steps: [Vector<S>; N],
}

impl<S: Simd, const N: usize, const NARROW: bool> Adder<S, N, NARROW> {
    /// The lines of weights, and so the running totals, that `N` vectors of outputs take.
    pub const LINES: usize = if NARROW { N.div_ceil(2) } else { N };

    #[inline(always)]
    pub fn new(simd: S, panel: Panel) -> Self {
        let (starts, steps) = if NARROW {
            (&panel.starts[..Self::LINES], &panel.steps[..N])
        } else {
            Default::default()
        };
        Self { starts: load_all(simd, starts), steps: load_all(simd, steps) }
    }

    /// The running totals for a row whose sums so far are `sums`.
    #[inline(always)]
    pub fn begin(&self, sums: &[Line]) -> [Vector<S>; N] {
        if NARROW { self.starts } else { load_all(self.starts[0].simd, &sums[..N]) }
    }

    #[inline(always)]
    pub fn add(&self, mut totals: [Vector<S>; N], terms: [Vector<S>; N]) -> [Vector<S>; N] {
        for (total, term) in totals[..Self::LINES].iter_mut().zip(terms) {
            *total = if NARROW {
                Vector::from_bits(total.to_bits() + term.to_bits())
            } else {
                *total + term
            };
        }
        totals
    }

    /// Writes the row's new sums.
    #[inline(always)]
    pub fn end(&self, totals: [Vector<S>; N], sums: &mut [Line]) {
        for (vector, sum) in sums[..N].iter_mut().enumerate() {
            if NARROW {
                let steps = widen(totals[vector / 2], vector % 2);
                sum.store(steps.mul_add(self.steps[vector], sum.load(steps.simd)));
            } else {
                sum.store(totals[vector]);
            }
        }
    }
}
