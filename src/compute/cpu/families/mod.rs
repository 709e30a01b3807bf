//! The arithmetic of each unit family, and the passes that run it over rows of mixed blocks.

mod gaussian;
mod sigmoid;
mod softmax;

use std::ops::Range;

use fearless_simd::prelude::*;

use super::reader::{RowReader, common_rows};
use super::simd::{LANES, Vector, keep, load, splat};
use super::tensor::{RowWriter, Tensor, padded_row};
use super::threads::parallel_rows;
use crate::compute::noise::Key;
use crate::compute::{Batch, Block, Family, spans};

/// One block of one row. The slices are whole padded rows, so a vector can start at any unit.
/// Blocks are written from left to right, so a write may spill into the next block.
pub struct Span<'a> {
    units: Range<usize>,
    field: &'a [f32],
    log_variance: &'a [f32],
    states: &'a [f32],
    /// Not zero where a state is unobserved.
    missing: Option<&'a [f32]>,
}

impl Span<'_> {
    /// The first unit of each vector.
    #[inline(always)]
    fn vectors(&self) -> impl Iterator<Item = usize> + use<> {
        let start = self.units.start;
        (0..self.units.len().div_ceil(LANES)).map(move |vector| start + vector * LANES)
    }

    /// `terms`, zeroed outside the block and where the state is missing.
    #[inline(always)]
    fn counted<S: Simd>(&self, at: usize, terms: Vector<S>) -> Vector<S> {
        let (simd, terms) = (terms.simd, keep(terms.simd, self.units.end - at, terms));
        match self.missing {
            Some(missing) => load(simd, missing, at).simd_eq(0.0).select(terms, splat(simd, 0.0)),
            None => terms,
        }
    }
}

/// A running sum of vectors, in `f64`.
pub struct Total<S: Simd>(fearless_simd::f64x8<S>);

impl<S: Simd> Total<S> {
    #[inline(always)]
    fn add(&mut self, terms: Vector<S>) {
        let (low, high) = terms.widen();
        self.0 += low + high;
    }

    #[inline(always)]
    fn add_one(&mut self, term: f32) {
        self.add(keep(self.0.simd, 1, splat(self.0.simd, term)));
    }
}

/// A number for each row. With φ(x) = x, or x / variance for Gaussian units:
#[derive(Clone, Copy, PartialEq)]
pub enum Reduction {
    /// φ(x) · field, less x² / 2 variance for Gaussian units: the unnormalised log-probability.
    Potential,
    /// The log of the sum, or integral, of exp(potential) over all states.
    LogNormaliser,
    /// The potential less the log-normaliser, without the cancellation of subtracting them.
    LogProb,
}

/// Calls the function of the given name in the family's file.
macro_rules! by_family {
    ($family:expr, $function:ident($($argument:expr),*)) => {
        match $family {
            Family::Sigmoid => sigmoid::$function($($argument),*),
            Family::Gaussian => gaussian::$function($($argument),*),
            Family::Softmax => softmax::$function($($argument),*),
        }
    };
}

/// Runs `$body` on each block of one row.
macro_rules! each_span {
    ($units:expr, $readers:expr, $simd:expr, $row:expr, |$family:ident, $span:ident| $body:expr) => {{
        let mut slices = [None; 4];
        for (slice, reader) in slices.iter_mut().zip(&mut $readers) {
            if let Some(reader) = reader {
                *slice = Some(reader.row($simd, $row));
            }
        }
        let [field, log_variance, states] = [0, 1, 2].map(|i| slices[i].unwrap_or_default());
        for ($family, units) in spans($units.blocks) {
            let $span = &Span { units, field, log_variance, states, missing: slices[3] };
            $body;
        }
    }};
}

/// Units with their fields, and the states to judge if there are any. A batch of one row stands
/// for that row repeated.
#[derive(Clone, Copy)]
pub struct Mixed<'a> {
    pub blocks: &'a [Block],
    pub rows: usize,
    pub field: &'a Batch,
    /// Needed if any block is Gaussian.
    pub log_variance: Option<&'a Batch>,
    pub states: Option<&'a Batch>,
    pub missing: Option<&'a Batch>,
}

impl<'a> Mixed<'a> {
    pub fn at(self, states: &'a Batch, missing: Option<&'a Batch>) -> Self {
        assert_eq!(states.width(), self.field.width(), "the states' width does not fit the units");
        Self { rows: common_rows(&[states, self.field]), states: Some(states), missing, ..self }
    }

    pub fn mean(self) -> Batch {
        self.build(&|rows, mut out, mut readers| {
            vectorised!(simd => for row in rows {
                each_span!(self, readers, simd, row, |family, span| by_family!(family, mean(simd, span, out.values())));
                out.write(simd, row);
            });
        })
    }

    pub fn sample(self, key: Key) -> Batch {
        let groups =
            || spans(self.blocks).filter(|span| span.0 == Family::Softmax).map(|span| span.1);
        let groups = &(groups().next().map_or(0, |first| first.start)
            ..groups().last().map_or(0, |last| last.end));
        self.build(&|rows, mut out, mut readers| {
            let mut noisy = padded_row(self.field.width());
            vectorised!(simd => for row in rows {
                let seed = key.at(row as u64);
                if let Some(field) = &mut readers[0] {
                    softmax::perturb(simd, field.row(simd, row), groups.clone(), seed, noisy.cast_mut());
                }
                each_span!(self, readers, simd, row, |family, span| {
                    let span = &Span { states: noisy.cast(), units: span.units.clone(), ..*span };
                    by_family!(family, sample(simd, span, seed, out.values()))
                });
                out.write(simd, row);
            });
        })
    }

    /// Carries a gradient with respect to the means, given as the states, back to the fields. Here
    /// `field` holds the means.
    pub fn pull_back(self) -> Batch {
        self.build(&|rows, mut out, mut readers| {
            vectorised!(simd => for row in rows {
                each_span!(self, readers, simd, row, |family, span| by_family!(family, pull_back(simd, span, out.values())));
                out.write(simd, row);
            });
        })
    }

    /// Adds `factor` times each row's reduction to `totals`.
    pub fn reduce(self, what: Reduction, factor: f64, totals: &mut [f64]) {
        parallel_rows(totals, self.cycles_per_row(), &|rows, totals| {
            let mut readers = self.readers();
            vectorised!(simd => for (row, out) in rows.zip(totals) {
                let mut total = Total(fearless_simd::f64x8::splat(simd, 0.0));
                each_span!(self, readers, simd, row, |family, span| by_family!(family, reduce(simd, span, what, &mut total)));
                *out += factor * total.0.reduce_sum();
            });
        });
    }

    fn cycles_per_row(&self) -> usize {
        10 * self.field.width().div_ceil(LANES) + 40 * self.blocks.len()
    }

    fn readers(&self) -> Readers<'a> {
        [Some(self.field), self.log_variance, self.states, self.missing]
            .map(|b| b.map(RowReader::new))
    }

    fn build(self, fill: &Fill<'a, '_>) -> Batch {
        let (width, cycles) = (self.field.width(), self.cycles_per_row());
        Tensor::by_rows(self.rows, width, cycles, &|rows, out| fill(rows, out, self.readers()))
            .into()
    }
}

type Readers<'a> = [Option<RowReader<'a>>; 4];
type Fill<'a, 'b> = dyn Fn(Range<usize>, RowWriter, Readers<'a>) + Sync + 'b;
