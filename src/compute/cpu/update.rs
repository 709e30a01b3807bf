//! The update, which applies a gradient while each of its tiles is in cache.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::mask32x16;
use fearless_simd::prelude::*;

use super::memory::{CHUNK, Memory};
use super::plain::add_sparse_steps;
use super::reduce::column_sums;
use super::simd::{LANES, Line, keep, splat};
use super::sum::Sum;
use super::tensor::Tensor;
use super::threads::Disjoint;
use super::tile::{Tile, TileOut};
use crate::compute::batch::Batch;

/// A parameter beyond this has diverged: the data are standardised, and fields saturate far lower.
const LARGEST: f32 = 1e6;

/// The offsets of a weight matrix's two sides, and the gradients of their biases. Each is one row.
pub struct Centring<'a> {
    pub row_offset: &'a Batch,
    pub row_gradient: &'a Batch,
    pub column_offset: &'a Batch,
    pub column_gradient: &'a Batch,
}

/// One step on one parameter.
pub struct Update<'a> {
    pub centring: Option<Centring<'a>>,
    /// Multiplies the gradient, before decay.
    pub scale: f32,
    pub l1: f32,
    pub l2: f32,
    /// The lowest value that the parameter may take.
    pub floor: f32,
    /// The rate, if `rule` only multiplies by it.
    pub plain_rate: Option<f32>,
    /// Turns gradients into steps, in place, given its memory of them.
    pub rule: &'a (dyn Fn(&mut [f32], &mut [f32]) + Sync),
}

pub struct Outcome {
    /// False if some value would have run away. Such values are left as they were.
    pub finite: bool,
    /// With centring: step × column offset for each row, and row offset × step for each column.
    pub shifts: Option<[Batch; 2]>,
}

