//! Sums of outer products, kept as their factors.

#![allow(unsafe_code)]

use super::buffer::Buffer;
use super::elementwise::zip;
use super::panel::Weights;
use super::product::Input;
use super::simd::{LANES, Line};
use super::tensor::Tensor;
use super::threads::{Disjoint, parallel, share, threads_for};
use super::tile::{TILE_WIDTH, Tile, TileOut, ZEROS, panel_vectors};
use crate::compute::batch::Batch;

/// Outer products that are kept as factors. More than this are multiplied out.
const MOST_TERMS: usize = 2;
/// Rows that an optimiser gets at once. Tiles are cut between such chunks.
pub(super) const CHUNK: usize = 16;

/// Pairs of factors. Each left one is already transposed, and each right one is dense.
pub(super) type Terms = [Option<(Batch, Batch)>; MOST_TERMS];

/// A matrix held as a dense part plus Σ leftᵀ × right.
#[derive(Clone)]
pub struct Sum {
    rows: usize,
    width: usize,
    dense: Option<Batch>,
    terms: Terms,
}

impl Sum {
    pub fn new(rows: usize, width: usize) -> Self {
        Self { rows, width, dense: None, terms: Default::default() }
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
        *self = Self::new(self.rows, self.width);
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
        *free = Some((left.transposed(), right.unpacked()));
    }

    /// Multiplies the factors out.
    pub fn expand(&mut self) -> &mut Batch {
        if self.terms[0].is_some() || self.dense.is_none() {
            let mut out = Tensor::dirty(self.rows, self.width);
            let (pitch, lines) = (out.pitch(), Disjoint::new(&mut out.lines));
            self.tiles(&self.plan(), &|tile, _, sums| {
                // SAFETY: tiles do not overlap, and each is visited once.
                let mut out = unsafe { TileOut::new(&lines, pitch, tile) };
                for (row, sums) in tile.each_row(sums) {
                    out.row(row).copy_from_slice(sums);
                }
            });
            self.clear();
            self.dense = Some(out.into());
        }
        self.dense.as_mut().expect("set above")
    }

    pub(super) fn plan(&self) -> Plan<'_> {
        let inputs =
            self.terms.each_ref().map(|term| term.as_ref().map(|(left, _)| Input::new(left)));
        let tall = inputs.iter().flatten().any(Input::is_tabled);
        let bands = self.rows.div_ceil(if tall { 256 } else { 64 });
        Plan { inputs, bands, panels: panels(self.width) }
    }

    /// Gives `finish` each tile, its band and panel, and its values.
    pub(super) fn tiles(&self, plan: &Plan, finish: &Finish) {
        let vectors = self.width.div_ceil(LANES);
        let cycles: usize = plan.inputs.iter().flatten().map(|input| input.cycles).sum();
        let threads = threads_for((cycles + 4 * self.rows) * vectors);
        parallel(plan.bands * plan.panels, threads, &|task| {
            let (panel, band) = (task / plan.bands, task % plan.bands);
            let chunks = share(self.rows.div_ceil(CHUNK), plan.bands, band);
            let rows = chunks.start * CHUNK..self.rows.min(chunks.end * CHUNK);
            let tile = Tile { rows, vectors: panel_vectors(vectors, plan.panels, panel) };
            let mut sums = Buffer::dirty(256 * TILE_WIDTH);
            let sums = &mut sums[..tile.rows.len() * tile.vectors.len()];
            let mut origin = Some(ZEROS);
            if let Some(dense) = &self.dense {
                tile.copy_from(dense, sums);
                origin = None;
            }
            for (input, (_, right)) in plan.inputs.iter().flatten().zip(self.terms.iter().flatten())
            {
                input.accumulate(
                    Weights::Plain(right.tensor()),
                    &tile,
                    origin.take(),
                    (sums, tile.vectors.len()),
                );
            }
            if let Some(origin) = origin {
                tile.fill(origin, sums);
            }
            finish(&tile, (band, panel), sums);
        });
    }
}

type Finish<'a> = dyn Fn(&Tile, (usize, usize), &mut [Line]) + Sync + 'a;

/// How a sum is cut into tiles. It never depends on the number of threads.
pub(super) struct Plan<'a> {
    inputs: [Option<Input<'a>>; MOST_TERMS],
    pub bands: usize,
    pub panels: usize,
}

pub(super) fn panels(width: usize) -> usize {
    let vectors = width.div_ceil(LANES);
    vectors.div_ceil(TILE_WIDTH).next_multiple_of(2).min(vectors.div_ceil(2))
}
