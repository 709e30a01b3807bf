//! The matrix product, tile by tile.

use fearless_simd::prelude::*;

use super::bits::Bits;
use super::buffer::Buffer;
use super::dots::dots;
use super::input::{Input, Method};
use super::kernels::{Masks, Values, add_active, add_dense};
use super::panel::{DEPTH, Panel, Weights};
use super::rounded::paired::add_paired;
use super::simd::{LANES, Line, native_lanes};
use super::tables::{MOST_LINES, Tables, add_tabled, table_lines};
use super::tile::{TILE_WIDTH, Tile};

/// Expands to `$call` with the constant `$n` equal to `$count`, which is one of `$options`.
macro_rules! with_constant {
    ($n:ident = $count:expr, [$($option:literal),*], $call:expr) => {
        match $count {
            $($option => {
                const $n: usize = $option;
                $call
            })*
            _ => unreachable!("no kernel for this size"),
        }
    };
}

/// `input × weights`, with its method chosen but nothing computed.
pub struct Product<'a> {
    pub(super) input: Input<'a>,
    pub(super) weights: Weights<'a>,
}

impl<'a> Product<'a> {
    pub(super) fn new(input: Input<'a>, weights: Weights<'a>) -> Self {
        Self { input, weights }
    }

    /// Processor cycles for each vector of outputs, roughly.
    pub(super) fn cycles(&self) -> usize {
        let is_transposed = matches!(self.weights, Weights::Transposed(_));
        self.input.cycles + if is_transposed { 4 * self.weights.depth() } else { 0 }
    }

    /// The most vectors across a tile that are any quicker than two narrower tiles.
    pub(super) fn widest_tile(&self) -> usize {
        if self.input.is_tabled() { MOST_LINES * self.weights.span() } else { TILE_WIDTH }
    }

    /// Adds a tile of the product to `sums`, whose rows are `pitch` lines apart. Given an `origin`,
    /// the sums hold nothing yet, and every row starts from that.
    pub(super) fn accumulate(
        &self,
        tile: &Tile,
        mut origin: Option<&[Line]>,
        sums: &mut [Line],
        pitch: usize,
    ) {
        let Self { input: Input { method, .. }, weights } = self;
        // These are slow enough that a pass of its own does not matter.
        if let Some(origin) =
            origin.take_if(|_| matches!(method, Method::Dense(_) | Method::Dots(_)))
        {
            tile.fill(origin, sums);
        }
        if let (Method::Dots(inputs), Weights::Transposed(weights)) = (method, weights) {
            return dots(inputs, weights, tile, sums);
        }
        let mut scratch =
            matches!(weights, Weights::Transposed(_)).then(|| Buffer::dirty(DEPTH * TILE_WIDTH));
        let scratch = scratch.as_deref_mut().unwrap_or_default();
        if let Method::Tabled(bits) = method {
            return tabled(bits, *weights, tile, origin, (sums, pitch), scratch);
        }
        let (rows, width) = (tile.rows.len(), tile.vectors.len());
        for first in (0..weights.depth()).step_by(DEPTH) {
            let panel = weights.panel(first, tile.vectors.clone(), scratch);
            let (origin, sums) = (origin.take(), (&mut *sums, pitch));
            let masks = |bits| Masks::of(bits, first, tile);
            let values = |tensor| Values::of(tensor, first, tile);
            match method {
                Method::Active(bits) if weights.span() > 1 => {
                    let inputs = (masks(bits), Values::default());
                    vectorised!(simd => active::<_, true, false>(simd, panel, inputs, origin, width, sums))
                }
                Method::Active(bits) => {
                    let inputs = (masks(bits), Values::default());
                    vectorised!(simd => active::<_, false, false>(simd, panel, inputs, origin, width, sums))
                }
                Method::Sparse(bits, tensor) => {
                    let inputs = (masks(bits), values(tensor));
                    vectorised!(simd => active::<_, false, true>(simd, panel, inputs, origin, width, sums))
                }
                Method::Dense(tensor) => {
                    let inputs = values(tensor);
                    vectorised!(simd => dense(simd, panel, (inputs, rows), width, sums))
                }
                Method::Paired(rounded) => {
                    let inputs = rounded.panel(first, tile.rows.start / LANES);
                    vectorised!(simd => paired(simd, panel, (inputs, rows), origin, width, sums))
                }
                Method::Tabled(_) | Method::Dots(_) => unreachable!("done above"),
            }
        }
    }
}