impl Update<'_> {
    pub fn apply(&self, parameter: &mut Batch, gradient: &Sum, memory: &mut Memory) -> Outcome {
        let adjusted =
            self.centring.is_some() || self.scale != 1.0 || self.l1 != 0.0 || self.l2 != 0.0;
        if let Some(rate) = self.plain_rate.filter(|_| !adjusted)
            && let Some(terms) = gradient.only_terms()
            && add_sparse_steps(parameter.dense_mut(), terms, rate, LARGEST / 1000.0)
        {
            return Outcome { finite: true, shifts: None };
        }
        let (plan, (rows, width), moments) = (gradient.plan(), gradient.shape(), memory.moments);
        let parameter = parameter.dense_mut();
        let (pitch, values) = (parameter.pitch(), Disjoint::new(&mut parameter.lines));
        let memory = Disjoint::new(&mut memory.lines);
        let sides = self.centring.as_ref().map(|c| {
            [c.row_offset, c.row_gradient, c.column_offset, c.column_gradient].map(Batch::dense)
        });
        // Each tile leaves its own part of the shifts, to be added up in a fixed order.
        let mut parts = sides.as_ref().map(|_| {
            [Tensor::zeros(plan.tiling.strips, rows), Tensor::zeros(plan.tiling.bands, width)]
        });
        let part_lines = parts
            .as_mut()
            .map(|parts| parts.each_mut().map(|p| (p.pitch(), Disjoint::new(&mut p.lines))));
        let finite = AtomicBool::new(true);

        let apply = |tile: &Tile, sums: &mut [Line], mut values: TileOut| {
            let offsets = sides.as_ref().map(|sides| Offsets {
                row_offset: sides[0].row(0),
                row_gradient: sides[1].row(0),
                column_offset: &sides[2].lines[tile.vectors.clone()],
                column_gradient: &sides[3].lines[tile.vectors.clone()],
            });
            for (first, steps) in
                tile.rows.clone().step_by(CHUNK).zip(sums.chunks_mut(CHUNK * tile.vectors.len()))
            {
                let chunk = Tile { rows: first..tile.rows.end.min(first + CHUNK), ..tile.clone() };
                if adjusted {
                    self.adjust(&chunk, steps, values.reborrow(), offsets);
                }
                // SAFETY: chunks do not overlap, so neither does their memory.
                let memory = unsafe { memory.slice(Memory::chunk(rows, moments, &chunk)) };
                (self.rule)(bytemuck::cast_slice_mut(steps), bytemuck::cast_slice_mut(memory));
                if !self.add(&chunk, width, steps, values.reborrow()) {
                    finite.store(false, Relaxed);
                }
                if let Some((offsets, [(row_pitch, by_row), (column_pitch, by_column)])) =
                    offsets.as_ref().zip(part_lines.as_ref())
                {
                    let (at, start) =
                        (tile.strip * row_pitch + first / CHUNK, tile.band * column_pitch);
                    // SAFETY: only this tile has these rows in this strip, and these vectors in this band.
                    let (by_row, by_column) = unsafe {
                        (
                            by_row.slice(at..at + 1),
                            by_column.slice(start + tile.vectors.start..start + tile.vectors.end),
                        )
                    };
                    offsets.shift(&chunk, steps, &mut by_row[0], by_column);
                }
            }
        };
        plan.tiling.each(&|tile| {
            // SAFETY: tiles do not overlap, and each is visited once.
            let values =
                unsafe { TileOut::new(&values, pitch, tile.rows.clone(), tile.vectors.clone()) };
            plan.compute(tile, |sums| apply(tile, sums, values));
        });
        let shifts = parts.map(|parts| parts.map(|part| column_sums(&part.into(), None)));
        Outcome { finite: finite.into_inner(), shifts }
    }

    /// Centres, scales and decays a chunk's gradients.
    fn adjust(
        &self,
        chunk: &Tile,
        gradients: &mut [Line],
        mut values: TileOut,
        offsets: Option<Offsets>,
    ) {
        let Self { scale, l1, l2, .. } = *self;
        vectorised!(simd => for (row, gradients) in chunk.rows.clone().zip(gradients.chunks_exact_mut(chunk.vectors.len())) {
            let factors = offsets.map(|o| (o, -o.row_offset[row], -o.row_gradient[row]));
            let values = &values.row(row)[..gradients.len()];
            across!(index in ..gradients.len() => {
                let (mut gradient, value) = (gradients[index].load(simd), values[index].load(simd));
                if let Some((offsets, offset, bias_gradient)) = factors {
                    gradient = offsets.column_gradient[index].load(simd).mul_add(offset, gradient);
                    gradient = offsets.column_offset[index].load(simd).mul_add(bias_gradient, gradient);
                }
                gradient = value.mul_add(-l2, gradient * scale);
                if l1 != 0.0 {
                    gradient = value.simd_eq(0.0).select(gradient, gradient - splat(simd, l1).copysign(value));
                }
                gradients[index].store(gradient);
            });
        });
    }

    /// Adds a chunk's steps to the parameter. False if any was refused.
    fn add(&self, chunk: &Tile, width: usize, steps: &mut [Line], mut values: TileOut) -> bool {
        let (floor, last) = (self.floor, width - (chunk.vectors.end - 1) * LANES);
        vectorised!(simd => {
            // Padding must stay zero, whatever the optimiser made of it.
            if last < LANES {
                for line in steps.iter_mut().skip(chunk.vectors.len() - 1).step_by(chunk.vectors.len()) {
                    line.store(keep(simd, last, line.load(simd)));
                }
            }
            let mut all_sound = mask32x16::splat(simd, true);
            for (row, steps) in chunk.each_row(steps) {
                let values = &mut values.row(row)[..steps.len()];
                across!(index in ..steps.len() => {
                    let old = values[index].load(simd);
                    let new = old + steps[index].load(simd);
                    let sound = new.abs().simd_lt(LARGEST);
                    all_sound &= sound;
                    values[index].store(sound.select(new.max(floor), old));
                });
            }
            all_sound.all_true()
        })
    }
}

/// A tile's view of a [`Centring`].
#[derive(Clone, Copy)]
struct Offsets<'a> {
    row_offset: &'a [f32],
    row_gradient: &'a [f32],
    column_offset: &'a [Line],
    column_gradient: &'a [Line],
}

impl Offsets<'_> {
    /// Adds up how a chunk's steps move each side's field at the other side's offsets.
    fn shift(self, chunk: &Tile, steps: &[Line], by_row: &mut Line, by_column: &mut [Line]) {
        vectorised!(simd => for (lane, steps) in steps.chunks_exact(chunk.vectors.len()).enumerate() {
            let (row_offset, mut total) = (self.row_offset[chunk.rows.start + lane], splat(simd, 0.0));
            for ((step, offset), column) in steps.iter().zip(self.column_offset).zip(&mut *by_column) {
                let step = step.load(simd);
                total = step.mul_add(offset.load(simd), total);
                column.store(step.mul_add(row_offset, column.load(simd)));
            }
            by_row.0[lane] = total.reduce_sum();
        });
    }
}
