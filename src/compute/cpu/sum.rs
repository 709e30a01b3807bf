//! Sums of outer products, kept as their factors.

#![allow(unsafe_code)]

use fearless_simd::prelude::*;

use super::elementwise::zip;
use super::matrix::{Direction, Matrix, Rounding};
use super::product::Product;
use super::reduce::RowSums;
use super::rounded::Rounded;
use super::simd::{Line, splat};
use super::tensor::Tensor;
use super::tile::{TILE_ROWS, Tile, ZEROS};
use super::tiling::Tiling;
use crate::compute::batch::Batch;

/// Outer products that are kept as factors. More than this are multiplied out.
const MOST_TERMS: usize = 2;

/// Pairs of factors.
pub(super) type Terms = [Option<(Left, Matrix)>; MOST_TERMS];

/// A left factor, in the form that its product reads.
#[derive(Clone)]
pub(super) enum Left {
    Transposed(Batch),
    Paired(Rounded),
}

/// A matrix held as a dense part plus Σ leftᵀ × right.
#[derive(Clone)]
pub struct Sum {
    rows: usize,
    width: usize,
    dense: Option<Batch>,
    terms: Terms,
    pub rounding: Option<Rounding>,
}

impl Sum {
    pub fn new(rows: usize, width: usize) -> Self {
        Self { rows, width, dense: None, terms: Default::default(), rounding: None }
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.width)
    }

    pub fn is_empty(&self) -> bool {
        self.dense.is_none() && self.terms[0].is_none()
    }

    /// The outer products, if they are the whole sum.
    pub(super) fn only_terms(&self) -> Option<&Terms> {
        self.dense.is_none().then_some(&self.terms)
    }

    pub fn clear(&mut self) {
        self.dense = None;
        self.terms = Default::default();
    }

    pub fn add(&mut self, matrix: Batch) {
        assert_eq!((matrix.rows(), matrix.width()), self.shape(), "a gradient has the wrong shape");
        self.dense = Some(match &self.dense {
            Some(dense) => zip([dense, &matrix], |_, [a, b]| a + b),
            None => matrix.into_dense().into(),
        });
    }

    pub fn add_outer(&mut self, left: &Batch, right: Batch) {
        assert_eq!((left.width(), right.width()), self.shape(), "a gradient has the wrong shape");
        assert_eq!(left.rows(), right.rows(), "an outer product's factors differ in rows");
        if self.terms[MOST_TERMS - 1].is_some() {
            self.expand();
        }
        let free = self.terms.iter_mut().find(|term| term.is_none()).expect("expanded above");
        let right = Matrix::from(right);
        let left = match self.rounding.and_then(|rounding| right.pair_columns(left, rounding)) {
            Some(paired) => Left::Paired(paired),
            None => Left::Transposed(left.transposed()),
        };
        *free = Some((left, right));
    }

    /// Adds leftᵀ × right, and returns the dot product of each of its rows with that of `other`,
    /// which is dense.
    pub fn add_outer_and_dot(&mut self, left: &Batch, right: Batch, other: &Batch) -> Batch {
        let outer = self.lone(left, right);
        let (plan, other, is_first) = (outer.plan(), other.tensor(), self.dense.is_none());
        let dense = self.dense.get_or_insert_with(|| Tensor::dirty(self.rows, self.width).into());
        let mut dots = RowSums::new(plan.tiling);
        let shared = dots.shared();
        plan.tiling.change(dense.dense_mut(), &|tile, out| {
            // SAFETY: each tile is visited once.
            let (dots, pitch) = (unsafe { shared.of(tile) }, tile.vectors.len());
            let rows = out.chunks_exact_mut(pitch).zip(other.tile(tile).chunks_exact(pitch)).zip(dots);
            tile.with_sums(|sums| {
                plan.compute(tile, sums);
                vectorised!(simd => for (terms, ((out, other), dot)) in sums.chunks_exact(pitch).zip(rows) {
                    let mut total = splat(simd, 0.0);
                    for ((term, out), other) in terms.iter().zip(out).zip(other) {
                        let term = term.load(simd);
                        total = term.mul_add(other.load(simd), total);
                        out.store(if is_first { term } else { term + out.load(simd) });
                    }
                    *dot = total.reduce_sum();
                });
            });
        });
        dots.total()
    }

    /// Multiplies the factors out.
    pub fn expand(&mut self) -> &mut Batch {
        if self.terms[0].is_some() || self.dense.is_none() {
            let dense = self.plan().values();
            self.clear();
            self.dense = Some(dense);
        }
        self.dense.as_mut().expect("set above")
    }

    /// Σ leftᵀ × right, computed as this sum would, but not added to it.
    pub fn outer(&self, left: &Batch, right: Batch) -> Batch {
        self.lone(left, right).plan().values()
    }

    /// A sum of this one term, which rounds as this sum does.
    fn lone(&self, left: &Batch, right: Batch) -> Self {
        let mut lone = Self { rounding: self.rounding, ..Self::new(self.rows, self.width) };
        lone.add_outer(left, right);
        lone
    }

    pub(super) fn plan(&self) -> Plan<'_> {
        let products = self.terms.each_ref().map(|term| {
            term.as_ref().map(|term| match term {
                (Left::Transposed(left), right) => {
                    right.product(left, Direction::Forward, self.rounding)
                }
                (Left::Paired(left), right) => right.paired_product(left),
            })
        });
        let is_tabled = products.iter().flatten().any(|product| product.input.is_tabled());
        let cycles = products.iter().flatten().map(Product::cycles).sum::<usize>() + 4 * self.rows;
        let tiling =
            Tiling::fixed(self.rows, self.width, if is_tabled { TILE_ROWS } else { 64 }, cycles);
        Plan { dense: self.dense.as_ref(), products, tiling }
    }
}

/// A sum that is ready to be multiplied out.
pub(super) struct Plan<'a> {
    dense: Option<&'a Batch>,
    products: [Option<Product<'a>>; MOST_TERMS],
    pub tiling: Tiling,
}

impl Plan<'_> {
    /// Writes one tile's values.
    pub fn compute(&self, tile: &Tile, sums: &mut [Line]) {
        let mut origin = Some(ZEROS);
        if let Some(dense) = self.dense {
            sums.copy_from_slice(dense.tensor().tile(tile));
            origin = None;
        }
        for product in self.products.iter().flatten() {
            product.accumulate(tile, origin.take(), sums);
        }
        if let Some(origin) = origin {
            tile.fill(origin, sums);
        }
    }

    fn values(&self) -> Batch {
        self.tiling.build(&|tile, out| self.compute(tile, out)).into()
    }
}
