//! The matrix product, tile by tile, by whichever method suits the inputs.
//!
//! The method depends on the whole batch and each sum runs over the inputs in order, so the way
//! that tiles are cut and shared out never changes a result.

use fearless_simd::prelude::*;

use super::bits::Bits;
use super::buffer::Buffer;
use super::kernels::{Masks, Values, add_active, add_dense};
use super::panel::{DEPTH, Panel, Weights};
use super::simd::{LANES, Line};
use super::tables::{ENTRY, Tables, add_tabled};
use super::tensor::Tensor;
use super::tile::{TILE_WIDTH, Tile};
use crate::compute::batch::{Batch, Cells};

/// The left side of a product, with the method that suits it.
pub struct Input<'a> {
    method: Method<'a>,
    /// Processor cycles for each vector of outputs, roughly.
    pub cycles: usize,
}

enum Method<'a> {
    /// Add the weights of the units that are on.
    Active(&'a Bits),
    /// Look up the sum for each 4 units.
    Tabled(&'a Bits),
    /// Multiply only where the value is not zero.
    Sparse(Bits, &'a Tensor),
    Dense(&'a Tensor),
}

impl<'a> Input<'a> {
    pub fn new(batch: &'a Batch) -> Self {
        let (cells, width) = (batch.rows() * batch.width(), batch.width());
        let (method, cycles) = match &batch.0 {
            Cells::Bits(bits) => {
                let active = bits.count_ones() * 3 / 4 + cells / 24;
                let tabled = cells * 13 / 64 + 6 * width;
                if active <= tabled {
                    (Method::Active(bits), active)
                } else {
                    (Method::Tabled(bits), tabled)
                }
            }
            Cells::Dense(tensor) => match share_of_zeros(tensor) {
                zeros if zeros > 0.35 || tensor.rows() < 3 => {
                    let cycles = (cells as f32 * (1.0 - zeros) * 0.75) as usize + cells / 32;
                    (Method::Sparse(Bits::non_zeros(tensor).0, tensor), cycles)
                }
                _ => (Method::Dense(tensor), cells / 2),
            },
        };
        Self { method, cycles }
    }

    /// Whether a tile has a set-up cost that only many rows repay.
    pub fn is_tabled(&self) -> bool {
        matches!(self.method, Method::Tabled(_))
    }

    /// Adds a tile of `self × weights` to `sums`, whose rows are `pitch` lines apart. Given an `origin`, the sums hold nothing yet, and
    /// every row starts from that.
    pub fn accumulate(
        &self,
        weights: Weights,
        tile: &Tile,
        mut origin: Option<&[Line]>,
        (sums, pitch): (&mut [Line], usize),
    ) {
        let (narrow, width) = (weights.span() > 1, tile.vectors.len());
        // Only the loop over active inputs is quick enough for this pass to matter.
        if let Some(origin) = origin
            .take_if(|_| narrow || matches!(self.method, Method::Tabled(_) | Method::Dense(_)))
        {
            tile.fill(origin, sums);
        }
        let mut scratch =
            matches!(weights, Weights::Transposed(_)).then(|| Buffer::dirty(DEPTH * TILE_WIDTH));
        let scratch = scratch.as_deref_mut().unwrap_or_default();
        let (bits, values) = match &self.method {
            Method::Tabled(bits) => return tabled(bits, weights, tile, (sums, pitch), scratch),
            Method::Active(bits) => (Some(*bits), None),
            Method::Sparse(bits, values) => (Some(bits), Some(*values)),
            Method::Dense(values) => (None, Some(*values)),
        };
        for first in (0..weights.depth()).step_by(DEPTH) {
            let (panel, origin) =
                (weights.panel(first, tile.vectors.clone(), scratch), origin.take());
            let (masks, sums) =
                (bits.map(|bits| Masks::of(bits, first, tile)), (&mut *sums, pitch));
            let values = values.map(|tensor| Values {
                values: &tensor.lines.cast()[tile.rows.start * tensor.pitch() * LANES + first..],
                stride: tensor.pitch() * LANES,
            });
            match (masks, values) {
                (Some(masks), None) if narrow => {
                    vectorised!(simd => active::<_, true>(simd, panel, (masks, None), None, width, sums))
                }
                (Some(masks), None) => {
                    vectorised!(simd => active::<_, false>(simd, panel, (masks, None), origin, width, sums))
                }
                (Some(masks), Some(x)) => {
                    vectorised!(simd => active::<_, false>(simd, panel, (masks, Some(x)), origin, width, sums))
                }
                (None, Some(values)) => vectorised!(simd => dense(simd, panel, values, tile, sums)),
                (None, None) => unreachable!("every method has bits or values"),
            }
        }
    }
}

/// The share of zeros in up to 8 rows spread over the tensor.
fn share_of_zeros(tensor: &Tensor) -> f32 {
    let rows = (0..tensor.rows()).step_by(tensor.rows().div_ceil(8).max(1));
    let cells = rows.len() * tensor.width();
    let mut zeros = 0;
    for row in rows {
        zeros += vectorised!(_ => tensor.row(row).iter().map(|&x| u32::from(x == 0.0)).sum::<u32>())
            as usize;
    }
    zeros as f32 / cells.max(1) as f32
}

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

#[inline(always)]
fn active<S: Simd, const NARROW: bool>(
    simd: S,
    panel: Panel,
    inputs: (Masks, Option<Values>),
    origin: Option<&[Line]>,
    width: usize,
    (sums, pitch): (&mut [Line], usize),
) {
    // As many running totals as fit in 8 registers.
    let most = if NARROW { S::f32s::LEN.min(TILE_WIDTH) } else { S::f32s::LEN / 2 };
    for start in (0..width).step_by(most) {
        let (panel, origin) = (panel.skip::<NARROW>(start), origin.map(|origin| &origin[start..]));
        with_constant!(N = most.min(width - start), [1, 2, 3, 4, 5, 6, 7, 8], {
            add_active::<S, N, NARROW>(simd, panel, inputs, origin, (&mut sums[start..], pitch));
        });
    }
}

#[inline(always)]
fn dense<S: Simd>(
    simd: S,
    panel: Panel,
    values: Values,
    tile: &Tile,
    (sums, pitch): (&mut [Line], usize),
) {
    let (rows, width) = (tile.rows.len(), tile.vectors.len());
    let most = if S::f32s::LEN == LANES { 4 } else { 1 };
    for start in (0..width).step_by(most) {
        let (panel, sums) = (panel.skip::<false>(start), &mut sums[start..]);
        with_constant!(N = most.min(width - start), [1, 2, 3, 4], {
            let mut next = 0;
            if S::f32s::LEN >= 8 || cfg!(target_arch = "aarch64") {
                next = add_dense::<S, 6, N>(simd, panel, values, next..rows, (sums, pitch));
            }
            next = add_dense::<S, 2, N>(simd, panel, values, next..rows, (sums, pitch));
            add_dense::<S, 1, N>(simd, panel, values, next..rows, (sums, pitch));
        });
    }
}

/// Works down one strip of outputs at a time, so that its tables and sums both stay in L1.
fn tabled(
    bits: &Bits,
    weights: Weights,
    tile: &Tile,
    (sums, pitch): (&mut [Line], usize),
    scratch: &mut [Line],
) {
    let mut tables = Buffer::dirty(size_of::<Tables>() / size_of::<Line>());
    let (width, most) = (tile.vectors.len(), ENTRY * weights.span());
    for start in (0..width).step_by(most) {
        let strip =
            tile.vectors.start + start..tile.vectors.end.min(tile.vectors.start + start + most);
        for first in (0..weights.depth()).step_by(DEPTH) {
            let (panel, masks) =
                (weights.panel(first, strip.clone(), scratch), Masks::of(bits, first, tile));
            let (tables, sums): (&mut Tables, _) =
                (&mut tables.cast_mut()[0], (&mut sums[start..], pitch));
            if weights.span() > 1 {
                with_constant!(
                    N = strip.len(),
                    [1, 2, 3, 4],
                    vectorised!(simd => add_tabled::<_, N, true>(simd, panel, masks, tables, sums))
                );
            } else {
                with_constant!(
                    N = strip.len(),
                    [1, 2],
                    vectorised!(simd => add_tabled::<_, N, false>(simd, panel, masks, tables, sums))
                );
            }
        }
    }
}
