//! The weights as the inner loops see them: 64 inputs by a few vectors of outputs.

#![allow(unsafe_code)]

use std::ops::Range;

use fearless_simd::prelude::*;

use super::rounded::Rounded;
use super::rounded::narrow::{HEIGHT, START_ROW, STEPS_ROW, widen};
use super::simd::{Line, Vector, splat};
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
    Rounded(&'a Rounded),
}

impl<'a> Weights<'a> {
    /// The number of inputs.
    pub fn depth(self) -> usize {
        match self {
            Self::Plain(tensor) => tensor.rows(),
            Self::Transposed(tensor) => tensor.width(),
            Self::Rounded(rounded) => rounded.depth,
        }
    }

    /// The number of outputs.
    pub fn width(self) -> usize {
        match self {
            Self::Plain(tensor) => tensor.width(),
            Self::Transposed(tensor) => tensor.rows(),
            Self::Rounded(rounded) => rounded.width,
        }
    }

    /// Vectors of outputs in one line of a panel.
    pub fn span(self) -> usize {
        if let Self::Rounded(rounded) = self { rounded.format.span() } else { 1 }
    }

    /// The weights of the inputs from `first` on, for some `vectors` of a `strip`: in place, or
    /// transposed into `scratch`.
    pub fn panel(
        self,
        first: usize,
        strip: &Range<usize>,
        vectors: Range<usize>,
        scratch: &'a mut [Line],
    ) -> Panel<'a> {
        let depth = DEPTH.min(self.depth() - first);
        let (lines, pitch) = match self {
            Self::Rounded(rounded) => return rounded.panel(first, vectors.start),
            Self::Plain(tensor) => (
                &tensor.part(first..first + depth, strip)[vectors.start - strip.start..],
                strip.len(),
            ),
            Self::Transposed(tensor) => {
                tensor.transpose_part(first..first + depth, vectors.clone(), scratch);
                (&*scratch, vectors.len())
            }
        };
        Panel { lines, down: pitch, across: 1, depth }
    }
}

/// The weights from up to [`DEPTH`] inputs.
#[derive(Clone, Copy)]
pub struct Panel<'a> {
    pub lines: &'a [Line],
    /// Lines from one input to the next, and from one column to the next.
    pub down: usize,
    pub across: usize,
    pub depth: usize,
}

impl<'a> Panel<'a> {
    /// The same inputs, without the first `columns`.
    #[inline(always)]
    pub fn skip(self, columns: usize) -> Self {
        Self { lines: &self.lines[columns * self.across..], ..self }
    }

    /// One column's line for each input.
    #[inline(always)]
    pub fn column(self, column: usize) -> impl Iterator<Item = &'a Line> + Clone {
        let Self { lines, down, depth, .. } = self.skip(column);
        assert!(depth.saturating_sub(1) * down < lines.len());
        // SAFETY: the last input's line is checked above.
        (0..depth).map(move |input| unsafe { lines.get_unchecked(input * down) })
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
pub struct Adder<'a, S: Simd, const N: usize, const NARROW: bool> {
    panel: Panel<'a>,
    starts: [Vector<S>; N],
    /// The starts, widened.
    zeros: [Vector<S>; N],
    steps: [Vector<S>; N],
}

impl<'a, S: Simd, const N: usize, const NARROW: bool> Adder<'a, S, N, NARROW> {
    /// The lines of weights, and so the running totals, that `N` vectors of outputs take.
    pub const LINES: usize = if NARROW { N.div_ceil(2) } else { N };

    #[inline(always)]
    pub fn new(simd: S, panel: Panel<'a>) -> Self {
        // Stating the layout lets the compiler fold it into the loads.
        let (down, across) = if NARROW { (1, HEIGHT) } else { (panel.down, 1) };
        let panel = Panel { down, across, depth: panel.depth.clamp(1, DEPTH), ..panel };
        assert!((panel.depth - 1) * down + (Self::LINES - 1) * across < panel.lines.len());
        let unused = [splat(simd, 0.0); N];
        let mut adder = Self { panel, starts: unused, zeros: unused, steps: unused };
        if NARROW {
            for vector in 0..N {
                let (line, half) = (vector / 2, vector % 2);
                let column = &panel.lines[line * HEIGHT..][..HEIGHT];
                adder.starts[line] = column[START_ROW].load(simd);
                adder.zeros[vector] = widen(adder.starts[line], half);
                adder.steps[vector] = column[STEPS_ROW + half].load(simd);
            }
        }
        adder
    }

    /// The number of inputs, from 1 to [`DEPTH`].
    #[inline(always)]
    pub fn depth(&self) -> usize {
        self.panel.depth
    }

    /// One input's lines, and then zeros.
    ///
    /// # Safety
    /// `input` must be below the [`depth`](Self::depth).
    #[inline(always)]
    pub unsafe fn weights(&self, input: usize) -> [Vector<S>; N] {
        let (Panel { lines, down, across, .. }, simd) = (self.panel, self.starts[0].simd);
        let mut weights = [splat(simd, 0.0); N];
        for (column, weights) in weights[..Self::LINES].iter_mut().enumerate() {
            // SAFETY: `new` checked the last input's last line.
            *weights = unsafe { lines.get_unchecked(input * down + column * across) }.load(simd);
        }
        weights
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

    /// Writes the row's new sums. Its sums so far are `origin`, or else `sums`.
    #[inline(always)]
    pub fn end(&self, totals: [Vector<S>; N], origin: Option<&[Line]>, sums: &mut [Line]) {
        let mut new = totals;
        if NARROW {
            new = load_all(totals[0].simd, &origin.unwrap_or(sums)[..N]);
            for (vector, sum) in new.iter_mut().enumerate() {
                let steps = widen(totals[vector / 2], vector % 2) - self.zeros[vector];
                *sum = steps.mul_add(self.steps[vector], *sum);
            }
        }
        sums[..N].iter_mut().zip(new).for_each(|(sum, new)| sum.store(new));
    }
}