#[inline(always)]
fn active<S: Simd, const NARROW: bool, const REAL: bool>(
    simd: S,
    panel: Panel,
    inputs: (Masks, Values),
    origin: Option<&[Line]>,
    width: usize,
    (sums, pitch): (&mut [Line], usize),
) {
    // As many running totals as fit in 8 registers.
    let most = if NARROW { S::f32s::LEN.min(TILE_WIDTH) } else { S::f32s::LEN / 2 };
    for start in (0..width).step_by(most) {
        let (panel, origin) = (
            panel.skip(if NARROW { start / 2 } else { start }),
            origin.map(|origin| &origin[start..]),
        );
        with_constant!(N = most.min(width - start), [1, 2, 3, 4, 5, 6, 7, 8], {
            add_active::<S, N, NARROW, REAL>(
                simd,
                panel,
                inputs,
                origin,
                (&mut sums[start..], pitch),
            );
        });
    }
}

/// The vectors across a block of a dense kernel, whose 6 rows of totals must fit in registers.
#[inline(always)]
fn block_width<S: Simd>(simd: S) -> usize {
    if native_lanes(simd) == LANES { 4 } else { 1 }
}

#[inline(always)]
fn dense<S: Simd>(
    simd: S,
    panel: Panel,
    (inputs, rows): (Values, usize),
    width: usize,
    (sums, pitch): (&mut [Line], usize),
) {
    for start in (0..width).step_by(block_width(simd)) {
        let (panel, sums) = (panel.skip(start), &mut sums[start..]);
        with_constant!(N = block_width(simd).min(width - start), [1, 2, 3, 4], {
            let mut next = 0;
            if native_lanes(simd) >= 8 || cfg!(target_arch = "aarch64") {
                next = add_dense::<_, 6, N>(simd, panel, inputs, next..rows, (sums, pitch));
            }
            next = add_dense::<_, 2, N>(simd, panel, inputs, next..rows, (sums, pitch));
            add_dense::<_, 1, N>(simd, panel, inputs, next..rows, (sums, pitch));
        });
    }
}

#[inline(always)]
fn paired<S: Simd>(
    simd: S,
    panel: Panel,
    inputs: (Panel, usize),
    origin: Option<&[Line]>,
    width: usize,
    (sums, pitch): (&mut [Line], usize),
) {
    for start in (0..width).step_by(block_width(simd)) {
        let (panel, origin) = (panel.skip(start), origin.map(|origin| &origin[start..]));
        with_constant!(N = block_width(simd).min(width - start), [1, 2, 3, 4], {
            add_paired::<S, N>(simd, panel, inputs, origin, (&mut sums[start..], pitch));
        });
    }
}

/// Works down one strip of outputs at a time, so that its tables and sums both stay in L1.
fn tabled(
    bits: &Bits,
    weights: Weights,
    tile: &Tile,
    origin: Option<&[Line]>,
    (sums, pitch): (&mut [Line], usize),
    scratch: &mut [Line],
) {
    let mut tables = Buffer::dirty(size_of::<Tables>() / size_of::<Line>());
    let (width, most) = (tile.vectors.len(), table_lines() * weights.span());
    for start in (0..width).step_by(most) {
        let strip =
            tile.vectors.start + start..tile.vectors.end.min(tile.vectors.start + start + most);
        let mut origin = origin.map(|origin| &origin[start..]);
        for first in (0..weights.depth()).step_by(DEPTH) {
            let origin = origin.take();
            let (panel, masks) =
                (weights.panel(first, strip.clone(), scratch), Masks::of(bits, first, tile));
            let (tables, sums): (&mut Tables, _) =
                (&mut tables.cast_mut()[0], (&mut sums[start..], pitch));
            if weights.span() > 1 {
                with_constant!(
                    N = strip.len(),
                    [1, 2, 3, 4],
                    vectorised!(simd => add_tabled::<_, N, true>(simd, panel, (masks, tables), origin, sums))
                );
            } else {
                with_constant!(
                    N = strip.len(),
                    [1, 2],
                    vectorised!(simd => add_tabled::<_, N, false>(simd, panel, (masks, tables), origin, sums))
                );
            }
        }
    }
}
