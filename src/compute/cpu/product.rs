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
use super::strips::STRIP_WIDTH;
use super::tables::{Tables, add_tabled, table_lines};
use super::tile::Tile;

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

    /// Adds a tile of the product to `sums`. Given an `origin`, the sums hold nothing yet, and
    /// every row starts from that.
    pub(super) fn accumulate(&self, tile: &Tile, mut origin: Option<&[Line]>, sums: &mut [Line]) {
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
            matches!(weights, Weights::Transposed(_)).then(|| Buffer::dirty(DEPTH * STRIP_WIDTH));
        let scratch = scratch.as_deref_mut().unwrap_or_default();
        if let Method::Tabled(bits) = method {
            return tabled(bits, *weights, tile, origin, sums, scratch);
        }
        let (rows, width) = (tile.rows.len(), tile.vectors.len());
        let mut joined = None;
        for first in (0..weights.depth()).step_by(DEPTH) {
            let panel = weights.panel(first, &tile.vectors, tile.vectors.clone(), scratch);
            let (origin, sums) = (origin.take(), &mut *sums);
            let masks = |bits| Masks::of(bits, first, tile);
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
                    let inputs = (masks(bits), Values::of(tensor, first, tile, &mut joined));
                    vectorised!(simd => active::<_, false, true>(simd, panel, inputs, origin, width, sums))
                }
                Method::Dense(tensor) => {
                    let inputs = Values::of(tensor, first, tile, &mut joined);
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
    sums: &mut [Line],
) {
    // As many running totals as fit in 8 registers.
    let most = if NARROW { native_lanes(simd).min(STRIP_WIDTH) } else { native_lanes(simd) / 2 };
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
                (&mut sums[start..], width),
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
    sums: &mut [Line],
) {
    for start in (0..width).step_by(block_width(simd)) {
        let (panel, sums) = (panel.skip(start), &mut sums[start..]);
        with_constant!(N = block_width(simd).min(width - start), [1, 2, 3, 4], {
            let mut next = 0;
            if native_lanes(simd) >= 8 || cfg!(target_arch = "aarch64") {
                next = add_dense::<_, 6, N>(simd, panel, inputs, next..rows, (sums, width));
            }
            next = add_dense::<_, 2, N>(simd, panel, inputs, next..rows, (sums, width));
            add_dense::<_, 1, N>(simd, panel, inputs, next..rows, (sums, width));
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
    sums: &mut [Line],
) {
    for start in (0..width).step_by(block_width(simd)) {
        let (panel, origin) = (panel.skip(start), origin.map(|origin| &origin[start..]));
        with_constant!(N = block_width(simd).min(width - start), [1, 2, 3, 4], {
            add_paired::<S, N>(simd, panel, inputs, origin, (&mut sums[start..], width));
        });
    }
}

/// Works down a few vectors of outputs at a time, so that their tables stay in L1.
fn tabled(
    bits: &Bits,
    weights: Weights,
    tile: &Tile,
    origin: Option<&[Line]>,
    sums: &mut [Line],
    scratch: &mut [Line],
) {
    let mut tables = Buffer::dirty(size_of::<Tables>() / size_of::<Line>());
    let (width, most) = (tile.vectors.len(), table_lines() * weights.span());
    for start in (0..width).step_by(most) {
        let vectors =
            tile.vectors.start + start..tile.vectors.end.min(tile.vectors.start + start + most);
        let mut origin = origin.map(|origin| &origin[start..]);
        for first in (0..weights.depth()).step_by(DEPTH) {
            let origin = origin.take();
            let (panel, masks) = (
                weights.panel(first, &tile.vectors, vectors.clone(), scratch),
                Masks::of(bits, first, tile),
            );
            let (tables, sums): (&mut Tables, _) =
                (&mut tables.cast_mut()[0], (&mut sums[start..], width));
            if weights.span() > 1 {
                with_constant!(
                    N = vectors.len(),
                    [1, 2, 3, 4],
                    vectorised!(simd => add_tabled::<_, N, true>(simd, panel, (masks, tables), origin, sums))
                );
            } else {
                with_constant!(
                    N = vectors.len(),
                    [1, 2],
                    vectorised!(simd => add_tabled::<_, N, false>(simd, panel, (masks, tables), origin, sums))
                );
            }
        }
    }
}
